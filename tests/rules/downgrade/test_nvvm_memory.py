"""`memmove` and `va_start` from clang, with their PTX run."""

import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.rules.downgrade.computed import AMDGPU, NVPTX, compiled, module
from tests.rules.downgrade.gpu import CUDA, clang, down, refusal
from tests.rules.downgrade.test_aggregates import A, computed, on_libnvvm, on_llc
from tests.rules.libnvvm.compilers import TARGETS

RULE = "downgrade-nvvm-memory"
SOURCE = """
__attribute__((shared)) char shared[200];
__attribute__((device, noinline)) void fill(char *p) { for (int i = 0; i < 200; i++) p[i] = i / 2; }
__attribute__((device, noinline)) int sum(char *p) {
  int total = 0;
  for (int i = 0; i < 200; i++) total += i * p[i];
  return total;
}
extern "C" __attribute__((global)) void k(int *out, int a) {
  alignas(8) char local[200];
  fill(BYTES);
  __builtin_memmove(BYTES + TO, BYTES + FROM, LENGTH);
  *out = sum(BYTES);
}
"""


def moved(to, source, length, place="local", producer=22):
    """The module, and its result."""
    names = f"-DTO={to} -DFROM={source} -DLENGTH={length} -DBYTES={place}"
    data, count = [i // 2 for i in range(200)], eval(str(length), {"a": A})
    data[to : to + count] = data[source : source + count]
    return clang(SOURCE, producer, f"{CUDA} -O2 {names}"), sum(i * n for i, n in enumerate(data))


MOVES = [(8, 0, 150), (0, 8, 150), (8, 0, 127), (3, 0, "a%200"), (0, 3, "a%200"), (3, 0, "a%4")]


@pytest.mark.parametrize("target", [7, 15, 18, 19])
@pytest.mark.parametrize("place", ["local", "shared"])
@pytest.mark.parametrize("move", MOVES)
def test_bytes_are_moved_over_themselves(move, place, target):
    data, wanted = moved(*move, place)
    assert computed(on_llc(data, target)) == computed(on_llc(data, target, True)) == wanted


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("producer", [14, 22])
@pytest.mark.parametrize("move", MOVES)
def test_bytes_are_moved_over_themselves_with_libnvvm(move, producer, target):
    data, wanted = moved(*move, producer=producer)
    assert on_libnvvm(data, target) == {wanted}


def test_the_backends_alone_get_it_wrong():
    data, wanted = moved(8, 0, 150)
    assert computed(on_llc(data, 17, ignore=[RULE])) != wanted
    assert all(on_libnvvm(data, target, ignore=[RULE]) != {wanted} for target in TARGETS)


@pytest.mark.parametrize(("length", "target"), [(127, 18), (150, 19)])
def test_a_short_move_and_a_later_backend_keep_the_intrinsic(length, target):
    assert "llvm.memmove" in llvm.dis(down(moved(8, 0, length)[0], target).data, target)


VARIADIC = """
__attribute__((device)) int first(int n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  return __builtin_va_arg(list, int);
}
"""


def test_clangs_own_reading_of_varargs_is_refused():
    data = clang(VARIADIC, 22, f"{CUDA} -O1")
    down(data, 19)
    assert "llvm.va_start in @_Z5firstiz (needs LLVM 19)" in refusal(data, 18)
    for target in TARGETS:
        with pytest.raises(Refusal, match=r"llvm\.va_start"):
            upgrade(data, Options(target=target))


READERS = """
define i32 @by_instruction(i32 %n, ...) {
  %list = alloca ptr
  %copy = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  %first = va_arg ptr %list, i32
  SECOND
  call void @llvm.va_end.p0(ptr %list)
  ret i32 %first
}
declare void @hands_on(ptr)
"""


@pytest.mark.parametrize("target", TARGETS)
def test_libnvvm_takes_a_list_that_only_va_arg_reads(target):
    data = module(NVPTX, READERS.replace("SECOND", "va_arg ptr %copy, i32"))
    assert "va_arg" in llvm.dis(upgrade(data, Options(target=target)).data)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "second", ["load ptr, ptr %list", "load ptr, ptr %copy", "call void @hands_on(ptr %list)"]
)
def test_a_va_arg_does_not_excuse_other_readers_of_the_list(second, target):
    with pytest.raises(Refusal, match=r"llvm\.va_start"):
        upgrade(module(NVPTX, READERS.replace("SECOND", second)), Options(target=target))


@pytest.mark.parametrize("target", [7, 11, 16])
@pytest.mark.parametrize("spaces", [(3, 0), (0, 5), (1, 4)])
def test_amdgpu_compiles_the_same_loop_between_its_spaces(spaces, target):
    operands = "ptr addrspace({}) %to, ptr addrspace({}) %from, i64 %n".format(*spaces)
    text = f"define void @f({operands}) {{\ncall void @llvm.memmove({operands}, i1 0)\nret void }}"
    assert "_load_ubyte" in compiled(module(AMDGPU, text), AMDGPU, target)
