from formats.ir import Function, Module
from rules import Findings, Options, rule
from rules.downgrade.intrinsics import floats, hints, integers, libm, signatures, vectors
from rules.downgrade.intrinsics.declared import base_in, declared, has, next_with, proper_name
from rules.downgrade.intrinsics.grown import lower_grown
from rules.downgrade.intrinsics.lowering import lower_all, rename
from rules.downgrade.intrinsics.same_bits import keep_names
from rules.downgrade.promise import INSTRUCTIONS, MODULE, going_down, promised

LOWERINGS = {
    **signatures.LOWERINGS,
    **hints.LOWERINGS,
    **integers.LOWERINGS,
    **floats.LOWERINGS,
    **libm.LOWERINGS,
    **vectors.LOWERINGS,
}


@rule("downgrade-intrinsics", order=INSTRUCTIONS)
def lower_intrinsics(module: Module, options: Options) -> Findings:
    """Replaces calls to the general intrinsics that the target lacks.

    ```llvm
    call void @llvm.lifetime.start.p0(ptr %a)
    %r = call i8 @llvm.scmp.i8.i32(i32 %x, i32 %y)
    ```

    becomes, for LLVM 18:

    ```llvm
    call void @llvm.lifetime.start.p0(i64 -1, ptr %a)
    %greater = icmp sgt i32 %x, %y
    %one = zext i1 %greater to i8
    %less = icmp slt i32 %x, %y
    %r = select i1 %less, i8 -1, i8 %one
    ```

    | `llvm.` | becomes |
    | --- | --- |
    | `lifetime.*`, `masked.load`, `store`, `gather`, `scatter`, `coro.end`, `objectsize`, `powi`; x86's dot products | the older signature |
    | `threadlocal.address` | its operand. Refused in a coroutine that is not yet split |
    | `fake.use`, `coro.dead`; `allow.runtime.check`, `allow.ubsan.check` | nothing; `true` |
    | `noalias.scope.decl`, `pseudoprobe`, `var.annotation`; `ptr.annotation`, `expect.with.probability`; `is.constant`; `ubsantrap` | nothing; the operand; `false`; `trap` |
    | `smax` and kin, `abs`, `uadd.sat` and kin, `sshl.sat`, `fptosi.sat`, `is.fpclass` | compares and selects |
    | `roundeven`; `lround`, `lrint` and their `ll` forms; `ptrmask` | `rint`, unless the function is `strictfp`; `round` or `rint`, and `fptosi`; a `getelementptr` |
    | `vector.reduce.*`, `vector.extract`, `insert`, `reverse`, `stepvector`, `get.active.lane.mask` | shuffles and plain instructions, in order where the order matters |
    | `scmp`, `ucmp`, `clmul`, `pext`, `pdep`, `masked.sdiv` and kin | integer instructions |
    | `minimumnum`, `maximumnum`, `vector.reduce.fminimum`, `fmaximum`; and these, `minimum` and `maximum` where the target has them but miscompiles or stops at them | compares and selects, with the same zeros and NaNs |
    | `round`: before 9 on NVPTX, which rounds halves to even; before 18 on AMDGPU, which makes 0.0 of -0.3 | `trunc` and a select |
    | on AMDGPU: before 19, `ctlz` on `i8`, which 18 makes 32 for 0; in 12, `smax` and kin of more than 32 bits | that on `i32`; compares and selects |
    | on NVPTX, `ldexp` on `half` in a module that goes down, where the backend would stop scaling at 2⁻²⁰ | products with powers of two |
    | before 16 on a GPU, `roundeven`; in 19 on NVPTX, `vector.compress` | `rint`; selects |
    | on AMDGPU: before 20, `lround`, `lrint` and their `ll` forms; before 16, `nearbyint` on `half` | `round` or `rint`, and `fptosi`; `rint` |
    | `fshl` and `fshr`: before 20 on NVPTX, of `i64` by a variable count; before 16, of a width that is no power of two; on x86, before 10 of vectors and before 8 of all | shifts |
    | before 19, `fshr` of two vectors, which the optimiser may get wrong | shifts |
    | `smul` and `umul.with.overflow` on a GPU: of more than 64 bits before 19, and of more than 32 before 11 on AMDGPU | a product in twice the width |
    | on NVPTX, of an odd width: before 16, `sshl.sat` and `ushl.sat`; before 10, `uadd.sat` and kin | compares and selects |
    | before 12, `bitreverse`, `ctpop`, `ctlz` and `cttz` on `i1` | the operand, or its negation |
    | on AMDGPU: before 17, a long `memmove` between address spaces; before 19, a `memcpy` of a variable length from constant memory, which may copy the wrong bytes | a loop over bytes |
    | `sincos`, `modf` | `sin` and `cos`; `trunc` |
    | `tan`, `asin`, `acos`, `atan`, `atan2`, `sinh`, `cosh`, `tanh`, `ldexp`, also constrained; `exp10`, `frexp` | calls to the C library, one for each element. Refused on a triple without one, or if the module defines that function |
    | before 20 on x86-64 Linux, `sin`, `sqrt` and other math on `fp128` | calls to `sinf128` and kin, where the backend would call `sinl` |
    | `vector.interleave`, `deinterleave`, `splice`, `partial.reduce`, `compress`, `match`, `extract.last.active`, `cttz.elts` | shuffles and selects. Refused for scalable vectors, unless an older intrinsic does the same |
    | `lrint`, `lround`, their `ll` forms, `frexp` and `ptrmask`, on vectors | a call for each element |
    | `memset.pattern`; `memcpy.inline` and `memset.inline` | a loop; `memcpy` and `memset`, unless the function has `no-builtins` |
    """  # noqa: E501
    release = promised(options)
    if not release:
        return

    def is_lacking(function: Function) -> bool:
        """An earlier form is the reader's to upgrade, and a new name is all that some need."""
        return bool(next_with(function, release)) and not base_in(function, release)

    # Zig writes old records and new intrinsics, so the format does not tell what is lacking.
    yield from lower_all(module, release, LOWERINGS, is_lacking)
    if going_down(module, options):
        yield from keep_names(module, release, "llvm.x86.")
    if going_down(module, options) or module.stated_release is None:
        yield from lower_grown(module, release)


@rule("downgrade-intrinsic-names", order=MODULE)
def rename_intrinsics(module: Module, options: Options) -> Findings:
    """Gives an intrinsic the name that it has in the target.

    | before | for LLVM 15 |
    | --- | --- |
    | `llvm.va_start.p0`, `llvm.stacksave.p0`, `llvm.returnaddress.p0` and others that gained a suffix | `llvm.va_start`, `llvm.stacksave`, `llvm.returnaddress` |
    | `llvm.stepvector.v4i32`, `llvm.vector.reverse.v4i32` and others that were experimental | `llvm.experimental.stepvector.v4i32`, `llvm.experimental.vector.reverse.v4i32` |
    | `llvm.get.rounding` | `llvm.flt.rounds` |
    """  # noqa: E501
    release = promised(options)
    if not release:
        return
    is_later = going_down(module, options)
    # A reader mends a suffix itself, and only it knows the number of a struct without a name.
    functions = [
        function
        for function in declared(module)
        if proper_name(function, release) != function.name
        and ((is_later and "s_" not in function.name) or not has(function, release))
    ]
    bases = ((function, base_in(function, release)) for function in functions)
    yield from rename(module, release, [(function, base) for function, base in bases if base])
