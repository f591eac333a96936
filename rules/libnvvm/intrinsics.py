from formats.ir import Function, Module, Value
from formats.light import partial
from rules import Findings, Options, change, rule, warning
from rules.downgrade.intrinsics.check import UNKNOWN_INTRINSIC
from rules.downgrade.intrinsics.declared import base_name, declared
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower, refused
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE
from rules.libnvvm import expansions, inline_ptx, table
from rules.libnvvm.reader import VERSION, Compiler, compiler

# Both compilers have these. They take operands that the table's calls could not make up.
_ALWAYS = (
    *("llvm.dbg.", "llvm.invariant.end", "llvm.nvvm.reflect", "llvm.nvvm.texsurf.handle"),
    *("llvm.nvvm.ldg.global.", "llvm.nvvm.ldu.global.", "llvm.nvvm.ptr.gen.to.param"),
    *("llvm.va_start", "llvm.masked.load.", "llvm.masked.store."),
    *("llvm.masked.gather.", "llvm.masked.scatter."),
)
_MODERN = (
    "llvm.nvvm.ptr.param.to.gen",
    "llvm.experimental.noalias.scope.decl",
)
# An expansion may call intrinsics that need one too, but not for long.
_ROUNDS = 8


@rule("libnvvm-intrinsics", order=MODULE)
def intrinsics(module: Module, options: Options) -> Findings:
    """Keeps the intrinsics that every release of the compiler has, and replaces or refuses the rest.

    Before, for `libnvvm-legacy`:

        %s = call i32 @llvm.nvvm.redux.sync.add(i32 %v, i32 %mask)

    After:

        %s = call i32 asm sideeffect "redux.sync.add.s32 $0, $1, $2;", "=r,r,r,~{memory}"(i32 %v, i32 %mask)

    libNVVM compiles an intrinsic that it lacks to a call of an external function, without a word.
    Which it has was found by asking it, for each name and type.

    | an intrinsic that it lacks | becomes |
    | --- | --- |
    | NVVM's, where LLVM's backend picks one instruction for it | that instruction, as inline PTX |
    | a general one on a vector, or on `half` | a call for each element, or one on `float` |
    | one that has an expansion into others, or is only a hint | that expansion, or nothing |
    | one that no LLVM has, in a module that states `!nvvmir.version` and is no newer than the compiler | itself, with the warning `unknown-intrinsic` |
    | any other | a refusal, or nothing if it is only declared |
    """  # noqa: E501
    reader = compiler(module, options)
    if not reader:
        return
    left: set[Function] = set(refused(module))
    for _ in range(_ROUNDS):
        families: dict[tuple[str, str | None], dict[Function, Lowering]] = {}
        for function in _lacking(module, reader):
            if function not in left and (found := _lowering(function)):
                base, lowering = found
                families.setdefault((base, lowering.after), {})[function] = lowering
        if not families:
            break
        for (base, after), family in families.items():
            by_callee = Lowering(after, partial(_by_callee, family))
            yield from lower(module, reader.release, base, list(family), by_callee)
        left |= refused(module)
    yield from _refuse(module, reader, [f for f in _lacking(module, reader) if f not in left])


def _by_callee(family: dict[Function, Lowering], site: Site) -> Value | None:
    assert site.old.callee
    return family[site.old.callee].build(site)


def _lacking(module: Module, reader: Compiler) -> list[Function]:
    always = _ALWAYS if reader.is_legacy else (*_ALWAYS, *_MODERN)
    functions = (f for f in declared(module) if not f.name.startswith(always))
    entries = ((f, table.find(f.name, f.value_type)) for f in functions)
    return [function for function, entry in entries if not (entry and entry.is_in(reader))]


def _lowering(function: Function) -> tuple[str, Lowering] | None:
    entry = table.find(function.name, function.value_type)
    if entry and entry.instruction:
        return entry.base, Lowering("inline PTX", partial(inline_ptx.instruction, entry))
    base = base_name(function)
    lowering = expansions.find(base, function.value_type) if base else None
    return (base, lowering) if base and lowering else None


def _refuse(module: Module, reader: Compiler, functions: list[Function]) -> Findings:
    is_for_libnvvm = module.format <= reader.release and module.metadata.named(VERSION)
    calls, referred_to = (
        module.bodies.calls_by_callee(functions),
        set(module.referred_to(functions)),
    )
    unused = []
    for function in functions:
        callers = dict.fromkeys(call.caller for call in calls[function])
        if not callers and function not in referred_to:
            unused.append(function)
        elif is_for_libnvvm and function.name.startswith("llvm.nvvm.") and not base_name(function):
            message = f"if libNVVM does not have {function.name}, it calls an external function"
            yield warning(None, message, UNKNOWN_INTRINSIC)
        else:
            for caller in callers or [None]:
                obstruct(module, "intrinsic", function.name, caller, None)
    if unused:
        module.symbols.erase(*unused)
        names = ", ".join(function.name for function in unused)
        yield change(None, f"unused intrinsics ({len(unused)})", names, None)
