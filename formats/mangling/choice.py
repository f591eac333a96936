# cython: annotation_typing=False
"""Picks the reading of a name that explains it and its signature best."""

from formats import limits
from formats.light import Sequence, attrgetter, deque
from formats.mangling.dialects import Dialect
from formats.mangling.interface import ManglingError, Parameter, Spaces
from formats.mangling.lowering import Lowering, pointer_to
from formats.mangling.reading import Reading
from formats.mangling.signature import CONTRADICTION, MISSING, ODD, Expected, best_fit
from formats.mangling.tree import INSTANCE, Name, Node, Qualifiers, Tree

INVALID = 1 << 60
Signature = tuple[Parameter, ...]


class Candidate:
    """A reading with its cost."""

    def __init__(
        self,
        parsed: Tree,
        reading: Reading,
        signature: Signature | None,
        spaces: Spaces,
    ) -> None:
        self.reading = reading
        self.spaces = spaces
        self.deducible: list[Node] = []  # more likely than not to be in space 0
        self.cost = INVALID
        if reading.valid:
            self.cost = ODD * reading.repeats
            for function in parsed.functions:
                self.weigh(function, signature if function is parsed.entity else None)
            self.cost += ODD * self.is_unusual()

    def writes(self, space: int) -> bool:
        for qualifiers in self.reading.sites:  # noqa: SIM110 - a compiled method takes no generator
            if qualifiers.space == space:
                return True
        return False

    def is_unusual(self) -> bool:
        if self.reading.dialect is Dialect.CXX:
            return self.spaces.generic != 0 and self.writes(self.spaces.generic)
        if self.reading.function_in_zero and self.spaces.generic != 0:
            return True  # OpenCL's pointers to functions are generic
        # An OpenCL compiler writes space 0 either always or never.
        return self.reading.unmarked and self.writes(0)

    def weigh(self, function: Name, signature: Signature | None) -> None:
        has_this = None
        if signature is not None or function.node.kind is INSTANCE:
            lowering = Lowering(self.reading, function, self.spaces)
            self.cost += lowering.cost
            if signature is None or self.spaces.generic == 0:
                self.deducible += [n for n in lowering.pointed_to if n not in lowering.by_value]
            if signature is not None:
                has_this = self.compare(function, lowering.expected, signature)
        if function.qualifiers and self.has_space(function, function.qualifiers, has_this):
            self.reading.sites.append(function.qualifiers)
        if self.reading.dialect is Dialect.OPENCL and self.spaces.generic != 0:
            self.reading.add_private_operands(function)

    def compare(self, function: Name, expected: list[Expected], signature: Signature) -> bool:
        """Adds the cost of the signature, and returns whether it starts with `this`."""
        options = [tuple(expected)]
        if function.qualifiers:
            space = function.qualifiers.space
            if space is None:
                space = self.spaces.generic if self.reading.dialect is Dialect.CXX else 0
            options.insert(0, (pointer_to(space, CONTRADICTION), *expected))
        cost, index = best_fit(tuple(options[:1] if function.has_this else options), signature)
        self.cost += cost
        return bool(function.qualifiers) and index == 0

    def has_space(self, function: Name, qualifiers: Qualifiers, has_this: bool | None) -> bool:
        """C++ for OpenCL qualifies every method, and makes the static ones generic."""
        written = qualifiers.space is not None
        if self.reading.dialect is not Dialect.OPENCL:
            self.cost += MISSING * written
            return written
        if written:
            return True
        in_class = self.reading.in_class(function)
        self.cost += ODD * (in_class and has_this is False and self.spaces.generic != 0)
        return has_this or in_class


def _search(
    parsed: Tree, tried: list[Candidate], signature: Signature | None, spaces: Spaces
) -> tuple[Candidate, tuple[Node, ...]]:
    """The best reading, and the doubts that it assumes. Breadth first, so that the fewest win."""
    best = min(tried, key=attrgetter("cost"))
    # Each reading costs a pass over the nodes and a comparison of parameters.
    steps = len(parsed.nodes) * (1 + len(signature or ()))
    budget = min(limits.MANGLING_READINGS, limits.MANGLING_STEPS // steps)
    chosen: tuple[Node, ...] = ()
    # Each has its reading, unless that was skipped or given up.
    queue: deque[tuple[tuple[Node, ...], Reading | None]] = deque(
        [(chosen, candidate.reading) for candidate in tried]
    )
    while best.cost and queue and budget:
        assumed, reading = queue.popleft()
        reading = reading or Reading(parsed, Dialect.OPENCL, assumed).whole()
        if not reading.later_doubts:
            continue
        trunk = Reading(parsed, Dialect.OPENCL, assumed)
        for doubt, repeats in zip(
            reading.later_doubts[:budget], reading.repeats_before, strict=False
        ):
            budget -= 1
            more, whole = (*assumed, doubt), None
            # What comes before a doubt is read the same either way.
            if ODD * repeats < best.cost:
                reading = trunk.branch(doubt).read_on(None, best.cost // ODD)
                whole = reading if ODD * reading.repeats < best.cost else None
                if reading.valid:
                    candidate = Candidate(parsed, reading, signature, spaces)
                    if candidate.cost < best.cost:
                        best, chosen = candidate, more
                        if not best.cost:
                            break
            queue.append((more, whole))
    return best, chosen


def choose(
    parsed: Tree, dialects: Sequence[Dialect], given: Sequence[Parameter] | None, spaces: Spaces
) -> Reading:
    signature = None if given is None else tuple([one for one in given if one.role != "sret"])

    def read(dialect: Dialect, assumed: tuple[Node, ...] = ()) -> Candidate:
        return Candidate(parsed, Reading(parsed, dialect, assumed).whole(), signature, spaces)

    tried = []
    for dialect in dialects:
        tried.append(read(dialect))
        if not tried[-1].cost:
            break
    best, chosen = _search(parsed, tried, signature, spaces)

    if best.deducible and best.reading.dialect is Dialect.OPENCL:
        deduced = read(Dialect.OPENCL, (*chosen, *best.deducible))
        best = deduced if deduced.cost <= best.cost else best
    if best.cost == INVALID:
        raise ManglingError("its substitutions fit no known dialect")
    if best.cost >= CONTRADICTION:
        raise ManglingError("its address spaces contradict the function's type")
    return best.reading
