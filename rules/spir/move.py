"""How each space's number changes, from the map that a module is in to the one asked for."""

from formats.ir import Module
from formats.light import lru_cache
from rules import Options, Refusal
from rules.maps import AMDGPU, GENERIC_ZERO, PRIVATE_ZERO, SPIR_SPACES, AddressMap
from rules.spir.detect import is_spir

ADDRESS_SPACES, MANGLED_NAMES = "address-spaces", "mangled-names"
LEGAL_POINTERS = "legal-pointers"


def destination(module: Module, options: Options) -> AddressMap | None:
    """None where the module's address spaces are to be left alone."""
    if options.from_map is None and not is_spir(module):
        return None
    if options.address_map is not None:
        return options.address_map
    return options.target.address_map if options.target else GENERIC_ZERO


class Move:
    """`before[i]` becomes `after[i]`. Both start with SPIR's five spaces."""

    def __init__(self, source: AddressMap, target: AddressMap) -> None:
        self.source, self.target = source, target
        named = [*SPIR_SPACES, *(space for space, _ in source.pairs if space not in SPIR_SPACES)]
        taken = {source.number(space) for space in named}
        named += [space for space, _ in target.pairs if space not in named and space not in taken]
        self.before = [source.number(space) for space in named]
        self.after = [target.number(space) for space in named]
        pairs = reversed(list(zip(self.before, self.after, strict=True)))
        self.numbers = {old: new for old, new in dict(pairs).items() if old != new}

    def __call__(self, space: int) -> int:
        return self.numbers.get(space, space)

    @lru_cache(maxsize=64)
    def check(self, used: frozenset[int]) -> None:
        """Refuses a move that would change what a used space means."""
        for old, new in zip(self.before, self.after, strict=True):
            if old in used and new != self(old):
                raise Refusal(f"{self.source} merges two spaces into {old}, which cannot be undone")
        owners: dict[int, int] = {}
        for space in sorted(used):
            other = owners.setdefault(self(space), space)
            if other != space:
                raise Refusal(
                    f"{self.target} would merge address spaces {other} and {space} into "
                    f"{self(space)}, and the module uses both"
                )
            if space not in self.before and space in self.after:
                raise Refusal(
                    f"the module uses address space {space}, which {self.target} gives another "
                    f"meaning: name a map that moves it"
                )

    @lru_cache(maxsize=64)
    def permutation(self, used: frozenset[int] = frozenset()) -> dict[int, int]:
        """The move, made one to one: an unused space that loses its number takes a vacated one."""
        spaces = sorted(
            {*self.before, *self.after}, key=lambda s: (s not in used, s not in self.before, s)
        )
        owners: dict[int, int] = {}
        displaced = [space for space in spaces if owners.setdefault(self(space), space) != space]
        owners.update(zip(sorted(set(spaces) - owners.keys()), displaced, strict=True))
        return {old: new for new, old in owners.items() if old != new}

    def program_space(self, module: Module, now: int, pinned: bool) -> int:
        """Functions move with their space, except where the target has them in 0."""
        # AMD's flavour of SPIR-V keeps them in the generic space.
        amd = module.triple.startswith("spirv64-amd-amdhsa")
        if pinned or (
            self.target == PRIVATE_ZERO and now in self.before[: len(SPIR_SPACES)] and not amd
        ):
            return 0
        return self(now)


@lru_cache(maxsize=64)
def between(source: AddressMap, target: AddressMap) -> Move:
    return Move(source, target)


def pins_functions(options: Options, target: AddressMap) -> bool:
    return target == AMDGPU or bool(options.target and options.target.functions_in_zero)
