# cython: annotation_typing=False
"""A tree as one dialect means it: what fills each slot, and where the address spaces are."""

from collections.abc import Collection, Sequence

from formats.mangling import tree
from formats.mangling.dialects import Dialect
from formats.mangling.tree import Name, Node, Qualifiers, Tree

# Bound here, since compiled code reaches its own module's names faster.
ARGUMENT = tree.ARGUMENT
ARRAY = tree.ARRAY
BUILTIN = tree.BUILTIN
CALLEE = tree.CALLEE
DECLTYPE = tree.DECLTYPE
EXPANSION = tree.EXPANSION
FUNCTION = tree.FUNCTION
INSTANCE = tree.INSTANCE
NAME = tree.NAME
OPERAND = tree.OPERAND
PARAM = tree.PARAM
POINTEE = tree.POINTEE
POINTER = tree.POINTER
PREFIX = tree.PREFIX
QUALIFIED = tree.QUALIFIED
SUBSTITUTION = tree.SUBSTITUTION
TEMPLATE = tree.TEMPLATE
VALUE = tree.VALUE

SCOPES = frozenset((NAME, INSTANCE, PARAM, DECLTYPE))
TEMPLATES = frozenset((NAME, TEMPLATE, PARAM, DECLTYPE))
NO_VALUES = frozenset((QUALIFIED, ARRAY, FUNCTION, TEMPLATE))
NO_SPACES = frozenset((TEMPLATE, EXPANSION))
# Two of these with the same parts are one type. Two names that are spelled alike need not be.
STRUCTURAL = frozenset((BUILTIN, POINTER, ARRAY, INSTANCE))


class Type:
    def fill(self, kind: str, text: str, parts: Sequence["Type"]) -> "Type":
        self.kind = kind
        self.text = text
        self.parts = parts
        self.space: int | None = None
        self.core: Type | None = None  # what is left without arrays and qualifiers
        self.dependent = kind is PARAM or kind is DECLTYPE
        for part in parts:
            self.dependent |= part.dependent
        if kind is ARRAY or kind is QUALIFIED:
            part = parts[-1]
            self.space, self.core = part.space, part.core or part
        self.is_reference = kind is POINTER and text != "P"
        return self


