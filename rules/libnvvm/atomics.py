from collections import Counter
from collections.abc import Iterable

from formats import limits
from formats.ir import Body, Instruction, Module, Type, Value
from formats.ir.body.body import codes_of
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.instructions import AtomicOp, Ordering
from rules import Findings, Options, change, note, rule
from rules.downgrade import atomics as general
from rules.downgrade import word_loops
from rules.downgrade.alike import Sites, one_of_each, sites_of
from rules.downgrade.intrinsics import nvvm_atomics as nvvm
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.intrinsics.inline_ptx import inline_ptx
from rules.downgrade.obstacles import obstruct
from rules.libnvvm.reader import EARLY, Compiler, compiler, is_nvidias
from rules.maps import NvptxSpace

_CODES = {
    *codes_of(["fence", "cmpxchg", "atomicrmw"]),
    *(FuncCode.INST_LOADATOMIC, FuncCode.INST_STOREATOMIC, FuncCode.INST_STOREATOMIC_OLD),
}
_HALVES: dict[int, str] = {TypeCode.HALF: "f16", TypeCode.BFLOAT: "bf16"}
_RELAXED = (
    "atomic operations that clang marks seq_cst stay relaxed and within one GPU, as in the "
    "module's own LLVM: that is how it spells CUDA's atomicAdd"
)


@rule("libnvvm-atomics", order=EARLY)
def atomics(module: Module, options: Options) -> Findings:
    """Keeps the ordering and scope of atomic operations, and replaces those that libNVVM lacks.

    Before:

        %v = load atomic i32, ptr %p syncscope("device") acquire, align 4
        %o = atomicrmw or ptr %p, i32 %v monotonic

    After, for `libnvvm-legacy`:

        %v = load volatile i32, i32* %p, align 4
        call void @llvm.nvvm.membar.gl()
        %o = call i32 asm sideeffect "atom.or.sys.b32 $0, [$1], $2;", "=r,l,r,~{memory}"(i32* %p, i32 %v)

    Most releases of libNVVM silently make `atomicrmw` and `cmpxchg` relaxed, and atomic only within
    one GPU. Its verifier rejects fences, and atomic loads and stores.

    | what | becomes |
    | --- | --- |
    | the ordering of `atomicrmw` and `cmpxchg` | `membar`s around it |
    | their scope, if it is the system | inline PTX: `atom` with `.sys` |
    | an operation that PTX lacks, or one on 8 or 16 bits | a `cmpxchg` loop, on the word around it |
    | `fence`, atomic `load` and `store` | `membar`s and volatile accesses, which PTX takes for relaxed ones |
    | for `libnvvm-legacy`: `atomicrmw fadd` | NVVM's intrinsic |
    | more than 64 bits; local or constant memory | is refused |

    Clang before 23 spells CUDA's relaxed `atomicAdd` and its kin as `seq_cst` on the system, which
    its own backend ignores. These stay as they are, with a note, since fences would slow them many
    times over. So do those of a module that was written for libNVVM.
    """  # noqa: E501
    reader = compiler(module, options)
    if not reader:
        return
    lowering = _Lowering(module, reader)
    # Instructions are not alike if only one of them is known to stay in shared memory.
    for sites in _by_sharing(module):
        for atomic in one_of_each(module, sites, lowering.counts):
            opcode, function = atomic.opcode, atomic.function
            try:
                lowering.lower(atomic)
            except NoLowering as why:
                obstruct(module, "atomic", f"{opcode} {why}".rstrip(), function, None)
    for (before, after), count in lowering.counts.items():
        yield change(None, f"{before} ({count})", before, after)
    if lowering.left_relaxed:
        yield note(_RELAXED)


