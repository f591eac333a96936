from formats.bitstream import Block
from formats.ir import Module
from formats.ir.schema import BlockId, ModuleCode, SummaryCode, shape_of
from formats.ir.schema.fields import Shape
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS, going_down

# The newest version of a summary that each release reads, from that release on.
_SUMMARY_VERSIONS = {7: 4, 8: 6, 9: 7, 10: 8, 11: 9, 19: 10, 20: 12}
# Before this version, the records have other fields.
_SAME_RECORDS = 9
_SPLIT = "EnableSplitLTOUnit"
_SUMMARIES = (BlockId.GLOBALVAL_SUMMARY, BlockId.FULL_LTO_GLOBALVAL_SUMMARY)
# The records of heap profiles, from here on, differ in every version.
_HEAP_PROFILES = SummaryCode.PERMODULE_CALLSITE_INFO
_GLOBALS = (
    *(SummaryCode.PERMODULE, SummaryCode.PERMODULE_PROFILE, SummaryCode.PERMODULE_RELBF),
    *(SummaryCode.PERMODULE_GLOBALVAR_INIT_REFS, SummaryCode.PERMODULE_VTABLE_GLOBALVAR_INIT_REFS),
    SummaryCode.ALIAS,
)
# The flags that version 9 has for a global and for the module, and the bits of a call's hotness.
_GLOBAL_FLAGS, _MODULE_FLAGS, _HOTNESS = 0x3FF, 0x7F, 7


@rule("downgrade-summaries", order=DETAILS)
def summaries(module: Module, options: Options) -> Findings:
    """Gives a module's summary for LTO the version that the target reads, or drops it.

    Before, as `llvm-bcanalyzer -dump` shows it:

        <GLOBALVAL_SUMMARY_BLOCK> <VERSION op0=12/>

    After `--target llvm-18`:

        <GLOBALVAL_SUMMARY_BLOCK> <VERSION op0=9/>

    A summary goes, with the module's hash, if it holds a heap profile, or if the module now calls
    a function that the summary does not list. A linker takes such a module for plain LTO, so
    ThinLTO's flag `EnableSplitLTOUnit` goes too.
    """
    release = going_down(module, options)
    blocks = [block for id in _SUMMARIES for block in module.find_blocks(id)]
    if release is None or not blocks:
        return
    version = max(version for first, version in _SUMMARY_VERSIONS.items() if first <= release)
    is_stale = any(not function.name.startswith("llvm.") for function in module.symbols.added)
    for block in blocks:
        stated = block.by_code().get(SummaryCode.VERSION)
        old = stated[0].get(0) if stated and stated[0].size() else 0
        codes = block.by_code()
        is_plain = all(code < _HEAP_PROFILES and shape_of(block.id, code) for code in codes)
        if is_stale or (old > version and not (is_plain and version >= _SAME_RECORDS)):
            module.remove(block, *module.records.get(ModuleCode.HASH, ()))
            yield change(None, "summary for LTO", f"version {old}", None)
            if block.id == BlockId.GLOBALVAL_SUMMARY:
                yield from _drop_split_flag(module)
        elif stated and old > version:
            module.touch()
            stated[0].set(0, version)
            _keep_older_bits(block, release)
            yield change(None, "summary for LTO", f"version {old}", f"version {version}")


def _drop_split_flag(module: Module) -> Findings:
    """Plain LTO links the module into others, whose flag says 1, and a difference is an error."""
    flags = module.metadata.named("llvm.module.flags")
    kept = [flag for flag in flags if flag.operands[1:2] != [_SPLIT]]
    if len(kept) < len(flags):
        module.metadata.set_named("llvm.module.flags", kept)
        yield change(None, "module flag", _SPLIT, None)


def _keep_older_bits(block: Block, release: int) -> None:
    for record in block.records:
        shape = shape_of(block.id, record.code)
        if shape in _GLOBALS and record.size() > 1:
            record.ops[1] &= _GLOBAL_FLAGS
        if shape == SummaryCode.FLAGS and record.size() and release < 17:
            record.ops[0] &= _MODULE_FLAGS
        if shape == SummaryCode.PERMODULE_PROFILE and release < 18:
            _drop_tail_calls(shape, record.ops)


def _drop_tail_calls(shape: Shape, ops: list[int]) -> None:
    """From LLVM 18 a bit beside a call's hotness marks a tail call."""
    count, first = shape.position("reference_count"), shape.position("references")
    for at in range(first + ops[count] + 1 if len(ops) > count else len(ops), len(ops), 2):
        ops[at] &= _HOTNESS
