"""One module. Each part is decoded when it is first asked for."""

from __future__ import annotations

from formats.errors import FormatError, Refusal
from formats.ir.body.bodies import Bodies
from formats.ir.schema import CallingConv, Linkage
from formats.ir.schema.fields import OLDEST_LLVM
from formats.ir.tables.block import ModuleBlock, llvm_of_zig
from formats.ir.tables.constants import Constants
from formats.ir.tables.globals import Alias, Function, Global, strip_aliases
from formats.ir.tables.metadata import ModuleMetadata
from formats.ir.tables.symbols import Symbols
from formats.ir.tables.types import Type
from formats.ir.tables.values import NEW, Value
from formats.light import (
    TYPE_CHECKING,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Mapping,
    TypeVar,
    cached_property,
)

if TYPE_CHECKING:
    from formats.ir.body.body import Body, Call

_V = TypeVar("_V", bound=Value)
_NVPTX_LAYOUT = "v16:16-v32:32-n16:32:64"
# The other ways in which a triple may spell each backend.
_SPELLINGS = {
    "x86_64": "amd64 x86_64h x86_64_lfi",
    "i386": "i486 i586 i686 i786 i886 i986",
    "aarch64": "arm64 arm64e arm64ec aarch64_lfi",
    "aarch64_32": "arm64_32",
    "powerpc": "ppc ppc32",
    "powerpcle": "ppcle ppc32le",
    "powerpc64": "ppc64 ppu",
    "powerpc64le": "ppc64le",
    "s390x": "systemz",
}
_BACKENDS = {other: name for name, others in _SPELLINGS.items() for other in others.split()}


