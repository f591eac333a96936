"""Intrinsics that only guide the optimiser or the debugger, and are safe to lose."""

from formats.ir import Value
from rules.downgrade.intrinsics.lowering import Lowering, Site


def _true(site: Site) -> Value:
    return site.integer(site.type, 1)


DROPPED = Lowering(None, lambda site: None)
# LLVM may answer either way, and keeps every check unless it is told to trade some for speed.
_CHECKED = Lowering("true, which keeps the check", _true)

LOWERINGS = {
    "llvm.fake.use": DROPPED,
    "llvm.coro.dead": DROPPED,
    "llvm.allow.runtime.check": _CHECKED,
    "llvm.allow.ubsan.check": _CHECKED,
}
