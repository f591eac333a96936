"""Decoding and encoding a body changes nothing, and every result has LLVM's type for it."""

import re
from functools import partial

import pytest

from formats import containers
from formats.ir import BitcodeFile
from formats.ir.body.passes import Pass
from tests import llvm
from tests.edits import recode, use_every_result
from tests.formats.leaves import Leaves
from tests.producers import PRODUCERS, produce
from tests.tools import FROZEN, attempt, real_inputs, run, sample, tool

# How sparsely CI samples each group: for decoding and encoding, and for the slower test of types.
GROUPS = {
    "llvm-compatibility": (1, 1),
    "libdevice": (1, 4),
    "libigc1": (3, 14),
    "opencl-cts-spir": (20, 20),
    "postgresql-15": (25, 60),
    "libclc-14": (100, 100),
    "libclc-22": (100, 100),
}


def edited(data, edit):
    return containers.rewrite(data, Leaves(edit)).data


def check_identity(data, version):
    result = edited(data, recode)
    before, after = (re.sub(r"hash: \(.*\)", "", llvm.dis(d, version)) for d in (data, result))
    same = before == after  # A plain comparison would make pytest diff megabytes.
    assert same


def verdict(data, version):
    passes = "-passes=verify" if version >= 13 else "-verify"
    return attempt(*llvm.command("opt", version), passes, "-disable-output", stdin=data)


def check_types(data, version):
    """Returns how many results were used."""
    counts = []
    result = edited(data, lambda leaf: use_every_result(leaf, counts))
    before = verdict(data, version)
    if before.returncode or b"invalid debug info" in before.stderr:
        # Some of LLVM's old samples load and do not verify. The reader still checks each type.
        llvm.dis(result, version)
    else:
        llvm.verify(result, version)
    return sum(counts)


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_frozen_modules(path):
    data, version = path.read_bytes(), max(int(path.parent.name.removeprefix("llvm-")), 5)
    bodies = [
        [raw[b.start : b.end] for b in BitcodeFile(raw).modules[0].bodies.blocks]
        for raw in (data, recode(data))
    ]
    assert bodies[0] == bodies[1] != []
    check_types(data, version)


@pytest.mark.parametrize("name", PRODUCERS)
def test_what_compilers_write(name):
    data, version = produce(name)
    check_identity(data, version)
    assert check_types(data, version) > 5


class Idle(Pass):
    def __init__(self, marks_edits):
        self.marks_edits = marks_edits

    def visit(self, arena):
        return 0


def with_moved_ids(data, may_copy):
    """A declaration moves every constant of the module."""
    file = BitcodeFile(data)
    for module in file.modules:
        module.symbols.declare("added", module.types.function(module.types.void()))
        module.bodies.add_pass(Idle(may_copy))
    return file.write()


@pytest.mark.parametrize("name", PRODUCERS)
def test_copied_records_are_as_encoded_ones(name):
    data, version = produce(name)
    copied, encoded = (edited(data, partial(with_moved_ids, may_copy=c)) for c in (True, False))
    same = llvm.dis(copied, version) == llvm.dis(encoded, version)
    assert same


@pytest.mark.parametrize("group", GROUPS)
def test_real_inputs_come_back_the_same(group):
    for path in sample(real_inputs(group), GROUPS[group][0]):
        check_identity(path.read_bytes(), 22)


@pytest.mark.parametrize("group", GROUPS)
def test_real_inputs_have_the_right_types(group):
    by_size = sorted(real_inputs(group), key=lambda path: path.stat().st_size)
    paths = sample(by_size, GROUPS[group][1])
    assert sum(check_types(path.read_bytes(), 22) for path in paths) > 100


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("version", [14, 22])
def test_llvm_stress(version, seed):
    text = run(tool("llvm-stress", version), f"-seed={seed}", "-size=300").decode()
    assert check_types(llvm.assemble(text, version), version) > 100


RARE = """
%pair = type {{ i8, {{ float, [2 x i16] }} }}
declare i32 @personality(...)
declare {{ i64, i8 }} @both()
define void @f(<2 x {pair}> %many, {pair} %one, <vscale x 4 x i32> %v)
    personality {any} @personality {{
entry:
  br label %defines
uses:
  %ahead = getelementptr %pair, {pair} %later, i64 0, i32 1, i32 1
  %compared = icmp eq <vscale x 4 x i32> %shuffled, %v
  ret void
defines:
  %later = getelementptr %pair, {pair} %one, i64 1
  %each = getelementptr %pair, <2 x {pair}> %many, i64 0, <2 x i32> <i32 1, i32 1>, i32 0
  %spread = getelementptr %pair, {pair} %one, <4 x i64> zeroinitializer, i32 1
  %shuffled = shufflevector <vscale x 4 x i32> %v, <vscale x 4 x i32> undef,
                            <vscale x 4 x i32> zeroinitializer
  %whole = load %pair, {pair} %one
  %part = extractvalue %pair %whole, 1, 1, 0
  %result = invoke {{ i64, i8 }} @both() to label %uses unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch []
  %inside = call {{ i64, i8 }} @both() [ "funclet"(token %pad) ]
  catchret from %pad to label %uses
}}
"""


@pytest.mark.parametrize("version", [14, 22])
def test_vectors_of_pointers_funclets_and_forward_references(version):
    pointers = {"pair": "%pair*", "any": "i32 (...)*"} if version < 15 else {}
    data = llvm.assemble(RARE.format(**{"pair": "ptr", "any": "ptr", **pointers}), version)
    check_identity(data, version)
    assert check_types(data, version) == 10


def test_llvm_notices_a_wrong_type():
    data = llvm.assemble("define i32 @f(i32 %x) {\n %y = add i32 %x, 1\n ret i32 %y\n}", 22)
    result = use_every_result(data, [], lambda module, _: module.types.integer(64))
    assert verdict(result, 22).returncode