class Reading:
    """One pass over the nodes, so no chain of substitutions is ever followed.

    OpenCL's invisible qualifier is certain on most pointees. On a template argument and on a
    dependent pointee it may be there or not: those nodes are the `doubts`, and it is taken to
    be on the ones in `assumed`. A reading is given up once it has `most_repeats`.
    """

    def __init__(
        self, parsed: Tree, dialect: Dialect, assumed: Collection[Node], most_repeats: int
    ) -> None:
        self.dialect = dialect
        self.is_opencl, self.is_cxx = dialect is Dialect.OPENCL, dialect is Dialect.CXX
        self.is_spir_1_2 = dialect is Dialect.SPIR_1_2
        self.assumed = frozenset(assumed)
        self.types: dict[Node, Type] = {}
        self.slots: list[Type] = []
        self.spelled: dict[object, Type] = {}
        self.classes: set[Type] = set()
        self.numbers: dict[Type, int] = {}  # of the template parameters
        self.doubts: list[tuple[Node, int]] = []  # each with the `repeats` up to it
        # Each qualifier with a space, written or not, and the slot that it would take alone.
        self.sites: list[tuple[Qualifiers, int | None]] = []
        self.repeats = 0  # a producer substitutes whatever it has spelled before
        self.unmarked = False  # whether any pointee shows no space
        self.function_in_zero = False
        self.valid = True
        for node in parsed.nodes:
            if not self.read(node) or self.repeats >= most_repeats:
                self.valid = False
                break

    def read(self, node: Node) -> bool:
        kind = node.kind
        parts = [self.types[child] for child in node.children]
        if kind is SUBSTITUTION:
            if node.number >= len(self.slots) or not self.fits(node, self.slots[node.number]):
                return False
            found = self.slots[node.number]
        elif kind is QUALIFIED:
            if parts[0].core is not None or parts[0].kind is TEMPLATE:
                return False
            self.types[node] = self.qualify(node, node.qualifiers, parts[0])
            return True
        else:
            found = self.spell(node, parts)
        if node.place and found.space is None and self.is_in_zero(node, found):
            if found.core:
                return False  # it would have been spelled again, with the space inside
            found = self.in_space(Qualifiers(node.start, node.start), found)
        self.types[node] = found
        return True

    def fits(self, node: Node, found: Type) -> bool:
        """Whether a substitution can stand where it does. The wrong dialect's seldom can."""
        if node.place is CALLEE:
            return found.kind in TEMPLATES
        if node.place is PREFIX:
            return found.kind in SCOPES
        self.classes.add(found)
        if node.place is VALUE:
            return found.kind not in NO_VALUES
        if node.place is POINTEE:
            return found.kind is not TEMPLATE and not found.is_reference
        return True

    def spell(self, node: Node, parts: Sequence[Type]) -> Type:
        kind = node.kind
        found = Type.fill(Type.__new__(Type), kind, node.text, parts)
        if kind in STRUCTURAL:
            first = self.spelled.setdefault((kind, node.text, *parts), found)
            self.repeats += node.slot and first is not found
            found = first
        elif kind is PARAM:
            self.numbers[found] = node.number
        elif kind is OPERAND and node.qualifiers.space is not None:
            self.sites.append((node.qualifiers, None))
        if node.slot and not (self.is_spir_1_2 and node.text.startswith("ocl_")):
            self.slots.append(found)
        return found

    def is_in_zero(self, node: Node, found: Type) -> bool:
        """Whether a type that shows no space is in space 0, rather than in none."""
        if node.place is not POINTEE and node.place is not ARGUMENT:
            return False
        if found.kind in NO_SPACES or found.is_reference:
            return False
        if found.kind is FUNCTION:
            if node.place is ARGUMENT or not self.is_opencl:
                return False
            self.function_in_zero |= not found.dependent
        certain = node.place is POINTEE and not found.dependent
        self.unmarked |= certain
        if self.is_cxx:
            return False
        if certain or not self.is_opencl:
            return certain
        if found.core:
            return False
        self.doubts.append((node, self.repeats))
        return node in self.assumed

    def qualify(self, node: Node, qualifiers: Qualifiers, inner: Type) -> Type:
        if qualifiers.space is None and not self.is_in_zero(node, inner):
            return self.qualified(None, qualifiers.others, inner)
        return self.in_space(qualifiers, inner)

    def in_space(self, qualifiers: Qualifiers, inner: Type) -> Type:
        self.sites.append((qualifiers, None if qualifiers.others else len(self.slots)))
        written = qualifiers.others or qualifiers.space is not None
        slot = bool(written) or self.is_opencl
        return self.qualified(qualifiers.space or 0, qualifiers.others, inner, slot)

    def qualified(self, space: int | None, others: str, inner: Type, slot: bool = True) -> Type:
        found = Type.fill(Type.__new__(Type), QUALIFIED, others, [inner])
        found.space = space
        first = self.spelled.setdefault((space, others, inner), found)
        if slot:
            self.repeats += first is not found
            self.slots.append(first)
        return first

    def add_private_operands(self, function: Name) -> None:
        """In an OpenCL expression a parameter is private, unless its type is dependent."""
        for operand in function.operands:
            if operand.qualifiers.space is None and operand.number < len(function.parameters):
                parameter = self.types[function.parameters[operand.number]]
                if not parameter.dependent:
                    self.sites.append((operand.qualifiers, None))

    def in_class(self, name: Name) -> bool:
        """Whether the name shows that its scope is no namespace."""
        if name.has_this or name.in_class:
            return True
        if name.scope is None:
            return False
        scope = self.types[name.scope]
        return scope in self.classes or scope.kind is INSTANCE
