# cython: annotation_typing=False
"""The <expression> and <template-args> productions."""

from formats.mangling.cursor import DIGITS
from formats.mangling.tree import (
    ARGUMENT,
    CALLEE,
    INSTANCE,
    NAME,
    OPERAND,
    OTHER,
    PACK,
    TEMPLATE,
    Name,
    Node,
)
from formats.mangling.types import Types

UNARY = "ps ng ad de co nt pp mm aw dl da"
BINARY = (
    "pl mi ml dv rm an or eo aS pL mI mL dV rM aN oR eO ls rs lS rS eq ne lt gt le ge ss aa oo "
    "cm pm ix"
)
OPERATORS = frozenset(f"{UNARY} {BINARY} nw na pt cl qu".split())

# What follows each code: e expression, t type, n unresolved name, s source name, o operator,
# and, up to an E, * expressions or + template arguments.
OPERANDS = {
    code: operands
    for operands, codes in {
        "e": f"{UNARY} sz az te nx sp tw sZ gs",
        "ee": f"{BINARY} ds dx",
        "eee": "qu dX",
        "t": "st at ti",
        "te": "dc sc cc rc",
        "en": "dt pt",
        "se": "di",
        "oe": "fl fr",
        "oee": "fL fR",
        "*": "cl cp il pi",
        "t*": "tl",
        "+": "sP",
        "": "tr",
    }.items()
    for code in codes.split()
}
PARAM_DECLS = ("Ty", "Tn", "Tt", "Tp", "Tk")


class Expressions(Types):
    def __init__(self, text: str, at: int) -> None:
        super().__init__(text, at)
        self.mentioned: list[Node] = []  # function parameters, until their encoding ends

    def encoding(self) -> Name:
        raise NotImplementedError

    def instance(self, template: Node) -> Node:
        if template.kind is NAME:
            template.kind = TEMPLATE
        template.place = CALLEE
        self.expect("I")
        return self.add(INSTANCE, template.start, "", (template, *self.template_args()))

    def template_args(self) -> list[Node]:
        """Up to and including the E."""
        self.descend()
        in_conversion, self.in_conversion = self.in_conversion, False
        arguments = []
        while not self.take("E"):
            start = self.at
            if self.peek(2) in PARAM_DECLS:
                self.template_param_decl()
            elif self.take("Q"):
                self.expression()
            elif self.take("X"):
                arguments.append(self.expression())
                self.expect("E")
            elif self.take("J"):
                arguments.append(self.add(PACK, start, "", self.template_args(), False))
            elif self.peek() == "L":
                arguments.append(self.expression())
            else:
                arguments.append(self.put(self.type(), ARGUMENT))
        self.in_conversion = in_conversion
        self.depth -= 1
        return arguments

    def template_param_decl(self) -> None:
        self.descend()
        if self.take("Tn"):
            self.type()
        elif self.take("Tk"):
            self.name()
        elif self.take("Tt"):
            self.template_args()
        elif self.take("Tp"):
            self.template_param_decl()
        else:
            self.expect("Ty")
        self.depth -= 1

    def expression(self) -> Node:
        self.descend()
        start = self.at
        code = self.peek(2)
        parts: list[Node] = []
        if self.take("L"):
            self.literal(parts)
        elif code.startswith("T"):
            parts.append(self.template_param())
            parts[0].slot = False
            self.optional_args(parts)
        elif code == "fp" or (code == "fL" and self.peek(3)[2:] in DIGITS):
            self.function_param()
        elif self.take("cv"):
            parts.append(self.type())
            self.operands("*" if self.take("_") else "e", parts)
        elif self.take("nw") or self.take("na"):
            while not self.take("_"):
                parts.append(self.expression())
            self.operands("t", parts)
            self.operands("" if self.take("E") else "e", parts)
        elif code in ("rq", "rQ"):
            self.requires_expression(parts)
        elif self.take("u"):
            self.operands("s+", parts)
        elif code in OPERANDS:
            self.at += 2
            if code in ("pp", "mm"):
                self.take("_")
            self.operands(OPERANDS[code], parts)
        else:
            self.unresolved_name(parts)
        self.depth -= 1
        return self.add(OTHER, start, "", parts, False)

    def operands(self, operands: str, parts: list[Node]) -> None:
        for operand in operands:
            if operand == "e":
                parts.append(self.expression())
            elif operand == "t":
                parts.append(self.type())
            elif operand == "n":
                self.unresolved_name(parts)
            elif operand == "s":
                self.source_name()
            elif operand == "o":
                self.operator_code()
            elif operand == "+":
                parts += self.template_args()
            else:
                while not self.take("E"):
                    parts.append(self.expression())

    def literal(self, parts: list[Node]) -> None:
        if self.take("_Z") or self.take("Z"):
            self.encoding()
        else:
            parts.append(self.type())
            self.skip("0123456789abcdefn_")
        self.expect("E")

    def requires_expression(self, parts: list[Node]) -> None:
        if not self.take("rq"):
            self.expect("rQ")
            while not self.take("_"):
                parts.append(self.type())
        while not self.take("E"):
            if self.take("T"):
                parts.append(self.type())
                continue
            if not self.take("Q"):
                self.expect("X")
            parts.append(self.expression())
            self.take("N")
            if self.take("R"):
                self.name()

    def function_param(self) -> None:
        if self.take("fpT"):
            return
        if not self.take("fp"):
            self.at += 2
            self.number()
            self.expect("p")
        node = self.add(OPERAND, self.at, "", (), False)
        node.qualifiers = self.qualifiers()
        node.number = self.index()
        self.mentioned.append(node)

    def operator_code(self) -> str:
        code = self.peek(2)
        if code not in OPERATORS:
            raise self.error("an operator")
        self.at += 2
        return code

    def optional_args(self, parts: list[Node]) -> None:
        if self.take("I"):
            parts += self.template_args()

    def unresolved_name(self, parts: list[Node]) -> None:
        self.take("gs")
        if self.take("sr"):
            levels = self.peek() in DIGITS
            if not levels:
                levels = self.take("N")
                parts.append(self.type())
            while levels and not self.take("E"):
                self.source_name()
                self.optional_args(parts)
        if self.take("on"):
            self.operands("t" if self.take("cv") else "o", parts)
        elif self.take("dn") and self.peek() not in DIGITS:
            parts.append(self.type())
        else:
            self.source_name()
        self.optional_args(parts)
