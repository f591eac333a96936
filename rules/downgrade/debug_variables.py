from collections.abc import Callable, Collection, Iterable, Iterator

from formats.bitstream import Record
from formats.ir import Body, Builder, Call, Constant, CstCode, Instruction, Module
from formats.ir.body import debug_info
from formats.ir.body.body import MetadataArgument
from formats.ir.body.debug_calls import INTRINSICS
from formats.ir.schema import BlockId, FuncCode, MetadataCode, Shape, TypeCode
from formats.ir.schema.constants import UNDEFINED
from formats.ir.tables.metadata import Scope
from formats.light import re
from rules import Findings, Options, change, rule
from rules.downgrade.debug_records import ASSIGNMENTS_SINCE, declare
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.promise import DETAILS, going_down

_VALUE, _DECLARE = FuncCode.DEBUG_RECORD_VALUE, FuncCode.DEBUG_RECORD_DECLARE
_ASSIGN, _SIMPLE = FuncCode.DEBUG_RECORD_ASSIGN, FuncCode.DEBUG_RECORD_VALUE_SIMPLE
_ANY_INTRINSIC_ASSIGNS_SINCE = 21
# These could always have a `!DIAssignID`, or never have one.
_USUAL = r"llvm\.(mem(cpy|move|set)\.(inline|p[0-9])|dbg\.|lifetime\.|assume$)"
_BY_NAME = {INTRINSICS[code][0]: code for code in (_VALUE, _DECLARE, _ASSIGN)}
_RECORDS: dict[int, Shape] = {code: code for code in (_VALUE, _DECLARE, _ASSIGN, _SIMPLE)}

_CONSTU, _CONSTS, _FRAGMENT, _ARGUMENT = 0x10, 0x11, 0x1000, 0x1005
# LLVM 10 has it too, but only in machine code.
_ENTRY_VALUE = 0x1003
# The DW_OPs that each release's verifier added to those that it accepts.
OPERATIONS = {
    7: {
        0x06,
        0x10,
        0x12,
        0x16,
        0x18,
        *range(0x1A, 0x1F),
        *range(0x20, 0x28),
        0x30,
        0x9F,
        _FRAGMENT,
    },
    9: {0x94, 0x1001, 0x1002},
    10: {*range(0x50, 0x91), 0x92},
    11: {0x97},
    12: {0x11, 0x14, 0x1004},
    13: {_ARGUMENT},
    17: {*range(0x29, 0x2F), _ENTRY_VALUE},
    19: {0x1006, 0x1007},
    22: {0x17, 0x19, 0x1F},
}


@rule("downgrade-debug-variables", order=DETAILS)
def debug_variables(module: Module, options: Options) -> Findings:
    """Keeps variables' locations where the target has no assignment tracking, or fewer operators.

    Before:

        %a = alloca [4 x i32], !DIAssignID !30
        #dbg_assign(i1 poison, !31, !DIExpression(), !30, ptr %a, !DIExpression(), !5)

    After `--target llvm-15`:

        %a = alloca [4 x i32]
        call void @llvm.dbg.declare(metadata ptr %a, metadata !31, metadata !DIExpression())

    Before LLVM 17, an assignment to a variable that lives in an alloca declares it there, and any
    other gives its value. Where an expression has an operator that the target lacks, the variable
    has no location, since the reader would strip all debug info over it. Before LLVM 13 that goes
    for a `!DIArgList` too, unless it has one value. Before 21, an intrinsic such as `masked.store`
    loses its `!DIAssignID`, which only `memcpy`, `memmove` and `memset` could have.
    """
    release = going_down(module, options)
    if release is None:
        return
    metadata = module.metadata
    # The verifier checks an expression even where it describes nothing.
    if not metadata.named("llvm.dbg.cu") and not metadata.ids([MetadataCode.EXPRESSION]):
        return
    if release < 13:
        yield from _respelled(module, release)
    known = {op for since, ops in OPERATIONS.items() if since <= release for op in ops}
    yield from drop_other_operators(module, known)
    if release < ASSIGNMENTS_SINCE:
        yield from _assignments(module)
    elif release < _ANY_INTRINSIC_ASSIGNS_SINCE and (count := _unlink_intrinsics(module)):
        yield change(None, f"!DIAssignID of intrinsics ({count})", "!DIAssignID", None)
    if release < 13:
        yield from _argument_lists(module)


