# cython: annotation_typing=False
"""A tree as one dialect means it: what fills each slot, and where the address spaces are."""

from formats.light import Sequence
from formats.mangling.dialects import Dialect
from formats.mangling.tree import (
    ARGUMENT,
    ARRAY,
    BUILTIN,
    CALLEE,
    DECLTYPE,
    EXPANSION,
    FUNCTION,
    INSTANCE,
    NAME,
    OPERAND,
    PARAM,
    POINTEE,
    POINTER,
    PREFIX,
    QUALIFIED,
    SUBSTITUTION,
    TEMPLATE,
    VALUE,
    Name,
    Node,
    Qualifiers,
    Tree,
)

SCOPES = frozenset((NAME, INSTANCE, PARAM, DECLTYPE))
TEMPLATES = frozenset((NAME, TEMPLATE, PARAM, DECLTYPE))
NO_VALUES = frozenset((QUALIFIED, ARRAY, FUNCTION, TEMPLATE))
# Two of these with the same parts are one type. Two names that are spelled alike need not be.
STRUCTURAL = frozenset((BUILTIN, POINTER, ARRAY, INSTANCE))
UNLIMITED = 1 << 60


class Type:
    """A name's readings share types. Each stamps those that it spells, or meets as a class."""

    def fill(self, kind: str, text: str, parts: tuple["Type", ...]) -> "Type":
        self.kind = kind
        self.text = text
        self.parts = parts
        self.space: int | None = None
        self.number: int | None = None  # of a template parameter
        self.spelled_in: object = None
        self.class_in: object = None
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
    dependent pointee it may be there or not: those nodes are the doubts, and it is taken to
    be on the ones in `assumed`.
    """

    def __init__(self, parsed: Tree, dialect: Dialect, assumed: tuple[Node, ...]) -> None:
        self.parsed = parsed
        self.shared, self.slots = self.parsed.types, self.parsed.slots
        self.dialect = dialect
        self.is_opencl, self.is_cxx = dialect is Dialect.OPENCL, dialect is Dialect.CXX
        self.is_spir_1_2 = dialect is Dialect.SPIR_1_2
        self.assumed = assumed
        # A branch also counts what its trunk has stamped.
        self.stamp = self.trunk_stamp = object()
        self.at = self.slot_count = 0
        # Those after the last one that is assumed, and the `repeats` up to each.
        self.later_doubts: list[Node] = []
        self.repeats_before: list[int] = []
        self.sites: list[Qualifiers] = []  # each qualifier with a space, written or not
        # The slot that each would take if it were written, where that moves the later ones.
        self.site_slots: dict[Qualifiers, int] = {}
        self.repeats = 0  # a producer substitutes whatever it has spelled before
        self.unmarked = False  # whether any pointee shows no space
        self.function_in_zero = False
        self.valid = True

    def read_on(self, stop: Node | None, most_repeats: int) -> "Reading":
        """Up to a node, or to the end. It is given up once it has `most_repeats`."""
        while self.valid and self.at < len(self.parsed.nodes):
            node = self.parsed.nodes[self.at]
            if node is stop:
                break
            node.read_as = self.read(node)
            self.valid = node.read_as is not None and self.repeats < most_repeats
            self.at += 1
        return self

    def whole(self) -> "Reading":
        return self.read_on(None, UNLIMITED)

    def branch(self, doubt: Node) -> "Reading":
        """Reads up to a doubt, and gives a reading that goes on from there and assumes it.

        Between two branches, no other reading may run.
        """
        self.read_on(doubt, UNLIMITED)
        new = Reading(self.parsed, self.dialect, (*self.assumed, doubt))
        new.at, new.slot_count, new.repeats = self.at, self.slot_count, self.repeats
        new.unmarked, new.function_in_zero = self.unmarked, self.function_in_zero
        new.trunk_stamp, new.sites = self.stamp, self.sites[:]
        return new

    def type_of(self, node: Node) -> Type:
        """Ask before the next reading."""
        found: Type = node.read_as
        return found

    def types_of(self, nodes: Sequence[Node]) -> list[Type]:
        """The same at any time, since it reads the name again."""
        again = Reading(self.parsed, self.dialect, self.assumed).whole()
        return [again.type_of(node) for node in nodes]

    def read(self, node: Node) -> Type | None:
        kind = node.kind
        if kind is SUBSTITUTION:
            if node.number >= self.slot_count:
                return None
            found: Type = self.slots[node.number]
            if not self.fits(node, found):
                return None
        elif kind is QUALIFIED:
            inner = self.type_of(node.children[0])
            if inner.core is not None or inner.kind is TEMPLATE:
                return None
            return self.qualify(node, node.qualifiers, inner)
        else:
            found = self.spell(node)
        if found.space is None and self.is_in_zero(node, found):
            if found.core is not None:
                return None  # it would have been spelled again, with the space inside
            if node.invisible is None:
                node.invisible = Qualifiers(node.start, node.start)
            found = self.in_space(node.invisible, found)
        return found

    def fits(self, node: Node, found: Type) -> bool:
        """Whether a substitution can stand where it does. The wrong dialect's seldom can."""
        if node.place is CALLEE:
            return found.kind in TEMPLATES
        if node.place is PREFIX:
            return found.kind in SCOPES
        if not self.has_stamped(found.class_in):
            found.class_in = self.stamp
        if node.place is VALUE:
            return found.kind not in NO_VALUES
        if node.place is POINTEE:
            return found.kind is not TEMPLATE and not found.is_reference
        return True

    def is_as_before(self, node: Node, found: Type) -> bool:
        """Whether a node's type from an earlier reading serves this one too, as most do."""
        is_name = node.kind is NAME or node.kind is TEMPLATE
        for i in range(len(node.children)):
            part, old = self.type_of(node.children[i]), found.parts[i]
            # Of a name's scope, nothing else matters.
            if part.dependent != old.dependent if is_name else part is not old:
                return False
        return True

    def made_of_children(self, node: Node) -> Type:
        found: Type = node.last_read
        if found is not None and self.is_as_before(node, found):
            return found
        parts = tuple([self.type_of(child) for child in node.children])
        key: object = None
        if node.kind in STRUCTURAL:
            key = parts if node.kind is INSTANCE else (node.kind, node.text, *parts)
        found = self.shared.get(key)  # type: ignore[assignment]
        if found is None:
            found = Type.fill(Type.__new__(Type), node.kind, node.text, parts)
            found.number = node.number if node.kind is PARAM else None
            if key is not None:
                self.shared[key] = found
        node.last_read = found
        return found

    def has_stamped(self, stamp: object) -> bool:
        return stamp is self.stamp or stamp is self.trunk_stamp

    def repeats_itself(self, found: Type) -> bool:
        """Whether this reading has spelled a type before. From now on it has."""
        if self.has_stamped(found.spelled_in):
            return True
        found.spelled_in = self.stamp
        return False

    def spell(self, node: Node) -> Type:
        found = self.made_of_children(node)
        if self.repeats_itself(found):
            self.repeats += node.slot
        elif node.kind is OPERAND and node.qualifiers.space is not None:
            self.sites.append(node.qualifiers)
        if node.slot and not (self.is_spir_1_2 and node.text.startswith("ocl_")):
            self.fill_slot(found)
        return found

    def fill_slot(self, found: Type) -> None:
        if self.slot_count < len(self.slots):
            self.slots[self.slot_count] = found
        else:
            self.slots.append(found)
        self.slot_count += 1

    def is_in_zero(self, node: Node, found: Type) -> bool:
        """Whether a type that shows no space is in space 0, rather than in none."""
        if node.place is not POINTEE and node.place is not ARGUMENT:
            return False
        if found.kind is TEMPLATE or found.kind is EXPANSION or found.is_reference:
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
        for assumed in self.assumed:
            if node is assumed:
                if self.later_doubts:
                    self.later_doubts, self.repeats_before = [], []
                return True
        self.later_doubts.append(node)
        self.repeats_before.append(self.repeats)
        return False

    def qualify(self, node: Node, qualifiers: Qualifiers, inner: Type) -> Type:
        if qualifiers.space is None and not self.is_in_zero(node, inner):
            return self.qualified(None, qualifiers.others, inner)
        return self.in_space(qualifiers, inner)

    def in_space(self, qualifiers: Qualifiers, inner: Type) -> Type:
        self.sites.append(qualifiers)
        if not (self.is_opencl or self.is_cxx or qualifiers.others):
            self.site_slots[qualifiers] = self.slot_count
        written = qualifiers.others or qualifiers.space is not None
        slot = bool(written) or self.is_opencl
        return self.qualified(qualifiers.space or 0, qualifiers.others, inner, slot)

    def qualified(self, space: int | None, others: str, inner: Type, slot: bool = True) -> Type:
        key = inner if space == 0 and not others else (space, others, inner)
        found = self.shared.get(key)
        if found is None:
            found = self.shared[key] = Type.fill(Type.__new__(Type), QUALIFIED, others, (inner,))
            found.space = space
        is_repeated = self.repeats_itself(found)
        if slot:
            self.repeats += is_repeated
            self.fill_slot(found)
        return found

    def add_private_operands(self, function: Name) -> None:
        """In an OpenCL expression a parameter is private, unless its type is dependent."""
        for operand in function.operands:
            if operand.qualifiers.space is None and operand.number < len(function.parameters):
                parameter = self.type_of(function.parameters[operand.number])
                if not parameter.dependent:
                    self.sites.append(operand.qualifiers)

    def in_class(self, name: Name) -> bool:
        """Whether the name shows that its scope is no namespace. Ask before the next reading."""
        if name.has_this or name.in_class:
            return True
        if name.scope is None:
            return False
        scope = self.type_of(name.scope)
        return self.has_stamped(scope.class_in) or scope.kind is INSTANCE
