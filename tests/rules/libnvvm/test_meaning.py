"""What libNVVM would compile to something else without a word, or stop at."""

import ctypes
import itertools
import math
import re
import struct

import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.rules.host import assert_same_memory, host_function, on_host
from tests.rules.libnvvm import compilers
from tests.rules.libnvvm.compilers import LEGACY, MODERN, TARGETS

LAYOUT = 'target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"\n'
CLANG = '!llvm.ident = !{!0}\n!0 = !{!"clang version 22"}\n'
NVIDIAS = "!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n"
each_target = pytest.mark.parametrize("target", TARGETS)


def module(text, version=22):
    return llvm.assemble(LAYOUT + llvm.NVPTX + text, version)


def memory_operations(text, name):
    """Each fence and each access through a pointer, with the words that tell its strength."""
    found = []
    for line in compilers.body(text, name):
        words = re.split(r"[.;]", line.split(" ")[0].replace("fence.sc", "membar"))
        if words[0] in ("membar", "fence", "atom", "ld", "st") and "param" not in words:
            scope = [
                w for w in words if w in ("cta", "gl", "sys", "volatile", "acquire", "release")
            ]
            found.append(".".join([words[0], *scope]))
    return " ".join(found)


# Atomics

ATOMICS = {
    "atomicrmw add i32* %p, i32 %v monotonic": "atom.sys",
    "atomicrmw add i32* %p, i32 %v seq_cst": "membar.sys atom.sys membar.sys",
    'atomicrmw xchg i32* %p, i32 %v syncscope("device") acquire': "atom membar.gl",
    'atomicrmw umax i32* %p, i32 %v syncscope("device") release': "membar.gl atom",
    'cmpxchg i32* %p, i32 %v, i32 1 syncscope("device") acquire acquire': "atom membar.gl",
    "cmpxchg i32* %p, i32 %v, i32 1 release monotonic": "membar.sys atom.sys",
    "load atomic i32, i32* %p acquire, align 4": "ld.volatile membar.sys",
    'store atomic i32 %v, i32* %p syncscope("block") release, align 4': "membar.cta st.volatile",
    'fence syncscope("block") seq_cst': "membar.cta",
    'fence syncscope("singlethread") seq_cst': "",
    '%q = bitcast i32* %p to i8**\ncmpxchg i8** %q, i8* null, i8* null syncscope("device") '
    "monotonic monotonic": "atom",
}


def functions(instructions):
    bodies = enumerate(instructions)
    return "".join(f"define void @f{n}(i32* %p, i32 %v) {{\n{b}\nret void\n}}\n" for n, b in bodies)


@each_target
@pytest.mark.parametrize("version", [7, 14, 22, 23])
def test_atomics_keep_their_ordering_and_scope(version, target):
    wanted = ATOMICS
    for text in compilers.each_ptx(module(functions(wanted), version), target):
        found = [memory_operations(text, f"f{number}") for number in range(len(wanted))]
        assert found == list(wanted.values())


@pytest.mark.parametrize(("marks", "version"), [(CLANG, 22), (NVIDIAS, 7)])
def test_a_front_ends_spelling_of_atomic_add_gets_no_fences(marks, version):
    text = functions(f"atomicrmw add i32* %p, i32 %v {order}" for order in ("seq_cst", "acquire"))
    result = llvm.migrated(module(text + marks, version), target=LEGACY)
    compiled = compilers.ptx(result.data, LEGACY)
    assert memory_operations(compiled, "f0") == "atom"
    assert memory_operations(compiled, "f1") == "atom.sys membar.sys"
    assert any("atomicAdd" in f.message for f in result.findings) == (marks == CLANG)


INTEGER_OPERATIONS = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond"
LOOPS = [
    *itertools.product(("i8", "i16"), (*INTEGER_OPERATIONS.split(), "usub_sat", "cmpxchg")),
    *itertools.product(("i32", "i64"), ("nand", "usub_cond", "usub_sat")),
    *itertools.product(("float", "double"), ("fsub", "fmax", "fminimum")),
    *(("i64", "uinc_wrap"), ("<2 x float>", "fadd")),
]


