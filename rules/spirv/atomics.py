from collections import Counter
from collections.abc import Iterator

from formats.ir import Instruction, Module
from formats.ir.body.body import codes_of
from formats.ir.schema import FuncCode
from rules import Findings, Options, change, rule
from rules.downgrade import atomics
from rules.downgrade.alike import one_of_each, sites_of
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.obstacles import obstruct
from rules.spirv.reader import MEMBERS, Reader, spirv_reader

_ON_INTEGERS = ("xchg", "add", "sub", "and", "or", "xor", "max", "min", "umax", "umin")
ON_FLOATS = ("fadd", "fsub", "fmax", "fmin")
_SHAPES = {FuncCode.INST_LOADATOMIC, FuncCode.INST_STOREATOMIC, *codes_of(["atomicrmw", "cmpxchg"])}


@rule("spirv-atomics", order=MEMBERS)
def spirv_atomics(module: Module, options: Options) -> Findings:
    """Replaces the atomic operations that SPIR-V lacks.

    | before | after |
    | --- | --- |
    | `atomicrmw nand`, `uinc_wrap` and later ones | a `cmpxchg` loop |
    | `atomicrmw` on floats, for a translator before 19 | the same |
    | an atomic `load`, `store`, `xchg` or `cmpxchg` of a pointer | that of an integer |
    | `atomicrmw volatile`, for a translator | the same without `volatile`, which it misplaces |
    """
    reader = spirv_reader(module, options)
    if not reader:
        return
    counts: Counter[tuple[str, str | None]] = Counter()
    for atomic in one_of_each(module, sites_of(module, _SHAPES), counts):
        try:
            counts.update(_replace(atomic, reader))
        except NoLowering as why:
            obstruct(module, "instruction", f"{atomic.opcode} {why}", atomic.function, None)
    for (before, after), count in counts.items():
        yield change(None, f"{before} ({count})", before, after)


def _replace(atomic: Instruction, reader: Reader) -> Iterator[tuple[str, str | None]]:
    if atomic.opcode == "atomicrmw":
        # What LLVM itself lacks is left to the downgrade.
        for name, _, update in atomics.OPERATIONS[atomic["operation"] :][:1]:
            is_taken = name in _ON_INTEGERS or (name in ON_FLOATS and not reader.is_early)
            if not is_taken or atomic.type.is_vector:
                atomics.exchange_loop(atomic, update, reader.release)
                yield f"atomicrmw {name}", "a cmpxchg loop"
                return
        if atomic["volatile"] and not reader.is_backend:
            atomic["volatile"] = 0
            yield "volatile of atomicrmw", None
    if atomics.type_in_memory(atomic).space is not None:
        atomics.through_integer(atomic, reader.release)
        yield f"atomic {atomic.opcode} of a pointer", "that of an integer"
