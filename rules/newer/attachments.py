from collections.abc import Callable

from formats.ir import Metadata, Module, Node
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS
from rules.newer.releases import later_releases


@rule("newer-attachments", order=DETAILS)
def attachments(module: Module, options: Options) -> Findings:
    """Drops the attached hints whose form a newer target's verifier checks, and rejects.

    Before:

        %p = load ptr, ptr @p, !nonnull !{i32 1}, !noalias !{!{!"a scope without a domain"}}

    After `--target llvm-16`:

        %p = load ptr, ptr @p

    From LLVM 14 the scopes of `!alias.scope` and `!noalias` are checked, and from 16 `!nonnull`.
    """
    releases = later_releases(module, options)
    for name, (since, is_sound) in _CHECKED.items():
        kind = module.metadata.kind(name) if since in releases else None
        if kind is not None and (count := _drop(module, kind, is_sound)):
            yield change(None, f"attachments of a wrong form ({count})", f"!{name}", None)


def _drop(module: Module, kind: int, is_sound: Callable[[Node], bool]) -> int:
    count = 0
    for body in module.bodies.with_attachment(kind):
        verdicts: dict[int, bool] = {}
        for attachment in list(body.attachments(kind)):
            if node := attachment.node:
                if node.id not in verdicts:
                    verdicts[node.id] = is_sound(node)
                if not verdicts[node.id]:
                    attachment.remove()
                    count += 1
    return count


def _is_named(node: Metadata, parts: int) -> bool:
    """A scope or a domain: itself or a string, then its other parts, and perhaps a label."""
    if not isinstance(node, Node) or len(operands := node.operands) not in (parts, parts + 1):
        return False
    first = operands[0]
    is_unique = isinstance(first, str) or (isinstance(first, Node) and first.id == node.id)
    return is_unique and all(isinstance(label, str) for label in operands[parts:])


def _lists_scopes(node: Node) -> bool:
    return all(
        isinstance(scope, Node) and _is_named(scope, 2) and _is_named(scope.operands[1], 1)
        for scope in node.operands
    )


_CHECKED: dict[str, tuple[int, Callable[[Node], bool]]] = {
    "alias.scope": (14, _lists_scopes),
    "noalias": (14, _lists_scopes),
    "nonnull": (16, lambda node: not node.operands),
}
