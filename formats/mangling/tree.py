# cython: annotation_typing=False
"""A parsed name. Nothing here depends on the dialect: substitutions are still numbers."""

from formats.light import Any

# Kinds of node.
BUILTIN = "builtin-type"
VECTOR = "vector-type"
POINTER = "pointer"  # references too
ARRAY = "array-type"
QUALIFIED = "qualified-type"
FUNCTION = "function-type"
NAME = "name"
TEMPLATE = "template-prefix"
INSTANCE = "template-id"
PARAM = "template-param"
PACK = "argument-pack"
EXPANSION = "pack-expansion"
DECLTYPE = "decltype"
OPERAND = "function-param"
SUBSTITUTION = "substitution"
OTHER = "other"

# Places where a node can stand. An array's element stands where the array does.
POINTEE = "pointee"
ARGUMENT = "template-arg"
VALUE = "parameter"
PREFIX = "prefix"
CALLEE = "template"  # before template arguments

NAMED_SPACE = -1  # `U9CLgeneric` and the like, which no map moves


class Qualifiers:
    """`start:end` is the address space qualifier, or the empty place for one."""

    def __init__(self, start: int, end: int, space: int | None = None, others: str = "") -> None:
        self.start = start
        self.end = end
        self.space = space
        self.others = others


class Node:
    """`qualifiers` are those of a qualified type and of a function parameter.

    `number` is that of a substitution, a template parameter or a function parameter.
    `read_as` is its type in the current reading, and `last_read` that without an invisible space.
    """

    def fill(
        self, kind: str, start: int, text: str, children: tuple["Node", ...], slot: bool
    ) -> "Node":
        self.read_as: Any = None
        self.last_read: Any = None
        self.kind = kind
        self.start = start
        self.text = text
        self.children = children
        self.slot = slot  # whether it is a substitution candidate
        self.place = ""
        self.number = 0
        self.qualifiers: Qualifiers = None  # type: ignore[assignment]
        # The place for a qualifier that it does not show, once a reading has needed that.
        self.invisible: Qualifiers | None = None
        return self

    def element(self) -> "Node":
        """Itself, or the element of an array, which is where its qualifiers are mangled."""
        node = self
        while node.kind is ARRAY:
            node = node.children[-1]
        return node


class Name:
    """A <name>, with what it tells of the function that it may belong to."""

    def __init__(self) -> None:
        self.node: Node = None  # type: ignore[assignment]
        self.scope: Node | None = None
        self.qualifiers: Qualifiers | None = None  # of `this`, if the name is nested
        self.in_class = False
        self.has_this = False  # False where the name does not tell
        self.names_result = False  # constructors and the like, whose result type is never mangled
        self.parameters: list[Node] = []
        self.operands: list[Node] = []  # the parameters that its expressions mention


class Tree:
    def __init__(self) -> None:
        self.nodes: list[Node] = []  # children first, which is the order of the slots
        self.functions: list[Name] = []
        self.entity: Name | None = None  # the function that the signature belongs to
        self.plain = False  # whether a C overload could have this name
        self.mentions_std = False
        self.types: dict[object, Any] = {}  # which its readings share, by what they are made of
        self.slots: list[Any] = []  # which each reading fills anew