def _loops(scope):
    text = ""
    for number, (type, operation) in enumerate(LOOPS):
        update = f"%old = atomicrmw {operation} ptr %p, {type} %v {scope} seq_cst"
        if operation == "cmpxchg":
            update = f"""%pair = cmpxchg ptr %p, {type} %v, {type} 77 {scope} seq_cst seq_cst
                %old = extractvalue {{{type}, i1}} %pair, 0
                %stored = extractvalue {{{type}, i1}} %pair, 1
                %flag = zext i1 %stored to i8
                %last = getelementptr i8, ptr %q, i32 7
                store i8 %flag, ptr %last"""
        text += f"""define void @f{number}(ptr %p, ptr %q) {{
            %v = load {type}, ptr %q
            {update}
            store {type} %old, ptr %q
            ret void
        }}
        """
    return module(text)


@each_target
def test_a_loop_does_what_the_operation_did_and_spares_its_neighbours(target):
    data = _loops('syncscope("device")')
    result = llvm.migrated(data, target=target).data
    assert "atomicrmw" not in llvm.load(result)
    sizes = {"i8": 1, "i16": 2, "i32": 4, "float": 4}
    assert_same_memory(data, result, [sizes.get(type, 8) for type, _ in LOOPS])


@each_target
def test_each_loop_compiles_to_an_exchange_on_the_system(target):
    for text in compilers.each_ptx(_loops(""), target):
        for number, case in enumerate(LOOPS):
            assert "atom.sys" in memory_operations(text, f"f{number}"), case


@each_target
@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("scope", ["", 'syncscope("device")'])
def test_atomics_on_floats_are_single_instructions(scope, version, target):
    cases = [("fadd", "half"), ("fadd", "float"), ("fadd", "double"), ("xchg", "float")]
    text = "".join(
        f"""define void @f{number}({type} addrspace(1)* %p, {type}* %q) {{
            %v = load {type}, {type}* %q
            %old = atomicrmw {operation} {type} addrspace(1)* %p, {type} %v {scope} monotonic
            store {type} %old, {type}* %q
            ret void
        }}"""
        for number, (operation, type) in enumerate(cases)
    )
    for compiled in compilers.each_ptx(module(text, version), target, verify=target == MODERN):
        found = {memory_operations(compiled, f"f{number}") for number in range(len(cases))}
        assert found == {"ld atom st" if scope else "ld atom.sys st"}
        assert ".cas" not in compiled


# Arithmetic


def test_round_takes_halfway_cases_away_from_zero():
    text = "".join(
        f"define {t} @{t}_({t} %x) {{\n%r = call {t} @llvm.round({t} %x)\nret {t} %r\n}}\n"
        for t in ("float", "double")
    )
    result = llvm.migrated(module(text), target=LEGACY).data
    assert "cvt.rni" not in compilers.ptx(result, LEGACY)
    engine = on_host(result)
    for name, type, below, odd in (
        ("float_", ctypes.c_float, 0.5 - 2**-25, 2.0**23 + 1),
        ("double_", ctypes.c_double, 0.5 - 2**-54, 2.0**52 + 1),
    ):
        cases = {0.0: 0.0, below: 0.0, 0.5: 1.0, 2.5: 3.0, 2.25: 2.0, odd: odd, math.inf: math.inf}
        rounded = host_function(engine, name, type, type)
        for (given, wanted), sign in itertools.product(cases.items(), (1, -1)):
            assert repr(rounded(sign * given)) == repr(sign * wanted)
        assert math.isnan(rounded(math.nan))


