"""Intrinsics whose addresses some NVPTX backends take in the wrong address space."""

from formats.ir import Call, Instruction, Module, Value
from rules import Findings, Options, rule
from rules.downgrade.intrinsics import moves
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.intrinsics.grown import Growth, lower_growth
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, promised

_RIGHT_SINCE = 19
_KEEP_THE_LIST = ("llvm.va_", "llvm.lifetime.")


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
    address there, which clang's code takes for a generic one. For libNVVM it stays if only `va_arg`
    instructions read the list.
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
    for call in module.bodies.calls(starts):
        if not (target.is_libnvvm and _is_read_by_va_arg(call["arguments"][0])):
            since = None if target.is_libnvvm else _RIGHT_SINCE
            obstruct(module, "intrinsic", "llvm.va_start", call.caller, since)


def _is_read_by_va_arg(argument_list: Value) -> bool:
    """Whether no other code can see what is in the list, or in a copy of it."""
    lists, seen = [argument_list], {argument_list}
    for one in lists:
        if not (isinstance(one, Instruction) and one.opcode == "alloca"):
            return False
        for user in one.users:
            name = user.callee.name if isinstance(user, Call) and user.callee else ""
            if user.opcode != "va_arg" and not name.startswith(_KEEP_THE_LIST):
                return False
            if name.startswith("llvm.va_copy") and (copy := user["arguments"][0]) not in seen:
                lists.append(copy)
                seen.add(copy)
    return True
