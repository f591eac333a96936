"""The oldest LLVM that `--target` can take a module to. It is found by running the rules."""

from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from formats.errors import BcmigrateError, Refusal
from formats.ir import NEWEST_LLVM, BitcodeFile, Module
from migrate.engine import Migration
from rules import Options, targets
from rules.downgrade.obstacles import Obstacle, Obstructed

# The kind of a stop that is no construct, but a rule's refusal or damage in the module.
REFUSAL = "refusal"


class Stop(TypedDict):
    kind: str
    what: str
    where: list[str]


class Reach(NamedTuple):
    oldest: float | None
    stops: list[Stop]
    """What keeps it from the release before."""


def reach(module: Module, bitcode: bytes, options: Options) -> Reach:
    """`bitcode` is the module's file. Two tries are usual: the first names every obstacle."""
    if not module.producer:
        return Reach(None, [])
    release, stops = targets.OLDEST_PROMISED, list[Obstacle]()
    own = module.format
    while release < own and release <= NEWEST_LLVM:
        found = _try(module, bitcode, options, release)
        if not found:
            return Reach(release, _grouped(stops))
        release = max(release + 1, *(min(o.oldest or int(own), int(own)) for o in found))
        stops = [o for o in found if (o.oldest or own) >= release] or found
    return Reach(int(own) if own >= 4 else own, _grouped(stops))


def _try(module: Module, bitcode: bytes, given: Options, release: int) -> list[Obstacle]:
    options = Options(target=f"llvm-{release}")
    options.from_map, options.flat = given.from_map, given.flat
    # Rules edit a module, so each try needs its own.
    file = BitcodeFile(bitcode)
    fresh = next(m for m in file.modules if m.block.start == module.block.start)
    fresh.llvm = module.llvm
    try:
        Migration(options).migrate(file, {"": fresh})
    except Obstructed as refusal:
        return refusal.obstacles
    except BcmigrateError as error:
        # A rule may refuse for one target only. Damage stops them all.
        oldest = release + 1 if type(error) is Refusal else None
        return [Obstacle(REFUSAL, error.cause, None, oldest)]
    return []


def _grouped(obstacles: Iterable[Obstacle]) -> list[Stop]:
    places: dict[tuple[str, str], dict[str | None, None]] = {}
    for kind, what, where, _ in obstacles:
        places.setdefault((kind, what), {})[where] = None
    return [
        Stop(kind=kind, what=what, where=[place for place in found if place])
        for (kind, what), found in places.items()
    ]