class Module(ModuleBlock):
    @cached_property
    def format(self) -> float:
        """The LLVM release that it was written for, such as 3.8 or 19.

        Zig writes older records than its code is meant for, so it counts as its own LLVM's.
        """
        return max(self._release_needed, llvm_of_zig(self.producer))

    @cached_property
    def _release_needed(self) -> float:
        """For a producer that is not LLVM, the oldest release that has all of its records."""
        if self.stated_release is not None:
            return self.stated_release
        if not self.producer or not self.has_ir:
            return 5 if self.version >= 2 else OLDEST_LLVM
        from formats.ir.body.release import release_needed

        return release_needed(self.bodies)

    @cached_property
    def llvm(self) -> int:
        """The major release that the producer was, or needs. It may be set where that is known."""
        return int(self._release_needed)

    @property
    def backend(self) -> str:
        """The triple's architecture, in LLVM's own spelling: `amd64` is `x86_64`.

        Without one, as from Triton, it is the GPU that the code shows.
        """
        name = self.architecture
        return self._evident_gpu if name in ("", "unknown") else _BACKENDS.get(name, name)

    @cached_property
    def _evident_gpu(self) -> str:
        symbols = self.symbols
        kernels = symbols.with_convention(CallingConv.AMDGPU_KERNEL)
        if kernels or symbols.with_prefix("llvm.amdgcn."):
            return "amdgcn"
        is_nvptx = (
            symbols.with_convention(CallingConv.PTX_KERNEL)
            or symbols.with_prefix(("llvm.nvvm.", "__nv_"))
            or self.metadata.named("nvvm.annotations")
            or _NVPTX_LAYOUT in self.layout.string
        )
        return "" if not is_nvptx else "nvptx" if "p:32:32" in self.layout.parts else "nvptx64"

    def name_release(self, release: int) -> None:
        super().name_release(release)
        self.format = self._release_needed = release

    @cached_property
    def views(self) -> dict[object, object]:
        """For a rule's own view of the module, kept from one rule to the next."""
        return {}

    @cached_property
    def symbols(self) -> Symbols:
        return Symbols(self)

    @cached_property
    def constants(self) -> Constants:
        return Constants(self, len(self.symbols.original))

    @cached_property
    def metadata(self) -> ModuleMetadata:
        return ModuleMetadata(self, lambda: self.constants)

    @cached_property
    def bodies(self) -> Bodies:
        return Bodies(self, self.symbols, self.constants, self.metadata)

    def value(self, id: int) -> Value:
        symbols = self.symbols.original
        if id < len(symbols):
            return symbols[id]
        if id < self.constants.end:
            return self.constants.at(id - len(symbols))
        if NEW <= id < NEW + len(self.added_values):
            return self.added_values[id - NEW]
        raise FormatError(f"value {id} is not defined", self.block.start)

    def define(self, name: str, type: Type) -> Body:
        """Adds a function whose body is one `unreachable`. The module must already have a body."""
        bodies, function = self.bodies, self.symbols.declare(name, type)
        if function.id < NEW or not function.is_declaration:
            raise Refusal(f"cannot define {function}: the name is taken")
        self.symbols.make_definition(function)
        return bodies.add(function)

    def address_taken(self, functions: Collection[_V]) -> set[_V]:
        """Those that something could call through a pointer. Of constants, those that are used."""
        from formats.ir.body.uses import address_taken

        return address_taken(self.bodies, functions)

    def kept_inside(self, functions: Iterable[Function]) -> set[Function]:
        """Those that only this module's direct calls can reach."""
        own = {function for function in functions if function.linkage in Linkage.LOCAL}
        if own:
            aliases = (a for a in self.symbols.aliases if a.linkage not in Linkage.LOCAL)
            own.difference_update(strip_aliases(alias.target) for alias in aliases)
        return own - self.address_taken(own)

    def move_global(self, symbol: Global, space: int) -> None:
        """Moves a global to another address space. Its users get a cast to the type that it had."""
        old = symbol.type
        symbol.move_to(space)
        if symbol.space != space:
            raise ValueError(f"before LLVM 8, {symbol} can only be in the layout's address space")
        self._keep_types_for_users({symbol: old})

    def set_signature(self, function: Function, type: Type) -> list[Call]:
        """Gives a function another type. Returns its calls, which the caller has to replace.

        Its arguments stay the same objects from the first on, and take the new types. Its `ret`s
        and attributes stay as they are.
        """
        return self.set_signatures({function: type})

    def set_signatures(self, types: Mapping[Function, Type]) -> list[Call]:
        """The same for many, at the cost of one."""
        # Before LLVM 3.7 a call can only be decoded while its callee has the old type.
        calls = self.bodies.calls(types)
        for call in calls:
            call.body.edit()
        for function, type in types.items():
            if not function.is_declaration:
                self.bodies[function].edit().set_arguments([part.id for part in type.parts[1:]])
        self.set_types(types)
        return calls

    def set_types(self, types: Mapping[Function, Type]) -> None:
        """Changes the functions alone, and casts their addresses. Bodies and calls stay."""
        old: dict[Global, Type] = {function: function.type for function in types}
        for function, type in types.items():
            function.value_type = type
        self._keep_types_for_users(old)

    def _keep_types_for_users(self, old: Mapping[Global, Type]) -> None:
        if changed := [symbol for symbol, type in old.items() if symbol.type is not type]:
            self.cast_uses(changed, old.__getitem__, keep_aliases=False)

    def cast_uses(
        self,
        symbols: Collection[Global],
        expected: Callable[[Global], Type],
        keep_aliases: bool = True,
        keep_accesses: bool = False,
    ) -> set[Global]:
        """Casts each global to the type that its users expect, and returns those that needed it.

        Calls to it stay direct, and metadata names it with its new type. With `keep_aliases`, it is
        the caller that moves or mends the aliases of it. With `keep_accesses`, loads and stores
        stay direct too.
        """
        from formats.ir.body.uses import cast_uses

        return cast_uses(self.bodies, symbols, expected, keep_aliases, keep_accesses)

    def erase_aliases(self, aliases: Collection[Alias]) -> None:
        """Their users get what they name instead."""
        from formats.ir.body.uses import bypass_aliases

        if aliases:
            bypass_aliases(self.bodies, aliases)
            self.symbols.erase_aliases(aliases)

    def users_of_types(self, ids: Collection[int]) -> Iterator[tuple[Global | None, int]]:
        """Each of these types, with each global or body that uses it, or with None if none does."""
        from formats.ir.body.passes import TypeSearch

        search, found = TypeSearch(self.types.table, ids), set()
        for owner, used in search.users(self.bodies.all_arenas(only_globals=True) if ids else ()):
            found.update(used)
            yield from ((self.bodies.global_of(owner), id) for id in used)
        yield from ((None, id) for id in sorted(set(ids) - found))

    def is_referred_to(self, symbols: Collection[Global]) -> bool:
        return any(self.referred_to(symbols))

    def referred_to(self, symbols: Collection[Global]) -> Iterator[Value]:
        """Each, as often as anything but a direct call has it as an operand. Metadata counts."""
        from formats.ir.body.uses import uses_of

        uses = uses_of(self.bodies, symbols, callees=False)
        return (use.value for use in uses if use.kind != "callee")
