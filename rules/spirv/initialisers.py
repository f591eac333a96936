from collections.abc import Container, Iterator

from formats.ir import (
    Body,
    Builder,
    Cast,
    Constant,
    CstCode,
    Function,
    Module,
    Type,
    Value,
    Variable,
)
from formats.ir.body.uses import uses_of
from formats.ir.schema import TypeCode
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.maps import GLOBAL
from rules.spir.flat.constants import Address, expressions_of, set_cast
from rules.spir.flat.pointers import at_entry, is_cast, type_layout
from rules.spirv.reader import CODE, spirv_reader
from rules.targets import Target

# From here on, the backend takes an offset in bytes for an index into the variable.
_INDEXES_BY_OFFSET = 22


@rule("spirv-initialisers", order=CODE)
def initialisers(module: Module, options: Options) -> Findings:
    """Helps a SPIR-V target with the addresses of variables in other variables' initialisers.

    Before:

        @p = addrspace(1) global ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @a, i64 8)

    After `--target llvm-spirv-19`:

        @p = addrspace(1) global ptr addrspace(1)
             getelementptr ([4 x i32], ptr addrspace(1) @a, i32 0, i32 2)

    Both readers apply the indices to the variable's own type, whatever the `getelementptr` says.
    The backend makes bytes of them first, so its targets refuse an address inside a variable,
    unless that is an array of bytes.

    The translator also leaves such a variable out of a kernel's interface, which is invalid from
    SPIR-V 1.4. So a function that can reach `@a` through `@p` gets an unused `ptrtoint` of it.
    It takes a function in a virtual table only through `ptrtoint` and `inttoptr`.
    """
    reader = spirv_reader(module, options)
    if not reader or not (target := options.target):
        return
    holders = [v for v in module.bodies.holders() if not v.name.startswith("llvm.")]
    if not holders:
        return
    with_address = module.bodies.parts.above(symbol.id for symbol in module.symbols)
    held: dict[Variable, list[Address]] = {}
    functions = 0
    for holder in (holder for holder in holders if (holder.initializer_id or 0) in with_address):
        for address in _addresses(module, holder, with_address):
            if isinstance(address.base, Variable):
                held.setdefault(holder, []).append(address)
            elif not reader.is_backend:
                functions += _through_integer(module, address)
    if functions:
        yield change(None, f"functions cast to global ({functions})", "a cast", "an inttoptr")
    count = sum(_mend(module, target, a, holder) for holder, found in held.items() for a in found)
    if count:
        yield change(None, f"addresses in initialisers ({count})", "any indices", "the variable's")
    if held and not reader.is_backend and (count := _name_in_functions(module, held)):
        yield change(None, f"variables that only initialisers name ({count})", None, "a ptrtoint")


def _addresses(module: Module, holder: Variable, with_address: Container[int]) -> Iterator[Address]:
    """`with_address` has the id of each value that is made of a global."""
    waiting, seen = [holder.initializer_id], set()
    while waiting:
        if (id := waiting.pop()) is None or id in seen:
            continue
        seen.add(id)
        if (inner := module.constants.past_conversions(id)) != id:
            waiting.append(inner)
            continue
        address = Address.of(module.value(id))
        if isinstance(address.base, (Variable, Function)):
            yield address
        elif isinstance(base := address.base, Constant):
            if base.cast_source:
                waiting.append(base.cast_source[1].id)
            elif base.record.code == CstCode.AGGREGATE:
                waiting += filter(with_address.__contains__, base.record.ops)


def _through_integer(module: Module, address: Address) -> bool:
    """A vtable holds global pointers, and the translator casts a function only to generic."""
    if not address.steps or address.geps or address.steps[-1][0].type.space != GLOBAL:
        return False
    function, integer = address.base, module.types.integer(module.layout.types.pointer(0)[0])
    operands = Cast.PTRTOINT, function.type.id, function.id
    number = module.constants.get(integer, CstCode.CE_CAST, *operands)
    set_cast(address.steps[-1][0], Cast.INTTOPTR, number)
    return True


def _mend(module: Module, target: Target, address: Address, holder: Variable) -> bool:
    # An earlier call may have rewritten one of its steps.
    address = Address.of(address.steps[-1][0]) if address.steps else address
    variable = address.base
    assert isinstance(variable, Variable)
    geps, own = address.geps, variable.value_type
    if not geps or not target.opaque_pointers:
        return False  # A typed pointer keeps its casts.
    offset = address.offset()
    if target.spirv and target.spirv.is_backend:
        is_bytes = own.code == TypeCode.ARRAY and own.parts[0].width == 8
        if offset != 0 and not (is_bytes and target.llvm >= _INDEXES_BY_OFFSET):
            obstruct(module, "initialiser", f"with an address inside {variable}", holder, None)
        return False
    if offset == 0 or (len(geps) == 1 and geps[0] == (own, variable)):
        return False
    path = None if offset is None else _indices(module, own, offset)
    if path is None:
        obstruct(
            module, "initialiser", f"with an address inside a number of {variable}", holder, None
        )
        return False
    constants, (indices, reached) = module.constants, path
    operands = [variable, *(constants.integer(index) for index in indices)]
    gep = constants.get(
        module.types.pointer(reached, variable.space),
        *((CstCode.CE_GEP, own.id, 0) if module.format >= 19 else (CstCode.CE_GEP_OLD, own.id)),
        *(id for operand in operands for id in (operand.type.id, operand.id)),
    )
    last = address.steps[-1][0]
    set_cast(last, Cast.BITCAST if last.type.space == variable.space else Cast.ADDRSPACECAST, gep)
    return True


def _indices(module: Module, type: Type, offset: int) -> tuple[list[int], Type] | None:
    """Those that lead to an offset in a type, and the type that they reach."""
    place, indices = type_layout(module).place, []
    while size := place(type).size:
        index, offset = divmod(offset, size)
        indices.append(index)
        while offset and type.is_struct:
            starts = place(type).offsets
            indices.append(max(i for i, start in enumerate(starts) if start <= offset))
            offset, type = offset - starts[indices[-1]], type.parts[indices[-1]]
        if not offset:
            return (indices, type) if abs(index) < 1 << 31 else None
        if type.code != TypeCode.ARRAY:
            break
        type = type.parts[0]
    return None


def _name_in_functions(module: Module, held: dict[Variable, list[Address]]) -> int:
    names: dict[Value, Value] = {holder: holder for holder in held}
    for constant in expressions_of(module, held):
        base = Address.of(constant.cast_source[1] if constant.cast_source else constant).base
        names |= {constant: base} if base in held else {}
    used: dict[Body, dict[Value, None]] = {}
    for use in uses_of(module.bodies, names):
        if isinstance(use.holder, Body):
            used.setdefault(use.holder, {})[names[use.value]] = None
    count, integer = 0, module.types.integer(module.layout.types.pointer(0)[0])
    for body, reached in used.items():
        named = {c["source"] for c in body.instructions("cast") if is_cast(c, Cast.PTRTOINT)}
        builder: Builder | None = None
        waiting = list(reached)
        while waiting:
            holder = waiting.pop()
            for address in held.get(holder, ()) if isinstance(holder, Variable) else ():
                if address.base not in reached:
                    reached[address.base] = None
                    waiting.append(address.base)
                    if address.base not in named:
                        builder = builder or at_entry(body)
                        builder.cast(Cast.PTRTOINT, address.base, integer)
                        count += 1
    return count
