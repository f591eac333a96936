"""What a call passes arrives, and an initialiser holds its address, when the PTX is run."""

import re

import pytest

from tests import llvm, ptx
from tests.rules.downgrade.computed import NVPTX, module
from tests.rules.downgrade.gpu import CUDA, clang, down, llc, warning_names
from tests.rules.libnvvm import compilers
from tests.rules.libnvvm.compilers import LEGACY, MODERN

RULE, A = "downgrade-aggregates", 0x01020304
PACKED = """
#define DEVICE __attribute__((device, noinline))
struct __attribute__((packed)) Record { char tag; int value; short rest[2]; };
struct Outer { double first; Record records[2]; };
DEVICE Record make(int a) { return {7, a, {1, 2}}; }
DEVICE int take(Record r) { return r.tag + r.value + r.rest[1]; }
DEVICE Outer wrap(Record r, int a) { return {0.5, {make(-a), r}}; }
DEVICE int unwrap(Outer o) { return take(o.records[1]) * int(4 * o.first) + o.records[0].value; }
__attribute__((device)) int (*volatile pointer)(Outer) = unwrap;
extern "C" __attribute__((global)) void k(int *out, int a) { *out = pointer(wrap(make(a), a)); }
"""
PACKED_RESULT = 2 * (7 + A + 2) - A


def computed(assembly):
    return ptx.result("k", ptx.kernels(assembly)["k"], A)


def on_llc(data, target, optimised=False, **options):
    data = down(data, target, **options).data
    return llc(llvm.opt(data, target, "-O2") if optimised else data, target, "-mcpu=sm_70")


def on_libnvvm(data, target, **options):
    data = llvm.migrated(data, target=target, **options).data
    return {computed(compilers.ptx(data, target, one)) for one in compilers.RELEASES[target]}


def sizes(assembly):
    functions = ptx.kernels(assembly)["k"].functions.items()
    return {n: [v.width * v.length for v in (*f.results, *f.parameters)] for n, f in functions}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("producer", "target"), [(22, 18), (22, 16), (22, 12), (22, 7), (14, 11)])
def test_clangs_packed_structs_arrive(producer, target, level):
    data = clang(PACKED, producer, f"{CUDA} {level}")
    assembly, before = on_llc(data, target), on_llc(data, target, ignore=[RULE])
    assert "misaligned" in computed(before)
    assert computed(assembly) == computed(on_llc(data, target, optimised=True)) == PACKED_RESULT
    assert sizes(assembly) == sizes(before)


@pytest.mark.parametrize("producer", [14, 22])
def test_clangs_packed_structs_arrive_with_the_legacy_libnvvm(producer):
    data = clang(PACKED, producer, f"{CUDA} -O2")
    assert on_libnvvm(data, LEGACY) == {PACKED_RESULT} != on_libnvvm(data, LEGACY, ignore=[RULE])


@pytest.mark.parametrize(("producer", "target"), [(22, 19), (18, 18)])
def test_a_later_backend_and_the_modules_own_get_the_packed_struct(producer, target):
    result = down(clang(PACKED, producer, f"{CUDA} -O2"), target)
    assert RULE not in {finding.rule for finding in result.findings}


def passing(type, path, how):
    """A kernel that hands `%a` to a function, or gets it back, in one field of the type."""
    field = re.findall(r"i\d+", type)[0 if path.endswith("0") else -1]
    there, back = ("zext", "trunc") if int(field[1:]) > 32 else ("trunc", "zext")
    there, back = ("bitcast",) * 2 if field == "i32" else (there, back)
    put = f"""%b = xor i32 %a, 1\n%f = {there} i32 %b to {field}
        %v = insertvalue {type} zeroinitializer, {field} %f, {path}"""
    get = f"%g = extractvalue {type} %w, {path}\n%r = {back} {field} %g to i32"
    signature, body, caller = {
        "argument": (
            f"i32 @f({type} noundef %w)",
            f"{get}\nret i32 %r",
            f"{put}\n%r = call i32 @f({type} noundef %v)",
        ),
        "result": (
            f"{type} @f(i32 %a)",
            f"{put}\nret {type} %v",
            f"%w = call {type} @f(i32 %a)\n{get}",
        ),
        "copy": (
            f"i32 @f(ptr byval({type}) %p)",
            f"%w = load {type}, ptr %p\n{get}\nret i32 %r",
            f"{put}\n%p = alloca {type}\nstore {type} %v, ptr %p\n"
            f"%r = call i32 @f(ptr byval({type}) %p)",
        ),
    }[how]
    kernel = f"define ptx_kernel void @k(ptr %out, i32 %a) {{\n{caller}\nstore i32 %r, ptr %out"
    return module(NVPTX, f"define {signature} noinline {{\n{body} }}\n{kernel}\nret void }}")


