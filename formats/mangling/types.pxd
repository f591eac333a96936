cimport cython

from formats.mangling.cursor cimport Cursor
from formats.mangling.tree cimport Name, Node, Qualifiers

cdef object ARRAY, BUILTIN, DECLTYPE, EXPANSION, FUNCTION, NAME, NAMED_SPACE, OTHER, PARAM, POINTEE, POINTER, QUALIFIED, SUBSTITUTION, VALUE, VECTOR

cdef class Types(Cursor):
    cdef bint in_conversion
    cdef Name name(self)
    cdef Node instance(self, Node template)
    cdef Node expression(self)
    cdef Node put(self, Node node, place)
    cdef Node type(self)
    cdef Node rare_type(self, str code)
    cdef Node d_type(self)
    cdef tuple dimension(self)
    cdef bint at_vendor_qualifier(self) except -1
    @cython.locals(found=Qualifiers)
    cdef Qualifiers qualifiers(self)
    cdef Node qualified_type(self)
    cdef Node function_type(self, start)
    cdef Node parameter(self)
    cdef Node template_param(self)
    cdef Node substitution(self)
