"""The data layout string, as far as it names address spaces."""

from formats.errors import FormatError
from formats.light import TYPE_CHECKING, cached_property
from formats.text import is_number

if TYPE_CHECKING:
    from formats.ir.tables.type_layout import TypeLayout

SPACE_DIGITS = 8


class DataLayout:
    def __init__(self, string: str, offset: int | None = None) -> None:
        self.string = string
        self.parts = string.split("-") if string else []
        self._offset = offset
        self.alloca_space = self._space("A") if "A" in string else 0
        self.program_space = self._space("P") if "P" in string else 0

    def number(self, digits: str) -> int:
        """An address space in one of the parts."""
        if not is_number(digits, SPACE_DIGITS):
            raise FormatError(
                f'the data layout "{self.string}" has a bad address space', self._offset
            )
        return int(digits)

    def _space(self, letter: str) -> int:
        _, found, rest = f"-{self.string}".rpartition(f"-{letter}")
        return self.number(rest.partition("-")[0]) if found else 0

    @property
    def globals_space(self) -> int:
        return self._space("G")

    @cached_property
    def types(self) -> "TypeLayout":
        from formats.ir.tables.type_layout import TypeLayout

        return TypeLayout(self.parts)

    @cached_property
    def symbol_prefix(self) -> str:
        """What a linker sees before each name."""
        return "_" if {"m:o", "m:x"} & set(self.parts) else ""
