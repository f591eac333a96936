"""Finds and mends the uses of a module's values: in constants, globals, metadata and bodies."""

from formats import limits
from formats.bitstream import Record
from formats.ir.body.bodies import Bodies
from formats.ir.body.body import USES, Body, LocalConstant
from formats.ir.body.passes import ValueSearch
from formats.ir.schema import BlockId, Cast, CstCode, FuncCode, MetadataCode
from formats.ir.schema.constants import CODE_ADDRESSES
from formats.ir.tables.constants import Constant
from formats.ir.tables.globals import Alias, Global, Variable
from formats.ir.tables.types import Type
from formats.ir.tables.values import Value
from formats.light import Callable, Collection, Iterator, NamedTuple, Sequence, TypeVar

_V = TypeVar("_V", bound=Value)

_SYMBOL_BUNDLES = ("clang.arc.attachedcall", "deactivation-symbol")

_WITH_VALUES = (MetadataCode.VALUE, MetadataCode.OLD_NODE, MetadataCode.OLD_FN_NODE)


class Use(NamedTuple):
    """An operand that names a value. In a body its record is given by a handle."""

    value: Value
    kind: str
    holder: Constant | Global | Body | None
    """None for the module's metadata."""
    record: Record | int
    position: int


def uses_of(bodies: Bodies, values: Collection[Value], callees: bool = True) -> Iterator[Use]:
    """Those of the module come first. A name in a symbol table or a summary is none.

    Without `callees`, a body that only calls them is passed over.
    """
    by_id = {value.module_id: value for value in values}
    if not by_id:
        return
    constants, decoder = bodies.constants, bodies.decoder
    search = ValueSearch(by_id, constants.end)
    nodes = bodies.metadata.records(_WITH_VALUES)
    for index, position, kind, id in search.in_records(decoder, BlockId.METADATA, nodes):
        yield Use(by_id[id], kind, None, nodes[index], position)
    for index, position, kind, id in search.in_records(
        decoder, BlockId.CONSTANTS, constants.records
    ):
        yield Use(by_id[id], kind, constants.at(index), constants.records[index], position)
    holders: Sequence[Constant | Global]
    for block_id, holders in (
        (BlockId.CONSTANTS, list(constants.added)),
        (BlockId.MODULE, list(bodies.symbols)),
    ):
        records = [holder.record for holder in holders]
        for index, position, kind, id in search.in_records(decoder, block_id, records):
            yield Use(by_id[id], kind, holders[index], records[index], position)
    for body, handle, position, kind, id in _in_bodies(bodies, search, callees):
        yield Use(by_id[id], kind, body, handle, position)


def _in_bodies(
    bodies: Bodies, search: ValueSearch, callees: bool
) -> Iterator[tuple[Body, int, int, str, int]]:
    arenas = bodies.arenas(range(len(bodies.blocks)))
    for body in map(bodies.at, [place for place, arena in arenas if search.finds(arena, callees)]):
        search.visit(body.editor.arena)
        for handle, position, kind, id in search.take():
            if kind != "mention" or body.editor.place(handle)[0] == BlockId.CONSTANTS:
                yield body, handle, position, kind, id


def cast_uses(
    bodies: Bodies,
    symbols: Collection[Global],
    expected: Callable[[Global], Type],
    keep_aliases: bool,
    keep_accesses: bool,
) -> set[Global]:
    """See `Module.cast_uses`."""
    constants, cast = bodies.constants, set()
    for use in list(uses_of(bodies, symbols, callees=False)):
        symbol, holder = use.value, use.holder
        assert isinstance(symbol, Global)
        if keep_accesses and _is_access(use):
            continue
        if use.kind == "value_as_metadata":
            _set(bodies, use, use.position - 1, symbol.type.id)
        elif use.kind == "mention" and isinstance(holder, Constant | Body):
            cast |= {symbol} if _cast_code_address(bodies, use) else set()
        elif isinstance(holder, Variable):
            holder.initializer = constants.cast(symbol, expected(symbol))
            cast.add(symbol)
        elif isinstance(holder, Alias) and not keep_aliases:
            holder.target = constants.cast(symbol, expected(symbol))
        elif use.kind in USES and use.kind != "callee" and not _names_a_symbol(use):
            _set(bodies, use, use.position, constants.cast(symbol, expected(symbol)).id)
            cast.add(symbol)
    return cast


def bypass_aliases(bodies: Bodies, aliases: Collection[Alias]) -> None:
    """See `Module.erase_aliases`."""
    gone = set(aliases)
    for use in list(uses_of(bodies, aliases)):
        target, holder = use.value, use.holder
        for _ in range(limits.CAST_DEPTH):
            target = target.target if isinstance(target, Alias) and target in gone else target
        if isinstance(holder, Variable):
            holder.initializer = target
        else:
            _set(bodies, use, use.position, target.module_id)


