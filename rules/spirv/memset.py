from collections import Counter
from collections.abc import Iterator

from formats.ir import AttrKind, BinaryOp, Builder, Call, Constant, Module, parameter
from formats.ir.schema.constants import UNDEFINED
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.downgrade.intrinsics.declared import declared
from rules.spirv.reader import CODE, Reader, spirv_reader

_NAMES = ("llvm.memset.p", "llvm.memcpy.p", "llvm.memmove.p")


@rule("spirv-memset", order=CODE)
def memset(module: Module, options: Options) -> Findings:
    """Makes the translator fill memory with a loop, and mends other calls that copy or fill.

    Before:

        call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 32, i1 false)

    After `--target llvm-spirv-19`:

        %n = add i64 32, 0
        call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)

    With a constant value and length, it copies from a variable of its own, which it leaves out of
    the kernel's interface. That is invalid from SPIR-V 1.4, which it writes where it may.

    Before 19, `llvm.memmove` gets the same, since its buffer would be out of place, and a copy to
    an aligned place states its source's alignment too. For every reader, a call on no bytes goes.
    """
    reader = spirv_reader(module, options)
    if not reader:
        return
    counts: Counter[tuple[str, str | None]] = Counter()
    plain = [f for f in declared(module, _NAMES) if "pattern" not in f.name]
    for call in one_of_each(module, module.bodies.call_sites(plain), counts, lambda: True):
        assert isinstance(call, Call)
        counts.update(_mend(call, reader))
    for (before, after), count in counts.items():
        yield change(None, f"{before} ({count})", before, after)


def _mend(call: Call, reader: Reader) -> Iterator[tuple[str, str | None]]:
    assert call.callee
    name = call.callee.name.split(".")[1]
    pointer, value, length, *others = call["arguments"]
    if isinstance(length, Constant) and (length.integer == 0 or length.record.code in UNDEFINED):
        call.erase()
        yield f"llvm.{name} of no bytes", None
        return
    is_filled = name == "memset" and isinstance(value, Constant) and not reader.is_backend
    if isinstance(length, Constant) and (is_filled or (name == "memmove" and reader.is_early)):
        zero = call.body.null(length.type)
        same = Builder(call).add("binop", lhs=length, rhs=zero, opcode=BinaryOp.ADD)
        call["arguments"] = [pointer, value, same, *others]
        yield f"constant length of llvm.{name}", "an instruction"
    to, source = (call.attributes.get(parameter(i), AttrKind.ALIGNMENT) for i in (0, 1))
    if name != "memset" and reader.is_early and to and not source:
        call.attributes = call.attributes.set(parameter(1), AttrKind.ALIGNMENT, 1)
        yield f"source of llvm.{name} without an alignment", "align 1"