class _Lowering:
    def __init__(self, module: Module, reader: Compiler) -> None:
        self.module, self.reader = module, reader
        self.counts: Counter[tuple[str, str]] = Counter()
        self.left_relaxed = False
        self._is_nvidias = is_nvidias(module)
        names = (name for node in module.metadata.named("llvm.ident") for name in node.operands)
        self._is_clangs = any("clang" in name for name in names if isinstance(name, str))

    def lower(self, atomic: Instruction) -> None:
        if atomic.opcode in ("atomicrmw", "cmpxchg"):
            self._update(atomic)
            return
        if atomic.opcode == "fence":
            self.counts["fence", "membar"] += 1
            nvvm.add_fences(atomic, self.reader.release)
        else:
            type = general.type_in_memory(atomic)
            self._check(type)
            if type.is_vector:  # Its elements would not be accessed as one.
                if type.scalar.space is not None:
                    raise NoLowering("of a vector of pointers")
                self.counts[f"atomic {atomic.opcode} of a vector", "that of an integer"] += 1
                atomic = general.through_integer(atomic, self.reader.release)
            self.counts[f"atomic {atomic.opcode}", "a volatile one, with any membars"] += 1
            nvvm.make_volatile(atomic, self.reader.release)

    def _check(self, type: Type) -> None:
        if (width := self.module.layout.types.bits(type)) not in (8, 16, 32, 64):
            raise NoLowering(f"on {width} bits")

    def _is_meant(self, atomic: Instruction) -> bool:
        """Whether its ordering and scope are more than a front end's way to say `atom`."""
        is_usual = atomic["ordering"] in (Ordering.MONOTONIC, Ordering.SEQ_CST)
        if nvvm.scope_of(atomic) or not is_usual:
            return True
        if self._is_nvidias:
            return False
        is_ignored = self.module.format < nvvm.ordered_since(atomic)
        if self._is_clangs and is_ignored and atomic["ordering"] == Ordering.SEQ_CST:
            self.left_relaxed = True
            return False
        return True

    def _update(self, atomic: Instruction) -> None:
        release, opcode = self.reader.release, atomic.opcode
        operation = atomic["operation"] if opcode == "atomicrmw" else None
        if (space := atomic["pointer"].type.space) not in nvvm.ATOM_SPACES:
            raise NoLowering(f"in address space {space}")
        if operation and operation & general.ELEMENTWISE:
            self.counts["atomicrmw elementwise", "one for each element"] += 1
            for one in general.by_element(atomic, operation & ~general.ELEMENTWISE, release):
                self._update(one)
            return
        type = general.type_in_memory(atomic)
        self._check(type)
        is_meant = self._is_meant(atomic)
        if operation is None and is_meant and not atomic.type.is_struct:
            general.require_pairs(self.module)
        if is_meant and nvvm.add_fences(atomic, release):
            self.counts[f"ordering of {opcode}", "membar"] += 1
        on_system = (
            is_meant and nvvm.needs_system_scope(atomic) and not _is_shared(atomic["pointer"])
        )
        code, width = Code(atomic, release), self.module.layout.types.bits(type)
        if operation == AtomicOp.FADD and type.code in _HALVES:
            if self.reader.is_legacy or on_system:
                _add_halves(code, atomic, on_system)
                self.counts["atomicrmw fadd on 16 bits", "inline PTX"] += 1
        elif not nvvm.atom_for(atomic):
            self.counts[f"{opcode} that PTX lacks", "a cmpxchg loop"] += 1
            for made in word_loops.as_loop(atomic):
                self.lower(made)
        elif on_system:
            nvvm.put_on_system(atomic, release)
            self.counts[f"system scope of {opcode}", "inline PTX"] += 1
        elif operation in (AtomicOp.UINC_WRAP, AtomicOp.UDEC_WRAP) or (
            operation == AtomicOp.FADD and self.reader.is_legacy
        ):
            name = (
                f"add.f{width}" if operation == AtomicOp.FADD else f"{nvvm.ATOMS[operation][0]}.32"
            )
            operands = atomic["pointer"], atomic["value"]
            atomic.replace(code.intrinsic(f"llvm.nvvm.atomic.load.{name}", type, *operands))
            self.counts["atomicrmw", f"llvm.nvvm.atomic.load.{name}"] += 1
        elif operation is None and type.space is not None:
            general.through_integer(atomic, release)
            self.counts["cmpxchg of a pointer", "that of an integer"] += 1
        elif operation == AtomicOp.XCHG and not type.width and self.reader.is_legacy:
            general.through_integer(atomic, release)
            self.counts["atomicrmw xchg", "that of an integer"] += 1


def _by_sharing(module: Module) -> Iterable[Sites]:
    if NvptxSpace.SHARED not in module.types.spaces():
        return [sites_of(module, _CODES)]
    groups: dict[bool, dict[Body, list[int]]] = {False: {}, True: {}}
    for body, handles in sites_of(module, _CODES):
        pointers = body.editor.numbers(handles, "pointer")
        shared = {id for id in set(pointers) if id is not None and _is_shared(body.value(id))}
        for handle, id in zip(handles, pointers, strict=True):
            groups[id in shared].setdefault(body, []).append(handle)
    return [group.items() for group in groups.values()]


def _is_shared(pointer: Value) -> bool:
    """Whether it plainly points into shared memory, which no other GPU sees."""
    for _ in range(limits.CAST_DEPTH):
        pointer = pointer.strip_casts()
        if not isinstance(pointer, Instruction) or pointer.opcode not in ("cast", "getelementptr"):
            break
        if pointer.type.space != NvptxSpace.GENERIC:
            break
        pointer = pointer.operands[0]
    return pointer.type.space == NvptxSpace.SHARED


def _add_halves(code: Code, atomic: Instruction, on_system: bool) -> None:
    pointer, type, i16 = atomic["pointer"], atomic.type, code.types.integer(16)
    space = {NvptxSpace.GLOBAL: ".global", NvptxSpace.SHARED: ".shared"}.get(pointer.type.space, "")
    text = f"atom{'.sys' * on_system}{space}.add.noftz.{_HALVES[type.code]} $0, [$1], $2;"
    old = inline_ptx(code, text, i16, pointer, code.bitcast(atomic["value"], i16))
    atomic.replace(code.bitcast(old, type))
