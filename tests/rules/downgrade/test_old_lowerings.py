"""What LLVM 15 to 8 added gives, once lowered, the values that LLVM 23 computes."""

import pytest

from tests.rules.downgrade.lowered import Case, Suite, call
from tests.rules.downgrade.test_lowerings import F4, I4, M4
from tests.tools import sample

FLOATS = ("float", "double", "x86_fp80", "fp128", F4)


def _like(type, scalar):
    return f"<4 x {scalar}>" if type.startswith("<4") else scalar


def _integers():
    for type in ("i8", "i64", "i128", "i33", I4):
        for name in ("smax", "smin", "umax", "umin"):
            yield call(name, type, type, type)
        for name in ("sadd", "uadd", "ssub", "usub"):
            yield call(f"{name}.sat", type, type, type)
        yield call("abs", type, type, more=", i1 false")
        for name in ("sshl", "ushl"):
            seven = "splat (i32 7)" if type == I4 else "7"
            code = f"""%n = and {type} %b, {seven}
                %r = call {type} @llvm.{name}.sat({type} %a, {type} %n)"""
            yield Case((type, type), type, code)
        yield from (call(name, type, type, type, type) for name in ("fshl", "fshr"))
    for name in ("sadd", "usub", "umul", "smul"):
        yield call(f"{name}.with.overflow", f"{{{I4}, {M4}}}", I4, I4)
    code = """%q = getelementptr i8, ptr %p, i8 %a
        %masked = call ptr @llvm.ptrmask(ptr %q, i64 -16)
        %from = ptrtoint ptr %p to i64
        %to = ptrtoint ptr %masked to i64
        %r = sub i64 %to, %from"""
    yield Case(("i8",), "i64", code)
    yield call("expect.with.probability", "i32", "i32", more=", i32 1, double 0.5")
    yield call("is.constant", "i1", "i32")
    yield Case(("i32",), "i32", "%r = freeze i32 %a")


def _floats():
    for type in FLOATS:
        for mask in (0, 1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 512, 96, 144, 504, 519, 682, 1023):
            yield call("is.fpclass", _like(type, "i1"), type, more=f", i32 {mask}")
        yield Case((type,), type, f"%r = fneg {type} %a")
        for name in ("fptosi", "fptoui"):
            for scalar in ("i2", "i8", "i64") + ("i128",) * (type != F4):
                yield call(f"{name}.sat", _like(type, scalar), type)
    for name in ("fptosi", "fptoui"):
        code = f"""%x = sitofp i16 %a to float
            %y = fmul float %x, 0x3F70100000000000
            %z = fadd float %y, %b
            %r = call i8 @llvm.{name}.sat(float %z)"""
        yield Case(("i16", "float"), "i8", code)
    for type in ("float", "double", F4):
        yield call("roundeven", type, type)
        yield from (call(name, type, type, type) for name in ("minimum", "maximum"))
    for name in ("lrint", "llrint", "lround", "llround"):
        code = f"""%x = sitofp i8 %a to double
            %y = fmul double %x, 0.5
            %r = call i64 @llvm.{name}(double %y)"""
        yield Case(("i8",), "i64", code)
    code = "%n = and i32 %b, 3\n%r = call double @llvm.powi(double %a, i32 %n)"
    yield Case(("double", "i32"), "double", code)
    code = """%c = icmp eq i8 %a, 0
        %x = sitofp i8 %a to float
        %s = select nnan i1 %c, float 1.0, float %x
        br label %next
        next: %r = phi ninf float [ %s, %0 ]"""
    yield Case(("i8",), "float", code)


def _vectors():
    for name in ("add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"):
        yield call(f"vector.reduce.{name}", "i16", "<8 x i16>")
        yield call(f"vector.reduce.{name}", "i32", "<6 x i32>")
    yield from (call(f"vector.reduce.{name}", "i1", M4) for name in ("or", "and"))
    yield from (call(f"vector.reduce.{name}", "float", "float", F4) for name in ("fadd", "fmul"))
    for operation in ("fmax(", "fmin(", "fadd(float 1.0, "):
        code = f"""%x = sitofp <4 x i8> %a to {F4}
            %r = call reassoc float @llvm.vector.reduce.{operation}{F4} %x)"""
        yield Case(("<4 x i8>",), "float", code)
    yield call("vector.extract", "<2 x i32>", I4, more=", i64 2")
    yield call("vector.insert", "<8 x i16>", "<8 x i16>", "<2 x i16>", more=", i64 4")
    for type in ("i8", "i64"):
        steps = "<4 x i128> <i128 0, i128 1, i128 2, i128 3>"
        lines = [
            f"""%{n}1 = zext {type} %{n} to i128
            %{n}2 = insertelement <4 x i128> poison, i128 %{n}1, i32 0
            %{n}3 = shufflevector <4 x i128> %{n}2, <4 x i128> poison, {I4} zeroinitializer"""
            for n in "ab"
        ]
        lines += [f"%sum = add {steps}, %a3", "%r = icmp ult <4 x i128> %sum, %b3"]
        yield call("get.active.lane.mask", M4, type, type)._replace(reference="\n".join(lines))


def _atomics():
    def atomic(operation, type):
        code = f"store {type} %a, ptr %p\n%r = atomicrmw {operation} ptr %p, {type} %b seq_cst"
        return Case((type, type), type, code, memory=type)

    for name in ("fadd", "fsub", "xchg"):
        yield from (atomic(name, type) for type in ("float", "double"))
    yield from (atomic(name, "i16") for name in ("add", "umax", "nand"))
    for name in ("fmax", "fmin"):
        code = f"""%x = sitofp i8 %a to float
            %y = sitofp i8 %b to float
            store float %x, ptr %p
            %r = atomicrmw {name} ptr %p, float %y release"""
        yield Case(("i8", "i8"), "float", code, memory="float")
    code = """store i64 %a, ptr %p
        %new = inttoptr i64 %b to ptr
        %old = atomicrmw xchg ptr %p, ptr %new acq_rel
        %r = ptrtoint ptr %old to i64"""
    yield Case(("i64", "i64"), "i64", code, memory="i64")
    for orderings in ("monotonic acquire", "release acquire", "acquire seq_cst"):
        code = f"store i32 %a, ptr %p\n%r = cmpxchg ptr %p, i32 %b, i32 %c {orderings}, align 8"
        yield Case(("i32", "i32", "i32"), "{i32, i1}", code, memory="i32")
    # The value is defined further down, so the later record has its type too.
    code = """br label %first
        second: %r = atomicrmw add ptr %p, i32 %later monotonic
        br label %last
        first: %later = add i32 %a, 1
        br label %second
        last:"""
    yield Case(("i32",), "i32", code, memory="i32")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    cases = [*_integers(), *_floats(), *_vectors(), *_atomics()]
    return Suite(cases, tmp_path_factory.mktemp("lowerings"))


@pytest.mark.parametrize("release", sample(range(7, 15), 4))
def test_values(suite, release):
    assert suite.differences(release) == {}
