"""Seeded modules, migrated every way."""

import random
import re
from contextlib import suppress

import pytest

from migrate import FormatError, Options, Refusal, audit, upgrade
from rules.downgrade.obstacles import Obstructed
from rules.registry import built_in
from rules.targets import TARGETS
from tests import llvm
from tests.edits import damage
from tests.fuzz import targets
from tests.tools import FROZEN

KEYS = {
    **dict.fromkeys(
        ("kernel", "rdoimage", "wroimage", "rdwrimage", "sampler", "grid_constant"), range(4)
    ),
    **dict.fromkeys(
        ("maxntidx", "maxntidz", "reqntidy", "cluster_dim_y", "maxnreg", "mine"), (1, 32, 64)
    ),
    **dict.fromkeys(("maxclusterrank", "cluster_max_blocks"), (2, 4)),
    "align": (8, 1 << 16 | 16, 1 << 16 | 32, 9 << 16 | 8),
}


def annotated(rng):
    lines = [llvm.NVPTX, "@v = private addrspace(3) global i8 undef"]
    for number in range(3):
        bound = rng.choice(["", '"nvvm.maxntid"="8,4"', '"nvvm.maxclusterrank"="3"'])
        extra = rng.choice(
            ["", '"nvvm.image"="readonly"', '"nvvm.grid_constant"', "alignstack(16)"]
        )
        call = "call i8 @f0(ptr byval(i8) %a, i64 0)\n" * rng.randrange(2)
        lines.append(
            f"define i8 @f{number}(ptr byval(i8) {extra} %a, i64) {bound} {{ {call} ret i8 0 }}"
        )
    for node in range(8):
        pairs = [
            f'!"{key}", i32 {rng.choice(KEYS[key])}'
            for key in rng.choices(list(KEYS), k=rng.randrange(4))
        ]
        subject = rng.choice(["null", "ptr @f0", "ptr @f0", "ptr @f1", "ptr addrspace(3) @v"])
        lines.append(f"!{node} = !{{{', '.join([subject, *pairs])}}}")
    lines.append("!nvvm.annotations = !{!0, !1, !2, !3, !4, !5, !6, !7, !1}")
    return llvm.assemble("\n".join(lines))


def described(data):
    """For each global, all that LLVM prints of it: its definition, attributes and annotations."""
    text = llvm.dis(data)
    groups = dict(re.findall(r"^attributes (#\d+) = (.*)", text, re.MULTILINE))
    text = re.sub(r"#\d+", lambda number: groups[number[0]], text)
    found = re.finditer(r"^@(v) = .*?$|^define [^@]*@(\w+).*?^\}", text, re.MULTILINE | re.DOTALL)
    definitions = {match[1] or match[2]: match[0] for match in found}
    nodes = llvm.annotations(data)
    return {
        name: (definition, [node for node in nodes if f"@{name}," in node])
        for name, definition in definitions.items()
    }


@pytest.mark.parametrize("seed", range(40))
def test_annotations_settle_after_one_run_and_audit_names_the_globals_that_change(seed):
    rng = random.Random(seed)
    data = annotated(rng)
    mine = "".join(llvm.annotations(data)).count('"mine"')
    for _ in range(8):
        target = rng.choice([None, *TARGETS])
        form = rng.choice(["both", "attribute", "annotation"])
        if target == "llvm-23" and " call " in llvm.dis(data):
            continue  # It may be a call to a kernel, which this target refuses.
        options = {"target": target, "image_form": form, "keep_format": True}
        found = audit(data, Options(**options))
        before, data = data, llvm.migrated(data, **options).data
        old, new = described(before), described(data)
        differing = {name for name in old if old[name] != new[name]}
        assert {f.symbol for f in found if f.kind == "change"} == differing
    llvm.verify(llvm.migrated(data, target="llvm-19").data, 19)
    assert "".join(llvm.annotations(data)).count('"mine"') == mine


@pytest.mark.parametrize("rule", sorted(rule.name for rule in built_in()))
def test_each_rule_settles_alone(rule):
    readers = (None, "llvm-14", "llvm-22", "libnvvm-legacy", "adaptivecpp")
    for path in FROZEN:
        readers = ("libnvvm-legacy",) if rule.startswith("libnvvm-") else readers
        for target in ("llvm-15",) if rule.startswith("downgrade-") else readers:
            try:
                result = llvm.migrated(path.read_bytes(), target=target, select=[rule])
            except Obstructed:
                continue  # Alone, the last rule refuses what the others would have taken away.
            assert {finding.rule for finding in result.findings} <= {rule}


@pytest.mark.parametrize("seed", range(30))
def test_any_way_through_maps_ends_at_the_original(seed):
    rng = random.Random(seed)
    spir = [path for path in FROZEN if path.stem in ("typed", "mangle", "pointers", "classes")]
    data = original = rng.choice(spir).read_bytes()
    for _ in range(3):
        pairs = ",".join(f"{old}:{new}" for old, new in enumerate(rng.sample(range(8), 5)))
        data = llvm.migrated(
            data, address_map=rng.choice([pairs, pairs, "generic-zero", "amdgpu"])
        ).data
        llvm.load(data)
    assert llvm.load(llvm.migrated(data, address_map="private-zero").data) == llvm.load(original)


@pytest.mark.parametrize("seed", range(20))
def test_damaged_modules_end_in_a_cause(seed):
    rng, refused = random.Random(seed), 0
    for _ in range(60):
        with suppress(Refusal):
            data = damage(rng.choice(FROZEN).read_bytes(), rng)
            targets.module(data)
            targets.renumbering(data)
            try:
                upgrade(data)
            except (FormatError, Refusal):
                refused += 1
    assert refused
