"""Valid IR of which a reader by itself makes invalid SPIR-V, or at which it stops."""

import itertools
from functools import partial

import numpy as np
import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm, random_code
from tests.rules.downgrade.test_debug_info import HOST, typed
from tests.spirv.test_code import PAIR, computed, signed
from tests.spirv.tools import READERS, disassemble, spirv_for, translate

each_reader = pytest.mark.parametrize("reader", READERS)
INPUTS = np.array(list(itertools.product([0, 1, -1, 5, 300, -77_777], repeat=2)), np.int32)
LESS = "%less = icmp slt i32 %a, %b\n"
RECORD = "{i32, {i8, [2 x i32]}}"
TWO_RECORDS = f"""{LESS}%x = insertvalue {RECORD} zeroinitializer, i32 %a, 1, 1, 0
    %y = insertvalue {RECORD} {{i32 1, {{i8, [2 x i32]}} undef}}, i32 %b, 1, 1, 0
"""
SLOT = "ptr addrspace(1)"
DECLARATIONS = f"""
    @numbers = addrspace(1) constant [3 x i32] [i32 10, i32 20, i32 30]
    @padded = addrspace(1) constant {{i32, [3 x i8]}} {{i32 9, [3 x i8] undef}}
    @slots = addrspace(1) global [64 x i64] zeroinitializer
    define private spir_func i32 @twice(i32 %n) sspreq nonlazybind {{
      %r = shl i32 %n, 1
      ret i32 %r
    }}
    define available_externally spir_func i32 @four_times(i32 %n) {{
      %half = call spir_func i32 @twice(i32 %n)
      %r = musttail call spir_func i32 @twice(i32 %half)
      ret i32 %r
    }}
    define internal spir_func {SLOT} @own_slot() {{
      %id = call spir_func i64 @_Z13get_global_idj(i32 0)
      %slot = getelementptr [64 x i64], {SLOT} @slots, i64 0, i64 %id
      ret {SLOT} %slot
    }}
"""
TO_NUMBER = f"""%slot = call spir_func {SLOT} @own_slot()
    %odd = and i32 %a, 1
    %number = getelementptr i32, {SLOT} @numbers, i32 %odd
"""
# Each intrinsic's other arguments, and what it makes of the digits of its operands.
ON_BITS = {
    "ctpop": ("", lambda x, y: x.count("1")),
    "ctlz": (", i1 false", lambda x, y: len(x) - len(x.lstrip("0"))),
    "cttz": (", i1 false", lambda x, y: len(x) - len(x.rstrip("0"))),
    "bitreverse": ("", lambda x, y: int(x[::-1], 2)),
    "fshl": (", {0} %y, {0} %y", lambda x, y: int((x + y)[int(y, 2) % len(x) :][: len(x)], 2)),
    "umin": (", {0} %y", lambda x, y: int(min(x, y), 2)),
}


def _on_bits(right, width, *operands):
    return right(*(f"{number % 2**width:0{width}b}" for number in operands))