@pytest.mark.parametrize("how", ["argument", "result", "copy"])
@pytest.mark.parametrize(
    ("type", "path", "target"),
    [
        ("<{i8, i32}>", "1", 18),
        ("[2 x <{i32, i8}>]", "1, 0", 13),
        ("[2 x i128]", "1", 19),
        ("[2 x i128]", "1", 17),
        ("{i8, i128}", "1", 7),
    ],
)
def test_a_field_arrives(type, path, target, how):
    for optimised in (False, True):
        assert computed(on_llc(passing(type, path, how), target, optimised)) == A ^ 1


@pytest.mark.parametrize("how", ["argument", "result", "copy"])
def test_an_array_of_i128_arrives_with_the_legacy_libnvvm(how):
    assert on_libnvvm(passing("[2 x i128]", "1", how), LEGACY) == {A ^ 1}


def test_what_was_padding_may_be_undefined():
    text = llvm.dis(down(passing("<{i8, {i8, i32}}>", "1, 1", "argument"), 18).data, 18)
    assert "@f([9 x i8] %" in text
    assert "noundef" not in text


@pytest.mark.parametrize(("type", "target"), [("<{i32, i8}>", 18), ("{i8, i128}", 8)])
def test_a_type_that_is_passed_well_stays(type, target):
    result = down(passing(type, "1", "argument"), target)
    assert RULE not in {finding.rule for finding in result.findings}


def test_a_boolean_in_a_copy_is_1():
    data = passing("{double, i1}", "1", "copy")
    assert computed(on_llc(data, 21)) == 1 != computed(on_llc(data, 21, ignore=[RULE]))
    assert on_libnvvm(data, MODERN) == {1} != on_libnvvm(data, MODERN, ignore=[RULE])


def test_a_constant_bfloat_arrives_with_libnvvm():
    text = """define i32 @f(bfloat nofpclass(nan) %x) noinline optnone {
          %bits = bitcast bfloat %x to i16\n%r = zext i16 %bits to i32\nret i32 %r }
        define ptx_kernel void @k(ptr %out, i32 %a) {
          %r = call i32 @f(bfloat nofpclass(nan) 4.0)\nstore i32 %r, ptr %out\nret void }"""
    data = module(NVPTX, text)
    assert (
        on_libnvvm(data, MODERN) == {0x4080} != on_libnvvm(data, MODERN, ignore=["libnvvm-halves"])
    )
    assert sizes(compilers.each_ptx(data, MODERN)[0]) == sizes(on_llc(data, 22))


@pytest.mark.parametrize(("target", "warns"), [("llvm-21", 1), (MODERN, 1), ("llvm-17", 0)])
def test_a_call_that_passes_a_pair_of_bytes_gets_a_warning(target, warns):
    declaration = "declare void @f(<2 x i8>)\n"
    call = "define void @g() {\ncall void @f(<2 x i8> splat (i8 1))\nret void }"
    for text, count in ((declaration + call, warns), (declaration, 0)):
        result = llvm.migrated(module(NVPTX, text), target=target)
        assert warning_names(result) == {*["miscompiled"] * count}


ADDRESSES = """
__attribute__((device)) int table[4] = {1, 20, 300, 4000};
__attribute__((constant)) int fixed[2] = {5, 50000};
__attribute__((device)) int *third = &table[2], *second = fixed + 1;
__attribute__((device)) long last = (long)&table[3];
extern "C" __attribute__((global)) void k(int *out, int) { *out = *third + *second + *(int *)last; }
"""


@pytest.mark.parametrize("target", [7, 14, 15, 16])
def test_a_variable_that_is_an_address_with_an_offset(target):
    data = clang(ADDRESSES, 22, f"{CUDA} -O1")
    assert computed(on_llc(data, target)) == 54300
    rules = {finding.rule for finding in down(data, target).findings}
    assert ("downgrade-variables" in rules) == (target < 16)


COPIES = """
struct Large { short numbers[20]; };
__attribute__((device)) Large from = {{1, 2, 3}}, to;
extern "C" __attribute__((global)) void k(int *out, int a) {
  to = from;
  *out = to.numbers[a & 2 ^ 2];
}
"""


@pytest.mark.parametrize("level", ["-Os", "-Oz"])
@pytest.mark.parametrize("target", [7, 17, 18])
def test_a_struct_is_copied_in_code_that_is_optimised_for_size(target, level):
    data = clang(COPIES, 22, f"{CUDA} {level}")
    assert computed(on_llc(data, target)) == 3
    assert ("optsize" in llvm.dis(down(data, target).data, target)) == (target == 18)
