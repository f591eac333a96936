from collections.abc import Callable, Iterator

from formats.ir import (
    FUNCTION,
    AttrKind,
    Call,
    CallingConv,
    Constant,
    Function,
    Global,
    Instruction,
    Module,
    Variable,
    strip_aliases,
)
from formats.ir.body.body import USES
from formats.ir.schema import ModuleCode
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.promise import CHECKS
from rules.newer.releases import later_releases, outdated

_NAKED = 7
_CORO_ID = "llvm.coro.id"
_PRIVATE_SPACE = 5
_CPU, _LOST_GPUS = "target-cpu", ("gfx940", "gfx941")
_ONLY_THREAD_LOCALS_SINCE, _ONLY_TRUE_WITH_BUNDLES_SINCE = 19, 22

Search = Callable[[Module], Iterator[Global]]


@rule("newer-verifier", order=CHECKS)
def verifier(module: Module, options: Options) -> Findings:
    """Sees to what the module's own LLVM took, and a newer target's verifier rejects.

    Before, where an optimiser has found that the variable needs no copy for each thread:

        %p = call ptr @llvm.threadlocal.address.p0(ptr @plain)
        store i32 1, ptr %p

    After `--target llvm-19`:

        store i32 1, ptr @plain

    From LLVM 22, an `llvm.assume` with both a condition and operand bundles goes too.

    | from LLVM | refused |
    | --- | --- |
    | 9 | a masked load or store with the alignment 0 |
    | 12 | a `byval` parameter of an AMDGPU kernel |
    | 15; 16 | an ifunc whose resolver is only declared; a `hidden dllexport` |
    | 18 | an `llvm.ptrmask` whose mask is not as wide as the pointer's index |
    | 19 | `llvm.va_start` in a function without `...` |
    | 20 | a `naked` function that uses its parameters |
    | 21 | on AMDGPU, an `alloca` outside address space 5, and code for `gfx940` or `gfx941`, which the backend has lost |
    | 22; 23 | in a coroutine that is not split yet, an `llvm.coro.end` whose result has a name or a use; a promise that is cast |
    """  # noqa: E501
    releases = later_releases(module, options)
    for since, kind, what, find in _REJECTED:
        for symbol in find(module) if since in releases else ():
            outdated(module, kind, what, symbol, since)
    if _ONLY_THREAD_LOCALS_SINCE in releases and (count := _bypass_plain_addresses(module)):
        yield change(None, f"calls to llvm.threadlocal.address ({count})", "a call", "its operand")
    if _ONLY_TRUE_WITH_BUNDLES_SINCE in releases and (count := _drop_mixed_assumptions(module)):
        yield change(None, f"assumptions with a condition and bundles ({count})", "a call", None)


def _calls(module: Module, *prefixes: str) -> list[Call]:
    calls = module.bodies.calls(declared(module, prefixes))
    return [call for call in calls if call["arguments"]]


def _is_integer(value: object, number: int) -> bool:
    return isinstance(value, Constant) and value.integer == number


def _unaligned_masked_accesses(module: Module) -> Iterator[Function]:
    for name, place in (("llvm.masked.load.", 1), ("llvm.masked.store.", 2)):
        for call in _calls(module, name):
            yield from (call.caller for a in call["arguments"][place:][:1] if _is_integer(a, 0))


def _kernels_with_byval(module: Module) -> Iterator[Function]:
    for function in module.symbols.functions_with([AttrKind.BY_VAL], on_parameters=True):
        if function.convention == CallingConv.AMDGPU_KERNEL:
            yield function


def _ifuncs_without_resolver(module: Module) -> Iterator[Global]:
    for alias in module.symbols.aliases:
        resolver = strip_aliases(alias.target) if alias.is_ifunc else None
        if isinstance(resolver, Function) and resolver.is_declaration:
            yield alias


def _hidden_exports(module: Module) -> Iterator[Global]:
    for shape in (ModuleCode.FUNCTION, ModuleCode.GLOBALVAR):
        stating = module.symbols.stating(shape, "dll_storage_class")
        yield from (symbol for symbol in stating if symbol.is_hidden and not symbol.is_dllimport)


