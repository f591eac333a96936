from collections import Counter

from formats.ir import Module, Node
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
    """
    release, kind = going_down(module, options), module.metadata.kind("prof")
    if release is None or release >= _UNKNOWN_SINCE or kind is None:
        return
    bodies, counts = module.bodies, Counter[bool]()
    for body in bodies.among(bodies.index.with_attachment(kind)):
        for attachment in list(body.attachments(kind)):
            operands = attachment.node.operands if attachment.node else []
            if operands[:1] == ["unknown"]:
                attachment.remove()
                counts[False] += 1
            elif operands[:2] == ["branch_weights", "expected"] and release < _EXPECTED_SINCE:
                weights = [op for op in operands[2:] if not isinstance(op, Node)]
                attachment.replace(module.metadata.node("branch_weights", *weights))
                counts[True] += 1
    if counts[True]:
        yield change(None, f"branch weights ({counts[True]})", '"expected"', "the weights alone")
    if counts[False]:
        yield change(None, f"unknown profiles ({counts[False]})", '!prof "unknown"', None)
