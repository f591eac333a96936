"""Writes each target's first inputs below a directory: python -m tests.fuzz.seeds DIR"""

import os
import sys
import tempfile
from pathlib import Path

from formats.ir import BitcodeFile
from migrate import Options, upgrade
from tests import llvm
from tests.benchmarks.shapes import described_functions
from tests.formats.containers import samples
from tests.producers import compile_zig
from tests.rules import test_zig
from tests.rules.downgrade import computed, test_alike, test_bfloat, test_variables, test_verifier
from tests.rules.newer import test_debug_info as newer_debug_info
from tests.rules.newer import test_signatures
from tests.rules.newer import test_verifier as newer_verifier
from tests.rules.newer.test_kernel_calls import calling
from tests.rules.newer.test_layout import OLD_X86, field
from tests.spirv.test_code import allocas_among_records
from tests.tools import FROZEN, SOURCES, attempt, frozen

SMALL = 8000


def _modules():
    yield from (path.read_bytes() for path in FROZEN)
    for path in sorted(SOURCES.glob("nvvm/*.ll")):
        yield llvm.assemble(path.read_text(), 22 if path.name.startswith("new_") else 14)
    yield llvm.assemble((SOURCES / "spir/rare_sites.ll").read_text(), 22)
    for name in ("features.cl", "classes.clcpp", "plain.c"):
        for version in (14, 22):
            data = llvm.compile_spir(SOURCES / "spir" / name, version, "-g")
            yield from (data, upgrade(data, Options(address_map="amdgpu")).data)
    if root := os.environ.get("BCMIGRATE_REAL_INPUTS"):
        for path in sorted(Path(root, "llvm-compatibility").iterdir()):
            yield from [path.read_bytes()][: path.read_bytes().startswith(b"BC")]


def small_modules(*folders):
    """The cases that LLVM 22 can assemble into a few kilobytes."""
    for path in sorted(path for folder in folders for path in SOURCES.glob(f"{folder}/*.ll")):
        done = attempt(*llvm.command("llvm-as", 22), stdin=path.read_bytes())
        yield from [done.stdout][: 0 < len(done.stdout) < SMALL]


def _with_likes(*triples):
    """Only an instruction that comes again follows a recipe."""
    for triple in triples:
        yield llvm.assemble(triple + test_alike.function(0) + test_alike.DEBUG_INFO, 22)


def _for_later_verifiers():
    texts = [text for _, _, text in test_verifier.REFUSED]
    texts.append(f'@s = constant [1100 x i8] c"{"a" * 1100}" @p = global ptr @s')
    texts += map(test_verifier.unlocated_call, test_verifier.CALLEES)
    texts += (f"{llvm.NVPTX}@g = global {text}" for text in test_variables.VARIABLES)
    return [llvm.assemble(text, 22) for text in texts]


def _for_newer_readers():
    cases, debug = newer_verifier, newer_debug_info
    yield from (llvm.assemble(text, producer) for _, producer, _, text, _ in cases.REJECTED)
    texts = [f"{cases.GLOBALS}@x = global {value}" for _, value in cases.EXPRESSIONS[::3]]
    texts += [cases.loads("noalias", "!1", "!0"), cases.ASSUMPTIONS, cases.ADDRESSES]
    texts += [calling("spir_kernel"), cases.requiring(cases.AMDGPU, (8, 2))]
    texts += [OLD_X86 + field("{ i128, i8 }")]
    yield from (llvm.assemble(text, 16 if "ptr " in text else 11) for text in texts)
    yield from (debug.module(*case, v) for case in (debug.METHOD, debug.STRAY) for v in (7, 14))
    yield test_signatures.with_resource(20)
    yield test_signatures.storing("{ i64, i1 }", "match.all.sync.i64p", "i32", "i64")
    yield test_signatures.storing("i32", "ff2bf16x2.rn", "float", "float")


