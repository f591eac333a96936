# cython: annotation_typing=False
"""The <type> productions."""

from formats.mangling.cursor import DIGITS, NUMBER_DIGITS, Cursor
from formats.mangling.tree import (
    ARRAY,
    BUILTIN,
    DECLTYPE,
    EXPANSION,
    FUNCTION,
    NAME,
    NAMED_SPACE,
    OTHER,
    PARAM,
    POINTEE,
    POINTER,
    QUALIFIED,
    SUBSTITUTION,
    VALUE,
    VECTOR,
    Name,
    Node,
    Qualifiers,
)

BUILTINS = frozenset("vwbcahstijlmxynofdegz")
D_BUILTINS = frozenset("defhisuacn")
CV_QUALIFIERS = frozenset("rVK")
STD_ABBREVIATIONS = frozenset("absiod")
# Spelled like vendor qualifiers, but each makes a type of its own.
CONSTRUCTORS = ("U7_Atomic", "U13block_pointer")
LANGUAGES = ("CL", "CU", "SY")  # how the qualifiers of spaces without a number start
FUNCTION_STARTS = ("F", "Do", "DO", "Dw", "Dx")


class Types(Cursor):
    def __init__(self, text: str, at: int) -> None:
        super().__init__(text, at)
        self.in_conversion = False

    def name(self) -> Name:
        raise NotImplementedError

    def instance(self, template: Node) -> Node:
        raise NotImplementedError

    def expression(self) -> Node:
        raise NotImplementedError

    def put(self, node: Node, place: str) -> Node:
        node.element().place = place
        return node

    def type(self) -> Node:
        start = self.at
        code = self.text[start : start + 1]
        if code in BUILTINS:
            self.at += 1
            return self.add(BUILTIN, start, code, (), False)
        self.descend()
        if code in ("P", "R", "O"):
            self.at += 1
            node = self.add(POINTER, start, code, (self.put(self.type(), POINTEE),))
        elif code == "D" and not self.text.startswith(FUNCTION_STARTS, start):
            node = self.d_type()
        elif code == "S" and self.peek(2) != "St":
            node = self.substitution()
            if self.peek() == "I":
                node = self.instance(node)
        elif self.text.startswith(CONSTRUCTORS, start):
            self.at += 1
            word = self.source_name()
            place = POINTEE if word == "block_pointer" else ""
            node = self.add(OTHER, start, word, (self.put(self.type(), place),))
        elif code in CV_QUALIFIERS or self.at_vendor_qualifier():
            node = self.qualified_type()
        else:
            node = self.rare_type(code)
        self.depth -= 1
        return node

    def rare_type(self, code: str) -> Node:
        start = self.at
        if self.text.startswith(FUNCTION_STARTS, start):
            return self.function_type(start)
        if code == "T" and self.peek(2) not in ("Ts", "Tu", "Te"):
            node = self.template_param()
            # In `cv T_ I...E` the arguments are the operator's.
            return self.instance(node) if self.peek() == "I" and not self.in_conversion else node
        if self.take("A"):
            size = self.dimension()
            return self.add(ARRAY, start, self.text[start : self.at], (*size, self.type()))
        if self.take("M"):
            return self.add(OTHER, start, "", (self.type(), self.type()))
        if self.take("C") or self.take("G"):
            return self.add(OTHER, start, "", (self.type(),))
        if self.take("u"):
            node = self.add(NAME, start, self.source_name())
            if self.peek() != "I":
                return node
            node = self.instance(node)
            node.children[0].slot = False
            return node
        if code == "T":
            self.at += 2
        elif code not in DIGITS and code not in ("N", "Z", "S", "U"):
            raise self.error("a type")
        name = self.name()
        if name.qualifiers and name.qualifiers.space is not None:
            raise self.error("a function after a qualified name")
        name.node.slot = name.node.kind is not SUBSTITUTION
        name.node.start = start
        return name.node

    def d_type(self) -> Node:
        start = self.at
        code = self.peek(2)[1:]
        self.at += 2
        if code == "v":
            size = self.dimension()
            return self.add(VECTOR, start, self.text[start : self.at], (*size, self.type()))
        if code == "p":
            return self.add(EXPANSION, start, "", (self.type(),))
        if code in ("t", "T"):
            operand = self.expression()
            self.expect("E")
            return self.add(DECLTYPE, start, "", (operand,))
        if code in ("B", "U"):
            return self.add(OTHER, start, "", self.dimension())
        if code in ("k", "K"):
            return self.add(DECLTYPE, start, "", (self.name().node,), False)
        if code == "F":
            self.number()
            if not (self.take("_") or self.take("b") or self.take("x")):
                raise self.error("a floating-point type")
        elif code not in D_BUILTINS:
            raise self.error("a type")
        return self.add(BUILTIN, start, self.text[start : self.at], (), False)

    def dimension(self) -> tuple[Node, ...]:
        size = () if self.skip(DIGITS) or self.peek() == "_" else (self.expression(),)
        self.expect("_")
        return size

    def at_vendor_qualifier(self) -> bool:
        return (
            self.peek() == "U"
            and self.peek(2)[1:] in DIGITS
            and not self.text.startswith(CONSTRUCTORS, self.at)
        )

    def qualifiers(self) -> Qualifiers:
        """In any order, since SPIR 1.2 puts the space last and clang puts it first."""
        found = Qualifiers(self.at, self.at)
        others = [self.skip(CV_QUALIFIERS)]
        while self.at_vendor_qualifier():
            start = self.at
            self.at += 1
            word = self.source_name()
            if word == "AS":
                raise self.error("an address space that is no template parameter")
            numbered = word[:2] == "AS" and word[2:].isdecimal() and len(word) < NUMBER_DIGITS
            if numbered or word.startswith(LANGUAGES):
                if found.space is not None:
                    raise self.error("one address space")
                found.start, found.end = start, self.at
                found.space = int(word[2:]) if numbered else NAMED_SPACE
            if not numbered:
                others.append(f"U{word}")
            others.append(self.skip(CV_QUALIFIERS))
        found.others = "".join(others)
        return found

    def qualified_type(self) -> Node:
        start = self.at
        qualifiers = self.qualifiers()
        if qualifiers.space is None and self.text.startswith(FUNCTION_STARTS, self.at):
            return self.function_type(start)  # a method's, whose qualifiers take no slot
        # Qualifiers are no level of their own, or renaming could take a name past the limit.
        self.depth -= 1
        node = self.add(QUALIFIED, start, "", (self.type(),))
        self.depth += 1
        node.qualifiers = qualifiers
        return node

    def function_type(self, start: int) -> Node:
        parts = []
        if self.take("DO"):
            parts.append(self.expression())
            self.expect("E")
        elif self.take("Dw"):
            while not self.take("E"):
                parts.append(self.type())
        self.take("Do")
        self.take("Dx")
        self.expect("F")
        self.take("Y")
        parts.append(self.type())
        while not (self.take("E") or self.take("RE") or self.take("OE")):
            parts.append(self.parameter())
        return self.add(FUNCTION, start, "", parts)

    def parameter(self) -> Node:
        node = self.type()
        node.place = VALUE
        return node

    def template_param(self) -> Node:
        start = self.at
        self.expect("T")
        outer = self.take("L")
        if outer:
            self.index()
        number = self.index()
        node = self.add(DECLTYPE if outer else PARAM, start)
        node.number = number
        return node

    def substitution(self) -> Node:
        start = self.at
        self.at += 1
        if self.peek() in STD_ABBREVIATIONS:
            self.at += 1
            return self.add(NAME, start, self.text[start : self.at], (), False)
        number = self.index(36)
        node = self.add(SUBSTITUTION, start, self.text[start : self.at], (), False)
        node.number = number
        return node
