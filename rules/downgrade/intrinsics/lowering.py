"""Replaces the calls to an intrinsic, and its declaration.

def _half(site: Site) -> Value:
    return site.binary(BinaryOp.LSHR, site.arguments[0], 1)

yield from lower_all(module, release, {"llvm.half": Lowering("a shift", _half)})
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from formats.intrinsics.matching import FLOAT_BITS
from formats.ir import (
    FUNCTION,
    RESULT,
    Attributes,
    Call,
    Constant,
    Function,
    Instruction,
    Module,
    Type,
    Value,
    parameter,
)
from formats.ir.body.body import Local, LocalConstant
from formats.ir.schema.instructions import CALL_FAST_MATH, CALL_MUSTTAIL
from formats.light import NamedTuple
from rules import Findings, change
from rules.downgrade.alike import Sites, one_of_each
from rules.downgrade.intrinsics.code import Argument, Code, NoLowering
from rules.downgrade.intrinsics.declared import base_name, lacking, next_with, proper_name
from rules.downgrade.obstacles import obstruct


class Site(Code):
    """One call to lower. What is built goes before it.

    Only `constant` and `immediate` tell the values of arguments, so that `is_blind` is known.
    """

    def __init__(self, call: Call, release: int) -> None:
        super().__init__(call, release)
        self.old = call
        self.type = call.type
        self._given, self.is_blind = call["arguments"], True
        hidden = {a: Local(self.body, a.id) for a in self._given if isinstance(a, LocalConstant)}
        self.arguments: list[Value] = [hidden.get(argument, argument) for argument in self._given]
        self.fast_math: int = call["fast_math"] or 0
        self.built: list[Instruction] = []

    def add(self, opcode: str, /, **fields: object) -> Instruction:
        self.built.append(super().add(opcode, **fields))
        return self.built[-1]

    @property
    def bundles(self) -> list[int]:
        return self.body.editor.bundles(self.old.handle)

    def constant(self, index: int) -> Constant | None:
        argument, self.is_blind = self._given[index], False
        return argument if isinstance(argument, Constant) else None

    def immediate(self, index: int) -> int | None:
        """An argument's value without a sign, if it is a constant integer."""
        constant = self.constant(index)
        return constant.integer if constant else None

    def with_fast_math(self, callee: str | Function, result: Type, *arguments: Value) -> Call:
        """One of several calls that compute the result, each with this one's fast-math flags."""
        if isinstance(callee, str):
            callee = self.declared(callee, result, arguments)
        flags = {"fast_math": self.fast_math} if self.fast_math else {}
        type = callee.value_type
        new = self.add("call", function_type=type, callee=callee, arguments=arguments, **flags)
        assert isinstance(new, Call)
        return new

    def forward(
        self,
        callee: str | Function,
        *arguments: Argument,
        result: Type | None = None,
        attributes: Attributes | None = None,
    ) -> Call:
        """The call that takes this one's place, to a function or to an intrinsic's base name.

        It has the flags and the operand bundles, so a site has one at most. Unless `attributes` are
        given it has those of the function, and of the result and the arguments that are the same.
        """
        old = self.old
        if isinstance(callee, str):
            callee = self.declared(callee, result or self.type, arguments)
        type = callee.value_type
        fields: dict[str, object] = {"flags": old["flags"] & ~(CALL_FAST_MATH | CALL_MUSTTAIL)}
        if self.fast_math and type.parts[0].scalar.code in FLOAT_BITS:
            fields["fast_math"] = self.fast_math
        attributes = attributes or self.kept_attributes(type.parts[0], arguments)
        if any(attributes.groups.values()):
            fields["attributes"] = attributes
        # Bundles are the records right before their call, so this one goes between them.
        for handle in self.bundles[:1]:
            self._anchor, self._after = handle, True
        new = self.add("call", function_type=type, callee=callee, arguments=arguments, **fields)
        self._anchor, self._after = old.handle, False
        assert isinstance(new, Call)
        return new

    def kept_attributes(self, result: Type, arguments: Sequence[Argument]) -> Attributes:
        old = self.old.attributes.groups
        if not old:
            return Attributes({})
        slots = {FUNCTION: FUNCTION, **({RESULT: RESULT} if result is self.type else {})}
        unclaimed = dict(enumerate(self.arguments))
        for index, argument in enumerate(arguments):
            source = next((at for at, value in unclaimed.items() if value is argument), None)
            if source is not None:
                del unclaimed[source]
                slots[parameter(index)] = parameter(source)
        return Attributes({slot: old[source] for slot, source in slots.items() if source in old})

    def finish(self, new: Value | None) -> None:
        if new is not None and any(new is built for built in reversed(self.built)):
            self.old.replace(new)
            return
        # A value that was there before keeps its own name and location.
        if new is not None and self.old.has_result:
            self.old.replace_uses(new)
        self.old.erase()


