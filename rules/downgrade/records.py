from collections.abc import Iterator

from formats.ir import CstCode, Module
from formats.ir.body.edits import Edit
from formats.ir.schema import FuncCode, ModuleCode
from formats.ir.schema.fields import between, has
from rules.downgrade.reshaping import Lack, Lowering, reshapes

_MAY_UNWIND = has("flags", 1 << 3)
# Before LLVM 14 no alignment is above 2 to the 29, which a record states as 30.
_LARGEST_ALIGN = 30
_IS_TOO_ALIGNED = between("align", _LARGEST_ALIGN + 1)
_ACCESSES = (
    *(FuncCode.INST_LOAD, FuncCode.INST_LOADATOMIC, FuncCode.INST_STORE),
    *(FuncCode.INST_STOREATOMIC, FuncCode.INST_CMPXCHG, FuncCode.INST_ATOMICRMW),
)


@reshapes("downgrade-records")
def records(module: Module, release: int) -> Iterator[Lowering | Lack]:
    """Gives inline assembly and atomic operations the records that they had before LLVM 14 and 13.

    Before:

        %old = atomicrmw add i32* %p, i32 1 monotonic, align 4
        %same = call i32 asm "", "=r,0"(i32 %old)

    After `--target llvm-12`, where the assembly would have been read as `undef`:

        %old = atomicrmw add i32* %p, i32 1 monotonic
        %same = call i32 asm "", "=r,0"(i32 %old)

    Assembly that may `unwind` is refused before LLVM 13. Before 14, an access states an alignment
    of 512 MiB at most, and an object that needs more is refused. Before 15, a variable loses what
    it says to sanitizers.
    """
    if release < 15:
        yield Lowering(Edit(FuncCode.BLOCKADDR_USERS, "drop"), "lists of blockaddress users")
        yield Lowering(Edit(ModuleCode.GLOBALVAR, "set", "sanitizer", 0), "sanitizer flags")
    if release < 14:
        yield Lowering(Edit(ModuleCode.IFUNC, "set", "dso_local", 0), "dso_local of an ifunc")
        yield from _assembly(release)
        yield from _alignments()
    if release < 13:
        update = FuncCode.INST_ATOMICRMW
        edit = Edit(update, "recode", argument=FuncCode.INST_ATOMICRMW_OLD)
        yield Lowering(edit, "atomicrmw", "the older record")
        yield Lowering(Edit(update, "untype", "value"))
        # `downgrade-atomics` refuses an alignment that is less than the one that is then implied.
        for shape in (update, FuncCode.INST_ATOMICRMW_OLD, FuncCode.INST_CMPXCHG):
            yield Lowering(Edit(shape, "cut", "align"), f"alignment of {shape.opcode}")
    if release < 12:
        edit = Edit(FuncCode.INST_PHI, "find", unless=between("blocks", 0))
        yield Lack(edit, "instruction", "phi without values", 12)


def _assembly(release: int) -> Iterator[Lowering | Lack]:
    what, after = "inline assembly", "the older record"
    yield Lowering(Edit(CstCode.INLINEASM, "cut", "function_type"))
    if release >= 13:
        edit = Edit(CstCode.INLINEASM, "recode", argument=CstCode.INLINEASM_OLD3)
        yield Lowering(edit, what, after)
        return
    for shape in (CstCode.INLINEASM, CstCode.INLINEASM_OLD3):
        yield Lowering(Edit(shape, "find"), what, after)
        yield Lowering(Edit(shape, "recode", argument=CstCode.INLINEASM_OLD2, unless=_MAY_UNWIND))
        yield Lack(Edit(shape, "find"), what, "that may unwind", 13)


def _alignments() -> Iterator[Lowering | Lack]:
    for shape in _ACCESSES:
        edit = Edit(shape, "set", "align", _LARGEST_ALIGN, when=_IS_TOO_ALIGNED)
        yield Lowering(edit, "alignments above 512 MiB", "512 MiB")
    # An alloca has the lower five bits of its alignment first, and the upper three from bit 8.
    for shape, when in (
        (ModuleCode.GLOBALVAR, _IS_TOO_ALIGNED),
        (ModuleCode.FUNCTION, _IS_TOO_ALIGNED),
        (FuncCode.INST_ALLOCA, ("align", 0x71F, _LARGEST_ALIGN + 1, 0x71F)),
    ):
        yield Lack(Edit(shape, "find", when=when), "alignment", "above 512 MiB", 14)
