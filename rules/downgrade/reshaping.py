"""Edits to every record of a shape, which one compiled pass makes as the module is written.

The rules that have such edits share one look at the module. It counts each rule's edits, and finds
whatever the schema says is newer than the target and no edit takes away.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from formats.ir import Module
from formats.ir.body.reshape import Edit, Reshape
from formats.ir.schema import SHAPES, BlockId, Shape
from formats.ir.schema.blocks import WITH_IDS
from formats.ir.schema.fields import between, fields_in, has
from rules import Findings, Options, Rule, change, rule
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import CHECKS, FORMAT_RULE, going_down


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


Steps = Callable[[Module, int], Iterable[Lowering | Lack]]
_FAMILIES: dict[str, Steps] = {}


def reshapes(
    name: str, then: Callable[[Module, Counter[int]], None] | None = None
) -> Callable[[Steps], Rule]:
    """Makes a rule of a function that gives the steps for a release.

    If they apply anywhere, `then` is told how often they do to records of each code.
    """

    def make(steps: Steps) -> Rule:
        def apply(module: Module, options: Options) -> Findings:
            found = survey(module, options).get(name, [])
            reports: Counter[tuple[str, str | None]] = Counter()
            codes: Counter[int] = Counter()
            for lowering, count in found:
                reports[lowering.what, lowering.after] += count
                codes[lowering.edit.shape] += count
            reports.pop(("", None), None)
            if reports:
                module.touch()
                if then:
                    then(module, codes)
            for (what, after), count in reports.items():
                yield change(None, f"{what} ({count})", what, after)

        _FAMILIES[name], apply.__doc__ = steps, steps.__doc__
        return rule(name, CHECKS)(apply)

    return make


def survey(module: Module, options: Options) -> dict[str, list[tuple[Lowering, int]]]:
    """For each rule, the edits that apply and how often. The first call finds the obstacles."""
    release = going_down(module, options)
    if release is not None and Reshape not in module.views:
        module.views[Reshape] = _survey(module, options, release)
    found = module.views.get(Reshape, {})
    assert isinstance(found, dict)
    return found


def _survey(module: Module, options: Options, release: int) -> object:
    families = (item for item in _FAMILIES.items() if options.runs(item[0]))
    named = [(name, step) for name, steps in families for step in steps(module, release)]
    lowerings = [(name, step) for name, step in named if isinstance(step, Lowering)]
    lacks = [step for _, step in named if isinstance(step, Lack)]
    if options.runs(FORMAT_RULE):
        taken = {_key(step.edit.shape) for _, step in lowerings if _takes_all(step.edit)}
        lacks += [lack for lack in _newer_than(release) if _key(lack.edit.shape) not in taken]
    edits = [step.edit for _, step in lowerings]
    counter = Reshape([*edits, *(lack.edit for lack in lacks)])
    hits = counter.hits
    for symbol in module.bodies.survey(counter):
        if hits:
            for at in sorted(hits) if max(hits) >= len(edits) else ():
                if at >= len(edits):
                    _, kind, what, oldest = lacks[at - len(edits)]
                    obstruct(module, kind, what, symbol, None if oldest is None else int(oldest))
            hits.clear()
    found: dict[str, list[tuple[Lowering, int]]] = {}
    for (name, lowering), count in zip(lowerings, counter.counts(), strict=False):
        found.setdefault(name, []).extend([(lowering, count)] * bool(count))
    if any(found.values()) or options.runs(FORMAT_RULE):
        editor = Reshape([lowering.edit for used in found.values() for lowering, _ in used])
        editor.dry = False
        module.bodies.passes.insert(0, editor)
    return found


def _takes_all(edit: Edit) -> bool:
    """Whether a rule sees to every record of the shape."""
    return edit.action in ("find", "drop") and not (edit.field or edit.when or edit.unless)


def _key(shape: Shape) -> tuple[int, int]:
    return shape.block_id, shape


def _newer_than(release: int) -> Iterator[Lack]:
    for block_id in (BlockId.MODULE, BlockId.FUNCTION, *WITH_IDS[:-1]):
        for shape in SHAPES[block_id].values():
            if shape.since > release:
                yield Lack(Edit(shape, "find"), "record", shape.name, shape.since)
            else:
                yield from _newer_fields(shape, release)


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
