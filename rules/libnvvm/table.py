"""Finds an intrinsic in intrinsics.txt, which lists what each compiler was seen to have.

    nvvm.redux.sync.add i32:i32:i32 M effect redux.sync.add.s32 $0, $1, $2;

A line has the base name, the result and the parameters, and who has it: L is the legacy compiler,
and M the modern one. Where one lacks it, LLVM's own instruction follows, with whether it is `pure`.
Its operands are the results and then the parameters. `#N` is one that has to be a constant.
"""

import os

from formats.intrinsics import mangle
from formats.intrinsics.table import LONGEST_NAME
from formats.ir import Type
from formats.light import NamedTuple, cache, re
from rules.libnvvm.reader import Compiler

PATH = os.path.join(os.path.dirname(__file__), "intrinsics.txt")
_SUFFIXES = r"(\.(v\d+|p\d+|i\d+|b?f\d+)\w*)*(\.s_.*)?"


class Entry(NamedTuple):
    base: str
    compilers: str
    is_pure: bool
    instruction: str

    def is_in(self, reader: Compiler) -> bool:
        return ("L" if reader.is_legacy else "M") in self.compilers


def find(name: str, type: Type) -> Entry | None:
    full = name.removeprefix("llvm.")
    is_general = not full.startswith("nvvm.")
    signature = ":".join(_spelled(part, is_general) for part in type.parts)
    stem = full[: LONGEST_NAME + 1]
    while stem:
        line = _lines().get((stem, signature))
        if line and (stem == full or re.fullmatch(_SUFFIXES, full[len(stem) :])):
            compilers, kind, instruction, *_ = *line.split(" ", 2), "", ""
            return Entry(f"llvm.{stem}", compilers, kind == "pure", instruction)
        stem = stem.rpartition(".")[0]
    return None


def _spelled(type: Type, is_general: bool) -> str:
    """General intrinsics were tried in one address space, and with one of the unusual widths."""
    if type.is_struct:
        inner = (_spelled(part, is_general) for part in type.parts if not part.is_struct)
        return ",".join(inner) or "empty"
    if type.space is not None:
        return "p0" if is_general else f"p{type.space}"
    if is_general and type.width and type.width < 64 and type.width not in (1, 8, 16, 32):
        return "i48"
    return mangle(type).replace("isVoid", "void")


@cache
def _lines() -> dict[tuple[str, str], str]:
    with open(PATH, encoding="ascii") as file:
        split = (line.rstrip("\n").split(" ", 2) for line in file)
        return {(stem, signature): rest for stem, signature, rest in split}
