cimport cython

from formats.mangling.tree cimport Name, Node, Qualifiers, Tree

cdef object ARGUMENT, ARRAY, BUILTIN, CALLEE, DECLTYPE, EXPANSION, FUNCTION, INSTANCE, NAME, OPERAND, PARAM, POINTEE, POINTER, PREFIX, QUALIFIED, SUBSTITUTION, TEMPLATE, VALUE
cdef frozenset SCOPES, TEMPLATES, NO_VALUES, STRUCTURAL
cdef long long UNLIMITED

@cython.final
@cython.no_gc
cdef class Type:
    cdef readonly object kind, text, space, number
    cdef readonly tuple parts
    cdef readonly Type core
    cdef object spelled_in, class_in
    cdef readonly bint dependent, is_reference
    @cython.locals(part=Type)
    cdef Type fill(self, kind, text, tuple parts)

@cython.final
cdef class Reading:
    cdef readonly object dialect
    cdef bint is_opencl, is_cxx, is_spir_1_2
    cdef tuple assumed
    cdef Tree parsed
    cdef object stamp, trunk_stamp
    cdef readonly dict site_slots
    cdef dict shared
    cdef list slots
    cdef Py_ssize_t at, slot_count
    cdef readonly list later_doubts, repeats_before, sites
    cdef readonly long long repeats
    cdef readonly bint unmarked, function_in_zero, valid
    @cython.locals(node=Node)
    cdef Reading read_on(self, Node stop, long long most_repeats)
    cdef Reading whole(self)
    @cython.locals(new=Reading)
    cdef Reading branch(self, Node doubt)
    cdef inline bint has_stamped(self, stamp) noexcept
    cdef fill_slot(self, Type found)
    cdef Type type_of(self, Node node)
    @cython.locals(again=Reading)
    cpdef list types_of(self, nodes)
    @cython.locals(inner=Type, found=Type)
    cdef Type read(self, Node node)
    cdef bint fits(self, Node node, Type found) except -1
    @cython.locals(found=Type)
    cdef Type spell(self, Node node)
    @cython.locals(part=Type, old=Type, i=Py_ssize_t, is_name=bint)
    cdef bint is_as_before(self, Node node, Type found) except -1
    @cython.locals(found=Type, parts=tuple, child=Node)
    cdef Type made_of_children(self, Node node)
    cdef bint repeats_itself(self, Type found) except -1
    @cython.locals(certain=bint)
    cdef bint is_in_zero(self, Node node, Type found) except -1
    cdef Type qualify(self, Node node, Qualifiers qualifiers, Type inner)
    cdef Type in_space(self, Qualifiers qualifiers, Type inner)
    @cython.locals(found=Type, is_repeated=bint)
    cdef Type qualified(self, space, others, Type inner, bint slot=*)
    @cython.locals(operand=Node)
    cdef add_private_operands(self, Name function)
    cdef bint in_class(self, Name name) except -1
