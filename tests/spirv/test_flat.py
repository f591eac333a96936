"""Flat code becomes SPIR-V that computes what the host computes."""

from functools import cache
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from formats.errors import Refusal
from tests import llvm
from tests.spirv.tools import Rejected, disassemble, launch, translate
from tests.tools import SOURCES, run, sample, tool

FLAT = SOURCES / "flat"
READERS = ("llvm-spirv-19", "llc-spirv-22")
ITEMS = np.arange(8, dtype=np.int32)
# What each case leaves in a buffer that held ITEMS.
CASES = {
    "alloca": ITEMS + 2,
    "constant": 10 + ITEMS % 4 * 10,
    "global": 10 + ITEMS % 4 * 10,
    "named": ITEMS + 5,
    "param": ITEMS * 0 + 7,
}


def spirv(bitcode, reader, **options):
    options = {"from_map": "flat", **options}
    return translate(llvm.migrated(bitcode, target=reader, **options).data, reader)


def compiled(name, version, *options, target="spir64"):
    plain = ["-w", "-fno-exceptions", "-fno-builtin-strlen"]
    return run(
        *(tool("clang", version), f"--target={target}", *plain, *options),
        *("-c", "-emit-llvm", FLAT / name, "-o", "-"),
    )


@cache
def on_host(name, *options):
    with TemporaryDirectory() as scratch:
        plain = ["-w", "-fno-exceptions", "-DHOST", *options]
        run(tool("clang", 19), *plain, FLAT / name, "-o", f"{scratch}/host")
        return [int(word) for word in run(f"{scratch}/host").split()]


def on_device(module, runtime="pocl"):
    buffers = np.zeros(256, np.int32), np.arange(64, dtype=np.int32) ** 2 % 23
    return [*np.concatenate(launch(module, "k", *buffers, size=(8,), runtime=runtime))]


def only(*checks):
    return "-DCHECKS=" + " ".join(f"RUN({check})" for check in checks)


@pytest.mark.parametrize(
    ("name", "from_map", "reader", "runtime"),
    sample([*product(CASES, ["flat", None], READERS, ["pocl", "intel"])], 7),
)
def test_a_small_case_runs_with_the_flag_and_without(name, from_map, reader, runtime):
    module = spirv(llvm.case(f"flat/{name}.ll"), reader, from_map=from_map)
    assert [*launch(module, "k", ITEMS, size=(8,), runtime=runtime)[0]] == [*CASES[name]]


@pytest.mark.parametrize(("reader", "runtime"), sample([*product(READERS, ["pocl", "intel"])], 3))
def test_a_kernel_takes_a_struct_by_value(reader, runtime):
    module, struct = spirv(llvm.case("flat/byval.ll"), reader), np.int32([1, 2, 3, 4]).tobytes()
    assert launch(module, "k", np.int32([0]), struct, size=(1,), runtime=runtime)[0] == 3


@pytest.mark.parametrize(
    ("name", "version", "level", "reader"),
    sample([*product(["pointers.c", "objects.cpp"], [22, 14, 15, 19], ["-O0", "-O2"], READERS)], 5),
)
def test_c_and_cxx_give_the_hosts_numbers(name, version, level, reader):
    module = spirv(compiled(name, version, level), reader, kernel="k")
    assert on_device(module) == on_host(name)


@pytest.mark.parametrize(
    ("version", "level", "reader"), sample([*product([22, 14, 15, 19], ["-O0", "-O2"], READERS)], 9)
)
def test_cxx_with_globals_and_a_builtin(version, level, reader):
    def made(x):
        return 15 + x

    owns = [10 * (i % 4 + 1) + 5 + i * 125 % 100 for i in range(8)]
    module = spirv(compiled("real.cpp", version, level), reader, kernel="k")
    (out,) = launch(module, "k", ITEMS, size=(8,))
    assert [*out] == [made(i) + owns[i] + made(1) + i for i in range(8)]


@pytest.mark.parametrize("reader", sample(READERS, 2))
def test_code_for_a_hosts_triple(reader):
    module = spirv(
        compiled("objects.cpp", 19, "-O2", target="x86_64-linux-gnu"), reader, kernel="k"
    )
    assert on_device(module) == on_host("objects.cpp")


@pytest.mark.parametrize(("version", "level"), sample([*product([22, 14], ["-O2", "-O0"])], 4))
def test_addresses_in_initialisers(version, level):
    checks = only("mutable_addresses", "inner_addresses", "by_value", "copies")
    bitcode = compiled("pointers.c", version, level, checks)
    module = spirv(bitcode, "llvm-spirv-19", kernel="k")
    assert on_device(module, "intel") == on_host("pointers.c", checks)
    with pytest.raises(Refusal, match="address inside @primes in @rows"):
        spirv(bitcode, "llc-spirv-22", kernel="k")


@pytest.mark.parametrize("reader", READERS)
def test_a_kernel_from_mlir(reader):
    passes = "--convert-gpu-to-nvvm", "--reconcile-unrealized-casts"
    lowered = run(tool("mlir-opt", 16), FLAT / "gpu.mlir", *passes).strip().splitlines()
    inner = b"\n".join([b"module {", *lowered[2:-1]])
    text = run(tool("mlir-translate", 16), "--mlir-to-llvmir", stdin=inner).decode()
    module = spirv(llvm.assemble(text, 16), reader)
    _, out = launch(module, "k", ITEMS, ITEMS.copy(), *np.int64([0, 8, 1]), size=(1,))
    assert [*out] == [0, 20, *ITEMS[2:]]


@pytest.mark.parametrize("version", sample([19, 14, 22], 3))
def test_a_library_and_its_user_link_after_migrating_apart(version, tmp_path):
    parts = compiled("split_lib.c", version, "-O2"), llvm.case("flat/split_user.ll")
    moved = [llvm.migrated(part, from_map="flat", target=READERS[0]).data for part in parts]
    joined = translate(llvm.link(moved, 19, tmp_path), READERS[0])
    assert [*launch(joined, "k", ITEMS, size=(8,))[0]] == [42] * 8


@pytest.mark.parametrize("reader", READERS)
def test_a_kernel_that_is_called_with_private_memory(reader):
    text = """
    define spir_func void @k(ptr %p) noinline { store i32 7, ptr %p  ret void }
    define spir_func void @outer(ptr %out) {
      %own = alloca i32
      call spir_func void @k(ptr %own)
      %n = load i32, ptr %own
      %m = add i32 %n, 1
      store i32 %m, ptr %out
      ret void
    }"""
    module = spirv(llvm.assemble(llvm.SPIR + text), reader, kernel=["k", "outer"])
    assert [launch(module, k, np.int32([0]), size=(1,))[0] for k in ("k", "outer")] == [7, 8]


@pytest.mark.parametrize("version", [14, 22])
def test_printf_gets_its_strings_in_constant_memory(version):
    bitcode = compiled("printf.c", version, "-O0")
    assert " printf " in disassemble(spirv(bitcode, READERS[0], kernel="k"))
    with pytest.raises(Rejected):
        translate(bitcode, READERS[0])


def test_an_alias_of_a_variable_is_no_copy():
    text = """@a = global i32 1
    @b = internal alias i32, ptr @a
    define spir_kernel void @k(ptr %out) {
      store i32 5, ptr @b
      %n = load i32, ptr @a
      store i32 %n, ptr %out
      ret void
    }"""
    module = spirv(llvm.assemble(llvm.SPIR + text), READERS[0])
    assert launch(module, "k", np.int32([0]), size=(1,))[0] == 5
