"""Each lowering gives the values that LLVM 23 computes."""

import re

import pytest

from tests.llvm import assemble, migrated
from tests.rules.downgrade.lowered import HOST, Case, Suite, call, compile_with
from tests.tools import SOURCES, attempt, run, sample, tool

I4, F4, M4 = "<4 x i32>", "<4 x float>", "<4 x i1>"
# By default: the oldest, one that has some of them under other names, and one that lacks few.
TARGETS = sample([15, 16, 17, 18, 19, 20, 21, 22], 3)


def _masked(case, type, mask):
    """Without the lanes that are poison."""
    last = f"%r = select {M4} {mask}, {type} %all, {type} zeroinitializer"
    return case._replace(code=f"{case.code.replace('%r', '%all')}\n{last}")


def _lanes(*numbers):
    return f"<{len(numbers)} x i32> <{', '.join(f'i32 {number}' for number in numbers)}>"


def _integers():
    for name in ("scmp", "ucmp"):
        for result, type in (("i8", "i32"), ("i2", "i1"), ("i128", "i128"), ("<4 x i8>", I4)):
            yield call(name, result, type, type)
    for name in ("clmul", "pext", "pdep"):
        for type in ("i1", "i8", "i64", "<2 x i16>"):
            yield call(name, type, type, type)
    yield call("clmul", "i72", "i72", "i72")
    for name in ("sdiv", "udiv", "srem", "urem"):
        code = f"""%n = ashr {I4} %a, splat (i32 1)
            %m = icmp ne {I4} %b, zeroinitializer
            %r = call {I4} @llvm.masked.{name}({I4} %n, {I4} %b, {M4} %m)"""
        yield _masked(Case((I4, I4), I4, code), I4, "%m")


def _floats():
    for name in ("minimumnum", "maximumnum", "minimum", "maximum"):
        for type in ("half", "float", "double", "x86_fp80", "fp128", F4):
            yield call(name, type, type, type)
        for flags in ("nnan", "nsz"):
            code = f"""%x = sitofp i8 %a to float
                %y = sitofp i8 %b to float
                %r = call {flags} float @llvm.{name}(float %x, float %y)"""
            yield Case(("i8", "i8"), "float", code)
    for name in ("fminimum", "fmaximum"):
        yield call(f"vector.reduce.{name}", "float", F4)
    for type in ("half", "float", "double", "x86_fp80", "<2 x double>"):
        yield call("modf", f"{{{type}, {type}}}", type)
        yield call("sincos", f"{{{type}, {type}}}", type)
    for name in ("lrint", "llrint", "lround", "llround"):
        code = f"""%x = sitofp <2 x i8> %a to <2 x float>
            %y = fmul <2 x float> %x, splat (float 0.5)
            %r = call <2 x i64> @llvm.{name}(<2 x float> %y)"""
        yield Case(("<2 x i8>",), "<2 x i64>", code)


def _library():
    for name in ("sin", "exp2", "log10", "sqrt", "floor", "roundeven", "exp10"):
        yield call(name, "fp128", "fp128")
    yield call("pow", "fp128", "fp128", "fp128")
    yield call("fma", "fp128", "fp128", "fp128", "fp128")
    yield from (call(name, "{fp128, fp128}", "fp128") for name in ("sincos", "modf"))
    for name in ("tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp10"):
        yield from (call(name, type, type) for type in ("float", "double"))
    for type in ("half", "float", "double", "x86_fp80", "fp128", "<2 x float>"):
        exponent = "<2 x i32>" if "<" in type else "i32"
        yield call("tan", type, type)
        yield call("atan2", type, type, type)
        yield call("ldexp", type, type, exponent)
        # The exponent of an infinity or a NaN is not specified.
        truth, pair = exponent.replace("i32", "i1"), f"{{{type}, {exponent}}}"
        code = f"""%finite = call {truth} @llvm.is.fpclass({type} %a, i32 504)
            %x = select {truth} %finite, {type} %a, {type} zeroinitializer
            %r = call {pair} @llvm.frexp({type} %x)"""
        yield Case((type,), pair, code)


