"""What LLVM has and a reader cannot translate takes a form that computes the same."""

import itertools
import math
import re

import numpy as np
import pytest

from tests import llvm
from tests.rules.downgrade.test_debug_info import HOST, typed
from tests.spirv.tools import READERS, disassemble, image, launch, spirv_for
from tests.tools import run, tool

NUMBERS = [0, 1, -1, 2, -2, 46341, -46341, 65536, 2**30, 2**31 - 1, -(2**31)]
FLOATS = [0.0, -0.0, 0.5, -2.5, math.inf, math.nan, 3e9]


def computed(reader, inputs, steps, declarations=""):
    """For each pair `%a`, `%b` of 32-bit inputs, the `i32 %r` of each step."""
    type = "float" if inputs.dtype.kind == "f" else "i32"
    calls = (
        f"%r{n} = call spir_func i32 @step{n}({type} %a, {type} %b)\n"
        f"%at{n} = getelementptr [{len(steps)} x i32], ptr addrspace(1) %out, i64 %id, i64 {n}\n"
        f"store i32 %r{n}, ptr addrspace(1) %at{n}\n"
        for n in range(len(steps))
    )
    functions = (
        f"define internal spir_func i32 @step{n}({type} %a, {type} %b) {{\n{step}\nret i32 %r }}\n"
        for n, step in enumerate(steps)
    )
    text = f"""{llvm.SPIR}{declarations}{"".join(functions)}
        declare spir_func i64 @_Z13get_global_idj(i32)
        define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
          %id = call spir_func i64 @_Z13get_global_idj(i32 0)
          %first = getelementptr [2 x {type}], ptr addrspace(1) %in, i64 %id, i64 0
          %second = getelementptr [2 x {type}], ptr addrspace(1) %in, i64 %id, i64 1
          %a = load {type}, ptr addrspace(1) %first
          %b = load {type}, ptr addrspace(1) %second
          {"".join(calls)}ret void }}"""
    module = spirv_for(llvm.assemble(text, 22), reader)
    out = np.zeros((len(inputs), len(steps)), np.int32)
    return launch(module, "k", inputs, out, size=(len(inputs),))[1]


def overflow(name):
    return f"""%p = call {{i32, i1}} @llvm.{name}.with.overflow.i32(i32 %a, i32 %b)
        %o = extractvalue {{i32, i1}} %p, 1
        %v = extractvalue {{i32, i1}} %p, 0
        %r = select i1 %o, i32 77, i32 %v"""


def checked(result, least):
    return result if least <= result < least + 2**32 else 77


def unsigned(number):
    return number % 2**32


PAIR = """%h = insertelement <2 x i32> poison, i32 %a, i32 0
    %v = insertelement <2 x i32> %h, i32 %b, i32 1
"""


