from collections.abc import Iterator

from formats.ir import (
    FUNCTION,
    Attributes,
    AttrKind,
    Call,
    Cast,
    Constant,
    CstCode,
    Function,
    Module,
    Type,
)
from formats.ir.body.body import MetadataArgument
from formats.ir.body.edits import Edit
from formats.ir.schema import FuncCode
from formats.ir.schema.fields import has
from formats.ir.schema.instructions import CALL_MUSTTAIL
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.intrinsics.vectors import BEYOND_VECTORS, splice_start
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import DETAILS, going_down

_LOOSE_MUSTTAIL_SINCE, _CHECKED_SPLICES_SINCE = 11, 14
_WITH_SMALL_COPIES, _LARGEST_COPY_ALIGNMENT = range(15, 19), 1 << 14
# amdgpu_cs, amdgpu_cs_chain and amdgpu_cs_chain_preserve
_COMPUTE_SHADERS = (90, 104, 105)
_SIGNED_SPLICES = (
    "llvm.experimental.vector.splice.",
    "llvm.vector.splice.v",
    "llvm.vector.splice.nx",
)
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
    | 23 | a `vector.splice` whose constant offset is beyond its vectors |
    | 22 | a `callbr` of an intrinsic; `amdgcn.cs.chain` in a shader that is no compute shader |
    | 21; 12 | an `invoke` of `wasm.throw`; of `wasm.rethrow` |
    | 19 | an `invoke` of `seh.scope.begin` or `end` that unwinds to a pad within another |
    | 19, from 15 on | a `byval` parameter that is aligned to more than 16 KiB |
    | 17 | a struct of scalable vectors in memory |
    | 16; 15 | a `gc.result` of no statepoint; such a `gc.relocate` |
    | 13 | a cast between an integer and a pointer that the layout marks with `ni` |
    | 11 | the rounding mode `round.tonearestaway`; an atomic copy of part of an element |
    | 8 | a `bitcast` between `ptr` and `<1 x ptr>` |
    """
    release = going_down(module, options)
    if not release:
        return
    for since, kind, what, find in (
        (22, "instruction", "callbr of an intrinsic", _jumping_intrinsics),
        (17, "struct", "of scalable vectors in memory", _scalable_structs),
        (13, "cast", "of a non-integral pointer", _non_integral_casts),
        (8, "cast", "between a pointer and a vector", _one_pointer_casts),
    ):
        for function in find(module) if release < since <= module.format else ():
            obstruct(module, kind, what, function, since)
    for since, name, how, is_rejected in _REJECTED_CALLS:
        if release < since <= module.format:
            for call in filter(is_rejected, module.bodies.calls(declared(module, name))):
                obstruct(module, "call", f"to {name.rstrip('.')} {how}", call.caller, since)
    for call in _wild_splices(module) if release >= _CHECKED_SPLICES_SINCE else ():
        obstruct(module, "call", f"to llvm.vector.splice {BEYOND_VECTORS}", call.caller, None)
    for function in _overaligned_copies(module) if release in _WITH_SMALL_COPIES else ():
        what = "byval that is aligned to more than 16 KiB"
        obstruct(module, "attribute", what, function, _WITH_SMALL_COPIES.stop)
    if release < _LOOSE_MUSTTAIL_SINCE <= module.format and (count := _unalign_tail_calls(module)):
        yield change(None, f"attribute align around musttail calls ({count})", "align", None)


def _jumping_intrinsics(module: Module) -> Iterator[Function]:
    for jump in module.bodies.instructions("callbr"):
        if isinstance(jump["callee"], Function):
            yield jump.function


def _overaligned_copies(module: Module) -> Iterator[Function]:
    def has_one(attributes: Attributes) -> bool:
        aligned = (attributes.get(s, AttrKind.ALIGNMENT) for s in attributes.slots(AttrKind.BY_VAL))
        return any(int(align or 0) > _LARGEST_COPY_ALIGNMENT for align in aligned)

    table = module.attributes
    if lists := {id for id in table.lists_with([AttrKind.BY_VAL]) if has_one(table[id])}:
        yield from (f for f in module.symbols.functions if f.attribute_list in lists)
        calls = module.bodies.calls_with(AttrKind.BY_VAL)
        yield from (call.caller for call in calls if has_one(call.attributes))


def _scalable_structs(module: Module) -> Iterator[Function]:
    def is_one(type: Type) -> bool:
        return type.is_struct and any(part.is_scalable for part in type.parts)

    if not any(vector.is_scalable for vector in module.types.vectors()):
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
    if any(type.length == 1 and type.scalar.space is not None for type in module.types.vectors()):
        for cast in module.bodies.instructions("cast"):
            is_pointer = cast.type.scalar.space is not None
            if is_pointer and cast.type.is_vector != cast["source"].type.is_vector:
                yield cast.function


def _rounds_ties_away(call: Call) -> bool:
    modes = (a.metadata for a in call["arguments"] if isinstance(a, MetadataArgument))
    return "round.tonearestaway" in modes


def _is_invoke(call: Call) -> bool:
    return call.opcode == "invoke"


def _is_no_compute_shader(call: Call) -> bool:
    return call.caller.convention not in _COMPUTE_SHADERS


def _unwinds_to_inner_pad(call: Call) -> bool:
    if not _is_invoke(call):
        return False
    pad = next(step for step in call["unwind"] if step.opcode != "phi")
    return pad.opcode != "landingpad" and not isinstance(pad["parent"], Constant)


def _has_no_statepoint(call: Call) -> bool:
    return isinstance(call["arguments"][0], Constant)


def _number(call: Call, index: int) -> int:
    """An argument's value, or 0 if it is no constant."""
    argument = call["arguments"][index]
    return (isinstance(argument, Constant) and argument.integer) or 0


