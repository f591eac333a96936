"""How well a reading of a function's name fits its IR parameters."""

from formats import limits
from formats.light import NamedTuple, Sequence, lru_cache
from formats.mangling.interface import Parameter

# Costs. A reading that is right usually has none.
ODD = 1  # happens, but another reading may explain it better
MISSING = 3  # a parameter that the optimiser removed, or that the ABI added
CONTRADICTION = 1 << 20


class Expected(NamedTuple):
    """What a mangled parameter may be in the IR."""

    spaces: tuple[int, ...] = ()
    other_pointer: int = 0  # the cost of a pointer that is in none of `spaces`
    no_pointer: int = 0
    aggregate: bool = False  # AMDGPU passes a struct as any number of parameters

    def cost(self, parameter: Parameter) -> int:
        if parameter.space is None or parameter.role:
            return self.no_pointer
        return 0 if parameter.space in self.spaces else self.other_pointer


SCALAR = Expected(other_pointer=MISSING)
# OpenCL's own types are pointers up to LLVM 16 and target types later, so they prove nothing.
HANDLE = Expected()
AGGREGATE = Expected(aggregate=True)
ANY_POINTER = Expected(no_pointer=MISSING)


@lru_cache(maxsize=32)  # Most readings of a name expect the same.
def best_fit(
    options: tuple[tuple[Expected, ...], ...], actual: tuple[Parameter, ...]
) -> tuple[int, int]:
    """The least cost of any of the parameter lists, and the index of that list."""
    exact = [
        (sum(map(Expected.cost, expected, actual)), index)
        for index, expected in enumerate(options)
        if len(expected) == len(actual)
    ]
    if exact and not exact[0][0]:
        return exact[0]
    if max(len(actual), *map(len, options)) > limits.MANGLING_PARAMETERS:
        return min(exact, default=(0, 0))
    # Where the counts agree, a surplus parameter would explain any contradiction away.
    handicap, surplus = (ODD, CONTRADICTION) if exact else (0, MISSING)
    loose = [
        (handicap + align(expected, actual, surplus), index)
        for index, expected in enumerate(options)
    ]
    return min(exact + loose)


@lru_cache(maxsize=32)
def _costs(wanted: Expected, actual: tuple[Parameter, ...]) -> list[int]:
    return [wanted.cost(parameter) for parameter in actual]


def align(expected: Sequence[Expected], actual: tuple[Parameter, ...], surplus: int) -> int:
    """An edit distance: `costs[n]` is for the first n IR parameters."""
    costs = [surplus * count for count in range(len(actual) + 1)]
    for wanted in expected:
        absent, extra = (0, 0) if wanted.aggregate else (MISSING, surplus)
        least = costs[0] + absent
        row = [least]
        # It runs for each reading of a long name, so it calls as little as it can.
        for before, above, cost in zip(costs, costs[1:], _costs(wanted, actual), strict=False):
            least += extra
            least = before + cost if before + cost < least else least
            least = above + absent if above + absent < least else least
            row.append(least)
        costs = row
    return costs[-1]
