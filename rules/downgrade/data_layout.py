from collections.abc import Iterator

from formats.ir import Module
from formats.light import re
from formats.text import is_number
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE, going_down

# How the names of some architectures start.
Prefixes = str | tuple[str, ...]
_X86, _AMDGPU = ("x86_64", "i386"), ("amdgcn", "amdgpu")
_AARCH64, _POWERPC, _SYSTEMZ, _ANY = "aarch64", "powerpc", "s390x", ""
_SPIR_VECTORS = "v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
_MIXED_POINTERS = "p270:32:32-p271:32:32-p272:64:64"

# What each release changed: the architectures, a pattern for its parts, and those before it.
_CHANGES: dict[int, list[tuple[Prefixes, str, str]]] = {
    23: [
        (_SYSTEMZ, "S64", ""),
        ("spirv", "ve-i64:64", f"i64:64-{_SPIR_VECTORS}"),
        (_ANY, "ve", ""),
    ],
    22: [
        ("nvptx", "i256:256", ""),
        ((*_AMDGPU, "r600"), "m:e", ""),
        (_POWERPC, "f64:32:64", ""),
        ("avr", "n8:16", "n8"),
    ],
    21: [
        ("nvptx", "p6:32:32", ""),
        ("nvptx", "p7:32:32", ""),
        (_AMDGPU, "p8:128:128:128:48", "p8:128:128"),
        ("spirv", "G10", "G1"),
    ],
    20: [
        (_AARCH64, _MIXED_POINTERS, ""),
        ((_POWERPC, "wasm", "mips", "sparc"), "i128:128", ""),
        (_SYSTEMZ, "p1:32:32", ""),
        ("spirv", "n8:16:32:64", ""),
    ],
    19: [
        (_AARCH64, "Fn32", ""),
        ("spir", "G1", ""),
        ("loongarch64", "n32:64", "n64"),
    ],
    18: [
        (_X86, "i128:128", ""),
        (_AMDGPU, "p9:192:256:256:32", ""),
        (_AMDGPU, "ni:7:8:9", "ni:7:8"),
    ],
    17: [
        (_AMDGPU, "p7:160:256:256:32-p8:128:128", ""),
        (_AMDGPU, "ni:7:8", "ni:7"),
        *((_POWERPC, part, "") for part in ("Fn32", "Fi32", "Fi64")),
    ],
    16: [("riscv64", "n32:64", "n64"), (_SYSTEMZ, "v128:64", "")],
    14: [
        ("wasm", "p10:8:8-p20:8:8", ""),
        (_X86, "f80:128-n8:16:32-a:0:32", "f80:32-n8:16:32-a:0:32"),
    ],
    13: [("wasm", "ni:1:10:20", ""), ("wasm", "f128:64", ""), (_POWERPC, "S128", "")],
    12: [(_POWERPC, "v256:256:256-v512:512:512", ""), (_ANY, "G[0-9]+", "")],
    11: [("bpf", "i128:128", "")],
    10: [(_X86, _MIXED_POINTERS, "")],
    9: [(_AMDGPU, "ni:7", ""), (_ANY, "F[in][0-9]+", "")],
}
# The letters after `p`: the release that has each, and what it says. `z` is what all assume.
_POINTER_FLAGS = {
    "u": (22, "unstable pointers"),
    "e": (22, "pointers with external state"),
    "z": (23, None),
    "o": (23, "a null pointer that is all ones"),
}
# Parts that say something for which no older layout has a word.
_NEW_PARTS = {"m:a": 11, "m:l": 14}
_ODD_POINTERS_SINCE = 14
_NAMED_SPACES = 22
# Spaces that an older backend does not have, though their pointers are as wide as any.
_NEW_SPACES: dict[Prefixes, dict[int, int]] = {
    "nvptx": {6: 21, 7: 21},
    _AMDGPU: {7: 9},
    _X86: dict.fromkeys((270, 271, 272), 10),
}


