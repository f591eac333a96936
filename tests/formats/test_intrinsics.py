"""The table of intrinsics, against each release's own verifier."""

import re

import pytest

from formats.intrinsics import RELEASES, intrinsics, lookup, releases_with
from tests import llvm
from tests.producers import PRODUCERS, produce
from tests.tools import attempt, sample

# These take tokens or metadata of one form, or have no spelling that all releases share.
UNCALLABLE = {
    "token",
    "metadata",
    "svcount",
    "externref",
    "funcref",
    "exnref",
    "x86_mmx",
    "x86_amx",
}
MISMATCH = r"(?i)^intrinsic (?:has incorrect|was (?:not )?defined with var|\w+ .*type.* expected).*"


def mangle(type):
    if vector := re.fullmatch(r"<(\d+) x (.*)>", type):
        return f"v{vector[1]}{mangle(vector[2])}"
    if pointer := re.fullmatch(r"(.*) addrspace\((\d+)\)\*?", type):
        return f"p{pointer[2]}{'' if pointer[1] == 'ptr' else mangle(pointer[1])}"
    return type.replace("float", "f32")


class Spelling:
    """An intrinsic's types as IR, with some choice for each overloaded one."""

    def __init__(self, intrinsic, release, moved=None):
        """The fixed pointers of the place `moved` go into another address space."""
        self.typed, self.overloads, self.shift = release < 15, intrinsic.overloads, 0
        parts = [part for type in intrinsic.signature for part in type.walk()]
        self.vectors = {p.number for p in parts if p.role == "matched" and p.kind != "same"}
        self.types = []
        for place, pattern in enumerate(intrinsic.signature):
            self.shift = 9 * (place == moved)
            self.types.append(self.spell(pattern))
        self.name = ".".join([intrinsic.name, *(mangle(self.spell(o)) for o in self.overloads)])

    def pointer(self, space, parts):
        pointee = self.spell(parts[0]) if parts else "i8"
        return f"{pointee} addrspace({space})*" if self.typed else f"ptr addrspace({space})"

    def spell(self, pattern):
        kind, number, parts = pattern
        if kind == "ptr":
            return self.pointer(number + self.shift, parts)
        if kind in ("vector", "scalable"):
            return f"<{'vscale x ' * (kind == 'scalable')}{number} x {self.spell(parts[0])}>"
        if kind == "struct":
            return f"{{{', '.join(map(self.spell, parts))}}}"
        if kind == "anyptr":
            return self.pointer(number + 1, parts)
        if kind in ("anyptrs", "anyvector_ptr"):
            return f"<840 x {self.pointer(number + 1, parts)}>"
        if pattern.role == "overloaded":
            # Every divisor of a length divides 840. Widths differ, so that a wrong match shows.
            element = "float" if "float" in kind else f"i{32 << number}"
            is_vector = "vector" in kind or (number in self.vectors and "scalar" not in kind)
            return f"<840 x {element}>" if is_vector else element
        return kind if pattern.role == "fixed" else self.matched(kind, number, parts)

    def matched(self, kind, number, parts):
        other = self.spell(self.overloads[number])
        element = other.removeprefix("<840 x ").removesuffix(">")
        width = 32 if element == "float" else int(re.sub(r"\D", "", element))
        count = int(kind[-1]) if kind[-1].isdigit() else 1
        if kind in ("same", "element"):
            return other if kind == "same" else element
        if kind.startswith("shortened"):
            return f"<{840 // count} x {element}>"
        if kind.startswith("subdivided"):
            return f"<{840 * count} x i{width // count}>"
        widths = {"extended": width * 2, "truncated": width // 2, "as_int": width}
        return other.replace(element, self.spell(parts[0]) if parts else f"i{widths[kind]}")


def fixed_pointers(intrinsic):
    """Each place that holds a pointer whose address space is fixed, and the first such space."""
    spaces = (type.fixed_spaces for type in intrinsic.signature)
    return {place: fixed[0] for place, fixed in enumerate(spaces) if fixed}


def calling(spellings):
    """A function for each, which calls it with zeros."""
    lines = []
    for number, spelling in enumerate(spellings):
        name, (result, *parameters) = spelling.name, spelling.types
        listed = ", ".join(parameters)
        arguments = ", ".join(f"{type} zeroinitializer" for type in parameters if type != "...")
        lines.append(f'declare {result} @"{name}"({listed})')
        call = f'call {result} ({listed}) @"{name}"({arguments})'
        lines.append(f"define void @f{number}() {{ {call}\nret void }}")
    return "\n".join(lines)


def rejected(calls, release):
    """The intrinsics whose signature the verifier rejects."""
    done = attempt(*llvm.command("llvm-as", release), stdin=calling(calls).encode())
    errors = done.stderr.decode()
    # Zero is no valid argument for many. But the whole module must have reached the verifier.
    assert done.returncode in (0, 1), errors[-2000:]
    assert not re.search(r"<stdin>:\d+:\d+: error", errors), errors[:2000]
    return set(re.findall(rf'{MISMATCH}\n.*@"?([\w.]+)', errors, re.MULTILINE))


def callable_intrinsics(release):
    return [
        intrinsic
        for intrinsic in intrinsics(release)
        if not any(part.kind in UNCALLABLE for type in intrinsic.signature for part in type.walk())
    ]


@pytest.mark.parametrize("release", RELEASES)
def test_the_verifier_accepts_each_signature(release):
    calls = [Spelling(found, release) for found in callable_intrinsics(release)]
    assert len(calls) > 5000
    # From 22, LLVM defines llvm.arm.mve.vrintn but upgrades it to this, which takes no integers.
    assert rejected(calls, release) <= {"llvm.roundeven.v840i32"}


@pytest.mark.parametrize("release", RELEASES)
def test_the_verifier_rejects_a_fixed_pointer_in_another_space(release):
    fixed = [found for found in callable_intrinsics(release) if fixed_pointers(found)]
    # Up to LLVM 16, a pointer to a matched type is declared in space 0, but that is not verified.
    pointees = {f: f.signature[max(fixed_pointers(f))].parts for f in fixed}
    fixed = [f for f in fixed if not any(part.role == "matched" for part in pointees[f])]
    assert len(fixed) > 200
    calls = [Spelling(found, release, max(fixed_pointers(found))) for found in fixed]
    assert rejected(calls, release) == {call.name for call in calls}


@pytest.mark.parametrize("producer", [*sample(PRODUCERS[:-6], 7), *PRODUCERS[-6:]])
def test_what_a_producer_declares_is_in_its_release(producer):
    data, judge = produce(producer)
    names = re.findall(r"^declare .*?@(llvm\.[\w.]+)\(", llvm.dis(data, judge), re.MULTILINE)
    assert [name for name in names if not lookup(name, judge)] == []


@pytest.mark.parametrize(
    ("name", "release", "base", "fixed"),
    [
        ("llvm.memcpy.p0.p1.i64", 19, "llvm.memcpy", {}),
        ("llvm.memcpy.inline.p0.p1.i64", 19, "llvm.memcpy.inline", {}),
        ("llvm.masked.expandload.v2p1", 19, "llvm.masked.expandload", {1: 0}),
        ("llvm.masked.expandload.v2f32", 14, "llvm.masked.expandload", {1: 0}),
        ("llvm.masked.expandload.v2p1.p0", 23, "llvm.masked.expandload", {}),
        ("llvm.va_start", 18, "llvm.va_start", {1: 0}),
        ("llvm.va_start", 3, "llvm.va_start", {1: 0}),
        ("llvm.va_start.p4", 19, "llvm.va_start", {}),
        ("llvm.va_start.p4", 99, "llvm.va_start", {}),
        ("llvm.type.checked.load", 22, "llvm.type.checked.load", {0: 0, 1: 0}),
        ("llvm.amdgcn.dispatch.ptr", 7, "llvm.amdgcn.dispatch.ptr", {0: 4}),
    ],
)
def test_a_full_name_gives_the_base_name_and_the_fixed_pointers(name, release, base, fixed):
    found = lookup(name, release)
    assert (found.name, fixed_pointers(found)) == (base, fixed)


@pytest.mark.parametrize(
    "name",
    [
        "llvm.va_start.p0",
        "llvm.scmp.i8.i32",
        "llvm.memcp",
        "memcpy",
        "llvm.",
        "llvm.#0",
        "llvm.\udcff",
        "llvm." + "." * 9999,
    ],
    ids=lambda name: ascii(name[:20]),
)
def test_what_llvm_18_does_not_know_is_not_found(name):
    assert lookup(name, 18) is None


def test_the_releases_of_a_name():
    assert releases_with("llvm.smax.i32") == list(range(12, 24))
    assert releases_with("llvm.flt.rounds") == list(range(7, 16))


def test_bisecting_finds_every_line():
    assert all(lookup(found.name, 22) == found for found in intrinsics(22))