def signed(number, width):
    return (number + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def narrow(operation, back):
    """On 5 bits, with a right operand of 1 to 4 for shifts, or -7 to -4 for the others."""
    base = 1 if "sh" in operation else -7
    return f"""%x = trunc i32 %a to i5
        %low = trunc i32 %b to i2
        %more = zext i2 %low to i5
        %y = add nsw i5 %more, {base}
        %z = {operation} i5 %x, %y
        %r = {back} {"i1" if "icmp" in operation else "i5"} %z to i32"""


def on_booleans(lines):
    """`%x` and `%y` tell whether `%a` and `%b` are negative."""
    return f"%x = icmp slt i32 %a, 0\n%y = icmp slt i32 %b, 0\n{lines}"


def on_pair(name):
    return f"""{PAIR}%s = call <2 x i32> @llvm.{name}(<2 x i32> %v, <2 x i32> <i32 0, i32 9>)
        %r = extractelement <2 x i32> %s, i32 1"""


INTEGERS = {
    **{
        on_booleans(f"%z = {operation}\n%r = zext i1 %z to i32"): (
            lambda a, b, function=function: function(a < 0, b < 0)
        )
        for operation, function in {
            "sub i1 %x, %y": lambda x, y: x != y,
            "mul i1 %x, %y": lambda x, y: x and y,
            "udiv i1 %x, true": lambda x, y: x,
            "urem i1 %x, true": lambda x, y: False,
            "icmp ult i1 %x, %y": lambda x, y: x < y,
            "icmp slt i1 %x, %y": lambda x, y: x > y,
            "call i1 @llvm.smax(i1 %x, i1 %y)": lambda x, y: x and y,
            "fcmp true float 1.0, 2.0": lambda x, y: True,
        }.items()
    },
    on_booleans("%f = sitofp i1 %x to float\n%r = fptosi float %f to i32"): lambda a, b: -(a < 0),
    on_booleans("""%f = select i1 %x, float -1.0, float 0.0
    %z = fptosi float %f to i1
    switch i1 %z, label %end [i1 true, label %yes]
    yes: br label %end
    end: %r = phi i32 [5, %0], [6, %yes]"""): lambda a, b: 5 + (a < 0),
    PAIR
    + """%c = icmp slt <2 x i32> %v, zeroinitializer
    %z = call i1 @llvm.vector.reduce.or(<2 x i1> %c)
    %r = zext i1 %z to i32""": lambda a, b: a < 0 or b < 0,
    "%r = call i32 @llvm.bitreverse(i32 %a)": lambda a, b: int(f"{unsigned(a):032b}"[::-1], 2),
    on_pair("usub.sat"): lambda a, b: max(unsigned(b) - 9, 0),
    on_pair("sadd.sat"): lambda a, b: min(b + 9, 2**31 - 1),
    narrow("mul", "zext"): lambda a, b: a * (b % 4 - 7) % 32,
    narrow("sub", "sext"): lambda a, b: signed(a - (b % 4 - 7), 5),
    narrow("sdiv", "sext"): lambda a, b: int(signed(a, 5) / (b % 4 - 7)),
    narrow("urem", "zext"): lambda a, b: a % 32 % (b % 4 + 25),
    narrow("ashr", "zext"): lambda a, b: (signed(a, 5) >> b % 4 + 1) % 32,
    narrow("shl", "zext"): lambda a, b: (a << b % 4 + 1) % 32,
    narrow("icmp slt", "zext"): lambda a, b: signed(a, 5) < b % 4 - 7,
    narrow("icmp ult", "zext"): lambda a, b: a % 32 < b % 4 + 25,
    PAIR
    + """%w = sext <2 x i32> %v to <2 x i33>
    %m = mul <2 x i33> %w, <i33 -3, i33 undef>
    %e = extractelement <2 x i33> %m, i32 0
    %s = lshr i33 %e, 2
    %r = trunc i33 %s to i32""": lambda a, b: a * -3 % 2**33 >> 2,
    PAIR
    + """%c = icmp slt <2 x i32> %v, zeroinitializer
    %n = bitcast <2 x i1> %c to i2
    switch i2 %n, label %other [i2 -1, label %end  i2 1, label %end  i2 0, label %more]
    other: br label %more
    more: %m = phi i3 [-2, %other], [1, %0]
    br label %end
    end: %p = phi i3 [3, %0], [%m, %more], [3, %0]
    %f = sitofp i3 %p to float
    %r = fptosi float %f to i32""": lambda a, b: 3 if a < 0 else -2 if b < 0 else 1,
    """switch i32 %a, label %odd [i32 0, label %even  i32 2, label %even  i32 1, label %odd
                                  i32 -1, label %end  i32 -2, label %even]
    even: %e = phi i32 [%b, %0], [%b, %0], [%b, %0]
    br label %end
    odd: %o = phi i32 [5, %0], [5, %0]
    br label %end
    end: %r = phi i32 [%e, %even], [%o, %odd], [9, %0]""": lambda a, b: (
        b if a in (0, 2, -2) else 9 if a == -1 else 5
    ),
    """%n = trunc i32 %a to i8
    %c = bitcast i8 %n to <8 x i1>
    %e = extractelement <8 x i1> %c, i32 2
    %r = zext i1 %e to i32""": lambda a, b: a >> 2 & 1,
    overflow("sadd"): lambda a, b: checked(a + b, -(2**31)),
    overflow("ssub"): lambda a, b: checked(a - b, -(2**31)),
    overflow("smul"): lambda a, b: checked(a * b, -(2**31)),
    overflow("uadd"): lambda a, b: checked(unsigned(a) + unsigned(b), 0),
    overflow("usub"): lambda a, b: checked(unsigned(a) - unsigned(b), 0),
    overflow("umul"): lambda a, b: checked(unsigned(a) * unsigned(b), 0),
    "%r = call i32 @llvm.scmp.i32.i32(i32 %a, i32 %b)": lambda a, b: (a > b) - (a < b),
    "%r = call i32 @llvm.uadd.sat.i32(i32 %a, i32 %b)": lambda a, b: min(
        unsigned(a) + unsigned(b), 2**32 - 1
    ),
    PAIR + "%r = call i32 @llvm.vector.reduce.smax.v2i32(<2 x i32> %v)": max,
    PAIR + "%r = call spir_func i32 @_Z3anyDv2_i(<2 x i32> %v)": lambda a, b: a < 0 or b < 0,
    PAIR + "%r = call spir_func i32 @_Z3allDv2_i(<2 x i32> %v)": lambda a, b: a < 0 and b < 0,
    "%r = call spir_func i32 @_Z3anyi(i32 %a)": lambda a, b: a < 0,
    "call void @llvm.sideeffect()\n%r = freeze i32 %a": lambda a, b: a,
    """%x = add i32 %a, 1
    br label %late
    late: %s = alloca i32, i64 2
    %t = getelementptr i32, ptr %s, i64 1
    store i32 %x, ptr %s
    store i32 %b, ptr %t
    %i = and i32 %a, 1
    %at = getelementptr i32, ptr %s, i32 %i
    %r = load i32, ptr %at""": lambda a, b: b if a & 1 else a + 1,
    """%x = add i32 %a, 1
    br label %late
    late: %s = alloca i32, i64 1
    %t = alloca i32
    store volatile i32 %x, ptr %s
    store volatile i32 %b, ptr %t
    %r = load volatile i32, ptr %s""": lambda a, b: a + 1,
    """%id = call spir_func i64 @_Z13get_global_idj(i32 0)
    %at = getelementptr [128 x i32], ptr addrspace(1) @cells, i64 0, i64 %id
    store i32 %a, ptr addrspace(1) %at
    %old = atomicrmw nand ptr addrspace(1) %at, i32 %b seq_cst
    %r = load i32, ptr addrspace(1) %at""": lambda a, b: ~(a & b),
}
DECLARED = """@cells = addrspace(1) global [128 x i32] zeroinitializer
    declare spir_func i32 @_Z3anyDv2_i(<2 x i32>)
    declare spir_func i32 @_Z3allDv2_i(<2 x i32>)
    declare spir_func i32 @_Z3anyi(i32)
"""


@pytest.mark.parametrize("reader", READERS)
def test_integers(reader):
    pairs = list(itertools.product(NUMBERS, repeat=2))
    found = computed(reader, np.int32(pairs), list(INTEGERS), DECLARED).view(np.uint32)
    assert found.tolist() == [[unsigned(f(*pair)) for f in INTEGERS.values()] for pair in pairs]


@pytest.mark.parametrize("reader", READERS)
def test_floats(reader):
    calls = {
        "minimum.f32(float %a, float %b)": np.minimum,
        "atan2.f32(float %a, float %b)": np.arctan2,
        "ldexp.f32.i32(float %a, i32 3)": lambda a, b: a * 8,
        "tanh.f32(float %a)": lambda a, b: np.tanh(a),
    }
    steps = [f"%f = call float @llvm.{call}\n%r = bitcast float %f to i32" for call in calls]
    pairs = np.float32(list(itertools.product(FLOATS, repeat=2)))
    wanted = np.array([function(*pairs.T) for function in calls.values()]).T
    np.testing.assert_allclose(computed(reader, pairs, steps).view(np.float32), wanted, rtol=1e-5)


@pytest.mark.parametrize("reader", READERS)
def test_nans_and_classes(reader):
    pair = PAIR.replace("x i32>", "x float>").replace("i32 %", "float %")
    steps = {
        f"{pair}%f = call float @llvm.vector.reduce.fmax(<2 x float> %v)\n"
        "%z = fcmp oeq float %f, %a": lambda a, b: np.fmax(a, b) == a,
        f"{pair}%p = call <2 x float> @llvm.powi(<2 x float> %v, i32 1)\n"
        "%f = extractelement <2 x float> %p, i32 1\n%z = fcmp ogt float %f, 0.0": lambda a, b: (
            b > 0
        ),
        "%z = call i1 @llvm.is.fpclass(float %a, i32 2)": lambda a, b: np.isnan(a),
        "%z = call i1 @llvm.is.fpclass(float %a, i32 519)": lambda a, b: ~np.isfinite(a),
    }
    pairs = np.float32(list(itertools.product([-0.0, -1.5, 2, np.inf, np.nan], repeat=2)))
    found = computed(reader, pairs, [f"{step}\n%r = zext i1 %z to i32" for step in steps])
    assert found.T.tolist() == [function(*pairs.T).tolist() for function in steps.values()]


def test_a_math_intrinsic_alone_makes_a_module_opencls():
    body = "%r = call float @llvm.ldexp(float %x, i32 3)\nret float %r"
    data = llvm.assemble(f"{llvm.SPIR}define spir_func float @f(float %x) {{\n{body} }}", 22)
    assert re.search(r"OpExtInst \S+ \S+ ldexp", disassemble(spirv_for(data, "llvm-spirv-19")))


def test_the_backend_takes_a_kernel_that_another_calls(tmp_path):
    source = tmp_path / "k.cl"
    source.write_text(
        "kernel void twice(global int *n) { *n *= 2; }"
        "kernel void k(global int *n) { twice(n); twice(n); }"
    )
    module = spirv_for(llvm.compile_spir(source, 14), "llc-spirv-22")
    assert launch(module, "k", np.int32([3]), size=(1,))[0] == 12
    assert launch(module, "twice", np.int32([3]), size=(1,))[0] == 6


def test_the_backend_tells_an_images_channels_in_opencls_numbers(tmp_path):
    source = tmp_path / "k.cl"
    source.write_text(
        "kernel void k(image2d_t a, global int *n) {"
        "n[0] = get_image_channel_data_type(a) - CLK_FLOAT;"
        "n[1] = get_image_channel_order(a) - CLK_RGBA; }"
    )
    module = spirv_for(llvm.compile_spir(source, 22, "-O2"), "llc-spirv-22")
    pixels = image(np.zeros((1, 1, 4), np.float32))
    assert launch(module, "k", pixels, np.int32([1, 1]), size=(1,))[1].tolist() == [0, 0]


def test_the_backend_compiles_printf_in_a_function_that_is_not_the_last(tmp_path):
    source = tmp_path / "k.cl"
    source.write_text(
        'kernel void k(global int *n, local float *f) { printf("%d", n[0]); }'
        "kernel void last(global int *n, local float *f) { n[0] += f[n[1]]; f[n[2]] = 3; }"
    )
    data = llvm.migrated(llvm.compile_spir(source, 19, "-O2"), target="llc-spirv-22").data
    assert b" printf " in run(tool("llc", 22), "-O0", "-o", "-", stdin=data)


@pytest.mark.parametrize("reader", READERS)
def test_a_phi_may_take_itself_from_several_cases(reader):
    step = """entry: br label %loop
        loop:
          %kept = phi i32 [%b, %entry], [%kept, %loop], [%kept, %loop]
          %n = phi i32 [%a, %entry], [%next, %loop], [%next, %loop]
          %next = add i32 %n, 1
          switch i32 %n, label %end [i32 0, label %loop  i32 1, label %loop]
        end: %r = add i32 %kept, %n"""
    inputs = np.array([[0, 10], [1, 20], [5, 30]], np.int32)
    assert computed(reader, inputs, [step]).ravel().tolist() == [12, 22, 35]


def allocas_among_records():
    record = "#dbg_value(i32 0, !7, !DIExpression(), !DILocation(line: 1, scope: !6))"
    body = (
        f"{record}\n%a = alloca i32\n{record}\n%b = alloca i32\n{record}\n%c = alloca i8\nret void"
    )
    return typed('!DIBasicType(name: "t")').replace(HOST, llvm.SPIR).replace("ret void", body)


def test_allocas_come_before_the_calls_that_debug_records_become():
    result = llvm.migrated(llvm.assemble(allocas_among_records(), 22), target="llvm-spirv-15")
    opcodes = re.findall(r"(?m)^  (?:%\w+ = )?(alloca|call)", llvm.dis(result.data, 15))
    assert opcodes == ["alloca"] * 3 + ["call"] * 4


def test_a_list_of_used_variables_makes_a_module_opencl_2_at_once():
    text = "@n = addrspace(1) global i8 0\n@llvm.used = appending global [1 x ptr addrspace(1)] "
    data = llvm.assemble(f"{llvm.SPIR}{text}[ptr addrspace(1) @n]", 22)
    assert "!opencl.ocl.version" in llvm.dis(llvm.migrated(data, target="llvm-spirv-15").data, 15)
