from collections import Counter
from collections.abc import Callable, Iterator

from formats.ir import BinaryOp, Cast, Instruction, Module, Predicate, Type, Value
from formats.ir.body.edits import TYPE_OF, Edit
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import EXPLICIT_TYPES_LLVM, between, equals
from formats.ir.schema.instructions import AtomicOp, Ordering
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.code import Code, Loop, NoLowering
from rules.downgrade.intrinsics.floats import extremum
from rules.downgrade.intrinsics.integers import clamped_difference, pick
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE, going_down

# A cmpxchg that fails writes nothing, so it has nothing to release.
ON_FAILURE = {Ordering.RELEASE: Ordering.MONOTONIC, Ordering.ACQ_REL: Ordering.ACQUIRE}
ELEMENTWISE = 1 << 5
# The first releases with vectors in each place.
_FLOAT_VECTORS, _VECTOR_ACCESS, _INTEGER_VECTORS = 19, 22, 23
_ALIGNED_SINCE, _FLOAT_EXCHANGE, _POINTER_EXCHANGE = 13, 9, 15
# From this release, the backend selects atomic loads and stores of 8 and 16 bits.
AMDGPU_NARROW_ACCESS = 15
# Before this release the backend selects no atomic load or store. From it, they are volatile.
NVPTX_ATOMIC_ACCESS = 9
# Earlier releases load these, but their backends cannot select them.
_SELECTED_SINCE = {
    **{name: {"uinc_wrap": 17, "udec_wrap": 17, "nand": 8} for name in ("amdgcn", "r600")},
    **{name: {"nand": 15, "fsub": 15} for name in ("nvptx", "nvptx64")},
}
# The fields that go to memory or are compared with it.
VALUE_FIELDS = {"store": ["value"], "atomicrmw": ["value"], "cmpxchg": ["expected", "new"]}
_OWN_FIELDS = {"atomicrmw": ["operation"], "cmpxchg": ["failure_ordering", "weak"]}

Update = Callable[[Code, Value, Value], Value]


def _binary(opcode: int) -> Update:
    return lambda code, old, operand: code.binary(opcode, old, operand)


def _intrinsic(name: str) -> Update:
    return lambda code, old, operand: code.intrinsic(f"llvm.{name}", old.type, old, operand)


def _picking(name: str) -> Update:
    return lambda code, old, operand: pick(name, code, old, operand)


def _extremum(least: bool, keeps_nan: bool) -> Update:
    return lambda code, old, operand: extremum(code, old, operand, least=least, keeps_nan=keeps_nan)


def _nand(code: Code, old: Value, operand: Value) -> Value:
    return code.binary(BinaryOp.XOR, code.both(old, operand), -1)


def _increment(code: Code, old: Value, limit: Value) -> Value:
    return code.select(
        code.compare(Predicate.ULT, old, limit), code.binary(BinaryOp.ADD, old, 1), 0
    )


def _decrement(code: Code, old: Value, limit: Value) -> Value:
    # 0 wraps to the greatest number, which is not below any limit.
    less = code.binary(BinaryOp.SUB, old, 1)
    return code.select(code.compare(Predicate.ULT, less, limit), less, limit)


def _subtract_if_enough(code: Code, old: Value, operand: Value) -> Value:
    difference = code.binary(BinaryOp.SUB, old, operand)
    return code.select(code.compare(Predicate.UGE, old, operand), difference, old)