# The code of each step, and what it computes.
STEPS = {
    "select of vectors": (
        f"""{PAIR}{LESS}%s = select i1 %less, <2 x i32> %v, <2 x i32> <i32 3, i32 4>
        %r = extractelement <2 x i32> %s, i32 1""",
        lambda a, b: b if a < b else 4,
    ),
    "select of structs": (
        f"""{TWO_RECORDS}%s = select i1 %less, {RECORD} %x, {RECORD} %y
        %f = freeze {RECORD} %s
        %inner = extractvalue {RECORD} %f, 1
        %again = insertvalue {RECORD} undef, {{i8, [2 x i32]}} %inner, 1
        %r = extractvalue {RECORD} %again, 1, 1, 0""",
        min,
    ),
    "phi of structs": (
        f"""entry:\n{TWO_RECORDS}br i1 %less, label %other, label %end
        other:\nbr label %end
        end:\n%s = phi {RECORD} [%x, %entry], [%y, %other]
        %r = extractvalue {RECORD} %s, 1, 1, 0""",
        max,
    ),
    "both edges to a phi": (
        f"entry:\n{LESS}br i1 %less, label %end, label %end\n"
        "end:\n%r = phi i32 [%b, %entry], [%b, %entry]",
        lambda a, b: b,
    ),
    "blocks out of order": (
        """entry:\n%turns = and i32 %b, 7\nbr label %test
        done:\n%last = phi i32 [%sum, %test]\nbr label %end
        body:\n%more = add nsw i32 %sum, %a\n%next = add nsw i32 %i, 1\nbr label %test
        test:\n%i = phi i32 [0, %entry], [%next, %body]\n%sum = phi i32 [1, %entry], [%more, %body]
        %stop = icmp eq i32 %i, %turns\nbr i1 %stop, label %done, label %body
        end:\n%r = add i32 %last, 0""",
        lambda a, b: 1 + a * (b & 7),
    ),
    "a loop with fast-math flags": (
        """entry:\n%x = sitofp i32 %a to float\nbr label %loop
        loop:\n%i = phi i32 [0, %entry], [%next, %loop]\n%sum = phi float [0.0, %entry], [%s, %loop]
        %s = fadd fast float %sum, %x\n%next = add i32 %i, 1\n%stop = icmp eq i32 %next, 3
        br i1 %stop, label %end, label %loop\nend:\n%r = fptosi float %s to i32""",
        lambda a, b: 3 * a,
    ),
    "zext of a trunc": (
        "%wide = sext i32 %a to i64\n%byte = trunc i64 %wide to i8\n%r = zext i8 %byte to i32",
        lambda a, b: a & 255,
    ),
    "zext of a vector's sext": (
        f"""{PAIR}%bytes = trunc <2 x i32> %v to <2 x i8>
        %halves = sext <2 x i8> %bytes to <2 x i16>
        %words = zext <2 x i16> %halves to <2 x i32>
        %r = extractelement <2 x i32> %words, i32 1""",
        lambda a, b: signed(b, 8) & 0xFFFF,
    ),
    "a boolean as a lane": (f"{PAIR}{LESS}%r = extractelement <2 x i32> %v, i1 %less", max),
    "a boolean as an offset": (
        f"""{LESS}%middle = getelementptr i32, {SLOT} @numbers, i32 1
        %same = getelementptr i32, {SLOT} %middle
        %at = getelementptr i32, {SLOT} %same, i1 %less
        %r = load i32, {SLOT} %at""",
        lambda a, b: 10 if a < b else 20,
    ),
    "a boolean as an address": (
        f"""%p = inttoptr i32 %a to {SLOT}\n%odd = ptrtoint {SLOT} %p to i1
        %q = inttoptr i1 %odd to {SLOT}\n%r = ptrtoint {SLOT} %q to i32""",
        lambda a, b: a & 1,
    ),
    "pointers compared": (
        f"""{TO_NUMBER}%first = icmp eq {SLOT} %number, @numbers
        %other = icmp ne {SLOT} %number, %slot
        %both = and i1 %first, %other\n%r = zext i1 %both to i32""",
        lambda a, b: 1 - a % 2,
    ),
    "atomic pointers": (
        f"""{TO_NUMBER}store atomic {SLOT} @padded, {SLOT} %slot monotonic, align 8
        %old = atomicrmw volatile xchg {SLOT} %slot, {SLOT} %number monotonic
        %new = load atomic {SLOT}, {SLOT} %slot monotonic, align 8
        %nine = load i32, {SLOT} %old\n%ten = load i32, {SLOT} %new\n%r = add i32 %nine, %ten""",
        lambda a, b: 9 + (20 if a % 2 else 10),
    ),
    "a pointer exchanged": (
        f"""{TO_NUMBER}store {SLOT} @numbers, {SLOT} %slot
        %pair = cmpxchg {SLOT} %slot, {SLOT} %number, {SLOT} @padded monotonic monotonic
        %now = load {SLOT}, {SLOT} %slot\n%r = load i32, {SLOT} %now""",
        lambda a, b: 10 if a % 2 else 9,
    ),
    "copies": (
        f"""%own = alloca [3 x i32]\n%second = getelementptr i32, ptr %own, i32 1
        call void @llvm.memcpy.p0.p1.i64(ptr align 4 %own, {SLOT} @numbers, i64 12, i1 false)
        store i32 %a, ptr %own
        call void @llvm.memmove.p0.p0.i64(ptr %second, ptr %own, i64 8, i1 false)
        call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %second, i64 0, i1 false)
        call void @llvm.memset.p0.i64(ptr %second, i8 1, i64 0, i1 false)
        %third = getelementptr i32, ptr %own, i32 2
        %x = load i32, ptr %second\n%y = load i32, ptr %third\n%r = add i32 %x, %y""",
        lambda a, b: a + 20,
    ),
    "odd integers in memory": (
        """%own = alloca [2 x i64]\nstore i64 -1, ptr %own\n%short = trunc i32 %a to i24
        store volatile i24 %short, ptr %own, align 8
        %next = getelementptr i8, ptr %own, i32 1\n%five = load i40, ptr %next, align 1
        %less = lshr i40 %five, 4\n%r = trunc i40 %less to i32""",
        lambda a, b: a >> 12 & 0xFFF | -1 << 12,
    ),
    **{
        f"{name} on {width} bits": (
            f"""%x = trunc i32 %a to i{width}\n%y = trunc i32 %b to i{width}
            %n = call i{width} @llvm.{name}.i{width}(i{width} %x{others.format(f"i{width}")})
            %r = zext i{width} %n to i32""",
            partial(_on_bits, right, width),
        )
        for name, (others, right) in ON_BITS.items()
        for width in (1, 24)
    },
    "an odd overflow": (
        """%x = sext i32 %a to i33\n%y = zext i32 %b to i33
        %pair = call {i33, i1} @llvm.smul.with.overflow.i33(i33 %x, i33 %y)
        %over = extractvalue {i33, i1} %pair, 1\n%r = zext i1 %over to i32""",
        lambda a, b: not -(2**32) <= a * (b % 2**32) < 2**32,
    ),
    "a reduction of three": (
        """%long = sext i32 %a to i64
        %longs = insertelement <3 x i64> splat (i64 3), i64 %long, i32 1
        %bytes = trunc <3 x i64> %longs to <3 x i8>
        %most = call i8 @llvm.vector.reduce.umax(<3 x i8> %bytes)\n%r = zext i8 %most to i32""",
        lambda a, b: max(3, a & 255),
    ),
    "compress": (
        f"""{LESS}%pair = insertelement <2 x i32> splat (i32 9), i32 %a, i32 0
        %mask = insertelement <2 x i1> splat (i1 true), i1 %less, i32 0
        %kept = call <2 x i32> @llvm.experimental.vector.compress(
            <2 x i32> %pair, <2 x i1> %mask, <2 x i32> splat (i32 100))
        %r = call i32 @llvm.vector.reduce.add(<2 x i32> %kept)""",
        lambda a, b: 9 + (a if a < b else 100),
    ),
    "linkages": ("%r = call spir_func i32 @four_times(i32 %a)", lambda a, b: 4 * a),
}


