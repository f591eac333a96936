from collections import Counter
from collections.abc import Iterator

from formats.ir import (
    FUNCTION,
    BinaryOp,
    Builder,
    Call,
    Constant,
    CstCode,
    Function,
    Instruction,
    Local,
    Module,
    Predicate,
    Type,
    Value,
)
from formats.ir.body.body import USES
from formats.ir.schema import TypeCode
from formats.ir.schema.fields import EXPLICIT_TYPES_LLVM
from formats.light import re, reduce
from formats.mangling import overloads
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics.code import Code
from rules.downgrade.pointers.builtins import pointees
from rules.spir.flat.pointers import at_entry
from rules.spirv.reader import BUILTINS, Reader, spirv_reader

_ANY_OR_ALL = r"_Z3(any|all)(Dv(2|3|4|8|16)_)?[csil]"
_COPY, _STRIDED_COPY = "_Z21async_work_group_copy", "_Z29async_work_group_strided_copy"
_CHANNEL_TYPE = r"_Z27get_image_channel_data_type.*"
# CLK_SNORM_INT8, which SPIR-V numbers 0.
_FIRST_CHANNEL_TYPE = 0x10D0
# From here on the backend checks a format that is an instruction. It looks it up in the module's
# last function, whichever has the call, and may then stop.
_CHECKS_FORMATS = 22
_WITH_SIZES = r"__enqueue_kernel_(events_)?varargs"
_HALVES = r"_Z[0-9]+v(load|store)a?_half.*"


@rule("spirv-builtins", order=BUILTINS)
def builtins(module: Module, options: Options) -> Findings:
    """Rewrites the calls to OpenCL's builtins of which a reader would make invalid or wrong SPIR-V.

    | for | before | after |
    | --- | --- | --- |
    | all | the sizes that `enqueue_kernel` passes, as a whole array | a `getelementptr` of the first |
    | readers from 17 on | an array that is passed whole to `printf`, `vload_half` or `vstore_half` | a `getelementptr` of its first element, which tells the reader the pointee |
    | the backend | `any` and `all` | tests of the sign bits |
    | the backend | `async_work_group_copy`, whose stride it makes too narrow | `async_work_group_strided_copy`, with both pointees told |
    | the backend | `get_image_channel_data_type`, which gives SPIR-V's number | the same, raised to OpenCL's if it is lower |
    | the backend | a null event with several uses | a variable that holds it, in each function |

    The same readers fail on these in the output of their own release's clang.
    """  # noqa: E501
    reader = spirv_reader(module, options)
    if reader:
        for (before, after), count in Counter(_edits(module, reader)).items():
            yield change(None, f"{before} ({count})", before, after)


def _declared(module: Module, pattern: str) -> list[Function]:
    symbols = module.symbols.with_prefix(("_Z", "printf", "__enqueue_"))
    matches = re.compile(pattern).fullmatch if symbols else bool
    found = (s for s in symbols if s.is_declaration and matches(s.name))
    return [symbol for symbol in found if isinstance(symbol, Function)]


def _edits(module: Module, reader: Reader) -> Iterator[tuple[str, str]]:
    types, calls = module.types, module.bodies.calls
    for call in calls(_declared(module, _WITH_SIZES)):
        if call["arguments"] and _point_at_sizes(call):
            yield "sizes of an enqueued kernel's local memory", "their first element"
    if not reader.handle_types:
        return
    wholes = [(_HALVES, -1, types.get(TypeCode.HALF))]
    if not reader.is_backend or reader.release < _CHECKS_FORMATS or _has_one_function(module):
        wholes.append(("printf", 0, types.integer(8)))
    for pattern, index, element in wholes:
        for call in calls(_declared(module, pattern)):
            is_whole = call["arguments"] and _is_variable(call["arguments"][index])
            if is_whole and _point_at(call, index, element):
                yield "variable passed to a builtin", "its first element"
    if reader.is_backend:
        for call in calls(_declared(module, _ANY_OR_ALL)):
            if _test_signs(call, reader):
                yield "any or all", "tests of the sign bits"
        for call in calls(_declared(module, _CHANNEL_TYPE)):
            if _raise_channel_type(call, reader):
                yield "get_image_channel_data_type", "with OpenCL's numbers"
        yield from _copies(module)
        yield from _share_nulls(module)


def _has_one_function(module: Module) -> bool:
    """Also once the backend has written its own for some intrinsics."""
    added = module.symbols.with_prefix(("llvm.memset", "llvm.bswap", "llvm.fsh"))
    return len(module.bodies.functions) == 1 and not added


def _is_variable(pointer: Value) -> bool:
    return (
        pointer.opcode == "alloca"
        if isinstance(pointer, Instruction)
        else not isinstance(pointer, Local)
    )