def _vectors():
    pair = "<2 x i16>"
    yield call("stepvector", I4)
    yield call("vector.reverse", I4, I4)
    yield call("vector.interleave2", "<4 x i16>", pair, pair)
    reference = f"""%ab = shufflevector {pair} %a, {pair} %b, {_lanes(0, 1, 2, 3)}
        %cc = shufflevector {pair} %c, {pair} %c, {_lanes(0, 1, 2, 3)}
        %r = shufflevector <4 x i16> %ab, <4 x i16> %cc, {_lanes(0, 2, 4, 1, 3, 5)}"""
    yield call("vector.interleave3", "<6 x i16>", pair, pair, pair)._replace(
        reference=reference, native_from=21
    )
    yield call("vector.deinterleave2", f"{{{pair}, {pair}}}", "<4 x i16>")
    three = f"{{{pair}, {pair}, {pair}}}"
    code = f"""%parts = call {three} @llvm.vector.deinterleave3(<6 x i16> %a)
        %r = extractvalue {three} %parts, 1"""
    reference = f"%r = shufflevector <6 x i16> %a, <6 x i16> %a, {_lanes(1, 4)}"
    yield Case(("<6 x i16>",), pair, code, reference=reference, native_from=21)
    for side in ("left", "right"):
        yield from (call(f"vector.splice.{side}", I4, I4, I4, more=f", i32 {n}") for n in (0, 1, 3))
        code = f"""%n = and i32 %c, 3
            %r = call {I4} @llvm.vector.splice.{side}({I4} %a, {I4} %b, i32 %n)"""
        start = "add i32 0, %n" if side == "left" else "sub i32 4, %n"
        reference = f"""%n = and i32 %c, 3
            %start = {start}
            %second = getelementptr {I4}, ptr %p, i32 1
            store {I4} %a, ptr %p
            store {I4} %b, ptr %second
            %window = getelementptr i32, ptr %p, i32 %start
            %r = load {I4}, ptr %window, align 4"""
        yield Case((I4, I4, "i32"), I4, code, reference=reference)
    code = f"""%parts = call {I4} @llvm.vector.partial.reduce.add({I4} %a, <8 x i32> %b)
        %r = call i32 @llvm.vector.reduce.add({I4} %parts)"""
    yield Case((I4, "<8 x i32>"), "i32", code)
    code = f"""%x = sitofp <4 x i8> %a to {F4}
        %y = sitofp <8 x i8> %b to <8 x float>
        %parts = call {F4} @llvm.vector.partial.reduce.fadd({F4} %x, <8 x float> %y)
        %r = call float @llvm.vector.reduce.fadd(float 0.0, {F4} %parts)"""
    yield Case(("<4 x i8>", "<8 x i8>"), "float", code)
    yield call("experimental.cttz.elts", "i32", M4, more=", i1 false")
    yield call("experimental.vector.extract.last.active", "i32", I4, M4, "i32")
    yield call("experimental.vector.compress", I4, I4, M4, I4)
    yield call("experimental.vector.match", M4, "<4 x i8>", "<2 x i8>", M4)


