"""The standard library is the oracle for its stand-ins."""

import contextlib
import copy
import functools
import inspect
import pickle
import typing

import pytest

from formats import light


class Ours(light.NamedTuple):
    name: str
    index: int = 1
    cls: tuple = ()


class Theirs(typing.NamedTuple):
    name: str
    index: int = 1
    cls: tuple = ()


USES = {
    "defaults": lambda made: made("a"),
    "keywords": lambda made: made(cls=(2,), name="a"),
    "too few": lambda made: made(),
    "too many": lambda made: made(1, 2, 3, 4),
    "unknown keyword": lambda made: made("a", other=1),
    "fields": lambda made: (made("a").index, made._fields, made._field_defaults),
    "matching": lambda made: made.__match_args__,
    "signature": lambda made: [*inspect.signature(made).parameters],
    "replace": lambda made: made("a")._replace(index=5),
    "replace unknown": lambda made: made("a")._replace(other=5),
    "make": lambda made: made._make(iter("abc")),
    "make too few": lambda made: made._make("ab"),
    "asdict": lambda made: made("a")._asdict(),
    "pickle": lambda made: pickle.loads(pickle.dumps(made("a", 3))),
    "copy": lambda made: copy.deepcopy(made("a", 3)),
    "assign": lambda made: setattr(made("a"), "name", 1),
    "assign unknown": lambda made: setattr(made("a"), "other", 1),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_named_tuple_behaves_as_pythons(use):
    def outcome(made):
        try:
            return repr(use(made)).replace(made.__name__, "")
        except (AttributeError, TypeError, ValueError) as error:
            return type(error)

    assert outcome(Ours) == outcome(Theirs)


def _passing(log):
    yield "value"
    log.append("after")


def _cleaning(log):
    try:
        yield "value"
    finally:
        log.append("cleaned")


def _catching(log):
    with contextlib.suppress(KeyError):
        yield "value"


def _replacing(log):
    try:
        yield "value"
    except KeyError:
        raise ValueError from None


def _yielding_twice(log):
    with contextlib.suppress(KeyError):
        yield "value"
    yield "again"


@pytest.mark.parametrize("error", [None, KeyError, OSError, KeyboardInterrupt, GeneratorExit])
@pytest.mark.parametrize("steps", [_passing, _cleaning, _catching, _replacing, _yielding_twice])
def test_contexts_behave_as_pythons(steps, error):
    def outcome(library):
        log = []
        try:
            with library.suppress(OSError, EOFError), library.contextmanager(steps)(log) as value:
                log.append(value)
                if error:
                    raise error
        except BaseException as escaped:
            log.append(type(escaped))
        return log

    assert outcome(light) == outcome(contextlib)


def test_a_cache_forgets_what_pythons_does():
    def misses(library):
        asked = []
        remembering = library.lru_cache(maxsize=2)(asked.append)
        for key in "abacbca":
            remembering(key)
        return asked

    assert misses(light) == misses(functools) == [*"abcba"]
