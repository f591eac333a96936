"""Intrinsics that only guide the optimiser or the debugger, and are safe to lose."""

from formats.ir import Value
from rules.downgrade.intrinsics.lowering import Lowering, Site


def _true(site: Site) -> Value:
    return site.integer(site.type, 1)


def unknown_size(site: Site) -> Value:
    """For `llvm.objectsize`, whose flag asks for a lower bound."""
    return site.integer(site.type, 0 if site.immediate(1) else -1)


def _trap(site: Site) -> None:
    site.forward("llvm.trap")


DROPPED = Lowering(None, lambda site: None)
OPERAND = Lowering("its operand", lambda site: site.arguments[0])
# LLVM may answer either way, and keeps every check unless it is told to trade some for speed.
_CHECKED = Lowering("true, which keeps the check", _true)

LOWERINGS = {
    "llvm.fake.use": DROPPED,
    "llvm.coro.dead": DROPPED,
    "llvm.experimental.noalias.scope.decl": DROPPED,
    "llvm.pseudoprobe": DROPPED,
    "llvm.var.annotation": DROPPED,
    "llvm.prefetch": DROPPED,
    "llvm.ptr.annotation": OPERAND,
    "llvm.expect.with.probability": OPERAND,
    "llvm.is.constant": Lowering("false", lambda site: site.integer(site.type, 0)),
    "llvm.public.type.test": Lowering("true", _true),
    "llvm.experimental.widenable.condition": Lowering("true", _true),
    "llvm.ubsantrap": Lowering("llvm.trap", _trap),
    "llvm.allow.runtime.check": _CHECKED,
    "llvm.allow.ubsan.check": _CHECKED,
}