class _Site:
    """A debug record, or a call that stands for one. `fields` has metadata ids."""

    def __init__(self, body: Body, code: Shape, at: int | Call, fields: dict[str, int]) -> None:
        self.body, self.code, self._at, self.fields = body, code, at, fields

    def become(self, module: Module, code: Shape, **fields: int) -> None:
        self.code, self.fields = code, {**self.fields, **fields}
        if isinstance(self._at, int):
            self.body.edit().rewrite(self._at, code, [self.fields[name] for name in code.repeats])
            return
        ids = [self.fields[name] for name in INTRINSICS[code][1]]
        arguments = (MetadataArgument(self.body, id) for id in ids)
        old, self._at = self._at, Builder(self._at).call(declare(module, code), *arguments)
        old.erase()


def _sites(
    module: Module,
    bodies: Iterable[Body],
    codes: Iterable[Shape],
    naming: Callable[[Body], Collection[int]] | None = None,
) -> Iterator[_Site]:
    """With `naming`, only those that name one of the ids that it gives for their body."""
    wanted = set(codes)
    names = [name for name, code in _BY_NAME.items() if code in wanted]
    callees = {symbol.id: _BY_NAME[symbol.name] for symbol in module.symbols.with_names(names)}
    for body in bodies:
        editor = body.editor
        calls = dict(editor.calls(set(callees)) if callees else ())
        handles = [*editor.find(BlockId.FUNCTION, list(wanted)), *calls]
        for handle in editor.naming(handles, naming(body)) if naming else handles:
            if handle not in calls:
                record = editor.record(handle)
                code = _RECORDS[record.code]
                if record.size() >= len(code.repeats):
                    named = dict(zip(code.repeats, record.ops, strict=False))
                    yield _Site(body, code, handle, named)
            elif calls[handle] in callees and isinstance(call := body.instruction(handle), Call):
                code = callees[calls[handle]]
                ids = [a.id for a in call["arguments"] if isinstance(a, MetadataArgument)]
                if len(ids) == len(fields := INTRINSICS[code][1]):
                    yield _Site(body, code, call, dict(zip(fields, ids, strict=True)))


def _with_sites(module: Module, codes: Iterable[Shape]) -> Iterator[Body]:
    index = module.bodies.call_index
    ids = {symbol.id for symbol in module.symbols.with_names([INTRINSICS[c][0] for c in codes])}
    return module.bodies.among([*index.with_records(codes), *(index.calling(ids) if ids else ())])


def _respelled(module: Module, release: int) -> Findings:
    """A value that is no list is on the stack from the start, and a constant has the same bits."""

    def respell(record: Record, _: object) -> list[int] | None:
        ops = list(record.ops)
        operations = list(debug_info.operations(ops))
        for at in operations if release < 12 else ():
            ops[at] = _CONSTU if ops[at] == _CONSTS else ops[at]
        if ops[1:3] == [_ARGUMENT, 0] and all(ops[at] != _ARGUMENT for at in operations[1:]):
            del ops[1:3]
        return None if ops == record.ops else ops

    if count := debug_info.edit_nodes(module.bodies, [MetadataCode.EXPRESSION], respell):
        yield change(None, f"expressions ({count})", "DIExpression", "with older operators")


def _nowhere(module: Module) -> int:
    return module.metadata.wrap(module.constants.get(module.types.integer(1), CstCode.UNDEF))


