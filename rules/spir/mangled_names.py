from formats.ir import AttrKind, Function, Global, Module, Type, parameter
from formats.ir.body import debug_info
from formats.ir.tables.selection import having_letters
from formats.light import cached_property, lru_cache
from formats.mangling import PREFIXES, SIGNS, Dialect, ManglingError, Parameter, Renamer
from rules import Finding, Findings, Options, WarningKind, change, rule, warning
from rules.maps import AMDGPU, PRIVATE, AddressMap
from rules.spir import marker
from rules.spir.detect import detect
from rules.spir.host_names import HostNames
from rules.spir.marker import Fact
from rules.spir.move import ADDRESS_SPACES, MANGLED_NAMES, Move, between, destination
from rules.spir.names_in_text import NamesInText

_ROLES = {AttrKind.STRUCT_RET: "sret", AttrKind.BY_VAL: "byval", AttrKind.BYREF: "byval"}
# Before this, clang spells AMDGPU's generic space in OpenCL's names, as `U3AS0`.
_CLANG_OMITS_ZERO = 21

UNREAD_NAME = WarningKind("unread-name", "A mangled name cannot be read, and is kept.")

Signature = tuple[Parameter, ...] | None


@rule(MANGLED_NAMES, order=-1)
def mangled_names(module: Module, options: Options) -> Findings:
    """Moves the address spaces in mangled names along with those in the types.

    Before:

        declare float @_Z5fractfPf(float, ptr)
        declare float @_Z5fractfPU3AS4f(float, ptr addrspace(4))

    After:

        declare float @_Z5fractfPU3AS4f(float, ptr addrspace(4))
        declare float @_Z5fractfPf(float, ptr)

    Without it, a remapped module links against the wrong overloads. The new name depends only on
    the old name and the IR signature, so a declaration and its definition agree across modules.
    Comdats, debug `linkageName`s, string attributes, section names and metadata strings follow.
    Kernels, and the variables of HIP and SYCL, keep their names, since hosts look them up.

    Where the way back is not in the name, the marker records it. A name that may carry a space and
    cannot be parsed is kept, with a warning. Two symbols that would get one name are refused, as is
    assembly that names a renamed one.
    `--ignore mangled-names` keeps all names; the marker notes that, and a later run catches up.
    """
    target = destination(module, options)
    if target is None:
        return
    now = detect(module, options.from_map).map
    # Without the other rule the types stay, and names only catch up with them.
    target = target if options.runs(ADDRESS_SPACES) else now
    kept = marker.only(module, "names")
    source = now if kept is None else kept
    # Only AMDGPU's names have two spellings, and only a target chooses between them.
    reader = options.target if target == AMDGPU and options.runs(ADDRESS_SPACES) else None
    writes_zero = reader is not None and reader.llvm < _CLANG_OMITS_ZERO
    if source != target or (reader and not HostNames(module, now.number(PRIVATE)).is_cxx):
        names = _Names(module, now, source, target, writes_zero)
        yield from names.rename()
        yield from marker.write(module, "name", names.exceptions)
        if names.renamed_any or source != target:
            wrote_zero = writes_zero and names.renamed_any
            yield from marker.write(module, "zero", [Fact("zero", target)] * wrote_zero)
    yield from marker.write(module, "names", [])


def record_kept_names(module: Module, options: Options, move: Move) -> Findings:
    """When the types move and this rule does not run, notes which map the names are in."""
    if options.runs(MANGLED_NAMES):
        return
    kept = marker.only(module, "names")
    kept = move.source if kept is None else kept
    may_change = _renamer(kept, move.target).may_change
    behind = any(may_change(symbol.name) for symbol in module.symbols)
    yield from marker.write(module, "names", [Fact("names", kept)] if behind else [])


@lru_cache(maxsize=8)
def _renamer(
    source: AddressMap, target: AddressMap, writes_zero: bool = False, respells_zero: bool = False
) -> Renamer:
    """It remembers what it has worked out, and the modules of a batch call the same builtins."""
    move = between(source, target)
    return Renamer(move.before, move.after, writes_zero, respells_zero)