def _on_integers():
    """Functions of two pointers, which write an intrinsic's result over its first operand."""
    for width in (1, 8, 24, 32, 48, 128):
        calls = [
            f"{name}(T %a)" for name in ("ctpop", "bitreverse", *["bswap"] * (width % 16 == 0))
        ]
        calls += [f"{name}(T %a, i1 false)" for name in ("ctlz", "cttz")]
        calls += [f"{name}(T %a, T %b, T %b)" for name in ("fshl", "fshr")]
        bodies = [f"%r = call T @llvm.{call}" for call in calls]
        for sign, name in itertools.product("su", ("add", "sub", "mul")):
            bodies.append(f"""%pair = call {{T, i1}} @llvm.{sign}{name}.with.overflow(T %a, T %b)
                %r = extractvalue {{T, i1}} %pair, 0
                %overflows = extractvalue {{T, i1}} %pair, 1
                %flag = zext i1 %overflows to i8
                store i8 %flag, ptr %q""")
        start = "".join(
            f"%{v}.wide = load i128, ptr %{p}, align 1\n%{v} = {{}} i128 %{v}.wide to T\n"
            for v, p in ("ap", "bq")
        ).replace("{}", "bitcast" if width == 128 else "trunc")
        end = f"%r.wide = {'bitcast' if width == 128 else 'zext'} T %r to i128\n"
        end += "store i128 %r.wide, ptr %p, align 1\nret void"
        yield from (f"{start}{one}\n{end}".replace("T", f"i{width}") for one in bodies)


@each_target
def test_intrinsics_on_integers_of_any_width_give_the_same(target):
    bodies = list(_on_integers())
    data = module(
        "".join(f"define void @f{n}(ptr %p, ptr %q) {{{b}}}" for n, b in enumerate(bodies))
    )
    compilers.each_ptx(data, target)
    engines = [on_host(data), on_host(llvm.migrated(data, target=target).data)]
    edges = [0, 1, 0x80, 0x7FFFFF, 2**47, 2**64 - 1, 2**64, 2**64 + 2, 2**127, 2**128 - 1, 3**80]
    for number, one in enumerate(bodies):
        calls = [host_function(e, f"f{number}", None, *[ctypes.c_void_p] * 2) for e in engines]
        for operands in itertools.product(edges, repeat=2):
            ends = []
            for call in calls:
                p, q = (ctypes.create_string_buffer(n.to_bytes(16, "little")) for n in operands)
                call(p, q)
                ends.append((p.raw, q.raw))
            assert ends[0] == ends[1], (one, operands)


@each_target
def test_intrinsics_on_vectors_compile(target):
    calls = [f"{name}(T %a, T %b)" for name in ("usub.sat", "sadd.sat", "umin", "ushl.sat")]
    calls += ["ctpop(T %a)", "abs(T %a, i1 false)", "fshl(T %a, T %b, T %a)"]
    steps = "".join(
        f"%r{n} = call T @llvm.{call}\nstore volatile T %r{n}, ptr %p\n"
        for n, call in enumerate(calls)
    )
    text = f"define void @f(T %a, T %b, ptr %p) {{\n{steps}ret void\n}}".replace("T", "<2 x i16>")
    for compiled in compilers.each_ptx(module(text), target):
        assert memory_operations(compiled, "f").split() == ["st.volatile"] * len(calls)


@each_target
def test_rounding_keeps_its_direction(target):
    modes = {"floor": "rmi", "ceil": "rpi", "trunc": "rzi", "rint": "rni", "roundeven": "rni"}
    cases = list(itertools.product(modes, ("half", "<3 x float>", "double")))
    text = "".join(
        f"define void @f{n}({t} %x, ptr %p) {{\n%r = call {t} @llvm.{name}({t} %x)\n"
        f"store {t} %r, ptr %p\nret void\n}}\n"
        for n, (name, t) in enumerate(cases)
    )
    for compiled in compilers.each_ptx(module(text), target, verify=target == MODERN):
        for number, (name, _) in enumerate(cases):
            found = re.findall(r"cvt\.(r.i)", " ".join(compilers.body(compiled, f"f{number}")))
            assert set(found) == {modes[name]}


