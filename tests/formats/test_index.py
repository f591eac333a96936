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


def _call_index(bodies, version):
    text = "declare float @float()\ndeclare i32 @i32()\ndeclare void @void()\n" + "".join(
        f"define void @f{n}(ptr %p, i32 %a, float %b, <2 x i8> %v) {{\n{body}\n}}\n"
        for n, body in enumerate(bodies)
    )
    return BitcodeFile(llvm.assemble(text, version)).modules[0].bodies.call_index


def _placed(definition, use):
    """Close together, with floats and calls between, very far apart, and in the wrong order."""
    between = "load float, ptr %p\ncall void @void()\nstore float %b, ptr %p\ncall float @float()\n"
    return [
        *(f"{definition}\n{between * count}{use}\nret void" for count in (0, 1, 40, 1024)),
        f"br label %def\nuse:\n{use}\nret void\ndef:\n{definition}\nbr label %use",
    ]


# Each makes an `i32` and a `float` in the same way, often from a value of the other type.
ORIGINS = [
    ("%x = load i32, ptr %p", "%x = load float, ptr %p"),
    ("%x = bitcast float %b to i32", "%x = bitcast i32 %a to float"),
    ("%x = call i32 @i32()", "%x = call fast float @float()"),
    ("%x = add i32 7, %a", "%x = fadd float 7.0, %b"),
    ("%x = freeze i32 %a", "%x = fneg float %b"),
    tuple(
        f"%c = fcmp oeq float %b, %b\n%x = select i1 %c, {value}, {value}"
        for value in ("i32 %a", "float %b")
    ),
    tuple(
        f"%w = load <2 x {type}>, ptr %p\n%x = extractelement <2 x {type}> %w, i32 %a"
        for type in ("i32", "float")
    ),
    tuple(
        f"br label %a1\na1:\nbr label %a2\na2:\n%x = phi {type} [{value}, %a1]"
        for type, value in (("i32", "%a"), ("float", "%b"))
    ),
]


@pytest.mark.parametrize("version", [15, 22])
def test_it_finds_each_sdiv(version):
    uses = ("sdiv i32 %x, 3", "sdiv exact i32 3, %x", "fdiv float %b, %b\nsdiv i32 %x, %x")
    definitions = [integer for integer, _ in ORIGINS]
    definitions.append("%c = fcmp oeq float %b, %b\n%x = zext i1 %c to i32")
    bodies = [body for one in definitions for use in uses for body in _placed(one, use)]
    bodies.append("%c = fcmp oeq float %b, %b\nsdiv i1 %c, %c\nret void")
    assert _call_index(bodies, version).with_sdiv() == [*range(len(bodies))]


@pytest.mark.parametrize("version", [15, 22])
def test_it_takes_no_fdiv_of_a_near_value_for_an_sdiv(version):
    uses = ("fdiv float %x, 3.0", "fdiv fast float 3.0, %x")
    bodies = [body for _, one in ORIGINS for use in uses for body in _placed(one, use)[:3]]
    assert _call_index(bodies, version).with_sdiv() == []


@pytest.mark.parametrize("version", [15, 22])
def test_it_tells_an_insert_by_a_variable_from_one_by_a_constant(version):
    definition = "%x = load i32, ptr %p\n%y = load i8, ptr %p\n%w = load <2 x i8>, ptr %p"

    def inserts(*indices):
        operands = ("%v, i8 1", "%w, i8 1", "%v, i8 %y")
        uses = [f"insertelement <2 x i8> {one}, i32 {at}" for one in operands for at in indices]
        return [_placed(definition, use) for use in uses]

    variable = [body for bodies in inserts("%a", "%x") for body in bodies]
    constant = [body for bodies in inserts(0, 1) for body in bodies[:-1]]
    found = _call_index(variable + constant, version).with_variable_insert()
    assert found == [*range(len(variable))]
