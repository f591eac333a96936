"""A tree as one dialect means it: what fills each slot, and where the address spaces are."""

from collections.abc import Container, Sequence

from formats.mangling import tree
from formats.mangling.dialects import Dialect
from formats.mangling.tree import Name, Node, Qualifiers, Tree

SCOPES = frozenset((tree.NAME, tree.INSTANCE, tree.PARAM, tree.DECLTYPE))
TEMPLATES = frozenset((tree.NAME, tree.TEMPLATE, tree.PARAM, tree.DECLTYPE))
NO_VALUES = frozenset((tree.QUALIFIED, tree.ARRAY, tree.FUNCTION, tree.TEMPLATE))
NO_SPACES = frozenset((tree.TEMPLATE, tree.EXPANSION))
# Two of these with the same parts are one type. Two names that are spelled alike need not be.
STRUCTURAL = frozenset((tree.BUILTIN, tree.POINTER, tree.ARRAY, tree.INSTANCE))


class Type:
    __slots__ = ("core", "dependent", "kind", "parts", "space", "text")

    def __init__(self, kind: str, text: str, parts: Sequence["Type"]) -> None:
        self.kind = kind
        self.text = text
        self.parts = parts
        self.space: int | None = None
        self.core: Type | None = None  # what is left without arrays and qualifiers
        self.dependent = kind is tree.PARAM or kind is tree.DECLTYPE
        for part in parts:
            self.dependent |= part.dependent
        if kind is tree.ARRAY or kind is tree.QUALIFIED:
            self.space, self.core = parts[-1].space, parts[-1].core or parts[-1]

    @property
    def is_reference(self) -> bool:
        return self.kind is tree.POINTER and self.text != "P"


class Reading:
    """One pass over the nodes, so no chain of substitutions is ever followed.

    OpenCL's invisible qualifier is certain on most pointees. On a template argument and on a
    dependent pointee it may be there or not: those nodes are the `doubts`, and it is taken to
    be on the ones in `assumed`.
    """

    def __init__(self, parsed: Tree, dialect: Dialect, assumed: Container[Node] = ()) -> None:
        self.dialect = dialect
        self.assumed = assumed
        self.types: dict[Node, Type] = {}
        self.slots: list[Type] = []
        self.spelled: dict[object, Type] = {}
        self.classes: set[Type] = set()
        self.numbers: dict[Type, int] = {}  # of the template parameters
        self.doubts: list[Node] = []
        # Each qualifier with a space, written or not, and the slot that it would take alone.
        self.sites: list[tuple[Qualifiers, int | None]] = []
        self.repeats = 0  # a producer substitutes whatever it has spelled before
        self.unmarked = False  # whether any pointee shows no space
        self.function_in_zero = False
        self.valid = all(map(self.read, parsed.nodes))

    def read(self, node: Node) -> bool:
        kind = node.kind
        parts = [self.types[child] for child in node.children]
        if kind is tree.SUBSTITUTION:
            if node.number >= len(self.slots) or not self.fits(node, self.slots[node.number]):
                return False
            found = self.slots[node.number]
        elif kind is tree.QUALIFIED:
            if parts[0].core or parts[0].kind is tree.TEMPLATE:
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
        if node.place is tree.CALLEE:
            return found.kind in TEMPLATES
        if node.place is tree.PREFIX:
            return found.kind in SCOPES
        self.classes.add(found)
        if node.place is tree.VALUE:
            return found.kind not in NO_VALUES
        if node.place is tree.POINTEE:
            return found.kind is not tree.TEMPLATE and not found.is_reference
        return True

    def spell(self, node: Node, parts: Sequence[Type]) -> Type:
        kind = node.kind
        found = Type(kind, node.text, parts)
        if kind in STRUCTURAL:
            first = self.spelled.setdefault((kind, node.text, *parts), found)
            self.repeats += node.slot and first is not found
            found = first
        elif kind is tree.PARAM:
            self.numbers[found] = node.number
        elif kind is tree.OPERAND and node.qualifiers.space is not None:
            self.sites.append((node.qualifiers, None))
        if node.slot and not (self.dialect is Dialect.SPIR_1_2 and node.text.startswith("ocl_")):
            self.slots.append(found)
        return found

    def is_in_zero(self, node: Node, found: Type) -> bool:
        """Whether a type that shows no space is in space 0, rather than in none."""
        if node.place is not tree.POINTEE and node.place is not tree.ARGUMENT:
            return False
        if found.kind in NO_SPACES or found.is_reference:
            return False
        if found.kind is tree.FUNCTION:
            if node.place is tree.ARGUMENT or self.dialect is not Dialect.OPENCL:
                return False
            self.function_in_zero |= not found.dependent
        certain = node.place is tree.POINTEE and not found.dependent
        self.unmarked |= certain
        if self.dialect is Dialect.CXX:
            return False
        if certain or self.dialect is not Dialect.OPENCL:
            return certain
        if found.core:
            return False
        self.doubts.append(node)
        return node in self.assumed

    def qualify(self, node: Node, qualifiers: Qualifiers, inner: Type) -> Type:
        if qualifiers.space is None and not self.is_in_zero(node, inner):
            return self.qualified(None, qualifiers.others, inner)
        return self.in_space(qualifiers, inner)

    def in_space(self, qualifiers: Qualifiers, inner: Type) -> Type:
        self.sites.append((qualifiers, None if qualifiers.others else len(self.slots)))
        written = qualifiers.others or qualifiers.space is not None
        slot = bool(written) or self.dialect is Dialect.OPENCL
        return self.qualified(qualifiers.space or 0, qualifiers.others, inner, slot)

    def qualified(self, space: int | None, others: str, inner: Type, slot: bool = True) -> Type:
        found = Type(tree.QUALIFIED, others, (inner,))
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
        return scope in self.classes or scope.kind is tree.INSTANCE
