"""What a function's type, name and metadata say of the handles that it takes and returns.

Place 0 is the result, and parameters count from 1.
"""

from collections.abc import Iterator

from formats.ir import AttrKind, CallingConv, Function, Module, Type
from formats.ir.schema import TypeCode
from formats.light import NamedTuple, cache, lru_cache, re
from formats.mangling import overloads
from rules.spirv.handles.kinds import (
    ACCESS_NAMES,
    READ,
    SAMPLER,
    WRITE,
    Handle,
    from_type,
    from_word,
)

DEEPEST = 8
# Before clang 7 these served pipes of either access.
PIPE_QUERIES = ("__get_pipe_num_packets", "__get_pipe_max_packets")
SAMPLER_INITIALIZER = "__translate_sampler_initializer"

_EVENT, _CLK_EVENT, _QUEUE, _RESERVATION = map(
    Handle, ("event", "clk_event", "queue", "reserve_id")
)
_GROUP = "__(work_group_|sub_group_)?"
# What no name spells: results, and the parameters of the builtins that clang does not mangle.
_BUILTINS = {
    SAMPLER_INITIALIZER: {0: SAMPLER},
    r"_Z(21async_work_group_copy|29async_work_group_strided_copy).*": {0: _EVENT},
    r"_Z26async_work_group_copy_(2D2D|3D3D).*": {0: _EVENT},
    r"_Z17create_user_eventv": {0: _CLK_EVENT},
    r"_Z17get_default_queuev": {0: _QUEUE},
    r"__enqueue_kernel_(basic|basic_events|varargs|events_varargs)": {1: _QUEUE},
    **{
        pattern.format(verb): {1: Handle("pipe", access), **others}
        for verb, access in (("read", READ), ("write", WRITE))
        for pattern, others in (
            ("__{}_pipe_2(_bl)?", {}),
            ("__{}_pipe_4", {2: _RESERVATION}),
            (_GROUP + "reserve_{}_pipe", {0: _RESERVATION}),
            (_GROUP + "commit_{}_pipe", {2: _RESERVATION}),
        )
    },
    r"__get_pipe_(num|max)_packets_ro": {1: Handle("pipe", READ)},
    r"__get_pipe_(num|max)_packets_wo": {1: Handle("pipe", WRITE)},
}
_ANY_BUILTIN = "|".join(f"(?:{pattern})" for pattern in _BUILTINS)
_USES = {r"_Z1[12]read_image(f|i|ui|h)[0-9]": READ, r"_Z1[23]write_image(f|i|ui|h)[0-9]": WRITE}


class Sign(NamedTuple):
    handle: Handle
    depth: int = 0
    """How many pointers lead to the handle."""


def leaf(type: Type) -> Type:
    """What an array is made of, or else the type itself."""
    for _ in range(DEEPEST):
        type = type.parts[0] if type.code == TypeCode.ARRAY else type
    return type


def sign_of(type: Type) -> Sign | None:
    """A handle's own type, or a typed pointer to it."""
    for depth in range(DEEPEST):
        if handle := from_type(type):
            return Sign(handle, depth)
        if type.pointee is None:
            break
        type = leaf(type.pointee)
    return None


def signs(module: Module) -> Iterator[tuple[Function, dict[int, list[Sign]]]]:
    """Each function that has some, but for intrinsics."""
    from_signature = cache(_from_signature)
    has_types = any(map(module.types.table.with_code, (TypeCode.TARGET_TYPE, TypeCode.OPAQUE)))
    kernels = set(module.symbols.with_convention(CallingConv.SPIR_KERNEL))
    for function in module.symbols.functions:
        name, typed = function.name, from_signature(function.value_type) if has_types else []
        may_have = typed or "ocl_" in name or function in kernels or _is_builtin(name)
        if may_have and not name.startswith("llvm."):
            stated = [*_from_name(function), *_from_metadata(module, function)]
            found, types = {place: [sign] for place, sign in typed}, function.value_type.parts
            for place, handle in stated:
                if place < len(types) and _may_be(function, place, types[place], handle):
                    found.setdefault(place, []).append(Sign(handle))
            yield from [(function, found)] * bool(found)


def _is_builtin(name: str) -> bool:
    return name.startswith("_") and bool(re.fullmatch(_ANY_BUILTIN, name))


def _from_signature(signature: Type) -> list[tuple[int, Sign]]:
    return [(place, sign) for place, type in enumerate(signature.parts) if (sign := sign_of(type))]


@lru_cache(maxsize=256)  # It is asked for each call.
def use_of(name: str) -> int | None:
    """Whether it is a builtin that reads or writes its image."""
    return next((use for pattern, use in _USES.items() if re.match(pattern, name)), None)


def mangled_handles(name: str) -> dict[int, Handle]:
    """By the parameter's index in the name."""
    if "ocl_" not in name or not (overload := overloads.read(name)):
        return {}
    words = (re.fullmatch(r"[0-9]+ocl_(\w+)", t[0]) for t in overload.parameters)
    handles = enumerate(word and from_word(word[1]) for word in words)
    return {index: handle for index, handle in handles if handle}


def first_mangled(function: Function) -> int | None:
    """The place of the name's first parameter. None if an optimiser has removed some."""
    overload, first = overloads.read(function.name), 1
    first += bool(function.attributes.get(first, AttrKind.STRUCT_RET))
    count = len(function.value_type.parts) - first + function.value_type.is_vararg
    return first if overload and len(overload.parameters) == count else None


def _may_be(function: Function, place: int, type: Type, handle: Handle) -> bool:
    """A struct of the user's own may have a handle's name, and is passed `byval`."""
    if from_type(type):
        return True
    if type.width == 32:
        return handle == SAMPLER
    is_copy = function.attributes.get(place, AttrKind.BY_VAL)
    return type.code == TypeCode.OPAQUE_POINTER and not is_copy


def _from_name(function: Function) -> Iterator[tuple[int, Handle]]:
    name = function.name
    if _is_builtin(name):
        for pattern, handles in _BUILTINS.items():
            yield from handles.items() if re.fullmatch(pattern, name) else ()
    if (handles := mangled_handles(name)) and (first := first_mangled(function)):
        yield from ((first + index, handle) for index, handle in handles.items())


def _from_metadata(module: Module, function: Function) -> Iterator[tuple[int, Handle]]:
    if function.convention != CallingConv.SPIR_KERNEL or function.is_declaration:
        return
    body, count = module.bodies[function], len(function.parameters)

    def words(kind: str) -> list[str]:
        node = body.attached(f"kernel_arg_{kind}")
        found = [word if isinstance(word, str) else "" for word in node.operands] if node else []
        return found if len(found) == count else [""] * count

    rows = zip(*map(words, ("base_type", "type", "type_qual", "access_qual")), strict=True)
    for place, (base, type, qualifiers, access) in enumerate(rows, 1):
        match = re.fullmatch(r"(?:\w+ )?(\w+)_t", base or type)
        handle = Handle("pipe") if "pipe" in qualifiers.split() else match and from_word(match[1])
        # Some producers leave a typedef's name in both lists.
        handle = handle or from_type(function.value_type.parts[place])
        if handle and handle.has_access and access in ACCESS_NAMES:
            handle = handle._replace(access=ACCESS_NAMES.index(access))
        if handle:
            yield place, handle
