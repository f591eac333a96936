"""Zig has a writer of its own. Its modules have to fare as those of the LLVM that it ships with."""

import re

import pytest

from formats.ir import BitcodeFile
from tests import llvm
from tests.producers import compile_zig
from tests.rules.libnvvm import compilers

NVPTX = "-target", "nvptx64-cuda", "-mcpu", "sm_80"
AMDGPU = "-target", "amdgcn-amdhsa", "-mcpu", "gfx900"
HOST = "-target", "x86_64-linux"
PACKED = """
const Odd = extern struct { tag: u8, value: f32 align(1) };
noinline fn bumped(odd: Odd) callconv(.c) Odd { return .{ .tag = 1, .value = odd.value + 1 }; }
export fn k(out: [*]addrspace(.global) f32) callconv(.kernel) void {
    out[0] = bumped(.{ .tag = 2, .value = out[0] }).value;
}"""
WIDE = """
export fn k(out: [*]addrspace(.global) u128) callconv(.kernel) void {
    out[0] = 0xFFFF_FFFF_FFFF_FFFE;
}"""


@pytest.fixture
def build(tmp_path):
    def compiled(source, *target):
        (tmp_path / "a.zig").write_text(source)
        return compile_zig(tmp_path / "a.zig", *target, "-OReleaseFast", "-fstrip")

    return compiled


def code(data, release):
    """With the data layout. The order of a block's predecessors is in a comment."""
    return re.sub(r";.*", "", llvm.dis(data, release))


@pytest.mark.parametrize("release", [15, 18, 20, 22])
@pytest.mark.parametrize("target", [NVPTX, AMDGPU], ids=["nvptx", "amdgpu"])
def test_it_comes_out_as_its_own_llvms_rewrite_of_it_does(build, target, release):
    data, own = build(PACKED, *target)
    ours, theirs = (
        llvm.migrated(each, target=f"llvm-{release}") for each in (data, llvm.opt(data, own))
    )
    assert llvm.warnings(ours) == llvm.warnings(theirs)
    assert code(ours.data, release) == code(theirs.data, release)
    passes_bytes = any(finding.rule == "downgrade-aggregates" for finding in ours.findings)
    assert passes_bytes == (target is NVPTX and release <= 18)


@pytest.mark.parametrize("via", [[], [14]])
@pytest.mark.parametrize("release", [21, 22, 23])
def test_a_wide_constant_keeps_its_value(build, release, via):
    data = build(WIDE, *NVPTX).data
    assert "store i128 -2," in llvm.dis(data, 22)
    for step in (*via, release):
        data = llvm.migrated(data, target=f"llvm-{step}").data
    assert f"store i128 {2**64 - 2}," in llvm.dis(data, release)


@pytest.mark.parametrize("target", compilers.TARGETS)
def test_so_it_does_in_every_libnvvm(build, target):
    for text in compilers.each_ptx(build(WIDE, *NVPTX).data, target):
        assert set(re.findall(r"[ {](-\d+)[;,}]", text)) == {"-2"}


def test_a_call_through_a_constant_pointer_is_a_call_of_the_function(build):
    source = """noinline fn twice(x: u32) callconv(.c) u32 { return 2 * x; }
        export fn f(x: u32) u32 {
            const any: *const anyopaque = &twice;
            const pointer: *const fn (u32) callconv(.c) u32 = @ptrCast(any);
            return pointer(x);
        }"""
    data, own = build(source, *HOST)
    assert re.search(r"call .*@a\.twice\(", llvm.dis(data, own))
    module = BitcodeFile(data).modules[0]
    (twice,) = module.symbols.with_names(["a.twice"])
    (call,) = module.bodies.calls([twice])
    assert call["callee"] is not twice
    assert call.callee is twice