@rule("downgrade-data-layout", order=MODULE)
def data_layout(module: Module, options: Options) -> Findings:
    """Gives the module the data layout that the target's backend has.

    Before, for `llvm-17`:

        target datalayout = "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128"
        %field = getelementptr { i8, i128 }, ptr %s, i32 0, i32 1

    After:

        target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
        %field = getelementptr { i8, { i128, [0 x <16 x i8>] } }, ptr %s, i32 0, i32 1

    `llc` and `clang` impose their own layout, and the linker warns of any other. Only the parts
    that LLVM changed are undone, so a module keeps its own, such as `A` and `P`.

    Where the older layout would move a field, the types of variables, `alloca`s and
    `getelementptr`s are padded as above. These are refused:

    - such a struct when it is loaded, stored or passed by value as a whole
    - a wide integer that other modules would pass in another place, such as on x86-64's stack
    - pointers in a space whose width changes, that the backend lacks, or that the layout marks
      with `u`, `e` or `o`
    """
    release = going_down(module, options)
    if not release:
        return
    _check_new_spaces(module, release)
    _check_new_parts(module, release)
    before = parts = module.layout.parts
    steps = []
    for changed in range(int(module.format), release, -1):
        older = list(_without_marks(module, _undone(module, parts, changed), changed))
        if older != parts:
            steps.append((changed, parts, older))
            parts = older
    if not steps:
        return
    from rules.downgrade.padding import keep_layout

    yield from keep_layout(module, steps)
    module.set_layout("-".join(parts))
    yield change(None, "data layout", "-".join(before), "-".join(parts))


def new_alignments(module: Module, release: int) -> list[str]:
    """The parts with which a release began to align wide integers for the module's backend."""
    changes = _CHANGES.get(release, ())
    added = (new for names, new, old in changes if module.backend.startswith(names) and not old)
    return [part for part in added if part.startswith("i")]


def _undone(module: Module, parts: list[str], release: int) -> list[str]:
    string = "-".join(["", *parts, ""])
    for architectures, new, old in _CHANGES.get(release, ()):
        # z/OS has had its vector alignment from the start.
        is_exempt = new == "v128:64" and "zos" in module.triple
        if module.backend.startswith(architectures) and not is_exempt:
            # Few are patterns, and `re` takes long to load.
            words = f"-{new}-", f"-{old}-" if old else "-"
            may_match = "[" in new and f"-{new[0]}" in string
            string = re.sub(*words, string) if may_match else string.replace(*words)
    return string.split("-")[1:-1]


def _without_marks(module: Module, parts: list[str], release: int) -> Iterator[str]:
    """Without the names and flags of address spaces that came in this release."""
    for part in parts:
        if part.startswith("p") and (part[1:2].isalpha() or "(" in part):
            from formats.ir.tables.type_layout import PointerPart

            if pointer := PointerPart.parse(part):
                flags = pointer.flags
                for flag, (since, meaning) in _POINTER_FLAGS.items():
                    if since == release and flag in flags:
                        flags = flags.replace(flag, "")
                        if meaning and pointer.space in module.types.spaces():
                            what = f"{pointer.space}, which has {meaning}"
                            obstruct(module, "address space", what, None, since)
                name = "" if release == _NAMED_SPACES else pointer.name
                part = str(pointer._replace(flags=flags, name=name))
        yield part


def _check_new_spaces(module: Module, release: int) -> None:
    for architectures, spaces in _NEW_SPACES.items():
        if module.backend.startswith(architectures):
            for space, since in spaces.items():
                if release < since <= module.format and space in module.types.spaces():
                    obstruct(module, "address space", str(space), None, since)


def _check_new_parts(module: Module, release: int) -> None:
    for part in module.layout.parts:
        bits = part.partition(":")[2].partition(":")[0]
        is_odd = part.startswith("p") and is_number(bits, 8) and int(bits) % 8
        since = _ODD_POINTERS_SINCE if is_odd else _NEW_PARTS.get(part, 0)
        if release < since:
            obstruct(module, "data layout", part, None, since)
