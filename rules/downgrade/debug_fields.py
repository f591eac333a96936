from collections.abc import Iterator

from formats.ir import Module
from formats.ir.body.edits import Edit
from formats.ir.schema import SHAPES, BlockId, FuncCode, MetadataCode, Shape
from formats.ir.schema.fields import ALL_BITS, between, equals, fields_in
from formats.ir.schema.metadata import DISTINCT
from rules.downgrade.debug_records import ASSIGNMENTS_SINCE
from rules.downgrade.reshaping import Lack, Lowering, reshapes

_MEMBER, _TYPEDEF, _VARIANT, _VARIABLE = 0x0D, 0x16, 0x19, 0x34
_PTRAUTH_TYPE, _TEMPLATE_ALIAS = 0x4300, 0x43
_APPLE_NAME_TABLE = 3
_SET, _CONST, _NAMELIST, _IMMUTABLE = 0x20, 0x26, 0x2B, 0x4B
_STRING, _RVALUE_REFERENCE = 0x12, 0x42
_LINES, _DIRECTIVES = 2, 3
# The DIFlags that each release added. Before LLVM 9, NonTrivial's bit says the opposite.
_FLAGS = {8: 7 << 27, 9: 1 << 26, 10: 1 << 15}
_WITH_FLAGS = (MetadataCode.DERIVED_TYPE, MetadataCode.COMPOSITE_TYPE, MetadataCode.SUBPROGRAM)
# All the spFlags of the releases that have fewer.
_SP_FLAGS = {8: 0x1F, 9: 0x1FF}
# `debug_nodes` makes numbers of these, and one that it cannot stands in the way.
_NEEDED = ("size", "offset")


@reshapes("downgrade-debug-fields")
def debug_fields(module: Module, release: int) -> Iterator[Lowering | Lack]:
    """Cuts debug info records to the fields that the target has, and gives tags their older form.

    Before:

        !1 = !DILocation(line: 6, column: 3, scope: !3, atomGroup: 1, atomRank: 1)
        !2 = !DIDerivedType(tag: DW_TAG_variable, name: "shared", flags: DIFlagStaticMember)

    After `--target llvm-17`:

        !1 = !DILocation(line: 6, column: 3, scope: !3)
        !2 = !DIDerivedType(tag: DW_TAG_member, name: "shared", flags: DIFlagStaticMember)

    A reader rejects a record that is too long, and strips all debug info over one tag that it does
    not know. Each field that held something is reported by name.
    """
    for shape in (*SHAPES[BlockId.METADATA].values(), FuncCode.DEBUG_LOC):
        if shape.since <= release:
            yield from _cut(shape, release)
    derived = MetadataCode.DERIVED_TYPE
    if release < 21:
        yield Lowering(Edit(MetadataCode.LABEL, "mask", "version", DISTINCT), "artificial labels")
        edit = Edit(MetadataCode.COMPOSITE_TYPE, "find", when=equals("tag", _VARIANT))
        yield Lack(edit, "debug info", "DW_TAG_variant", 21)
    if release < 19:
        for tag, what in ((_TEMPLATE_ALIAS, "template aliases"), (_PTRAUTH_TYPE, "ptrauth types")):
            edit = Edit(derived, "set", "tag", _TYPEDEF, when=equals("tag", tag))
            yield Lowering(edit, what, "DW_TAG_typedef")
        no_count, has_end = equals("count", 0), between("upper", 1)
        edit = Edit(MetadataCode.GENERIC_SUBRANGE, "find", when=no_count, unless=has_end)
        yield Lack(edit, "debug info", "generic subrange without an end", 19)
    if release < 18:
        edit = Edit(derived, "set", "tag", _MEMBER, when=equals("tag", _VARIABLE))
        yield Lowering(edit, "static members as DW_TAG_variable", "DW_TAG_member")
    if release < 17:
        is_apple = equals("name_table_kind", _APPLE_NAME_TABLE)
        edit = Edit(MetadataCode.COMPILE_UNIT, "set", "name_table_kind", 0, when=is_apple)
        yield Lowering(edit, "Apple name tables", "the default")
    if release < ASSIGNMENTS_SINCE:
        # Its id has to stay taken.
        edit = Edit(MetadataCode.ASSIGN_ID, "recode", argument=MetadataCode.DISTINCT_NODE)
        yield Lowering(edit, "DIAssignID")
        yield Lowering(Edit(MetadataCode.ASSIGN_ID, "cut", "version"))
    if release < 15:
        yield from _before_15(release)


def _before_15(release: int) -> Iterator[Lowering | Lack]:
    derived, unit = MetadataCode.DERIVED_TYPE, MetadataCode.COMPILE_UNIT
    if release < 14:
        edit = Edit(derived, "set", "tag", _CONST, when=equals("tag", _IMMUTABLE))
        yield Lowering(edit, "immutable types", "DW_TAG_const_type")
        edit = Edit(MetadataCode.COMPOSITE_TYPE, "find", when=equals("tag", _NAMELIST))
        yield Lack(edit, "debug info", "DW_TAG_namelist", 14)
    if release < 13:
        yield Lack(Edit(derived, "find", when=equals("tag", _SET)), "debug info", "set type", 13)
        # `debug_variables` has taken its users away, and its id has to stay taken.
        edit = Edit(MetadataCode.ARG_LIST, "recode", argument=MetadataCode.NODE)
        yield Lowering(edit, "DIArgList")
        yield Lowering(Edit(MetadataCode.ARG_LIST, "cut", "values"))
    if release < 12:
        edit = Edit(MetadataCode.BASIC_TYPE, "find", when=equals("tag", _STRING))
        yield Lack(edit, "debug info", "string type", 12)
    if release < 11:
        edit = Edit(MetadataCode.GLOBAL_VAR, "find", when=equals("type", 0))
        yield Lack(edit, "debug info", "variable of type void", 11)
    if release < 9:
        edit = Edit(
            derived,
            "set",
            "address_space",
            0,
            when=equals("tag", _RVALUE_REFERENCE),
            unless=equals("address_space", 0),
        )
        yield Lowering(edit, "address spaces of rvalue references")
    lacked = sum(bits for since, bits in _FLAGS.items() if release < since)
    for shape in _WITH_FLAGS if lacked else ():
        yield Lowering(Edit(shape, "mask", "flags", ALL_BITS ^ lacked), "flags of debug info")
    if release in _SP_FLAGS:
        edit = Edit(MetadataCode.SUBPROGRAM, "mask", "sp_flags", _SP_FLAGS[release])
        yield Lowering(edit, "flags of debug info")
    if release < 8:
        # The field says whether there are GNU tables, and any other number would too.
        edit = Edit(unit, "set", "name_table_kind", 0, when=between("name_table_kind", 2))
        yield Lowering(edit, "no name tables", "the default")
        edit = Edit(unit, "set", "emission_kind", _LINES, when=equals("emission_kind", _DIRECTIVES))
        yield Lowering(edit, "DebugDirectivesOnly", "LineTablesOnly")


def _cut(shape: Shape, release: int) -> Iterator[Lowering]:
    newer = [f for f in fields_in(shape.parts) if f.since > release and f.name not in _NEEDED]
    for field in newer:
        # That of a composite type holds all ones where there is none.
        highest = (1 << 32) - 2 if field.name == "enum_kind" else (1 << 64) - 1
        is_set = between(field.name, 1, highest)
        yield Lowering(Edit(shape, "cut", field, when=is_set), f"{field.name} of {shape.name}")
        is_last = field is newer[-1]
        yield Lowering(Edit(shape, "cut", field), *["empty fields of debug info"] * is_last)
