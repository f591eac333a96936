"""The string attributes that an older release spells otherwise, or passes over."""

from formats.ir import Module
from formats.ir.tables.attributes import Group, Key, value_in
from formats.light import NamedTuple

DENORMAL, DENORMAL_F32 = "denormal-fp-math", "denormal-fp-math-f32"
_DENORMAL_MODES = {"", "ieee", "preserve-sign", "positive-zero", "dynamic"}
# String attributes whose older verifier knows fewer values: the release, and the nearest value.
_VALUES = {
    ("frame-pointer", "non-leaf-no-reserve"): (22, "non-leaf"),
    ("frame-pointer", "reserved"): (19, "all"),
    ("uniform-work-group-size", ""): (23, "true"),
    ("branch-target-enforcement", ""): (19, "true"),
    ("branch-protection-pauth-lr", ""): (19, "true"),
    ("guarded-control-stack", ""): (19, "true"),
}
_FRAME_POINTERS: dict[str, dict[Key, str | int | None]] = {
    "all": {"no-frame-pointer-elim": "true"},
    "non-leaf": {"no-frame-pointer-elim-non-leaf": None},
    "none": {"no-frame-pointer-elim": "false"},
}
# What changes the code, but not what it computes, and the release that heeds it.
_IGNORED = {
    "no-builtins": 10,
    "patchable-function-entry": 10,
    "patchable-function-prefix": 10,
    "zero-call-used-regs": 15,
}
# What allows inexact results or a lost register, and the release that no longer heeds it.
_LICENCES = {
    **dict.fromkeys(("unsafe-fp-math", "approx-func-fp-math"), 22),
    **dict.fromkeys(("no-infs-fp-math", "no-nans-fp-math", "aarch64_zt0_undef"), 23),
}
# A later verifier rejects these without `allockind`.
_WITH_ALLOCKIND = ("alloc-family", "alloc-variant-zeroed")
_VARIANTS = "vector-function-abi-variant"
_NAMES = {
    _VARIANTS,
    *_WITH_ALLOCKIND,
    *(name for name, _ in _VALUES),
    *_IGNORED,
    *_LICENCES,
    DENORMAL,
    DENORMAL_F32,
    "probe-stack",
}


class Older(NamedTuple):
    before: str
    new: dict[Key, str | int | None]
    after: str | None
    doubt: str | None = None
    """It goes on from the reader's name."""


def older(module: Module, release: int, name: str, group: Group) -> Older | None:
    if name not in _NAMES:
        return None
    given = value = str(value_in(group, name))
    new: dict[Key, str | int | None] | None = None
    doubt = None
    since, nearest = _VALUES.get((name, value), (0, value))
    value = nearest if release < since else value
    is_idle = value != "false" and release < _LICENCES.get(name, 0) <= module.llvm
    if name in (DENORMAL, DENORMAL_F32) and not _DENORMAL_MODES.issuperset(value.split(",", 1)):
        new = {}  # LLVM 23 passes over it, and older verifiers reject it.
    elif name in (DENORMAL, DENORMAL_F32):
        if "dynamic" in value and release < 17:
            value = value.replace("dynamic", "ieee")
            doubt = "has no dynamic denormal mode, and will assume that of IEEE"
        if release < 11:
            value = value.partition(",")[0]  # The mode of results then stands for inputs too.
    elif is_idle or (name in _WITH_ALLOCKIND and release < 15):
        new = {}
    elif name == _VARIANTS and "_ZGVs" in value and release < 20 <= module.format:
        new = {}  # The verifier may reject SVE's variants of a function that returns a struct.
    elif name == "frame-pointer" and release < 8:
        new = _FRAME_POINTERS.get(value)
    elif (name, value) == ("probe-stack", "inline-asm") and release < 11:
        # It would call a function of that name.
        new, doubt = {}, "has no inline stack probes, so a large frame may skip the guard page"
    elif release < _IGNORED.get(name, 0) <= module.format and value not in ("0", "skip"):
        new, doubt = {}, f'ignores the attribute "{name}"'
    if new is None and value == given:
        return None
    new = {name: value} if new is None else new
    after = " ".join(_spelled(*item) for item in new.items())
    return Older(_spelled(name, given), new, after or None, doubt)


def _spelled(name: Key, value: str | int | None) -> str:
    return f'"{name}"="{value}"' if value else f'"{name}"'
