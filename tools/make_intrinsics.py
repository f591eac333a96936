"""Writes formats/intrinsics/table.txt from LLVM's own definitions. `make intrinsics` runs it.

It needs every release of the table, in $BCMIGRATE_LLVM/llvm-N or /usr/lib/llvm-N: `.ci/get-llvm`
and Debian's llvm-N-dev install them.
"""

import ctypes
import itertools
import json
import os
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from formats.intrinsics import RELEASES, Pattern
from formats.intrinsics.table import LONGEST_NAME, PATH

Signatures = dict[str, list[Pattern]]
Record = dict[str, Any]
_VECTOR = re.compile(r"(nx)?v(\d+)(\w+)")


class TableGen:
    """A release's Intrinsics.td, as `llvm-tblgen -dump-json` prints it."""

    _VALUE_TYPES = (
        *[("f16", "half"), ("bf16", "bfloat"), ("f32", "float"), ("f64", "double")],
        *[("f128", "fp128"), ("ppcf128", "ppc_fp128"), ("MetadataVT", "metadata")],
        *[("x86mmx", "x86_mmx"), ("x86amx", "x86_amx"), ("aarch64svcount", "svcount")],
        *[("OtherVT", "struct"), ("isVoid", "...")],
        *[("Any", "any"), ("iAny", "anyint"), ("fAny", "anyfloat"), ("vAny", "anyvector")],
    )
    _MATCHES = (
        ("LLVMMatchType", "same"),
        ("LLVMVectorElementType", "element"),
        ("LLVMExtendedType", "extended"),
        ("LLVMTruncatedType", "truncated"),
        ("LLVMHalfElementsVectorType", "shortened2"),
        ("LLVMSubdivide2VectorType", "subdivided2"),
        ("LLVMSubdivide4VectorType", "subdivided4"),
        ("LLVMVectorOfBitcastsToInt", "as_int"),
    )
    # These are overloaded, but a match's number does not count them.
    _DEPENDENT = ("LLVMVectorOfAnyPointersToElt", "LLVMAnyPointerToElt")

    def __init__(self, root: Path) -> None:
        definitions = root / "include/llvm/IR/Intrinsics.td"
        command: list[str | Path] = [
            root / "bin/llvm-tblgen",
            "-dump-json",
            "-I",
            root / "include",
            definitions,
        ]
        self.records = json.loads(subprocess.check_output(command))
        # From LLVM 17, a class keeps its arguments only as the codes in its `Sig`.
        types = (self.records[name] for name in self.records["!instanceof"]["LLVMType"])
        self.scalars = {
            str(t["Sig"]): t for t in types if "Sig" in t and not _VECTOR.fullmatch(t["VT"]["def"])
        }

    def signatures(self) -> Signatures:
        names = self.records["!instanceof"]["Intrinsic"]
        return {
            self.records[name]["LLVMName"]
            or name.replace("int_", "llvm.", 1).replace("_", "."): self.signature(name)
            for name in names
        }

    def signature(self, name: str) -> list[Pattern]:
        record = self.records[name]
        types = [self.records[type["def"]] for type in record["RetTypes"] + record["ParamTypes"]]
        places = [
            place
            for place, type in enumerate(types)
            if self.is_any(type) or type["!superclasses"][-1] in self._DEPENDENT
        ]
        matched = [number for number, place in enumerate(places) if self.is_any(types[place])]
        patterns = [
            self.pattern(type, places.index(place) if place in places else None, matched)
            for place, type in enumerate(types)
        ]
        count = len(record["RetTypes"])
        results = Pattern("struct" if count else "void", None, tuple(patterns[:count]))
        return [patterns[0] if count == 1 else results, *patterns[count:]]

    @staticmethod
    def is_any(type: Record) -> bool:
        return bool(type["VT"]["def"].endswith("Any"))

    def pattern(self, type: Record, own: int | None, matched: list[int]) -> Pattern:
        """`own` is its number if it is overloaded. `matched` renumbers what a match refers to."""
        family, codes = type["!superclasses"][-1], type.get("Sig", [])
        if family == "LLVMAnyPointerType":
            return Pattern("anyptr", own)  # LLVM ignores the pointee that it names.
        parts: tuple[Pattern, ...] = ()
        if inner := type.get("ElTy"):
            record = self.records[inner["def"]]
            is_value_type = "VT" not in record
            parts = (
                self.value(inner["def"]) if is_value_type else self.pattern(record, None, matched),
            )
        if family in ("LLVMPointerType", "LLVMQualPointerType"):
            return Pattern("ptr", type.get("AddrSpace", codes[1] if codes[1:] else 0), parts)
        if family in ("LLVMType", "LLVMAnyType"):
            return self.value(type["VT"]["def"], own)

        other = matched[type["Number"]]
        element = (Pattern("element", other),)
        match family:
            case "LLVMVectorSameWidth" | "LLVMScalarOrSameVectorWidth":
                parts = parts or (self.pattern(self.scalars[str(codes[2:])], None, matched),)
                return Pattern("like", other, parts)
            case "LLVMOneNthElementsVectorType":
                return Pattern(f"shortened{codes[2]}", other)
            case "LLVMPointerTo":
                return Pattern("ptr", 0, (Pattern("same", other),))
            case "LLVMPointerToElt":
                return Pattern("ptr", 0, element)
            case "LLVMAnyPointerToElt":
                return Pattern("anyptr", own, element)
            case "LLVMVectorOfAnyPointersToElt":
                return Pattern("anyptrs", own, element)
        return Pattern(dict(self._MATCHES)[family], other)

    def value(self, name: str, own: int | None = None) -> Pattern:
        if vector := _VECTOR.fullmatch(name):
            kind = "scalable" if vector[1] else "vector"
            return Pattern(kind, int(vector[2]), (self.value(vector[3]),))
        if re.fullmatch(r"i\d+|token|\w+ref", name):
            return Pattern(name)
        return Pattern(dict(self._VALUE_TYPES)[name], own)


