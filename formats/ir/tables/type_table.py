"""The type table as flat arrays. Compiled, since every instruction's type is looked up here.

A type that the module lacks is appended when it is asked for. That is no edit: only the types that
a written record names are written.
"""

import cython
from cython.cimports.formats.bitstream.abbrev import Operands, push
from cython.cimports.formats.bitstream.scanner import Scanner
from cython.cimports.formats.bitstream.tree import Block, Record
from cython.cimports.formats.ir.tables.type_table import NO_TYPE, type_record
from cython.cimports.libc.string import memcmp, memset

from formats import limits
from formats.errors import FormatError
from formats.ir.schema import TypeCode
from formats.ir.tables.records import too_short
from formats.light import Collection

numentry = cython.declare(cython.ulonglong, TypeCode.NUMENTRY)
struct_name = cython.declare(cython.ulonglong, TypeCode.STRUCT_NAME)
typed_pointer = cython.declare(cython.ulonglong, TypeCode.POINTER)
opaque_pointer = cython.declare(cython.ulonglong, TypeCode.OPAQUE_POINTER)
function = cython.declare(cython.ulonglong, TypeCode.FUNCTION)
array = cython.declare(cython.ulonglong, TypeCode.ARRAY)
vector = cython.declare(cython.ulonglong, TypeCode.VECTOR)
literal_struct = cython.declare(cython.ulonglong, TypeCode.STRUCT_ANON)
named_struct = cython.declare(cython.ulonglong, TypeCode.STRUCT_NAMED)
opaque_struct = cython.declare(cython.ulonglong, TypeCode.OPAQUE)
target_type = cython.declare(cython.ulonglong, TypeCode.TARGET_TYPE)
integer = cython.declare(cython.ulonglong, TypeCode.INTEGER)
_SCALARS = (
    TypeCode.VOID,
    TypeCode.FLOAT,
    TypeCode.DOUBLE,
    TypeCode.POINTER,
    TypeCode.OPAQUE_POINTER,
)
plain_scalars = cython.declare(cython.ulonglong, sum([1 << code for code in _SCALARS]))
MOST_SCALARS = cython.declare(cython.ulonglong, 1 << 22)
byte = cython.declare(cython.ulonglong, TypeCode.BYTE)


def _bit(code: cython.ulonglong) -> cython.ulonglong:
    return cython.cast(cython.ulonglong, 1) << min(code, 63)


