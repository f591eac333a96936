"""Moves the address spaces in a mangled name from one map to another."""

from formats import limits, text
from formats.light import Sequence
from formats.mangling.dialects import Dialect, candidates, is_sycl, qualifier
from formats.mangling.interface import ManglingError, Parameter, Spaces
from formats.mangling.shapes import Signs, shape_of

# A block is named after the function that it is in, and a kernel's body after the kernel.
PREFIXES = ("_Z", "___Z", "__clang_ocl_kern_imp__Z")
# A name that may change has one of these letters. `Signs` says why.
SIGNS = b"UPRONIM"
# The host finds a SYCL kernel by this string, and a type's name is a constant that stays too.
TYPE_NAME = "_ZTS"
GLOBAL, GENERIC = 1, 4
# Letters and parameters of the names whose results are kept. It bounds a batch's memory.
_MOST_REMEMBERED = 1 << 17

Signature = Sequence[Parameter] | None


class Renamer:
    """`source[i]` and `target[i]` are the numbers of SPIR's space i before and after.

    With `writes_zero`, a space that becomes 0 is spelled `U3AS0` in OpenCL's names too. With
    `respells_zero`, so is a space 0 that does not move, or else it loses that qualifier.
    """

    def __init__(
        self,
        source: Sequence[int],
        target: Sequence[int],
        writes_zero: bool = False,
        respells_zero: bool = False,
    ) -> None:
        self._writes_zero = writes_zero
        self._moves = {old: new for old, new in zip(source, target, strict=True) if old != new}
        if respells_zero:
            self._moves.setdefault(0, 0)
        self._global, self._generic = source[GLOBAL], source[GENERIC]
        self._written = [qualifier(space) for space in self._moves]
        self._signs = Signs(self._written, 0 in self._moves)
        self._renamed: dict[object, str] = {}
        self._remembered = 0

    def may_change(self, name: str) -> bool:
        """False only if `rename` returns the name as it is, whatever the signature."""
        return name.startswith(PREFIXES) and bool(self._signs.are_in(name))

    def rename(self, name: str, signature: Signature, prefer: Dialect | None = None) -> str:
        """The name in the target map, in the dialect that it has.

        `signature` is the IR function type before the move, or None. `prefer` settles what the
        name and the signature leave open, so modules that share a symbol must agree on it.
        """
        if not name.isascii():
            return self._rename_bytes(name, signature, prefer)
        shape = shape_of(name)
        if shape is None:
            return self._rename(name, signature, prefer)
        key = (shape.name, signature if signature is None else tuple(signature), prefer)
        renamed = self._renamed.get(key)
        if renamed is None:
            self._remembered += len(shape.name) + len(signature or ())
            if self._remembered > _MOST_REMEMBERED:
                self._renamed, self._remembered = {}, 0
            try:
                renamed = self._renamed[key] = self._rename(shape.name, signature, prefer)
            except ManglingError:
                return self._rename(name, signature, prefer)  # for the position in the real name
        return shape.fill(renamed)

    def _rename_bytes(self, name: str, signature: Signature, prefer: Dialect | None) -> str:
        """The length of an identifier counts bytes."""
        if not self.may_change(name):
            return name
        try:
            spelled = text.encode(name).decode("latin-1")
        except UnicodeEncodeError:
            raise ManglingError("it is no string of bytes") from None
        return text.decode(self._rename(spelled, signature, prefer).encode("latin-1"))

    def _rename(self, name: str, signature: Signature, prefer: Dialect | None) -> str:
        if not self.may_change(name) or name.startswith(TYPE_NAME):
            return name
        if is_sycl(name) and not any(written in name for written in self._written):
            return name
        if len(name) > limits.NAME_BYTES:
            raise ManglingError(f"longer than {limits.NAME_BYTES} bytes")
        # Most runs of the tool meet no name that can change, and need not load the grammar.
        from formats.mangling import choice, names, rewriting

        parsed = names.parse(name, name.index("_Z") + len("_Z"))
        dialects = candidates(name, parsed, self._generic, prefer)
        spaces = Spaces(self._global, self._generic)
        reading = choice.choose(parsed, dialects, signature, spaces)
        return rewriting.rewrite(name, parsed, reading, self._moves, self._writes_zero)
