"""Tells which map a module is in."""

from formats.ir import Module
from formats.light import NamedTuple, lru_cache
from rules import Refusal, maps
from rules.maps import GENERIC, PRIVATE, SPIR_SPACES, AddressMap
from rules.spir import marker

_ARCHITECTURES = ("spir", "spir64", "spirv32", "spirv64")
_BY_ALLOCA_SPACE = {known.number(PRIVATE): known for known in maps.NAMED.values()}


class Detected(NamedTuple):
    map: AddressMap
    why: str


def is_spir(module: Module) -> bool:
    """A version may follow the architecture, as in `spirv64v1.5`."""
    return module.architecture.partition("v1.")[0] in _ARCHITECTURES


def is_flat(module: Module) -> bool:
    """Whether `--from-map flat` applies: nothing shows that the module has a map."""
    has_map = marker.read(module, "flat") or marker.read(module, "map")
    return not has_map and {module.layout.alloca_space, *module.bodies.alloca_spaces()} == {0}


@lru_cache(maxsize=64)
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
    marked = marker.only(module, "map")
    if allocas.keys() - {space}:
        # An alloca may name its own space, whatever the layout says.
        if marked is not None and allocas.keys() == {marked.number(PRIVATE)}:
            return Detected(marked, f"!{marker.NAME} says so")
        if marked is None and from_map is not None and allocas.keys() == {from_map.number(PRIVATE)}:
            return Detected(from_map, "--from-map says so")
        where = ", ".join(f"{function} in {found}" for found, function in allocas.items())
        advice = "Migrate each module before linking them"
        if len(allocas) == 1:
            advice = "Name its map with --from-map, unless modules in different maps were linked"
        raise Refusal(
            f"the module is in no single map: its data layout puts allocas in address space "
            f"{space}, and they are: {where}. {advice}"
        )
    if marked is not None:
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


def shows_its_map(module: Module, found: AddressMap, from_map: AddressMap) -> bool:
    """Whether more than its allocas speak for `found`: code in any map may have those in 0."""
    if module.layout.alloca_space or marker.read(module):
        return True
    private, generic = found.number(PRIVATE), found.number(GENERIC)
    if generic not in module.types.spaces():
        return False
    # In `from_map` this space is unused, or is private although no alloca is in it.
    if generic not in [from_map.number(space) for space in SPIR_SPACES if space != PRIVATE]:
        return True
    return any(cast[1:] == (private, generic) for cast in module.bodies.address_space_casts())
