"""The words in which a record is declared.

A record is a code and a list of numbers, its operands. A `Shape` says which field each operand
belongs to. A record may stop before its last fields. Operands past them are unknown to us, and
may hold ids unless they are 0.

Releases are numbers such as 3.7 and 19. `since` is the first release that writes something, and
`until` the first that no longer does. Every later release still reads it.

These are plain classes, since they are made at every start, and enums and named tuples are slow.
"""

from formats.light import Callable, Iterator, cached_property

OLDEST_LLVM, NEWEST_LLVM = 3.2, 23
# From here on an instruction states its types, where before its pointer told them.
EXPLICIT_TYPES_LLVM = 3.7
_NEVER = 1000
ALL_BITS = (1 << 64) - 1

# What a condition can test besides a field: how many operands the record has, how many of them
# are still to come, and the number in the block's VERSION record.
LENGTH, REMAINING, VERSION = "#length", "#remaining", "#version"

# The subject, a mask, and the least and greatest value that the masked subject may have.
Condition = tuple[str, int, int, int]


def has(subject: str, bits: int) -> Condition:
    return subject, bits, bits, bits


def equals(subject: str, number: int) -> Condition:
    return subject, ALL_BITS, number, number


def between(subject: str, low: int, high: int = ALL_BITS) -> Condition:
    return subject, ALL_BITS, low, high


class Field:
    """`added` gives the release that brought a bit (of flags) or the values from one on."""

    __slots__ = ("added", "kind", "name", "since")

    def __init__(self, name: str, kind: str, since: float, added: dict[int, float] | None) -> None:
        self.name = name
        self.kind = kind
        self.since = since
        self.added = added


class Group:
    """Fields that `repeat`, or that are there `when` or `unless` a condition holds."""

    __slots__ = ("condition", "kind", "leave", "parts")

    def __init__(
        self, kind: str, parts: "tuple[Parts, ...]", condition: Condition | None, leave: int = 0
    ) -> None:
        self.kind = kind
        self.parts = [part for listed in parts for part in listed]
        self.condition = condition
        self.leave = leave


Parts = list[Field | Group]


def _kind(kind: str) -> Callable[..., Parts]:
    def declare(
        *names: str, since: float = OLDEST_LLVM, added: dict[int, float] | None = None
    ) -> Parts:
        return [Field(name, kind, since, added) for name in names]

    return declare


# Operands that hold no id.
number = _kind("number")
flags = _kind("flags")
count = _kind("count")  # how often the next `counted` group repeats
block_count = _kind("block_count")
wide_integer = _kind("wide_integer")  # its length in words, in the upper half, then the words

type_id = _kind("type")
type_of_next = _kind("type_of_next")  # repeats the type of the value in the next operand
attribute_list = _kind("attributes")
instruction_id = _kind("instruction")

# Blocks, by their number in the function.
block = _kind("block")
predecessor = _kind("predecessor")  # the block that a phi's value comes from
block_of_function = _kind("block_of_function")  # a block of the function in the operand before

# Values by their own id.
value = _kind("value")
value_or_null = _kind("value_or_null")  # the id plus 1, or 0
value_as_metadata = _kind("value_as_metadata")
mention = _kind("mention")  # names the value without using it, as a symbol table does

# Values by their distance back from the instruction. A value that is defined further down is a
# forward reference: there `value_and_type` and `callee` add an operand with its type.
relative = _kind("relative")
signed_relative = _kind("signed_relative")
value_and_type = _kind("value_and_type")
callee = _kind("callee")

metadata = _kind("metadata")
node = _kind("metadata_or_null")  # the id plus 1, or 0

# Operands whose kind depends on a type or a marker. `body.operands` has the code for each.
arguments = _kind("arguments")
bundle_operand = _kind("bundle_operand")
typed_operand = _kind("typed_operand")
case_ranges = _kind("case_ranges")


def when(condition: Condition, *parts: Parts) -> Parts:
    return [Group("when", parts, condition)]


def unless(condition: Condition, *parts: Parts) -> Parts:
    return [Group("unless", parts, condition)]


def repeat(*parts: Parts, leave: int = 0) -> Parts:
    """As often as all the parts fit, before the last `leave` operands."""
    return [Group("repeat", parts, None, leave)]


def counted(*parts: Parts) -> Parts:
    return [Group("counted", parts, None)]


def numbers(name: str, since: float = OLDEST_LLVM) -> Parts:
    """Operands without ids, to the end of the record."""
    return repeat(number(name, since=since))


def fields_in(parts: Parts, skipping: str = "") -> Iterator[Field]:
    for part in parts:
        if isinstance(part, Field):
            yield part
        elif part.kind != skipping:
            yield from fields_in(part.parts, skipping)


def _repeated(parts: Parts) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Field):
            yield from [part.name] * (part.kind in ("arguments", "case_ranges"))
        elif part.kind in ("repeat", "counted"):
            yield from (field.name for field in fields_in(part.parts))
        else:
            yield from _repeated(part.parts)


# By block id and code.
SHAPES: dict[int, dict[int, "Shape"]] = {}


class Shape(int):
    """A record's declaration. It is also its code, so `record.code == TypeCode.VOID` works.

    It is declared in a class that names its `BLOCKS`, and takes its name from there.

    role        what the record does besides stating its fields: it is an "instruction" or a
                "constant", takes a "metadata" id, and so on. `body.plans` lists them
    opcode      an instruction's name, which its shapes from all releases share
    result      how an instruction's type follows, as a rule of `body.result_types` and a field
    skips_tail  readers pass over operands that they do not know, and do not reject them
    """

    name: str

    def __new__(cls, code: int, *_: object, **__: object) -> "Shape":
        return int.__new__(cls, code)

    def __init__(
        self,
        code: int,
        *parts: Parts,
        since: float = OLDEST_LLVM,
        until: float = _NEVER,
        role: str = "",
        opcode: str = "",
        result: tuple[str, str] | None = None,
        terminator: bool = False,
        skips_tail: bool = False,
    ) -> None:
        self.parts = [part for listed in parts for part in listed]
        self.since = since
        self.until = until
        self.role = "instruction" if opcode else role
        self.opcode = opcode
        self.result = result
        self.terminator = terminator
        self.skips_tail = skips_tail

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.block_id: int = vars(owner)["BLOCKS"][0]
        for block_id in vars(owner)["BLOCKS"]:
            SHAPES.setdefault(block_id, {})[self] = self

    def position(self, name: str) -> int:
        """The operand that holds a field, where every `when` before it holds and no `unless`."""
        return self._names.index(name)

    @cached_property
    def _names(self) -> list[str]:
        return [field.name for field in fields_in(self.parts, skipping="unless")]

    @cached_property
    def repeats(self) -> dict[str, bool]:
        """Each field's name, and whether it stands for any number of operands."""
        repeated = set(_repeated(self.parts))
        return {field.name: field.name in repeated for field in fields_in(self.parts)}