class Lowering(NamedTuple):
    after: str | None
    """For the report, such as `compares and selects`. None if the calls are only dropped."""
    build: Callable[[Site], Value | None]
    """Gives what takes the place of the call. It may raise `NoLowering`.

    It runs once for all calls that are alike, so `one_of_each` says what it may look at.
    """


def lower_all(
    module: Module,
    release: int,
    lowerings: Mapping[str, Lowering],
    wanted: Callable[[Function], bool] = bool,
) -> Findings:
    """Lowers those that the release lacks, by their base names in the latest release with them."""
    families: dict[str, list[Function]] = {}
    for function in lacking(module, release, tuple(lowerings)):
        if wanted(function) and (base := base_name(function)) and base in lowerings:
            families.setdefault(base, []).append(function)
    for base, functions in families.items():
        yield from lower(module, release, base, functions, lowerings[base])


def lower(
    module: Module,
    release: int,
    what: str,
    functions: Sequence[Function],
    lowering: Lowering,
    since: int | None = None,
) -> Findings:
    """Lowers each call and erases the declarations, or obstructs. Reports one count, for `what`.

    `since` is the oldest release that needs no lowering, where the table does not tell.
    """
    symbols, revision = module.symbols, module.revision
    names = {function: function.name for function in functions}
    oldest = {function: since or next_with(function, release) for function in functions}
    sites = list(module.bodies.call_sites(functions))
    # The older form may have the same name.
    symbols.rename({function: f"{name}.replaced" for function, name in names.items()})
    lowered, left = sum(len(handles) for _, handles in sites), set()
    for call, why in lower_sites(module, release, lowering, sites):
        assert call.callee
        lowered -= 1
        left.add(call.callee)
        construct = f"{names[call.callee]} {why}".rstrip()
        obstruct(module, "intrinsic", construct, call.caller, oldest[call.callee])
    symbols.erase(*(function for function in functions if function not in left))
    symbols.rename({f: names[f] for f in left if not symbols.with_names([names[f]])})
    refused(module).update(left)
    if module.revision != revision:
        yield change(None, f"calls to {what} ({lowered})", what, lowering.after)


def lower_sites(
    module: Module, release: int, lowering: Lowering, sites: Sites
) -> Iterator[tuple[Call, NoLowering]]:
    """Yields the calls that stay. The caller has to make an obstacle of each."""
    site = None
    calls = one_of_each(module, sites, was_blind=lambda: bool(site and site.is_blind))
    for call in calls:
        assert isinstance(call, Call)
        try:
            site = _site(call, release)
            site.finish(lowering.build(site))
        except NoLowering as why:
            yield call, why


def _site(call: Call, release: int) -> Site:
    if call.opcode != "call":
        raise NoLowering(f"in an {call.opcode}")
    if not call.callee or call["function_type"] is not call.callee.value_type:
        raise NoLowering("called with another type")
    return Site(call, release)


def refused(module: Module) -> set[Function]:
    """The intrinsics that are obstacles already, so that the check does not name them again."""
    found = module.views.setdefault(refused, set())
    assert isinstance(found, set)
    return found


def rename(module: Module, release: int, bases: Iterable[tuple[Function, str]]) -> Findings:
    """Gives each function the release's name for a base, if its type fits that intrinsic."""
    for function, base in bases:
        name = proper_name(function, release, base)
        if name is None or name == function.name:
            continue
        yield change(function, "name", function.name, name)
        other = next(iter(module.symbols.with_names([name])), None)
        if isinstance(other, Function) and other.value_type is function.value_type:
            for call in module.bodies.calls([function]):
                call.redirect(other)
            module.symbols.erase(function)
        else:
            module.symbols.rename({function: name})
