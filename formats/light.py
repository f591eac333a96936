"""Names from the standard library, without the time that it takes to load them.

A build starts the tool once for each file, and `typing`, `re`, `enum` and `collections` take longer
to import than most files take to migrate. A type checker sees the real things.
"""

import sys

# `collections.abc` only passes these on, and would load `collections`.
from _collections_abc import (
    Callable,
    Collection,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)

__all__ = [
    "EXTENSION_SUFFIXES",
    "MAGIC_NUMBER",
    "TYPE_CHECKING",
    "Any",
    "BinaryIO",
    "Callable",
    "Collection",
    "Enum",
    "ExtensionFileLoader",
    "Generator",
    "Generic",
    "Iterable",
    "Iterator",
    "Literal",
    "Mapping",
    "ModuleSpec",
    "ModuleType",
    "NamedTuple",
    "Protocol",
    "Self",
    "Sequence",
    "Set",
    "SourceFileLoader",
    "TextIO",
    "TypeVar",
    "attrgetter",
    "cache",
    "cached_property",
    "contextmanager",
    "defaultdict",
    "deque",
    "lru_cache",
    "partial",
    "pickle",
    "re",
    "reduce",
    "ref",
    "signal",
    "suppress",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    import pickle
    import re
    import signal
    from collections import defaultdict, deque
    from contextlib import contextmanager, suppress
    from enum import Enum
    from functools import cache, cached_property, lru_cache, partial, reduce
    from importlib.machinery import (
        EXTENSION_SUFFIXES,
        ExtensionFileLoader,
        ModuleSpec,
        SourceFileLoader,
    )
    from importlib.util import MAGIC_NUMBER
    from operator import attrgetter
    from types import ModuleType
    from typing import Any, BinaryIO, Generic, Literal, NamedTuple, Protocol, Self, TextIO, TypeVar
    from weakref import ref
else:
    # All that `signal` adds to this is enums for the numbers.
    import _signal as signal
    from _collections import _tuplegetter, defaultdict, deque
    from _frozen_importlib import ModuleSpec
    from _frozen_importlib_external import (
        EXTENSION_SUFFIXES,
        MAGIC_NUMBER,
        ExtensionFileLoader,
        SourceFileLoader,
    )
    from _functools import _lru_cache_wrapper, partial, reduce
    from _operator import attrgetter
    from _weakref import ref

    ModuleType, FunctionType = type(sys), type(lambda: None)

    def lru_cache(maxsize):
        return lambda function: _lru_cache_wrapper(function, maxsize, False, lambda *info: info)

    cache = lru_cache(None)

    class suppress:
        def __init__(self, *kinds):
            self._kinds = kinds

        def __enter__(self):
            pass

        def __exit__(self, kind, error, traceback):
            return isinstance(error, self._kinds)

    class _Context:
        def __init__(self, steps):
            self._steps = steps

        def __enter__(self):
            return next(self._steps)

        def __exit__(self, kind, error, traceback):
            try:
                next(self._steps) if error is None else self._steps.throw(error)
            except StopIteration:
                return True
            raise RuntimeError("generator didn't stop")

    def contextmanager(function):
        return lambda *arguments, **keywords: _Context(function(*arguments, **keywords))

    class _Hint:
        __class_getitem__ = classmethod(type(list[int]))

    Any = BinaryIO = Generic = Literal = Protocol = Self = TextIO = _Hint

    def TypeVar(name, bound=_Hint):
        return bound

    class _Tuple(tuple):
        """What `namedtuple` would make anew for each class."""

        __slots__ = ()

        @classmethod
        def _make(cls, values):
            if len(made := tuple.__new__(cls, values)) != len(cls._fields):
                raise TypeError(f"{cls.__name__} has {len(cls._fields)} fields")
            return made

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, /, **changes):
            copy = tuple.__new__(type(self), map(changes.pop, self._fields, self))
            if changes:
                error = TypeError if sys.version_info >= (3, 13) else ValueError
                raise error(f"{type(self).__name__} has no field {next(iter(changes))}")
            return copy

        __replace__ = _replace

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            pairs = (f"{field}={value!r}" for field, value in self._asdict().items())
            return f"{type(self).__name__}({', '.join(pairs)})"

    @cache
    def _constructor(length):
        """Compiling takes long, so classes with as many fields share the code."""
        names = "".join(f"_{place}, " for place in range(length))
        return eval(f"lambda _cls, {names}: tuple.__new__(_cls, ({names}))").__code__

    class _TupleType(type):
        def __new__(cls, name, bases, body):
            if not bases:
                return super().__new__(cls, name, bases, body)
            made = type(name, (_Tuple,), {**body, "__slots__": ()})
            made._fields = made.__match_args__ = fields = tuple(made.__annotations__)
            made._field_defaults = {field: body[field] for field in fields if field in body}
            code = _constructor(len(fields)).replace(co_varnames=("_cls", *fields))
            made.__new__ = FunctionType(code, {}, "__new__", (*made._field_defaults.values(),))
            made.__new__.__qualname__ = name
            for place, field in enumerate(fields):
                setattr(made, field, _tuplegetter(place, None))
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
