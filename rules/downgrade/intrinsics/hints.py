"""Intrinsics that only guide the optimiser or the debugger, and are safe to lose."""

from formats.ir import Value
from rules.downgrade.intrinsics.lowering import Lowering, Site


def _true(site: Site) -> Value:
    return site.integer(site.type, 1)


def _operand(site: Site) -> Value:
    return site.arguments[0]


def _trap(site: Site) -> None:
    site.forward("llvm.trap")


DROPPED = Lowering(None, lambda site: None)
# LLVM may answer either way, and keeps every check unless it is told to trade some for speed.
_CHECKED = Lowering("true, which keeps the check", _true)

LOWERINGS = {
    "llvm.fake.use": DROPPED,
    "llvm.coro.dead": DROPPED,
    "llvm.experimental.noalias.scope.decl": DROPPED,
    "llvm.pseudoprobe": DROPPED,
    "llvm.var.annotation": DROPPED,
    "llvm.prefetch": DROPPED,
    "llvm.ptr.annotation": Lowering("its operand", _operand),
    "llvm.expect.with.probability": Lowering("its operand", _operand),
    "llvm.is.constant": Lowering("false", lambda site: site.integer(site.type, 0)),
    "llvm.public.type.test": Lowering("true", _true),
    "llvm.experimental.widenable.condition": Lowering("true", _true),
    "llvm.ubsantrap": Lowering("llvm.trap", _trap),
    "llvm.allow.runtime.check": _CHECKED,
    "llvm.allow.ubsan.check": _CHECKED,
}
