from formats.ir import FUNCTION, AttrKind, Block, Body, Function, Module
from formats.ir.schema import SHAPES, BlockId
from rules import Findings, Options, change, rule
from rules.downgrade import memory_effects
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.promise import INSTRUCTIONS, going_down

_KEPT_SINCE = 12
_NO_RETURN, _WILL_RETURN, _MUST_PROGRESS = 17, 61, 70
_WITHOUT_WRITES = (AttrKind.READ_NONE, AttrKind.READ_ONLY)
_ENDS = [shape for shape in SHAPES[BlockId.FUNCTION].values() if shape.terminator]
_TERMINATORS = {shape.opcode for shape in _ENDS}
_BRANCHES = [shape for shape in _ENDS if shape.opcode not in ("ret", "unreachable", "resume")]


@rule("downgrade-endless-loops", order=INSTRUCTIONS)
def endless_loops(module: Module, options: Options) -> Findings:
    """Keeps the calls to a function that may loop for ever, such as Rust's `loop {}` on a panic.

    Before:

        define void @panic() noreturn nounwind readnone {
          br label %again
        again:
          br label %again

    After `--target llvm-11`:

        define void @panic() noreturn nounwind {
          call void @llvm.sideeffect()
          br label %again

    Before LLVM 12, a call that writes nothing is deleted even if it may not return, and with it
    the check that led there. The rule finds loops without an exit in functions that are marked as
    never returning or never writing. The functions that may call them lose `readonly` and its kin.
    """
    release = going_down(module, options)
    if not release or not release < _KEPT_SINCE <= module.format:
        return
    keys = [_NO_RETURN, AttrKind.MEMORY, *_WITHOUT_WRITES]
    marked = module.symbols.functions_with(keys, on_parameters=False)
    # Many functions share a list of attributes.
    examples = {function.attribute_list: function for function in marked}
    staying = {id for id, f in examples.items() if not _has(f, _WILL_RETURN, _MUST_PROGRESS)}
    writing_nothing = {id for id in staying if _writes_nothing(examples[id])}
    suspect = writing_nothing | {id for id in staying if _has(examples[id], _NO_RETURN)}
    silent = [f for f in marked if f.attribute_list in writing_nothing and not f.is_declaration]
    bodies = module.bodies
    # Later rules ask for calls, and one scan serves both.
    branching = {bodies.functions[place] for place in bodies.call_index.with_records(_BRANCHES)}
    branching |= {body.function for body in bodies.edited.values()}
    suspects = (bodies[f] for f in marked if f in branching and f.attribute_list in suspect)
    endless = [body for body in suspects if _has_endless_loop(body)]
    if not endless:
        return
    for body in endless:
        Code(body.first.block.terminator, release).intrinsic("llvm.sideeffect", module.types.void())
    for function in silent:
        for key in (AttrKind.MEMORY, *_WITHOUT_WRITES):
            function.attributes = function.attributes.remove(FUNCTION, key)
    yield change(None, f"functions with an endless loop ({len(endless)})", None, "llvm.sideeffect")


def _has(function: Function, *keys: int) -> bool:
    return any(function.attributes.get(FUNCTION, key) is not None for key in keys)


def _writes_nothing(function: Function) -> bool:
    memory = function.attributes.get(FUNCTION, AttrKind.MEMORY)
    older = memory_effects.lowered(memory, _KEPT_SINCE) if isinstance(memory, int) else {}
    return _has(function, *_WITHOUT_WRITES) or any(key in older for key in _WITHOUT_WRITES)


def _has_endless_loop(body: Body) -> bool:
    """Whether some block leads to none that ends the function."""
    before: dict[Block, list[Block]] = {block: [] for block in body.blocks}
    waiting = []
    for last in body.instructions(*_TERMINATORS):
        successors, block = last.successors, last.block
        waiting += [block] * (not successors)
        for successor in successors:
            before[successor].append(block)
    while waiting:
        waiting += before.pop(waiting.pop(), [])
    return bool(before)