@each_reader
def test_each_computes_what_it_did(reader):
    results = computed(reader, INPUTS, [code for code, _ in STEPS.values()], DECLARATIONS)
    got = dict(zip(STEPS, results.T.tolist(), strict=True))
    assert got == {
        name: [right(*ab) for ab in INPUTS.tolist()] for name, (_, right) in STEPS.items()
    }


@each_reader
def test_random_code_computes_what_it_does_on_the_host(reader, tmp_path):
    codes = [random_code.code(f"{reader} {n}") for n in range(40)]
    results = computed(reader, np.array(random_code.INPUTS, np.int32), codes)
    assert results.ravel().tolist() == random_code.printed(random_code.program(codes), 22, tmp_path)


def module(text):
    return llvm.assemble(llvm.SPIR + text, 22)


@each_reader
def test_what_another_module_defines_is_imported(reader):
    text = f"""@known = available_externally addrspace(1) constant i32 7
        declare hidden spir_func void @use(i32)
        define hidden spir_func void @f() {{
          %n = load i32, {SLOT} @known
          call spir_func void @use(i32 %n)
          ret void
        }}"""
    spirv = disassemble(spirv_for(module(text), reader))
    for linkage in ('"known" Import', '"use" Import', '"f" Export'):
        assert linkage in spirv


def loops(*forms):
    """A function with one loop after another, each with a hint not to unroll it."""
    hint = ", !llvm.loop !{0}"
    bodies = {
        "one block": f"br i1 %c, label %loop{{1}}, label %loop{{0}}{hint}",
        "test below": "br label %end{0}\nend{0}:\n"
        f"br i1 %c, label %loop{{0}}, label %loop{{1}}{hint}",
        "test above": "br i1 %c, label %end{0}, label %exit{0}\n"
        f"end{{0}}:\nbr label %loop{{0}}{hint}\nexit{{0}}:\nbr label %loop{{1}}",
    }
    lines = [f"define spir_func void @f({SLOT} %p, i1 %c) {{\nbr label %loop0"]
    for n, form in enumerate(forms):
        lines += [f"loop{n}:\nstore volatile i32 0, {SLOT} %p", bodies[form].format(n, n + 1)]
    lines += [f"loop{len(forms)}:\nret void\n}}", '!9 = !{!"llvm.loop.unroll.disable"}']
    return module("\n".join([*lines, *(f"!{n} = distinct !{{!{n}, !9}}" for n in range(3))]))


