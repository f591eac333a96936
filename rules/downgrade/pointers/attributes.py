from formats.ir import FUNCTION, RESULT, AttrKind, Module, Type
from formats.ir.memory_types import attribute_type
from formats.ir.schema import TypeCode
from formats.ir.schema.attributes import Encoding
from formats.ir.tables.attributes import Group
from formats.light import partial
from rules import Findings, Options, change, rule
from rules.downgrade.promise import POINTERS, going_down

# The release from which each states its type.
_TYPED_SINCE = {
    AttrKind.BY_VAL: ("byval", 9),
    AttrKind.STRUCT_RET: ("sret", 12),
    AttrKind.IN_ALLOCA: ("inalloca", 13),
}
_ELEMENTTYPE_SINCE = 14
KINDS = (
    *_TYPED_SINCE,
    *(AttrKind.PREALLOCATED, AttrKind.BYREF, AttrKind.ELEMENTTYPE, AttrKind.SWIFT_ERROR),
)


def pointees(module: Module, attribute_list: int) -> dict[int, Type]:
    """What the parameters have to point to, by place. They count from 1."""
    types, attributes, found = module.types, module.attributes[attribute_list], {}
    for kind in KINDS:
        for slot in set(attributes.slots(kind)) - {FUNCTION, RESULT}:
            if kind == AttrKind.SWIFT_ERROR:
                found[slot] = types.get(TypeCode.OPAQUE_POINTER, 0)
            elif type := attribute_type(types, attributes, slot, kind):
                found[slot] = type
    return found


@rule("downgrade-typed-attributes", order=POINTERS)
def typed_attributes(module: Module, options: Options) -> Findings:
    """Drops the type from `byval(T)` and its kin, for readers that take it from the pointer.

    Before:

        declare void @copy(%S* sret(%S), %S* byval(%S))

    After `--target llvm-8`:

        declare void @copy(%S* sret, %S* byval)

    `byval` has had its type since LLVM 9, `sret` since 12 and `inalloca` since 13. `elementtype`
    says nothing else, so before LLVM 14 it goes.
    """
    release, types = going_down(module, options), module.types
    if release is None or not (types.typed_pointers or types.become_typed):
        return
    for kind, (name, since) in _TYPED_SINCE.items():
        if release < since and module.attributes.rewrite(partial(_without_type, kind), [kind]):
            yield change(None, "attributes", f"{name}(T)", name)
    keys = [AttrKind.ELEMENTTYPE]
    if release < _ELEMENTTYPE_SINCE and module.attributes.rewrite(_without_elementtype, keys):
        yield change(None, "attributes", "elementtype(T)", None)


def _without_type(kind: int, _: int, group: Group) -> Group:
    return {**group, kind: (Encoding.ENUM, kind)} if kind in group else group


def _without_elementtype(_: int, group: Group) -> Group:
    return {key: ops for key, ops in group.items() if key != AttrKind.ELEMENTTYPE}
