"""Lowerings of the intrinsics on bits, for the widths that SPIR-V lacks them for."""

from functools import partial

from formats.ir import BinaryOp, Value
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.integers import funnel_shift
from rules.downgrade.intrinsics.lowering import Lowering, Site


def _on_a_word(name: str, site: Site) -> Value:
    width = site.type.scalar.width or 0
    if width > 64:
        raise NoLowering("on more than 64 bits")
    word = site.integer_type(site.type, 32 if width < 32 else 64)
    spare, value = (word.scalar.width or 0) - width, site.resize(site.arguments[0], word)
    if name in ("ctlz", "cttz"):
        # A bit just above the number ends the count of a zero.
        value = site.either(value, 1 << width) if name == "cttz" else value
        result: Value = site.intrinsic(f"llvm.{name}", word, value, site.body.integer(0, 1))
        result = site.binary(BinaryOp.SUB, result, spare) if name == "ctlz" else result
    else:
        result = site.intrinsic(f"llvm.{name}", word, value)
        result = result if name == "ctpop" else site.binary(BinaryOp.LSHR, result, spare)
    return site.resize(result, site.type)


def _reversed_bits(site: Site) -> Value:
    """Halves trade places, then quarters, and so on."""
    (value,), width = site.arguments, site.type.scalar.width or 0
    if width.bit_count() != 1 or width > 64:
        return _on_a_word("bitreverse", site)
    for step in (width >> halvings for halvings in range(1, width.bit_length())):
        lower_ones = sum(1 << bit for bit in range(width) if not bit // step % 2)
        upper = site.binary(BinaryOp.SHL, site.both(value, lower_ones), step)
        value = site.either(upper, site.both(site.binary(BinaryOp.LSHR, value, step), lower_ones))
    return value


def _funnel_shift(to_left: bool, site: Site) -> Value:
    if site.type.scalar.width == 1:
        return site.arguments[0 if to_left else 1]  # Every count is 0.
    return funnel_shift(to_left, site)


LOWERINGS = {
    **{
        f"llvm.{name}": Lowering("that on 32 or 64 bits", partial(_on_a_word, name))
        for name in ("ctpop", "ctlz", "cttz", "bswap")
    },
    "llvm.bitreverse": Lowering("shifts", _reversed_bits),
    "llvm.fshl": Lowering("shifts", partial(_funnel_shift, True)),
    "llvm.fshr": Lowering("shifts", partial(_funnel_shift, False)),
}
