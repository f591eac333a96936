from collections.abc import Callable, Iterable, Iterator

from formats.ir import Call, Instruction, Metadata, Module, Node
from formats.ir.body.body import Attachment
from formats.ir.body.edits import CODE_OF, Edit
from formats.ir.schema import AttachmentCode, FuncCode
from formats.ir.schema.fields import equals
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS
from rules.newer.releases import later_releases

_ONLY_ON_LOADS_SINCE = 23
_ATTACHMENT = AttachmentCode.ATTACHMENT
_ON_NO_LOAD = Edit(_ATTACHMENT, "find", unless=equals(f"{CODE_OF}instruction", FuncCode.INST_LOAD))


@rule("newer-attachments", order=DETAILS)
def attachments(module: Module, options: Options) -> Findings:
    """Drops the attached hints whose form or place a newer target's verifier checks, and rejects.

    Before:

        %p = load ptr, ptr @p, !nonnull !{i32 1}, !noalias !{!{!"a scope without a domain"}}

    After `--target llvm-16`:

        %p = load ptr, ptr @p

    From LLVM 14 the scopes of `!alias.scope` and `!noalias` are checked, and from 16 `!nonnull`.
    From 23 only a load may have `!noundef`, which clang 16 to 18 put on the calls for a work item's
    id, and only a load or an intrinsic that gives a value may have `!invariant.load`.
    """
    releases = later_releases(module, options)
    for name, (since, is_sound) in _CHECKED.items():
        if since in releases and (kind := module.metadata.kind(name)) is not None:
            yield from _drop(_malformed(module, kind, is_sound), name, "of a wrong form")
    for name, may_have in _PLACES.items() if _ONLY_ON_LOADS_SINCE in releases else ():
        if (kind := module.metadata.kind(name)) is not None:
            yield from _drop(_misplaced(module, kind, may_have), name, "in a wrong place")


def _drop(attachments: Iterable[Attachment], name: str, why: str) -> Findings:
    found = list(attachments)
    for attachment in found:
        attachment.remove()
    if found:
        yield change(None, f"attachments {why} ({len(found)})", f"!{name}", None)


def _malformed(module: Module, kind: int, is_sound: Callable[[Node], bool]) -> Iterator[Attachment]:
    for body in module.bodies.with_attachment(kind):
        # The ids of a function's own nodes come again in the next.
        verdicts: dict[int, bool] = {}
        for attachment in body.attachments(kind):
            if node := attachment.node:
                if node.id not in verdicts:
                    verdicts[node.id] = is_sound(node)
                if not verdicts[node.id]:
                    yield attachment


def _misplaced(
    module: Module, kind: int, may_have: Callable[[Instruction], bool]
) -> Iterator[Attachment]:
    """Compiled code passes over the loads, since rustc puts `!noundef` on nearly all."""
    bodies = module.bodies
    with_kind = Edit(_ATTACHMENT, "find", when=equals("kinds", kind))
    for body, _ in bodies.having([with_kind], [_ON_NO_LOAD], bodies.index.with_attachment(kind)):
        for attachment in body.attachments(kind):
            if (instruction := attachment.instruction) and not may_have(instruction):
                yield attachment


def _may_read(instruction: Instruction) -> bool:
    callee = instruction.callee if isinstance(instruction, Call) else None
    is_intrinsic = bool(callee and callee.name.startswith("llvm."))
    return instruction.opcode == "load" or (is_intrinsic and instruction.has_result)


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
_PLACES: dict[str, Callable[[Instruction], bool]] = {
    "noundef": lambda instruction: instruction.opcode == "load",
    "invariant.load": _may_read,
}
