"""Lowerings of the intrinsics on bits, for the widths that SPIR-V lacks them for."""

from formats.ir import BinaryOp, Value
from formats.light import partial
from rules.downgrade.intrinsics.integers import funnel_shift, on_a_word
from rules.downgrade.intrinsics.lowering import Lowering, Site


def _reversed_bits(site: Site) -> Value:
    """Halves trade places, then quarters, and so on."""
    (value,), width = site.arguments, site.type.scalar.width or 0
    if width.bit_count() != 1 or width > 64:
        return on_a_word("bitreverse", site)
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
        f"llvm.{name}": Lowering("that on 32 or 64 bits", partial(on_a_word, name))
        for name in ("ctpop", "ctlz", "cttz", "bswap")
    },
    "llvm.bitreverse": Lowering("shifts", _reversed_bits),
    "llvm.fshl": Lowering("shifts", partial(_funnel_shift, True)),
    "llvm.fshr": Lowering("shifts", partial(_funnel_shift, False)),
}
