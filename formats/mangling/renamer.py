"""Moves the address spaces in a mangled name from one map to another."""

import re
from collections.abc import Sequence

from formats import limits
from formats.mangling.choice import choose
from formats.mangling.cursor import ManglingError
from formats.mangling.dialects import SPIRV_PREFIX, Dialect, candidates, is_sycl
from formats.mangling.lowering import Spaces
from formats.mangling.names import parse
from formats.mangling.rewriting import qualifier, rewrite
from formats.mangling.signature import Parameter

# A block is named after the function that it is in, and a kernel's body after the kernel.
PREFIXES = ("_Z", "___Z", "__clang_ocl_kern_imp__Z")
# The host finds a SYCL kernel by this string, and a type's name is a constant that stays too.
TYPE_NAME = "_ZTS"
GLOBAL, GENERIC = 1, 4
# All that matters of a plain function's identifier is whether it is a SPIR-V builtin's.
STAND_IN, SPIRV_STAND_IN = "_Z1f", f"_Z{len(SPIRV_PREFIX)}{SPIRV_PREFIX}"


class Renamer:
    """`source[i]` and `target[i]` are the numbers of SPIR's space i before and after."""

    def __init__(self, source: Sequence[int], target: Sequence[int]) -> None:
        self._moves = {old: new for old, new in zip(source, target, strict=True) if old != new}
        self._spaces = Spaces(source[GLOBAL], source[GENERIC])
        self._written = [qualifier(space) for space in self._moves]
        signs = self._written
        if 0 in self._moves:
            # Unless it is followed by a space, each of these letters may hide space 0.
            signs = [*signs, "P(?![rVK]?U3AS)", "R", "O", "N", "I", "M"]
        self._find_sign = re.compile("|".join(signs) or "(?!)").search
        self._match_identifier = re.compile("_ZL?([1-9][0-9]{0,5})").match
        self._tails: dict[object, str] = {}

    def may_change(self, name: str) -> bool:
        """False only if `rename` returns the name as it is, whatever the signature."""
        return self._find_sign(name) is not None and name.startswith(PREFIXES)

    def rename(
        self, name: str, signature: Sequence[Parameter] | None, prefer: Dialect | None = None
    ) -> str:
        """The name in the target map, in the dialect that it has.

        `signature` is the IR function type before the move, or None. `prefer` settles what the
        name and the signature leave open, so modules that share a symbol must agree on it.
        """
        # Overloads of different functions share their parameters, and no slot is taken before.
        head = self._match_identifier(name)
        split = head.end() + int(head[1]) if head else 0
        tail = name[split:]
        if not head or tail[:1] in ("I", "B", "") or not name.isascii():
            return self._rename(name, signature, prefer)
        if not self._find_sign(tail):
            return name
        stand_in = SPIRV_STAND_IN if SPIRV_PREFIX in name[:split] else STAND_IN
        key = (stand_in, tail, signature if signature is None else tuple(signature), prefer)
        renamed = self._tails.get(key)
        if renamed is None:
            renamed = self._rename(stand_in + tail, signature, prefer)[len(stand_in) :]
            self._tails[key] = renamed
        return name[:split] + renamed

    def _rename(
        self, name: str, signature: Sequence[Parameter] | None, prefer: Dialect | None
    ) -> str:
        if not self.may_change(name) or name.startswith(TYPE_NAME):
            return name
        if is_sycl(name) and not any(written in name for written in self._written):
            return name
        if len(name) > limits.NAME_BYTES:
            raise ManglingError(f"longer than {limits.NAME_BYTES} bytes")
        parsed = parse(name, name.index("_Z") + len("_Z"))
        dialects = candidates(name, parsed.plain, self._spaces.generic, prefer)
        return rewrite(name, parsed, choose(parsed, dialects, signature, self._spaces), self._moves)
