from formats.ir import BinaryOp, Linkage, Module, Type, Variable, where
from formats.ir.schema import MetadataCode, TypeCode
from formats.ir.tables.selection import of_unusual_type
from formats.light import cache
from rules import Findings, Options, WarningKind, rule, warning
from rules.downgrade.obstacles import obstruct, obstruct_unwritable_addresses
from rules.downgrade.promise import DETAILS
from rules.downgrade.variables import has_value
from rules.libnvvm.reader import Compiler, compiler
from rules.maps import NvptxSpace

NEEDS_INLINING = WarningKind(
    "needs-inlining", "libNVVM cannot pass a local function's values, unless it inlines the calls."
)
COMPILE_UNITS = WarningKind(
    "compile-units", "libNVVM takes `-g` only for a module with one compile unit."
)

_SPACES = (
    *(NvptxSpace.GENERIC, NvptxSpace.GLOBAL, NvptxSpace.SHARED),
    *(NvptxSpace.CONSTANT, NvptxSpace.LOCAL, NvptxSpace.PARAM),
)
_NO_DEBUG = 0
_FLOATS: dict[int, str] = {TypeCode.X86_FP80: "x86_fp80", TypeCode.PPC_FP128: "ppc_fp128"}
_LEGACY_FLOATS: dict[int, str] = {**_FLOATS, TypeCode.FP128: "fp128"}


@rule("libnvvm-unsupported", order=DETAILS)
def unsupported(module: Module, options: Options) -> Findings:
    """Refuses what libNVVM loads, and then stops at, crashes on or compiles to something else.

    | what | because |
    | --- | --- |
    | global constructors and destructors | nothing would run them |
    | thread-local variables; shared or local ones with a value | PTX has none |
    | variables whose initialisers hold each other's addresses, or their own | PTX defines a variable before its use |
    | address spaces other than 0, 1, 3, 4, 5 and 101, and 6 for `libnvvm` | some releases take them for generic memory |
    | `indirectbr`, `blockaddress`, scalable vectors, `x86_fp80`, `ppc_fp128`; for `libnvvm-legacy`, `fp128` and division of more than 128 bits | it has no code for them |
    | a parameter without a size; a parameter or result such as `i65`; for `libnvvm-legacy`, a result such as `i24`, or a vector of `i128` | it cannot pass them. A local function gets the warning `needs-inlining` instead |

    For `libnvvm`, debug info of several compile units gets the warning `compile-units`, since it
    compiles only without `-g`. The rule changes nothing.
    """  # noqa: E501
    if reader := compiler(module, options):
        _variables(module)
        obstruct_unwritable_addresses(module)
        for jump in module.bodies.instructions("indirectbr"):
            obstruct(module, "instruction", jump.opcode, jump.function, None)
        _types(module, reader)
        yield from _signatures(module, reader)
        if not reader.is_legacy:
            yield from _compile_units(module)


def _variables(module: Module) -> None:
    for array in module.symbols.with_names(("llvm.global_ctors", "llvm.global_dtors")):
        if isinstance(array, Variable) and has_value(array):
            obstruct(module, "list", f"{array}, which nothing would run", None, None)
    variables, blank = module.symbols.variables, (NvptxSpace.SHARED, NvptxSpace.LOCAL)
    for variable in where(variables, lambda v: v.is_thread_local or v.space in blank):
        if variable.is_thread_local:
            obstruct(module, "variable", f"{variable}, which is thread-local", None, None)
        elif has_value(variable):
            what = f"{variable}, which has a value in address space {variable.space}"
            obstruct(module, "variable", what, None, None)


def _compile_units(module: Module) -> Findings:
    at = MetadataCode.COMPILE_UNIT.position("emission_kind")
    units = module.metadata.records([MetadataCode.COMPILE_UNIT])
    count = sum(unit.size() <= at or unit.get(at) != _NO_DEBUG for unit in units)
    if count > 1:
        message = f"with {count} compile units, CUDA 13.5 compiles this module only without -g"
        yield warning(None, message, COMPILE_UNITS)


def _types(module: Module, reader: Compiler) -> None:
    types, table = module.types, module.types.table
    floats = _LEGACY_FLOATS if reader.is_legacy else _FLOATS
    lacked = {id: name for code, name in floats.items() for id in table.with_code(code)}
    lacked |= {vector.id: "scalable vector" for vector in types.vectors() if vector.is_scalable}
    spaces = (*_SPACES, *([] if reader.is_legacy else [NvptxSpace.TENSOR]))
    for code in (TypeCode.POINTER, TypeCode.OPAQUE_POINTER):
        found = (types[id] for id in table.with_code(code))
        lacked |= {t.id: f"ptr addrspace({t.space})" for t in found if t.space not in spaces}
    for symbol, id in module.users_of_types(lacked) if lacked else ():
        if symbol:
            obstruct(module, "type", lacked[id], symbol, None)
    widths = types.widths()
    if reader.is_legacy and max(widths, default=0) > 128:
        for one in module.bodies.instructions("binop"):
            if one["opcode"] in BinaryOp.DIVISIONS and (width := one.type.scalar.width or 0) > 128:
                obstruct(module, "instruction", f"that divides i{width}", one.function, None)


def _signatures(module: Module, reader: Compiler) -> Findings:
    layout = module.layout.types

    @cache
    def widths(type: Type) -> frozenset[int]:
        """Those of its integers that PTX has no type for."""
        if type.is_struct or type.length is not None:
            return frozenset().union(*map(widths, type.parts))
        return frozenset({type.width or 1} - {1, 8, 16, 32, 64, 128})

    @cache
    def fault(signature: Type) -> str | None:
        result, *parameters = signature.parts
        if any(not layout.place(type).size for type in parameters):
            return "a parameter without a size"
        if (widest := max((w for type in signature.parts for w in widths(type)), default=0)) > 64:
            return f"a parameter or result with i{widest}"
        vectors = (type for type in signature.parts if type.is_vector and reader.is_legacy)
        if any(vector.scalar.width == 128 for vector in vectors):
            return "a vector of i128"
        if reader.is_legacy and (widest := max(widths(result), default=0)) > 16 * bool(
            result.width
        ):
            return f"a result with i{widest}"
        return None

    doubts = []
    for function in of_unusual_type(module.symbols.functions, module.types):
        if not function.name.startswith("llvm.") and (what := fault(function.value_type)):
            if function.linkage in Linkage.LOCAL:
                doubts.append((function, what))
            elif not function.is_declaration or module.bodies.calls([function]):
                obstruct(module, "signature", f"that has {what}", function, None)
    for function, what in doubts[:1]:
        others = f", and {len(doubts) - 1} more of that kind" if doubts[1:] else ""
        message = f"libNVVM stops at {what} unless it inlines this function{others}"
        yield warning(function, message, NEEDS_INLINING)
