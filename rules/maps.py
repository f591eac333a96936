"""An address map gives each of SPIR's address spaces a number."""

from formats.light import NamedTuple, re

PRIVATE, GLOBAL, CONSTANT, LOCAL, GENERIC = SPIR_SPACES = range(5)
_LAST_SPACE = (1 << 24) - 1


class NvptxSpace:
    """No map moves these."""

    GENERIC, GLOBAL, SHARED, CONSTANT, LOCAL, TENSOR, PARAM = 0, 1, 3, 4, 5, 6, 101


class AddressMap(NamedTuple):
    pairs: tuple[tuple[int, int], ...]
    """(SPIR's number, this map's), in order, for the spaces where they differ."""

    def number(self, spir_space: int) -> int:
        for space, number in self.pairs:
            if space == spir_space:
                return number
        return spir_space

    def __str__(self) -> str:
        return _NAMES.get(self) or ",".join(f"{old}:{new}" for old, new in self.pairs)


PRIVATE_ZERO = AddressMap(())
GENERIC_ZERO = AddressMap(((PRIVATE, 4), (GENERIC, 0)))
AMDGPU = AddressMap(((PRIVATE, 5), (CONSTANT, 4), (GENERIC, 0)))
NAMED = {"private-zero": PRIVATE_ZERO, "generic-zero": GENERIC_ZERO, "amdgpu": AMDGPU}
_NAMES = {known: name for name, known in NAMED.items()}
# No map, but what `--from-map` calls code that has all its pointers, allocas and globals in 0.
FLAT = "flat"


def parse(text: str) -> AddressMap:
    """A map's name, or pairs such as `0:4,4:0`."""
    if named := NAMED.get(text.strip().lower()):
        return named
    if text.strip().lower() == FLAT:
        raise ValueError(f"nothing is migrated to {FLAT}: it only goes with --from-map")
    pairs: dict[int, int] = {}
    for pair in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,8})\s*:\s*([0-9]{1,8})\s*", pair)
        if not match or max(map(int, match.groups())) > _LAST_SPACE:
            raise ValueError(f"'{text}' is no address map: use {', '.join(NAMED)}, or 0:4,4:0")
        old, new = map(int, match.groups())
        if pairs.setdefault(old, new) != new:
            raise ValueError(f"the address map '{text}' gives space {old} two numbers")
    return AddressMap(tuple(sorted(pair for pair in pairs.items() if pair[0] != pair[1])))