# In the order of their codes: the name, the first release that has it, and the value to store.
OPERATIONS: tuple[tuple[str, int, Update], ...] = (
    ("xchg", 0, lambda code, old, operand: operand),
    ("add", 0, _binary(BinaryOp.ADD)),
    ("sub", 0, _binary(BinaryOp.SUB)),
    ("and", 0, _binary(BinaryOp.AND)),
    ("nand", 0, _nand),
    ("or", 0, _binary(BinaryOp.OR)),
    ("xor", 0, _binary(BinaryOp.XOR)),
    ("max", 0, _picking("smax")),
    ("min", 0, _picking("smin")),
    ("umax", 0, _picking("umax")),
    ("umin", 0, _picking("umin")),
    ("fadd", 9, _binary(BinaryOp.ADD)),
    ("fsub", 9, _binary(BinaryOp.SUB)),
    ("fmax", 15, _intrinsic("maxnum")),
    ("fmin", 15, _intrinsic("minnum")),
    ("uinc_wrap", 16, _increment),
    ("udec_wrap", 16, _decrement),
    ("usub_cond", 20, _subtract_if_enough),
    ("usub_sat", 20, clamped_difference),
    ("fmaximum", 21, _extremum(least=False, keeps_nan=True)),
    ("fminimum", 21, _extremum(least=True, keeps_nan=True)),
    ("fmaximumnum", 23, _extremum(least=False, keeps_nan=False)),
    ("fminimumnum", 23, _extremum(least=True, keeps_nan=False)),
)


@rule("downgrade-atomics", order=MODULE)
def lower_atomics(module: Module, options: Options) -> Findings:
    """Turns an `atomicrmw` that the target lacks into a `cmpxchg` loop.

    ```llvm
    %r = atomicrmw usub_sat ptr %p, i32 %n release, align 4
    ```

    becomes, for LLVM 19:

    ```llvm
      %first = load atomic i32, ptr %p monotonic, align 4
      br label %loop
    loop:
      %r = phi i32 [ %first, %entry ], [ %seen, %loop ]
      %new = call i32 @llvm.usub.sat.i32(i32 %r, i32 %n)
      %pair = cmpxchg ptr %p, i32 %r, i32 %new release monotonic, align 4
      %seen = extractvalue { i32, i1 } %pair, 0
      %stored = extractvalue { i32, i1 } %pair, 1
      br i1 %stored, label %done, label %loop
    ```

    The ordering, scope, alignment and volatility stay. An `elementwise` operation becomes one for
    each element. An atomic load or store of a vector becomes that of an integer, and a bitcast.
    So does an `xchg` of a pointer before LLVM 15, and of a floating-point number before 9.

    Before LLVM 13, a `cmpxchg` that succeeds is ordered at least as strongly as one that fails, and
    an operation on less than its natural alignment is refused.
    """
    release = going_down(module, options)
    if not release:
        return
    counts: Counter[tuple[str, str]] = Counter()
    for atomic in one_of_each(module, module.bodies.having([*_searches(module, release)]), counts):
        pending = [atomic]
        while pending:
            pending += _lower(pending.pop(), release, counts)
    for (before, after), count in counts.items():
        yield change(None, f"{before} ({count})", before, after)


def _since(module: Module, operation: int) -> int:
    name, since, _ = OPERATIONS[operation]
    selected = _SELECTED_SINCE.get(module.backend, {}).get(name, 0)
    return selected if since < selected <= module.format else since


def _searches(module: Module, release: int) -> Iterator[Edit]:
    """They find every instruction that `_lower` has work for, and few others."""
    rmw, is_vector = FuncCode.INST_ATOMICRMW, equals(TYPE_OF, TypeCode.VECTOR)
    yield Edit(rmw, "find", when=between("operation", len(OPERATIONS)))
    for operation in range(len(OPERATIONS)):
        if release < _since(module, operation):
            yield Edit(rmw, "find", when=equals("operation", operation))
    yield Edit(rmw, "find", when=is_vector)
    yield Edit(FuncCode.INST_LOADATOMIC, "find", when=is_vector)
    yield Edit(FuncCode.INST_STOREATOMIC, "find", when=equals(f"{TYPE_OF}value", TypeCode.VECTOR))
    if release < _POINTER_EXCHANGE:
        yield Edit(rmw, "find", when=equals("operation", AtomicOp.XCHG))
    if release < _ALIGNED_SINCE:
        for shape in (rmw, FuncCode.INST_ATOMICRMW_OLD, FuncCode.INST_CMPXCHG):
            yield Edit(shape, "find")