def _memory():
    places = (
        f"store {I4} %a, ptr %p\n%ps = getelementptr i32, ptr %p, {I4} <i32 3, i32 0, i32 2, i32 1>"
    )
    for code in (
        f"%r = call {I4} @llvm.masked.load(ptr align 16 %p, {M4} %c, {I4} %b)",
        f"%r = call {I4} @llvm.masked.gather(<4 x ptr> align 4 %ps, {M4} %c, {I4} %b)",
        f"%r = call {I4} @llvm.masked.expandload(ptr %p, {M4} %c, {I4} %b)",
        f"call void @llvm.masked.store({I4} %b, ptr %p, {M4} %c)",
        f"call void @llvm.masked.scatter({I4} %b, <4 x ptr> align 4 %ps, {M4} %c)",
        f"call void @llvm.masked.compressstore({I4} %b, ptr %p, {M4} %c)",
        f"""%qs = call <4 x ptr> @llvm.ptrmask(<4 x ptr> %ps, <4 x i64> splat (i64 -8))
        %r = call {I4} @llvm.masked.gather(<4 x ptr> %qs, {M4} %c, {I4} %b)""",
    ):
        code += f"\n%r = load {I4}, ptr %p" * ("%r" not in code)
        yield Case((I4, I4, M4), I4, f"{places}\n{code}")
    for code in (
        "experimental.memset.pattern(ptr %p, i16 %a, i32 %n, i1 false)",
        "memset.inline(ptr %p, i8 7, i32 %n, i1 false)",
        "memcpy.inline(ptr %p, ptr %in, i32 %n, i1 false)",
    ):
        code = f"%n = and i32 %b, 7\ncall void @llvm.{code}\n%r = load i128, ptr %p"
        yield Case(("i16", "i32"), "i128", code)
    code = """%s = alloca i32
        call void @llvm.lifetime.start(ptr %s)
        store volatile i32 %a, ptr %s
        call void (...) @llvm.fake.use(i32 %a)
        call void @llvm.assume(i1 true) [ "separate_storage"(ptr %s, ptr %p) ]
        %r = load volatile i32, ptr %s
        call void @llvm.lifetime.end(ptr %s)"""
    yield Case(("i32",), "i32", code)
    yield call("get.rounding", "i32")
    yield call("allow.ubsan.check", "i1", more="i8 3")
    yield call("allow.runtime.check", "i1", more='metadata !"check"')
    for code in ("returnaddress(i32 0)", "thread.pointer()", "stacksave()"):
        yield Case((), "i1", f"%q = call ptr @llvm.{code}\n%r = icmp ne ptr %q, null")


def _atomics():
    def atomic(operation, type, ordering="seq_cst"):
        code = f"store {type} %a, ptr %p\n%r = atomicrmw {operation} ptr %p, {type} %b {ordering}"
        return Case((type, type), type, code, memory=type)

    for name in ("uinc_wrap", "udec_wrap", "usub_cond", "usub_sat"):
        yield from (atomic(name, "i8", "release"), atomic(name, "i64", "acq_rel"))
    for name in ("fmaximum", "fminimum", "fmaximumnum", "fminimumnum"):
        yield from (atomic(name, type) for type in ("float", "double", "<2 x float>"))
    for name in ("add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"):
        halves = """store <2 x i16> %a, ptr %p
            %q = getelementptr i16, ptr %p, i32 1
            %x = extractelement <2 x i16> %b, i32 0
            %y = extractelement <2 x i16> %b, i32 1
            atomicrmw OP ptr %p, i16 %x monotonic
            atomicrmw OP ptr %q, i16 %y monotonic
            %r = freeze <2 x i16> %a""".replace("OP", name)
        yield atomic(name, "<2 x i16>")._replace(reference=halves)
        yield atomic(f"elementwise {name}", "<2 x i16>", "acquire")._replace(reference=halves)
    yield from (atomic(name, "<2 x float>") for name in ("fadd", "fsub"))
    yield atomic("elementwise fadd", "<2 x float>", "monotonic")
    yield atomic("elementwise usub_sat", "<4 x i16>", "monotonic")
    code = """store atomic <2 x i32> %a, ptr %p release, align 8
        %r = load atomic <2 x i32>, ptr %p acquire, align 8"""
    yield Case(("<2 x i32>",), "<2 x i32>", code, memory="i64")


def _cases():
    return [*_integers(), *_floats(), *_library(), *_vectors(), *_memory(), *_atomics()]


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return Suite(_cases(), tmp_path_factory.mktemp("lowerings"))


@pytest.mark.parametrize("release", TARGETS)
def test_values(suite, release):
    assert suite.differences(release) == {}


@pytest.mark.parametrize("release", sample(range(7, 15), 8))
def test_values_with_typed_pointers(release, tmp_path):
    """Without what these backends cannot compile, or need their own runtime library for."""
    lacked = "half|thread.pointer|expandload|compressstore"
    cases = [case for case in _cases() if not re.search(lacked, case.code)]
    assert Suite(cases, tmp_path).differences(release) == {}


def _status(data, release, tmp_path, *options):
    lowered = migrated(data, target=f"llvm-{release}").data
    program = tmp_path / "program"
    run(tool("cc"), compile_with(lowered, release, tmp_path), "-lm", *options, "-o", program)
    return attempt(program, timeout=60).returncode


