cimport cython

@cython.final
cdef class Shape:
    cdef readonly str name
    cdef Py_ssize_t skip
    cdef str head
    cdef list vectors

@cython.final
cdef class Signs:
    cdef list written
    cdef bint with_zero
    cpdef bint are_in(self, str name) except -1

cdef str _stand_in(str head)
cdef Py_UCS4 _letter(str name, Py_ssize_t at) noexcept
cdef Py_ssize_t _past_digits(str name, Py_ssize_t at) noexcept
cdef Py_ssize_t _parameters_start(str name) except -1
cdef Py_ssize_t _past_number(str name, Py_ssize_t at) noexcept
cdef Py_ssize_t _past_word(str name, Py_ssize_t at) except -1
