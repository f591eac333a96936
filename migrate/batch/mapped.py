"""A large bitcode file is mapped into memory. Reading it would take as long as remapping it."""

import mmap
import os

from formats.containers import bitcode
from formats.errors import Refusal
from formats.ir import BitcodeFile
from formats.ir.file import Piece, Pieces
from formats.light import Any, Iterator, suppress
from migrate.engine import Migration, by_place

# Linux can map all the pages at once.
_FLAGS = mmap.MAP_PRIVATE | getattr(mmap, "MAP_POPULATE", 0)


class Mapped:
    """`data` is None if the file cannot be mapped, or has more than the bitcode."""

    def __init__(self, path: str) -> None:
        self.data: Any = None
        with open(path, "rb", buffering=0) as file, suppress(OSError, ValueError):
            self._path, self._status = path, os.fstat(file.fileno())
            data: Any = mmap.mmap(file.fileno(), 0, _FLAGS, mmap.PROT_READ)
            self.data = data if bitcode.end(data, 0) == len(data) else None

    def migrate(self, migration: Migration) -> Pieces:
        file = BitcodeFile(self.data)
        return migration.migrate(file, by_place(file, ""))

    def checked(self, pieces: Pieces) -> Iterator[Piece]:
        """The pieces show the file as it is now, so it has to stay until the last is written."""
        yield from pieces
        with suppress(FileNotFoundError):
            now = os.stat(self._path)
            if os.path.samestat(now, self._status) and now.st_mtime_ns != self._status.st_mtime_ns:
                raise Refusal("the file was written to while it was being migrated")
