"""The types that the name of an overloaded C function gives its parameters."""

from collections.abc import Sequence

from formats import limits
from formats.mangling import choice, names
from formats.mangling.dialects import candidates
from formats.mangling.interface import ManglingError, Parameter, Spaces
from formats.mangling.reading import Type


def parameter_types(name: str, signature: Sequence[Parameter], spaces: Spaces) -> list[Type] | None:
    """None for any other name, and for one that does not fit the IR's signature."""
    if not name.startswith("_Z") or not name[2:3].isdigit() or len(name) > limits.NAME_BYTES:
        return None
    try:
        parsed = names.parse(name, len("_Z"))
        if not parsed.plain or parsed.entity is None:
            return None
        dialects = candidates(name, parsed, spaces.generic, None)
        reading = choice.choose(parsed, dialects, signature, spaces)
    except ManglingError:
        return None
    return reading.types_of(parsed.entity.parameters)
