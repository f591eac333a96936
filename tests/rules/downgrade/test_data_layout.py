"""The layout is the one that the target's clang writes, and no field moves."""

import re

import pytest

from formats.ir import BitcodeFile
from tests.llvm import assemble, case, dis
from tests.rules.downgrade.gpu import SOME_OLD_TARGETS, TARGETS, clang, down, refusal
from tests.tools import run, tool

TRIPLES = [
    "x86_64-linux-gnu",
    "i386-linux-gnu",
    "i686-pc-windows-msvc",
    "aarch64-linux-gnu",
    "aarch64-pc-windows-msvc",
    "nvptx64-nvidia-cuda",
    "nvptx-nvidia-cuda",
    "amdgcn-amd-amdhsa",
    "r600",
    "spir",
    "spir64",
    "spirv64",
    "wasm32",
    "riscv64-linux-gnu",
    "powerpc64le-linux-gnu",
    "powerpc64-ibm-aix",
    "s390x-linux-gnu",
    "mips64el-linux-gnu",
]
X86 = """
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
"""  # noqa: E501
WIDE = r"""
int printf(const char *, ...);
typedef unsigned __int128 wide;
struct S { char tag; wide value; short tail; };
struct T { int n; struct S rows[3]; wide pair[2]; };
struct T table = {7, {{1, (wide)3 << 70, 4}, {5, 6, 7}}, {8, (wide)9 << 64}};
struct T zeros;
wide *inside = &table.rows[1].value;
__attribute__((noinline)) struct S twice(int pad, struct S s) { s.value *= 2 + pad; return s; }
__attribute__((noinline)) wide sum(wide a, wide b, wide c, wide d) { return a + b * c + d; }
static void dump(const void *p, int n) { while (n--) printf("%02x", ((unsigned char *)p)[n]); }
int main(int argc, char **argv) {
  struct T local = table;
  wide product;
  local.rows[argc + 1] = twice(argc, table.rows[0]);
  zeros.rows[2].tail = __builtin_mul_overflow(*inside, local.pair[argc], &product);
  zeros.pair[argc] = sum(product, local.rows[2].value, 3, 5);
  dump(&table, sizeof table), dump(&zeros, sizeof zeros);
  printf(" %td %d\n", (char *)&local.rows[argc].tail - (char *)&local, local.rows[2].tail);
}
"""


def layout(data):
    return BitcodeFile(data).modules[0].layout.string


def clang_layout(triple, version):
    words = ["-cc1", "-triple", triple, "-emit-llvm-bc", "-", "-o", "-"]
    return run(tool("clang", version), *words, stdin=b"")


@pytest.mark.parametrize("triple", TRIPLES)
def test_the_layout_becomes_that_of_the_targets_clang(triple):
    newest = clang_layout(triple, 23)
    for release in TARGETS:
        result = down(newest, release, select=["downgrade-data-layout"])
        assert layout(result.data) == layout(clang_layout(triple, release)), release


@pytest.mark.parametrize(
    "triple",
    [
        *("x86_64-linux-gnu", "i686-pc-windows-msvc", "aarch64-linux-gnu", "armv7-linux-gnueabihf"),
        *("nvptx64", "amdgcn-amd-amdhsa", "r600", "wasm32", "powerpc64le-linux-gnu", "bpfel"),
    ],
)
def test_the_layout_becomes_that_of_an_old_backend(triple):
    newest = clang_layout(triple, 23)
    for release in SOME_OLD_TARGETS:
        first_pass = "-stop-after=pre-isel-intrinsic-lowering"
        own = run(tool("llc", release), f"-mtriple={triple}", first_pass, stdin=b"").decode()
        result = down(newest, release, select=["downgrade-data-layout"])
        assert f'datalayout = "{layout(result.data)}"' in own, release