def _lower(
    atomic: Instruction, release: int, counts: Counter[tuple[str, str]]
) -> list[Instruction]:
    """Gives the new instructions that may need lowering in their turn."""
    type = type_in_memory(atomic)
    loses_alignment = atomic.opcode in ("atomicrmw", "cmpxchg") and release < _ALIGNED_SINCE
    if loses_alignment and 0 < (atomic["align"] or 0) < _natural_align(atomic.module, type):
        what = f"{atomic.opcode} on less than its natural alignment"
        obstruct(atomic.module, "instruction", what, atomic.function, _ALIGNED_SINCE)
    if atomic.opcode == "cmpxchg":
        if _strengthen(atomic):
            counts["cmpxchg that fails more strongly", "with that ordering on success too"] += 1
        return []
    if atomic.opcode != "atomicrmw":
        # LLVM 22 loads them, but its backends stop at some.
        if type.is_vector and release <= _VECTOR_ACCESS:
            what = f"atomic {atomic.opcode} of a vector"
            if type.scalar.space is None:
                through_integer(atomic, release)
                counts[what, "that of an integer"] += 1
            elif release < _VECTOR_ACCESS:
                what += " of pointers"
                obstruct(atomic.module, "instruction", what, atomic.function, _VECTOR_ACCESS)
        return []
    operation = atomic["operation"] & ~ELEMENTWISE
    if operation >= len(OPERATIONS):
        obstruct(atomic.module, "instruction", f"atomicrmw {operation}", atomic.function, None)
        return []
    (name, _, update), since = OPERATIONS[operation], _since(atomic.module, operation)
    is_elementwise = operation != atomic["operation"]
    if type.is_vector:
        is_latest = is_elementwise or type.scalar.width is not None
        since = max(since, _INTEGER_VECTORS if is_latest else _FLOAT_VECTORS)
    if since <= release:
        since = _FLOAT_EXCHANGE if type.space is None else _POINTER_EXCHANGE
        if name == "xchg" and type.width is None and release < since:
            through_integer(atomic, release)
            counts["atomicrmw xchg of another type", "that of an integer"] += 1
        return []
    what = f"atomicrmw {'elementwise ' * is_elementwise}{name}{' on a vector' * type.is_vector}"
    after, made = "a cmpxchg loop", []
    revision = atomic.module.revision
    try:
        if is_elementwise and atomic.module.layout.types.bits(type.scalar) % 8 == 0:
            after, made = "one for each element", by_element(atomic, operation, release)
        else:
            exchange_loop(atomic, update, release)
    except NoLowering as why:
        obstruct(atomic.module, "instruction", f"{what} {why}", atomic.function, since)
    counts.update([(what, after)] * (atomic.module.revision != revision))
    return made