def _argument_lists(module: Module) -> Findings:
    """Those that are left have an expression that reads only the first value."""
    bodies, count = module.bodies, 0
    places = bodies.index.with_metadata([MetadataCode.ARG_LIST])
    listing = bodies.among(places, [(BlockId.METADATA, MetadataCode.ARG_LIST)])

    def lists_of(body: Body) -> set[int]:
        return {id for id, _, _ in body.own_metadata([MetadataCode.ARG_LIST])}

    for site in _sites(module, listing, [_VALUE, _DECLARE], lists_of):
        entry = site.body.metadata.entry(site.fields["value"])
        if isinstance(entry, Record) and entry.code == MetadataCode.ARG_LIST:
            site.become(module, site.code, value=entry.get(0) if entry.ops else _nowhere(module))
            count += 1
    if count:
        yield change(None, f"lists of one value ({count})", "DIArgList", "the value")


def drop_other_operators(module: Module, known: Collection[int]) -> Findings:
    """A variable has no location where its expression has an operator that is not `known`."""
    # The expressions that were emptied, each with the body that has it, or None.
    emptied: dict[Body | None, set[int]] = {}

    def empty(record: Record, place: debug_info.Place) -> list[int] | None:
        operations = list(debug_info.operations(record.ops))
        if all(record.ops[at] in known for at in operations):
            return None
        emptied.setdefault(place.body, set()).add(place.id)
        fragments = [at for at in operations if record.ops[at] == _FRAGMENT]
        return [record.ops[0], *(op for at in fragments for op in record.ops[at : at + 3])]

    if not debug_info.edit_nodes(module.bodies, [MetadataCode.EXPRESSION], empty):
        return
    shared, codes, count = emptied.pop(None, set()), list(_RECORDS.values()), 0
    bodies = _with_sites(module, codes) if shared else [body for body in emptied if body]
    nowhere = _nowhere(module)

    def emptied_for(body: Body) -> set[int]:
        return shared | emptied[body] if body in emptied else shared

    for site in _sites(module, bodies, codes, emptied_for):
        for expression, location in (("expression", "value"), ("address_expression", "address")):
            id = site.fields.get(expression)
            if id in shared or id in emptied.get(site.body, ()):
                code = _VALUE if site.code in (_SIMPLE, _DECLARE) else site.code
                site.become(module, code, **{location: nowhere})
                count += 1
    yield change(None, f"locations with a newer operator ({count})", "DIExpression", None)


def _assignments(module: Module) -> Findings:
    homes: set[tuple[Body, int, int]] = set()
    values = 0
    for site in _sites(module, _with_sites(module, [_ASSIGN]), [_ASSIGN]):
        home = site.body, site.fields["variable"], site.fields["address"]
        if home not in homes and _is_in_memory(site.body.metadata, site.fields):
            homes.add(home)
            site.become(module, _DECLARE, value=site.fields["address"])
        else:
            site.become(module, _VALUE)
            values += 1
    for function in module.symbols.functions:
        if function.name == INTRINSICS[_ASSIGN][0]:
            module.symbols.erase(function)
            yield change(function, "declaration", function.name, None)
    if homes:
        yield change(None, f"assignments to allocas ({len(homes)})", "dbg.assign", "dbg.declare")
    if values:
        yield change(None, f"assignments ({values})", "dbg.assign", "dbg.value")


def _unlink_intrinsics(module: Module) -> int:
    """The assignment then only gives its value."""
    kind, count = module.metadata.kind("DIAssignID"), 0
    if kind is None or not module.bodies.index.with_attachment(kind):
        return 0
    writers = [
        function
        for function in declared(module)
        if function.value_type.parts[0].code == TypeCode.VOID
        and not re.match(_USUAL, function.name)
    ]
    for body, handles in module.bodies.call_sites(writers):
        calls = set(body.calls(handles))
        for attachment in [a for a in body.attachments(kind) if a.instruction in calls]:
            attachment.remove()
            count += 1
    return count


def _is_in_memory(scope: Scope, fields: dict[str, int]) -> bool:
    """An unknown value goes into the whole variable, which is the whole of an alloca."""
    expressions = (scope.entry(fields[name]) for name in ("expression", "address_expression"))
    if not all(isinstance(record, Record) and record.size() == 1 for record in expressions):
        return False
    value = scope[fields["value"]]
    if not isinstance(value, Constant) or value.record.code not in UNDEFINED:
        return False
    address = scope[fields["address"]]
    return isinstance(address, Instruction) and address.opcode == "alloca"