@pytest.mark.parametrize("release", TARGETS)
@pytest.mark.parametrize("name", ["intrinsic-expansions", "intrinsic-signatures", "atomic-loops"])
def test_cases(name, release, tmp_path):
    data = assemble((SOURCES / f"downgrade/{name}.ll").read_text(), 22)
    assert _status(data, release, tmp_path) == 0


def test_a_loop_loses_no_update_between_threads(tmp_path):
    text = """
    @n = global i32 0
    define ptr @count(ptr %unused) {
    entry:
      br label %again
    again:
      %i = phi i32 [0, %entry], [%next, %again]
      atomicrmw uinc_wrap ptr @n, i32 -1 monotonic
      atomicrmw usub_cond ptr @n, i32 0 monotonic
      %next = add i32 %i, 1
      %done = icmp eq i32 %next, 1000000
      br i1 %done, label %end, label %again
    end:
      ret ptr null
    }
    declare i32 @pthread_create(ptr, ptr, ptr, ptr)
    declare i32 @pthread_join(i64, ptr)
    define i32 @main() {
      %slot = alloca i64
      call i32 @pthread_create(ptr %slot, ptr null, ptr @count, ptr null)
      call ptr @count(ptr null)
      %thread = load i64, ptr %slot
      call i32 @pthread_join(i64 %thread, ptr null)
      %n = load i32, ptr @n
      %lost = icmp ne i32 %n, 2000000
      %r = zext i1 %lost to i32
      ret i32 %r
    }"""
    assert _status(assemble(HOST + text, 22), 15, tmp_path, "-pthread") == 0


def test_what_the_latest_backend_cannot_compile(tmp_path):
    """An exponent of another width than int's, and a constrained call, against known values."""
    text = """
    define double @tangent(double %x) strictfp noinline {
      %r = call double @llvm.experimental.constrained.tan(
        double %x, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
      ret double %r
    }
    define i32 @main() {
      %huge = call double @llvm.ldexp(double 1.0, i64 4294967296)
      %tiny = call double @llvm.ldexp(double 1.0, i64 -4294967295)
      %half = call double @llvm.ldexp(double 1.0, i8 -1)
      %pair = call {double, i64} @llvm.frexp(double 0.125)
      %exponent = extractvalue {double, i64} %pair, 1
      %tangent = call double @tangent(double 1.0)
      %a = fcmp oeq double %huge, 0x7FF0000000000000
      %b = fcmp oeq double %tiny, 0.0
      %c = fcmp oeq double %half, 0.5
      %d = icmp eq i64 %exponent, -2
      %e = fcmp oeq double %tangent, 0x3FF8EB245CBEE3A6
      %ab = and i1 %a, %b
      %cd = and i1 %c, %d
      %abcd = and i1 %ab, %cd
      %all = and i1 %abcd, %e
      %r = select i1 %all, i32 0, i32 1
      ret i32 %r
    }"""
    assert _status(assemble(HOST + text, 22), 15, tmp_path) == 0


def test_a_coroutine_that_is_not_yet_split(tmp_path):
    text = """
    @n = global i32 2
    declare ptr @malloc(i64)
    define ptr @steps() presplitcoroutine {
      %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
      %size = call i64 @llvm.coro.size.i64()
      %frame = call ptr @malloc(i64 %size)
      %handle = call ptr @llvm.coro.begin(token %id, ptr %frame)
      store i32 1, ptr @n
      %state = call i8 @llvm.coro.suspend(token none, i1 false)
      switch i8 %state, label %end [i8 0, label %resumed]
    resumed:
      store i32 0, ptr @n
      br label %end
    end:
      call void @llvm.coro.end(ptr %handle, i1 false, token none)
      ret ptr %handle
    }
    define i32 @main() {
      %handle = call ptr @steps()
      call void @llvm.coro.resume(ptr %handle)
      %n = load i32, ptr @n
      ret i32 %n
    }"""
    for release in (15, 21):
        assert _status(assemble(HOST + text, 22), release, tmp_path) == 0