def _from_zig(scratch):
    """Its writer has records that LLVM's has not."""
    assembly = """fn g() callconv(.c) void {}
        export fn f() void { asm volatile ("call %[g]" :: [g] "X" (&g)); }"""
    for source in (test_zig.PACKED, test_zig.WIDE, assembly):
        (scratch / "a.zig").write_text(source)
        yield compile_zig(scratch / "a.zig", *test_zig.NVPTX, "-OReleaseFast", "-fstrip").data


def _arithmetic():
    """What GPU backends lack or get wrong."""
    codes = [*test_bfloat.CODE.values()][::2]
    for type, text in (
        ("i128", "%q = sdiv i128 %x, %y\n%f = sitofp i128 %q to half\n%r = fptoui half %f to i128"),
        ("half", "%q = frem half %x, %y\n%r = call half @llvm.canonicalize(half %q)"),
        ("i64", "%q = ashr i64 %x, 40\n%r = call i64 @llvm.fshl(i64 %q, i64 %q, i64 %y)"),
        ("float", "%p = fneg float %x\n%q = fadd float 1.0, %p\n%r = fdiv float %q, %y"),
        ("i64", "%p = or i64 %x, -4294967296\n%q = sdiv i64 %p, %y\n%r = urem i64 %q, %y"),
        (
            "<4 x i8>",
            "%i = extractelement <4 x i8> %y, i8 0\n%r = insertelement <4 x i8> %x, i8 1, i8 %i",
        ),
    ):
        codes.append(((type, type), type, text))
    texts = [test_bfloat.PASSING, *(computed.function(*code) for code in codes)]
    texts.append("define ptx_kernel void @k({i16, <2 x i8>} %pair) { ret void }")
    gpus = computed.NVPTX, computed.AMDGPU
    on_x86 = [computed.module(test_bfloat.X86, text, 23) for text in texts[:3]]
    return [*(computed.module(gpu, text) for gpu in gpus for text in texts), *on_x86]


def _containers(module, scratch):
    images = {"gfx90a": module}
    bundle, offload = samples.bundle(images, scratch), samples.offload_binary(images, scratch)
    objects = [
        samples.elf(".llvmbc", module, scratch),
        samples.elf(".llvm.offloading", offload, scratch),
    ]
    yield from (bundle, offload, *objects, samples.bundle(images, scratch, compressed=3))
    for kind in ("gnu", "bsd", "darwin", "coff"):
        yield samples.archive(
            [("a.o", module), ("a long member name.o", objects[0])], scratch, kind
        )


def main(root):
    modules = list(_modules())
    names = {
        symbol.name for data in modules for symbol in _symbols(data) if symbol.name[:2] == "_Z"
    }
    with tempfile.TemporaryDirectory() as scratch:
        nested = list(_containers(frozen("llvm-14/typed"), Path(scratch)))
        zig = list(_from_zig(Path(scratch)))
    likes = _with_likes(test_alike.HOST, test_alike.AMDGPU, llvm.NVPTX)
    newer = [*small_modules("downgrade", "libnvvm"), *likes, *_for_later_verifiers()]
    newer += [*_arithmetic(), *zig, llvm.assemble(described_functions(0.001), 22)]
    small = [data for data in modules if len(data) < SMALL]
    seeds = {
        **dict.fromkeys(("bitstream", "module"), modules),
        **dict.fromkeys(("renumbering", "editing"), small),
        **dict.fromkeys(("downgrading", "pointers"), newer),
        "newer": [*_for_newer_readers(), *zig],
        "spirv": [
            *small_modules("flat", "spir", "spirv"),
            *_with_likes(llvm.SPIR),
            llvm.assemble(allocas_among_records(), 22),
        ],
        "containers": nested,
        "mangling": [bytes(4) + name[2:].encode() for name in sorted(names)],
    }
    for target, inputs in seeds.items():
        (root / target).mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (root / target / f"seed-{number}").write_bytes(data)
            if target not in ("bitstream", "containers", "mangling"):
                (root / target / f"script-{number}").write_bytes(bytes([number % 256, 0, 0, 0, 0]))


def _symbols(data):
    return [
        symbol for module in BitcodeFile(data).modules if module.has_ir for symbol in module.symbols
    ]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
