"""The STRTAB block, which holds the names of globals and comdats from LLVM 5 on."""

from formats.bitstream import Block, Record
from formats.errors import FormatError
from formats.text import encode


class StringTable:
    """Names are appended, since the old ones may be shared."""

    def __init__(self, block: Block | None) -> None:
        self.block = block
        blobs = [record for record in block.records if record.blob is not None] if block else []
        self._record = blobs[-1] if blobs else Record(0, [])
        self.data = self._record.blob or b""
        self._size = len(self.data)
        self._added: dict[bytes, int] = {}

    def add(self, name: str) -> tuple[int, int]:
        """The offset and size of a name."""
        if self._record.blob is None:
            raise FormatError("the module has no string table", 0)
        data = encode(name)
        if data not in self._added:
            self._added[data] = self._size
            self._size += len(data)
        return self._added[data], len(data)

    def flush(self) -> None:
        if self._added:
            self._record.blob = b"".join([self.data, *self._added])