@each_target
@pytest.mark.parametrize("version", [14, 22])
def test_what_only_the_verifier_rejects_goes(version, target):
    text = """
        @threadIdx = extern_weak addrspace(1) global i32
        @tile = internal addrspace(3) global [4 x i32] zeroinitializer, section "mine"
        declare i32 @personality(...)
        define i32 addrspace(3)* @f(i32 addrspace(1)* %p) uwtable sspstrong nonlazybind
            section "text" align 2 personality i32 (...)* @personality {
          %v = load volatile i32, i32 addrspace(1)* @threadIdx
          %q = getelementptr [4 x i32], [4 x i32] addrspace(3)* @tile, i32 0, i32 %v
          store volatile i32 %v, i32 addrspace(3)* %q
          %r = addrspacecast i32 addrspace(1)* %p to i32 addrspace(3)*
          ret i32 addrspace(3)* %r
        }"""
    data = module(text + NVIDIAS, version)
    assert b"not supported" in compilers.attempt_ptx(data, "13.0", 100, "--verify").stderr
    for compiled in compilers.each_ptx(data, target):
        assert memory_operations(compiled, "f") == "ld.volatile st.volatile"


def test_a_pad_that_is_never_reached_keeps_its_personality():
    text = """declare i32 @personality(...)
        define void @f() personality ptr @personality {
          ret void
        dispatch:
          %s = catchswitch within none [label %handler] unwind to caller
        handler:
          %c = catchpad within %s []
          unreachable
        }"""
    data = upgrade(module(text), Options(target=MODERN)).data
    llvm.verify(data)
    assert "personality ptr @personality" in llvm.dis(data, 22)


@each_target
def test_math_calls_libdevice(target):
    calls = {
        **dict.fromkeys(("sin", "tan", "acos", "tanh", "exp", "exp10", "log2"), "T @(T %x)"),
        **dict.fromkeys(("pow", "atan2"), "T @(T %x, T %x)"),
        "powi": "T @(T %x, i32 %n)",
        "frexp": "{T, I} @(T %x)",
        "ldexp": "T @(T %x, I %i)",
        "sincos": "{T, T} @(T %x)",
        "lround": "I @(T %x)",
    }
    text = ""
    types = [("float", "i32"), ("double", "i64"), ("<2 x half>", "<2 x i32>")]
    for (name, call), (number, (type, whole)) in itertools.product(calls.items(), enumerate(types)):
        result = call.split(" @")[0]
        function = f"""define void @{name}_{number}(T %x, I %i, i32 %n, ptr %p) {{
            %r = call {call.replace("@", f"@llvm.{name}")}
            store {result} %r, ptr %p
            ret void
        }}"""
        text += function.replace("T", type).replace("I", whole)
    result = llvm.migrated(module(text), target=target)
    assert any("libdevice.10.bc" in f.message for f in result.findings if f.kind == "note")
    called = set(re.findall(r"declare .* @__nv_(\w+)", llvm.load(result.data)))
    names = {*calls, "cos", "llround"} - {"sincos", "lround"}
    assert called == {name + suffix for name in names for suffix in ("", "f")}
    compilers.ptx(result.data, target, verify=target == MODERN)


# Data and calls


