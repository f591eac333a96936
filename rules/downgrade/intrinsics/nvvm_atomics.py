from collections import Counter

from formats.ir import FUNCTION, BinaryOp, Instruction, Module, Predicate
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.instructions import AtomicOp, Ordering
from formats.light import re
from rules import Findings, Options, WarningKind, change, rule, warning
from rules.downgrade import word_loops
from rules.downgrade.alike import one_of_each, sites_of
from rules.downgrade.atomics import NVPTX_ATOMIC_ACCESS, type_in_memory, values_of
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.intrinsics.inline_ptx import inline_ptx
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, going_down
from rules.maps import NvptxSpace

NARROWER_SCOPE = WarningKind(
    "narrower-scope", "An atomic operation on the whole system becomes one on its own GPU."
)

# The release from which the backend heeds each instruction's ordering, and its scope.
_ORDERED_SINCE: dict[int, int] = {
    FuncCode.INST_FENCE: 20,
    FuncCode.INST_LOADATOMIC: 20,
    FuncCode.INST_STOREATOMIC: 20,
    FuncCode.INST_CMPXCHG: 21,
    FuncCode.INST_ATOMICRMW: 23,
}
_SCOPED_SINCE: dict[int, int] = {FuncCode.INST_CMPXCHG: 22, FuncCode.INST_ATOMICRMW: 23}
_MEMBARS = {"block": "cta", "cluster": "gl", "device": "gl"}
# PTX's name for each of atomicrmw's operations that it has, and the letter of its type.
ATOMS = {
    AtomicOp.XCHG: ("exch", "b"),
    AtomicOp.ADD: ("add", "u"),
    AtomicOp.SUB: ("add", "u"),
    AtomicOp.AND: ("and", "b"),
    AtomicOp.OR: ("or", "b"),
    AtomicOp.XOR: ("xor", "b"),
    AtomicOp.MAX: ("max", "s"),
    AtomicOp.MIN: ("min", "s"),
    AtomicOp.UMAX: ("max", "u"),
    AtomicOp.UMIN: ("min", "u"),
    AtomicOp.FADD: ("add", "f"),
    AtomicOp.UINC_WRAP: ("inc", "u"),
    AtomicOp.UDEC_WRAP: ("dec", "u"),
}
ATOM_SPACES = (NvptxSpace.GENERIC, NvptxSpace.GLOBAL, NvptxSpace.SHARED)
_SELECTS_WRAPPING, _WIDE_SINCE = 21, 22
_CHANGES = ("atomicrmw", "cmpxchg")
_SELECTS_FADD = 9
_ACCESSES = {FuncCode.INST_LOADATOMIC, FuncCode.INST_STOREATOMIC}
_NARROWED = "the system", "one GPU"