class Signatures:
    """The IR parameters of a module's functions. Its types and attributes have to stay."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._known: dict[tuple[Type, int], Signature] = {}

    def of(self, symbol: Global) -> Signature:
        key = symbol.value_type, symbol.attribute_list
        if key not in self._known:
            self._known[key] = self._read_parameters(symbol)
        return self._known[key]

    def _read_parameters(self, symbol: Global) -> Signature:
        type = symbol.value_type
        if not type.is_function:
            return None
        spaces = [part.space for part in type.parts[1:]]
        roles: dict[int, str] = {}
        if isinstance(symbol, Function) and symbol.attribute_list in self._with_roles:
            roles = {
                slot: role for key, role in _ROLES.items() for slot in symbol.attributes.slots(key)
            }
        return tuple(
            [Parameter(space, roles.get(parameter(i), "")) for i, space in enumerate(spaces)]
        )

    @cached_property
    def _with_roles(self) -> set[int]:
        return self._module.attributes.lists_with(_ROLES, on_parameters=True)


class _Names:
    """Takes names from `source` to `target`, in a module whose types are in `now`."""

    def __init__(
        self,
        module: Module,
        now: AddressMap,
        source: AddressMap,
        target: AddressMap,
        writes_zero: bool,
    ) -> None:
        self._module, self._now, self._source, self._target = module, now, source, target
        self._forward = _renamer(source, target, writes_zero, source == target)
        self._zero_is_written_in = marker.only(module, "zero")
        self._host_names = HostNames(module, now.number(PRIVATE))
        self._signatures = Signatures(module)
        self._known = {fact.spellings[1]: fact for fact in marker.read(module, "name")}
        self._renamed: dict[str, str] = {}
        self._warnings: list[Finding] = []
        self.exceptions: list[Fact] = []

    @property
    def renamed_any(self) -> bool:
        return any(old != new for old, new in self._renamed.items())

    def rename(self) -> Findings:
        may_change, known = self._forward.may_change, self._known
        mangled = self._module.symbols.with_prefix(PREFIXES)
        suspects = mangled if known else having_letters(mangled, SIGNS)
        symbols = [s for s in suspects if may_change(s.name) or s.name in known]
        names = {s: new for s in symbols if (new := self._new_name(s.name, s)) != s.name}
        changes = [change(symbol, "name", symbol.name, new) for symbol, new in names.items()]
        count = debug_info.rename_linkage_names(
            self._module.bodies, lambda name: self._new_name(name, None)
        )
        renames = {symbol.name: new for symbol, new in names.items()}
        in_text = NamesInText(self._module, renames)
        self._warnings += in_text.check_assembly(self._forward.may_change)
        changes += in_text.follow()
        self._module.symbols.rename(names)
        yield from changes
        aliases = [
            fact._replace(spellings=(renames.get(fact.spellings[0], fact.spellings[0]),))
            for fact in marker.read(self._module, "alias")
        ]
        yield from marker.write(self._module, "alias", aliases)
        if count:
            what = f"linkageNames in debug info ({count})"
            yield change(None, what, str(self._source), str(self._target))
        yield from self._warnings

    def _new_name(self, name: str, symbol: Global | None) -> str:
        if name not in self._renamed:
            self._renamed[name] = self._work_out(name, symbol)
        return self._renamed[name]

    def _work_out(self, name: str, symbol: Global | None) -> str:
        fact = self._known.get(name)
        if fact and fact.map == self._target:
            return fact.spellings[0]
        if fact and self._source == self._target and fact.spellings[0] == name:
            self.exceptions.append(fact)
            return name  # It shows no space in any map, so it is not OpenCL's.
        if symbol is not None and symbol in self._host_names:
            return name
        try:
            new = self._rename(self._forward, name, symbol, self._source)
        except ManglingError as error:
            message = f"this name may carry an address space, and is kept: {error.cause}"
            self._warnings.append(warning(name, message, UNREAD_NAME))
            new = name  # It may yet fit the moved types, and then the way back would change it.
        origin, original = (fact.map, fact.spellings[0]) if fact else (self._source, name)
        if origin != self._target and self._back(new, symbol, origin) != original:
            self.exceptions.append(Fact("name", origin, (original, new)))
        return new

    def _back(self, name: str, symbol: Global | None, origin: AddressMap) -> str | None:
        way_back = _renamer(self._target, origin, origin == self._zero_is_written_in)
        try:
            return self._rename(way_back, name, symbol, self._target)
        except ManglingError:
            return None

    def _rename(
        self, renamer: Renamer, name: str, symbol: Global | None, in_map: AddressMap
    ) -> str:
        host_names = self._host_names
        if symbol is not None:
            # A variable has no signature that would tell its dialect.
            is_cxx = host_names.is_single_source_variable(symbol)
            signature = self._signature(symbol, in_map)
            return renamer.rename(name, signature, Dialect.CXX if is_cxx else None)
        # Nothing links to an inlined function, so the module's language may tell its dialect.
        is_opencl = self._module.metadata.named("opencl.ocl.version") and not host_names.is_cxx
        return renamer.rename(name, None, None if is_opencl else Dialect.CXX)

    def _signature(self, symbol: Global, in_map: AddressMap) -> Signature:
        """The IR parameters as they would be in a map."""
        parameters = self._signatures.of(symbol)
        if parameters is None or in_map == self._now:
            return parameters
        return _moved(parameters, self._now, in_map)


@lru_cache(maxsize=1024)
def _moved(parameters: tuple[Parameter, ...], source: AddressMap, target: AddressMap) -> Signature:
    move = between(source, target)
    return tuple([p if p.space is None else Parameter(move(p.space), p.role) for p in parameters])
