"""Makes up IR for an intrinsic's signature, to ask a reader what it makes of it."""

import re
from collections.abc import Iterator

from formats.intrinsics import Intrinsic, Pattern

# The vector, the integer and the float that stand for overloaded types.
_CHOICES = (
    ("<4 x i32>", "i32", "float"),
    ("<4 x float>", "i64", "double"),
    ("<vscale x 8 x i16>", "<4 x i32>", "<2 x half>"),
    ("<vscale x 4 x float>", "<vscale x 4 x i32>", "<vscale x 4 x float>"),
)
_FLOATS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_FIXED = {
    "externref": "ptr addrspace(10)",
    "funcref": "ptr addrspace(20)",
    "exnref": "ptr addrspace(30)",
    "svcount": 'target("aarch64.svcount")',
}


def _split(type: str) -> tuple[str, int, str]:
    """`vscale x ` or nothing, the length, and the element."""
    match = re.fullmatch(r"<(vscale x )?(\d+) x (.*)>", type)
    return (match[1] or "", int(match[2]), match[3]) if match else ("", 0, type)


def _join(scale: str, length: int, element: str) -> str:
    return f"<{scale}{length} x {element}>" if length else element


def _suffix(type: str) -> str:
    scale, length, element = _split(type)
    name = f"f{_FLOATS[element]}" if element in _FLOATS else element.replace("ptr", "p0")
    return f"{'nx' * bool(scale)}v{length}{name}" if length else name


def _type(pattern: Pattern, chosen: dict[int, str]) -> str:
    kind, number = pattern.kind, pattern.number or 0
    if pattern.role == "overloaded":
        return chosen[number]
    if kind == "ptr":
        return f"ptr addrspace({number})"
    parts = [_type(part, chosen) for part in pattern.parts]
    if kind == "struct":
        return f"{{{', '.join(parts)}}}"
    if kind in ("vector", "scalable"):
        return _join("vscale x " * (kind == "scalable"), number, parts[0])
    if pattern.role == "fixed":
        return _FIXED.get(kind, kind)
    scale, length, element = _split(chosen[number])
    width = _FLOATS.get(element) or (64 if element == "ptr" else int(element[1:]))
    ratio = int(kind[-1]) if kind[-1].isdigit() else 1
    return {
        "same": chosen[number],
        "element": element,
        "like": _join(scale, length, "".join(parts)),
        "as_int": _join(scale, length, f"i{width}"),
        "extended": _join(scale, length, f"i{width * 2}"),
        "truncated": _join(scale, length, f"i{width // 2}"),
        "shortened": _join(scale, max(length // ratio, 1), element),
        "subdivided": _join(scale, length * ratio, f"i{width // ratio}"),
    }[kind.rstrip("0123456789")]


def instances(intrinsic: Intrinsic) -> Iterator[tuple[str, list[str]]]:
    """A few names that it may have, each with its result and parameters."""
    for vector, integer, floating in _CHOICES if intrinsic.overloads else _CHOICES[:1]:
        scale, length, _ = _split(vector)
        kinds = {
            "anyptr": "ptr",
            "anyptrs": _join(scale, length, "ptr"),
            "anyint": integer,
            "anyfloat": floating,
            "anyvector": vector,
            "any": integer,
        }
        chosen = {
            part.number or 0: kinds[re.sub("scalar_|_.*", "", part.kind)]
            for part in intrinsic.overloads
        }
        name = ".".join([intrinsic.name, *(_suffix(chosen[number]) for number in sorted(chosen))])
        yield name, [_type(pattern, chosen) for pattern in intrinsic.signature]


def caller(name: str, types: list[str], constant: int) -> str:
    """A module with one call. Integers are constants, since some have to be."""
    result, *parameters = types
    passed = [type for type in parameters if type != "..."]
    constants = {"metadata": "!{}", "token": "none"}
    values = [
        str(constant) if re.fullmatch(r"i\d+", type) else constants.get(type) for type in passed
    ]
    arguments = [f"{type} {values[at] or f'%a{at}'}" for at, type in enumerate(passed)]
    own = [argument for argument, value in zip(arguments, values, strict=True) if not value]
    signature = ", ".join(parameters)
    call = f"call {result} ({signature}) @{name}({', '.join(arguments)})"
    body = f"{call}\nret void" if result == "void" else f"%r = {call}\nret {result} %r"
    return (
        f"declare {result} @{name}({signature})\n"
        f"define {result} @f({', '.join(own)}) {{\n{body}\n}}\n"
    )