class TypeTable:
    """The first `original` types are the module's own. `codes` has a bit for each that it has had.

    `buckets` finds a type by its record. It has `hashed` types: those with one of `hashed_codes`,
    which are the codes that were asked for. Most of a large table never is.
    """

    def __init__(self, block: Block) -> None:
        self.codes = 0
        self.starts, self.words, self.buckets = Operands(), Operands(), Operands()
        self.words.load([0, 0])
        self.hashed, self.hashed_codes = 0, _bit(integer) | _bit(opaque_pointer)
        self.typed_pointers = self.is_rewritten = False
        # If there is one, opaque pointers are written as typed pointers to it.
        self.default_pointee = NO_TYPE
        # The target types whose first integer is an address space.
        self.target_pointers: set[int] = set()
        scanner: Scanner = Scanner()
        ops: Operands = scanner.cursor.ops
        scanner.open(block)
        while scanner.next_record(~_bit(struct_name)):
            code: cython.ulonglong = scanner.cursor.code
            if code in (numentry, struct_name):
                continue
            least: cython.ulonglong = code in (integer, typed_pointer, opaque_pointer, target_type)
            least += code in (literal_struct, named_struct, byte)
            least += 2 * (code in (array, vector, function))
            if code == target_type and ops.size:
                least += min(ops.at[0], ops.size)
            if cython.cast(cython.ulonglong, ops.size) < least:
                raise too_short(block.id, Record(code, []), block.start)
            if code == function and ops.size - 2 > limits.FUNCTION_PARAMETERS:
                cause = f"a function has more than {limits.FUNCTION_PARAMETERS} parameters"
                raise FormatError(cause, block.start)
            if code == integer and not 0 < ops.at[0] <= limits.INTEGER_BITS:
                raise FormatError(f"an integer type has {ops.at[0]} bits", block.start)
            if code == typed_pointer and ops.size == 1:
                ops.push(0)
            self.append(code, ops.at, ops.size)
        self.original: int = self.starts.size
        id: cython.Py_ssize_t
        i: cython.Py_ssize_t
        for id in range(self.original):
            first, end = self.part_range(id)
            for i in range(first, end):
                part: cython.ulonglong = type_record(self, id)[2 + i]
                if part >= cython.cast(cython.ulonglong, self.original):
                    raise FormatError(f"type {part} is not in the type table", block.start)

    def __len__(self) -> int:
        return int(self.starts.size)

    def append(
        self, code: cython.ulonglong, ops: cython.p_ulonglong, size: cython.Py_ssize_t
    ) -> cython.int:
        i: cython.Py_ssize_t
        self.codes |= _bit(code)
        push(self.starts, self.words.size)
        push(self.words, code)
        push(self.words, size)
        for i in range(size):
            push(self.words, ops[i])
        return 0

    def bucket(
        self, code: cython.ulonglong, ops: cython.p_ulonglong, size: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        """The bucket that holds this type's id plus 1, or else the empty one that would."""
        i: cython.Py_ssize_t
        digest: cython.ulonglong = code
        for i in range(size):
            digest = (digest * 1000003 + ops[i]) * 0x2545F491
            digest ^= digest >> 29
        at: cython.Py_ssize_t = digest & (self.buckets.size - 1)
        while self.buckets.at[at]:
            record: cython.p_ulonglong = type_record(self, self.buckets.at[at] - 1)
            alike: cython.bint = record[0] == code and record[1] == size
            if alike and not (size and memcmp(record + 2, ops, 8 * size)):
                break
            at = (at + 1) & (self.buckets.size - 1)
        return at

    def rehash(self) -> cython.int:
        id: cython.Py_ssize_t
        size: cython.Py_ssize_t = 64
        self.hashed = 0
        for id in range(self.starts.size):
            self.hashed += self.hashed_codes & _bit(self.code(id)) != 0
        # As pointers become typed, any type may get one, and each growth passes over them all.
        coming: cython.Py_ssize_t = self.original if self.default_pointee != NO_TYPE else 0
        while size < 3 * self.hashed + coming:
            size *= 2
        self.buckets.reserve(size)
        self.buckets.size = size
        memset(self.buckets.at, 0, 8 * size)
        for id in range(self.starts.size):
            record: cython.p_ulonglong = type_record(self, id)
            # These have names, so equal records are different types.
            is_named: cython.bint = record[0] in (named_struct, opaque_struct, target_type)
            if self.hashed_codes & _bit(record[0]) and not is_named:
                at: cython.Py_ssize_t = self.bucket(record[0], record + 2, record[1])
                self.buckets.at[at] = self.buckets.at[at] or id + 1
        return 0

    def intern(
        self, code: cython.ulonglong, ops: cython.p_ulonglong, size: cython.Py_ssize_t
    ) -> cython.ulonglong:
        """The id of the type with this record. `ops` must lie outside the table."""
        if 3 * self.hashed >= 2 * self.buckets.size or not self.hashed_codes & _bit(code):
            self.hashed_codes |= _bit(code)
            self.rehash()
        at: cython.Py_ssize_t = self.bucket(code, ops, size)
        if not self.buckets.at[at]:
            self.append(code, ops, size)
            self.buckets.at[at] = self.starts.size
            self.hashed += 1
        return self.buckets.at[at] - 1

    def get(self, code: int, operands: list[int]) -> int:
        ops: Operands = Operands()
        ops.load(operands)
        return int(self.intern(code, ops.at, ops.size))

    def add(self, code: int, operands: list[int]) -> int:
        """A type with a name, which is a new one whatever its record."""
        ops: Operands = Operands()
        ops.load(operands)
        self.append(code, ops.at, ops.size)
        return int(self.starts.size - 1)

    def integer(self, width: cython.ulonglong) -> cython.ulonglong:
        return self.intern(integer, cython.address(width), 1)

    def pointer(self, pointee: cython.ulonglong, space: cython.ulonglong) -> cython.ulonglong:
        """A typed or an opaque pointer, as the module has them."""
        ops = cython.declare(cython.ulonglong[2], [pointee, space])
        if not self.typed_pointers:
            return self.intern(opaque_pointer, ops + 1, 1)
        return self.intern(typed_pointer, ops, 2) if self.code(pointee) else NO_TYPE

    def becomes_typed(self, id: cython.ulonglong) -> cython.bint:
        return self.code(id) == opaque_pointer and self.default_pointee != NO_TYPE

    def pointee(self, id: cython.ulonglong) -> cython.ulonglong:
        record: cython.p_ulonglong = type_record(self, id)
        return record[2] if record[0] == typed_pointer else NO_TYPE

    def signature(self, id: cython.ulonglong) -> cython.p_ulonglong:
        """[FUNCTION, length, vararg, result, parameters...], from that type or a pointer to it."""
        record: cython.p_ulonglong = type_record(self, id)
        if record[0] == typed_pointer:
            record = type_record(self, record[2])
        return record if record[0] == function else cython.NULL

    def code(self, id: cython.ulonglong) -> cython.ulonglong:
        """0 for an id that is not in the table."""
        return type_record(self, id)[0]

    def operands(self, id: cython.ulonglong) -> list[int]:
        record: cython.p_ulonglong = type_record(self, id)
        return [record[2 + i] for i in range(record[1])]

    def part_range(self, id: cython.ulonglong) -> tuple[int, int]:
        """Which of a type's operands are other types."""
        record: cython.p_ulonglong = type_record(self, id)
        if record[0] == typed_pointer:
            return 0, 1
        if record[0] in (array, vector):
            return 1, 2
        if record[0] in (literal_struct, named_struct, function):
            return 1, record[1]
        if record[0] == target_type:
            return 1, 1 + record[2]
        return 0, 0

    def with_parts(self, ids: Collection[int]) -> set[int]:
        """Of these types and of all that they are made of, the module's own."""
        i: cython.Py_ssize_t
        found, waiting = set(ids), list(ids)
        while waiting:
            id: cython.ulonglong = waiting.pop()
            first, end = self.part_range(id)
            for i in range(first, end):
                if (part := type_record(self, id)[2 + i]) not in found:
                    found.add(part)
                    waiting.append(part)
        return {each for each in found if each < self.original}

    def ordinary(self) -> bytearray:
        """A flag for each type that every backend takes as it is.

        It is void, a pointer, a `float`, a `double` or an integer of 8, 16, 32 or 64 bits. Or it is
        an array, a struct or a signature of such types, and is not packed, empty, deep or huge.
        """
        id: cython.Py_ssize_t
        i: cython.Py_ssize_t
        flags = bytearray(self.starts.size)
        # Each level adds an eighth to the count, which so bounds the depth too.
        scalars: Operands = Operands()
        for id in range(self.starts.size):
            record: cython.p_ulonglong = type_record(self, id)
            count: cython.ulonglong = 1
            is_ordinary: cython.bint = plain_scalars & _bit(record[0]) != 0
            if record[0] == integer:
                is_ordinary = record[2] in (8, 16, 32, 64)
            elif record[0] in (array, literal_struct, named_struct, function):
                first, end = self.part_range(id)
                is_packed: cython.bint = record[0] not in (array, function) and record[2]
                is_ordinary, count = first < end and not is_packed, 0
                for i in range(first, end):
                    part: cython.ulonglong = record[2 + i]
                    is_ordinary = is_ordinary and part < id and flags[part]
                    count += scalars.at[part] if is_ordinary else 0
                count *= min(record[2], MOST_SCALARS) if record[0] == array else 1
                count += (count >> 3) + (count != 0)
            flags[id] = is_ordinary and 0 < count < MOST_SCALARS
            push(scalars, count)
        return flags

    def with_code(self, code: cython.ulonglong) -> list[int]:
        id: cython.Py_ssize_t
        count: cython.Py_ssize_t = self.starts.size if self.codes & _bit(code) else 0
        return [id for id in range(count) if type_record(self, id)[0] == code]

    def has_varargs(self) -> bool:
        id: cython.Py_ssize_t
        return any([type_record(self, id)[2] for id in self.with_code(function)])  # noqa: C419

    def empty_arrays(self) -> list[int]:
        id: cython.Py_ssize_t
        return [id for id in self.with_code(array) if not type_record(self, id)[2]]

    def without_codes(self, *codes: int) -> list[int]:
        id: cython.Py_ssize_t
        unwanted: cython.ulonglong = sum({1 << code for code in codes})
        return [id for id in range(self.starts.size) if not unwanted >> min(self.code(id), 63) & 1]

    def rewrite(self, id: cython.ulonglong, code: cython.ulonglong, operands: list[int]) -> None:
        """Makes a type in its slot an integer or a pointer."""
        pointers: cython.bint = code in (opaque_pointer, typed_pointer)
        is_whole = len(operands) == 1 + (code == typed_pointer)
        if not self.code(id) or not (pointers or code == integer) or not is_whole:
            raise ValueError("a type can only become an integer or a pointer")
        self.codes |= _bit(code)
        self.starts.at[id] = self.words.size
        for word in (code, len(operands), *operands):
            self.words.push(word)
        self.buckets.size, self.is_rewritten = 0, True

    def space_at(self, id: cython.ulonglong) -> cython.p_ulonglong:
        """The operand that holds a type's address space, or NULL."""
        record: cython.p_ulonglong = type_record(self, id)
        if record[0] in (typed_pointer, opaque_pointer):
            return record + 2 + (record[0] == typed_pointer)
        if record[0] == target_type and id in self.target_pointers and record[1] >= record[2] + 2:
            return record + 3 + record[2]
        return cython.NULL

    def spaces(self, others: Collection[int]) -> dict[int, int]:
        """How many of the module's own types, and of the others, are in each address space."""
        id: cython.Py_ssize_t
        counts: dict[int, int] = {}
        for id in range(self.starts.size):
            space: cython.p_ulonglong = self.space_at(id)
            if space and (id < self.original or id in others):
                counts[space[0]] = counts.get(space[0], 0) + 1
        return counts

    def move_spaces(self, moves: dict[int, int], but: Collection[int]) -> None:
        """Rewrites each pointer type in its slot, so everything that has the type follows."""
        id: cython.Py_ssize_t
        for id in range(self.starts.size):
            space: cython.p_ulonglong = self.space_at(id)
            if space and id not in but:
                space[0] = moves.get(space[0], space[0])
        self.buckets.size, self.is_rewritten = 0, True

    def merge_equal(self) -> dict[int, int]:
        """Each type that equals an earlier one, with that one, which parts then name instead."""
        id: cython.Py_ssize_t
        i: cython.Py_ssize_t
        firsts: dict[tuple[int, ...], int] = {}
        merged: dict[int, int] = {}
        # Only a named struct may come before its parts, or after a type that names it.
        for is_named in (False, True):
            for id in range(self.starts.size):
                record: cython.p_ulonglong = type_record(self, id)
                if is_named != (record[0] in (named_struct, opaque_struct, target_type)):
                    continue
                first, end = self.part_range(id)
                for i in range(first, end):
                    record[2 + i] = merged.get(record[2 + i], record[2 + i])
                key = (record[0], *self.operands(id))
                if not is_named and firsts.setdefault(key, id) != id:
                    merged[id] = firsts[key]
        self.buckets.size = 0
        return merged

    def names(self, block: Block) -> dict[int, str]:
        """Those in the block, by id."""
        id: cython.Py_ssize_t = 0
        names = {}
        name: Record = Record(struct_name, [])
        scanner: Scanner = Scanner()
        scanner.open(block)
        while scanner.next_record(~cython.cast(cython.ulonglong, 0)):
            if scanner.cursor.code == struct_name:
                name.store(scanner.cursor.ops)
                names[id] = name.text()
            elif scanner.cursor.code != numentry:
                id += 1
        return names
