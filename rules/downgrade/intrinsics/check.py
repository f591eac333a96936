from formats.intrinsics import RELEASES, lookup
from formats.ir import Function, Module
from rules import Findings, Options, WarningKind, change, rule, warning
from rules.downgrade.intrinsics.declared import has, lacking, next_with
from rules.downgrade.intrinsics.lowering import refused
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import CHECKS, going_down, promised

UNKNOWN_INTRINSIC = WarningKind(
    "unknown-intrinsic", "A module declares an intrinsic that is its producer's own."
)
_NAMED = 3


@rule("downgrade-intrinsic-check", order=CHECKS)
def check_intrinsics(module: Module, options: Options) -> Findings:
    """Refuses the intrinsics that the target neither has nor upgrades.

    A reader would take such a call for one to an external function, or reject it. That goes for
    older modules too: LLVM 19 removed `llvm.amdgcn.buffer.load`, and has nothing in its place.

    | an intrinsic that the target lacks | if it is used | if it is only declared |
    | --- | --- | --- |
    | in a module of a later release | refused | erased |
    | that an earlier release had, or a later one where the producer is not LLVM | refused | erased if the target has another signature for the name |
    | that is its producer's own, such as `llvm.genx.*` | the warning `unknown-intrinsic` | the same |
    """  # noqa: E501
    release = promised(options)
    if not release or (options.target and options.target.is_libnvvm):
        return  # libNVVM has a table of its own.
    is_later = bool(going_down(module, options))
    missing = [f for f in lacking(module, release) if not f.name.startswith("llvm.dbg.")]
    if missing:
        from formats.intrinsics.upgrades import upgraded_by

        missing = [f for f in missing if release not in upgraded_by(f.name, f.value_type)]
    missing = [function for function in missing if function not in refused(module)]
    own = [] if is_later else [f for f in missing if _is_producers_own(module, f, release)]
    if own:
        names = ", ".join(function.name for function in own[:_NAMED])
        names += f" and {len(own) - _NAMED} more" if own[_NAMED:] else ""
        message = f"LLVM {release} does not have {names}: a call to one is to an external function"
        yield warning(None, message, UNKNOWN_INTRINSIC)

    users: dict[Function, dict[Function | None, None]] = {f: {} for f in missing}
    for function in own:
        del users[function]
    for call in module.bodies.calls(users) if users else ():
        assert call.callee
        users[call.callee][call.caller] = None
    uncalled = [function for function, callers in users.items() if not callers]
    if uncalled and module.is_referred_to(uncalled):
        users.update({f: {None: None} for f in uncalled if module.is_referred_to([f])})
    erased = []
    for function, callers in users.items():
        what, oldest = _describe(function, release)
        for caller in callers:
            obstruct(module, "intrinsic", what, caller, oldest)
        if not callers and (is_later or lookup(function.name, release)):
            module.symbols.erase(function)
            erased.append(function.name)
    if erased:
        yield change(None, f"unused intrinsics ({len(erased)})", ", ".join(erased), None)


def _last_with(function: Function, release: int) -> int | None:
    return next(
        (older for older in reversed(range(RELEASES[0], release)) if has(function, older)), None
    )


def _is_producers_own(module: Module, function: Function, release: int) -> bool:
    """If the module is no later than the target, that then does no worse than its own LLVM."""
    if _last_with(function, release):
        return False
    if lookup(function.name, release) and module.format >= RELEASES[0]:
        return False  # The target would take it for one of its own, and reject it.
    # A producer that is not LLVM may write old records with the intrinsics of a later release.
    is_foreign = module.producer and module.stated_release is None
    return not (is_foreign and next_with(function, release))


def _describe(function: Function, release: int) -> tuple[str, int | None]:
    name = function.name
    if oldest := next_with(function, release):
        return f"{name} with this signature" if lookup(name, release) else name, oldest
    if last := _last_with(function, release):
        return f"{name} (LLVM {last} was the last to have it)", None
    return f"{name} (no LLVM has it{' with this signature' * bool(lookup(name, release))})", None
