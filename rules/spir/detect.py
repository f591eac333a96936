"""Tells which map a module is in."""

from typing import NamedTuple

from formats.ir import Module
from rules import Refusal, maps
from rules.maps import PRIVATE, AddressMap
from rules.spir import marker

_ARCHITECTURES = ("spir", "spir64", "spirv32", "spirv64")
_BY_ALLOCA_SPACE = {known.number(PRIVATE): known for known in maps.NAMED.values()}


class Detected(NamedTuple):
    map: AddressMap
    why: str


def is_spir(module: Module) -> bool:
    """A version may follow the architecture, as in `spirv64v1.5`."""
    return module.architecture.partition("v1.")[0] in _ARCHITECTURES


def without_marker(
    alloca_space: int, has_allocas: bool, from_map: AddressMap | None
) -> Detected | None:
    """The module's own evidence beats `--from-map`, so a second run with it changes nothing."""
    known = _BY_ALLOCA_SPACE.get(alloca_space)
    silent = not has_allocas and not (alloca_space and known is not None)
    if from_map is not None and (silent or from_map.number(PRIVATE) == alloca_space):
        return Detected(from_map, "--from-map says so")
    if known is None:
        return None
    stated = f"A{alloca_space}" if alloca_space else "no A, or A0"
    return Detected(known, f"its data layout has {stated}")


def detect(module: Module, from_map: AddressMap | None = None) -> Detected:
    space, allocas = module.layout.alloca_space, module.bodies.alloca_spaces()
    if allocas.keys() - {space}:
        where = ", ".join(f"{function} in {found}" for found, function in allocas.items())
        raise Refusal(
            f"the module is in no single map: its data layout puts allocas in address space "
            f"{space}, and they are: {where}. Migrate each module before linking them"
        )
    if (marked := marker.only(module, "map")) is not None:
        if marked.number(PRIVATE) != space:
            raise Refusal(
                f"the module is in no single map: !{marker.NAME} says {marked}, but its data "
                f"layout puts allocas in address space {space}"
            )
        return Detected(marked, f"!{marker.NAME} says so")
    detected = without_marker(space, bool(allocas), from_map)
    if detected is None:
        raise Refusal(f"no known map has allocas in address space {space}: name it with --from-map")
    return detected
