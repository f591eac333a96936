# cython: annotation_typing=False
"""The IR parameters that a reading of a function's name predicts."""

from formats import limits
from formats.light import lru_cache
from formats.mangling import signature
from formats.mangling.dialects import SPIRV_PREFIX, Dialect
from formats.mangling.interface import Spaces
from formats.mangling.reading import Reading, Type
from formats.mangling.signature import CONTRADICTION, MISSING, ODD, Expected
from formats.mangling.tree import (
    BUILTIN,
    DECLTYPE,
    EXPANSION,
    FUNCTION,
    INSTANCE,
    NAME,
    NAMED_SPACE,
    PACK,
    PARAM,
    POINTER,
    VECTOR,
    Name,
    Node,
)

# `T*` is whatever `T` is, so these may hide any space.
UNRESOLVED = frozenset((NAME, PARAM, DECLTYPE))


# Finding one takes less time than making it.
_expected = lru_cache(maxsize=64)(Expected)


def pointer_to(space: int, no_pointer: int) -> Expected:
    return _expected((space,), 0 if space == NAMED_SPACE else CONTRADICTION, no_pointer)


class Lowering:
    def __init__(self, reading: Reading, function: Name, spaces: Spaces) -> None:
        self.reading = reading
        self.spaces = spaces
        self.arguments = function.node.children[1:] if function.node.kind is INSTANCE else ()
        self.expected: list[Expected] = []
        # Template arguments without a space that a parameter points to, and that one has as its
        # type. Deduction from a pointer keeps the space, and no parameter's type can have one.
        self.pointed_to: list[Node] = []
        self.by_value: set[Node] = set()
        self.cost = 0
        for parameter in function.parameters:
            self.add(self.reading.type_of(parameter))

    def add(self, found: Type) -> None:
        if found.kind is EXPANSION:
            self.expand(found.parts[0])
        elif found.kind is not BUILTIN or found.text not in ("v", "z"):
            self.expected.append(self.lower(found, self.argument(found)))

    def expand(self, pattern: Type) -> None:
        pack = self.argument(pattern)
        if pack and pack.kind is PACK and len(self.expected) <= limits.MANGLING_PARAMETERS:
            self.expected += [self.lower(pattern, member) for member in pack.children]
        else:
            self.expected.append(signature.AGGREGATE)

    def argument(self, found: Type) -> Node | None:
        """The template argument that a parameter is, or points to."""
        if found.kind is POINTER:
            found = found.parts[0]
        core = found.core or found
        number = core.number
        return None if number is None or number >= len(self.arguments) else self.arguments[number]

    def lower(self, found: Type, argument: Node | None) -> Expected:
        if argument:
            actual = self.reading.type_of(argument)
            if found.kind is not POINTER:
                self.by_value.add(argument.element())
                self.cost += ODD * (actual.space is not None)
                found = actual.core or actual
            elif actual.is_reference:
                found = actual
            elif found.parts[0].space is None:
                if actual.space is None and found.text != "O":
                    self.pointed_to.append(argument.element())
                return self.pointer(actual, deduced=True)
        if found.kind is POINTER:
            return self.pointer(found.parts[0], found.dependent)
        if found.text == "Dn" or found.text.startswith("ocl_"):
            return signature.HANDLE
        is_scalar = found.kind is BUILTIN or found.kind is VECTOR
        return signature.SCALAR if is_scalar else signature.AGGREGATE

    def pointer(self, pointee: Type, deduced: bool) -> Expected:
        core = pointee.core or pointee
        # llvm-spirv mangles its target types as the pointers that they used to be.
        no_pointer = 0 if core.text.startswith(SPIRV_PREFIX) else MISSING
        if pointee.space is not None:
            return pointer_to(pointee.space, no_pointer)
        if core.kind is FUNCTION or (core.dependent and core.kind in UNRESOLVED):
            return signature.ANY_POINTER
        if self.reading.dialect is Dialect.CXX:
            # The pointers of a HIP kernel are global in the IR only.
            return _expected(self.spaces, CONTRADICTION, no_pointer)
        # `T a[3]` is private in OpenCL, and its name does not say so.
        return _expected((self.spaces.generic,), ODD if deduced else CONTRADICTION, no_pointer)