def _odd_masks(module: Module) -> Iterator[Function]:
    for call in _calls(module, "llvm.ptrmask."):
        width = module.layout.types.index_bits(call.type.scalar.space or 0)
        if call["arguments"][-1].type.scalar.width != width:
            yield call.caller


def _lists_of_nothing(module: Module) -> Iterator[Function]:
    callers = (call.caller for call in _calls(module, "llvm.va_start"))
    return (caller for caller in callers if not caller.value_type.is_vararg)


def _naked_with_uses(module: Module) -> Iterator[Function]:
    for function in module.symbols.functions_with([_NAKED], on_parameters=False):
        if not function.is_declaration and function.attributes.get(FUNCTION, _NAKED):
            editor = module.bodies[function].editor
            uses = (use for id in editor.arguments() for use in editor.uses(id))
            if any(kind in USES for _, _, kind in uses):
                yield function


def _stray_allocas(module: Module) -> Iterator[Function]:
    spaces = module.bodies.alloca_spaces() if module.architecture in ("amdgcn", "r600") else {}
    return (function for space, function in spaces.items() if space != _PRIVATE_SPACE)


def _for_lost_gpus(module: Module) -> Iterator[Function]:
    is_amdgpu = module.backend == "amdgcn"
    for function in module.symbols.functions_with([_CPU], on_parameters=False) if is_amdgpu else ():
        if not function.is_declaration and function.attributes.get(FUNCTION, _CPU) in _LOST_GPUS:
            yield function


def _ends_with_result(module: Module) -> Iterator[Function]:
    """The reader takes the result away, and leaves its name and its uses."""
    ends = _calls(module, "llvm.coro.end")
    return (call.caller for call in ends if call.has_result and call.mentions)


def _cast_promises(module: Module) -> Iterator[Function]:
    ids = [function for function in declared(module, _CORO_ID) if function.name == _CORO_ID]
    for call in module.bodies.calls(ids):
        for promise in call["arguments"][1:2]:
            if isinstance(promise, Instruction) and promise.opcode != "alloca":
                yield call.caller


_REJECTED: list[tuple[int, str, str, Search]] = [
    (9, "masked access", "with the alignment 0", _unaligned_masked_accesses),
    (12, "kernel", "with a byval parameter", _kernels_with_byval),
    (15, "ifunc", "whose resolver is only declared", _ifuncs_without_resolver),
    (16, "export", "that is hidden", _hidden_exports),
    (18, "call", "to llvm.ptrmask with a mask of another width", _odd_masks),
    (19, "call", "to llvm.va_start without variable arguments", _lists_of_nothing),
    (20, "naked function", "that uses its parameters", _naked_with_uses),
    (21, "alloca", f"outside address space {_PRIVATE_SPACE}", _stray_allocas),
    (21, "processor", " or ".join(_LOST_GPUS), _for_lost_gpus),
    (22, "call", "to llvm.coro.end whose result has a name or a use", _ends_with_result),
    (23, "call", f"to {_CORO_ID} whose promise is no alloca", _cast_promises),
]


def _bypass_plain_addresses(module: Module) -> int:
    """Backends took the call for its operand."""
    count = 0
    for call in _calls(module, "llvm.threadlocal.address."):
        address = call["arguments"][0]
        variable = strip_aliases(address) if isinstance(address, Global) else None
        is_needed = isinstance(variable, Variable) and variable.is_thread_local
        if not is_needed and call.opcode == "call" and call.type is address.type:
            call.replace_uses(address)
            call.erase()
            count += 1
    return count


def _drop_mixed_assumptions(module: Module) -> int:
    count = 0
    for body, handles in module.bodies.call_sites(declared(module, "llvm.assume")):
        for call in body.calls(filter(body.editor.bundles, handles)):
            if call.opcode == "call" and not any(_is_integer(a, 1) for a in call["arguments"]):
                call.erase()
                count += 1
    return count
