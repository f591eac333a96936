"""What a backend lacks of `bfloat`."""

from formats.ir import Module, Type
from formats.ir.schema import TypeCode
from rules import Options
from rules.downgrade.promise import going_down

# The releases from which each backend can hold such a value, and rounds to one correctly.
_SINCE = {
    **dict.fromkeys(("nvptx", "nvptx64"), (17, 17)),
    "amdgcn": (16, 19),
    **dict.fromkeys(("x86_64", "i386"), (16, 16)),
}


def lacks(module: Module, options: Options) -> tuple[bool, bool]:
    """Whether the target lacks the type, and whether it lacks the arithmetic."""
    release = going_down(module, options)
    holds, rounds = _SINCE.get(module.backend, (0, 0))
    if not release or release >= rounds or not module.types.table.with_code(TypeCode.BFLOAT):
        return False, False
    return release < holds, release < holds or rounds <= module.format


def holds_since(module: Module) -> int:
    return _SINCE[module.backend][0]


def is_bfloat(type: Type) -> bool:
    return type.scalar.code == TypeCode.BFLOAT


def became_integer(module: Module) -> bool:
    """Whether some of the module's `i16` were `bfloat`."""
    return became_integer in module.views
