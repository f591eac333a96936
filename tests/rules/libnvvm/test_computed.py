"""What each libNVVM's PTX computes, once its optimiser has had the code."""

import pytest

from tests import llvm, ptx, random_code
from tests.rules.downgrade.gpu import CUDA, clang
from tests.rules.libnvvm import compilers
from tests.rules.libnvvm.compilers import LEGACY, TARGETS

MENDING = ["downgrade-miscompiled", "downgrade-lanes"]


def results(codes, target, inputs, producer=22, **options):
    kernels = (random_code.kernel(code, f"k{n}") for n, code in enumerate(codes))
    data = llvm.assemble(llvm.NVPTX + "".join(kernels), producer if producer >= 15 else 22)
    if producer < 15:  # That release cannot read the text.
        data = llvm.migrated(data, target=f"llvm-{producer}", ignore=MENDING).data
    return results_of(data, target, inputs, **options)


def results_of(data, target, inputs, **options):
    """For each release, what every kernel makes of every input."""
    migrated = llvm.migrated(data, target=target, **options).data
    for release in compilers.RELEASES[target]:
        kernels = ptx.kernels(compilers.ptx(migrated, target, release)).items()
        yield [ptx.result(*kernel, *row) for row in inputs for kernel in kernels]


def check(code, a, b, wanted, rule, producer=22):
    """It also shows the fault itself."""
    assert {value for (value,) in results([code], LEGACY, [(a, b)], producer)} == {wanted}
    assert [wanted] not in results([code], LEGACY, [(a, b)], producer, ignore=[rule])


@pytest.mark.parametrize("target", TARGETS)
def test_random_code_computes_the_same(target, tmp_path):
    codes = [random_code.code(f"{target} {n}", widths=random_code.WIDTHS[1:]) for n in range(150)]
    wanted = random_code.printed(random_code.program(codes), 22, tmp_path)
    for found in results(codes, target, random_code.INPUTS):
        assert found == wanted


def moved_to_a_longer_vector(type, operation):
    """The result is lane 1 of the operation on `%pair`, plus 9 from a vector that it went into."""
    return f"""%x = trunc i32 %b to {type}
        %pair = insertelement <2 x {type}> splat ({type} 950), {type} %x, i32 1
        %done = {operation}\n%lane = extractelement <2 x {type}> %done, i32 1
        %four = insertelement <4 x {type}> splat ({type} 3), {type} %lane, i32 1
        %bytes = trunc <4 x {type}> %four to <4 x i8>\n%squares = mul <4 x i8> %bytes, %bytes
        %nine = extractelement <4 x i8> %squares, i32 0\n%y = zext i8 %nine to i32
        %again = extractelement <2 x {type}> %done, i32 1\n%z = sext {type} %again to i32
        %r = add i32 %y, %z"""


@pytest.mark.parametrize("producer", [7, 22])
@pytest.mark.parametrize(
    ("opcode", "wanted"), [("udiv", 5948), ("sdiv", -9), ("urem", 8), ("srem", -1)]
)
def test_a_division_of_a_vector_stays_defined(opcode, wanted, producer):
    code = moved_to_a_longer_vector("i16", f"{opcode} <2 x i16> %pair, splat (i16 11)")
    check(code, 0, -100, wanted + 9, "downgrade-miscompiled", producer)


def test_a_remainder_that_a_lowering_adds_stays_defined():
    operands = "<2 x i12> splat (i12 0), <2 x i12> splat (i12 -1), <2 x i12> %pair"
    code = moved_to_a_longer_vector("i12", f"call <2 x i12> @llvm.fshl({operands})")
    assert {value for (value,) in results([code], LEGACY, [(0, 17)])} == {31 + 9}


@pytest.mark.parametrize("producer", [7, 15, 22])
@pytest.mark.parametrize(
    ("narrow", "cast", "wanted"),
    [("i12", "sext", -3), ("i12", "zext", 4093), ("i33", "trunc", -3), ("i1", "sext", -1)],
)
def test_a_variable_index_into_a_cast_of_packed_lanes(narrow, cast, wanted, producer):
    code = f"""%x = sext i32 %b to i64\n%part = trunc i64 %x to {narrow}
        %packed = insertelement <4 x {narrow}> zeroinitializer, {narrow} %part, i32 1
        %words = {cast} <4 x {narrow}> %packed to <4 x i32>
        %r = extractelement <4 x i32> %words, i32 %a"""
    check(code, 1, -3, wanted, "downgrade-lanes", producer)


@pytest.mark.parametrize("version", [15, 22])
def test_clangs_vectors_are_divided_compared_and_indexed(version):
    source = """typedef int int4 __attribute__((ext_vector_type(4)));
        extern "C" __attribute__((global)) void k(int *out, int a, int b) {
        int4 x = {a, b, a + b, a - b}, quotients = x / int4{3, 5, 7, 11}, less = x < 0;
        *out = quotients[a & 3] * 10 + less[b & 3]; }"""
    data = clang(source, version, f"{CUDA} -O2")
    for found in results_of(data, LEGACY, [(1, -99), (3, -98), (2, 40)]):
        assert found == [-191, 89, 60]
