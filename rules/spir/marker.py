"""`!bcmigrate.address_spaces`: what a module's own contents cannot tell a later run.

Each node is a list of strings that starts with the version, so linking joins markers without loss.

    "v1", "map", MAP                  the module is in MAP
    "v1", "names", MAP                its mangled names were left in MAP
    "v1", "name", MAP, OLD, NEW       the name NEW was OLD in MAP
    "v1", "zero", MAP                 its OpenCL names were given `U3AS0` for space 0 in MAP
    "v1", "layout", MAP, OLD, NEW     the data layout NEW was OLD in MAP
    "v1", "data", MAP, ARRAY, FIELD   this field points to data, though in the functions' space
    "v1", "alias", MAP, NAME          this alias of a function is a data pointer in the same way
    "v1", "flat", MAP                 it was flat code, and was taken to MAP
"""

from formats.ir import Module, Node
from formats.light import Iterable, NamedTuple
from rules import Findings, Refusal, change, maps
from rules.maps import AddressMap

NAME = "bcmigrate.address_spaces"
VERSION = "v1"
_LENGTHS = {
    "map": 3,
    "names": 3,
    "name": 5,
    "layout": 5,
    "data": 5,
    "alias": 4,
    "zero": 3,
    "flat": 3,
}


class Fact(NamedTuple):
    kind: str
    map: AddressMap
    spellings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.kind, str(self.map), *self.spellings])


def read(module: Module, kind: str | None = None) -> list[Fact]:
    if not (nodes := module.metadata.named(NAME)):
        return []
    # C++ may have a fact for every name, and several rules ask.
    known = module.views.get(NAME)
    if not isinstance(known, tuple) or known[0] is not nodes:
        known = module.views[NAME] = nodes, _parse(nodes)
    return [fact for fact in known[1] if kind in (None, fact.kind)]


def _parse(nodes: Iterable[Node]) -> list[Fact]:
    facts = []
    for node in nodes:
        words = [word if isinstance(word, str) else "" for word in node.operands]
        if words[:1] != [VERSION]:
            raise Refusal(f"!{NAME} is damaged, or from a later release of bcmigrate")
        try:
            if len(words) != _LENGTHS[words[1]]:
                raise ValueError(words)
            facts.append(Fact(words[1], maps.parse(words[2]), tuple(words[3:])))
        except (LookupError, ValueError):
            raise Refusal(f"!{NAME} is damaged") from None
    return list(dict.fromkeys(facts))


def only(module: Module, kind: str) -> AddressMap | None:
    """The one map that the marker gives for the module, or for its names."""
    if not module.metadata.named(NAME):
        return None
    found = [str(fact.map) for fact in read(module, kind)]
    if len(found) > 1:
        raise Refusal(f"the module is in no single map: !{NAME} has {' and '.join(found)}")
    return maps.parse(found[0]) if found else None


def write(module: Module, kind: str, facts: list[Fact]) -> Findings:
    """Replaces the facts of one kind."""
    if not facts and not module.metadata.named(NAME):
        return
    old = read(module)
    new = [*(fact for fact in old if fact.kind != kind), *dict.fromkeys(facts)]
    before, after = set(old), set(new)
    if before == after:
        return
    nodes = [module.metadata.node(VERSION, f.kind, str(f.map), *f.spellings) for f in new]
    module.metadata.set_named(NAME, nodes)
    yield from (change(None, f"!{NAME}", str(fact), None) for fact in old if fact not in after)
    yield from (change(None, f"!{NAME}", None, str(fact)) for fact in new if fact not in before)
