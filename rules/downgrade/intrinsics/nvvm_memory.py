"""Intrinsics whose addresses some NVPTX backends take in the wrong address space."""

from formats.ir import BinaryOp, Call, Cast, Constant, Module, Predicate, Value
from formats.ir.schema import FuncCode
from rules import Findings, Options, rule
from rules.downgrade.atomics import require_pairs
from rules.downgrade.intrinsics.code import Loop
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.intrinsics.grown import Growth, lower_growth
from rules.downgrade.intrinsics.lowering import Lowering, Site
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, promised

_RIGHT_SINCE = 19
# A backend loads fewer all at once, and then stores them.
_LOOPED_BYTES = 128


@rule("downgrade-nvvm-memory", order=INSTRUCTIONS - 1)
def nvvm_memory(module: Module, options: Options) -> Findings:
    """Spells out `llvm.memmove`, for an NVPTX backend before LLVM 19 and for libNVVM.

    Before:

        call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)

    After, in a loop that counts `%i` up to `%n`:

        %at = select i1 %to.is.later, i64 %from.the.end, i64 %i

    To choose the direction, such a backend may compare a generic address with a local one,
    unless the length is a constant below 128. libNVVM may overwrite the last bytes before it has
    read them.

    For the same targets, `llvm.va_start` in a module from LLVM 19 on is refused. It gives a local
    address there, which clang's code takes for a generic one.
    """
    release, target = promised(options), options.target
    if not release or not target or not module.backend.startswith("nvptx"):
        return
    if not target.is_libnvvm and not release < min(_RIGHT_SINCE, module.format):
        return
    if functions := declared(module, "llvm.memmove.p"):
        applies = bool if target.is_libnvvm else _is_long
        moves = Growth("llvm.memmove", _RIGHT_SINCE, "", applies, Lowering("a loop", _move))
        yield from lower_growth(module, release, moves, functions)
    starts = declared(module, "llvm.va_start") if module.format >= _RIGHT_SINCE else []
    # libNVVM reads the list rightly with the instruction for it.
    if starts and not (target.is_libnvvm and module.bodies.have_record(FuncCode.INST_VAARG)):
        for call in module.bodies.calls(starts):
            since = None if target.is_libnvvm else _RIGHT_SINCE
            obstruct(module, "intrinsic", "llvm.va_start", call.caller, since)


def _is_long(call: Call) -> bool:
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
