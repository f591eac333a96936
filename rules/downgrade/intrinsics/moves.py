"""`llvm.memmove` or `llvm.memcpy` as a loop, for GPU backends whose own loop is wrong."""

from formats.ir import BinaryOp, Call, Cast, Constant, Predicate, Value
from rules.downgrade.atomics import require_pairs
from rules.downgrade.intrinsics.code import Loop
from rules.downgrade.intrinsics.lowering import Lowering, Site

# A backend loads fewer all at once, and then stores them.
_LOOPED_BYTES = 128


def is_long(call: Call) -> bool:
    length = call["arguments"][2]
    known = length.integer if isinstance(length, Constant) else None
    return known is None or not 0 <= known < _LOOPED_BYTES


def _move(site: Site) -> None:
    require_pairs(site.module)
    to, source, length, *_ = site.arguments
    byte, i64 = site.types.integer(8), site.types.integer(64)

    def address(pointer: Value) -> Value:
        generic = site.pointer_cast(pointer, site.types.pointer(byte, 0))
        return site.cast(Cast.PTRTOINT, generic, i64)

    to_is_later = site.compare(Predicate.ULT, address(source), address(to))
    length = site.resize(length, i64)
    is_empty, last = site.compare(Predicate.EQ, length, 0), site.binary(BinaryOp.SUB, length, 1)
    loop = Loop(site.old, site.release, site.integer(i64, 0))
    code, access = loop.code, {"align": 1, "volatile": bool(site.immediate(-1))}
    at = code.select(to_is_later, code.binary(BinaryOp.SUB, last, loop.phi), loop.phi)
    source, to = (
        code.add("getelementptr", source_type=byte, pointer=one, indices=[at])
        for one in (source, to)
    )
    value = code.add("load", pointer=source, type=byte, **access)
    code.add("store", pointer=to, value=value, **access)
    loop.until(code.compare(Predicate.EQ, loop.phi, last), code.binary(BinaryOp.ADD, loop.phi, 1))
    loop.skip_if(is_empty)


AS_LOOP = Lowering("a loop", _move)