class Library:
    """LLVM 23, which is packaged without its headers. The library decodes its own table for us.

    The numbers below are those of 23's `IITDescriptor`, and differ in other releases.
    """

    _KINDS = (
        *("void", "...", "x86_mmx", "token", "metadata"),
        *("half", "bfloat", "float", "double", "fp128", "i", "vector", "ptr"),
        *("struct", "x86_amx", "ppc_fp128", "svcount", "externref", "funcref"),
        *("any", "same", "extended", "truncated"),
        *("shortened", "like", "element", "subdivided2", "subdivided4", "as_int", "anyptrs"),
    )
    _FIRST_OVERLOADED = _KINDS.index("any")
    _DESCRIPTOR = struct.Struct("<II?3x")
    _CAPACITY = 4096

    class _SmallVector(ctypes.Structure):
        _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_uint), ("capacity", ctypes.c_uint))

    def __init__(self, root: Path) -> None:
        self.llvm = ctypes.CDLL(str(root / "lib/libLLVM-23.so"))

    def signatures(self) -> Signatures:
        base_name = self.llvm["_ZN4llvm9Intrinsic11getBaseNameEj"]
        base_name.restype = ctypes.c_char_p
        # Ids are dense and go by target and name, and XCore is the last target.
        last = b"llvm.xcore.zext"
        count = self.llvm.LLVMLookupIntrinsicID(last, ctypes.c_size_t(len(last)))
        return {base_name(id).decode(): self.signature(id) for id in range(1, count + 1)}

    def signature(self, id: int) -> list[Pattern]:
        decode = self.llvm[
            "_ZN4llvm9Intrinsic28getIntrinsicInfoTableEntries"
            "EjRNS_15SmallVectorImplINS0_13IITDescriptorEEE"
        ]
        buffer = ctypes.create_string_buffer(self._CAPACITY * self._DESCRIPTOR.size)
        vector = self._SmallVector(ctypes.addressof(buffer), 0, self._CAPACITY)
        # The first argument is where C++ puts a large result, which we do not need.
        decode(ctypes.create_string_buffer(64), id, ctypes.byref(vector))
        found = self._DESCRIPTOR.iter_unpack(buffer.raw[: vector.size * self._DESCRIPTOR.size])
        return [self.pattern(descriptor, found) for descriptor in found]

    def pattern(self, descriptor: tuple[int, ...], rest: Iterator[tuple[int, ...]]) -> Pattern:
        """A type's parts follow it."""
        code, field, is_scalable = descriptor
        kind, own, high = self._KINDS[code], field & 0xFF, field >> 16
        count = {"struct": field, "vector": 1, "like": 1}.get(kind, 0)
        parts = tuple(self.pattern(next(rest), rest) for _ in range(count))
        match kind:
            case "i":
                return Pattern(f"i{field}")
            case "ptr":
                return Pattern(kind, field)
            case "vector":
                return Pattern("scalable" if is_scalable else kind, field, parts)
            case "shortened":
                return Pattern(f"{kind}{high}", own)
            case "anyptrs":
                return Pattern(kind, own, (Pattern("element", high),))
            case "any":
                shape = ("", "vector", "scalar")[field >> 12 & 15]
                element = ("", "int", "float", "ptr")[field >> 8 & 15]
                kind += "_".join(filter(None, (shape, element)))
                return Pattern({"anyscalar_ptr": "anyptr"}.get(kind, kind), own)
        return Pattern(kind, own if code >= self._FIRST_OVERLOADED else None, parts)


def installed(release: int) -> Path:
    root = Path(os.environ.get("BCMIGRATE_LLVM", ""), f"llvm-{release}")
    return root if root.is_dir() else Path(f"/usr/lib/llvm-{release}")


def read(release: int) -> dict[str, str]:
    signatures = (Library if release == 23 else TableGen)(installed(release)).signatures()
    print(f"LLVM {release}: {len(signatures)} intrinsics", file=sys.stderr)
    return {name: " ".join(map(str, types)) for name, types in signatures.items()}


def main() -> None:
    tables = {release: read(release) for release in RELEASES}
    # Numbering the oldest release first keeps the old lines as they are when one is added.
    signatures = dict.fromkeys(table[name] for table in tables.values() for name in sorted(table))
    numbers = {signature: number for number, signature in enumerate(signatures)}
    lines = [f"#{number} {signature}" for signature, number in numbers.items()]
    for name in set().union(*tables.values()):
        assert len(name) <= LONGEST_NAME, name
        words = [name.removeprefix("llvm.")]
        found = [(release, table.get(name)) for release, table in tables.items()]
        for signature, run in itertools.groupby(found, key=lambda pair: pair[1]):
            releases = [release for release, _ in run]
            if signature:
                words.append(f"{releases[0]}-{releases[-1]}#{numbers[signature]}")
        lines.append(" ".join(words))
    Path(PATH).write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    main()
