"""Finds the plain instructions that a backend gets wrong, and puts others in their place."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from formats.ir import BinaryOp, Constant, CstCode, Instruction, Module, Value
from formats.ir.body.edits import WIDTH_OF, Edit, with_opcode
from formats.ir.schema import FuncCode, Shape
from formats.ir.schema.constants import INLINE_ASSEMBLY
from formats.ir.schema.fields import equals
from formats.light import NamedTuple
from rules import Findings, Options, change
from rules.downgrade.alike import Sites, one_of_each
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import promised

# No fault is of an `fdiv`, which has the same opcode.
_SDIV = with_opcode(FuncCode.INST_BINOP, BinaryOp.SDIV)


class Fault(NamedTuple):
    backend: str
    """The start of its name. An empty one stands for all."""
    releases: range
    what: str
    search: Edit
    types: list[Edit]
    """One of these has to find the instruction too."""
    mend: Callable[[Code, Instruction], Value]
    applies: Callable[[Instruction], bool] = bool
    """For what the searches cannot tell."""
    in_libnvvm: bool = False
    oldest_module: int = 0
    """For a slow mend. An older module's own backend had the fault too."""
    only_with_widths: Collection[int] = ()
    """It spares most modules the search, unless they have an integer type of such a width."""
    is_mended: Callable[[Instruction], bool] | None = None
    """Tells an instruction that an earlier run has left behind inline assembly."""


def with_widths(shape: Shape, field: str, *widths: int) -> list[Edit]:
    return [Edit(shape, "find", when=equals(WIDTH_OF + field, width)) for width in widths]


def number_in(value: Value) -> int | None:
    """The low 64 bits of an integer constant, or of each lane of a splat."""
    if not isinstance(value, Constant):
        return None
    record = value.record
    if record.code in (CstCode.INTEGER, CstCode.WIDE_INTEGER) and record.size():
        magnitude, is_negative = divmod(int(record.get(0)), 2)
        return -magnitude % (1 << 64) if is_negative else magnitude
    return value.integer


def numbers_in(*values: Value) -> Iterator[int]:
    """The numbers in those that are constants of up to 64 bits, with their signs."""
    for value in values:
        if not isinstance(value, Constant):
            continue
        sign = 1 << (value.type.scalar.width or 1) - 1
        is_data = value.record.code == CstCode.DATA
        for number in value.record.ops if is_data else map(number_in, (value, *value.operands)):
            if number is not None:
                yield (number + sign) % (2 * sign) - sign


def mend_all(module: Module, options: Options, faults: Iterable[Fault]) -> Findings:
    release = promised(options)
    if not release or not options.target:
        return
    for fault in faults:
        is_met = release in fault.releases and module.backend.startswith(fault.backend)
        is_met &= module.format >= fault.oldest_module
        is_met &= fault.in_libnvvm or not options.target.is_libnvvm
        if is_met and fault.only_with_widths:
            is_met = not set(module.types.widths()).isdisjoint(fault.only_with_widths)
        is_own = fault.releases.start <= module.format <= release and not options.target.is_libnvvm
        if is_met and not is_own:
            yield from _mend(module, release, fault)


def _unmended(sites: Sites, fault: Fault) -> Sites:
    """`applies` cannot ask this, since its answer holds for every instruction that is alike."""
    for body, handles in sites:
        if (is_mended := fault.is_mended) and body.constants(*INLINE_ASSEMBLY):
            yield body, [handle for handle in handles if not is_mended(body.instruction(handle))]
        else:
            yield body, handles


def _mend(module: Module, release: int, fault: Fault) -> Findings:
    counts: Counter[str] = Counter()
    bodies = module.bodies
    among = bodies.call_index.with_sdiv() if fault.search == _SDIV else None
    sites = bodies.having([fault.search], fault.types, among)
    for old in one_of_each(module, _unmended(sites, fault), counts):
        if fault.applies(old):
            try:
                old.replace(fault.mend(Code(old, release), old))
                counts[fault.what] += 1
            except NoLowering as why:
                what = f"{fault.what} {why}"
                obstruct(module, "instruction", what, old.function, fault.releases.stop)
    if count := counts.total():
        yield change(None, f"{fault.what} ({count})", fault.what, "other instructions")
