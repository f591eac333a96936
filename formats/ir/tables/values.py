"""What an instruction, a constant or a node can have as an operand."""

from formats import limits
from formats.errors import FormatError
from formats.ir.schema import Cast
from formats.ir.tables.types import Type
from formats.light import Any

# What is added to a module has a provisional id, from here up, until the module is written.
NEW = 1 << 40
# The place of something that was erased.
GONE = (1 << 64) - 2


class Value:
    """There is one object for each value, so `is` compares them."""

    is_local = False
    """It belongs to one function: it is an argument, an instruction or that function's constant."""

    def __init__(self, module: Any, id: int) -> None:
        self.module = module
        self.id = id

    @property
    def type(self) -> Type:
        raise NotImplementedError

    @property
    def module_id(self) -> int:
        """The id, for a record outside any function."""
        if self.is_local:
            raise ValueError("a function's own value cannot be used outside it")
        return self.id

    @property
    def cast_source(self) -> tuple[int, "Value"] | None:
        """The opcode and the operand, if this is a constant cast."""
        return None

    @property
    def same_as(self) -> "Value | None":
        """The pointer of a getelementptr that changes nothing, as Zig writes and LLVM folds."""
        return None

    def strip_casts(self, address_spaces: bool = True) -> "Value":
        """The value under any constant bitcasts, and addrspacecasts unless told otherwise."""
        opcodes = (Cast.BITCAST, Cast.ADDRSPACECAST) if address_spaces else (Cast.BITCAST,)
        value = self
        for _ in range(limits.CAST_DEPTH):
            cast = value.cast_source
            inner = cast[1] if cast and cast[0] in opcodes else value.same_as
            if inner is None:
                return value
            value = inner
        raise FormatError(f"casts nest more than {limits.CAST_DEPTH} deep", self.module.block.start)
