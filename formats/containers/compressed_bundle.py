"""A whole offload bundle, compressed, behind a `CCOB` header."""

import hashlib
import zlib

import zstandard
from construct import Bytes, If, IfThenElse, Int16ul, Int32ul, Int64ul, Struct, Tell, this

from formats.containers.structs import build, parse
from formats.containers.visitor import Rewritten
from formats.containers.walk import Counters, Walk
from formats.errors import BcmigrateError, FormatError, Refusal
from formats.light import Any

_SIZE = IfThenElse(this.version >= 3, Int64ul, Int32ul)
_HEADER = Struct(
    "magic" / Bytes(4),
    "version" / Int16ul,
    "method" / Int16ul,
    "file_size" / If(this.version >= 2, _SIZE),
    "uncompressed_size" / _SIZE,
    "hash" / Bytes(8),
    "end" / Tell,
)
_WHAT = "the compressed bundle's header"
_VERSIONS = (1, 2, 3)
_ZLIB, _ZSTD = 0, 1
# zstd cannot be told to stop at a size. Fed this much at a time, it overshoots by 32 MiB at most.
_STEP = 1024


def end(data: bytes, start: int) -> int:
    header = _header(data, start)
    if header.file_size is None:
        return _decompress(data, header, Counters(len(data)).decompressible)[1]
    stop: int = start + header.file_size
    if not header.end <= stop <= len(data):
        raise FormatError("the compressed bundle's size is not that of its data", start)
    return stop


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    header = _header(data, 0)
    old, stop = _decompress(data, header, walk.counters.decompressible)
    walk.counters.decompressible -= len(old)
    if stop != len(data):
        raise FormatError("the compressed bundle goes on after its compressed data", stop)
    inner = walk.deeper()
    try:
        new = inner.visit(old).data
    except BcmigrateError as error:
        if not error.member:  # The offset counts decompressed bytes, not those of the file.
            error.cause, error.offset = f"once decompressed, {error}", header.end
        raise
    if new == old:
        return Rewritten(data, {})
    packed = zlib.compress(new) if header.method == _ZLIB else _zstd(new)
    header.file_size = header.end + len(packed)
    header.uncompressed_size = len(new)
    header.hash = hashlib.md5(new, usedforsecurity=False).digest()[:8]
    return Rewritten(build(_HEADER, header, _WHAT) + packed, {})


def _header(data: bytes, start: int) -> Any:
    header = parse(_HEADER, data, start, _WHAT)
    if header.version not in _VERSIONS:
        raise Refusal(f"compressed bundles of version {header.version} are not known", start)
    if header.method not in (_ZLIB, _ZSTD):
        raise Refusal(f"compression method {header.method} is not known", start)
    return header


def _zstd(data: bytes) -> bytes:
    # A bundle's entries are much alike but far apart, which long-distance matching exploits.
    parameters = zstandard.ZstdCompressionParameters(compression_level=3, enable_ldm=True)
    return zstandard.ZstdCompressor(compression_params=parameters).compress(data)


def _decompress(data: bytes, header: Any, allowance: int) -> tuple[bytes, int]:
    """The bundle, and where its compressed form ends."""
    at, missing = header.end, header.uncompressed_size
    if missing > allowance:
        raise FormatError(f"{missing} more decompressed bytes are past the limit", at)
    stream = (zlib if header.method == _ZLIB else zstandard.ZstdDecompressor()).decompressobj()
    chunks = []
    while not stream.eof and missing >= 0 and (step := data[at : at + _STEP]):
        try:
            chunks.append(stream.decompress(step))
        except (zlib.error, zstandard.ZstdError) as error:
            raise FormatError(f"the compressed data is damaged: {error}", header.end) from None
        missing -= len(chunks[-1])
        at += len(step)
    if missing or not stream.eof:
        raise FormatError("the bundle does not decompress to its stated size", header.end)
    return b"".join(chunks), at - len(stream.unused_data)
