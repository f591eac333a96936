"""Makes up a function for each form of an intrinsic, to ask a compiler what it makes of it.

Operands come from inline assembly and results go to it, so that the PTX in between is the
intrinsic's alone, and the comments around it tell which register is which.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from formats.intrinsics import Intrinsic, Pattern

LAYOUT = (
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-"
    "v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
)
_FLOATS = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
_NAMES = {short: name for name, short in _FLOATS.items()}
# i48 stands for all unusual widths.
_INTEGERS = ["i1", "i8", "i16", "i32", "i48", "i64", "i128"]
_REGISTERS = {"i1": "b", "i16": "h", "i32": "r", "i64": "l", "f32": "f", "f64": "d"}
_CARRIERS = {"f16": "i16", "bf16": "i16", "v2f16": "i32", "v2bf16": "i32", "v4i8": "i32"}


class Unspellable(Exception):
    pass


class Form(NamedTuple):
    """Types are spelled as in an intrinsic's suffixes, and a struct as `i32,i1`."""

    base: str
    suffixes: tuple[str, ...]
    types: tuple[str, ...]
    """The result first. A pointer may have its pointee: `p3f32`."""

    @property
    def signature(self) -> str:
        return ":".join(map(opaque, self.types))


def opaque(type: str) -> str:
    return re.sub(r"(p\d+)\w*", r"\1", type)


def forms(intrinsic: Intrinsic) -> Iterator[Form]:
    is_nvvm = intrinsic.name.startswith("llvm.nvvm.")
    integers = ["i8", "i16", "i32", "i64"] if is_nvvm else _INTEGERS
    floats = [*_NAMES, "v2f16", "v2bf16"]
    pointers = ["p0", "p1", "p3"] if is_nvvm else ["p0"]
    kinds = {
        "anyint": integers,
        "anyfloat": floats,
        "anyptr": pointers,
        "any": [*integers, *floats, "p0"],
    }
    overloads = intrinsic.overloads
    choices = [kinds.get(re.sub("scalar_", "", part.kind), []) for part in overloads]
    for choice in itertools.product(*choices):
        chosen = {part.number or 0: type for part, type in zip(overloads, choice, strict=True)}
        try:
            suffixes = tuple(_type(part, chosen) for part in overloads)
            yield Form(
                intrinsic.name, suffixes, tuple(_type(p, chosen) for p in intrinsic.signature)
            )
        except Unspellable:
            return


def _type(pattern: Pattern, chosen: dict[int, str]) -> str:
    kind, number = pattern.kind, pattern.number or 0
    parts = [_type(part, chosen) for part in pattern.parts]
    if pattern.role == "overloaded" or kind in ("same", "ptr"):
        type = f"p{number}" if kind == "ptr" else chosen[number]
        return type + "".join(parts or ["i8"]) if type[0] == "p" else type
    if kind == "struct" and parts:
        return ",".join(parts)
    if kind == "struct":
        return "empty"
    if kind == "vector":
        return f"v{number}{parts[0]}"
    if kind == "like":
        return "v2" * chosen[number].startswith("v") + parts[0]
    if kind in (*_FLOATS, "void") or re.fullmatch(r"i\d+", kind):
        return _FLOATS.get(kind, kind)
    raise Unspellable


def spelled(type: str, typed: bool) -> str:
    """As in textual IR."""
    if "," in type or type == "empty":
        return f"{{{', '.join(spelled(p, typed) for p in type.split(',') if p != 'empty')}}}"
    if match := re.fullmatch(r"v(\d+)(.*)", type):
        return f"<{match[1]} x {spelled(match[2], typed)}>"
    if match := re.fullmatch(r"p(\d+)(.*)", type):
        space = f"addrspace({match[1]})"
        return f"{spelled(match[2], typed)} {space}*" if typed else f"ptr {space}"
    return _NAMES.get(type, type)


def _register(type: str) -> str | None:
    return "l" if type[0] == "p" else _REGISTERS.get(_CARRIERS.get(type, type))


