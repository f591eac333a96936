from collections.abc import Iterator

from formats.ir import Function, Linkage, Module
from formats.ir.body.debug_calls import INTRINSICS, DebugCalls
from formats.ir.body.edits import Edit
from formats.ir.schema import FuncCode, Shape, TypeCode
from formats.light import partial
from rules.downgrade.reshaping import Counted, Lowering, reshapes

RECORDS_SINCE = 19
# LLVM 16 reads assignments, but its SROA gives them invalid fragments.
ASSIGNMENTS_SINCE = 17
_UNLOCATED_CALLS_SINCE = 16
_INTERPOSABLE = (Linkage.WEAK, Linkage.LINKONCE)


def declare(module: Module, code: Shape) -> Function:
    """The intrinsic that says what a debug record does."""
    name, fields = INTRINSICS[code]
    types = module.types
    arguments = [types.get(TypeCode.METADATA)] * len(fields)
    return module.symbols.declare(name, types.function(types.void(), *arguments))


def _locate_calls(module: Module) -> Iterator[Counted]:
    """Later verifiers ask for a location only where a callee with debug info can be inlined."""
    kind, metadata = module.metadata.kind("dbg"), module.metadata
    if kind is None or not metadata.named("llvm.dbg.cu"):
        return
    flags = metadata.named("llvm.module.flags")
    all_yield = any("SemanticInterposition" in flag.operands[1:2] for flag in flags)
    attached = metadata.attachments()
    described = {record.get(0) for record in attached if kind in record.ops[1::2]}
    callees = [
        f.id
        for f in module.symbols.functions
        if (f.id in described if f.is_declaration else all_yield or f.linkage in _INTERPOSABLE)
    ]
    if callees:
        from formats.ir.body.call_locations import CallLocations

        locations = CallLocations(callees, kind)
        module.bodies.add_pass(locations)
        yield Counted(lambda: locations.count, "calls without a location", "line 0")


def _call_instead(module: Module) -> Iterator[Counted]:
    metadata, bodies = module.metadata, module.bodies
    callees = {code: declare(module, code) for code in INTRINSICS if bodies.have_record(code)}
    if callees:
        calls = DebugCalls(callees, len(metadata.entries), metadata.entry)
        bodies.add_pass(calls)
        for code, callee in callees.items():
            what = f"#dbg_{callee.name.rpartition('.')[2]}"
            yield Counted(partial(calls.counts.__getitem__, code), what, f"calls to {callee.name}")


@reshapes("downgrade-debug-records")
def debug_records(module: Module, release: int) -> Iterator[Lowering | Counted]:
    """Turns debug records into calls, for readers before LLVM 19.

    Before:

        #dbg_value(i32 %n, !6, !DIExpression(), !5)

    After `--target llvm-18`:

        call void @llvm.dbg.value(metadata i32 %n, metadata !6, metadata !DIExpression()), !dbg !5

    Each call stands where its record stood, so every variable keeps its location. Before LLVM 22
    a `#dbg_declare_value`, which only coroutines have, is dropped. Before 16 a call to a
    function with debug info needs a location, and gets line 0 if it has none.
    """
    if release < RECORDS_SINCE:
        yield from _call_instead(module)
    if release < _UNLOCATED_CALLS_SINCE <= module.format:
        yield from _locate_calls(module)
    if release < FuncCode.DEBUG_RECORD_DECLARE_VALUE.since:
        yield Lowering(Edit(FuncCode.DEBUG_RECORD_DECLARE_VALUE, "drop"), "#dbg_declare_value")