@each_target
@pytest.mark.parametrize("version", [14, 22])
def test_initialisers_have_the_bytes_that_the_layout_gives_them(version, target):
    one, two = (f"<3 x float> <float {n}.0, float 0.0, float 3.0>" for n in (1, 2))
    variables = {
        "half 1.0": struct.pack("<e", 1),
        "i24 -2": b"\xfe\xff\xff\0",
        "[2 x i48] [i48 1, i48 -1]": struct.pack("<QQ", 1, 2**48 - 1),
        f"[2 x <3 x float>] [{one}, {two}]": struct.pack("<8f", 1, 0, 3, 0, 2, 0, 3, 0),
        f'{{[2 x i8], <3 x float>, i8}} {{[2 x i8] c"a\\00", {one}, i8 5}}': b"a".ljust(16, b"\0")
        + struct.pack("<4fb15x", 1, 0, 3, 0, 5),
        "<4 x i1> <i1 1, i1 0, i1 1, i1 1>": b"\x0d",
        "i1 true": b"\1",
    }
    text = "".join(f"@v{n} = addrspace(1) global {value}\n" for n, value in enumerate(variables))
    text += "define i24 addrspace(1)* @f() { ret i24 addrspace(1)* @v1 }"
    for compiled in compilers.each_ptx(module(text, version), target):
        found = sorted(
            re.findall(r"\.align (\d+) \.b8 v(\d)\[(\d+)\] = \{(.*)\}", compiled),
            key=lambda m: m[1],
        )
        assert [int(align) for align, *_ in found] == [2, 4, 8, 16, 16, 1, 1]
        printed = [
            bytes(map(int, listed.split(","))).ljust(int(n), b"\0") for *_, n, listed in found
        ]
        assert printed == list(variables.values())


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("type", ["half", "<2 x half>", "{i8, [2 x half]}"])
def test_the_legacy_compiler_stores_each_half_that_is_passed(type, version):
    text = f"""
        define {type} @callee({type} %x, i1 %first, {type}* %p) noinline {{
          %y = load {type}, {type}* %p
          %r = select i1 %first, {type} %x, {type} %y
          ret {type} %r
        }}
        define void @caller({type}* %p, {type} ({type})* %pointer, i1 %first) {{
          %x = load {type}, {type}* %p
          %y = call {type} @callee({type} %x, i1 %first, {type}* %p)
          %z = call {type} %pointer({type} %y)
          store {type} %z, {type}* %p
          ret void
        }}"""

    def stored(compiled):
        """The bytes of the result and of the two arguments, but for padding."""
        stores = re.findall(r"st\.param(?:\.v(\d))?\.\w(\d+)\s+\[(?:param0|func_retval0)", compiled)
        return sum(int(lanes or 1) * int(bits) // 8 for lanes, bits in stores)

    wanted = 3 * (5 if "i8" in type else 4)  # A short argument fills a word.
    assert [
        stored(text) for text in compilers.each_ptx(module(text, version), LEGACY, verify=False)
    ] == [wanted] * 4


def test_the_legacy_compiler_copies_a_half_that_is_byval():
    text = """declare void @take(ptr byval({half, i8}) align 2)
        define void @f(ptr %p) {
          call void @take(ptr byval({half, i8}) align 2 %p)
          ret void
        }"""
    for compiled in compilers.each_ptx(module(text), LEGACY, verify=False, external=["take"]):
        assert re.search(r"st\.param\S*\s+\[param0(\+0)?\]", compiled)


@each_target
@pytest.mark.parametrize("version", [14, 22])
def test_aliases_and_names_become_what_ptx_can_have(version, target):
    text = """
        @"a count" = private addrspace(1) global i32 7
        @count = alias i32, i32 addrspace(1)* @"a count"
        @"x(y)" = internal addrspace(1) global i32 1
        @"x[y]" = internal addrspace(1) global i32 2
        @near = internal alias i32, i32 addrspace(1)* @"x(y)"
        @fill = alias void (), void ()* @file.fill
        @again = alias void (), void ()* @helper
        define void @helper() { ret void }
        define private ptx_kernel void @file.fill() {
          %v = load volatile i32, i32 addrspace(1)* @near
          store volatile i32 %v, i32 addrspace(1)* @"x[y]"
          store volatile i32 %v, i32 addrspace(1)* @count
          ret void
        }"""
    assert not llvm.warnings(llvm.migrated(module(text, version), target=target))
    for compiled in compilers.each_ptx(module(text, version), target):
        assert re.search(r"\.visible \.entry fill\(", compiled)
        assert re.search(r"\.visible \.global .* count = 7", compiled)
        assert ".alias again, helper" in compiled
        assert len(set(re.findall(r"volatile.*\[(.*)\]", compiled))) == 3


@each_target
@pytest.mark.parametrize("convention", ["ptx_kernel", "spir_kernel"])
def test_a_kernel_that_calls_another_still_does_its_work(convention, target):
    text = f"""define {convention} void @inner(ptr %p) {{
          store i32 7, ptr %p
          ret void
        }}
        define {convention} void @outer(ptr %p) {{
          call {convention} void @inner(ptr %p)
          ret void
        }}
        !nvvm.annotations = !{{!0, !1}}
        !0 = !{{ptr @inner, !"kernel", i32 1}}
        !1 = !{{ptr @outer, !"kernel", i32 1}}"""
    for compiled in compilers.each_ptx(module(text, 19), target):
        assert list(compilers.entries(compiled)) == ["inner", "outer"]
        assert memory_operations(compiled, "outer") == "st"


# What is refused

REFUSED = {
    "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} "
    "{i32 1, ptr @f, ptr null}]\ndefine void @f() { ret void }": "which nothing would run",
    "@x = thread_local global i32 0": "@x, which is thread-local",
    "@x = addrspace(3) global i32 1": "has a value in address space 3",
    "define void @f(ptr addrspace(2) %p) { ret void }": "addrspace.2. in @f",
    "@x = global {i48, i64} {i48 1, i64 ptrtoint (ptr @x to i64)}": "misprints.* in @x",
    "define void @f(ptr %p) { indirectbr ptr %p, [] }": "indirectbr in @f",
    "define ptr @f() { br label %l\nl: ret ptr blockaddress(@f, %l) }": "blockaddress in @f",
    "define void @f(<vscale x 2 x i32> %v) { ret void }": "scalable vector in @f",
    "define void @f(ptr %p) { atomicrmw add ptr %p, i16 1 monotonic, align 1\n"
    "ret void }": "not aligned in @f",
    "@x = global ptr @x": "leads back to its variable in @x",
    "@x = global {i8, ptr} {i8 1, ptr addrspacecast (ptr addrspace(1) @y to ptr)}\n"
    "@y = addrspace(1) global ptr getelementptr (i8, ptr @x, i64 8)": "leads back .* @[xy], @[xy]",
    "@a = alias void (), ptr @k\ndefine ptx_kernel void @k() { ret void }": "alias @a",
    'define void @"a.b"() { ret void }': "@a.b, which PTX cannot spell",
    "define void @f({} %x) { ret void }": "a parameter without a size in @f",
    "define void @f(i65 %x) { ret void }": "with i65 in @f",
    "define void @f(ptr %p) { atomicrmw add ptr %p, i128 1 monotonic\nret void }": "on 128 bits",
    "define void @f(ptr addrspace(5) %p) { atomicrmw add ptr addrspace(5) %p, i32 1 monotonic\n"
    "ret void }": "in address space 5 in @f",
    "define i64 @f() { %r = call i64 @llvm.readcyclecounter()\nret i64 %r }": "counter in @f",
    "declare void @llvm.nvvm.none()\n"
    "define void @f() { call void @llvm.nvvm.none()\nret void }": "llvm.nvvm.none in @f",
    "define float @__nv_sinf(float %x) { %r = call float @llvm.sin(float %x)\n"
    "ret float %r }": "in the very function",
}


def test_the_legacy_compiler_cannot_pass_a_vector_of_i128():
    with pytest.raises(Refusal, match="a vector of i128 in @f"):
        upgrade(module("define void @f(<2 x i128> %v) { ret void }"), Options(target=LEGACY))


@each_target
@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.values())
def test_what_cannot_be_compiled_is_refused(text, target):
    with pytest.raises(Refusal, match=f"{target} cannot take .*{REFUSED[text]}"):
        upgrade(module(text), Options(target=target))