@pytest.mark.parametrize("reader", READERS[:2])
@pytest.mark.parametrize(
    ("forms", "kept"),
    [
        (["one block"], 0),
        (["test below"], 1),
        (["test below", "test below"], 0),
        (["test above", "test below", "test above"], 2),
    ],
)
def test_a_hint_on_unrolling_stays_where_it_is_valid(forms, kept, reader):
    assert disassemble(spirv_for(loops(*forms), reader)).count("DontUnroll") == kept


@each_reader
@pytest.mark.parametrize(
    ("cause", "text"),
    [
        ("leads back to its variable", f"@a = addrspace(1) global {SLOT} @a"),
        (
            "call to @g with other parameters",
            "declare void @g()\ndefine void @f() { call void @g(i32 1)\nret void }",
        ),
        (
            "blockaddress in @f",
            "define ptr @f() { br label %l\nl: ret ptr blockaddress(@f, %l) }",
        ),
        (
            "with varargs in @fprintf",
            "declare void @fprintf(...)\ndefine void @f() { call void (...) @fprintf()\nret void }",
        ),
        (
            "select of a large aggregate",
            "define [5000 x i8] @f(i1 %c, [5000 x i8] %a) {\n"
            "%s = select i1 %c, [5000 x i8] %a, [5000 x i8] zeroinitializer\nret [5000 x i8] %s }",
        ),
    ],
)
def test_it_is_refused(cause, text, reader):
    with pytest.raises(Refusal, match=cause):
        upgrade(module(text), Options(target=reader))


@each_reader
def test_saving_the_stack_needs_an_extension(reader):
    text = """define spir_func void @f() {
          %top = call ptr @llvm.stacksave.p0()
          call void @llvm.stackrestore.p0(ptr %top)
          ret void
        }"""
    result = llvm.migrated(module(text), target=reader)
    option = "--spirv-ext=+SPV_INTEL_variable_length_array"
    assert any(option in finding.message for finding in result.findings)
    assert "OpSaveMemoryINTEL" in disassemble(translate(result.data, reader, option))


@pytest.mark.parametrize("reader", READERS[:2])
@pytest.mark.parametrize(("operator", "is_kept"), [("DW_OP_plus", True), ("DW_OP_mul", False)])
def test_the_translator_gets_only_expressions_that_it_has(operator, is_kept, reader):
    expression = f"!DIExpression(DW_OP_constu, 3, {operator}, DW_OP_stack_value), !DILocation"
    text = typed('!DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)')
    text = text.replace(HOST, "").replace("!DIExpression(), !DILocation", expression)
    data = llvm.migrated(module(text), target=reader).data
    assert (operator in llvm.dis(data, 22)) == is_kept
    assert "DebugValue" in disassemble(translate(data, reader, is_checked=False))


SUM = "add (i64 ptrtoint (ptr addrspace(1) @g to i64), i64 8)"


@pytest.mark.parametrize("lengths", [*itertools.permutations(("0", "24", "undef", SUM), 3)])
def test_each_fill_keeps_its_own_length_among_its_likes(lengths):
    """The first of those that are alike is edited, and compiled code repeats that."""
    lengths = [*lengths, "40", *lengths]
    calls = (f"call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 {n}, i1 false)\n" for n in lengths)
    text = f"""target triple = "spir64"\n@g = addrspace(1) global i8 0
        define spir_func void @f(ptr %p) {{\n{"".join(calls)}ret void }}"""
    options = Options(target="llvm-spirv-19", select=["spirv-memset"])
    lines = llvm.dis(upgrade(llvm.assemble(text), options).data).splitlines()
    sums = [line.partition(" = add i64 ")[2].removesuffix(", 0") for line in lines]
    assert [n for n in sums if n] == [n for n in lengths if n not in ("0", "undef")]


@pytest.mark.parametrize("reader", ["llvm-spirv-15", "llvm-spirv-19"])
def test_a_group_size_with_fewer_axes_has_three(reader):
    source = """define spir_kernel void @k() !reqd_work_group_size !{i32 8, i32 2}
        !work_group_size_hint !{i32 4} { ret void }"""
    text = disassemble(spirv_for(llvm.assemble(llvm.SPIR + source, 19), reader))
    assert "LocalSize 8 2 1" in text
    assert "LocalSizeHint 4 1 1" in text
