"""A type in an intrinsic's signature, spelled `kind`, `kind:number` or `kind:number(part,part)`.

An overloaded type is one that the caller chooses. They are numbered from 0, in the order in which
the name's suffixes spell them. P is a pattern.

fixed
    i32, float, token, ...      as in IR. `...` stands for variable arguments
    externref, funcref, exnref, svcount
                                types of WebAssembly and AArch64, whose IR differs between releases
    ptr:S, ptr:S(P)             a pointer in address space S. Up to LLVM 16 it has a pointee
    vector:N(P), scalable:N(P), struct(P,...)
overloaded, as number K
    any:K, anyvector:K
    anyint:K, anyfloat:K        a scalar or a vector
    anyvector_int:K, anyscalar_float:K and the like, from LLVM 23
    anyptr:K, anyptr:K(P)       a pointer in any space
    anyptrs:K(element:J)        a vector of pointers in any space, as long as overloaded type J
matched to overloaded type K
    same:K, element:K
    extended:K, truncated:K     with elements twice, or half, as wide
    shortenedN:K                with an Nth of the elements
    subdividedN:K               with each element cut into N
    as_int:K                    with integer elements of the same width
    like:K(P)                   P if K is a scalar, or else a vector of P that is as long
"""

from collections.abc import Iterator

from formats.light import Literal, NamedTuple

_COMPOUND = ("ptr", "vector", "scalable")


class Pattern(NamedTuple):
    kind: str
    number: int | None = None
    parts: tuple["Pattern", ...] = ()

    @property
    def role(self) -> Literal["fixed", "overloaded", "matched"]:
        """That of the outermost type. A fixed struct may have overloaded parts."""
        if self.kind.startswith("any"):
            return "overloaded"
        return "fixed" if self.number is None or self.kind in _COMPOUND else "matched"

    def walk(self) -> Iterator["Pattern"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def fixed_spaces(self) -> tuple[int, ...]:
        """The space of each pointer in this type that the caller cannot choose, outermost first."""
        return tuple(part.number or 0 for part in self.walk() if part.kind == "ptr")

    def __str__(self) -> str:
        number = "" if self.number is None else f":{self.number}"
        parts = f"({','.join(map(str, self.parts))})" if self.parts else ""
        return f"{self.kind}{number}{parts}"

    @staticmethod
    def parse(text: str) -> "Pattern":
        head, _, inner = text.partition("(")
        kind, _, number = head.partition(":")
        parts, start, depth = [], 0, 0
        for at, char in enumerate(inner):
            if depth == 0 and char in ",)":
                parts.append(Pattern.parse(inner[start:at]))
                start = at + 1
            depth += (char == "(") - (char == ")")
        return Pattern(kind, int(number) if number else None, tuple(parts))
