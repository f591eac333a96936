from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from formats.intrinsics import releases_with
from formats.ir import (
    Cast,
    Function,
    Global,
    Linkage,
    Module,
    Type,
    Variable,
    strip_aliases,
    where,
)
from formats.ir.body.body import codes_of
from formats.ir.body.strings import inline_assembly
from formats.ir.schema import TypeCode
from formats.ir.schema.instructions import CALLS
from formats.ir.schema.module import ModuleCode
from formats.light import re
from rules import Findings, Options, WarningKind, note, rule, warning
from rules.downgrade import atomics
from rules.downgrade.alike import one_of_each, sites_of
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.intrinsics.lowering import refused
from rules.downgrade.obstacles import Obstructed, obstacles, obstruct, obstruct_unwritable_addresses
from rules.downgrade.promise import CHECKS
from rules.maps import GENERIC, PRIVATE_ZERO
from rules.spir.detect import detect
from rules.spirv.atomics import ON_FLOATS
from rules.spirv.instructions import alloca_counts
from rules.spirv.integers import WIDTHS
from rules.spirv.intrinsics import base_of, takes
from rules.spirv.layout import obstruct_layouts
from rules.spirv.reader import Reader, spirv_reader

ODD_INTEGER = WarningKind(
    "odd-integer", "LLVM's SPIR-V backend widens an odd integer, and then may compute wrongly."
)

_LENGTHS = (2, 3, 4, 8, 16)
# OpenCL's five; two for unified memory; builtin variables; and functions, as Intel has them.
_SPACES = (*range(8), 9)
_LACKED_TYPES: dict[int, str] = {
    TypeCode.FP128: "fp128",
    TypeCode.X86_FP80: "x86_fp80",
    TypeCode.PPC_FP128: "ppc_fp128",
    TypeCode.X86_AMX: "x86_amx",
}
_AGGREGATES = (TypeCode.STRUCT_NAMED, TypeCode.STRUCT_ANON, TypeCode.ARRAY, TypeCode.FUNCTION)
_LACKED_INSTRUCTIONS = ("invoke", "resume", "callbr", "indirectbr")
# The first releases that take each.
_BFLOAT, _ALIASES, _VARARGS = (19, 22), (19, 22), 23
_ENQUEUE, _ENQUEUES = r"__enqueue_kernel_|_Z14enqueue_marker", 23
_VARIADIC_BUILTINS = r"printf$|_Z6printf|(_Z18)?__spirv_ocl_printf|llvm\."
_NO_CONSTRUCTORS = ("llvm.global_ctors", "llvm.global_dtors")

_GENERIC = (
    "generic pointers need a device with the generic address space, which is optional in OpenCL 3.0"
)
_UNKNOWN_INTRINSICS = (
    "For a producer's own intrinsics: give the reader --spirv-allow-unknown-intrinsics"
)
_DEBUG_INFO = "the translator writes debug info that spirv-val rejects"
_RECURSION = "OpenCL forbids recursion, and only some runtimes can run it"


def _needs(what: str, extension: str) -> str:
    return f"{what}: give the reader --spirv-ext=+{extension}, which the runtime has to have too"


_VARIABLE_LENGTH = _needs("For a stack of variable size", "SPV_INTEL_variable_length_array")


@rule("spirv-check", order=CHECKS)
def check(module: Module, options: Options) -> Findings:
    """Refuses what a SPIR-V target cannot hold, and notes what needs an extension.

    Before:

        @n = thread_local addrspace(1) global i32 0

    After `--target llvm-spirv-19`, which would share it between all work-items:

        llvm-spirv-19 cannot take the variable of each thread in @n

    [SPIR-V](spirv.md#what-is-refused) lists both kinds.
    """
    reader = spirv_reader(module, options)
    if not reader or not options.target:
        return
    if (found := detect(module).map) != PRIVATE_ZERO:
        obstruct(module, "address map", f"{found}, since it reads {PRIVATE_ZERO}", None, None)
    yield from _types(module, reader)
    obstruct_layouts(module, reader)
    _symbols(module, reader)
    notes = {*_intrinsics(module, reader), *_instructions(module, reader), *_calls(module, reader)}
    if module.metadata.named("llvm.dbg.cu") and not reader.is_backend:
        notes.add(_DEBUG_INFO)
    yield from map(note, sorted(notes))
    # The downgrades' checks have run, and textual IR does not reach their refusal.
    if obstacles(module):
        raise Obstructed(options.target.name, obstacles(module))


