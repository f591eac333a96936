"""What to migrate to, spelled as on the command line."""

from formats.ir import Module
from formats.light import Iterable, cache, cached_property
from rules import idle, maps, targets
from rules.finding import Finding
from rules.registry import built_in, warning_kinds
from rules.rule import Rule

IMAGE_FORMS = ("both", "attribute", "annotation", "enum")


class Options:
    """Raises ValueError for a name that is not known."""

    def __init__(
        self,
        *,
        target: str | None = None,
        address_map: str | None = None,
        from_map: str | None = None,
        image_form: str = "both",
        select: Iterable[str] = (),
        ignore: Iterable[str] = (),
        plugins: Iterable[Rule] = (),
        verify: bool = False,
        strict: bool = False,
        verify_with: Iterable[str] = (),
        keep_format: bool = False,
        kernel: Iterable[str] = (),
    ) -> None:
        self.target = None if target is None else targets.parse(target)
        self.address_map = None if address_map is None else maps.parse(address_map)
        # Flat code is taken to private-zero first, and that is the map that later rules see.
        self.flat = from_map is not None and from_map.strip().lower() == maps.FLAT
        self.from_map = maps.PRIVATE_ZERO if self.flat else None
        if from_map is not None and not self.flat:
            self.from_map = maps.parse(from_map)
        self.kernel = frozenset(_words(kernel))
        if "" in self.kernel:
            raise ValueError("--kernel needs a function's name")
        self.image_form = image_form.strip().lower()
        if self.image_form not in IMAGE_FORMS:
            raise ValueError(f"'{image_form}' is no image form: use {', '.join(IMAGE_FORMS)}")
        self.verify = verify
        self.verify_with = [_command(command) for command in _words(verify_with)]
        self.strict = strict
        self.keep_format = keep_format

        self.ignored: set[str] = set()
        self._chosen: set[str] | None = None
        self._by_idle: dict[idle.Names, list[Rule]] = {}
        select, ignore, plugins = _words(select), _words(ignore), list(plugins)
        if select or ignore or plugins:
            known = _by_name(built_in(), plugins)
            kinds = [kind.name for kind in warning_kinds()]
            self.ignored = _names(ignore, [*known, *kinds], "rule or warning")
            chosen = (_names(select, [*known], "rule") or known.keys()) - self.ignored
            self.rules = self.active = [rule for name, rule in known.items() if name in chosen]
            self._chosen = {rule.name for rule in self.rules}

    @cached_property
    def rules(self) -> list[Rule]:
        """Those that are chosen, in the order in which they run."""
        return [*_by_name(built_in()).values()]

    @cached_property
    def active(self) -> list[Rule]:
        """The same, though it may leave out rules that have nothing to do."""
        return _built_in(idle.for_options(self))

    def rules_for(self, module: Module) -> list[Rule]:
        """The same again, without those that have nothing to do for this module."""
        if self._chosen is not None:
            return self.active
        others = idle.for_module(module, self)
        if others not in self._by_idle:
            self._by_idle[others] = _built_in((*idle.for_options(self), *others))
        return self._by_idle[others]

    @property
    def may_downgrade(self) -> bool:
        return self.target is not None and self.target.is_promise and not self.keep_format

    @property
    def keeps_promise(self) -> bool:
        """Whether a module is made to load in the target, or else refused."""
        return self.may_downgrade and self.runs("downgrade-format")

    def runs(self, name: str) -> bool:
        """False if `--select` or `--ignore` leaves the rule out."""
        return self._chosen is None or name in self._chosen

    def reported(self, findings: Iterable[Finding]) -> list[Finding]:
        """All but the warnings that `--ignore` names."""
        return [f for f in findings if f.kind != "warning" or f.warning_name not in self.ignored]


def _command(line: str) -> list[str]:
    import shlex

    try:
        words = shlex.split(line)
    except ValueError as error:
        raise ValueError(f"--verify-with {line}: {str(error).lower()}") from None
    if not any("{}" in word for word in words[1:]):
        raise ValueError(f"--verify-with '{line}' needs {{}} where the module's path goes")
    for word in sorted({"|", "||", "&&", ";", "<", ">", "2>&1"}.intersection(line.split())):
        if word in words:
            raise ValueError(f"--verify-with runs no shell, so '{word}' has no effect: use sh -c")
    return words


@cache
def _built_in(without: tuple[str, ...]) -> list[Rule]:
    return [*_by_name(built_in(*without)).values()]


def _by_name(ours: Iterable[Rule], plugins: Iterable[Rule] = ()) -> dict[str, Rule]:
    known: dict[str, Rule] = {}
    ours = sorted(ours, key=lambda rule: (rule.order, rule.name))
    for rule in sorted([*ours, *plugins], key=lambda rule: rule.order):
        if known.setdefault(rule.name.lower(), rule) is not rule:
            raise ValueError(f"there are two rules named '{rule.name}'")
    return known


def _words(words: Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def _names(words: Iterable[str], known: list[str], what: str) -> set[str]:
    names = {name.strip().lower() for word in words for name in word.split(",")}
    for name in sorted(names.difference(known)):
        raise ValueError(f"'{name}' is no {what}: use {', '.join(known)}")
    return names
