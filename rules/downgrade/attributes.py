from collections import Counter

from formats.ir import AttrKind, Function, Module
from formats.ir.schema.attributes import KINDS_ADDED, Encoding
from formats.ir.tables.attributes import UNREAD, Group, Key, value_in, with_attribute
from rules import Findings, Options, WarningKind, change, rule, warning
from rules.downgrade import memory_effects
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import DETAILS, going_down

INEXACT = WarningKind("inexact", "The target has only a form that says a little less, or more.")

_NO_CAPTURE, _CAPTURES, _DEAD_ON_RETURN, _DENORMAL_FPENV, _NO_OUTLINE = 11, 102, 103, 106, 107
_WHOLE_OBJECT = (1 << 64) - 1
# What can be lost without changing what the code computes.
_HINTS = {
    60: "immarg",
    61: "willreturn",
    62: "nofree",
    63: "nosync",
    64: "sanitize_memtag",
    66: "nomerge",
    68: "noundef",
    70: "mustprogress",
    71: "nocallback",
    72: "hot",
    73: "noprofile",
    74: "vscale_range",
    76: "nosanitize_coverage",
    78: "disable_sanitizer_instrumentation",
    79: "nosanitize_bounds",
    80: "allocalign",
    81: "allocptr",
    82: "allockind",
    85: "skipprofile",
    87: "nofpclass",
    88: "optdebug",
    89: "writable",
    90: "coro_only_destroy_when_complete",
    91: "dead_on_unwind",
    92: "range",
    93: "sanitize_numerical_stability",
    94: "initializes",
    96: "sanitize_realtime",
    97: "sanitize_realtime_blocking",
    98: "coro_elide_safe",
    99: "noext",
    100: "nodivergencesource",
    101: "sanitize_type",
    _DEAD_ON_RETURN: "dead_on_return",
    104: "sanitize_alloc_token",
    105: "nocreateundeforpoison",
    108: "flatten",
    109: "noipa",
}
_NAMES = {
    59: "speculative_load_hardening",
    65: "preallocated",
    69: "byref",
    75: "swiftasync",
    83: "presplitcoroutine",
    84: "fn_ret_thunk_extern",
    95: "hybrid_patchable",
}
_UWTABLE, _NULL_IS_VALID = 33, 67
# String attributes whose older verifier knows fewer values: the release, and the nearest value.
_VALUES = {
    ("frame-pointer", "non-leaf-no-reserve"): (22, "non-leaf"),
    ("frame-pointer", "reserved"): (19, "all"),
    ("uniform-work-group-size", ""): (23, "true"),
    ("branch-target-enforcement", ""): (19, "true"),
    ("branch-protection-pauth-lr", ""): (19, "true"),
    ("guarded-control-stack", ""): (19, "true"),
}
_DENORMAL_MODES = ("ieee", "preserve-sign", "positive-zero", "dynamic")
_DENORMAL, _DENORMAL_F32 = "denormal-fp-math", "denormal-fp-math-f32"
_DYNAMIC_SINCE = 17
# LLVM 19 to 23 write it, and none of them reads it.
_HYBRID_PATCHABLE = 95


@rule("downgrade-attributes", order=DETAILS)
def attributes(module: Module, options: Options) -> Findings:
    """Gives attributes their older spelling, and drops the hints that the target lacks.

    Before:

        declare range(i32 0, 10) i32 @get(ptr captures(none)) memory(argmem: read)

    After `--target llvm-15`:

        declare i32 @get(ptr nocapture) argmemonly readonly

    Nothing comes to promise more than it did: `memory` is widened to what the target can say, and
    any `captures` but `none` goes. `denormal_fpenv` becomes the two string attributes. Before LLVM
    17 their value `dynamic` has no spelling, so it goes with a warning. An attribute that is not
    known, or that changes the code, is refused. The counts are of distinct attribute sets.
    """
    release = going_down(module, options)
    if release is None:
        return
    lowering = _Lowering(release)
    module.attributes.rewrite(lowering.group)
    for key in lowering.left:
        _obstruct(module, key)
    for (before, after), count in lowering.counts.items():
        yield change(None, f"attribute {before} ({count})", before, after)
    if lowering.lost_dynamic:
        message = f"LLVM {release} has no dynamic denormal mode, and will assume that of IEEE"
        yield warning(None, message, INEXACT)


def _since(kind: int) -> float:
    return max((release for first, release in KINDS_ADDED.items() if kind >= first), default=0)


