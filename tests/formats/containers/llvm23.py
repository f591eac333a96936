"""LLVM 23's own writer and reader of offload binaries, called in its library.

No package has its llvm-offload-binary. As a program, this reads a YAML description and writes the
binary, or reads any file and writes its images in hexadecimal, one a line.
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p

YAML_TO_OBJECT = (
    "_ZN4llvm4yaml15yaml2ObjectFileERNS_15SmallVectorImplIcEENS_9StringRefE"
    "NS_12function_refIFvRKNS_5TwineEEEE"
)
EXTRACT = (
    "_ZN4llvm6object22extractOffloadBinariesENS_15MemoryBufferRefE"
    "RNS_15SmallVectorImplINS0_11OffloadFileEEE"
)


class Bytes(ctypes.Structure):
    """SmallVector<char>"""

    _fields_ = (("begin", c_void_p), ("size", c_size_t), ("capacity", c_size_t))


class Files(ctypes.Structure):
    """SmallVector<OffloadFile>. Each file is two pointers, the first to its OffloadBinary."""

    _fields_ = (("begin", POINTER(POINTER(c_uint64))), ("size", c_uint32), ("capacity", c_uint32))


class Buffer(ctypes.Structure):
    """MemoryBufferRef"""

    _fields_ = (("data", c_char_p), ("size", c_size_t), ("name", c_char_p), ("length", c_size_t))


# The place of OffloadBinary::Buffer, in words. TheHeader and TheEntry follow it.
BUFFER_WORD = 11


def write(library, yaml):
    # It goes on to open the binary as an object file, and reports that it is none.
    on_error = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)(lambda *_: None)
    written = Bytes()
    library[YAML_TO_OBJECT](
        byref(c_void_p()), byref(written), yaml, c_size_t(len(yaml)), on_error, None
    )
    return ctypes.string_at(written.begin, written.size)


def read(library, data):
    error, files = c_void_p(), Files()
    library[EXTRACT](byref(error), Buffer(data, len(data), b"", 0), byref(files))
    assert not error, "LLVM 23 rejects the file"
    lines = []
    for number in range(files.size):
        start, _, entry = files.begin[2 * number][BUFFER_WORD : BUFFER_WORD + 3]
        offset, size = ctypes.cast(entry, POINTER(c_uint64))[3:5]
        lines.append(ctypes.string_at(start + offset, size).hex() + "\n")
    return "".join(lines).encode()


if __name__ == "__main__":
    action = {"write": write, "read": read}[sys.argv[2]]
    sys.stdout.buffer.write(action(ctypes.CDLL(sys.argv[1]), sys.stdin.buffer.read()))