def _splits_an_element(call: Call) -> bool:
    return bool(_number(call, 2) % (_number(call, 3) or 1))


def _splices_too_far(call: Call) -> bool:
    return _number(call, 2) > (call.type.length or 0)


def _wild_splices(module: Module) -> Iterator[Call]:
    """With a signed index. LLVM 13 does not check it, nor does a release that lacks the name."""
    for call in module.bodies.calls(declared(module, _SIGNED_SPLICES)):
        # The least vscale is in the attribute's upper half.
        vscale = int(call.caller.attributes.get(FUNCTION, AttrKind.VSCALE_RANGE) or 0) >> 32
        length = (call.type.length or 0) * max(vscale * call.type.is_scalable, 1)
        if splice_start(length, _number(call, 2)) is None:
            yield call


# The release that first takes each, how the intrinsic's name starts, words for it, and its test.
_REJECTED_CALLS = [
    (23, "llvm.vector.splice.", BEYOND_VECTORS, _splices_too_far),
    (22, "llvm.amdgcn.cs.chain.", "from another kind of shader", _is_no_compute_shader),
    (21, "llvm.wasm.throw", "by invoke", _is_invoke),
    (19, "llvm.seh.scope.", "that unwinds to an inner pad", _unwinds_to_inner_pad),
    (16, "llvm.experimental.gc.result.", "of no statepoint", _has_no_statepoint),
    (15, "llvm.experimental.gc.relocate.", "of no statepoint", _has_no_statepoint),
    (12, "llvm.wasm.rethrow", "by invoke", _is_invoke),
    (11, "llvm.experimental.constrained.", "with round.tonearestaway", _rounds_ties_away),
    *(
        (11, f"llvm.{name}.element.unordered.atomic.", "of part of an element", _splits_an_element)
        for name in ("memcpy", "memmove", "memset")
    ),
]


def _unalign_tail_calls(module: Module) -> int:
    """It is a hint, except beside `byval`, where every release wants the same on both."""
    count, kind = 0, AttrKind.ALIGNMENT
    search = Edit(FuncCode.INST_CALL, "find", when=has("flags", CALL_MUSTTAIL))
    among = module.bodies.call_index.with_musttail()
    for body, handles in module.bodies.having([search], among=among):
        calls = [call for call in map(body.instruction, handles) if isinstance(call, Call)]
        users: list[Function | Call] = [body.function, *calls]
        for slot in {slot for user in users for slot in user.attributes.slots(kind)}:
            if len({user.attributes.get(slot, kind) for user in users}) > 1:
                for user in users:
                    user.attributes = user.attributes.remove(slot, kind)
                count += 1
    return count