def _obstruct(module: Module, key: int) -> None:
    what = "of an unknown encoding" if key == UNREAD else _NAMES.get(key, f"of kind {key}")
    oldest = int(_since(key)) if key in _NAMES and key != _HYBRID_PATCHABLE else None
    lists = module.attributes.lists_with([key])
    places: list[Function | None] = [
        f for f in module.symbols.functions if f.attribute_list in lists
    ]
    places += [call.caller for call in module.bodies.calls_with(key)]
    for place in places or [None]:
        obstruct(module, "attribute", what, place, oldest)


class _Lowering:
    def __init__(self, release: int) -> None:
        self._release = release
        self._first_lacked = min(first for first, since in KINDS_ADDED.items() if since > release)
        self.counts: Counter[tuple[str, str | None]] = Counter()
        self.left: dict[int, None] = {}
        self.lost_dynamic = False

    def group(self, slot: int, group: Group) -> Group:
        if UNREAD in group:
            self.left[UNREAD] = None
            return group
        for key in [key for key in group if isinstance(key, int)]:
            group = self._kind(group, key)
        for (name, value), (since, older) in _VALUES.items():
            if self._release < since and name in group and value_in(group, name) == value:
                spelled = f'"{name}"="{value}"' if value else f'"{name}"'
                group = self._replaced(group, name, spelled, {name: older}, f'"{name}"="{older}"')
        for name in (_DENORMAL, _DENORMAL_F32) if self._release < _DYNAMIC_SINCE else ():
            if "dynamic" in (modes := str(value_in(group, name))):
                older = modes.replace("dynamic", "ieee")
                group = self._replaced(group, name, f'"{name}"="{modes}"', {name: older}, older)
                self.lost_dynamic = True
        return group

    def _replaced(
        self,
        group: Group,
        key: Key,
        before: str,
        new: dict[Key, str | int | None],
        after: str | None,
    ) -> Group:
        self.counts[before, after] += 1
        group = {other: ops for other, ops in group.items() if other != key}
        for added, value in new.items():
            group = with_attribute(group, added, value)
        return group

    def _kind(self, group: Group, kind: int) -> Group:
        release, ops = self._release, group[kind]
        number = ops[2] if ops[0] == Encoding.INTEGER else None
        if kind == AttrKind.MEMORY and number is not None:
            lowered = memory_effects.lowered(number, release)
            if lowered == {kind: number}:
                return group
            after = "as the target encodes it" if kind in lowered else "readonly and its kin"
            return self._replaced(group, kind, "memory", lowered, after)
        # LLVM 20 reads `captures`, but its optimiser looks for `nocapture`.
        if kind == _CAPTURES and release < 21:
            if number == 0:
                return self._replaced(
                    group, kind, "captures(none)", {_NO_CAPTURE: None}, "nocapture"
                )
            return self._replaced(group, kind, "captures", {}, None)
        if kind == _DEAD_ON_RETURN and number == _WHOLE_OBJECT and release >= _since(kind):
            return self._replaced(group, kind, _HINTS[kind], {kind: None}, "without a size")
        if kind == _UWTABLE and number is not None and release < 15:
            return self._replaced(group, kind, "uwtable", {kind: None}, "without a kind")
        if kind == _NULL_IS_VALID and release < _since(kind):
            name = "null-pointer-is-valid"
            return self._replaced(group, kind, name.replace("-", "_"), {name: "true"}, f'"{name}"')
        is_sized = kind == _DEAD_ON_RETURN and number is not None
        if kind < self._first_lacked and kind != _HYBRID_PATCHABLE and not is_sized:
            return group
        if kind in _HINTS:
            return self._replaced(group, kind, _HINTS[kind], {}, None)
        if kind == _NO_OUTLINE:
            return self._replaced(group, kind, "nooutline", {"nooutline": None}, '"nooutline"')
        if kind == _DENORMAL_FPENV and number is not None:
            return self._replaced(
                group, kind, "denormal_fpenv", _denormals(number), f'"{_DENORMAL}"'
            )
        self.left[kind] = None
        return group


def _denormals(number: int) -> dict[Key, str | int | None]:
    """Two bits each hold the mode of results and of inputs: of all types, then of `float`."""
    modes = [_DENORMAL_MODES[number >> shift & 3] for shift in (0, 2, 4, 6)]
    default, single = ",".join(modes[:2]), ",".join(modes[2:])
    return {_DENORMAL: default, **({_DENORMAL_F32: single} if single != default else {})}
