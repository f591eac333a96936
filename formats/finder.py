"""Finds and loads the tool's own modules, of which a run needs over a hundred.

Python's search for one takes as long as running it, and so does opening a shared library. So this
goes straight to each file, and a folder's compiled modules share a library.
"""

import marshal
import os
import sys

from formats.light import (
    EXTENSION_SUFFIXES,
    MAGIC_NUMBER,
    Any,
    ExtensionFileLoader,
    ModuleSpec,
    ModuleType,
    Sequence,
    SourceFileLoader,
)

_PACKAGES = ("formats.", "rules.", "migrate.")
_LIBRARY = f"compiled{EXTENSION_SUFFIXES[0]}"
_BYTECODE = f".{sys.implementation.cache_tag}.pyc"
_HEADER_BYTES = 16


def _read(path: str) -> bytes:
    """It takes half the time of `open`."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.pread(descriptor, os.lseek(descriptor, 0, os.SEEK_END), 0)
    finally:
        os.close(descriptor)


class _SourceLoader(SourceFileLoader):
    cached: str

    def exec_module(self, module: ModuleType) -> None:
        """Python sees to bytecode that is missing, stale or moved. PEP 552 has the header."""
        source = os.stat(self.path)
        stamp = (int(source.st_mtime) % 2**32) << 32 | source.st_size << 64
        data = _read(self.cached)
        is_fresh = data[:_HEADER_BYTES] == MAGIC_NUMBER + stamp.to_bytes(12, "little")
        if is_fresh and (code := marshal.loads(data[_HEADER_BYTES:])).co_filename == self.path:
            exec(code, vars(module))
        else:
            super().exec_module(module)


def _source(name: str, folder: str, stem: str) -> ModuleSpec:
    loader = _SourceLoader(name, f"{folder}/{stem}.py")
    spec = ModuleSpec(name, loader, origin=loader.path)
    spec.cached = loader.cached = f"{folder}/__pycache__/{stem}{_BYTECODE}"
    return spec


class Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        if not path or not name.startswith(_PACKAGES):
            return None
        folder, stem = path[0], name.rpartition(".")[2]
        if name.startswith("formats.") and os.access(f"{folder}/{stem}.pxd", os.F_OK):
            library = f"{folder}/{_LIBRARY}"
            spec = ModuleSpec(name, ExtensionFileLoader(name, library), origin=library)
        elif os.access(f"{folder}/{stem}.py", os.F_OK):
            spec = _source(name, folder, stem)
        elif os.access(f"{folder}/{stem}/__init__.py", os.F_OK):
            spec = _source(name, f"{folder}/{stem}", "__init__")
            spec.submodule_search_locations = [f"{folder}/{stem}"]
        else:
            return None
        spec.has_location = True
        return spec


def load_directly() -> None:
    """Spares these modules the import system's locks and lookups, which take milliseconds in all.

    It is for a process in which only one thread loads them.
    """
    machinery: Any = sys.modules["_frozen_importlib"]
    usual = machinery._find_and_load

    def load(name: str, *rest: object, **keywords: object) -> object:
        parent, _, stem = name.rpartition(".")
        package = sys.modules.get(parent)
        spec: Any = Finder.find_spec(name, getattr(package, "__path__", None))
        if spec is None or name in sys.modules:
            return usual(name, *rest, **keywords)
        module = sys.modules[name] = spec.loader.create_module(spec) or ModuleType(name)
        module.__spec__, module.__loader__, module.__file__ = spec, spec.loader, spec.origin
        module.__package__ = spec.parent
        if spec.submodule_search_locations:
            module.__path__ = spec.submodule_search_locations
        try:
            spec.loader.exec_module(module)
        except BaseException:
            sys.modules.pop(name, None)
            raise
        setattr(package, stem, module)
        return module

    machinery._find_and_load = load
