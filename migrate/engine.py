"""Runs the rules over every module in some bytes. `audit` and `upgrade` both come through here."""

import gc

from formats import containers
from formats.containers import Rewritten
from formats.errors import BcmigrateError, Crash, FormatError, Refusal
from formats.ir import BitcodeFile, Module
from formats.ir.file import Pieces, joined
from formats.light import TYPE_CHECKING, Callable, Iterable, Mapping, NamedTuple, Sequence, partial
from formats.text import encode
from migrate import text
from migrate.rule_run import Run
from rules import Finding, Options, Rule, WarningKind, change, note, warning
from rules.finding import any_change
from rules.general import file_warnings
from rules.registry import is_downgrade

if TYPE_CHECKING:
    from formats.ir.write.batches import Share

THIN_ARCHIVE = (
    "a thin archive's members are other files: upgrade it --in-place, or make a regular one"
)
_HOST_NOTE = "the host's native code beside the device bitcode is left as it was"
_TEXT_NOTE = "textual IR goes through llvmlite, so a changed file comes out in LLVM 22's dialect"
_NOT_DOWNGRADED = (
    "text is not downgraded, since it can only be written in LLVM 22's dialect: "
    "name the output .bc to get bitcode that {} loads"
)


class ModuleInfo(NamedTuple):
    member: str
    producer: str
    """As the module states it, such as `LLVM14.0.6`. Modules from before LLVM 3.8 state none."""
    triple: str


class Edit(NamedTuple):
    """A module before and after, each as a bitcode file of its own."""

    member: str
    before: bytes
    after: bytes


class Result(NamedTuple):
    data: bytes
    findings: tuple[Finding, ...]
    modules: tuple[ModuleInfo, ...]

    @property
    def changed(self) -> bool:
        return any_change(self.findings)

    @property
    def needs_llvm(self) -> int | None:
        """The oldest LLVM that reads the result, where that has risen."""
        return needs_llvm(self.findings)


def needs_llvm(findings: Iterable[Finding]) -> int | None:
    return max((f.needs_llvm for f in findings if f.needs_llvm), default=None)


def upgrade(data: bytes, options: Options | None = None, *, as_bitcode: bool = False) -> Result:
    """Migrates bitcode, a container of it, or textual IR, which stays text unless `as_bitcode`.

    Raises `FormatError` for damaged bytes, and `Refusal` for what cannot be migrated faithfully.
    """
    return Migration(options or Options()).run(bytes(data), as_bitcode=as_bitcode)


def audit(
    data: bytes, options: Options | None = None, *, as_bitcode: bool = False
) -> tuple[Finding, ...]:
    """The findings of `upgrade`."""
    return upgrade(data, options, as_bitcode=as_bitcode).findings


