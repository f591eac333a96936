"""Intrinsics that kept their name and signature, while what they may be given grew."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from formats.ir import Call, Constant, Function, Module, Value
from rules import Findings, change
from rules.downgrade.intrinsics import floats, hints, vectors
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.declared import base_name, declared
from rules.downgrade.intrinsics.lowering import Lowering, Site, bundles, lower_call
from rules.downgrade.obstacles import obstruct


class Growth(NamedTuple):
    base: str
    since: int
    """The oldest release that takes such a call."""
    what: str
    applies: Callable[[Call], bool]
    lowering: Lowering


def _on_vector(call: Call) -> bool:
    return call.type.is_vector


def _is_variable(index: int, call: Call) -> bool:
    argument = call["arguments"][index]
    return not isinstance(argument, Constant) or argument.integer is None


def _by_lane(base: str, site: Site) -> Value:
    result = site.type.scalar
    return site.each_lane(lambda *one: [site.intrinsic(base, result, *one)], *site.arguments)[0]


def _not_inline(name: str, site: Site) -> Value:
    """The plain intrinsic does the same, but a backend may call the C library for it."""
    attributes = site.old.caller.attributes
    is_freestanding = any(attributes.slots(key) for key in ("no-builtins", f"no-builtin-{name}"))
    defined = [s for s in site.module.symbols.with_names([name]) if not s.is_declaration]
    if is_freestanding or defined:
        raise NoLowering(f"where {name} may not be called")
    return site.forward(f"llvm.{name}", *site.arguments)


# What every reader understands in an assumption's operand bundles.
_FACTS = ("align", "nonnull", "noundef", "cold", "ignore")


def _assumes_more(call: Call) -> bool:
    """An older reader rejects a tag that it lacks, and takes a variable size for 1."""
    for tag, operands in bundles(call):
        is_sized = tag == "dereferenceable" and any(isinstance(o, Constant) for o in operands[1:])
        if tag not in _FACTS and not is_sized:
            return True
    return False


_SCALARS = "a call for each element"

GROWTHS = (
    *(
        Growth(base, since, "on vectors", _on_vector, Lowering(_SCALARS, partial(_by_lane, base)))
        for base, since in {
            "llvm.ptrmask": 18,
            "llvm.lrint": 18,
            "llvm.llrint": 18,
            "llvm.lround": 20,
            "llvm.llround": 20,
        }.items()
    ),
    *(
        Growth(
            f"llvm.{name}.inline",
            19,
            "with a variable length",
            partial(_is_variable, 2),
            Lowering(f"llvm.{name}", partial(_not_inline, name)),
        )
        for name in ("memcpy", "memset")
    ),
    *(
        Growth(
            f"llvm.vector.splice.{side}",
            23,
            "with a variable offset",
            partial(_is_variable, 2),
            Lowering("an extract for each element", partial(vectors.splice, side == "left")),
        )
        for side in ("left", "right")
    ),
    # Every release loads these, but most backends cannot compile them before 19.
    Growth("llvm.minimum", 19, "", bool, floats.selects(least=True, keeps_nan=True)),
    Growth("llvm.maximum", 19, "", bool, floats.selects(least=False, keeps_nan=True)),
    Growth("llvm.assume", 22, "with newer operand bundles", _assumes_more, hints.DROPPED),
)


def lower_grown(module: Module, release: int) -> Findings:
    for growth in GROWTHS:
        if release < growth.since:
            named = declared(module, growth.base)
            functions = [function for function in named if base_name(function) == growth.base]
            yield from _lower(module, release, growth, functions)


def _lower(module: Module, release: int, growth: Growth, functions: list[Function]) -> Findings:
    what, revision = f"{growth.base} {growth.what}".rstrip(), module.revision
    lowered, emptied, needed = 0, set(), set()
    for call in module.bodies.calls(functions) if functions else ():
        callee = call.callee
        if not growth.applies(call):
            needed.add(callee)
            continue
        try:
            lower_call(call, release, growth.lowering)
            lowered += 1
            emptied.add(callee)
        except NoLowering as why:
            needed.add(callee)
            obstruct(module, "intrinsic", f"{what} {why}".rstrip(), call.caller, growth.since)
    for function in functions:
        if function in emptied - needed:
            module.symbols.erase(function)
    if module.revision != revision:
        yield change(None, f"calls to {what} ({lowered})", growth.base, growth.lowering.after)
