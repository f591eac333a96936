"""The instructions in the table of intrinsics, by way of real migrations."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from formats.intrinsics import lookup
from rules.libnvvm import table
from tests import llvm
from tests.rules.libnvvm import compilers
from tests.rules.libnvvm.compilers import LEGACY, MODERN, RELEASES
from tests.tools import sample
from tools import probes

TOGETHER = 60
# The legacy compiler has no bfloat, and neither is promised the spaces of LLVM 21.
LACKED = {LEGACY: "bf16|p[67]", MODERN: "p[67]"}
# Other rules see to these, or LLVM 22 reads their older signatures as newer ones.
OTHERWISE = r"barrier\.cta|ex2|fabs|bf16|mapa\.shared|bulk.*(cluster|g2s)"


def batches():
    """For each target, the calls that LLVM 22 writes and that become inline PTX."""
    found = defaultdict(list)
    for line in Path(table.PATH).read_text().splitlines():
        stem, signature, letters, *rest = line.split(" ", 4)
        for target, letter in ((LEGACY, "L"), (MODERN, "M")):
            is_lacked = rest and letter not in letters and not re.search(LACKED[target], signature)
            if is_lacked and lookup(f"llvm.{stem}", 22) and not re.search(OTHERWISE, stem):
                found[target].append((f"llvm.{stem}", signature.split(":"), rest[1]))
    for target, calls in found.items():
        for at in range(0, len(calls), TOGETHER):
            yield pytest.param(target, calls[at : at + TOGETHER], id=f"{target}-{calls[at][0]}")


def function(number, name, types, instruction):
    results = 0 if types[0] == "void" else types[0].count(",") + 1
    constants = {int(place) - results: 40 for place in re.findall(r"#(\d+)", instruction)}
    text = probes.module(probes.Form(name, (), tuple(types)), False, constants, is_marked=False)
    return re.search(r"define.*ret void\n\}\n", text, re.DOTALL)[0].replace("@f(", f"@f{number}(")


def test_an_intrinsics_overloads_are_reported_together():
    calls = "".join(
        f"call <{n} x float> @llvm.floor.v{n}f32(<{n} x float> poison)\n" for n in (2, 3, 4)
    )
    data = llvm.assemble(f"{llvm.NVPTX}define void @f() {{\n{calls}ret void\n}}", 22)
    result = llvm.migrated(data, target=MODERN)
    said = [finding.message for finding in result.findings if finding.before == "llvm.floor"]
    assert [message.split(":")[0] for message in said] == ["calls to llvm.floor (3)"]
    assert llvm.dis(result.data, 22).count("call float @llvm.floor.f32") == 2 + 3 + 4


@pytest.mark.parametrize(("target", "calls"), sample(list(batches()), 6))
def test_a_lacking_intrinsic_becomes_llvms_instruction(target, calls):
    text = "".join(function(number, *call) for number, call in enumerate(calls))
    data = llvm.migrated(llvm.assemble(llvm.NVPTX + text, 22), target=target).data
    for release in (RELEASES[target][0], RELEASES[target][-1]):
        done = compilers.attempt_ptx(data, release, compilers.GPUS[target])
        assert (done.returncode, done.stderr) == (0, b"")
        compiled = done.stdout.decode()
        assert ".extern" not in compiled
        for number, (name, _, instruction) in enumerate(calls):
            pattern = re.sub(r"(\\\$|\\#)\d+", r"%?\\w+", re.escape(instruction))
            assert re.search(
                pattern, compiled.partition(f" f{number}(")[2].partition(".func")[0]
            ), name


@pytest.mark.parametrize("target", [LEGACY, MODERN])
def test_predicates_and_constants_reach_the_instruction(target):
    text = """define void @f(ptr %p, i32 %v) {
      %is = icmp ne i32 %v, 0
      %pair = call {i32, i1} @llvm.nvvm.shfl.sync.up.i32p(i32 -1, i32 %v, i32 1, i32 0)
      %count = call i32 @llvm.nvvm.barrier.cta.red.popc.all(i32 1, i1 %is)
      %mask = call i32 @llvm.nvvm.activemask()
      call void @llvm.nvvm.cp.async.wait.group(i32 3)
      call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 5)
      call void @llvm.nvvm.barrier.cta.sync.aligned.count(i32 %v, i32 64)
      store volatile {i32, i1} %pair, ptr %p
      store volatile i32 %count, ptr %p
      store volatile i32 %mask, ptr %p
      ret void
    }"""
    for compiled in compilers.each_ptx(llvm.assemble(llvm.NVPTX + text, 22), target):
        assert re.search(r"shfl\.sync\.up\.b32\s+%r\d+\|%", compiled)
        assert re.search(r"cp\.async\.wait_group\s+3;", compiled)
        assert len(re.findall(r"activemask|red\.popc|bar(?:rier)?\.sync", compiled)) == 4