class Migration:
    """The visitor for one input. After an error it still holds what it had found."""

    is_thin = False

    def __init__(self, options: Options) -> None:
        self.options = options
        # Set it to run these instead of the options' own.
        self.rules: list[Rule] | None = None
        # A thin archive's changed members wait here, so that none is written unless all can be.
        self.other_files: dict[str, bytes] = {}
        self.findings: list[Finding] = []
        self.modules: list[ModuleInfo] = []
        self._runs: list[Run] = []
        self.from_text = self.to_text = False
        # The names of `--kernel` that were found. Another input may have the others.
        self.kernels: set[str] = set()
        self.is_only_input = True
        # Set it to a list to have the modules of each changed bitcode file kept.
        self.edits: list[Edit] | None = None
        # Set it to let other processes encode some bodies of a large module.
        self.share: Share | None = None

    def run(self, data: bytes, is_text: bool = False, as_bitcode: bool = False) -> Result:
        if containers.identify(data[: containers.HEAD_BYTES]):
            data = containers.rewrite(data, self).data
        elif not data or data.isspace():
            raise FormatError("the file is empty", 0)
        elif method := containers.compression(data):
            raise FormatError(f"this is compressed with {method}: decompress it first", 0)
        elif is_text or text.looks_like_ir(data):
            data = self._text_to_bitcode(data) if as_bitcode else self._text(data)
        else:
            raise FormatError("this is neither LLVM bitcode nor a container of it", 0)
        return self.result(data)

    def result(self, data: bytes) -> Result:
        findings = list(self.findings)
        if self.options.kernel and self.is_only_input:
            from rules.spir.entry_points import UNKNOWN_KERNEL, unknown_kernels

            unknown = unknown_kernels(self.options, self.kernels)
            findings += [warning(None, message, UNKNOWN_KERNEL) for message in unknown]
        findings = self.options.reported(findings)
        if self.options.strict and (found := [f for f in findings if f.kind == "warning"]):
            raise Refusal(f"--strict, and {len(found)} warning(s), the first: {found[0].message}")
        return Result(data, tuple(findings), tuple(self.modules))

    def _text(self, data: bytes) -> bytes:
        self.from_text = self.to_text = True
        self.findings.append(note(_TEXT_NOTE))
        if self.options.target and text.is_too_new(self.options):
            # LLVM 22 would undo a downgrade as it loaded the result to print it.
            self.rules = [rule for rule in self.options.active if not is_downgrade(rule)]
            self.warn(
                "", _NOT_DOWNGRADED.format(self.options.target.name), file_warnings.TEXT_DIALECT
            )
        before = text.assemble(data)
        bitcode = self.bitcode(before.data, "").data
        if bitcode is not before.data:
            changed = {finding.rule for finding in self.findings if finding.kind == "change"}
            if self.options.image_form == "enum" and "nvvm-images" in changed:
                raise Refusal("LLVM 22's text cannot spell --image-form enum: migrate bitcode")
            after = text.disassemble(bitcode)
            self._warn_of_losses(data, before.stripped or after.stripped)
            data = after.data
        if self.options.verify_with:
            from migrate import verify

            verify.with_readers(self.options.verify_with, data, "module.ll")
        return data

    def _text_to_bitcode(self, data: bytes) -> bytes:
        self.from_text = True
        assembled = text.assemble(data)
        self.findings.append(change(None, "form", "textual IR", "bitcode"))
        self._warn_of_losses(data, assembled.stripped)
        return self.bitcode(assembled.data, "").data

    def _warn_of_losses(self, source: bytes, why_stripped: str | None) -> None:
        if why_stripped:
            message = f"the debug info is lost, since LLVM 22 strips it: {why_stripped}"
            self.warn("", message, file_warnings.LOST_DEBUG_INFO)
        if text.has_summary(source):
            self.warn("", "the ThinLTO summary is lost", file_warnings.LOST_SUMMARY)

    def bitcode(self, data: bytes, member: str) -> Rewritten:
        if self.modules and not gc.isenabled():
            gc.collect(0)  # Frees the previous member, whose objects form cycles.
        file = BitcodeFile(data)
        modules = by_place(file, member)
        for module in file.modules if self.from_text else ():
            module.llvm = text.version(module)
        result, places = joined(self.migrate(file, modules)), list(modules)
        renames = {
            linker_name(module, old): linker_name(module, new)
            for module in file.modules
            if module.revision
            for old, new in module.symbols.renames.items()
        }
        if self.options.verify or self.options.verify_with:
            self._verify(data, result, places)
        if self.edits is not None and result is not data:
            self.edits += _edits(data, result, places)
        return Rewritten(result, renames)

    def migrate(self, file: BitcodeFile, modules: Mapping[str, Module]) -> Pieces:
        """Runs the rules on some of a file's modules, given by their places, and writes it."""
        try:
            for place, module in modules.items():
                self.modules.append(ModuleInfo(place, module.producer, module.triple))
                if module.has_ir:
                    _in_module(module, place, partial(self._run_rules, file, module, place))
            result = file.pieces(self.share)
            for run in self._runs:
                if run.waits:
                    _in_module(run.module, run.member, run.go_on)
        finally:
            found = [finding for run in self._runs for finding in run.findings]
            self.findings += found
            self._runs = []
        return result if any_change(found) else [file.data]

    def _run_rules(self, file: BitcodeFile, module: Module, member: str) -> None:
        try:
            self.module(module, member)
        except Crash as crash:
            from migrate import verify

            # Rules take the IR to be valid, as LLVM's own passes do.
            if fault := verify.why_invalid(file, module):
                raise FormatError(f"{fault} ({crash.cause})") from crash
            raise

    def module(self, module: Module, member: str) -> None:
        if self.options.kernel:
            from rules.spir.entry_points import named_kernels

            self.kernels.update(function.name for function in named_kernels(module, self.options))
        for rule in self.options.rules_for(module) if self.rules is None else self.rules:
            self._runs.append(run := Run(rule, module, member, self.options))
            run.go_on()

    def _verify(self, before: bytes, after: bytes, places: list[str]) -> None:
        from migrate import verify

        for place, old, new in _edits(before, after, places):
            try:
                if self.options.verify and (fault := verify.with_llvm(old, new)):
                    self.warn(place, f"cannot verify: {fault}", file_warnings.CANNOT_VERIFY)
                if not self.to_text:
                    whole = after if len(places) == 1 else new
                    verify.with_readers(self.options.verify_with, whole, "module.bc")
            except Refusal as refusal:
                refusal.member = place
                raise

    def external(
        self, path: str, member: str, size: int, listed: Sequence[bytes]
    ) -> Rewritten | None:
        raise Refusal(THIN_ARCHIVE)

    def warn(self, member: str, message: str, kind: WarningKind) -> None:
        self.findings.append(warning(None, message, kind)._replace(member=member))

    def native(self, member: str, host: bool) -> None:
        if host:
            self.findings.append(note(_HOST_NOTE)._replace(member=member))
        else:
            message = "native code beside the bitcode is left as it was"
            self.warn(member, message, file_warnings.NATIVE_CODE)

    def trailing(self, member: str, size: int) -> None:
        message = f"LLVM rejects the {size} trailing byte(s) after the bitcode; they are kept"
        self.warn(member, message, file_warnings.TRAILING_BYTES)

    def unsupported(self, member: str, kind: str) -> None:
        message = f"{kind} is recognised, but cannot be rewritten; it is left as it is"
        self.warn(member, message, file_warnings.UNSUPPORTED_CONTAINER)

    def foreign(self, member: str) -> None:
        """A member without bitcode, such as a native object, is normal and gets no finding."""


def by_place(file: BitcodeFile, member: str) -> dict[str, Module]:
    if len(file.modules) == 1:
        return {member: file.modules[0]}
    return {f"{member}[module {i}]": module for i, module in enumerate(file.modules)}


def _in_module(module: Module, member: str, work: Callable[[], None]) -> None:
    """An error is told where it is."""
    try:
        work()
    except BcmigrateError as error:
        error.member = member
        if isinstance(error, FormatError) and error.offset is None:
            error.offset = module.block.start
        raise


def _edits(before: bytes, after: bytes, places: list[str]) -> list[Edit]:
    old, new = BitcodeFile(before), BitcodeFile(after)
    return [
        Edit(place, old.alone(old_module), new.alone(module))
        for old_module, module, place in zip(old.modules, new.modules, places, strict=True)
        if module.has_ir
    ]


def linker_name(module: Module, name: str) -> bytes:
    """A leading \\1 keeps a name from getting the target's prefix."""
    return encode(name[1:] if name.startswith("\1") else module.layout.symbol_prefix + name)
