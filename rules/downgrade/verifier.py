from collections.abc import Iterator

from formats.ir import AttrKind, Call, Cast, CstCode, Function, Module, Type
from formats.ir.body.body import MetadataArgument
from formats.ir.body.edits import Edit
from formats.ir.schema import FuncCode, TypeCode
from formats.ir.schema.fields import has
from formats.ir.schema.instructions import CALL_MUSTTAIL
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import DETAILS, going_down

_LOOSE_MUSTTAIL_SINCE, _TIES_AWAY_SINCE, _NON_INTEGRAL_CASTS_SINCE = 11, 11, 13
_ONE_POINTER_VECTORS_SINCE, _SCALABLE_STRUCTS_SINCE = 8, 17
_TO_OR_FROM_INTEGERS = (Cast.PTRTOINT, Cast.INTTOPTR, Cast.PTRTOADDR)


@rule("downgrade-verifier", order=DETAILS)
def verifier(module: Module, options: Options) -> Findings:
    """Sees to instructions that the target can read, but that its verifier rejects.

    Before, as in the thunk of a C++ method with `...`:

        define void @thunk(ptr %this, ...) {
          musttail call void (ptr, ...) @method(ptr align 8 %this, ...)

    After `--target llvm-10`, where both would need the same `align`:

          musttail call void (i8*, ...) @method(i8* %this, ...)

    | before LLVM | refused |
    | --- | --- |
    | 17 | a struct of scalable vectors in memory |
    | 13 | a cast between an integer and a pointer that the layout marks with `ni` |
    | 11 | the rounding mode `round.tonearestaway` |
    | 8 | a `bitcast` between `ptr` and `<1 x ptr>` |
    """
    release = going_down(module, options)
    if not release:
        return
    for since, kind, what, find in (
        (_SCALABLE_STRUCTS_SINCE, "struct", "of scalable vectors in memory", _scalable_structs),
        (_NON_INTEGRAL_CASTS_SINCE, "cast", "of a non-integral pointer", _non_integral_casts),
        (_ONE_POINTER_VECTORS_SINCE, "cast", "between a pointer and a vector", _one_pointer_casts),
        (_TIES_AWAY_SINCE, "rounding mode", "round.tonearestaway", _ties_away),
    ):
        for function in find(module) if release < since <= module.format else ():
            obstruct(module, kind, what, function, since)
    if release < _LOOSE_MUSTTAIL_SINCE <= module.format and (count := _unalign_tail_calls(module)):
        yield change(None, f"attribute align around musttail calls ({count})", "align", None)


def _scalable_structs(module: Module) -> Iterator[Function]:
    def is_one(type: Type) -> bool:
        return type.is_struct and any(part.is_scalable for part in type.parts)

    types = module.types
    if not any(types[id].is_scalable for id in types.table.with_code(TypeCode.VECTOR)):
        return
    for access in module.bodies.instructions("alloca", "load", "store"):
        if is_one(access["value"].type if access.opcode == "store" else access["type"]):
            yield access.function


def _non_integral_casts(module: Module) -> Iterator[Function | None]:
    listed = (part.split(":")[1:] for part in module.layout.parts if part.startswith("ni:"))
    spaces = {module.layout.number(space) for spaces in listed for space in spaces}
    for opcode in _TO_OR_FROM_INTEGERS if spaces & module.types.spaces().keys() else ():
        for function, *ends in module.bodies.address_space_casts(opcode):
            yield from [function] * (not spaces.isdisjoint(ends))
        for cast in module.constants.with_code(CstCode.CE_CAST, opcode=opcode):
            ends = [value.type.scalar.space for value in (cast, cast.operand(cast.record.get(2)))]
            yield from [None] * (not spaces.isdisjoint(ends))


def _one_pointer_casts(module: Module) -> Iterator[Function]:
    types = module.types
    vectors = (types[id] for id in types.table.with_code(TypeCode.VECTOR))
    if any(type.length == 1 and type.scalar.space is not None for type in vectors):
        for cast in module.bodies.instructions("cast"):
            is_pointer = cast.type.scalar.space is not None
            if is_pointer and cast.type.is_vector != cast["source"].type.is_vector:
                yield cast.function


def _ties_away(module: Module) -> Iterator[Function]:
    for call in module.bodies.calls(declared(module, "llvm.experimental.constrained.")):
        modes = (a.metadata for a in call["arguments"] if isinstance(a, MetadataArgument))
        if "round.tonearestaway" in modes:
            yield call.caller


def _unalign_tail_calls(module: Module) -> int:
    """It is a hint, except beside `byval`, where every release wants the same on both."""
    count, kind = 0, AttrKind.ALIGNMENT
    search = Edit(FuncCode.INST_CALL, "find", when=has("flags", CALL_MUSTTAIL))
    for body, handles in module.bodies.having([search]):
        calls = [call for call in map(body.instruction, handles) if isinstance(call, Call)]
        users: list[Function | Call] = [body.function, *calls]
        for slot in {slot for user in users for slot in user.attributes.slots(kind)}:
            if len({user.attributes.get(slot, kind) for user in users}) > 1:
                for user in users:
                    user.attributes = user.attributes.remove(slot, kind)
                count += 1
    return count
