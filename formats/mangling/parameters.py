"""The types that the name of an overloaded C function gives its parameters."""

from collections.abc import Sequence

from formats import limits
from formats.mangling import choice, names
from formats.mangling.dialects import candidates
from formats.mangling.interface import ManglingError, Parameter, Spaces
from formats.mangling.reading import Type


def may_be_overload(name: str) -> bool:
    """Not a name with a scope, as most of C++'s are."""
    return name.startswith("_Z") and name[2:3].isdigit() and len(name) <= limits.NAME_BYTES


def parameter_types(name: str, signature: Sequence[Parameter], spaces: Spaces) -> list[Type] | None:
    """For a name that `may_be_overload`. None if it is none, or does not fit the IR's signature."""
    try:
        parsed = names.parse(name, len("_Z"))
        if not parsed.plain or parsed.entity is None:
            return None
        dialects = candidates(name, parsed, spaces.generic, None)
        reading = choice.choose(parsed, dialects, signature, spaces)
    except ManglingError:
        return None
    return reading.types_of(parsed.entity.parameters)
