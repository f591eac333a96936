from formats.ir import BinaryOp, Cast, Constant, CstCode, Module
from rules import Findings, Options, rule
from rules.downgrade.promise import CHECKS
from rules.newer.releases import later_releases, outdated

# By opcode, the name of each and the release that first lacks it.
_BINARY = {
    BinaryOp.UDIV: ("udiv", 15),
    BinaryOp.SDIV: ("sdiv", 15),
    BinaryOp.UREM: ("urem", 15),
    BinaryOp.SREM: ("srem", 15),
    BinaryOp.LSHR: ("lshr", 18),
    BinaryOp.ASHR: ("ashr", 18),
    BinaryOp.AND: ("and", 18),
    BinaryOp.OR: ("or", 18),
    BinaryOp.SHL: ("shl", 19),
    BinaryOp.MUL: ("mul", 21),
}
_CASTS = {
    getattr(Cast, name.upper()): (name, 18)
    for name in ("zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext")
}
_OTHERS: dict[int, tuple[str, int]] = {
    CstCode.CE_UNOP: ("fneg", 16),
    CstCode.CE_SELECT: ("select", 17),
    CstCode.CE_CMP: ("icmp or fcmp", 19),
}
_FLOATS = "of floating-point arithmetic", 15
_RELEASES = {since for _, since in (*_BINARY.values(), *_CASTS.values(), *_OTHERS.values())}


@rule("newer-initialisers", order=CHECKS)
def initialisers(module: Module, options: Options) -> Findings:
    """Refuses an initialiser or an alias with a constant expression that a newer target lacks.

    As in, from LLVM 18 on:

        @aligned = global i64 and (i64 ptrtoint (ptr @buffer to i64), i64 -16)

    In a function, the reader makes instructions of it. Anywhere else it stops.

    | from LLVM | gone |
    | --- | --- |
    | 15, 16 | divisions, remainders and floating-point arithmetic; `fneg` |
    | 17 | `select` |
    | 18 | `and`, `or`, `lshr`, `ashr`, `zext`, `sext`, and casts to or from floating point |
    | 19 | `shl`, `icmp` and `fcmp` |
    | 21 | `mul` |
    """
    releases = later_releases(module, options)
    if _RELEASES.isdisjoint(releases):
        return
    constants = module.constants
    suspects = constants.with_code(CstCode.CE_BINOP, *_OTHERS)
    for opcode in _CASTS:
        suspects += constants.with_code(CstCode.CE_CAST, opcode=opcode)
    gone: dict[tuple[str, int], list[int]] = {}
    for constant in suspects:
        if (end := _end_of(constant)) and end[1] in releases:
            gone.setdefault(end, []).append(constant.id)
    for (name, since), ids in gone.items():
        holding = module.bodies.parts.above(ids)
        variables = (v for v in module.symbols.variables if (v.initializer_id or 0) in holding)
        for symbol in (*variables, *(a for a in module.symbols.aliases if a.target.id in holding)):
            outdated(module, "constant expression", name, symbol, since)
    yield from ()


def _end_of(constant: Constant) -> tuple[str, int] | None:
    record = constant.record
    if record.code == CstCode.CE_CAST:
        return _CASTS.get(record.get(0))
    if record.code == CstCode.CE_BINOP and record.size():
        return _BINARY.get(record.get(0)) if constant.type.scalar.width else _FLOATS
    return _OTHERS.get(record.code)
