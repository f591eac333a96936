"""Reads PTX as backends write it."""

import re
from functools import cache
from typing import NamedTuple

_IGNORED = r"//.*|(?<!\w)\.(reg|pragma)\s[^;]*;|\w+\s*:\s*\.callprototype[^;]*;"
_FUNCTION = (
    r"\.(entry|func)\s*(?:\(([^)]*)\))?\s*([\w$]+)\s*(?:\(([^)]*)\))?[^;{]*"
    r"(?:;|\{(.*?)\n\}[ \t]*$(?=\s*(?:\Z|\n\.|\.(?:visible|weak|func|entry|section))))"
)
_VARIABLE = r"\.(global|const|shared|local|param)\s[^;=]*?\.[busf](\d+)[^;=]*?\s([\w$]+)\s*"
_VARIABLE += r"(?:\[(\d*)\])?\s*(?:=\s*\{?([^;}]*)\}?)?(?:;|$)"
_STATEMENT = r"((?:[{}\s]*[\w$]+:\s)*)[{}\s]*(?:@(!?)(\S+)\s+)?([^\s(]+)(.*)"


class Variable(NamedTuple):
    space: str
    name: str
    width: int
    length: int
    initial: list[str]


class Statement(NamedTuple):
    labels: list[str]
    negated: str
    guard: str | None
    name: str
    modifiers: list[str]
    operands: list[list[str]]
    """Each is a list, since those in braces or parentheses are several."""
    declared: Variable | None


class Function(NamedTuple):
    results: list[Variable]
    parameters: list[Variable]
    statements: list[Statement]
    places: dict[str, int]


def _variables(text):
    return [
        Variable(space, name, int(width), int(length or 1), re.findall(r"[^\s,]+", initial))
        for space, width, name, length, initial in re.findall(_VARIABLE, text.strip())
    ]


@cache
def _statement(text):
    labels, negated, guard, opcode, rest = re.fullmatch(_STATEMENT, text, re.DOTALL).groups()
    found = re.findall(r"[{(]([^})]*)[})]|(\[.*?\]|[^\s,]+)", rest)
    operands = [re.findall(r"[^\s,|]+", several or one.replace(" ", "")) for several, one in found]
    (name, *modifiers), labels = opcode.split("."), re.findall(r"[\w$]+", labels)
    declared = _variables(opcode + rest) if not name else []
    return Statement(labels, negated, guard, name, modifiers, operands, *declared or [None])


class Module:
    def __init__(self, assembly):
        text, flags = re.sub(_IGNORED, "", assembly), re.DOTALL | re.MULTILINE
        self.variables = _variables(re.sub(_FUNCTION, "", text, flags=flags))
        self.functions, self.kernels = {}, []
        for kind, results, name, parameters, body in re.findall(_FUNCTION, text, flags):
            statements = [_statement(part) for part in body.split(";")[:-1]]
            places = {label: at for at, one in enumerate(statements) for label in one.labels}
            signature = (_variables(each.replace(",", ";")) for each in (results, parameters))
            if statements:
                self.functions[name] = Function(*signature, statements, places)
                self.kernels += [name] * (kind == "entry")
