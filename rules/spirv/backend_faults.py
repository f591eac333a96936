"""Valid code that LLVM's SPIR-V backend turns into invalid SPIR-V, or stops at."""

from collections import Counter
from collections.abc import Callable

from formats.ir import Call, Cast, Constant, CstCode, Instruction, Module, Predicate, Type, Value
from formats.ir.body.edits import TYPE_OF, Edit, with_opcode
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.constants import UNDEFINED
from formats.ir.schema.fields import equals, has
from formats.ir.schema.instructions import CALL_MUSTTAIL
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics.code import Code
from rules.spir.flat.pointers import has_no_address, is_cast
from rules.spirv.reader import BUILTINS, spirv_reader

_SEARCHES = (
    with_opcode(FuncCode.INST_CAST, Cast.ZEXT),
    Edit(FuncCode.INST_CALL, "find", when=has("flags", CALL_MUSTTAIL)),
    *(
        Edit(FuncCode.INST_CMP2, "find", when=equals(f"{TYPE_OF}lhs", code))
        for code in (TypeCode.POINTER, TypeCode.OPAQUE_POINTER)
    ),
)


@rule("spirv-backend", order=BUILTINS)
def backend_faults(module: Module, options: Options) -> Findings:
    """Steers LLVM's SPIR-V backend around its faults.

    | before | after | otherwise it |
    | --- | --- | --- |
    | `zext` of a `trunc` from a wider type | `and` | masks a number of another width |
    | `zext` of a vector's `trunc` or `sext` | `and` | stops |
    | `icmp eq` or `ne` of two pointers | that of their `ptrtoint`s | may type them differently |
    | `musttail` | a plain call | puts code before the `ret`, and stops |
    | an `undef` struct or array within a constant, as clang's padding is | zeros | stops |
    """
    reader = spirv_reader(module, options)
    if not reader or not reader.is_backend:
        return
    counts: Counter[tuple[str, str]] = Counter()
    for body, handles in module.bodies.having(_SEARCHES):
        for old in map(body.instruction, handles):
            if isinstance(old, Call):
                old["flags"] &= ~CALL_MUSTTAIL
                counts["musttail", "a plain call"] += 1
            elif old.opcode == "cmp":
                counts["icmp of pointers", "that of integers"] += _as_integers(old, reader.release)
            else:
                counts["zext of a cast", "and"] += _as_mask(old, reader.release)
    counts["undef within a constant", "zeros"] = _fill_constants(module)
    for (before, after), count in (+counts).items():
        yield change(None, f"{before} ({count})", before, after)


def _as_integers(compare: Instruction, release: int) -> bool:
    sides = compare["lhs"], compare["rhs"]
    if compare["predicate"] not in (Predicate.EQ, Predicate.NE) or any(map(has_no_address, sides)):
        return False
    code = Code(compare, release)
    word = code.word_for(sides[0].type)
    compare["lhs"], compare["rhs"] = (code.cast(Cast.PTRTOINT, side, word) for side in sides)
    return True


def _as_mask(zext: Instruction, release: int) -> bool:
    narrow, width = zext["source"], zext.type.scalar.width or 0
    if not is_cast(narrow, Cast.TRUNC, Cast.SEXT):
        return False
    first = narrow["source"]
    is_wider = (first.type.scalar.width or 0) > width
    if not is_wider and (not zext.type.is_vector or zext.type.is_scalable):
        return False
    code = Code(zext, release)
    # The mask leaves only the bits that the first cast kept or made.
    whole = code.resize(first, zext.type, signed=True)
    zext.replace(code.both(whole, (1 << narrow.type.scalar.width) - 1))
    return True


def _is_undefined_aggregate(constant: Constant) -> bool:
    type = constant.type
    return constant.record.code in UNDEFINED and (type.is_struct or type.code == TypeCode.ARRAY)


def _filled(whole: Constant, zeros: Callable[[Type], Value]) -> list[int]:
    parts = whole.operands
    return [
        zeros(part.type).id if isinstance(part, Constant) and _is_undefined_aggregate(part) else id
        for part, id in zip(parts, whole.record.ops, strict=True)
    ]


def _fill_constants(module: Module) -> int:
    """The `undef` itself stays, since it may also be all of a local variable's initialiser."""
    constants, count = module.constants, 0
    undefined = [c.id for c in constants.with_code(*UNDEFINED) if _is_undefined_aggregate(c)]
    for whole in {
        module.value(id) for part in undefined for id in module.bodies.parts.wholes(part)
    }:
        if isinstance(whole, Constant) and whole.record.code == CstCode.AGGREGATE:
            module.touch()
            whole.record.ops = _filled(whole, lambda type: constants.get(type, CstCode.NULL))
            count += 1
    for body in module.bodies.with_constants([CstCode.AGGREGATE]):
        for own in body.constants(CstCode.AGGREGATE):
            if not own.type.is_vector and (ops := _filled(own, body.null)) != own.record.ops:
                own.rewrite(own.type, CstCode.AGGREGATE, *ops)
                count += 1
    return count
