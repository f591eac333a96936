cimport cython

from formats.bitstream.abbrev cimport Operands, u64
from formats.ir.body.plans cimport INSTRUCTION, Plan, plans
from formats.ir.tables.type_table cimport NO_TYPE, TypeTable

cdef extern from *:
    # As in tables.values.
    const u64 NEW "(1ULL << 40)"

cdef enum:
    NONE = -1

# Packed, since operands are half of a decoded body.
cdef packed struct Operand:
    u64 value
    unsigned short field
    unsigned char kind

cdef struct Node:
    unsigned int code
    int first
    int count
    int previous
    int next
    int local
    int location
    int extra
    int number
    # Its index in `plans`, or 0.
    unsigned short plan
    unsigned short abbrev_id
    unsigned char role
    unsigned char block_id
    # Where its record is in the body, and how long, for as long as those bits may be copied.
    unsigned short bits
    unsigned int first_bit

cdef struct Local:
    unsigned int type
    int node
    int number

ctypedef Operand* OperandPointer
ctypedef Node* NodePointer
ctypedef Local* LocalPointer

@cython.final
cdef class ModuleValues:
    cdef TypeTable types
    cdef Operands type_ids
    cdef Operands fields
    cdef readonly u64 count
    cdef readonly u64 version
    cdef u64 alloca_space
    cdef u64 i1
    cdef u64 i32

@cython.final
cdef class Arena:
    cdef ModuleValues module
    cdef TypeTable types
    cdef u64 first_local
    cdef Operand* operands
    cdef Node* nodes
    cdef Local* locals
    cdef Py_ssize_t operand_count, node_count, local_count, locals_prepared
    cdef Py_ssize_t operand_capacity, node_capacity, local_capacity
    cdef int head
    cdef int tail
    cdef Operands arguments
    cdef Operands boundaries
    cdef list extras
    cdef unsigned int constant_type_abbrev
    cdef u64 nested_blocks
    cdef public object owner
    cdef readonly str unknown
    cdef readonly Py_ssize_t offset
    cdef int release(self) except -1
    cdef int clear(self, Py_ssize_t offset) except -1
    cdef int reserve(self, Py_ssize_t operands) except -1
    cdef int prepare_locals(self, Py_ssize_t count) except -1
    cdef int grow_nodes(self) except -1
    cdef int add_local(self, u64 type_id, int node) except -1
    cdef int add_extra(self, int node, extra) except -1
    cdef int add_block(self, u64 block_id, int following) except -1
    cdef int constants_end(self) except -1
    cdef int metadata_entries(self, Operands entries) except -2
    cdef void link(self, int node, int following) noexcept
    cdef void unlink(self, int node) noexcept

cdef inline Plan* plan_of(Node* node) noexcept:
    return plans + node.plan

cdef inline bint is_terminator(Node* node) noexcept:
    return node.role == INSTRUCTION and plans[node.plan].terminator

cdef inline bint has_block(Arena arena, u64 block_id) noexcept:
    # Whether the body may have such a nested block.
    return arena.nested_blocks >> block_id & 1

cdef inline int new_node(Arena arena, int role, u64 block_id) except -1:
    # It has no operands yet, and is not in the list. Adding one may move them all.
    if arena.node_count == arena.node_capacity:
        arena.grow_nodes()
    arena.nodes[arena.node_count] = Node(
        0, arena.operand_count, 0, NONE, NONE, NONE, NONE, NONE, NONE, 0, 0, role, block_id, 0, 0
    )
    arena.node_count += 1
    return arena.node_count - 1

cdef inline void append_node(Arena arena, int node) noexcept:
    # `Arena.link` at the end of the list, without a call.
    arena.nodes[node].previous = arena.tail
    if arena.tail == NONE:
        arena.head = node
    else:
        arena.nodes[arena.tail].next = node
    arena.tail = node

cdef inline int append_local(Arena arena, u64 type_id, int node) except -1:
    # `Arena.add_local`, without a call unless the value was referred to ahead or has no room.
    cdef Py_ssize_t index = arena.local_count
    if index != arena.locals_prepared or index >= arena.local_capacity:
        return arena.add_local(type_id, node)
    arena.locals[index] = Local(type_id if type_id < NO_TYPE else NO_TYPE, node, NONE)
    arena.nodes[node].local = index
    arena.local_count = arena.locals_prepared = index + 1
    return index

cdef inline Py_ssize_t module_index(ModuleValues module, u64 id) noexcept:
    # Where a module's value is in its arrays, or NONE.
    if id < module.count:
        return id
    if id - NEW < module.type_ids.size - module.count:
        return module.count + id - NEW
    return NONE

cdef inline Local* find_local(Arena arena, u64 id) noexcept:
    if id - arena.first_local < <u64>arena.locals_prepared:
        return arena.locals + (id - arena.first_local)
    return NULL

cdef inline u64 type_of(Arena arena, u64 id) noexcept:
    cdef Local* local = find_local(arena, id)
    if local:
        return local.type
    cdef Py_ssize_t index = module_index(arena.module, id)
    return NO_TYPE if index == NONE else arena.module.type_ids.at[index]

cdef inline Operand* find_field(Arena arena, Node* node, int field) noexcept:
    # The node's first operand of a field, or NULL.
    cdef Operand* operand = arena.operands + node.first
    cdef Operand* end = operand + node.count
    while operand < end and operand.field != field:
        operand += 1
    return operand if operand < end else NULL

cdef void* _grown(void* memory, Py_ssize_t items, Py_ssize_t item_size) except NULL