@each_target
@pytest.mark.parametrize(
    "triple", ["amdgcn-amd-amdhsa", "spir64", "x86_64-linux", "nvptx-nvidia-cuda"]
)
def test_a_module_of_another_architecture_is_refused(triple, target):
    with pytest.raises(Refusal, match=f"the triple {triple}"):
        upgrade(llvm.assemble(f'target triple = "{triple}"', 14), Options(target=target))


@pytest.mark.parametrize("release", ["12.0", "12.9", "13.0"])
def test_libnvvm_rejects_the_cycles_that_are_refused(release):
    for value, compiles in (("null", True), ("bitcast (i8** @x to i8*)", False)):
        data = module(f"@x = global i8* {value}\n{NVIDIAS}", 7)
        data = upgrade(data, Options(target=LEGACY, ignore=["libnvvm-unsupported"])).data
        assert (compilers.attempt_ptx(data, release, 80).returncode == 0) == compiles


@each_target
def test_a_variable_may_hold_a_function_that_names_it(target):
    text = """
        @table = addrspace(1) global [2 x ptr] [ptr @f, ptr addrspacecast (ptr addrspace(1) @x to ptr)]
        @x = addrspace(1) global ptr @f
        define ptr addrspace(1) @f() { ret ptr addrspace(1) @table }"""  # noqa: E501
    assert all("table" in one for one in compilers.each_ptx(module(text), target))


