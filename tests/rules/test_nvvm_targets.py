"""Every NVVM case, from each producer, on every backend: the PTX says what was meant."""

import re
import sys

import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.tools import ROOT, SOURCES, from_nvidia, run

LIBNVVM = {"libnvvm": "compute_100", "libnvvm-legacy": "compute_90"}
TARGETS = [*(f"llvm-{version}" for version in range(7, 24)), *LIBNVVM]
DIRECTIVES = (
    r"\.entry|\.(?:maxntid|reqntid|minnctapersm|maxnreg|maxclusterrank|reqnctapercluster) [\d, ]+"
    r"|\.(?:tex|surf|sampler)ref|cvta\.param|\.align (?:16|32)|has been demoted"
)
IMAGES = ".entry .texref .samplerref .surfref"
# `directive@N` is one that LLVM can express from version N on.
INTENDED = {
    "align": ".align 16; .align 32@19",
    "bitcast": {14: "", 19: ".entry"},
    "both": ".entry; .maxntid 64, 2; .maxnreg 40",
    "bounds": ".entry; .maxntid 64, 2, 3; .minnctapersm 2; .maxnreg 40",
    "callsite": ".entry",
    "cluster_dim": ".entry; .reqnctapercluster 2, 1, 4@20",
    "cluster_max_blocks": ".entry; .maxclusterrank 4@18",
    "dup_conflict": ".entry; .maxntid 64; .maxnreg 32",
    "gc_oob": ".entry",
    "gc_scalar": ".entry; cvta.param@19",
    "globals": ".entry; .texref; .surfref",
    "grid_constant": ".entry; cvta.param@19",
    "image_ann_cuda": IMAGES.replace(" ", "; "),
    "image_ann_nvcl": IMAGES.replace(" ", "; "),
    "image_on_ptr": ".entry; .texref",
    "image_oob": ".entry",
    "image_ro_and_wo": ".entry; .surfref",
    "image_shared": ".entry; .texref; .surfref",
    "kernel0": "",
    "kernel2": "",
    "multi_pair": ".entry; .maxntid 64; .minnctapersm 2",
    "new_alignstack": ".align 32@19",
    "new_attrs": ".entry; .maxntid 64, 2; .minnctapersm 2; .maxnreg 40; .maxclusterrank 4@18",
    "new_grid_constant": ".entry; cvta.param@19",
    "null_first": ".entry",
    "only_subject": ".entry",
    "only_y": ".entry; .reqntid 1, 4",
    "shared_private_1user": ".entry; has been demoted",
}
REFUSED = {
    "empty_node": "node 0 of !nvvm.annotations is empty",
    "even_operands": "node 0 .* about @k, has a key without a value",
    "unknown_strval": 'node 1 .* about @k, gives "note" a value that is no integer',
}


def directives(data, target):
    if target in LIBNVVM:
        library = from_nvidia("*/lib/libnvvm.so*", "nvidia-nvvm")
        script = ROOT / "tools/libnvvm.py"
        ptx = run(
            sys.executable, "-IS", script, library, f"-arch={LIBNVVM[target]}", stdin=data
        ).decode()
    else:
        ptx = llvm.ptx(data, int(target[5:]))
    # Up to 20, PTX has all three axes.
    return {re.sub(r"(, 1)+$", "", found.strip()) for found in re.findall(DIRECTIVES, ptx)}


def producers(name):
    return (14, 22) if name.startswith(("new_", "both")) else (14, 19)


def assembled(name, version):
    """`byval` has no type before LLVM 9, and no parameter has `alignstack` before 13."""
    version = max(version, 13) if name == "new_alignstack" else version
    text = (SOURCES / f"nvvm/{name}.ll").read_text()
    return llvm.assemble(re.sub(r"byval\(.*?\)", "byval", text) if version < 9 else text, version)


def test_every_case_is_covered():
    cases = {path.stem for path in SOURCES.glob("nvvm/*.ll")}
    assert cases == {*INTENDED, *REFUSED, "amdgpu_cc"}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", INTENDED)
def test_the_target_gives_the_intended_directives(name, target):
    version = 22 if target in LIBNVVM else int(target[5:])
    typed_only = target == "llvm-14"
    for producer in [version] if version < 14 else producers(name)[: 1 if typed_only else 2]:
        data = assembled(name, producer)
        if (name, target) == ("callsite", "llvm-23"):
            with pytest.raises(Refusal, match="@caller calls the kernel @k"):
                upgrade(data, Options(target=target))
            continue
        intended = INTENDED[name]
        intended = intended if isinstance(intended, str) else intended[max(producer, 14)]
        wanted = [part.partition("@") for part in intended.split("; ") if part]
        expressed = {directive for directive, _, since in wanted if int(since or 0) <= version}
        result = llvm.migrated(data, target=target, verify=True)
        assert directives(result.data, target) == expressed
        if len(expressed) < len(wanted) and name != "align":
            assert any("the target" in warning for warning in llvm.warnings(result))


@pytest.mark.parametrize("name", INTENDED)
def test_up_and_then_down_gives_the_same_ptx(name):
    data = llvm.case(f"nvvm/{name}.ll", 14)
    up = llvm.migrated(data, target="llvm-22").data
    llvm.verify(up)
    direct, round_trip = (llvm.migrated(d, target="llvm-19").data for d in (data, up))
    assert llvm.ptx(round_trip, 19) == llvm.ptx(direct, 19)


@pytest.mark.parametrize("producer", [14, 19])
@pytest.mark.parametrize(
    "name", sorted(set(INTENDED) - {"new_alignstack", "new_attrs", "new_grid_constant"})
)
def test_without_a_target_old_and_new_readers_agree_with_llvm_19(name, producer):
    data = llvm.case(f"nvvm/{name}.ll", producer)
    result = llvm.migrated(data).data
    meant = directives(data, "llvm-14" if name == "bitcast" and producer == 14 else "llvm-19")
    assert directives(result, "llvm-19") == meant
    unread_by_19 = (".maxclusterrank", ".reqnctapercluster")
    assert {d for d in directives(result, "llvm-22") if not d.startswith(unread_by_19)} == meant


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.parametrize("target", [None, "llvm-14", "llvm-22"])
def test_nodes_that_crash_llvm_are_refused(name, target):
    with pytest.raises(Refusal, match=REFUSED[name]):
        upgrade(llvm.case(f"nvvm/{name}.ll", 14), Options(target=target))
