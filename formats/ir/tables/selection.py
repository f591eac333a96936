"""Picks some out of many globals, without making a string of each name or asking about each."""

import cython
from cython.cimports.formats.bitstream.tree import Record
from cython.cimports.formats.ir.tables.globals import (
    Function,
    Global,
    Variable,
    attributes_field,
    initializer_field,
    type_field,
)
from cython.cimports.formats.ir.tables.type_table import TypeTable
from cython.cimports.libc.string import memcmp, memcpy, memset

from formats.ir.schema.module import EXPLICIT_TYPE
from formats.ir.tables.types import Types
from formats.light import Callable, Collection, Iterable, TypeVar
from formats.text import encode

explicit_type = cython.declare(cython.ulonglong, EXPLICIT_TYPE)
_G = TypeVar("_G", bound="Global")


def where(
    symbols: Iterable[_G], test: Callable[[_G], object], by_type: cython.bint = False
) -> list[_G]:
    """Those that pass a test, which runs only once for all that are alike.

    It may look at a symbol's class, space, linkage, section, visibility and convention, and at
    whether it is a declaration, constant or thread-local. With `by_type`, also at its types.
    """
    i: cython.Py_ssize_t
    key = cython.declare(cython.ulonglong[10])
    last = cython.declare(cython.ulonglong[10])
    known: dict[bytes, bool] = {}
    passes: cython.bint = False
    found = []
    for each in symbols:
        symbol: Global = each
        record: Record = symbol.record
        first: cython.Py_ssize_t = type_field - symbol._shift
        size: cython.Py_ssize_t = record.size()
        # The first eight fields have all that, but for a function's space.
        for i in range(8):
            key[i] = record.get(first + i) if first + i < size else 0
        key[8], key[9] = record.code, 0
        if isinstance(symbol, Function):
            key[attributes_field - type_field], key[9] = 0, symbol._stated_space(1 << 32)
            key[0] *= by_type
        elif isinstance(symbol, Variable):
            key[initializer_field - type_field] = key[initializer_field - type_field] != 0
            # In an old record, only the type tells the space.
            key[0] *= by_type or not key[1] & explicit_type
        if not known or memcmp(key, last, cython.sizeof(key)):
            memcpy(last, key, cython.sizeof(key))
            spelled = cython.cast(cython.p_char, key)[: cython.sizeof(key)]
            if spelled not in known:
                known[spelled] = bool(test(each))
            passes = known[spelled]
        if passes:
            found.append(each)
    return found


def of_unusual_type(symbols: Iterable[_G], types: Types) -> list[_G]:
    """All but those whose value or signature is one that `TypeTable.ordinary` flags."""
    table: TypeTable = types.table
    ordinary: bytearray = table.ordinary()
    found = []
    for each in symbols:
        symbol: Global = each
        id: cython.ulonglong = symbol._get(type_field)
        id = table.pointee(id) if symbol._has_pointer_type(table) else id
        if id >= len(ordinary) or not ordinary[id]:
            found.append(each)
    return found


def starting(symbols: list[Global], prefixes: Iterable[str]) -> list[Global]:
    symbol: Global
    prefix: bytes
    spelled = [encode(text) for text in prefixes]
    found = []
    for symbol in symbols:
        name: cython.p_const_uchar = _spelling(symbol)
        for prefix in spelled:
            start: cython.p_const_uchar = prefix
            size: cython.Py_ssize_t = len(prefix)
            may_fit: cython.bint = size <= symbol._length and (not size or name[0] == start[0])
            if may_fit and not memcmp(name, start, size):
                found.append(symbol)
                break
    return found


def having_letters(symbols: list[Global], letters: bytes) -> list[Global]:
    """Those whose name has any of these."""
    symbol: Global
    i: cython.int
    wanted = cython.declare(cython.char[256])
    memset(wanted, 0, 256)
    for letter in letters:
        wanted[letter] = True
    found = []
    for symbol in symbols:
        name: cython.p_const_uchar = _spelling(symbol)
        has_one: cython.int = 0
        for i in range(symbol._length):
            has_one |= wanted[name[i]]
        if has_one:
            found.append(symbol)
    return found


def having_names(symbols: list[Global], names: Collection[str]) -> list[Global]:
    s: Global
    # Most names are told apart at a glance, and need no hash.
    sieve = cython.declare(cython.char[4096])
    memset(sieve, 0, 4096)
    for name in names:
        spelled: bytes = encode(name)
        sieve[_glance(spelled, len(spelled))] = True
    return [s for s in symbols if sieve[_glance(_spelling(s), s._length)] != 0 and s.name in names]


def _spelling(symbol: Global) -> cython.p_const_uchar:
    text: cython.p_const_uchar = symbol._text
    return text + symbol._start


def _glance(name: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """A number below 4096, from the length and a few letters."""
    if size < 4:
        return size
    return (size * 521 + name[size // 2] * 67 + name[size - 3] * 7 + name[size - 1] * 131) & 4095
