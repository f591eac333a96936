from collections import Counter

from formats.ir import Module, Node
from formats.ir.body.body import Attachment
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS, going_down

_EXPECTED_SINCE, _UNKNOWN_SINCE = 19, 22


@rule("downgrade-profiles", order=DETAILS)
def profiles(module: Module, options: Options) -> Findings:
    """Spells `!prof` as the target reads it.

    Before:

        !3 = !{!"branch_weights", !"expected", i32 2000, i32 1}

    After `--target llvm-18`:

        !3 = !{!"branch_weights", i32 2000, i32 1}

    With the word, an older reader loses the weights. A profile that says "unknown" is dropped.
    So are the two weights of an `invoke` for LLVM 10, whose verifier wants one.
    """
    release, kind = going_down(module, options), module.metadata.kind("prof")
    if release is None or release >= _UNKNOWN_SINCE or kind is None:
        return
    bodies, counts = module.bodies, Counter[bool]()
    for body in bodies.with_attachment(kind):
        for attachment in list(body.attachments(kind)):
            operands = attachment.node.operands if attachment.node else []
            if operands[:1] == ["unknown"] or (release == 10 and _is_on_invoke(attachment)):
                attachment.remove()
                counts[False] += 1
            elif operands[:2] == ["branch_weights", "expected"] and release < _EXPECTED_SINCE:
                weights = [op for op in operands[2:] if not isinstance(op, Node)]
                attachment.replace(module.metadata.node("branch_weights", *weights))
                counts[True] += 1
    if counts[True]:
        yield change(None, f"branch weights ({counts[True]})", '"expected"', "the weights alone")
    if counts[False]:
        yield change(None, f"unreadable profiles ({counts[False]})", "!prof", None)


def _is_on_invoke(attachment: Attachment) -> bool:
    body = attachment.body
    record = body.editor.record(attachment.handle)
    return bool(record.size() & 1) and body.instruction(record.get(0)).opcode == "invoke"
