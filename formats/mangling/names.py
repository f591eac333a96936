# cython: annotation_typing=False
"""The <encoding> and <name> productions, and the way into the grammar."""

from formats.mangling.cursor import DIGITS, SEQ_ID_DIGITS
from formats.mangling.expressions import PARAM_DECLS, Expressions
from formats.mangling.tree import INSTANCE, NAME, PREFIX, Name, Node, Tree

# Operators that no namespace can declare.
METHOD_OPERATORS = frozenset(("cl", "ix", "aS", "pt"))
CLASS_OPERATORS = frozenset(("nw", "na", "dl", "da"))
ENCODING_ENDS = frozenset(("", "E", ".", "_", "Q"))
BLOCK = "_block_invoke"


def parse(text: str, start: int) -> Tree:
    """`start` is just past the `_Z`."""
    parser = Names(text, start)
    found = parser.tree
    if parser.peek() in ("T", "G"):
        parser.special_name()
    else:
        name = parser.encoding()
        found.plain = name.node.kind is NAME and len(found.functions) == 1 and not name.scope
        if name.parameters and start == len("_Z"):
            found.entity = name
    if parser.peek() not in ("", ".") and not parser.take(BLOCK):
        raise parser.error("the end of the name")
    return found


class Names(Expressions):
    def special_name(self) -> None:
        code = self.peek(2)
        self.at += 2
        if code in ("TV", "TT", "TI"):
            self.type()
        elif code == "TC":
            self.type()
            self.index()
            self.type()
        elif code in ("GV", "TH", "TW", "GR"):
            self.variable()
            if code == "GR":
                self.skip(SEQ_ID_DIGITS)
                self.take("_")
        elif code in ("Th", "Tv", "Tc"):
            self.skip("hvn_0123456789")
            self.tree.entity = self.encoding()
        else:
            raise self.error("a special name")

    def variable(self) -> None:
        if self.encoding().parameters:
            raise self.error("a variable")

    def encoding(self) -> Name:
        outer = len(self.mentioned)
        name = self.name()
        if self.take("Ua9enable_ifI"):
            self.template_args()
        if self.peek() in ENCODING_ENDS:
            if name.qualifiers and name.qualifiers.space is not None:
                raise self.error("the parameters of a qualified name")
            return name
        if name.node.kind is INSTANCE and not name.names_result:
            self.type()
        parameters = [self.parameter()]
        while self.peek() not in ENCODING_ENDS:
            parameters.append(self.parameter())
        if self.take("Q"):
            self.expression()
        name.parameters = parameters
        name.operands = self.mentioned[outer:]
        del self.mentioned[outer:]
        self.tree.functions.append(name)
        return name

    def name(self) -> Name:
        self.descend()
        if self.take("N"):
            name = self.nested_name()
        elif self.take("Z"):
            name = self.local_name()
        else:
            name = Name()
            if not self.std() and self.peek() == "S":
                name.node = self.substitution()
            else:
                name.node = self.unqualified_name(name)
            if self.peek() == "I":
                name.node = self.instance(name.node)
        name.node.slot = False  # unless it turns out to be a type
        self.depth -= 1
        return name

    def local_name(self) -> Name:
        self.encoding()
        self.expect("E")
        if self.take("s"):
            name = Name()
            name.node = self.add(NAME, self.at)
        else:
            if self.take("d"):
                self.index()
            name = self.name()
            name.in_class = True  # a function holds no namespace
        if self.peek(2)[1:] in DIGITS and self.take("_"):
            self.at += 1
        elif self.take("__"):
            self.index()
        return name

    def nested_name(self) -> Name:
        name = Name()
        explicit_object = self.take("H")
        name.qualifiers = self.qualifiers()
        name.has_this = self.take("R") or self.take("O") or bool(name.qualifiers.others)
        self.std()
        node = self.first_prefix(name)
        while not self.take("E"):
            if self.peek() == "I":
                node = self.instance(node)
            elif not self.take("M"):
                node.place = PREFIX
                name.scope = node
                name.in_class |= node.kind is INSTANCE
                node = self.unqualified_name(name)
        name.node = node
        name.has_this &= not explicit_object
        return name

    def std(self) -> bool:
        found = self.take("St")
        self.tree.mentions_std |= found
        return found

    def first_prefix(self, name: Name) -> Node:
        if self.peek() == "S":
            return self.substitution()
        if self.peek() == "T":
            return self.template_param()
        if self.peek(2) in ("Dt", "DT"):
            return self.d_type()
        return self.unqualified_name(name)

    def unqualified_name(self, name: Name) -> Node:
        start = self.at
        self.take("F")  # a friend with constraints
        self.take("L")  # internal linkage
        identifier = ""
        name.names_result = False
        if self.peek() in DIGITS:
            identifier = self.source_name()
        elif self.take("U"):
            self.unnamed_type_name()
            name.in_class = True
        elif self.take("DC"):
            while not self.take("E"):
                self.source_name()
        elif self.peek() in ("C", "D"):
            self.at += 1
            inherited = self.take("I")
            if self.peek() not in DIGITS:
                raise self.error("a constructor or destructor")
            self.at += 1
            if inherited:
                self.name()
            name.has_this = name.names_result = True
        else:
            self.operator_name(name)
        while self.take("B"):
            self.source_name()
        return self.add(NAME, start, identifier, (name.scope,) if name.scope else ())

    def unnamed_type_name(self) -> None:
        if self.take("l"):
            while self.peek(2) in PARAM_DECLS:
                self.template_param_decl()
            while not self.take("E"):
                self.operands("e" if self.take("Q") else "t", [])
        elif not self.take("b"):
            self.expect("t")
        self.index()

    def operator_name(self, name: Name) -> None:
        if self.take("cv"):
            in_conversion, self.in_conversion = self.in_conversion, True
            self.type()
            self.in_conversion = in_conversion
            name.has_this = name.names_result = True
        elif self.take("li"):
            self.source_name()
        else:
            code = self.operator_code()
            name.has_this |= code in METHOD_OPERATORS
            name.in_class |= code in CLASS_OPERATORS
