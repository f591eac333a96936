from collections import Counter

from formats.ir import Module
from formats.ir.tables.attributes import Group, value_in, with_attribute
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS
from rules.newer.releases import later_releases, outdated

_FEATURES, _CHECKED_FEATURES_SINCE = "target-features", 22
_CHECKED_BOOLEANS_SINCE = 13
_BOOLEANS = (
    *("less-precise-fpmad", "no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math"),
    *("unsafe-fp-math", "no-inline-line-tables", "no-jump-tables"),
)


@rule("newer-attributes", order=DETAILS)
def attributes(module: Module, options: Options) -> Findings:
    """Respells the values of string attributes that a newer target's verifier checks.

    Before:

        "target-features"="+ptx78,,+sm_80," "unsafe-fp-math"="0"

    After `--target llvm-22`:

        "target-features"="+ptx78,+sm_80" "unsafe-fp-math"="false"

    Up to LLVM 12, any value but `true` meant `false`. A feature without `+` or `-` is refused from
    LLVM 22 on. The counts are of distinct sets.
    """
    releases = later_releases(module, options)
    names = [*_BOOLEANS] if _CHECKED_BOOLEANS_SINCE in releases else []
    names += [_FEATURES] * (_CHECKED_FEATURES_SINCE in releases)
    counts: Counter[tuple[str, str, str]] = Counter()

    def respelled(_: int, group: Group) -> Group:
        for name in filter(group.__contains__, names):
            old = str(value_in(group, name))
            new = _features(module, old) if name == _FEATURES else _boolean(old)
            if new != old:
                counts[name, old, new] += 1
                group = with_attribute(group, name, new)
        return group

    if names:
        module.attributes.rewrite(respelled, names)
    for (name, old, new), count in counts.items():
        yield change(None, f'attribute "{name}" ({count})', f'"{old}"', f'"{new}"')


def _boolean(value: str) -> str:
    return value if value in ("", "true") else "false"


def _features(module: Module, listed: str) -> str:
    features = [feature for feature in listed.split(",") if feature]
    for feature in features:
        if not feature.startswith(("+", "-")):
            outdated(module, "feature", f"{feature} without a sign", None, _CHECKED_FEATURES_SINCE)
    return ",".join(features)
