"""Edits to every record of a shape, which one compiled pass makes as the module is written.

The rules that have such edits share that pass. It counts each rule's edits, and finds whatever the
schema says is newer than the target and no edit takes away. So they report after the writing.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from formats.ir import Module
from formats.ir.body.edits import Edit
from formats.ir.body.reshape import Reshape
from formats.ir.schema import BlockId, Shape
from formats.ir.schema.blocks import WITH_IDS
from formats.ir.schema.fields import between, fields_in, has
from formats.light import NamedTuple, cache
from rules import Findings, Options, Rule, change, rule
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import CHECKS, FORMAT_RULE, going_down
from rules.finding import UNTIL_WRITTEN


class Lowering(NamedTuple):
    """An edit, and how it is reported. One without a `what` goes with another's report."""

    edit: Edit
    what: str = ""
    after: str | None = None


class Lack(NamedTuple):
    """A `find` for something that stands in the way."""

    edit: Edit
    kind: str
    what: str
    oldest: float | None


class Counted(NamedTuple):
    """What a pass of the rule's own has done, once the module is written."""

    total: Callable[[], int]
    what: str
    after: str | None


Steps = Callable[[Module, int], Iterable[Lowering | Lack | Counted]]
_FAMILIES: dict[str, Steps] = {}


def reshapes(name: str) -> Callable[[Steps], Rule]:
    """Makes a rule of a function that gives the steps for a release."""

    def make(steps: Steps) -> Rule:
        def apply(module: Module, options: Options) -> Findings:
            if shared := reshaping(module, options):
                yield UNTIL_WRITTEN
                for (what, after), count in shared.reports(name).items():
                    yield change(None, f"{what} ({count})", what, after)

        _FAMILIES[name], apply.__doc__ = steps, steps.__doc__
        return rule(name, CHECKS)(apply)

    return make


class Reshaping:
    def __init__(self, module: Module, options: Options, release: int) -> None:
        self._module, self._release = module, release
        self._finds_newer = options.runs(FORMAT_RULE)
        self._steps: list[tuple[str, Lowering | Lack | Counted]] = []
        # Each step with its index.
        self._by_shape: dict[tuple[int, int], list[tuple[int, Lowering | Lack]]] = {}
        for name, steps in _FAMILIES.items():
            for step in steps(module, release) if options.runs(name) else ():
                if not isinstance(step, Counted):
                    listed = self._by_shape.setdefault(_key(step.edit.shape), [])
                    listed.append((len(self._steps), step))
                self._steps.append((name, step))
        self._pass = Reshape(self._edits_of)
        module.bodies.add_pass(self._pass)

    def _edits_of(self, shape: Shape) -> Iterator[tuple[Edit, int | Lack, bool]]:
        """What is still lacking is sought after all the lowerings."""
        steps = self._by_shape.get(_key(shape), [])
        lowerings = {index: step.edit for index, step in steps if isinstance(step, Lowering)}
        lacks = [step for _, step in steps if isinstance(step, Lack)]
        if self._finds_newer and not any(map(_takes_all, lowerings.values())):
            lacks += _newer_than(shape.block_id, shape, self._release)
        yield from ((edit, index, False) for index, edit in lowerings.items())
        yield from ((step.edit, step, True) for step in lacks)

    def reports(self, rule: str) -> Counter[tuple[str, str | None]]:
        found: Counter[tuple[str, str | None]] = Counter()
        counts = self._pass.counts()
        for index, (name, step) in enumerate(self._steps):
            if name == rule and isinstance(step, Counted):
                found[step.what, step.after] += step.total()
            elif name == rule and isinstance(step, Lowering) and step.what:
                found[step.what, step.after] += counts.get(index, 0)
        return +found

    def run_without_writing(self) -> None:
        """For a module that will be refused, so that the refusal names everything."""
        bodies = self._module.bodies
        for arena in bodies.all_arenas():
            for each in bodies.passes:
                each.visit(arena)

    def obstruct(self) -> None:
        """With what the pass has found."""
        module = self._module
        for (_, kind, what, oldest), owner in self._pass.places():
            symbol = module.bodies.global_of(owner)
            obstruct(module, kind, what, symbol, None if oldest is None else int(oldest))


def reshaping(module: Module, options: Options) -> Reshaping | None:
    """None unless the module goes down."""
    release = going_down(module, options)
    if release is None:
        return None
    if Reshaping not in module.views:
        module.views[Reshaping] = Reshaping(module, options, release)
    found = module.views[Reshaping]
    assert isinstance(found, Reshaping)
    return found


def _takes_all(edit: Edit) -> bool:
    """Whether a rule sees to every record of the shape."""
    return edit.action in ("find", "drop") and not (edit.field or edit.when or edit.unless)


def _key(shape: Shape) -> tuple[int, int]:
    return shape.block_id, shape


@cache
def _newer_than(block_id: int, shape: Shape, release: int) -> list[Lack]:
    """The block is part of the key, since a shape equals its code."""
    if block_id not in (BlockId.MODULE, BlockId.FUNCTION, *WITH_IDS[:-1]):
        return []
    if shape.since > release:
        return [Lack(Edit(shape, "find"), "record", shape.name, shape.since)]
    return list(_newer_fields(shape, release))


def _newer_fields(shape: Shape, release: int) -> Iterator[Lack]:
    for field in fields_in(shape.parts):
        what = f"{field.name} of {shape.name}"
        is_set = between(field.name, 1)
        if field.name == "dialect" and shape.skips_tail:
            yield Lack(Edit(shape, "find", field, when=is_set), "unknown operand", shape.name, None)
        # Writers give an empty name an offset too, so only its size tells.
        elif field.since > release and field.name != "partition_offset":
            edit = Edit(shape, "find", field, when=is_set if shape.skips_tail else None)
            yield Lack(edit, "operand", what, field.since)
        for mark, since in (field.added or {}).items():
            if since > release:
                when = has(field.name, mark) if field.kind == "flags" else between(field.name, mark)
                yield Lack(
                    Edit(shape, "find", field, when=when), "operand", f"{what}, a newer one", since
                )
