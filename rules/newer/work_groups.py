from collections.abc import Iterator
from math import prod

from formats.ir import FUNCTION, Constant, Function, Module
from formats.ir.body.body import Attachment
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS
from rules.newer.releases import later_releases

_SINCE, _AXES = 23, 3
REQUIRED, _FLAT = "reqd_work_group_size", "amdgpu-flat-work-group-size"


@rule("newer-work-groups", order=DETAILS)
def work_groups(module: Module, options: Options) -> Findings:
    """Spells a kernel's required work group size as LLVM 23 insists.

    Before, for AMDGPU:

        define amdgpu_kernel void @k() !reqd_work_group_size !{i32 8, i32 2}

    After `--target llvm-23`:

        define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="16,16"
            !reqd_work_group_size !{i32 8, i32 2, i32 1}

    Every triple gets three axes, and only AMDGPU the attribute.
    """
    if _SINCE in later_releases(module, options):
        yield from fill_axes(module, REQUIRED)
        is_amdgpu = module.backend.startswith(("amdgcn", "amdgpu", "r600"))
        for own, sizes in _stated(module, REQUIRED) if is_amdgpu else ():
            yield from _state_flat_size(own.body.function, _spelled([prod(sizes)] * 2))


def fill_axes(module: Module, name: str) -> Findings:
    """An axis that a function's size leaves out is 1."""
    for own, sizes in _stated(module, name):
        if len(sizes) < _AXES:
            whole = [*sizes, 1, 1][:_AXES]
            own.replace(module.metadata.node(*whole))
            yield change(own.body.function, f"!{name}", _spelled(sizes), _spelled(whole))


def _stated(module: Module, name: str) -> Iterator[tuple[Attachment, list[int]]]:
    kind = module.metadata.kind(name)
    if kind is None:
        return
    for body in module.bodies.with_attachment(kind):
        own = next((found for found in body.attachments(kind) if not found.instruction), None)
        operands = own.node.operands if own and own.node else []
        sizes = [size for op in operands if isinstance(op, Constant) and (size := op.integer)]
        if own and 0 < len(sizes) == len(operands) <= _AXES:
            yield own, sizes


def _spelled(sizes: list[int]) -> str:
    return ",".join(map(str, sizes))


def _state_flat_size(function: Function, bounds: str) -> Findings:
    stated = function.attributes.get(FUNCTION, _FLAT)
    if stated != bounds:
        function.attributes = function.attributes.set(FUNCTION, _FLAT, bounds)
        yield change(function, f'attribute "{_FLAT}"', str(stated) if stated else None, bounds)