def _types(module: Module, reader: Reader) -> Findings:
    types = module.types
    lacked: dict[int, str] = {}
    needed: dict[int, str] = {}
    table = types.table
    for type in map(types.__getitem__, [*table.without_codes(*_AGGREGATES), *table.empty_arrays()]):
        if what := _lacked(type, reader):
            lacked[type.id] = what
        elif what := _extension(type, reader):
            needed[type.id] = what
    notes: dict[str, tuple[Global, Type]] = {}
    messages = set(needed.values())
    for symbol, id in module.users_of_types({*lacked, *needed}):
        if symbol and not symbol.name.startswith("llvm."):
            if id in lacked:
                obstruct(module, "type", lacked[id], symbol, None)
            else:
                notes.setdefault(needed[id], (symbol, types[id]))
        if not lacked and len(notes) == len(messages):
            break
    for message, (symbol, type) in notes.items():
        if type.width and reader.is_backend:
            message = f"without an extension, its i{type.width} is not cut to its width. {message}"
            yield warning(symbol, message, ODD_INTEGER)
        else:
            yield note(message)


def _lacked(type: Type, reader: Reader) -> str | None:
    if type.code == TypeCode.BFLOAT and reader.release < _BFLOAT[reader.is_backend]:
        return "bfloat"
    if type.space is not None and type.space not in _SPACES:
        return f"pointer into address space {type.space}"
    if type.code == TypeCode.ARRAY and not type.length:
        return "array without elements"
    if type.is_vector and (type.is_scalable or type.scalar.space is not None):
        return "scalable vector" if type.is_scalable else "vector of pointers"
    if type.is_vector and type.length not in _LENGTHS and reader.is_backend:
        return f"vector of {type.length} element(s)"
    if (type.width or 0) > 64 and reader.is_backend and reader.release < 22:
        return f"i{type.width}"
    return _LACKED_TYPES.get(type.code)


def _extension(type: Type, reader: Reader) -> str | None:
    if type.space == GENERIC:
        return _GENERIC
    if type.width and type.width not in WIDTHS:
        vendor = "ALTERA" if reader.release >= 22 else "INTEL"
        what = "For integers of other than 8, 16, 32 or 64 bits"
        return _needs(what, f"SPV_{vendor}_arbitrary_precision_integers")
    if type.is_vector and type.length not in _LENGTHS:
        what = "For vectors of other than 2, 3, 4, 8 or 16 elements"
        return _needs(what, "SPV_INTEL_vector_compute")
    return _needs("For bfloat", "SPV_KHR_bfloat16") if type.code == TypeCode.BFLOAT else None


def _symbols(module: Module, reader: Reader) -> None:
    symbols = module.symbols
    if any(record.text().strip() for record in module.records.get(ModuleCode.ASM, ())):
        obstruct(module, "module's", "assembly", None, None)
    for variable in where(symbols.variables, lambda variable: variable.is_thread_local):
        obstruct(module, "variable", "of each thread", variable, None)
    for array in symbols.with_names(_NO_CONSTRUCTORS) if reader.is_backend else ():
        if array.value_type.length:
            obstruct(module, "constructors", "or destructors", array, None)
    obstruct_unwritable_addresses(module)
    for alias in symbols.aliases:
        is_taken = reader.release >= _ALIASES[reader.is_backend] or not (
            reader.is_backend or isinstance(strip_aliases(alias), Variable)
        )
        is_taken &= not reader.is_backend or alias.linkage not in (Linkage.WEAK, Linkage.LINKONCE)
        if alias.is_ifunc or alias.linkage == Linkage.AVAILABLE_EXTERNALLY or not is_taken:
            obstruct(module, "symbol", "ifunc" if alias.is_ifunc else "alias", alias, None)
    if reader.is_backend and reader.release < _ENQUEUES:
        declarations = where(symbols.functions, lambda function: function.is_declaration)
        for call in module.bodies.calls([f for f in declarations if re.match(_ENQUEUE, f.name)]):
            obstruct(module, "builtin", f"{call.callee}, on a device queue,", call.caller, None)
    if (not reader.is_backend or reader.release < _VARARGS) and module.types.table.has_varargs():
        variadic = where(
            symbols.functions, lambda function: function.value_type.is_vararg, by_type=True
        )
        variadic = [function for function in variadic if not _is_builtin(function)]
        called = {call.callee for call in module.bodies.calls(variadic)}
        for function in variadic:
            if function in called or not function.is_declaration:
                obstruct(module, "function", "with varargs", function, None)


