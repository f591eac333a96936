"""`!nvvm.annotations` as entries. A node is a subject followed by (key, value) pairs."""

from formats import limits
from formats.errors import FormatError
from formats.ir import Constant, Function, Metadata, Module, Node, Value
from formats.light import TYPE_CHECKING, Collection, Iterator, contextmanager
from rules.finding import WarningKind
from rules.targets import Nvptx

if TYPE_CHECKING:
    from rules.options import Options

NAME = "nvvm.annotations"
# From this version on, LLVM turns most entries into attributes as it loads a module.
UPGRADING_LLVM = 21

KERNEL, ALIGN, GRID_CONSTANT, SAMPLER = "kernel", "align", "grid_constant", "sampler"
IMAGES = {"rdoimage": "readonly", "wroimage": "writeonly", "rdwrimage": "readwrite"}
CLUSTER_RANK = ("maxclusterrank", "cluster_max_blocks")
# Each launch bound attribute, and the keys for its axes.
BOUNDS = {
    "nvvm.maxntid": ("maxntidx", "maxntidy", "maxntidz"),
    "nvvm.reqntid": ("reqntidx", "reqntidy", "reqntidz"),
    "nvvm.cluster_dim": ("cluster_dim_x", "cluster_dim_y", "cluster_dim_z"),
    "nvvm.minctasm": ("minctasm",),
    "nvvm.maxnreg": ("maxnreg",),
    "nvvm.maxclusterrank": CLUSTER_RANK[:1],
}
BOUND_KEYS = frozenset({*(key for keys in BOUNDS.values() for key in keys), *CLUSTER_RANK})
UPGRADED_KEYS = frozenset({KERNEL, ALIGN, GRID_CONSTANT, *BOUND_KEYS})
KNOWN_KEYS = frozenset({*UPGRADED_KEYS, *IMAGES, SAMPLER, "texture", "surface", "managed"})

TARGET_IGNORES = WarningKind(
    "target-ignores", "The target cannot express an NVVM annotation, and compiles without it."
)


def is_nvptx(module: Module) -> bool:
    """A module that has no triple, and shows no other GPU, may get one from `llc -march`."""
    return module.backend in ("nvptx", "nvptx64", "")


def reader(module: Module, options: "Options") -> Nvptx | None:
    """The backend that `--target` names, if the module is for one."""
    return options.target.nvptx if options.target and is_nvptx(module) else None


def integer(value: Metadata | int) -> int | None:
    if isinstance(value, Constant):
        return value.integer
    return value if isinstance(value, int) else None


def spell(key: str, value: Metadata | int) -> str:
    """A pair as findings show it."""
    if isinstance(value, Node):
        return f'!"{key}", !{{{", ".join(map(_spell_operand, value.operands))}}}'
    return f'!"{key}", {_spell_operand(value)}'


def _spell_operand(value: Metadata | int) -> str:
    if (number := integer(value)) is not None:
        return f"i32 {number}"
    return f'!"{value}"' if isinstance(value, str) else "null" if value is None else "..."


class Entry:
    """`number` is the value, where that is an integer."""

    __slots__ = ("key", "number", "row", "subject", "value")

    def __init__(self, row: "Row", subject: Value, key: str, value: Metadata | int) -> None:
        self.row = row
        self.subject = subject
        self.key = key
        self.value = value
        self.number = integer(value)

    def __str__(self) -> str:
        return spell(self.key, self.value)


class Row:
    """One node. `node` is None once its entries differ from it."""

    __slots__ = ("entries", "node")

    def __init__(self, node: Node | None) -> None:
        self.node = node
        self.entries: dict[Entry, None] = {}


class Annotations:
    """Nodes whose subject is null, and malformed ones, have no entries and stay as they are."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._nodes = module.metadata.named(NAME)
        self._rows = [Row(node) for node in self._nodes]
        self._edited = False
        self.keys: set[str] = set()
        # The place in the list, the subject and the fault of each malformed node.
        self.malformed: list[tuple[int, Value | None, str]] = []
        budget = limits.NODE_REUSE * module.file_size
        for place, node in enumerate(self._nodes):
            operands = node.operands
            budget -= len(operands)
            if budget < 0:
                raise FormatError(f"!{NAME} lists its nodes over and over")
            if not operands:
                self.malformed.append((place, None, "is empty"))
            elif isinstance(operands[0], Value):
                self._read(place, operands[0], operands[1:])

    def _read(self, place: int, subject: Value, pairs: list[Metadata]) -> None:
        keys = [key for key in pairs[::2] if isinstance(key, str)]
        if len(pairs) % 2:
            self.malformed.append((place, subject, "has a key without a value"))
        elif 2 * len(keys) < len(pairs):
            self.malformed.append((place, subject, "has a key that is no string"))
        else:
            row = self._rows[place]
            self.keys.update(keys)
            for key, value in zip(keys, pairs[1::2], strict=True):
                row.entries[Entry(row, subject, key, value)] = None

    def __iter__(self) -> Iterator[Entry]:
        return iter([entry for row in self._rows for entry in row.entries])

    def place(self, entry: Entry) -> int:
        return self._rows.index(entry.row)

    def of_functions(self, keys: Collection[str]) -> dict[Function, list[Entry]]:
        """The entries with these keys, in order."""
        found: dict[Function, list[Entry]] = {}
        for entry in () if self.keys.isdisjoint(keys) else self:
            if entry.key in keys and isinstance(entry.subject, Function):
                found.setdefault(entry.subject, []).append(entry)
        return found

    def add(self, subject: Value, key: str, value: Metadata | int) -> Entry:
        row = Row(None)
        entry = Entry(row, subject, key, value)
        row.entries[entry] = None
        self._rows.append(row)
        self.keys.add(key)
        self._edited = True
        return entry

    def drop(self, entry: Entry) -> None:
        del entry.row.entries[entry]
        self._edit(entry.row)

    def retarget(self, entry: Entry, subject: Value) -> None:
        """Gives the entry's whole node another subject."""
        for other in entry.row.entries:
            other.subject = subject
        self._edit(entry.row)

    def _edit(self, row: Row) -> None:
        row.node, self._edited = None, True

    def save(self) -> None:
        if not self._edited:
            return
        metadata = self.module.metadata
        self._rows = [row for row in self._rows if row.node or row.entries]
        for row in self._rows:
            if row.node is None:
                pairs = [part for entry in row.entries for part in (entry.key, entry.value)]
                row.node = metadata.node(next(iter(row.entries)).subject, *pairs)
        metadata.set_named(NAME, [row.node for row in self._rows if row.node])
        self._nodes, self._edited = metadata.named(NAME), False

    @staticmethod
    def of(module: Module) -> "Annotations":
        """They are read once for all the rules, unless another hand sets the list."""
        known = module.views.get(NAME)
        if not isinstance(known, Annotations) or known._nodes is not module.metadata.named(NAME):
            known = module.views[NAME] = Annotations(module)
        return known


@contextmanager
def editing(module: Module) -> Iterator[Annotations]:
    annotations = Annotations.of(module)
    yield annotations
    annotations.save()
