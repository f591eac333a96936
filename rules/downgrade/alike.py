"""Lets a rule edit one of several instructions that are alike. Compiled code edits the others."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator

from formats.ir import FUNCTION, Body, Instruction, Module
from formats.ir.schema import BlockId, FuncCode
from formats.light import Any
from rules.downgrade.obstacles import obstacles

Sites = Iterable[tuple[Body, list[int]]]
_FUNCLETS = (FuncCode.INST_CATCHPAD, FuncCode.INST_CLEANUPPAD)


def sites_of(module: Module, codes: Collection[int]) -> Sites:
    """Each body that may have instructions with one of the codes, and their handles."""
    for body in module.bodies.with_records(codes) if codes else ():
        yield body, body.editor.find(BlockId.FUNCTION, codes)


def with_funclets(module: Module) -> set[int]:
    """The ids of the functions that have Windows' exception handlers."""
    if with_funclets not in module.views:
        bodies = module.bodies
        places = bodies.index.with_records(_FUNCLETS)
        module.views[with_funclets] = {bodies.functions[place].id for place in places}
    found = module.views[with_funclets]
    assert isinstance(found, set)
    return found


def one_of_each(
    module: Module,
    sites: Sites,
    counts: Counter[Any] | None = None,
    was_blind: Callable[[], bool] = bool,
    copied: str | None = None,
) -> Iterator[Instruction]:
    """What the caller does to one of these, and adds to `counts` for it, is done for its likes too.

    So the caller may look at the instruction's fields, at operands that are constants, and at its
    function's attributes and `with_funclets`, but at no other instruction. It may change or replace
    the instruction, and add others around it. One that is an obstacle has no likes.

    `was_blind` tells, after each, that it only mattered of a constant which code its record has,
    and whether it is zero. Then it has more likes. So it has with `copied`, a field whose number
    the caller only gives to whatever it adds.
    """
    from formats.ir.body.recipes import Recipes

    recipes, contexts = Recipes(module.attributes.shared, copied), dict[Hashable, int]()
    counts = Counter() if counts is None else counts
    in_the_way, learned = obstacles(module), []
    for body, handles in sites:
        function, funclets = body.function, with_funclets(module)
        own = function.id in funclets, *function.attributes.groups.get(FUNCTION, {}).values()
        for handle in recipes.follow(body, handles, contexts.setdefault(own, len(contexts))):
            revision, obstructed, before = module.revision, len(in_the_way), dict(counts)
            yield body.instruction(handle)
            is_edited = module.revision != revision
            if len(in_the_way) == obstructed and (recipe := recipes.learn(is_edited, was_blind())):
                learned += [(recipe, key, n - before.get(key, 0)) for key, n in counts.items()]
    for recipe, key, count in learned:
        counts[key] += count * recipe.repeats
