"""SPIR-V's booleans are no numbers."""

from collections import Counter

from formats.ir import BinaryOp, Cast, Instruction, Module, Predicate, Value
from formats.ir.body.edits import WIDTH_OF, Edit
from formats.ir.schema import FuncCode
from formats.ir.schema.fields import equals
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.code import Code
from rules.spirv.reader import INTEGERS, spirv_reader

_LOGIC = (BinaryOp.AND, BinaryOp.OR, BinaryOp.XOR)
_AS_LOGIC = {BinaryOp.ADD: BinaryOp.XOR, BinaryOp.SUB: BinaryOp.XOR, BinaryOp.MUL: BinaryOp.AND}
# The predicates of `fcmp false` and `fcmp true`.
_NEVER, _ALWAYS = 0, 15
_SEARCHES = (
    Edit(FuncCode.INST_BINOP, "find", when=equals(WIDTH_OF, 1)),
    Edit(FuncCode.INST_CAST, "find", when=equals(f"{WIDTH_OF}source", 1)),
    Edit(FuncCode.INST_CAST, "find", when=equals(WIDTH_OF, 1)),
    Edit(FuncCode.INST_SWITCH, "find", when=equals(f"{WIDTH_OF}condition", 1)),
    Edit(FuncCode.INST_CMP2, "find", when=equals(f"{WIDTH_OF}lhs", 1)),
    Edit(FuncCode.INST_EXTRACTELT, "find", when=equals(f"{WIDTH_OF}index", 1)),
    Edit(FuncCode.INST_INSERTELT, "find", when=equals(f"{WIDTH_OF}index", 1)),
    Edit(FuncCode.INST_GEP, "find", when=equals(f"{WIDTH_OF}indices", 1)),
    *(Edit(FuncCode.INST_CMP2, "find", when=equals("predicate", p)) for p in (_NEVER, _ALWAYS)),
)


@rule("spirv-booleans", order=INTEGERS)
def booleans(module: Module, options: Options) -> Findings:
    """Replaces what treats `i1` as a number, for a SPIR-V target.

    | before | after |
    | --- | --- |
    | `sitofp`, of which a translator makes 1.0 instead of -1.0 | a `sext` first |
    | `add`, `sub`, `mul`; shifts and divisions | `xor` or `and`; their only defined result |
    | `icmp ult` and other orderings; `switch`; an index | the same on `i32` |
    | `fptosi`, `fptoui`, `ptrtoint`, `inttoptr` | the same by way of `i32` |
    | `fcmp true`, `fcmp false` | their result |

    Optimisers remove most of these, so they come from front ends and from other lowerings.
    """
    reader = spirv_reader(module, options)
    if not reader:
        return
    counts: Counter[str] = Counter()
    for old in one_of_each(module, module.bodies.having(_SEARCHES), counts):
        code = Code(old, reader.release)
        if old.opcode == "switch":
            counts[old.opcode] += _widen_switch(code, old)
        elif old.opcode not in _REPLACEMENTS:
            counts[old.opcode] += 1
            _widen_indices(code, old)
        elif new := _REPLACEMENTS[old.opcode](code, old):
            counts[old.opcode] += 1
            old.replace(new)
    for opcode, count in (+counts).items():
        yield change(None, f"{opcode} with booleans ({count})", opcode, "what SPIR-V has")


def _widened(code: Code, value: Value, signed: bool = False) -> Value:
    return code.resize(value, code.integer_type(value.type, 32), signed)


def _arithmetic(code: Code, old: Instruction) -> Value | None:
    opcode, lhs = old["opcode"], old["lhs"]
    if opcode in _LOGIC:
        return None
    if opcode in _AS_LOGIC:
        return code.binary(_AS_LOGIC[opcode], lhs, old["rhs"])
    # It is only defined for a shift by 0, or a division by 1.
    return code.both(lhs, opcode not in (BinaryOp.UREM, BinaryOp.SREM))


def _comparison(code: Code, old: Instruction) -> Value | None:
    predicate = old["predicate"]
    if predicate in (_NEVER, _ALWAYS):
        return code.integer(old.type, predicate == _ALWAYS)
    if predicate in (Predicate.EQ, Predicate.NE):
        return None
    lhs, rhs = (_widened(code, old[side], predicate >= Predicate.SGT) for side in ("lhs", "rhs"))
    return code.compare(predicate, lhs, rhs)


def _conversion(code: Code, old: Instruction) -> Value | None:
    opcode, source = old["opcode"], old["source"]
    if opcode == Cast.SITOFP:
        return code.cast(opcode, _widened(code, source, signed=True), old.type)
    if opcode == Cast.INTTOPTR:
        return code.cast(opcode, _widened(code, source), old.type)
    if opcode in (Cast.FPTOSI, Cast.FPTOUI, Cast.PTRTOINT):
        number = code.cast(opcode, source, code.integer_type(old.type, 32))
        return code.compare(Predicate.NE, code.both(number, 1), 0)
    is_idle = opcode == Cast.BITCAST and source.type is old.type
    return code.both(source, source) if is_idle else None


def _widen_indices(code: Code, old: Instruction) -> None:
    """One into memory has a sign, and one into a vector has none."""
    if old.opcode == "getelementptr":
        old["indices"] = [
            _widened(code, index, signed=True) if index.type.scalar.width == 1 else index
            for index in old["indices"]
        ]
    else:
        old["index"] = _widened(code, old["index"])


def _widen_switch(code: Code, switch: Instruction) -> bool:
    if switch["magic"] is not None:
        return False  # LLVM 3.3's, whose cases are ranges.
    condition = _widened(code, switch["condition"])
    switch["cases"] = [code.integer(condition.type, case.integer) for case in switch["cases"]]
    switch["condition"], switch["condition_type"] = condition, condition.type
    return True


_REPLACEMENTS = {"binop": _arithmetic, "cmp": _comparison, "cast": _conversion}
