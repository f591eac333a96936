"""Objects between a process and its fork. multiprocessing takes longer to import than a job."""

import os
import pickle
from typing import Any

_LENGTH_BYTES = 8


class Channel:
    """It reads no further than one object, so `poll` on `reading` tells whether another waits."""

    def __init__(self, reading: int, writing: int) -> None:
        self.reading, self._writing = reading, writing

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        rest = memoryview(len(data).to_bytes(_LENGTH_BYTES) + data)
        while rest:
            rest = rest[os.write(self._writing, rest) :]

    def receive(self) -> Any:
        """Raises `EOFError` once the other end is closed."""
        return pickle.loads(self._read(int.from_bytes(self._read(_LENGTH_BYTES))))

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (part := os.read(self.reading, min(size - len(data), 1 << 16))):
                raise EOFError
            data += part
        return data

    def close(self) -> None:
        os.close(self.reading)
        os.close(self._writing)


def pair() -> tuple[Channel, Channel]:
    there, back = os.pipe(), os.pipe()
    return Channel(back[0], there[1]), Channel(there[0], back[1])
