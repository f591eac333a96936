"""Intrinsics that an older release has with other operands."""

from functools import partial

from formats.ir import AttrKind, Constant, CstCode, Value, parameter
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.lowering import Lowering, Site

_WHOLE_OBJECT = -1
_LARGEST_ALIGNMENT = 1 << 30
_CORO_END_TAKES_RESULTS = 18


def _lifetime(base: str, site: Site) -> Value:
    return site.forward(base, site.body.integer(_WHOLE_OBJECT, 64), *site.arguments)


def _masked(base: str, pointer: int, site: Site) -> Value:
    """The alignment moves from an attribute of the pointer to an operand after it."""
    slot, old = parameter(pointer), site.arguments
    align = min(int(site.old.attributes.get(slot, AttrKind.ALIGNMENT) or 1), _LARGEST_ALIGNMENT)
    arguments = [*old[: pointer + 1], site.body.integer(align), *old[pointer + 1 :]]
    attributes = site.kept_attributes(site.type, arguments).remove(slot, AttrKind.ALIGNMENT)
    return site.forward(base, *arguments, attributes=attributes)


def _thread_local(site: Site) -> Value:
    if site.old.caller.attributes.slots(AttrKind.PRESPLIT_COROUTINE):
        # It may resume on another thread, and a constant address would be kept across that.
        raise NoLowering("in a coroutine that is not yet split")
    return site.arguments[0]


def _coroutine_end(site: Site) -> Value:
    arguments = site.arguments
    if site.release < _CORO_END_TAKES_RESULTS:
        *arguments, results = arguments
        if not (isinstance(results, Constant) and results.record.code == CstCode.NULL):
            raise NoLowering("with results")
    return site.forward("llvm.coro.end", *arguments, result=site.types.integer(1))


_SIZED, _ALIGNED = "with the size -1", "with the alignment as an operand"
_MASKED = {"load": 0, "gather": 0, "store": 1, "scatter": 1}

LOWERINGS = {
    **{
        base: Lowering(_SIZED, partial(_lifetime, base))
        for base in ("llvm.lifetime.start", "llvm.lifetime.end")
    },
    **{
        f"llvm.masked.{name}": Lowering(_ALIGNED, partial(_masked, f"llvm.masked.{name}", pointer))
        for name, pointer in _MASKED.items()
    },
    "llvm.threadlocal.address": Lowering("the variable itself", _thread_local),
    "llvm.coro.end": Lowering("its older signature", _coroutine_end),
}