def in_registers(form: Form) -> bool:
    """Whether inline assembly can take and give all its values."""
    return all(_register(part) for type in form.types if type != "void" for part in type.split(","))


def module(form: Form, typed: bool, constants: dict[int, int], is_marked: bool = True) -> str:
    """`constants` has the value of each parameter that gets one, by its index.

    Values that are not marked by inline assembly come from memory and go there.
    """
    result, *parameters = (spelled(type, typed) for type in form.types)
    name = ".".join([form.base, *(form.suffixes if typed else map(opaque, form.suffixes))])
    is_marked = is_marked and in_registers(form)
    lines, arguments = [], []
    for at, (short, type) in enumerate(zip(form.types[1:], parameters, strict=True)):
        arguments.append(f"{type} {constants.get(at, f'%a{at}')}")
        if at in constants:
            continue
        if not is_marked:
            lines.append(f"%p{at} = bitcast i8* %p to {type}*" if typed else "")
            pointer = f"{type}* %p{at}" if typed else "ptr %p"
            lines.append(f"%a{at} = load volatile {type}, {pointer}")
            continue
        carrier = _CARRIERS.get(short, type)
        assembly = f'asm sideeffect "// in {at} $0", "={_register(short)}"()'
        lines += [
            f"%c{at} = call {carrier} {assembly}",
            f"%a{at} = bitcast {carrier} %c{at} to {type}",
        ]
    lines.append(f"{'%r = ' * (result != 'void')}call {result} @{name}({', '.join(arguments)})")
    parts = [] if result == "void" or form.types[0] == "empty" else form.types[0].split(",")
    for at, short in enumerate(parts):
        type = spelled(short, typed)
        part = f"extractvalue {result} %r, {at}" if parts[1:] else f"bitcast {type} %r to {type}"
        lines.append(f"%r{at} = {part}")
        if not is_marked:
            lines.append(f"%q{at} = bitcast i8* %p to {type}*" if typed else "")
            lines.append(
                f"store volatile {type} %r{at}, {f'{type}* %q{at}' if typed else 'ptr %p'}"
            )
            continue
        carrier = _CARRIERS.get(short, type)
        assembly = f'asm sideeffect "// out {at} $0", "{_register(short)}"({carrier} %o{at})'
        lines += [f"%o{at} = bitcast {type} %r{at} to {carrier}", f"call void {assembly}"]
    return "\n".join(
        [
            f'target datalayout = "{LAYOUT}"',
            'target triple = "nvptx64-nvidia-cuda"',
            f"declare {result} @{name}({', '.join(parameters)})",
            f"define void @f({'i8*' if typed else 'ptr'} %p) {{",
            *lines,
            "ret void\n}\n!nvvmir.version = !{!0}\n!0 = !{i32 2, i32 0}\n",
        ]
    )


def instructions(ptx: str, results: int, constants: dict[int, int]) -> str:
    """The function's body, with `$N` for its results and then its parameters."""
    body = ptx[ptx.index("{", ptx.index(" f(")) + 1 : ptx.rindex("}")]
    places = {
        register: f"${int(at) + results * (side == 'in')}"
        for side, at, register in re.findall(r"// (in|out) (\d+) (%\w+)", body)
    }
    body = re.sub(r"//.*|\.reg [^;]*<\d+>;|\bret;|ld\.param[^;]*f_param_0\];", "", body)
    # A backend may copy an operand before it uses it, or a result after.
    for whole, to, source in re.findall(r"(mov\.\w+\s+(%[a-z]{1,2}\d+), (%[a-z]{1,2}\d+);)", body):
        if (to in places) != (source in places):
            places[to] = places[source] = places.get(to) or places[source]
            body = body.replace(whole, "")
    body = re.sub(r"%\w+", lambda match: places.get(match[0], match[0]), body)
    for at, value in constants.items():
        body = re.sub(rf"(?<=[\s,]){value}\b(?=[,;])", f"${at + results}", body)
    return " ".join(body.split()).replace(" ;", ";")
