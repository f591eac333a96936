"""`llvm.used`, `llvm.global_ctors` and the like.

They link only if their space and their entries' type are the same in every module. So they stay
where they are, and entries in the functions' space follow the functions.
"""

from formats.ir import Global, Linkage, Module, uses
from rules import Findings, change
from rules.spir import marker
from rules.spir.marker import Fact
from rules.spir.move import Move


def is_llvm_array(symbol: Global) -> bool:
    return symbol.name.startswith("llvm.") and symbol.linkage == Linkage.APPENDING


class Arrays:
    """Made before the types and the layout move."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._program_space = module.layout.program_space
        arrays = filter(is_llvm_array, module.symbols.variables)
        self._spaces = {array: uses.entry_spaces(array.value_type) for array in arrays}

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
            now, entries = uses.entry_spaces(array.value_type), array.initializer
            if wanted != now and entries and entries.type is array.value_type:
                array.initializer = entries = uses.with_entry_spaces(entries, wanted)
                array.value_type = entries.type
                yield change(array, "address spaces of its entries", _spell(now), _spell(wanted))
        yield from marker.write(self._module, "data", facts)


def _spell(spaces: list[int | None]) -> str:
    return ", ".join(str(space) for space in spaces if space is not None)
