from formats.mangling.tree cimport Name, Node
from formats.mangling.types cimport Types

cdef object ARGUMENT, CALLEE, INSTANCE, NAME, OPERAND, OTHER, PACK, TEMPLATE

cdef class Expressions(Types):
    cdef list mentioned
    cdef Name encoding(self)
    cdef Node instance(self, Node template)
    cdef list template_args(self)
    cdef template_param_decl(self)
    cdef Node expression(self)
    cdef operands(self, operands, list parts)
    cdef literal(self, list parts)
    cdef requires_expression(self, list parts)
    cdef function_param(self)
    cdef str operator_code(self)
    cdef optional_args(self, list parts)
    cdef unresolved_name(self, list parts)
