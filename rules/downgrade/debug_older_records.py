from collections.abc import Callable

from formats.bitstream import Record
from formats.ir import Constant, Module
from formats.ir.body.debug_info import Place, edit_nodes, field, named_by, with_field
from formats.ir.schema import MetadataCode
from formats.ir.schema.metadata import DISTINCT, HAS_SP_FLAGS, SP_DEFINITION
from rules import Findings, Options, change, rule
from rules.downgrade.promise import DETAILS, going_down

_IS_UNSIGNED, _IS_WIDE = 2, 4
_MIXED_SOURCES_SINCE = 18
_SOURCE = MetadataCode.FILE.position("source")
_WORD = (1 << 64) - 1
_SHA256, _CLASS, _UNION, _VARIANT_PART = 3, 0x02, 0x17, 0x33
_SCOPE, _EXTRA = map(MetadataCode.DERIVED_TYPE.position, ("scope", "extra_data"))
_FILE, _NAME = (
    MetadataCode.COMPOSITE_TYPE.position("file"),
    MetadataCode.GLOBAL_VAR.position("name"),
)
# The bits of spFlags, and the flag that says the last of them before LLVM 9.
_VIRTUALITY, _LOCAL, _OPTIMIZED, _MAIN, _OLD_MAIN = 3, 4, 16, 1 << 8, 1 << 21
_SP_FLAGS, _FLAGS = map(MetadataCode.SUBPROGRAM.position, ("sp_flags", "flags"))


# After `downgrade-debug-nodes`, which reads the later layouts.
@rule("downgrade-debug-older-records", order=DETAILS)
def debug_older_records(module: Module, options: Options) -> Findings:
    """Lays out the debug info records that LLVM 11 and 8 rearranged as they were before.

    Before:

        !1 = !DISubrange(lowerBound: 1, upperBound: 8)
        !2 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition | DISPFlagOptimized)

    After `--target llvm-7`:

        !1 = !DISubrange(count: 8, lowerBound: 1)
        !2 = distinct !DISubprogram(name: "f", isLocal: false, isDefinition: true, isOptimized: true)

    A class or union without a file gets `<unknown>` before LLVM 12, and a global variable without a
    name, such as a string literal, gets `.unnamed` before 9. Before 11 an enumerator keeps its
    lowest 64 bits, a file loses a SHA-256 checksum, and an array whose bounds the target cannot
    express has no length. Before 9, the declaration of a function loses its `!dbg`, which only
    describes calls to it. For LLVM 7, the variants of Rust's enums lose their discriminants. Before
    18 either all files have their source embedded, or none keeps it.
    """  # noqa: E501
    release = going_down(module, options)
    if release is None or release >= _MIXED_SOURCES_SINCE:
        return
    for code, since, what, edit in _EDITS:
        if release < since and (count := edit_nodes(module.bodies, [code], edit)):
            yield change(None, f"{what} ({count})", what, "the older record")
    if release < 9 and (count := _undescribe_declarations(module)):
        yield change(None, f"!dbg of declarations ({count})", "!dbg", None)
    if count := _drop_partial_sources(module):
        yield change(None, f"sources that only some files have ({count})", "source", None)


def _signed(operand: int) -> int:
    return -(1 << 63) if operand == 1 else -(operand >> 1) if operand & 1 else operand >> 1


def _rotated(number: int) -> int:
    """Older debug records have the sign in bit 0 too, but the complement in the others."""
    return (~(number << 1) if number < 0 else number << 1) & _WORD


def _enumerator(record: Record, _: Place) -> list[int] | None:
    if record.size() < 4 or not record.get(0) & _IS_WIDE:
        return None
    version, width, name, lowest = record.ops[:4]
    number = _signed(lowest)
    # The bits above a narrow number's width are 0, whatever its sign.
    if 0 < width < 64 and not version & _IS_UNSIGNED and number >> width - 1 == 1:
        number -= 1 << width
    return [version & ~_IS_WIDE, _rotated(number), name]


def _bound(place: Place, operand: int) -> int | None:
    value = place.scope[operand - 1] if operand else None
    number = value.integer if isinstance(value, Constant) else None
    return None if number is None else number - (number >> 63 << 64)


def _is_expression(place: Place, operand: int) -> bool:
    entry = place.scope.entry(operand - 1) if operand else None
    return isinstance(entry, Record) and entry.code == MetadataCode.EXPRESSION


def _count(place: Place, number: int) -> int:
    bodies = place.bodies
    return bodies.metadata.wrap(bodies.constants.integer(number, 64)) + 1


def _computed_count(record: Record, place: Place) -> list[int] | None:
    if record.size() < 5 or not _is_expression(place, record.get(1)):
        return None
    return [record.get(0), _count(place, -1), *record.ops[2:]]


def _subrange(record: Record, place: Place) -> list[int] | None:
    if record.size() < 5 or record.get(0) >> 1 != 2:
        return None
    version, count, lower, upper, _ = record.ops[:5]
    first, last = _bound(place, lower), _bound(place, upper)
    if not count:
        length = -1 if first is None or last is None else max(last - first + 1, 0)
        count = _count(place, min(length, _WORD >> 1))
    return [version & DISTINCT | 1 << 1, count, _rotated(first or 0)]


