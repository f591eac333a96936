"""The schema as arrays for compiled code. A record's plan is made when it is first met."""

from _thread import allocate_lock

import cython
from cython.cimports.formats.ir.body.plans import (
    ALLOCA,
    ARGUMENTS,
    ATTRIBUTES,
    BLOCK,
    BLOCK_COUNT,
    BLOCK_IDS,
    BLOCK_OF_FUNCTION,
    BUNDLE,
    BUNDLE_OPERAND,
    CALLEE,
    CASE_RANGES,
    CODES,
    COMPARE,
    CONSTANT,
    CONSTANT_TYPE,
    COUNT,
    COUNTED,
    DEBUG_RECORD,
    ELEMENT,
    EXCHANGED,
    GEP,
    INSTRUCTION,
    INSTRUCTION_ID,
    LOADED,
    LOCATION,
    MEMBER,
    MENTION,
    METADATA,
    METADATA_OR_NULL,
    MOST_PLANS,
    MOST_STEPS,
    NO_RESULT,
    NUMBER,
    OF_LENGTH,
    OF_REMAINING,
    OF_VERSION,
    PLAIN,
    POINTEE,
    PREDECESSOR,
    RELATIVE,
    RELATIVE_METADATA,
    REPEAT,
    RETURNED,
    SAME,
    SAME_LOCATION,
    SHUFFLE,
    SIGNED_RELATIVE,
    STATED,
    TOKEN,
    TYPE,
    TYPE_OF_NEXT,
    TYPED_OPERAND,
    UNLESS,
    VALUE,
    VALUE_AND_TYPE,
    VALUE_AS_METADATA,
    VALUE_OR_NULL,
    VERSION,
    WHEN,
    WIDE_INTEGER,
    PlanPointer,
    StepPointer,
    known,
    plans,
    steps,
)

from formats.ir.schema import Shape, shape_of
from formats.ir.schema import fields as words
from formats.ir.schema.fields import Field, Group, Parts

KINDS: dict[str, int] = {
    "number": NUMBER,
    "flags": NUMBER,
    "type": TYPE,
    "type_of_next": TYPE_OF_NEXT,
    "attributes": ATTRIBUTES,
    "instruction": INSTRUCTION_ID,
    "block": BLOCK,
    "predecessor": PREDECESSOR,
    "block_count": BLOCK_COUNT,
    "block_of_function": BLOCK_OF_FUNCTION,
    "metadata": METADATA,
    "metadata_or_null": METADATA_OR_NULL,
    "relative_metadata": RELATIVE_METADATA,
    "value_or_null": VALUE_OR_NULL,
    "mention": MENTION,
    "value_as_metadata": VALUE_AS_METADATA,
    "value": VALUE,
    "relative": RELATIVE,
    "signed_relative": SIGNED_RELATIVE,
    "value_and_type": VALUE_AND_TYPE,
    "callee": CALLEE,
    "count": COUNT,
    "wide_integer": WIDE_INTEGER,
    "arguments": ARGUMENTS,
    "bundle_operand": BUNDLE_OPERAND,
    "typed_operand": TYPED_OPERAND,
    "case_ranges": CASE_RANGES,
    "when": WHEN,
    "unless": UNLESS,
    "repeat": REPEAT,
    "counted": COUNTED,
}
KIND_NAMES = {kind: name for name, kind in reversed(KINDS.items())}
_ROLES: dict[str, int] = {
    **dict.fromkeys(("", "type", "metadata"), PLAIN),
    "instruction": INSTRUCTION,
    "constant": CONSTANT,
    "constant_type": CONSTANT_TYPE,
    "location": LOCATION,
    "same_location": SAME_LOCATION,
    "debug_record": DEBUG_RECORD,
    "bundle": BUNDLE,
    "version": VERSION,
}
_RESULTS: dict[str, int] = {
    "": NO_RESULT,
    "stated": STATED,
    "same": SAME,
    "element": ELEMENT,
    "pointee": POINTEE,
    "loaded": LOADED,
    "compare": COMPARE,
    "shuffle": SHUFFLE,
    "member": MEMBER,
    "gep": GEP,
    "alloca": ALLOCA,
    "exchanged": EXCHANGED,
    "returned": RETURNED,
    "token": TOKEN,
}
_SUBJECTS: dict[str, int] = {
    words.LENGTH: OF_LENGTH,
    words.REMAINING: OF_REMAINING,
    words.VERSION: OF_VERSION,
}

# The shape and the part that each step stands for. An operand's `field` is an index into this.
# Step 0 is the field of operands that the schema does not know.
STEPS: list[tuple[Shape, Field | Group]] = [(Shape(0), Field("unknown", "number", 0, None))]
FIELD_NAMES = ["unknown"]
# The shape of each plan. Plan 0 stands for none.
PLAN_SHAPES = [STEPS[0][0]]

# Threads of a program that uses the API share the arrays. `threading` is slow to import.
_planning = allocate_lock()


def _add_steps(shape: Shape, parts: Parts) -> int:
    """Returns how many operands the parts take at least."""
    least = 0
    for part in parts:
        if len(STEPS) >= MOST_STEPS:
            raise OverflowError("the schema has outgrown MOST_STEPS")
        step: StepPointer = cython.address(steps[len(STEPS)])
        step.kind, step.field = KINDS[part.kind], len(STEPS)
        STEPS.append((shape, part))
        FIELD_NAMES.append(part.name if isinstance(part, Field) else "")
        if isinstance(part, Field):
            least += 1
            continue
        step.least = _add_steps(shape, part.parts) + part.leave
        step.end = len(STEPS)
        if part.condition:
            subject, step.mask, step.low, step.high = part.condition
            step.subject = _SUBJECTS[subject] if subject in _SUBJECTS else shape.position(subject)
    return least


def _add_plan(shape: Shape) -> int:
    if len(PLAN_SHAPES) >= MOST_PLANS:
        raise OverflowError("the schema has outgrown MOST_PLANS")
    plan: PlanPointer = cython.address(plans[len(PLAN_SHAPES)])
    first = plan.first = len(STEPS)
    _add_steps(shape, shape.parts)
    plan.end = len(STEPS)
    fields = {
        part.name: at
        for at, (_, part) in enumerate(STEPS[first:], first)
        if isinstance(part, Field)
    }
    rule, name = shape.result or ("", "")
    plan.result, plan.result_field = _RESULTS[rule], fields[name] if name else 0
    plan.role, plan.terminator = _ROLES[shape.role], shape.terminator
    PLAN_SHAPES.append(shape)
    return len(PLAN_SHAPES) - 1


def find_plan(block_id: cython.ulonglong, code: cython.ulonglong) -> PlanPointer:
    """NULL for a record that the schema does not know."""
    if block_id >= BLOCK_IDS or code >= CODES:
        return cython.NULL
    at: cython.Py_ssize_t = block_id * CODES + code
    if not known[at]:
        shape = shape_of(block_id, code)
        if shape is None:
            return cython.NULL
        with _planning:
            known[at] = known[at] or _add_plan(shape)
    return cython.address(plans[known[at]])
