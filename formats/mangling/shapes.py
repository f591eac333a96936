"""Overloads that are renamed alike, so that a library of thousands needs a few dozen parses."""

import cython

from formats import limits
from formats.mangling.dialects import SPIRV_PREFIX

# Of a C function's identifier, all that matters is whether it is a SPIR-V builtin's.
HEAD, SPIRV_HEAD = "_Z1f", f"_Z{len(SPIRV_PREFIX)}{SPIRV_PREFIX}"
# A vector that is spelled out takes one slot, whatever its size and element.
VECTOR = "Dv2_f"
_SIZE_DIGITS = cython.declare(cython.Py_ssize_t, 6)


def _stand_in(head: str) -> str:
    return SPIRV_HEAD if SPIRV_PREFIX in head else HEAD


class Shape:
    """`name` stands for every name that differs from it only in identifier and vectors."""

    def __init__(self, head: str, tail: str, vectors: list[str]) -> None:
        stand_in = _stand_in(head)
        self.name = stand_in + tail
        self.skip = len(stand_in)
        self.head = head
        self.vectors = vectors

    def fill(self, renamed: str) -> str:
        tail = renamed[self.skip :]
        if self.vectors:
            tail = tail.replace(VECTOR, "{}").format(*self.vectors)
        return self.head + tail


def _letter(name: str, at: cython.Py_ssize_t) -> cython.Py_UCS4:
    return name[at] if at < len(name) else " "


def _past_digits(name: str, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    while _letter(name, at) in "0123456789":
        at += 1
    return at


def _parameters_start(name: str) -> cython.Py_ssize_t:
    """0 unless the name is one identifier and then parameters."""
    at: cython.Py_ssize_t = len("_Z") + (_letter(name, len("_Z")) == "L")
    end: cython.Py_ssize_t = _past_digits(name, at)
    if not name.startswith("_Z") or not 0 < end - at <= _SIZE_DIGITS or name[at] == "0":
        return 0
    end += int(name[at:end])
    is_plain: cython.bint = end < len(name) <= limits.NAME_BYTES and name[end] not in "IB"
    return end if is_plain else 0


def _past_number(name: str, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The end of the integer or floating-point type that starts here, or 0."""
    if _letter(name, at) == "D":
        return at + 2 if _letter(name, at + 1) == "h" else 0
    return at + 1 if _letter(name, at) in "abcdefghijlmst" else 0


def _past_word(name: str, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The same for any type, qualifier or substitution that has no identifier in it."""
    first: cython.Py_UCS4 = name[at]
    end: cython.Py_ssize_t
    if first in "vPKV":
        return at + 1
    if first == "U" and name.startswith("U3AS", at) and _past_digits(name, at + 4) > at + 4:
        return at + 5
    if first == "S":
        end = _past_digits(name, at + 1)
        return end + 1 if end <= at + 2 and _letter(name, end) == "_" else 0
    if first == "D" and _letter(name, at + 1) == "v":
        end = _past_digits(name, at + 2)
        return _past_number(name, end + 1) if end > at + 2 and _letter(name, end) == "_" else 0
    return _past_number(name, at)


def unnamed(name: str) -> str:
    """The same for all exported functions that have these parameters."""
    start: cython.Py_ssize_t = 0 if name.startswith("_ZL") else _parameters_start(name)
    return _stand_in(name[:start]) + name[start:] if start else name


def shape_of(name: str) -> Shape | None:
    start: cython.Py_ssize_t = _parameters_start(name)
    if not start:
        return None
    at: cython.Py_ssize_t = start
    copied: cython.Py_ssize_t = start
    between: list[str] = []
    vectors: list[str] = []
    while at < len(name):
        end: cython.Py_ssize_t = _past_word(name, at)
        if not end:
            # Inside an identifier, what looks like a vector is none.
            return Shape(name[:start], name[start:], [])
        if name[at] == "D" and name[at + 1] == "v":
            between.append(name[copied:at])
            vectors.append(name[at:end])
            copied = end
        at = end
    between.append(name[copied:])
    return Shape(name[:start], VECTOR.join(between), vectors)


class Signs:
    """Tells at a glance which names have none of some spaces.

    `written` are their qualifiers. Space 0 needs none, so it may be wherever a pointer, a reference
    or a class is not followed by a space.
    """

    def __init__(self, written: list[str], with_zero: bool) -> None:
        self.written, self.with_zero = written, with_zero

    def are_in(self, name: str) -> cython.bint:
        at: cython.Py_ssize_t
        qualifier: str
        for at in range(len(name)):
            letter: cython.Py_UCS4 = name[at]
            if letter == "U":
                for qualifier in self.written:
                    if name.startswith(qualifier, at):
                        return True
            elif self.with_zero and letter in "PRONIM":
                after: cython.Py_ssize_t = at + 1 + (_letter(name, at + 1) in "rVK")
                if letter != "P" or not name.startswith("U3AS", after):
                    return True
        return False
