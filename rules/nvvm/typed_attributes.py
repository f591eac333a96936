from formats.ir import AttrKind, Module
from formats.ir.schema.attributes import Encoding
from formats.ir.tables.attributes import Group
from formats.light import partial
from rules import Findings, Options, change, rule
from rules.nvvm.annotations import reader


@rule("nvvm-typed-attributes", order=1)
def typed_attributes(module: Module, options: Options) -> Findings:
    """Drops the type from `byval(T)` and `sret(T)` for readers based on LLVM 7 and 8.

    Before:

        define void @k(%S* byval(%S) %s)

    After `--target libnvvm-legacy`:

        define void @k(%S* byval %s)

    The legacy reader misparses the typed form. It fails, or silently drops the `byval`.
    The pointer already states the type, so later LLVMs read both forms alike. A module with opaque
    pointers is left, since the legacy reader cannot load it anyway.
    """
    backend = reader(module, options)
    if backend is None or backend.typed_attributes or not module.types.typed_pointers:
        return
    for name, kind in (("byval", AttrKind.BY_VAL), ("sret", AttrKind.STRUCT_RET)):
        if module.attributes.rewrite(partial(_without_type, kind), [kind]):
            yield change(None, "attributes", f"{name}(T)", name)


def _without_type(kind: int, _: int, group: Group) -> Group:
    return {**group, kind: (Encoding.ENUM, kind)} if kind in group else group
