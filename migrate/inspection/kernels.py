"""A module's kernels. A bound or an image is shown once, however many forms state it."""

from collections.abc import Iterator
from typing import TypedDict

from formats.errors import Refusal
from formats.ir import FUNCTION, CallingConv, Constant, Function, Metadata, Module, Node, parameter
from rules.nvvm import images, launch_bounds
from rules.nvvm.annotations import (
    BOUND_KEYS,
    BOUNDS,
    CLUSTER_RANK,
    IMAGES,
    KERNEL,
    Annotations,
    Entry,
)

_CONVENTIONS = (CallingConv.PTX_KERNEL, CallingConv.SPIR_KERNEL, CallingConv.AMDGPU_KERNEL)
_AMDGPU_BOUNDS = ("amdgpu-flat-work-group-size", "amdgpu-waves-per-eu", "amdgpu-max-num-workgroups")
_OPENCL_BOUNDS = ("reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size")
_OPENCL_ARGUMENTS = ("kernel_arg_base_type", "kernel_arg_type", "kernel_arg_access_qual")

# An attribute that is no list of numbers is given as its text.
Bound = list[int] | str
# OpenCL's facts about one kernel, such as `kernel_arg_type`.
_OpenCl = dict[str, list[Metadata]]


class Image(TypedDict):
    parameter: int
    access: str


class Kernel(TypedDict):
    name: str
    defined: bool
    bounds: dict[str, Bound]
    images: list[Image]


def kernels(module: Module) -> Iterator[Kernel]:
    entries = Annotations.of(module).of_functions({KERNEL, *BOUND_KEYS, *IMAGES})
    listed = _opencl_kernels(module)
    kinds = {name: module.metadata.kind(name) for name in (*_OPENCL_BOUNDS, *_OPENCL_ARGUMENTS)}
    for function in module.symbols.functions:
        own = entries.get(function, [])
        is_marked = next((entry.number == 1 for entry in own if entry.key == KERNEL), False)
        if is_marked or function in listed or function.convention in _CONVENTIONS:
            opencl = listed.get(function) or _attached(module, function, kinds)
            yield Kernel(
                name=str(function)[1:],
                defined=not function.is_declaration,
                bounds=dict(_bounds(function, own, opencl)),
                images=_images(function, own, opencl),
            )


def _opencl_kernels(module: Module) -> dict[Function, _OpenCl]:
    """Up to LLVM 3.8: `!{@kernel, !{!"name", values...}, ...}`."""
    found = {}
    for node in module.metadata.named("opencl.kernels"):
        function, *rest = node.operands or [None]
        if isinstance(function, Function):
            facts = [part.operands for part in rest if isinstance(part, Node)]
            found[function] = {str(fact[0]): fact[1:] for fact in facts if fact}
    return found


def _attached(module: Module, function: Function, kinds: dict[str, int | None]) -> _OpenCl:
    """From LLVM 3.9: `define ... @kernel() !name !{values...}`."""
    used = {name: kind for name, kind in kinds.items() if kind is not None}
    if function.is_declaration or not used:
        return {}
    body = module.bodies[function]
    return {
        name: node.operands
        for name, kind in used.items()
        for attachment in body.attachments(kind)
        if (node := attachment.node)
    }


def integers(operands: list[Metadata]) -> list[int]:
    numbers = (operand.integer for operand in operands if isinstance(operand, Constant))
    return [number for number in numbers if number is not None]


def _bounds(
    function: Function, entries: list[Entry], opencl: _OpenCl
) -> Iterator[tuple[str, Bound]]:
    attributes, given = function.attributes, dict[str, int]()
    for entry in entries:
        if entry.number is not None:
            given.setdefault(
                CLUSTER_RANK[0] if entry.key in CLUSTER_RANK else entry.key, entry.number
            )
    for name, keys in BOUNDS.items():
        stated, label = attributes.get(FUNCTION, name), name.removeprefix("nvvm.")
        try:
            axes = launch_bounds.parse_attribute(function, name, stated)
        except Refusal:
            yield label, str(stated)
            continue
        axes = {**axes, **{axis: given[key] for axis, key in enumerate(keys) if key in given}}
        if axes:
            yield label, launch_bounds.vector(axes)
    for name in _AMDGPU_BOUNDS:
        if (stated := attributes.get(FUNCTION, name)) is not None:
            words = str(stated).split(",")
            are_numbers = all(word.isdecimal() and len(word) <= 10 for word in words)
            yield name, [*map(int, words)] if are_numbers else str(stated)
    yield from ((name, integers(opencl[name])) for name in _OPENCL_BOUNDS if name in opencl)


def _images(function: Function, entries: list[Entry], opencl: _OpenCl) -> list[Image]:
    count, attributes = len(function.parameters), function.attributes
    found: dict[int, str] = {}
    # The base type sees through a typedef.
    types = opencl.get("kernel_arg_base_type") or opencl.get("kernel_arg_type", [])
    qualifiers = opencl.get("kernel_arg_access_qual", [])
    for index, (type, access) in enumerate(zip(types, qualifiers, strict=False)):
        if str(type).startswith(("image1d_", "image2d_", "image3d_")) and access != "none":
            found[index] = str(access).replace("_", "")
    for index in range(count):
        if access := images.read_attributes(attributes, parameter(index))[1]:
            found[index] = access
    for entry in reversed(entries):
        if entry.key in IMAGES and entry.number is not None:
            found[entry.number] = IMAGES[entry.key]
    return [Image(parameter=i, access=found[i]) for i in sorted(found) if i < count]
