cimport cython

from formats.mangling.tree cimport Node, Qualifiers

cdef object ARGUMENT, ARRAY, BUILTIN, CALLEE, DECLTYPE, EXPANSION, FUNCTION, INSTANCE, NAME, OPERAND, PARAM, POINTEE, POINTER, PREFIX, QUALIFIED, SUBSTITUTION, TEMPLATE, VALUE
cdef frozenset SCOPES, TEMPLATES, NO_VALUES, NO_SPACES, STRUCTURAL

@cython.final
cdef class Type:
    cdef readonly object kind, text, space
    cdef readonly list parts
    cdef readonly Type core
    cdef readonly bint dependent, is_reference
    @cython.locals(part=Type)
    cdef Type fill(self, kind, text, list parts)

@cython.final
cdef class Reading:
    cdef readonly object dialect
    cdef bint is_opencl, is_cxx, is_spir_1_2
    cdef readonly frozenset assumed
    cdef readonly dict types, spelled, numbers
    cdef readonly list slots, doubts, sites
    cdef readonly set classes
    cdef readonly long long repeats
    cdef readonly bint unmarked, function_in_zero, valid
    @cython.locals(parts=list, found=Type)
    cdef bint read(self, Node node) except -1
    cdef bint fits(self, Node node, Type found) except -1
    @cython.locals(found=Type, first=Type)
    cdef Type spell(self, Node node, list parts)
    @cython.locals(certain=bint)
    cdef bint is_in_zero(self, Node node, Type found) except -1
    cdef Type qualify(self, Node node, Qualifiers qualifiers, Type inner)
    cdef Type in_space(self, Qualifiers qualifiers, Type inner)
    @cython.locals(found=Type, first=Type)
    cdef Type qualified(self, space, others, Type inner, bint slot=*)