def _point_at(call: Call, index: int, element: Type) -> bool:
    """A reader folds the constant that says the same, but keeps an instruction."""
    arguments = call["arguments"]
    pointer = arguments[index]
    if pointer.type.space is None or pointer.type.pointee not in (None, element):
        return False
    if isinstance(pointer, Instruction) and pointer.opcode == "getelementptr":
        source = pointer["source_type"] or pointer["pointer"].type.pointee
        if source is element and len(pointer["indices"]) == 1:
            return False
    first = [call.body.integer(0)]
    arguments[index] = Builder(call).add(
        "getelementptr", source_type=element, pointer=pointer, indices=first
    )
    call["arguments"] = arguments
    return True


def _point_at_sizes(call: Call) -> bool:
    """A reader finds the array by way of the `getelementptr`, which an optimiser removes."""
    *others, sizes = call["arguments"]
    if not isinstance(sizes, Instruction) or sizes.opcode != "alloca" or sizes.type.pointee:
        return False
    indices = [call.body.integer(0)] * 2
    if sizes["type"].code != TypeCode.ARRAY:
        return False
    first = Builder(call).add(
        "getelementptr", source_type=sizes["type"], pointer=sizes, indices=indices
    )
    call["arguments"] = [*others, first]
    return True


def _copies(module: Module) -> Iterator[tuple[str, str]]:
    functions = _declared(module, f"({_COPY}|{_STRIDED_COPY}).*")
    named = dict(pointees(module)) if functions else {}
    for call in module.bodies.calls(functions):
        old = call.callee
        if (
            not old
            or len(old.parameters) < 4
            or [a.type for a in call["arguments"]] != old.parameters
        ):
            continue
        element = old.parameters[0].pointee or named[old].get(1)
        for index in (0, 1):
            if element and _point_at(call, index, element):
                yield "pointer passed to a copy", "its first element"
        overload = overloads.read(old.name)
        if overload and overload.head == _COPY and (width := old.parameters[2].width):
            *spelled, event = overload.parameters
            name = overloads.Overload(_STRIDED_COPY, (*spelled, spelled[-1], event), "")
            *parts, event_type = old.value_type.parts
            type = module.types.function(*parts, parts[-1], event_type)
            strided = module.symbols.declare(str(name), type)
            strided.convention = old.convention
            if old.attributes.groups.get(FUNCTION) and not strided.attribute_list:
                strided.attributes = old.attributes.only(FUNCTION)
            *arguments, before = call["arguments"]
            stride = call.body.integer(1, width)
            call.replace(Builder(call).call(strided, *arguments, stride, before))
            yield "async_work_group_copy", "one with a stride of 1"


def _test_signs(call: Call, reader: Reader) -> bool:
    arguments = call["arguments"]
    if len(arguments) != 1 or not arguments[0].type.scalar.width or call.type.width != 32:
        return False
    code = Code(call, reader.release)
    signs = code.compare(Predicate.SLT, arguments[0], 0)
    join = code.either if call.callee and call.callee.name.startswith("_Z3any") else code.both
    answer = reduce(join, code.elements(signs)) if signs.type.is_vector else signs
    call.replace(code.resize(answer, call.type))
    return True


def _raise_channel_type(call: Call, reader: Reader) -> bool:
    """It is right too in a release that adds the difference itself."""
    users = call.users
    tests = (u["rhs"] for u in users if u.opcode == "cmp" and u["predicate"] == Predicate.ULT)
    if call.type.width != 32 or any(
        isinstance(bound, Constant) and bound.integer == _FIRST_CHANNEL_TYPE for bound in tests
    ):
        return False
    code = Code(call, reader.release, after=True)
    is_low = code.compare(Predicate.ULT, call, _FIRST_CHANNEL_TYPE)
    raised = code.select(is_low, code.binary(BinaryOp.ADD, call, _FIRST_CHANNEL_TYPE), call)
    call.replace_uses(raised, but=[user for user in call.users if user not in users])
    return True


def _share_nulls(module: Module) -> Iterator[tuple[str, str]]:
    """Backends 21 and 22 append an operand to the constant for each further use."""
    bodies = module.bodies
    if "spirv.Event" not in module.types.target_names.values():
        return
    for body in bodies.with_constants([CstCode.NULL]):
        for null in body.constants(CstCode.NULL):
            if null.type.code != TypeCode.TARGET_TYPE or null.type.name != "spirv.Event":
                continue
            uses = [(h, at) for h, at, kind in body.editor.uses(null.id) if kind in USES]
            uses = [(handle, at) for handle, at in uses if body.user(handle)]
            if len(uses) > 1:
                builder = at_entry(body)
                slot = builder.add("alloca", type=null.type)
                builder.add("store", pointer=slot, value=null)
                # Before LLVM 3.7 a load cannot state its type.
                stated = {"type": null.type} if module.format >= EXPLICIT_TYPES_LLVM else {}
                loaded = builder.add("load", pointer=slot, **stated)
                for handle, at in uses:
                    body.edit().set(handle, at, loaded.id)
                yield "null event", "a variable that holds it"
