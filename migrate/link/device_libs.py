"""The options that make clang link bitcode libraries into device code while it compiles."""

import os
from collections.abc import Sequence
from glob import escape, glob
from itertools import pairwise

from formats.light import re
from migrate.link.found import Found
from migrate.link.words import Word

FRONTEND_OPTIONS = ("-mlink-builtin-bitcode", "-mlink-bitcode-file", "-mlink-cuda-bitcode")
_FILE = re.compile(r"--libomptarget-\w+-bc-path=|--libclc-lib=:")
_HIP_LIBRARY = "--hip-device-lib="
_HIP_PATHS = ("--hip-device-lib-path=", "--rocm-device-lib-path=")
# Clang chooses among the libraries below these directories by the GPU and by other options.
_INSTALLATIONS = {
    "--rocm-path=": ("amdgcn/bitcode/*.bc", "lib/llvm/lib/clang/*/lib/amdgcn/bitcode/*.bc"),
    "--hip-path=": ("lib/hip-device-lib/*.bc",),
    "--cuda-path=": ("nvvm/libdevice/*.bc",),
}
_OLDER_DRIVER = ("--hip-link", "-fgpu-rdc", "-fopenmp-targets=")
_STATIC = ("/lib*.bc", "/libbc-*.a", "/libdevice/lib*.bc", "/libdevice/libbc-*.a")
_NO_LIBRARIES = frozenset({"-nogpulib", "-nocudalib", "--no-offloadlib"})


def find_in_frontend(words: Sequence[Word], found: Found) -> None:
    """`words` are those that reach `clang -cc1`."""
    for option, value in pairwise(words):
        if option.text in FRONTEND_OPTIONS:
            found.follow_word(value, may_be_text=True)


def find(words: Sequence[Word], found: Found) -> None:
    """`words` are the driver's options."""
    for word in words:
        if match := _FILE.match(word.text):
            _leave_below(word.text[match.end() :], "libomptarget-*.bc", match[0], found)
            found.follow_word(word, match[0])
    directories = _values(words, *_HIP_PATHS)
    if variable := os.environ.get("HIP_DEVICE_LIB_PATH"):
        directories += variable.split(os.pathsep)
    named = [word for word in words if word.text.startswith(_HIP_LIBRARY)]
    for word in named:
        _follow_hip_library(word, directories, found)
    if named or any(word.text in _NO_LIBRARIES for word in words):
        return
    for directory in _values(words, *_HIP_PATHS) or directories * _is_for_amd(words):
        _leave_below(directory, "*.bc", "the device library path", found)
    for option, patterns in _INSTALLATIONS.items():
        for directory in _values(words, option)[-1:]:
            for pattern in patterns:
                _leave_below(directory, pattern, option, found)


def static_libraries(words: Sequence[Word], directories: Sequence[str], found: Found) -> list[str]:
    """For `-lk`, clang's older offloading driver also links `libk-TARGET.bc` and the like."""
    if not any(word.text.startswith(_OLDER_DRIVER) for word in words):
        return []
    folders = [escape(os.path.abspath(found.locate(directory))) for directory in directories]
    return sorted(path for folder in folders for name in _STATIC for path in glob(folder + name))


def _values(words: Sequence[Word], *options: str) -> list[str]:
    return [word.text.partition("=")[2] for word in words if word.text.startswith(options)]


def _is_for_amd(words: Sequence[Word]) -> bool:
    return any(re.search("gfx[0-9]|amdgcn|^--hip-", word.text) for word in words)


def _follow_hip_library(word: Word, directories: Sequence[str], found: Found) -> None:
    """Clang appends even an absolute name to each directory, so the copy gets a relative one."""
    name = word.text.removeprefix(_HIP_LIBRARY)
    for directory in directories:
        if found.is_file(path := f"{directory}/{name}" if directory else name):
            start = os.path.realpath(found.locate(directory))

            def replace(copy: str, start: str = start) -> None:
                word.replace(_HIP_LIBRARY + os.path.relpath(os.path.realpath(copy), start))

            found.follow(path, word, replace)
            return


def _leave_below(directory: str, pattern: str, option: str, found: Found) -> None:
    for path in sorted(glob(os.path.join(escape(found.locate(directory)), pattern))):
        found.unfollowed.setdefault(path, f"clang may find it through {option.rstrip('=')}")
