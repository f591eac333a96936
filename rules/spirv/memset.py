from collections import Counter

from formats.ir import BinaryOp, Builder, Constant, Function, Module
from rules import Findings, Options, change, rule
from rules.downgrade.alike import one_of_each
from rules.spirv.reader import CODE, spirv_reader


@rule("spirv-memset", order=CODE)
def memset(module: Module, options: Options) -> Findings:
    """Makes the translator fill memory with a loop.

    Before:

        call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 32, i1 false)

    After `--target llvm-spirv-19`:

        %n = add i64 32, 0
        call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)

    With a constant value and length, it copies from a variable of its own, which it leaves out of
    the kernel's interface. That is invalid from SPIR-V 1.4, which it writes where it may.
    """
    reader = spirv_reader(module, options)
    if not reader or reader.is_backend:
        return
    counts, found = Counter[str](), module.symbols.with_prefix("llvm.memset.p")
    plain = [f for f in found if isinstance(f, Function) and "pattern" not in f.name]
    for call in one_of_each(module, module.bodies.call_sites(plain), counts):
        pointer, value, length, *others = call["arguments"]
        if isinstance(value, Constant) and isinstance(length, Constant):
            zero = call.body.null(length.type)
            same = Builder(call).add("binop", lhs=length, rhs=zero, opcode=BinaryOp.ADD)
            call["arguments"] = [pointer, value, same, *others]
            counts[call.opcode] += 1
    if count := counts.total():
        yield change(None, f"calls to llvm.memset ({count})", "a constant length", "an instruction")
