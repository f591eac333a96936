"""A change in words. The report keeps a rule's own `before` and `after`; people get these."""

from rules import Finding
from rules.spir import marker

_MARKER = f"!{marker.NAME}"


def change(finding: Finding) -> str:
    """What follows the file's name in a line."""
    symbol = f"@{finding.symbol}: " if finding.symbol else ""
    needs = f" (needs LLVM {finding.needs_llvm} or later)" if finding.needs_llvm else ""
    source = finding.rule or ("text" if finding.message == "form" else "archive")
    return f"{source}: {symbol}{finding.message}: {_edit(finding)}{needs}"


def _edit(finding: Finding) -> str:
    before, after = finding.before or "", finding.after or ""
    if finding.message == "data layout":
        return _layout(before, after)
    if finding.message == _MARKER and not (before and after):
        return f"{'records' if after else 'no longer records'} that {fact(before or after)}"
    return f"{before or 'none'} -> {after or 'none'}"


def _only_in(layout: str, other: str) -> str:
    parts = set(other.split("-"))
    return "-".join(part for part in layout.split("-") if part not in parts)


def _layout(before: str, after: str) -> str:
    dropped, added = _only_in(before, after), _only_in(after, before)
    if dropped and added:
        return f"{dropped} -> {added}"
    return f"adds {added}" if added else f"drops {dropped}" if dropped else "reorders its parts"


def fact(spelled: str) -> str:
    """What one node of the marker says, such as `names private-zero`."""
    match spelled.split(" "):
        case ["map", map]:
            return f"the module is in {map}, which its contents do not show"
        case ["names", map]:
            return f"the mangled names were left in {map}"
        case ["zero", map]:
            return f"the mangled names spell {map}'s space 0, as an older clang does"
        case ["name", map, old, new]:
            return f"@{new} was @{old} in {map}, for the way back"
        case ["layout", map, old, new]:
            parts = _only_in(old, new)
            detail = f"with {parts}" if parts else "in another order" if old else "as empty"
            return f"the data layout was spelled {detail} in {map}, for the way back"
        case ["data", map, array, field]:
            return f"field {field} of @{array} points to data in {map}, not to functions"
        case ["alias", map, name]:
            return f"@{name} is a data pointer in {map}, though in its function's address space"
    return spelled
