"""Intrinsics whose addresses some NVPTX backends take in the wrong address space."""

from formats.ir import Module
from formats.ir.schema import FuncCode
from rules import Findings, Options, rule
from rules.downgrade.intrinsics import moves
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.intrinsics.grown import Growth, lower_growth
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, promised

_RIGHT_SINCE = 19


@rule("downgrade-nvvm-memory", order=INSTRUCTIONS - 1)
def nvvm_memory(module: Module, options: Options) -> Findings:
    """Spells out `llvm.memmove`, for an NVPTX backend before LLVM 19 and for libNVVM.

    Before:

        call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)

    After, in a loop that counts `%i` up to `%n`:

        %at = select i1 %to.is.later, i64 %from.the.end, i64 %i

    Unless the length is a constant below 128, such a backend may choose the direction by comparing
    a generic address with a local one. libNVVM may overwrite the last bytes before it reads them.

    For the same targets, `llvm.va_start` in a module from LLVM 19 on is refused. It gives a local
    address there, which clang's code takes for a generic one.
    """
    release, target = promised(options), options.target
    if not release or not target or not module.backend.startswith("nvptx"):
        return
    if not target.is_libnvvm and not release < min(_RIGHT_SINCE, module.format):
        return
    if functions := declared(module, "llvm.memmove.p"):
        applies = bool if target.is_libnvvm else moves.is_long
        growth = Growth("llvm.memmove", _RIGHT_SINCE, "", applies, moves.AS_LOOP)
        yield from lower_growth(module, release, growth, functions)
    starts = declared(module, "llvm.va_start") if module.format >= _RIGHT_SINCE else []
    # libNVVM reads the list rightly with the instruction for it.
    if starts and not (target.is_libnvvm and module.bodies.have_record(FuncCode.INST_VAARG)):
        for call in module.bodies.calls(starts):
            since = None if target.is_libnvvm else _RIGHT_SINCE
            obstruct(module, "intrinsic", "llvm.va_start", call.caller, since)
