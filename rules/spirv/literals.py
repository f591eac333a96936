from formats.ir import Cast, Constant, CstCode, Module, Value, Variable
from formats.ir.body.uses import uses_of
from rules import Findings, Options, change, rule
from rules.maps import CONSTANT, PRIVATE, PRIVATE_ZERO
from rules.spir.detect import detect
from rules.spirv.kernels import had_list
from rules.spirv.reader import LITERALS, spirv_reader


@rule("spirv-literals", order=LITERALS)
def literals(module: Module, options: Options) -> Findings:
    """Puts the strings that SPIR 1.2's initialisers point to into constant memory.

    Before, from `constant char *constant name = "a"`:

        @.str = private constant [2 x i8] c"a\\00"
        @name = ... inttoptr (i64 ptrtoint ([2 x i8]* @.str to i64) to i8 addrspace(2)*)

    After, for a SPIR-V target:

        @.str = private addrspace(2) constant [2 x i8] c"a\\00"
        @name = ... bitcast ([2 x i8] addrspace(2)* @.str to i8 addrspace(2)*)

    LLVM 3.2 had no `addrspacecast`, and later ones read its cast so. A variable that has any other
    use stays where it is.
    """
    if not spirv_reader(module, options) or not had_list(module):
        return
    # Each variable's casts to constant memory, each with the constant that names the variable.
    casts: dict[Value, list[tuple[Constant, Constant]]] = {}
    for cast in module.constants.with_code(CstCode.CE_CAST):
        opcode, source = cast.cast_source or (None, cast)
        inner = source if opcode == Cast.INTTOPTR and isinstance(source, Constant) else cast
        if inner.cast_source and cast.type.space == CONSTANT:
            casts.setdefault(inner.cast_source[1], []).append((cast, inner))
    variables = [
        v for v in casts if isinstance(v, Variable) and v.is_constant and v.space == PRIVATE
    ]
    if not variables or detect(module, options.from_map).map != PRIVATE_ZERO:
        return
    expected = {constant for v in variables for pair in casts[v] for constant in pair}
    owners: dict[Value, Value] = {i: v for v in variables for c, i in casts[v] if i is not c}
    uses = uses_of(module.bodies, [*variables, *owners])
    shared = {owners.get(use.value, use.value) for use in uses if use.holder not in expected}
    for variable in (v for v in variables if v not in shared and not v.is_declaration):
        variable.move_to(CONSTANT)
        for cast, inner in casts[variable]:
            inner.record.set(1, variable.type.id)
            cast.record.ops = [Cast.BITCAST, variable.type.id, variable.id]
        yield change(variable, "address space", str(PRIVATE), str(CONSTANT))