# Before the rule that makes loops of the operations that a release lacks.
@rule("downgrade-nvvm-atomics", order=INSTRUCTIONS - 1)
def nvvm_atomics(module: Module, options: Options) -> Findings:
    """Keeps the ordering and scope of atomic operations on NVPTX.

    Before, for `llvm-19`:

        %v = load atomic i32, ptr %p syncscope("device") acquire, align 4
        %t = atomicrmw uinc_wrap ptr %p, i32 %v monotonic

    After:

        %v = load atomic i32, ptr %p syncscope("device") monotonic, align 4
        call void @llvm.nvvm.membar.gl()
        %t = call i32 @llvm.nvvm.atomic.load.inc.32.p0(ptr %p, i32 %v)

    Older backends stop at these, or silently make them relaxed and limit them to one GPU. What the
    module's own backend heeded is kept:

    | before LLVM | what | becomes |
    | --- | --- | --- |
    | 23 | the ordering of `atomicrmw` | `membar`s around it |
    | 23, 22 | the system's scope on `atomicrmw`, `cmpxchg` | inline `atom.sys`, with `membar`s |
    | 21 | the ordering of `cmpxchg` | `membar`s around it |
    | 21 | `uinc_wrap` and `udec_wrap` on `i32` | `llvm.nvvm.atomic.load.inc.32` and `dec.32` |
    | 20 | `fence`; the ordering of `load` and `store` | `membar`s |
    | 9 | atomic `load` and `store` | volatile ones, which is what later backends make of them |
    | 9 | `fadd` on `float` and `double` | `llvm.nvvm.atomic.load.add.f32` and `.f64` |

    An `atomicrmw` that PTX has no one instruction for, such as `nand`, counts as a `cmpxchg` too.
    On the system it becomes a loop around one. If it is `elementwise` or not aligned, it gets a
    warning there. Before LLVM 22, operations on 128 bits are refused.
    """
    release = going_down(module, options)
    if not release or not module.backend.startswith("nvptx"):
        return
    lost = range(release + 1, int(module.format) + 1)
    codes = {code for code, since in _ORDERED_SINCE.items() if since in lost}
    codes |= {code for code, since in _SCOPED_SINCE.items() if since in lost}
    codes |= {FuncCode.INST_ATOMICRMW} if release < _SELECTS_WRAPPING else set()
    codes |= {FuncCode.INST_ATOMICRMW_OLD, *_ACCESSES} if release < NVPTX_ATOMIC_ACCESS else set()
    codes |= {FuncCode.INST_ATOMICRMW} if FuncCode.INST_CMPXCHG in codes else set()
    counts: Counter[tuple[str, str]] = Counter()
    for atomic in one_of_each(module, sites_of(module, codes), counts):
        opcode, shape = atomic.opcode, atomic.shape
        if _WIDE_SINCE in lost and opcode in _CHANGES and _bits(atomic) > 64:
            obstruct(module, "instruction", f"{opcode} on 128 bits", atomic.function, _WIDE_SINCE)
        shapes = _shapes(atomic)
        loses_order = any(_ORDERED_SINCE.get(each) in lost for each in shapes)
        loses_scope = any(_SCOPED_SINCE.get(each) in lost for each in shapes)
        loses_scope = loses_scope and needs_system_scope(atomic)
        # Inline PTX has no ordering, even where the backend would heed the instruction's.
        if (loses_scope or loses_order) and add_fences(atomic, release):
            counts[f"ordering of {opcode}", "membar"] += 1
        if loses_scope:
            if exchange := atomic if atom_for(atomic) else _as_loop(atomic, release):
                put_on_system(exchange, release)
                counts[f"system scope of {opcode}", "inline PTX"] += 1
                continue
            counts[_NARROWED] += 1
        if opcode == "atomicrmw" and release < _SELECTS_WRAPPING and _wrap(atomic, release):
            counts["atomicrmw uinc_wrap or udec_wrap", "llvm.nvvm.atomic.load"] += 1
        elif opcode == "atomicrmw" and release < _SELECTS_FADD and _add(atomic, release):
            counts["atomicrmw fadd", "llvm.nvvm.atomic.load.add"] += 1
        elif shape in _ACCESSES and release < NVPTX_ATOMIC_ACCESS <= module.format:
            make_volatile(atomic, release)
            counts[f"atomic {opcode}", "volatile"] += 1
    narrowed = counts.pop(_NARROWED, 0)
    for (before, after), count in counts.items():
        yield change(None, f"{before} ({count})", before, after)
    if narrowed:
        message = (
            f"in LLVM {release}, {narrowed} atomic operation(s) on the system are atomic only on "
            "their own GPU"
        )
        yield warning(None, message, NARROWER_SCOPE)


def scope_of(atomic: Instruction) -> str:
    scopes, id = atomic.body.module.sync_scopes, atomic["sync_scope"]
    return scopes[id] if id < len(scopes) else ""


def _membar(code: Code, scope: str) -> None:
    if scope == "singlethread":
        inline_ptx(code, "", code.types.void())
    else:
        code.intrinsic(f"llvm.nvvm.membar.{_MEMBARS.get(scope, 'sys')}", code.types.void())


def add_fences(atomic: Instruction, release: int) -> bool:
    """A membar is a sequentially consistent fence."""
    fields = ["ordering", *["failure_ordering"] * (atomic.opcode == "cmpxchg")]
    orderings = {atomic[field] for field in fields}
    if max(orderings) <= Ordering.MONOTONIC:
        return False
    scope = scope_of(atomic)
    if atomic.opcode == "fence":
        _membar(Code(atomic, release), scope)
        atomic.erase()
        return True
    if orderings & {Ordering.RELEASE, Ordering.ACQ_REL, Ordering.SEQ_CST}:
        _membar(Code(atomic, release), scope)
    if (
        orderings & {Ordering.ACQUIRE, Ordering.ACQ_REL, Ordering.SEQ_CST}
        and atomic.opcode != "store"
    ):
        _membar(Code(atomic, release, after=True), scope)
    for field in fields:
        atomic[field] = Ordering.MONOTONIC
    return True


def needs_system_scope(atomic: Instruction) -> bool:
    """Only global memory is seen beyond the GPU, and scopes came with sm_60."""
    gpu = str(atomic.function.attributes.get(FUNCTION, "target-cpu"))
    is_wide = atomic["pointer"].type.space in (NvptxSpace.GENERIC, NvptxSpace.GLOBAL)
    return scope_of(atomic) == "" and is_wide and not re.fullmatch(r"sm_[2-5][0-9]", gpu)


def _bits(atomic: Instruction) -> int:
    return int(atomic.module.layout.types.bits(type_in_memory(atomic)))


