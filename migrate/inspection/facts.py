"""What a module says of itself. docs/report.md explains each field."""

import re
from typing import TypedDict

from formats.errors import Refusal
from formats.ir import FUNCTION, Global, Module
from migrate.inspection.kernels import Kernel, integers, kernels
from migrate.inspection.reach import Reach, Stop
from rules import Options, maps
from rules.nvvm.annotations import Annotations
from rules.spir import marker
from rules.spir.detect import detect, is_flat, is_spir

_GPUS = ("nvptx", "amdgcn", "r600", "spir")
_SPACES = ("private", "global", "constant", "local", "generic")
# The flag was renamed in LLVM 19.
_CODE_OBJECT_FLAGS = ("amdhsa_code_object_version", "amdgpu_code_object_version")


class Map(TypedDict):
    name: str | None
    why: str
    spaces: dict[str, int]
    marker: list[str]


class Facts(TypedDict):
    producer: str
    first_producer: str
    oldest_llvm: float | None
    obstacles: list[Stop]
    triple: str
    layout: str
    pointers: str
    functions: dict[str, int]
    gpu_architectures: list[str]
    ptx_versions: list[str]
    nvvmir_versions: list[str]
    code_object_version: int | None
    address_map: Map | None
    kernels: list[Kernel]
    annotations: list[str]


def facts(module: Module, options: Options, reach: Reach) -> Facts:
    functions = module.symbols.functions
    declared = sum(function.is_declaration for function in functions)
    is_host = bool(module.triple) and not module.architecture.startswith(_GPUS)
    return Facts(
        producer=module.producer,
        first_producer=module.first_producer,
        oldest_llvm=reach.oldest,
        obstacles=reach.stops,
        triple=module.triple,
        layout=module.layout.string,
        pointers="typed" if module.types.typed_pointers else "opaque",
        functions={"defined": len(functions) - declared, "declared": declared},
        gpu_architectures=[] if is_host else _stated(module, "target-cpu"),
        ptx_versions=_ptx_versions(module),
        nvvmir_versions=_nvvmir_versions(module),
        code_object_version=_code_object_version(module),
        address_map=_map(module, options)
        if is_spir(module) or options.from_map is not None
        else None,
        kernels=list(kernels(module)),
        annotations=_annotations(module),
    )


def _stated(module: Module, attribute: str) -> list[str]:
    """The values that functions give an attribute. After a link there may be several."""
    functions = module.symbols.functions_with([attribute], on_parameters=False)
    return sorted({str(f.attributes.get(FUNCTION, attribute) or "") for f in functions} - {""})


def _ptx_versions(module: Module) -> list[str]:
    """Of one function's features, such as `+ptx78`, the backend takes the highest."""
    highest = {
        max(map(int, re.findall(r"\+ptx([0-9]{2,4})\b", features)), default=0)
        for features in _stated(module, "target-features")
    }
    return [f"{number // 10}.{number % 10}" for number in sorted(highest) if number]


def _nvvmir_versions(module: Module) -> list[str]:
    """A node has the IR's version, and may go on with that of its debug info."""
    nodes = (integers(node.operands)[:2] for node in module.metadata.named("nvvmir.version"))
    return [".".join(map(str, version)) for version in sorted({*map(tuple, nodes)}) if version]


def _code_object_version(module: Module) -> int | None:
    """The flag holds 500 for version 5."""
    for node in module.metadata.named("llvm.module.flags"):
        flag = node.operands
        if len(flag) == 3 and flag[1] in _CODE_OBJECT_FLAGS and (value := integers(flag[2:])):
            return value[0] // 100
    return None


def _map(module: Module, options: Options) -> Map:
    try:
        if options.flat and is_flat(module):
            return Map(name=maps.FLAT, why="--from-map says so", spaces={}, marker=[])
        found, why = detect(module, options.from_map)
        marked = [str(fact) for fact in marker.read(module)]
    except Refusal as refusal:
        return Map(name=None, why=refusal.cause, spaces={}, marker=[])
    allocas = ", and its allocas agree" if module.bodies.alloca_spaces() else ""
    spaces = {_SPACES[space]: found.number(space) for space in maps.SPIR_SPACES}
    spaces["functions"] = module.layout.program_space
    return Map(name=str(found), why=why + allocas, spaces=spaces, marker=marked)


def _annotations(module: Module) -> list[str]:
    annotations, found = Annotations.of(module), []
    for entry in annotations:
        subject = entry.subject.strip_casts()
        name = str(subject) if isinstance(subject, Global) else "a constant"
        found.append(f"{name if subject is entry.subject else f'cast of {name}'}, {entry}")
    return found + [f"node {place} {fault}" for place, _, fault in annotations.malformed]
