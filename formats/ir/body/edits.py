"""The edits that a rule gives the `reshape` pass. Compiled, this class would be slow to load."""

from formats.ir.schema.fields import Condition, Field, Shape, equals
from formats.light import Literal, NamedTuple

# A condition's subject is a field. With this before its name, it is the code of that field's type.
# Without a name it is that of the record's own type.
TYPE_OF = "#type of "
# The same for the width of the type or its elements: of an integer or `half`, and 0 for others.
WIDTH_OF = "#width of "
# The record's code of the instruction that the field names.
CODE_OF = "#code of "


class Edit(NamedTuple):
    """What happens to a record of the shape, if any operand of the condition's subject meets it.

    find        nothing; it only counts the records that have the field, or all without one
    mask, set   the field's operands keep the argument's bits, or become the argument
    cut         the field's operands go
    cut_pair    the field's operand that equals the argument goes, with the one after it
    recode      the argument becomes the record's code, and no later `find` sees the record
    spread      a number of vector type becomes the list of its equal elements, if it can
    drop        the record goes. It must be one that takes no id
    untype      the field's value is written without its type, even if it is defined further down
    """

    shape: Shape
    action: Literal["find", "mask", "set", "cut", "cut_pair", "recode", "spread", "drop", "untype"]
    field: str | Field = ""
    argument: int = 0
    when: Condition | None = None
    unless: Condition | None = None


def with_opcode(shape: Shape, opcode: int) -> Edit:
    """Finds one kind of cast or binop."""
    return Edit(shape, "find", when=equals("opcode", opcode))