def atom_for(atomic: Instruction) -> tuple[str, str] | None:
    """The one instruction that every GPU has for an atomicrmw or a cmpxchg, as in `ATOMS`."""
    operation = atomic["operation"] if atomic.opcode == "atomicrmw" else None
    widths = (32,) if operation in (AtomicOp.UINC_WRAP, AtomicOp.UDEC_WRAP) else (32, 64)
    if type_in_memory(atomic).is_vector or _bits(atomic) not in widths:
        return None
    return ("cas", "b") if operation is None else ATOMS.get(operation)


def _shapes(atomic: Instruction) -> list[int]:
    """Of an operation that PTX lacks, a backend makes a loop around a cmpxchg."""
    is_loop = atomic.opcode == "atomicrmw" and not atom_for(atomic)
    if is_loop and atomic["operation"] == AtomicOp.FADD:
        is_loop = atomic.type.is_vector  # Later GPUs add 16 bits by themselves.
    return [atomic.shape, *[FuncCode.INST_CMPXCHG] * is_loop]


def ordered_since(atomic: Instruction) -> int:
    """For an atomicrmw or a cmpxchg of any format: the first backend that heeds its ordering."""
    is_exchange = atomic.opcode == "cmpxchg" or FuncCode.INST_CMPXCHG in _shapes(atomic)
    return _ORDERED_SINCE[FuncCode.INST_CMPXCHG if is_exchange else FuncCode.INST_ATOMICRMW]


def _as_loop(atomic: Instruction, release: int) -> Instruction | None:
    """Gives the loop's cmpxchg, if there can be one."""
    if not word_loops.fits_a_word(atomic):
        return None
    load, exchange = word_loops.as_loop(atomic)
    if release < NVPTX_ATOMIC_ACCESS:
        make_volatile(load, release)
    return exchange


def put_on_system(atomic: Instruction, release: int) -> None:
    atom = atom_for(atomic)
    assert atom
    code, pointer = Code(atomic, release), atomic["pointer"]
    values, width = list(values_of(atomic).values()), _bits(atomic)
    type, is_exchange = values[0].type, atomic.opcode == "cmpxchg"
    operation = None if is_exchange else atomic["operation"]
    if operation == AtomicOp.SUB:
        values = [code.binary(BinaryOp.SUB, code.integer(type, 0), values[0])]
    space = ".global" if pointer.type.space == NvptxSpace.GLOBAL else ""
    operands = "$0, [$1], $2, $3" if is_exchange else "$0, [$1], $2"
    text = f"atom{space}.{atom[0]}.sys.{atom[1]}{width} {operands};"
    old = inline_ptx(code, text, type, pointer, *values)
    if is_exchange:
        old = code.struct(atomic.type, [old, code.compare(Predicate.EQ, old, values[0])])
    atomic.replace(old)


def _wrap(atomic: Instruction, release: int) -> bool:
    """LLVM 21 turns the intrinsic into this instruction, and selects the same `atom` for both."""
    operation, pointer = atomic["operation"], atomic["pointer"]
    if operation not in (AtomicOp.UINC_WRAP, AtomicOp.UDEC_WRAP) or atomic["volatile"]:
        return False
    if atomic.type.width != 32 or pointer.type.space not in ATOM_SPACES:
        return False
    name = f"llvm.nvvm.atomic.load.{ATOMS[operation][0]}.32"
    atomic.replace(Code(atomic, release).intrinsic(name, atomic.type, pointer, atomic["value"]))
    return True


def _add(atomic: Instruction, release: int) -> bool:
    names: dict[int, str] = {TypeCode.FLOAT: "f32", TypeCode.DOUBLE: "f64"}
    name, pointer = names.get(atomic.type.code), atomic["pointer"]
    gpu = str(atomic.function.attributes.get(FUNCTION, "target-cpu"))
    if atomic["operation"] != AtomicOp.FADD or not name or atomic["volatile"]:
        return False
    # That of a double came with sm_60, and a function that names no GPU may be for any.
    if name == "f64" and not re.fullmatch(r"sm_([6-9][0-9]|[0-9]{3})[a-z]?", gpu):
        return False
    if pointer.type.space not in ATOM_SPACES:
        return False
    base = f"llvm.nvvm.atomic.load.add.{name}"
    atomic.replace(Code(atomic, release).intrinsic(base, atomic.type, pointer, atomic["value"]))
    return True


def make_volatile(atomic: Instruction, release: int) -> None:
    add_fences(atomic, release)
    field = "type" if atomic.opcode == "load" else "value"
    fields = {name: atomic[name] for name in ("pointer", field, "align")}
    atomic.replace(Code(atomic, release).add(atomic.opcode, volatile=1, **fields))
