"""What a reader lacks and has no equivalent for. All of it is named in one refusal."""

from formats.ir import Global, Module
from formats.light import NamedTuple
from rules import Refusal

# How many constructs of one kind a refusal names, and how many places of each.
_NAMED, _PLACES = 5, 2


class Obstacle(NamedTuple):
    kind: str
    """Such as `intrinsic` or `attribute`."""
    what: str
    where: str | None
    oldest: int | None
    """The oldest release that it can reach. None if no later target helps."""


class Obstructed(Refusal):
    def __init__(self, target: str, obstacles: list[Obstacle]) -> None:
        super().__init__(f"{target} cannot take {describe(obstacles)}")
        self.obstacles = obstacles


def obstacles(module: Module) -> list[Obstacle]:
    found = module.views.setdefault(Obstacle, [])
    assert isinstance(found, list)
    return found


def obstruct(
    module: Module, kind: str, what: str, where: Global | None, oldest: int | None
) -> None:
    """`where` is the function or global that has it. The rule goes on, to find the others."""
    obstacles(module).append(Obstacle(kind, what, str(where) if where else None, oldest))


def obstruct_unwritable_addresses(module: Module) -> None:
    """Neither PTX nor SPIR-V has a block's address, or that of a variable that is defined later."""
    from formats.ir.body.uses import variables_in_cycle
    from rules.spir.readers import with_block_addresses

    for variable in variables_in_cycle(module.bodies):
        obstruct(module, "initialiser", "that leads back to its variable", variable, None)
    for function in with_block_addresses(module):
        obstruct(module, "constant", "blockaddress", function, None)


def describe(found: list[Obstacle]) -> str:
    kinds: dict[str, dict[tuple[str, int | None], dict[str | None, None]]] = {}
    for kind, what, where, oldest in found:
        kinds.setdefault(kind, {}).setdefault((what, oldest), {})[where] = None
    parts = []
    for kind, constructs in kinds.items():
        # Those that ask for the latest reader decide how far the module gets.
        ranked = sorted(constructs.items(), key=lambda item: -(item[0][1] or 1 << 30))
        for (what, oldest), places in ranked[:_NAMED]:
            needs = f" (needs LLVM {oldest})" if oldest else ""
            parts.append(f"the {kind} {what}{_places([p for p in places if p])}{needs}")
        if len(ranked) > _NAMED:
            parts.append(f"{len(ranked) - _NAMED} more of the kind '{kind}'")
    return "; ".join(parts)


def _places(places: list[str]) -> str:
    others = f" and {len(places) - _PLACES} more" if len(places) > _PLACES else ""
    return f" in {', '.join(places[:_PLACES])}{others}" if places else ""