def _is_access(use: Use) -> bool:
    body, handle = use.holder, use.record
    if not isinstance(body, Body) or not isinstance(handle, int) or not (user := body.user(handle)):
        return False
    return user.accesses(body.editor.operands(handle)[use.position][0])


def _names_a_symbol(use: Use) -> bool:
    """Whether it is in an operand bundle that takes a global itself, with whatever type."""
    body = use.holder
    if not isinstance(body, Body) or not isinstance(use.record, int):
        return False
    if body.editor.place(use.record) != (BlockId.FUNCTION, FuncCode.OPERAND_BUNDLE):
        return False
    tags = body.module.find_block(BlockId.OPERAND_BUNDLE_TAGS)
    tag = body.editor.record(use.record).get(0)
    return any(r.text() in _SYMBOL_BUNDLES for r in (tags.records if tags else [])[tag : tag + 1])


def _set(bodies: Bodies, use: Use, position: int, operand: int) -> None:
    if isinstance(use.record, Record):
        (bodies.module if use.holder else bodies.metadata).touch()
        use.record.set(position, operand)
    elif isinstance(use.holder, Body):
        use.holder.set_operand(use.record, position, operand)


def _cast_code_address(bodies: Bodies, use: Use) -> bool:
    """A blockaddress is in its function's space, so its slot becomes a cast of a new one."""
    function, holder = use.value, use.holder
    constant = holder
    if isinstance(holder, Body) and isinstance(use.record, int):
        constant = holder.value(holder.editor.result(use.record) or 0)  # type: ignore[assignment]
    assert isinstance(constant, Constant)
    record, type = constant.record, constant.type.in_space(function.type.space or 0)
    if record.code not in CODE_ADDRESSES:
        return False
    moved = bodies.constants.get(type, record.code, function.type.id, *record.ops[1:])
    opcode = Cast.BITCAST if type is constant.type else Cast.ADDRSPACECAST
    if isinstance(constant, LocalConstant):
        constant.rewrite(constant.type, CstCode.CE_CAST, opcode, type.id, moved.id)
    else:
        record.code, record.ops = CstCode.CE_CAST, [opcode, type.id, moved.id]
    return True


def address_taken(bodies: Bodies, functions: Collection[_V]) -> set[_V]:
    """Those that something could call through a pointer. Of other values, those that are used.

    Direct calls do not count, nor do metadata and LLVM's own arrays, such as `llvm.used`.
    """
    if not functions:
        return set()
    parts, ids = bodies.parts, {function.id for function in functions}
    escaping = {id for one, id in bodies.holders().items() if not one.name.startswith("llvm.")}
    search = ValueSearch(list(parts.above(ids)), bodies.constants.end)
    for body, handle, _, kind, id in _in_bodies(bodies, search, callees=False):
        if id not in escaping and _escapes(body, handle, kind):
            escaping.add(id)
    taken = parts.below(escaping)
    return {function for function in functions if function.id in taken}


def variables_in_cycle(bodies: Bodies) -> list[Variable]:
    """Some whose initialisers lead from one to the next and back, if there are any."""
    values = {holder.id: id for holder, id in bodies.holders().items()}
    held = bodies.parts.below(values.values()) if values else ()
    named = [id for id in values if id in held]
    if not named:
        return []
    from graphlib import CycleError, TopologicalSorter

    from formats.ir.body.parts import Parts

    parts = Parts(bodies, values)
    between = filter(parts.above(named).__contains__, parts.below(values[id] for id in named))
    try:
        TopologicalSorter({id: parts.of(id) for id in between}).prepare()
    except CycleError as error:
        cycle = map(bodies.module.value, error.args[1])
        return [value for value in cycle if isinstance(value, Variable)]
    return []


def is_operand(constant: LocalConstant) -> bool:
    """Whether an instruction uses it, if only by way of other constants."""
    body = constant.body
    return any(_escapes(body, handle, kind) for handle, _, kind in body.editor.uses(constant.id))


def _escapes(body: Body, handle: int, kind: str) -> bool:
    """Whether an operand is more than a callee, also by way of the function's own constants."""
    editor, pending, seen = body.editor, [(handle, kind)], set()
    while pending:
        handle, kind = pending.pop()
        if kind not in USES or kind == "callee":
            continue
        if body.user(handle):
            return True
        if (id := editor.result(handle)) is not None and id not in seen:
            seen.add(id)
            pending += [(user, kind) for user, _, kind in editor.uses(id)]
    return False
