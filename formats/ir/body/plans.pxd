from formats.bitstream.abbrev cimport u64

# What an operand is.
cdef enum:
    NUMBER, TYPE, TYPE_OF_NEXT, ATTRIBUTES, INSTRUCTION_ID
    BLOCK, PREDECESSOR, BLOCK_COUNT, BLOCK_OF_FUNCTION
    METADATA, METADATA_OR_NULL, RELATIVE_METADATA, VALUE_OR_NULL
    # From MENTION to CALLEE it is a value. From VALUE on, that is a use.
    MENTION, VALUE_AS_METADATA, VALUE, RELATIVE, SIGNED_RELATIVE, VALUE_AND_TYPE, CALLEE
    # These are only steps of a plan.
    COUNT, WIDE_INTEGER, ARGUMENTS, BUNDLE_OPERAND, TYPED_OPERAND, CASE_RANGES
    WHEN, UNLESS, REPEAT, COUNTED

# What a record is. From BOUNDARY on, these are only nodes of an arena.
cdef enum:
    PLAIN, INSTRUCTION, CONSTANT, CONSTANT_TYPE, LOCATION, SAME_LOCATION, DEBUG_RECORD, BUNDLE
    VERSION, BOUNDARY, ENTER, EXIT, ABBREVIATION, ERASED

# How a result's type follows. See result_types.
cdef enum:
    NO_RESULT, STATED, SAME, ELEMENT, POINTEE, LOADED, COMPARE, SHUFFLE, MEMBER, GEP, ALLOCA
    EXCHANGED, RETURNED, TOKEN

# What a condition tests, if not the operand with that index.
cdef enum:
    OF_LENGTH = -1, OF_REMAINING = -2, OF_VERSION = -3

cdef struct Step:
    int kind
    int field
    # For a group: the step after it, and how many operands must be left for it to repeat.
    int end
    int least
    int subject
    u64 mask
    u64 low
    u64 high

cdef struct Plan:
    int first
    int end
    int role
    int result
    int result_field
    bint terminator

ctypedef Step* StepPointer
ctypedef Plan* PlanPointer

cdef enum:
    BLOCK_IDS = 32, CODES = 128, MOST_STEPS = 4096, MOST_PLANS = 512

cdef Step steps[MOST_STEPS]
cdef Plan plans[MOST_PLANS]
# The plan for each block id and code, or 0.
cdef unsigned short known[BLOCK_IDS * CODES]
cdef Plan* find_plan(u64 block_id, u64 code) except? NULL

cdef inline Plan* known_plan(u64 block_id, u64 code) except? NULL:
    # `find_plan`, without a call once the plan is made.
    if block_id < BLOCK_IDS and code < CODES and known[block_id * CODES + code]:
        return plans + known[block_id * CODES + code]
    return find_plan(block_id, code)