def _natural_align(module: Module, type: Type) -> int:
    """As a record states it."""
    return (module.layout.types.bits(type) // 8).bit_length()


def access_of(atomic: Instruction) -> dict[str, int]:
    """Before LLVM 13 only loads and stores state an alignment."""
    fields = {name: atomic[name] for name in ("align", "volatile", "ordering", "sync_scope")}
    return {name: number for name, number in fields.items() if number is not None}


def _strengthen(exchange: Instruction) -> bool:
    success, failure = exchange["ordering"], exchange["failure_ordering"]
    if failure == Ordering.ACQUIRE and success in (Ordering.MONOTONIC, Ordering.RELEASE):
        exchange["ordering"] = (
            Ordering.ACQUIRE if success == Ordering.MONOTONIC else Ordering.ACQ_REL
        )
    elif failure == Ordering.SEQ_CST:
        exchange["ordering"] = Ordering.SEQ_CST
    return bool(exchange["ordering"] != success)


def values_of(atomic: Instruction) -> dict[str, Value]:
    return {field: atomic[field] for field in VALUE_FIELDS.get(atomic.opcode, ())}


def type_in_memory(access: Instruction) -> Type:
    return next(iter(values_of(access).values()), access).type


def through_integer(atomic: Instruction, release: int) -> Instruction:
    """Does the same to an integer with the same bits, and gives that instruction."""
    if atomic.opcode != "atomicrmw":
        require_pairs(atomic.module)
    code, type = Code(atomic, release), type_in_memory(atomic)
    word = code.word_for(type)
    there, back = (Cast.BITCAST,) * 2 if type.space is None else (Cast.PTRTOINT, Cast.INTTOPTR)
    fields: dict[str, object] = {"type": word} if atomic.opcode == "load" else {}
    fields |= {name: code.cast(there, value, word) for name, value in values_of(atomic).items()}
    fields |= {name: atomic[name] for name in _OWN_FIELDS.get(atomic.opcode, ())}
    pointer = code.pointing_to(atomic["pointer"], word)
    new = code.add(atomic.opcode, pointer=pointer, **fields, **access_of(atomic))
    if atomic.opcode == "cmpxchg":
        old = code.cast(back, code.field(new, 0), type)
        atomic.replace(code.struct(atomic.type, [old, code.field(new, 1)]))
    else:
        atomic.replace(code.cast(back, new, type) if atomic.has_result else new)
    return new


def by_element(atomic: Instruction, operation: int, release: int) -> list[Instruction]:
    code, element = Code(atomic, release), atomic.type.scalar
    made = []
    for lane, value in enumerate(code.elements(atomic["value"])):
        index, access = code.body.integer(lane), access_of(atomic)
        if offset := lane * atomic.module.layout.types.bits(element) // 8:
            access["align"] = min(access["align"], (offset & -offset).bit_length())
        place = code.add(
            "getelementptr", source_type=element, pointer=atomic["pointer"], indices=[index]
        )
        made.append(
            code.add("atomicrmw", pointer=place, value=value, operation=operation, **access)
        )
    atomic.replace(code.vector(made))
    return made


def _selects_atomic_load(module: Module, word: Type, release: int) -> bool:
    if module.backend == "amdgcn" and word.width in (8, 16):
        return release >= AMDGPU_NARROW_ACCESS
    return release >= NVPTX_ATOMIC_ACCESS or not module.backend.startswith("nvptx")


def require_pairs(module: Module) -> None:
    """Comes before a `cmpxchg` is made or edited. It and `load` once had other operands."""
    if module.format < EXPLICIT_TYPES_LLVM:
        raise NoLowering(f"in the format of LLVM {module.format}")


def exchange_loop(atomic: Instruction, update: Update, release: int) -> None:
    """It compares bits: as numbers, a NaN would never equal itself, and -0 would equal 0."""
    require_pairs(atomic.module)
    code, access = Code(atomic, release), access_of(atomic)
    word = code.word_for(atomic.type)
    pointer = code.pointing_to(atomic["pointer"], word)
    # A plain load that races with a store gives undef.
    load = {"align": _natural_align(atomic.module, word), **access, "ordering": Ordering.MONOTONIC}
    if not _selects_atomic_load(atomic.module, word, release):
        load = {"align": load["align"], "volatile": 1}
    first = code.add("load", pointer=pointer, type=word, **load)
    loop = Loop(atomic, release, first)
    code = loop.code
    old = code.bitcast(loop.phi, atomic.type)
    new = code.bitcast(update(code, old, atomic["value"]), word)
    failure = ON_FAILURE.get(access["ordering"], access["ordering"])
    pair = code.add(
        "cmpxchg", pointer=pointer, expected=loop.phi, new=new, failure_ordering=failure, **access
    )
    seen = code.field(pair, 0)
    loop.until(code.field(pair, 1), seen)
    atomic.replace(old)
