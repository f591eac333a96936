"""The index may name a body too many, but never one too few."""

import pytest

from formats.ir import BinaryOp, BitcodeFile, Cast
from tests import llvm

INSTRUCTIONS = {
    "trunc i32 %x to i8": ("with_cast", Cast.TRUNC),
    "sitofp i32 %x to float": ("with_cast", Cast.SITOFP),
    "srem i32 %x, %a": ("with_binop", BinaryOp.SREM),
    "ashr exact i32 %x, %a": ("with_binop", BinaryOp.ASHR),
}
DEFINITION = "%x = load i32, ptr %p\n"
# The operand is near, needs two or three chunks, or is defined further down.
BODIES = [
    *(DEFINITION + "load i8, ptr %p\n" * distance + "{}\nret void" for distance in (0, 40, 1100)),
    "br label %def\nuse:\n{}\nret void\ndef:\n" + DEFINITION + "br label %use",
]


@pytest.mark.parametrize("version", [15, 22])
@pytest.mark.parametrize("index", ["index", "call_index"])
def test_it_finds_each_opcode_however_the_record_is_written(version, index):
    bodies = [(one, body.format(one)) for one in INSTRUCTIONS for body in BODIES]
    text = "".join(
        f"define void @f{n}(ptr %p, i32 %a) {{\n{body}\n}}\n" for n, (_, body) in enumerate(bodies)
    )
    scanned = getattr(BitcodeFile(llvm.assemble(text, version)).modules[0].bodies, index)
    for instruction, (question, opcode) in INSTRUCTIONS.items():
        found = set(getattr(scanned, question)(opcode))
        expected = {n for n, (one, _) in enumerate(bodies) if one == instruction}
        # Only a forward reference leaves a doubt.
        doubts = set(range(len(BODIES) - 1, len(bodies), len(BODIES)))
        assert expected <= found <= expected | doubts
