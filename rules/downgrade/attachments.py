from collections.abc import Iterator

from formats.ir import Module
from formats.ir.body.edits import TYPE_OF, Edit
from formats.ir.schema import AttachmentCode, MetadataCode, TypeCode
from formats.ir.schema.fields import Condition, equals
from rules.downgrade.debug_records import ASSIGNMENTS_SINCE
from rules.downgrade.reshaping import Lack, Lowering, reshapes

_UNSPLIT_COROUTINE = 83
_ON_INSTRUCTION = AttachmentCode.ATTACHMENT
# Hints whose node an older verifier rejects, and the release from which they may stay.
_HINTS = {
    **dict.fromkeys(("dereferenceable", "dereferenceable_or_null"), 10),
    "DIAssignID": ASSIGNMENTS_SINCE,
    "annotation": 17,
    **dict.fromkeys(("memprof", "callsite"), 20),
    **dict.fromkeys(("guid", "callee_type"), 23),
}
# Up to LLVM 16 a load that breaks one of these is undefined behaviour, and from 17 only poison.
_LOOSENED = ("range", "nonnull", "align")
# It limits a scope to one turn of a loop. Without it, the scope would hold for the whole function.
_SCOPE_DECLARATION = "llvm.experimental.noalias.scope.decl"
# These change the code or the object file, and an older reader would pass over them.
_BINDING = {
    "kcfi_type": 16,
    "pcsections": 16,
    "func_sanitize": 17,
    "coro.outside.frame": 17,
    "implicit.ref": 22,
    "elf_section_properties": 23,
}


@reshapes("downgrade-attachments")
def attachments(module: Module, release: int) -> Iterator[Lowering | Lack]:
    """Drops the attached hints that the target rejects, or would take for more than they say.

    Before:

        %v = load <2 x i32>, ptr @v, !range !2
        %p = load ptr, ptr @p, !nonnull !3

    After `--target llvm-16`:

        %v = load <2 x i32>, ptr @v
        %p = load ptr, ptr @p

    Before LLVM 17, breaking `!range`, `!nonnull` or `!align` is undefined behaviour, so they stay
    only beside `!noundef`. Before 12, alias scopes go with the intrinsic that declares them. A kind
    that the target does not know stays: it passes over those. One that changes the code, such as
    `!kcfi_type`, is refused.
    """
    kinds = module.metadata.kinds

    def drop(name: str, why: str = "", **condition: Condition) -> Iterator[Lowering]:
        if name in kinds:
            edit = Edit(_ON_INSTRUCTION, "cut_pair", "kinds", kinds[name], **condition)
            yield Lowering(edit, f"!{name}{why}")

    for name in (name for name, since in _HINTS.items() if release < since):
        yield from drop(name)
    if release < 23 and "guid" in kinds:
        shape = MetadataCode.GLOBAL_DECL_ATTACHMENT
        yield Lowering(Edit(shape, "cut_pair", "kinds", kinds["guid"]), "!guid")
    if release < 20:
        yield from drop("fpmath", " of a struct", when=_has_type(TypeCode.STRUCT_ANON))
    if release < 17:
        yield from drop("range", " of a vector", when=_has_type(TypeCode.VECTOR))
        defined = equals("kinds", kinds.get("noundef", 1 << 32))
        for name in _LOOSENED if module.format >= 17 else ():
            yield from drop(name, " without !noundef", unless=defined)
    if any(function.name.startswith(_SCOPE_DECLARATION) for function in module.symbols.erased):
        yield from drop("alias.scope")
        yield from drop("noalias")
    binding = dict(_BINDING)
    if not module.attributes.lists_with([_UNSPLIT_COROUTINE]):
        del binding["coro.outside.frame"]
    for name, since in binding.items():
        for shape in (_ON_INSTRUCTION, MetadataCode.GLOBAL_DECL_ATTACHMENT):
            if release < since <= module.format and name in kinds:
                edit = Edit(shape, "find", when=equals("kinds", kinds[name]))
                yield Lack(edit, "attachment", f"!{name}", since)


def _has_type(code: int) -> Condition:
    return equals(f"{TYPE_OF}instruction", code)
