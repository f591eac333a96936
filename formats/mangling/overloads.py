"""The parameters of an OpenCL C overload, read in a dialect and written as today's clang does."""

from formats.light import NamedTuple, re
from formats.mangling import tree
from formats.mangling.dialects import Dialect, qualifier
from formats.mangling.interface import ManglingError
from formats.mangling.names import parse
from formats.mangling.rewriting import substitution
from formats.mangling.tree import Node

# A type from the outside in, such as ("P", "U3AS1K", "Dv4_", "f"). After each "P" come the
# pointee's qualifiers, which are empty for a plain private one.
Layers = tuple[str, ...]

_DEEPEST = 32
_BUILTIN = r"[a-z]|D[a-zF].*"
_OLD_ORDER = r"([rVK]+)(U[0-9]AS[0-9]+)"


class Overload(NamedTuple):
    head: str
    """Such as `_Z5fract`."""
    parameters: tuple[Layers, ...]
    tail: str
    """What LLVM may have added, such as `.1`."""

    def __str__(self) -> str:
        slots: dict[Layers, int] = {}
        return "".join([self.head, *(_write(type, slots) for type in self.parameters), self.tail])


def _write(type: Layers, slots: dict[Layers, int]) -> str:
    if type in slots:
        return substitution(slots[type])
    text = type[0] + (_write(type[1:], slots) if type[1:] else "")
    if type[1:] or not re.fullmatch(_BUILTIN, text):
        slots[type] = len(slots)
    return text


class _Unreadable(Exception):
    pass


def read(name: str, dialect: Dialect = Dialect.OPENCL) -> Overload | None:
    """None for any other kind of name, and for one that the dialect cannot have written."""
    try:
        parsed = parse(name, len("_Z")) if name.startswith("_Z") else None
        if not (parsed and parsed.plain and parsed.entity) or "_block_invoke" in name:
            return None
        nodes, reader = parsed.entity.parameters, _Reader(name, dialect)
        start = nodes[0].start
        tail = name[name.index(".", start) :] if "." in name[start:] else ""
        return Overload(name[:start], tuple(map(reader.value, nodes)), tail)
    except (ManglingError, _Unreadable):
        return None


def with_spaces_first(name: str) -> str:
    """Any name, with each address space before `const` and its kin. No slot depends on that."""
    if not name.startswith("_Z") or not re.search(_OLD_ORDER, name):
        return name
    try:
        nodes = parse(name, len("_Z")).nodes
    except ManglingError:
        return name
    letters = list(name)
    for node in nodes:
        if node.kind is tree.QUALIFIED and node.qualifiers.space is not None:
            start, middle, end = node.start, node.qualifiers.start, node.qualifiers.end
            if re.fullmatch(_OLD_ORDER, name[start:end]):
                letters[start:end] = name[middle:end] + name[start:middle]
    return "".join(letters)


class _Reader:
    def __init__(self, name: str, dialect: Dialect) -> None:
        self._name, self._dialect = name, dialect
        # Each type, and whether its first layer is qualifiers.
        self._slots: list[tuple[Layers, bool]] = []

    def value(self, node: Node) -> Layers:
        type, is_qualified = self._type(node)
        if is_qualified:
            raise _Unreadable
        return type

    def _type(self, node: Node) -> tuple[Layers, bool]:
        kind, children = node.kind, node.children
        if kind is tree.SUBSTITUTION and node.number < len(self._slots):
            return self._slots[node.number]
        if kind is tree.BUILTIN:
            return (node.text,), False
        if kind is tree.NAME and node.text and node.slot and not children:
            type: Layers = (f"{len(node.text)}{node.text}",)
            if not self._name.startswith(type[0], node.start):
                raise _Unreadable
            if self._dialect is Dialect.SPIR_1_2 and node.text.startswith("ocl_"):
                return type, False
        elif kind is tree.POINTER:
            type = (node.text, *self._pointee(children[0]))
        elif kind is tree.QUALIFIED and node.qualifiers.space != tree.NAMED_SPACE:
            space, others = node.qualifiers.space, node.qualifiers.others
            type = ("" if space is None else qualifier(space)) + others, *self.value(children[0])
        elif kind in (tree.VECTOR, tree.OTHER) and len(children) == 1:
            type = self._name[node.start : children[0].start], *self.value(children[0])
        else:
            raise _Unreadable
        if len(type) > _DEEPEST:
            raise _Unreadable
        self._slots.append((type, kind is tree.QUALIFIED))
        return self._slots[-1]

    def _pointee(self, node: Node) -> Layers:
        type, is_qualified = self._type(node)
        if is_qualified:
            return type
        if self._dialect is Dialect.OPENCL:
            self._slots.append((("", *type), True))
        return "", *type
