"""Names from the standard library, without the time that it takes to load them.

A build starts the tool once for each file, and `typing`, `re` and `enum` take longer to import than
most files take to migrate. A type checker sees the real things.
"""

from collections import namedtuple

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "BinaryIO",
    "Enum",
    "Generic",
    "Literal",
    "NamedTuple",
    "Protocol",
    "Self",
    "TextIO",
    "TypeVar",
    "cached_property",
    "pickle",
    "re",
    "ref",
    "signal",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    import pickle
    import re
    import signal
    from enum import Enum
    from functools import cached_property
    from typing import Any, BinaryIO, Generic, Literal, NamedTuple, Protocol, Self, TextIO, TypeVar
    from weakref import ref
else:
    # All that `signal` adds to this is enums for the numbers.
    import _signal as signal
    from _weakref import ref

    class _Hint:
        __class_getitem__ = classmethod(type(list[int]))

    Any = BinaryIO = Generic = Literal = Protocol = Self = TextIO = _Hint

    def TypeVar(name, bound=_Hint):
        return bound

    class _TupleType(type):
        def __new__(cls, name, bases, body):
            stated = super().__new__(cls, name, (), body)
            if not bases:
                return stated
            fields = stated.__annotations__
            defaults = [body.pop(field) for field in fields if field in body]
            made = namedtuple(name, fields, defaults=defaults)
            for key, value in {**body, "__annotations__": fields}.items():
                setattr(made, key, value)
            return made

    class NamedTuple(metaclass=_TupleType):
        pass

    class Enum:
        def __init_subclass__(cls):
            for name in filter(str.isupper, list(vars(cls))):
                setattr(cls, name, member := cls())
                member.name = name

    class cached_property:
        """That of Python 3.11 takes a lock."""

        def __init__(self, compute):
            self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            setattr(instance, self._name, value := self._compute(instance))
            return value

    class _Later:
        """A module that loads when it is first used."""

        def __init__(self, module):
            self._module = module

        def __getattr__(self, name):
            setattr(self, name, value := getattr(__import__(self._module), name))
            return value

    # `pickle` adds to `_pickle` only a slower copy of it, and imports `re`.
    pickle, re = _Later("_pickle"), _Later("re")
