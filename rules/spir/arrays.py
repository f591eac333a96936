"""`llvm.used`, `llvm.global_ctors` and the like.

They link only if their space and their entries' type are the same in every module. So they stay
where they are, and entries in the functions' space follow the functions.
"""

from itertools import cycle

from formats.ir import Constant, CstCode, Global, Linkage, Module, Type, Value, Variable
from formats.ir.schema import MetadataCode, TypeCode
from formats.ir.schema.constants import BLANK
from formats.light import Sequence
from rules import Findings, change
from rules.spir import marker
from rules.spir.marker import Fact
from rules.spir.move import Move

USED = ("llvm.used", "llvm.compiler.used")
_STRUCTORS = ("llvm.global_ctors", "llvm.global_dtors")


def is_llvm_array(symbol: Global) -> bool:
    """One that is only declared cannot be `appending`."""
    name = symbol.name
    return name.startswith("llvm.") and (symbol.linkage == Linkage.APPENDING or name in _STRUCTORS)


class Arrays:
    """Notes the arrays' spaces when it is made, which is before the types and the layout move."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._program_space = module.layout.program_space
        arrays = filter(is_llvm_array, module.symbols.variables)
        self._spaces = {array: _entry_spaces(array.value_type) for array in arrays}

    def move(self, move: Move, program_space: int) -> Findings:
        known = {fact.spellings for fact in marker.read(self._module, "data")}
        facts = []
        for array, before in self._spaces.items():
            wanted: list[int | None] = []
            for field, space in enumerate(before):
                place = (array.name, str(field))
                is_code = space == self._program_space and place not in known
                wanted.append(None if space is None else program_space if is_code else move(space))
                if not is_code and wanted[-1] == program_space:
                    facts.append(Fact("data", move.target, place))
            now = _entry_spaces(array.value_type)
            if self._set(array, wanted):
                yield change(array, "address spaces of its entries", _spell(now), _spell(wanted))
        self._restate()
        yield from marker.write(self._module, "data", facts)

    def restore(self) -> None:
        """Gives the entries the spaces that they had, except in the lists of used symbols."""
        for array, before in self._spaces.items():
            if array.name not in USED:
                self._set(array, before)
        self._restate()

    def _restate(self) -> None:
        """Metadata may name an array, and states its type, which has not moved with the others.

        `Module.cast_uses` would do this too, but only after decoding every body.
        """
        arrays, metadata = {array.id: array for array in self._spaces}, self._module.metadata
        for record in metadata.records([MetadataCode.VALUE]) if arrays else ():
            if record.size() > 1 and (array := arrays.get(record.get(1))):
                metadata.touch()
                record.set(0, array.type.id)

    def _set(self, array: Variable, spaces: list[int | None]) -> bool:
        entries = array.initializer
        if spaces == _entry_spaces(array.value_type):
            return False
        if entries and entries.type is not array.value_type:
            return False
        array.value_type = _with_entry_spaces(array.value_type, spaces)
        if entries:
            array.initializer = _converted(self._module, entries, array.value_type)
        return True


def _spell(spaces: list[int | None]) -> str:
    return ", ".join(str(space) for space in spaces if space is not None)


def _entry_spaces(array: Type) -> list[int | None]:
    """The address space of an array's elements, or of each of their fields."""
    elements = array.parts if array.code == TypeCode.ARRAY else []
    return [field.space for element in elements for field in _fields(element)]


def _with_entry_spaces(array: Type, spaces: Sequence[int | None]) -> Type:
    (element,) = array.parts
    pairs = zip(_fields(element), spaces, strict=True)
    fields = [field if space is None else field.in_space(space) for field, space in pairs]
    element = element.with_parts(fields) if element.parts else fields[0]
    return array.with_parts([element])


def _fields(element: Type) -> list[Type]:
    return element.parts or [element]


def _converted(module: Module, value: Value, type: Type, depth: int = 2) -> Value:
    constants = module.constants
    if type is value.type:
        return value
    if isinstance(value, Constant):
        if value.record.code in BLANK:
            return constants.get(type, value.record.code)
        if value.record.code == CstCode.AGGREGATE and depth:
            parts = zip(value.operands, cycle(type.parts))
            return constants.aggregate(
                type, [_converted(module, *part, depth - 1) for part in parts]
            )
    return constants.cast(value.strip_casts(), type)
