"""The readers move a struct or an array as a whole only through memory and calls."""

from collections import Counter, deque
from collections.abc import Sequence

from formats import limits
from formats.ir import Block, Instruction, Module, Type, Value
from formats.ir.body.edits import TYPE_OF, Edit
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import equals
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.obstacles import obstruct
from rules.spir.flat.pointers import first_other
from rules.spirv.reader import MEMBERS, spirv_reader

_AGGREGATES = (TypeCode.STRUCT_NAMED, TypeCode.STRUCT_ANON, TypeCode.ARRAY)
# The field of each instruction that may be an aggregate. An empty one is its result.
_FOR_ALL = {FuncCode.INST_VSELECT: ""}
_FOR_BACKENDS = {
    **dict.fromkeys((FuncCode.INST_PHI, FuncCode.INST_FREEZE, FuncCode.INST_EXTRACTVAL), ""),
    FuncCode.INST_INSERTVAL: "value",
}

Path = list[int]


@rule("spirv-members", order=MEMBERS)
def members(module: Module, options: Options) -> Findings:
    """Chooses between structs or arrays member by member, for a SPIR-V target.

    Before:

        %s = select i1 %c, { i32, float } %a, { i32, float } %b

    After, for each member:

        %a0 = extractvalue { i32, float } %a, 0
        %b0 = extractvalue { i32, float } %b, 0
        %m0 = select i1 %c, i32 %a0, i32 %b0
        %s0 = insertvalue { i32, float } undef, i32 %m0, 0

    For the backend, the same goes for `phi`, `freeze`, and an aggregate that enters or leaves
    another. For a translator, a `select` between vectors gets a vector of conditions.
    """
    reader = spirv_reader(module, options)
    if not reader:
        return
    shapes = _FOR_ALL | (_FOR_BACKENDS if reader.is_backend else {})
    searches = [
        Edit(shape, "find", when=equals(TYPE_OF + field, code))
        for shape, field in shapes.items()
        for code in (*_AGGREGATES, *[TypeCode.VECTOR] * (not reader.is_backend))
    ]
    counts: Counter[str] = Counter()
    for body, handles in module.bodies.having(searches):
        for old in map(body.instruction, handles):
            code = Code(old, reader.release)
            is_done = _spread_condition(code, old) if old.type.is_vector else _split(code, old)
            counts[old.opcode] += is_done
    for opcode, count in (+counts).items():
        yield change(None, f"{opcode} of several values ({count})", "as a whole", "for each")


def _spread_condition(code: Code, select: Instruction) -> bool:
    condition = select["condition"]
    if condition.type.is_vector or select.type.is_scalable:
        return False
    vector = code.body.undef(select.type.with_scalar(condition.type))
    first, zeros = code.insert(vector, condition, 0), code.integer_type(select.type, 32)
    select["condition"] = code.add(
        "shufflevector", first=first, second=vector, mask=code.body.null(zeros)
    )
    return True


def _paths(whole: Type) -> list[Path] | None:
    """The indices of each member that is no aggregate. None if there are too many."""
    found, waiting, left = [], deque([(whole, Path())]), limits.LOWERED_ELEMENTS
    while waiting:
        type, path = waiting.popleft()
        if type.code not in _AGGREGATES:
            found.append(path)
            continue
        count = len(type.parts) if type.is_struct else type.length or 0
        if (left := left - count) < 0:
            return None
        waiting += [(type.parts[i if type.is_struct else 0], [*path, i]) for i in range(count)]
    return found


def _split(code: Code, old: Instruction) -> bool:
    whole = old["value"] if old.opcode == "insertvalue" else old
    paths = _paths(whole.type)
    if paths is None:
        what = f"{old.opcode} of a large aggregate"
        obstruct(old.module, "instruction", what, old.function, None)
    if not paths:
        return False
    new, outer = code.body.undef(old.type), []
    if old.opcode == "insertvalue":
        new, outer, parts = old["aggregate"], old["indices"], _members(code, whole, paths)
    elif old.opcode == "extractvalue":
        parts = _members(code, old["aggregate"], [[*old["indices"], *path] for path in paths])
    elif old.opcode == "freeze":
        parts = [code.add("freeze", operand=part) for part in _members(code, old["operand"], paths)]
    elif old.opcode == "select":
        sides = (_members(code, old[side], paths) for side in ("true", "false"))
        parts = [_select(code, old["condition"], *pair) for pair in zip(*sides, strict=True)]
    else:
        parts = _phis(code, old, paths)
        code = Code(first_other(old, "phi"), code.release)
    for path, part in zip(paths, parts, strict=True):
        new = code.add("insertvalue", aggregate=new, value=part, indices=[*outer, *path])
    old.replace(new)
    return True


def _members(code: Code, whole: Value, paths: Sequence[Path]) -> list[Value]:
    return [code.add("extractvalue", aggregate=whole, indices=path) for path in paths]


def _select(code: Code, condition: Value, true: Value, false: Value) -> Value:
    select = code.add("select", condition=condition, true=true, false=false)
    if select.type.is_vector:
        _spread_condition(Code(select, code.release), select)
    return select


def _phis(code: Code, phi: Instruction, paths: Sequence[Path]) -> list[Value]:
    blocks: list[Block] = phi["blocks"]
    # A block that is named twice has to give the same value each time.
    given = {
        block: _members(Code(block.terminator, code.release), value, paths)
        for block, value in dict(zip(blocks, phi["values"], strict=True)).items()
    }
    columns = zip(*(given[block] for block in blocks), strict=True)
    return [code.add("phi", type=each[0].type, values=each, blocks=blocks) for each in columns]