def output(data, release, tmp_path):
    options = ["-relocation-model=pic", "-filetype=obj", "-o", tmp_path / "a.o"]
    run(tool("llc", release), *options, stdin=data)
    run(tool("cc"), tmp_path / "a.o", "-o", tmp_path / "a")
    return run(tmp_path / "a")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_structs_with_i128_keep_their_fields(level, tmp_path):
    data = clang(WIDE, 22, level)
    expected = output(data, 22, tmp_path)
    for release in (15, 17):
        assert output(down(data, release).data, release, tmp_path) == expected


def test_the_padded_case_returns_zero(tmp_path):
    data = case("downgrade/layout-i128.ll", 22)
    assert "[0 x" not in dis(down(data, 18).data, 18)
    assert output(down(data, 17).data, 17, tmp_path) == b""


def test_what_took_its_alignment_from_its_type_keeps_it():
    data = assemble(X86 + "@v = global i128 1\ndeclare void @f(ptr byval({ i128 }))", 22)
    text = dis(down(data, 17).data, 17)
    assert "@v = global i128 1, align 16" in text
    assert "byval({ { i128, [0 x <16 x i8>] } })" in text


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("%v = load { i8, i128 }, ptr %p", "layout of a type.* by a load in @f"),
        ("store { i128, i8 } zeroinitializer, ptr %p", "layout of a type.* by a store in @f"),
        ("call void %p(i64 0, i64 0, i64 0, i64 0, i64 0, i128 1)", "argument of type i128"),
        ("call void (...) @g(i128 0, i128 0, i128 0, i64 0, i128 1)", "argument of type i128"),
    ],
)
def test_what_cannot_be_padded_is_refused(code, cause):
    text = f"declare void @g(...)\ndefine void @f(ptr %p) {{\n{code}\nret void\n}}"
    data = assemble(X86 + text, 22)
    down(data, 18)
    assert re.search(rf"{cause}.*\(needs LLVM 18\)", refusal(data, 17))


def test_a_function_of_the_module_alone_may_take_an_i128_anywhere():
    own = X86 + "define internal void @f(i64, i64, i64, i64, i64, i128) {\nret void\n}\n"
    down(assemble(own, 22), 17)
    handed_out = assemble(own + "@callback = global ptr @f", 22)
    assert "type i128, which would be passed elsewhere in @f" in refusal(handed_out, 17)


@pytest.mark.parametrize(
    ("triple", "space", "oldest"),
    [
        ("nvptx64-nvidia-cuda", 6, 21),
        ("nvptx64-nvidia-cuda", 7, 21),
        ("amdgcn-amd-amdhsa", 8, 17),
        ("amdgcn-amd-amdhsa", 9, 18),
        ("aarch64-linux-gnu", 270, 20),
    ],
)
def test_a_space_that_the_backend_lacks_is_refused(triple, space, oldest):
    head = f'target datalayout = "{layout(clang_layout(triple, 22))}"\ntarget triple = "{triple}"\n'
    data = assemble(f"{head}declare void @f(ptr addrspace({space}))", 22)
    down(data, oldest)
    assert f"address space {space} (needs LLVM {oldest})" in refusal(data, oldest - 1)


def test_names_and_flags_of_spaces_go_unless_they_matter():
    head = (
        'target datalayout = "e-pz1(global):32:32-pu2:64:64-po3:32:32-pe4:128:128:128:64-A5-P1"\n'
    )
    data = assemble(head + "@v = addrspace(1) global i8 0", 23)
    assert '"e-p1(global):32:32-pu2:64:64-p3:32:32-pe4:' in dis(down(data, 22).data, 22)
    older = '"e-p1:32:32-p2:64:64-p3:32:32-p4:128:128:128:64-A5-P1"'
    assert older in dis(down(data, 21).data, 21)
    for space, oldest in ((2, 22), (3, 23), (4, 22)):
        used = assemble(f"{head}@v = addrspace({space}) global i8 0", 23)
        assert re.search(rf"address space {space}, .*LLVM {oldest}", refusal(used, oldest - 1))
