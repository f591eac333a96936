"""Intrinsics that an older release has with other operands."""

from formats.ir import AttrKind, CstCode, Value, parameter
from formats.light import partial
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
        arguments, results = arguments[:-1], site.constant(-1)
        if not (results and results.record.code == CstCode.NULL):
            raise NoLowering("with results")
    return site.forward("llvm.coro.end", *arguments, result=site.types.integer(1))


def not_inline(name: str, site: Site) -> Value:
    """The plain intrinsic does the same, but a backend may call the C library for it."""
    attributes = site.old.caller.attributes
    is_freestanding = any(attributes.slots(key) for key in ("no-builtins", f"no-builtin-{name}"))
    defined = [s for s in site.module.symbols.with_names([name]) if not s.is_declaration]
    if is_freestanding or defined:
        raise NoLowering(f"where {name} may not be called")
    return site.forward(f"llvm.{name}", *site.arguments)


def _object_size(site: Site) -> Value:
    """The last operand allows an answer that is computed as the program runs."""
    return site.forward("llvm.objectsize", *site.arguments[:3])


def _power(site: Site) -> Value:
    base, exponent = site.arguments
    if (exponent.type.width or 64) > 32:
        raise NoLowering("with this exponent")
    return site.forward("llvm.powi", base, site.resize(exponent, site.types.integer(32), True))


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
    **{
        f"llvm.{name}.inline": Lowering(f"llvm.{name}", partial(not_inline, name))
        for name in ("memcpy", "memset")
    },
    "llvm.objectsize": Lowering("without its last operand", _object_size),
    "llvm.powi": Lowering("with an i32", _power),
    "llvm.coro.end": Lowering("its older signature", _coroutine_end),
}