@pytest.mark.parametrize("second", ["FullDebug", "LineTablesOnly", "NoDebug"])
def test_compile_units_get_a_warning_where_libnvvm_rejects_them(second):
    unit = "distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind:"
    text = f"""
        define ptx_kernel void @k() {{ ret void }}
        !llvm.dbg.cu = !{{!0, !1}}
        !llvm.module.flags = !{{!3}}
        !0 = {unit} FullDebug)
        !1 = {unit} {second})
        !2 = !DIFile(filename: "a.cu", directory: "/")
        !3 = !{{i32 2, !"Debug Info Version", i32 3}}"""
    result = llvm.migrated(module(text), target=MODERN)
    done = compilers.attempt_ptx(result.data, compilers.NEWEST, compilers.GPUS[MODERN], "-g")
    is_warned = any("2 compile units" in one for one in llvm.warnings(result))
    assert is_warned == bool(done.returncode) == (second != "NoDebug")


@each_target
def test_short_pointers_are_refused(target):
    text = 'target datalayout = "e-p3:32:32-i64:64"\n@x = global ptr addrspace(3) null\n'
    with pytest.raises(Refusal, match="address space 3"):
        upgrade(llvm.assemble(llvm.NVPTX + text), Options(target=target))


@each_target
def test_a_module_without_triple_or_layout_gets_both(target):
    for text in compilers.each_ptx(
        llvm.assemble("define ptx_kernel void @k() { ret void }"), target
    ):
        assert list(compilers.entries(text)) == ["k"]


@each_target
def test_nvidias_own_intrinsics_stay(target):
    text = """
        declare {i32, i1} @llvm.nvvm.shfl.sync.i32(i32, i32, i32, i32, i32)
        define i32 @f(i32 %v) {
          %pair = call {i32, i1} @llvm.nvvm.shfl.sync.i32(i32 -1, i32 2, i32 %v, i32 1, i32 31)
          %r = extractvalue {i32, i1} %pair, 0
          ret i32 %r
        }"""
    known = llvm.migrated(module(text + NVIDIAS, 7), target=target, strict=True)
    assert "shfl.sync.down" in compilers.ptx(known.data, target)
    unknown = llvm.migrated(module(text.replace("shfl", "later") + NVIDIAS, 7), target=target)
    assert ["llvm.nvvm.later.sync.i32" in one for one in llvm.warnings(unknown)] == [True]


@each_target
def test_a_common_shared_variable_may_lose_its_zeros(target):
    user = "define ptr addrspace(3) @f() { ret ptr addrspace(3) @s }"
    data = module(f"@s = common addrspace(3) global i32 0\n{user}")
    assert all(".shared" in text for text in compilers.each_ptx(data, target))
