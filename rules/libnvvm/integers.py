"""Intrinsics on integers of a width that a compiler, or its verifier, does not take."""

from formats import limits
from formats.ir import BinaryOp, Predicate, Value
from formats.light import partial, reduce
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.integers import checked, funnel_shift
from rules.downgrade.intrinsics.lowering import Lowering, Site

_WORD = 64


def _words(site: Site) -> tuple[list[Value], int]:
    """The operand's, from the lowest, and how many zeros fill the last."""
    width = site.type.width or 0
    count = -(-width // _WORD)
    if width == _WORD or count > limits.LOWERED_ELEMENTS:
        raise NoLowering
    value, word = site.arguments[0], site.types.integer(_WORD)
    shifted = (site.binary(BinaryOp.LSHR, value, at) for at in range(_WORD, width, _WORD))
    return [site.resize(one, word) for one in (value, *shifted)], count * _WORD - width


def _ones(site: Site) -> Value:
    counts: list[Value] = [
        site.intrinsic("llvm.ctpop", word.type, word) for word in _words(site)[0]
    ]
    return site.resize(reduce(partial(site.binary, BinaryOp.ADD), counts), site.type)


def _zeros(base: str, site: Site) -> Value:
    words, filling = _words(site)
    if base == "llvm.cttz":
        # A bit in the filling ends the count at the operand's width.
        words[-1] = site.either(words[-1], (1 << _WORD - filling) if filling else 0)
        words, filling = words[::-1], 0
    count = site.integer(words[0].type, 0)
    for word in words:
        own = site.intrinsic(base, word.type, word, site.body.integer(0, 1))
        beyond = site.select(site.compare(Predicate.EQ, word, 0), count, 0)
        count = site.binary(BinaryOp.ADD, own, beyond)
    return site.resize(site.binary(BinaryOp.SUB, count, filling), site.type)


def _reversed(base: str, site: Site) -> Value:
    words, filling = _words(site)
    wide = site.types.integer(_WORD * len(words))
    turned = (site.resize(site.intrinsic(base, word.type, word), wide) for word in words[::-1])
    placed = [site.binary(BinaryOp.SHL, word, _WORD * at) for at, word in enumerate(turned)]
    return site.resize(site.binary(BinaryOp.LSHR, reduce(site.either, placed), filling), site.type)


_ON_WORDS = "the same on words of 64 bits"
_OPCODES = {"add": BinaryOp.ADD, "sub": BinaryOp.SUB, "mul": BinaryOp.MUL}

LOWERINGS = {
    "llvm.ctpop": Lowering(_ON_WORDS, _ones),
    **{b: Lowering(_ON_WORDS, partial(_zeros, b)) for b in ("llvm.ctlz", "llvm.cttz")},
    **{b: Lowering(_ON_WORDS, partial(_reversed, b)) for b in ("llvm.bitreverse", "llvm.bswap")},
    **{f"llvm.fsh{side}": Lowering("shifts", partial(funnel_shift, side == "l")) for side in "lr"},
    **{
        f"llvm.{sign}{name}.with.overflow": Lowering(
            "the same in twice the width", partial(checked, opcode, sign == "s")
        )
        for sign in "su"
        for name, opcode in _OPCODES.items()
    },
}