def _file(record: Record, _: Place) -> list[int] | None:
    ops = record.ops
    return [*ops[:3], 0, 0, *ops[5:]] if ops[3:4] == [_SHA256] else None


def _class_without_file(record: Record, place: Place) -> list[int] | None:
    ops, metadata = record.ops, place.bodies.metadata
    if len(ops) <= _FILE or ops[1] not in (_CLASS, _UNION):
        return None
    file = place.scope.entry(ops[_FILE] - 1) if ops[_FILE] else None
    if isinstance(file, Record) and any(file.ops[1:2]):
        return None
    unknown = metadata.intern((MetadataCode.FILE, 0, metadata.intern("<unknown>") + 1, 0, 0, 0))
    return with_field(record, _FILE, unknown + 1)


def _unnamed_variable(record: Record, place: Place) -> list[int] | None:
    ops = record.ops
    if len(ops) <= _NAME or ops[_NAME]:
        return None
    return with_field(record, _NAME, place.bodies.metadata.intern(".unnamed") + 1)


def _has_sp_flags(record: Record) -> bool:
    return bool(record.size() > _FLAGS and record.get(0) & HAS_SP_FLAGS)


def _main_subprogram(record: Record, _: Place) -> list[int] | None:
    if not field(record, _SP_FLAGS) & _MAIN or not _has_sp_flags(record):
        return None
    ops = list(record.ops)
    ops[_SP_FLAGS] ^= _MAIN
    ops[_FLAGS] |= _OLD_MAIN
    return ops


def _subprogram(record: Record, _: Place) -> list[int] | None:
    if not _has_sp_flags(record):
        return None
    ops = record.ops
    line, containing_type, packed, index, flags = ops[_SP_FLAGS - 2 : _FLAGS + 1]
    local, defined = packed // _LOCAL & 1, packed // SP_DEFINITION & 1
    optimized = packed // _OPTIMIZED & 1
    middle = [local, defined, line, containing_type, packed & _VIRTUALITY, index, flags, optimized]
    return [ops[0] & ~HAS_SP_FLAGS, *ops[1 : _SP_FLAGS - 2], *middle, *ops[_FLAGS + 1 :]]


def _variant(record: Record, place: Place) -> list[int] | None:
    """LLVM 7 does not read a discriminator, and its backend crashes on a value without one."""
    if not field(record, _EXTRA):
        return None
    scope = named_by(place.scope, record.get(_SCOPE), MetadataCode.COMPOSITE_TYPE)
    return with_field(record, _EXTRA, 0) if scope and field(scope, 1) == _VARIANT_PART else None


def _global_variable(record: Record, _: Place) -> list[int] | None:
    """The declaration comes one later, after the place of an expression."""
    ops = record.ops
    if len(ops) < 12 or ops[0] >> 1 != 2:
        return None
    return [ops[0] & DISTINCT | 1 << 1, *ops[1:9], 0, ops[9], *ops[11:]]


_EDITS: tuple[tuple[int, int, str, Callable[[Record, Place], list[int] | None]], ...] = (
    (MetadataCode.SUBRANGE, 13, "subranges with a computed count", _computed_count),
    (MetadataCode.COMPOSITE_TYPE, 12, "classes without a file", _class_without_file),
    (MetadataCode.SUBRANGE, 11, "subranges", _subrange),
    (MetadataCode.ENUMERATOR, 11, "enumerators", _enumerator),
    (MetadataCode.FILE, 11, "files with a SHA-256 checksum", _file),
    (MetadataCode.SUBPROGRAM, 9, "main subprograms", _main_subprogram),
    (MetadataCode.GLOBAL_VAR, 9, "global variables without a name", _unnamed_variable),
    (MetadataCode.SUBPROGRAM, 8, "subprograms", _subprogram),
    (MetadataCode.DERIVED_TYPE, 8, "variants with a discriminant", _variant),
    (MetadataCode.GLOBAL_VAR, 8, "global variables", _global_variable),
)


def _drop_partial_sources(module: Module) -> int:
    has_source: set[bool] = set()
    bodies, files = module.bodies, [MetadataCode.FILE]
    edit_nodes(bodies, files, lambda file, _: has_source.add(file.size() > _SOURCE))
    if len(has_source) < 2:
        return 0
    return edit_nodes(bodies, files, lambda file, _: file.ops[_SOURCE:] and file.ops[:_SOURCE])


def _undescribe_declarations(module: Module) -> int:
    metadata, count = module.metadata, 0
    functions = module.symbols.functions if metadata.attachments() else ()
    declared = {function.id for function in functions if function.is_declaration}
    kind = metadata.kind("dbg")
    emptied = set()
    for record in metadata.attachments():
        ops = record.ops
        if kind in ops[1::2] and ops[0] in declared:
            metadata.touch()
            at = 1 + 2 * ops[1::2].index(kind)
            record.ops = ops[:at] + ops[at + 2 :]
            emptied |= set() if record.size() > 1 else {record}
            count += 1
    for block in metadata.blocks if emptied else ():
        block.items = [item for item in block.items if item not in emptied]
    return count