def _intrinsics(module: Module, reader: Reader) -> Iterator[str]:
    if module.bodies.calls(declared(module, ("llvm.stacksave", "llvm.stackrestore"))):
        yield _VARIABLE_LENGTH
    lacked = [f for f in declared(module) if not takes(reader, f) and f not in refused(module)]
    own = {f for f in lacked if not reader.is_backend and not releases_with(f.name)}
    bases = {function: base_of(function) for function in lacked}
    for call in module.bodies.calls(lacked):
        assert call.callee
        if call.callee in own:
            yield _UNKNOWN_INTRINSICS
        else:
            obstruct(module, "intrinsic", bases[call.callee], call.caller, None)


def _is_builtin(function: Function) -> bool:
    return function.is_declaration and bool(re.match(_VARIADIC_BUILTINS, function.name))


def _instructions(module: Module, reader: Reader) -> Iterator[str]:
    bodies, types = module.bodies, module.types
    for instruction in bodies.instructions(*_LACKED_INSTRUCTIONS):
        obstruct(module, "instruction", instruction.opcode, instruction.function, None)
    if not reader.is_backend or reader.release < _VARARGS:
        for instruction in bodies.instructions("va_arg"):
            obstruct(module, "instruction", "va_arg", instruction.function, None)
    if any(vector.scalar.width == 1 for vector in types.vectors()):
        for body in bodies.among(bodies.index.with_cast(Cast.BITCAST)):
            for cast in body.instructions("cast"):
                widths = {type.scalar.width == 1 for type in (cast.type, cast["source"].type)}
                if cast["opcode"] == Cast.BITCAST and len(widths) > 1:
                    obstruct(module, "instruction", "bitcast of booleans", body.function, None)
    for body in bodies.with_unusual_allocas():
        if set(alloca_counts(body).values()) - {1}:
            yield _VARIABLE_LENGTH
    for instruction in one_of_each(module, sites_of(module, codes_of(["atomicrmw"]))):
        for name, _, _ in atomics.OPERATIONS[instruction["operation"] :][:1]:
            if name in ON_FLOATS:
                kind = "min_max" if name.startswith("fm") else "add"
                yield _needs(f"For atomicrmw {name}", f"SPV_EXT_shader_atomic_float_{kind}")


def _calls(module: Module, reader: Reader) -> Iterator[str]:
    callees: dict[Function, set[Function]] = {}
    through_pointers = False
    for body in module.bodies.with_records(CALLS):
        callees[body.function] = set()
        for id, type_id in body.editor.callees():
            callee = strip_aliases(body.value(id))
            if isinstance(callee, Function):
                callees[body.function].add(callee)
                if type_id is None or module.types[type_id] is callee.value_type:
                    continue
                # To a translator, this is a call through a pointer.
                through_pointers |= not reader.is_backend
                if not _takes_arguments(callee.value_type, module.types[type_id]):
                    what = f"to {callee} with other parameters"
                    obstruct(module, "call", what, body.function, None)
            elif inline_assembly(callee) is not None:
                yield _needs("For inline assembly", "SPV_INTEL_inline_assembly")
            else:
                through_pointers = True
    # The translator drops the address in an OpenCL block, which clang 9 and later call directly.
    taken = () if through_pointers else module.address_taken(module.symbols.functions)
    if through_pointers or any(reader.is_backend or "_block_invoke" not in f.name for f in taken):
        yield _needs("For function pointers", "SPV_INTEL_function_pointers")
    try:
        # Only a function that is called can be part of a circle.
        called = set[Function]().union(*callees.values())
        TopologicalSorter({f: callees[f] for f in called & callees.keys()}).prepare()
    except CycleError:
        yield _RECURSION


def _takes_arguments(own: Type, stated: Type) -> bool:
    """C without prototypes lets them differ. Pointers only have to be in the same space."""
    given, taken = ([p if p.space is None else p.space for p in t.parts[1:]] for t in (stated, own))
    return given == taken or (own.is_vararg and given[: len(taken)] == taken)
