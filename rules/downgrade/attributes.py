from collections import Counter

from formats.ir import FUNCTION, AttrKind, Call, Function, Module
from formats.ir.schema.attributes import KINDS_ADDED, Encoding
from formats.ir.tables.attributes import UNREAD, Group, Key, with_attribute
from rules import Findings, Options, change, rule, warning
from rules.downgrade import memory_effects, string_attributes
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import DETAILS, INEXACT, going_down
from rules.downgrade.string_attributes import DENORMAL, DENORMAL_F32

_NO_CAPTURE, _CAPTURES, _DEAD_ON_RETURN, _DENORMAL_FPENV, _NO_OUTLINE = 11, 102, 103, 106, 107
_IMMEDIATE, _RANGE = 60, 92
_WHOLE_OBJECT = (1 << 64) - 1
# What can be lost without changing what the code computes.
_HINTS = {
    _IMMEDIATE: "immarg",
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
    _RANGE: "range",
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
_UWTABLE, _NON_NULL, _NO_FREE, _NULL_IS_VALID, _NO_UNDEF = 33, 39, 62, 67, 68
_ALIGNED_PARAMETERS_SINCE = 13
_LARGEST_ALIGNMENT = 1 << 29
_DENORMAL_MODES = ("ieee", "preserve-sign", "positive-zero", "dynamic")
# LLVM 19 to 23 write it, and none of them reads it.
_HYBRID_PATCHABLE = 95


@rule("downgrade-attributes", order=DETAILS)
def attributes(module: Module, options: Options) -> Findings:
    """Gives attributes their older spelling, and drops the hints that the target lacks.

    Before:

        declare range(i32 0, 10) i32 @get(ptr captures(none)) memory(argmem: read)

    After `--target llvm-15`:

        declare i32 @get(ptr nocapture) argmemonly readonly

    Nothing comes to promise more than it did: `memory` is widened to what the target can say, any
    `captures` but `none` goes, and before LLVM 12 so does a `nonnull` without `noundef`.
    `denormal_fpenv`, `null_pointer_is_valid` and `"frame-pointer"` become their older strings.
    `"unsafe-fp-math"`, its kin and `"aarch64_zt0_undef"` go if the module's own LLVM ignores them.

    A string attribute that the target would ignore or misread gets the warning `inexact`: the
    denormal mode `dynamic` before LLVM 17, or inline stack probes before 11. Any other attribute
    that is not known, or that changes the code, is refused. The counts are of distinct sets.
    """
    release = going_down(module, options)
    if release is None:
        return
    if release == 12 and (count := _unalign_vectors(module)):
        yield change(None, f"attribute align of vectors ({count})", "align", None)
    if release < _ALIGNED_PARAMETERS_SINCE:
        _obstruct_aligned_parameters(module)
    lowering = _Lowering(module, release)
    module.attributes.rewrite(lowering.group)
    for key in lowering.left:
        _obstruct(module, key)
    for (before, after), count in lowering.counts.items():
        yield change(None, f"attribute {before} ({count})", before, after)
    for doubt in lowering.doubts:
        yield warning(None, f"LLVM {release} {doubt}", INEXACT)


def _unalign_vectors(module: Module) -> int:
    """Only LLVM 12's verifier rejects `align` on a vector of pointers."""
    kind, count = AttrKind.ALIGNMENT, 0
    if all(vector.scalar.space is None for vector in module.types.vectors()):
        return 0
    users: list[Function | Call] = [*module.symbols.functions, *module.bodies.calls_with(kind)]
    for user in users:
        parts = (user.signature if isinstance(user, Call) else user.value_type).parts
        for slot in user.attributes.slots(kind):
            if slot < len(parts) and parts[slot].is_vector:
                user.attributes = user.attributes.remove(slot, kind)
                count += 1
    return count


def _obstruct_aligned_parameters(module: Module) -> None:
    """It says where an argument is passed. Those of NVPTX have become annotations by now."""
    kind = AttrKind.STACK_ALIGNMENT
    if all(slot == FUNCTION for slot in module.attributes.everywhere(kind)):
        return
    users: list[Function | Call] = [*module.symbols.functions, *module.bodies.calls_with(kind)]
    for user in users:
        if set(user.attributes.slots(kind)) - {FUNCTION}:
            where = user.caller if isinstance(user, Call) else user
            what = "alignstack on a parameter"
            obstruct(module, "attribute", what, where, _ALIGNED_PARAMETERS_SINCE)


def _since(kind: int) -> float:
    return max((release for first, release in KINDS_ADDED.items() if kind >= first), default=0)


def hint_since(name: str) -> float:
    """The release that brought an attribute that is a hint, or 0."""
    return max((_since(kind) for kind, hint in _HINTS.items() if hint == name), default=0)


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
    def __init__(self, module: Module, release: int) -> None:
        self._module, self._release = module, release
        lacked = (first for first, since in KINDS_ADDED.items() if since > release)
        self._first_lacked = min(lacked, default=max(KINDS_ADDED))
        self.counts: Counter[tuple[str, str | None]] = Counter()
        self.left: dict[int, None] = {}
        self.doubts: dict[str, None] = {}

    def group(self, slot: int, group: Group) -> Group:
        if UNREAD in group:
            self.left[UNREAD] = None
            return group
        # Up to LLVM 11 a null pointer there is undefined behaviour, and from 12 only poison.
        is_loose = _NON_NULL in group and _NO_UNDEF not in group
        if is_loose and self._release < 12 <= self._module.format:
            group = self._replaced(group, _NON_NULL, "nonnull without noundef", {}, None)
        if _NO_FREE in group and slot != FUNCTION and self._release < 10:
            group = self._replaced(group, _NO_FREE, _HINTS[_NO_FREE], {}, None)
        if _RANGE in group and _IMMEDIATE in group and self._release < 21:
            group = self._replaced(group, _RANGE, _HINTS[_RANGE], {}, None)
        for key in [key for key in group if isinstance(key, int)]:
            group = self._kind(group, key)
        for name in [key for key in group if isinstance(key, str)]:
            if older := string_attributes.older(self._module, self._release, name, group):
                group = self._replaced(group, name, older.before, older.new, older.after)
                self.doubts.update(dict.fromkeys(filter(None, [older.doubt])))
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
        if kind == AttrKind.ELEMENTTYPE:
            return group  # Typed pointers take over what it says, and then it goes.
        is_sized = kind == _DEAD_ON_RETURN and number is not None
        if kind == AttrKind.ALIGNMENT and (number or 0) > _LARGEST_ALIGNMENT and release < 14:
            after = str(_LARGEST_ALIGNMENT)
            return self._replaced(group, kind, "a large align", {kind: _LARGEST_ALIGNMENT}, after)
        if kind < self._first_lacked and kind != _HYBRID_PATCHABLE and not is_sized:
            return group
        if kind in _HINTS:
            return self._replaced(group, kind, _HINTS[kind], {}, None)
        if kind == _NO_OUTLINE:
            return self._replaced(group, kind, "nooutline", {"nooutline": None}, '"nooutline"')
        if kind == _DENORMAL_FPENV and number is not None:
            return self._replaced(
                group, kind, "denormal_fpenv", _denormals(number), f'"{DENORMAL}"'
            )
        self.left[kind] = None
        return group


def _denormals(number: int) -> dict[Key, str | int | None]:
    """Two bits each hold the mode of results and of inputs: of all types, then of `float`."""
    modes = [_DENORMAL_MODES[number >> shift & 3] for shift in (0, 2, 4, 6)]
    default, single = ",".join(modes[:2]), ",".join(modes[2:])
    return {DENORMAL: default, **({DENORMAL_F32: single} if single != default else {})}
