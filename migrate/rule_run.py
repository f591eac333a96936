"""One rule's run on one module."""

from formats.errors import BcmigrateError, Crash, Refusal
from formats.ir import Module
from formats.light import Iterator
from rules import Finding, Options, Rule
from rules.finding import UNTIL_WRITTEN, any_change, placed


class Run:
    def __init__(self, rule: Rule, module: Module, member: str, options: Options) -> None:
        self._rule, self.module, self.member, self._options = rule, module, member, options
        self._rest: Iterator[Finding] | None = None
        self.waits = False
        self.findings: list[Finding] = []

    def go_on(self) -> None:
        """Up to the rule's end, or to where it waits for the module to be written."""
        module, name, revision = self.module, self._rule.name, self.module.revision
        found, self.waits = [], False
        try:
            if self._rest is None:
                self._rest = iter(self._rule.apply(module, self._options))
            for finding in self._rest:
                if finding is UNTIL_WRITTEN:
                    self.waits = True
                    break
                found.append(finding)
        except (BcmigrateError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            raise Crash(f"the rule {name} crashed: {error!r}") from error
        if module.revision != revision and not self.waits and not any_change(found):
            raise Refusal(f"the rule {name} edited the module without reporting a change")
        # Each goes as its copy is made, since there may be many.
        for at, finding in enumerate(found):
            needs = finding.needs_llvm
            risen = needs if needs and needs > module.llvm else None
            found[at] = placed(finding, risen, name, self.member)
        self.findings += found
