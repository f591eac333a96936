"""A module's function bodies. Each stays bytes until it is asked for, and is then shared."""

from __future__ import annotations

from itertools import chain, product, repeat

from formats.bitstream import Block, Record, Writer, read_blocks
from formats.bitstream.abbrev import Operands
from formats.errors import FormatError
from formats.ir.body.index import Index
from formats.ir.schema import AttachmentCode, BlockId, Cast, CstCode, FuncCode
from formats.ir.schema.blocks import WITH_IDS
from formats.ir.schema.constants import COMPOSED
from formats.ir.schema.fields import equals
from formats.ir.schema.instructions import CALLS
from formats.ir.tables.attributes import Key
from formats.ir.tables.block import ModuleBlock
from formats.ir.tables.constants import POINTER_CASTS, Constant, Constants
from formats.ir.tables.globals import Function, Global, Variable, strip_aliases
from formats.ir.tables.metadata import ModuleMetadata
from formats.ir.tables.symbols import Symbols
from formats.light import (
    TYPE_CHECKING,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Sequence,
    attrgetter,
    cache,
    cached_property,
    partial,
    ref,
)

# Most runs decode no body, so that code loads when it is needed.
if TYPE_CHECKING:
    from formats.ir.body.arena import Arena, ModuleValues
    from formats.ir.body.body import Body, Call, Instruction
    from formats.ir.body.decode import Decoder
    from formats.ir.body.edits import Edit
    from formats.ir.body.own_metadata import Rewritten
    from formats.ir.body.parts import Parts
    from formats.ir.body.passes import Pass
    from formats.ir.body.reshape import Reshape

_LARGE_BYTES = 1 << 17
_COMPOSED = sum(1 << code for code in COMPOSED)


def _is_large(block: Block) -> bool:
    return bool(block.end - block.start > _LARGE_BYTES)


def _is_one_of(functions: set[Function], body: Body, id: int) -> bool:
    return strip_aliases(body.value(id)) in functions


def _search(edits: Sequence[Edit]) -> Reshape:
    from formats.ir.body.reshape import Reshape

    return Reshape(lambda shape: [(edit, None, False) for edit in edits if edit.shape is shape])


class Bodies:
    """A body is given by its place: its index in `blocks` and in `functions`."""

    def __init__(
        self, module: ModuleBlock, symbols: Symbols, constants: Constants, metadata: ModuleMetadata
    ) -> None:
        self.module = module
        self.symbols = symbols
        self.constants = constants
        self.metadata = metadata
        self.blocks = module.find_blocks(BlockId.FUNCTION)
        self.functions = symbols.definitions()
        if len(self.blocks) != len(self.functions):
            cause = f"{len(self.functions)} functions are defined, with {len(self.blocks)} bodies"
            raise FormatError(cause, module.block.start)
        self._added: dict[Function, int] = {}
        self.edited: dict[int, Body] = {}
        # A body that nothing holds, and that was not edited, is freed.
        self._decoded: dict[int, ref[Body]] = {}
        # The last large body is kept, since the next rule would have to decode it again.
        self._large: Body | None = None
        # Edits to the metadata of bodies that are still bytes. Decoding applies them.
        self.rewritten: Rewritten = {}
        self.function_types = Operands()
        symbols.stated_types(self.functions, self.function_types)
        self._retypings, self._generation, self._added_values = -1, 0, 0
        # What edits have added, as `Editor` lists it.
        self._news: dict[object, set[int]] = {}
        self.passes: list[Pass] = []
        self._with_usual_allocas: set[int] = set()
        self._with_calls: Index | None = None
        self._parts: tuple[int, Parts] | None = None

    @cached_property
    def index(self) -> Index:
        """It knows nothing of callees and attribute lists, which take longer to find."""
        return self._with_calls or self._scan(False)

    @property
    def call_index(self) -> Index:
        self._with_calls = self._with_calls or self._scan(True)
        return self._with_calls

    def _scan(self, follows_calls: bool) -> Index:
        table, relative, end = self.module.types.table, self.module.version >= 1, self.constants.end
        bodies = self.blocks, self.function_types
        return Index(*bodies, table, end, relative, follows_calls)

    def _place(self, function: Function) -> int:
        """Those that were read are in the order of their ids."""
        from bisect import bisect_left

        read = len(self.functions) - len(self._added)
        place = bisect_left(self.functions, function.id, hi=read, key=attrgetter("id"))
        is_read = place < read and self.functions[place] is function
        return place if is_read else self._added[function]

    @cached_property
    def _values(self) -> ModuleValues:
        from formats.ir.body.arena import ModuleValues

        return ModuleValues(self.module, len(self.symbols.original), self.constants.scanned)

    @cached_property
    def _decoder(self) -> Decoder:
        from formats.ir.body.decode import Decoder

        return Decoder(self._values, self.rewritten)

    @property
    def decoder(self) -> Decoder:
        """With the types that the module's values now have."""
        self._sync()
        return self._decoder

    def _sync(self) -> int:
        module = self.module
        if self._retypings != module.retypings:
            self._retypings = module.retypings
            self._generation += self._values.retype(module, self.symbols.original)
        if self._added_values != len(module.added_values):
            self._values.catch_up(module)
            self._added_values = len(module.added_values)
        return self._generation

    @property
    def parts(self) -> Parts:
        """The graph of the module's constants, as they now are."""
        from formats.ir.body.parts import Parts

        if self._parts is None or self._parts[0] != self.module.revision:
            self._parts = None  # before the next takes its memory
            self._parts = self.module.revision, Parts(self)
        return self._parts[1]

    def holders(self) -> dict[Variable, int]:
        """The variables that may hold an address, each with the id of its initialiser."""
        constants = self.constants
        are_plain = not constants.may_have(_COMPOSED)
        return self.symbols.initializers(constants.first, constants.end * are_plain)

    def _keep(self, body: Body) -> None:
        self.edited[body.editor.place_in_module] = body

    def add(self, function: Function) -> Body:
        """See `Module.define`. Bodies are decoded from bytes, so this one starts as bytes too."""
        last, writer = self.blocks[-1], Writer(b"")
        records = [Record(FuncCode.DECLAREBLOCKS, [1]), Record(FuncCode.INST_UNREACHABLE, [])]
        writer.write(self.module.find_blocks(BlockId.BLOCKINFO))
        writer.write([Block(BlockId.FUNCTION, [*records], last.width)])
        (*_, block), _ = read_blocks(b"".join(writer.take()), 0)
        self.module.add_block(block, self.module.block.index(last) + 1)
        self._added[function] = len(self.blocks)
        self.blocks.append(block)
        self.functions.append(function)
        self.symbols.stated_types([function], self.function_types)
        body = self[function]
        body.edit()
        return body

    def __getitem__(self, function: Function) -> Body:
        """The body of a function that is defined."""
        return self.at(self._place(function))

    def __iter__(self) -> Iterator[Body]:
        return map(self.at, range(len(self.blocks)))

    def held(self, place: int) -> Body | None:
        """The body, if it is decoded now."""
        held = self._decoded.get(place)
        return held() if held else None

    def at(self, place: int) -> Body:
        if body := self.edited.get(place):
            return body
        body = self.held(place)
        if is_large := _is_large(self.blocks[place]):
            self._large = None  # before the next takes its memory
        if body is None:
            body = self._decode(place)
            self._decoded[place] = ref(body)
        if is_large:
            self._large = body
        return body

    @cached_property
    def _decode(self) -> Callable[[int], Body]:
        from formats.ir.body.arena import Arena
        from formats.ir.body.body import Body
        from formats.ir.body.editor import Editor

        module, sync, keep = self.module, self._sync, self._keep

        def decode(place: int) -> Body:
            block, type_id = self.blocks[place], self.function_types[place]
            arena = self.decoder.body(block, type_id, Arena(self._values))
            released = module.types.released, module.attributes.released
            editor = Editor(arena, *released, place, self._news)
            return Body(self.functions[place], editor, self.metadata, sync, keep)

        return decode

    def among(self, places: Iterable[int], added: Iterable[object] | None = None) -> Iterator[Body]:
        """The bodies that the index gave, and the edited ones, of which it knows nothing.

        With `added`, only those that gained one of these: a record by block id and code, or a call
        by its callee's id.
        """
        return map(self.at, self.places_among(places, added))

    def places_among(self, places: Iterable[int], added: Iterable[object] | None) -> list[int]:
        edited, found = self.edited, set(places)
        if edited:
            news = [edited] if added is None else [self._news.get(key, ()) for key in added]
            found.update(*news)
        return sorted(found)

    def with_records(self, codes: Collection[int]) -> Iterator[Body]:
        """Those that may have one of these records in the function's own block."""
        return self.among(self.index.with_records(codes), product([BlockId.FUNCTION], codes))

    def with_constants(self, codes: Collection[int]) -> Iterator[Body]:
        return self.among(self.index.with_constants(codes), product([BlockId.CONSTANTS], codes))

    def with_attachment(self, kind: int) -> Iterator[Body]:
        """Those that may have one of this kind."""
        added = [(BlockId.METADATA_ATTACHMENT, AttachmentCode.ATTACHMENT)]
        return self.among(self.index.with_attachment(kind), added)

    def arenas(self, places: Iterable[int]) -> Iterator[tuple[int, Arena]]:
        """For a compiled pass. Most bodies share one arena, so each is soon gone."""
        return self.decoder.arenas(self, places, _LARGE_BYTES)

    def kept(self, places: Iterable[int]) -> dict[int, Body]:
        """By place, those of these that need not be decoded to be written."""
        large = {self._large.editor.place_in_module: self._large} if self._large else {}
        return large | {place: self.edited[place] for place in self.edited.keys() & places}

    def add_pass(self, new: Pass) -> None:
        """It will visit every record of the module and of its bodies, as they are written."""
        self.module.touch()
        self.passes = sorted([*self.passes, new], key=lambda each: each.order)

    def all_arenas(self, only_globals: bool = False) -> Iterator[Arena]:
        """Every record that may hold an id: those of the module, and then the bodies."""
        block = self.module.block
        nested = [] if only_globals else [b for b in block.blocks if b.id in WITH_IDS]
        added = {
            BlockId.MODULE: [function.record for function in self.symbols.added],
            BlockId.METADATA: [e for e in self.metadata.added if isinstance(e, Record)],
        }
        blocks = [(b, b.records) for b in (block, *nested)]
        for other, records in (*blocks, *((Block(id, []), added[id]) for id in added)):
            decoder = self.decoder
            decoder.start_block()
            yield from map(decoder.record, repeat(other), records)
        yield from (arena for _, arena in self.arenas(range(len(self.blocks))))

    @cached_property
    def _globals(self) -> dict[object, Global]:
        return {symbol.record: symbol for symbol in self.symbols}

    def global_of(self, owner: object) -> Global | None:
        """The global that an arena's `owner` is, or is the record of."""
        return owner if isinstance(owner, Global) else self._globals.get(owner)

    def have_record(self, code: int) -> bool:
        """Whether any has a record with this code in the function's own block."""
        if any(place not in self.edited for place in self.index.with_records([code])):
            return True
        return any(body.editor.find(BlockId.FUNCTION, [code]) for body in self.with_records([code]))

    def having(
        self,
        edits: Sequence[Edit],
        and_one_of: Sequence[Edit] = (),
        among: Iterable[int] | None = None,
    ) -> Iterator[tuple[Body, list[int]]]:
        """Those with instructions that these find, and their handles. No other becomes a `Body`.

        Only `edits` tell which bodies to decode, and they do it best by an opcode. Or `among`
        does, with places from the index.
        """
        codes = {edit.shape for edit in edits}
        places = set(chain(*map(self._may_have, edits)) if among is None else among)
        places.update(*(self._news.get((BlockId.FUNCTION, code), ()) for code in codes))
        if not places:
            return
        search, second = _search(edits), _search(and_one_of) if and_one_of else None
        for place, arena in self.arenas(sorted(places)):
            handles = search.matches(arena)
            if handles and second:
                handles = list(filter(set(second.matches(arena)).__contains__, handles))
            if handles:
                yield self.at(place), handles

    def _may_have(self, edit: Edit) -> list[int]:
        """Whoever asks this is going to ask for calls too, and one scan serves both."""
        if edit.when and edit.when == equals("opcode", opcode := edit.when[2]):
            if edit.shape is FuncCode.INST_CAST:
                return self.call_index.with_cast(opcode)
            if edit.shape is FuncCode.INST_BINOP:
                return self.call_index.with_binop(opcode)
        return self.call_index.with_records([edit.shape])

    def instructions(self, *opcodes: str) -> Iterator[Instruction]:
        """Those with one of the opcodes, or all. Only the bodies that have one are decoded."""
        from formats.ir.body.body import codes_of

        for body in self.with_records(codes_of(opcodes)):
            yield from body.instructions(*opcodes)

    def calls(self, functions: Collection[Function] | None = None) -> list[Call]:
        """The calls to these functions, also through casts and aliases. For None, every call."""
        if functions is None:
            return [call for body in self.with_records(CALLS) for call in body.calls()]
        sites = self.call_sites(functions) if functions else ()
        return [call for body, handles in sites for call in body.calls(handles)]

    def calls_by_callee(self, functions: Collection[Function]) -> dict[Function, list[Call]]:
        found: dict[Function, list[Call]] = {function: [] for function in functions}
        for call in self.calls(functions):
            if callee := call.callee:
                found[callee].append(call)
        return found

    def call_sites(self, functions: Collection[Function]) -> Iterator[tuple[Body, list[int]]]:
        """The same, as each body that has some, and their handles."""
        if not functions:
            return
        wanted = set(functions)
        casts = (self.constants.with_code(CstCode.CE_CAST, opcode=each) for each in POINTER_CASTS)
        others = chain(self.symbols.aliases, *casts)
        ids = {value.id for value in (*wanted, *(v for v in others if strip_aliases(v) in wanted))}
        ids.update(gep.id for gep in self.constants.geps_on(ids) if gep.same_as)
        for body in self.among(self.call_index.calling(ids), [*ids, None]):
            if handles := body.editor.calls_to(ids, partial(_is_one_of, wanted, body)):
                yield body, handles

    def calls_with(self, key: Key) -> list[Call]:
        """The calls that have an attribute of their own, in any slot."""
        lists = self.module.attributes.lists_with([key])
        bodies = self.among(self.call_index.with_attribute_lists(lists)) if lists else ()
        return [call for body in bodies for call in body.calls() if call.attributes.slots(key)]

    def alloca_spaces(self) -> dict[int, Function]:
        """Each address space that has allocas, and a function with one."""
        default, edited = self.module.layout.alloca_space, self.edited
        first: dict[int, int] = {}
        for space, places in self.index.allocas.items():
            if places := places - edited.keys() if edited else places:
                first[default if space is None else space] = min(places)
        had = self.index.with_records([FuncCode.INST_ALLOCA]) if edited else ()
        gained = self._news.get((BlockId.FUNCTION, FuncCode.INST_ALLOCA), ())
        for place in sorted(edited.keys() & {*had, *gained}) if edited else ():
            for space in edited[place].editor.numbers_of(FuncCode.INST_ALLOCA, "address_space"):
                first.setdefault(default if space is None else space, place)
        return {space: self.functions[first[space]] for space in sorted(first)} if first else {}

    def with_unusual_allocas(self) -> Iterator[Body]:
        """Those in which one may have a count, or does not stand at the very start."""
        from formats.ir.body.passes import AllocaSearch

        @cache
        def is_one(id: int) -> bool:
            return isinstance(value := self.module.value(id), Constant) and value.integer == 1

        gained = self._news.get((BlockId.FUNCTION, FuncCode.INST_ALLOCA), ())
        places = {*self.index.with_records([FuncCode.INST_ALLOCA]), *gained}
        places -= self._with_usual_allocas - self.edited.keys()
        finds = AllocaSearch(is_one).finds
        found = [place for place, arena in self.arenas(sorted(places)) if finds(arena)]
        self._with_usual_allocas |= places.difference(found)
        return map(self.at, found)

    def move_allocas(self, moves: dict[int, int]) -> None:
        """Moves the allocas that name their space. The others follow the layout."""
        explicit = self.index.allocas
        for body in self.among(place for space in moves for place in explicit.get(space, ())):
            for alloca in body.instructions("alloca"):
                if (space := alloca["address_space"]) in moves:
                    alloca["address_space"] = moves[space]

    def address_space_casts(
        self, opcode: int = Cast.ADDRSPACECAST
    ) -> Iterator[tuple[Function, int | None, int | None]]:
        """The spaces between which each body casts, in instructions and in its own constants.

        With another opcode, None stands for an integer.
        """
        index = self.index
        casting = (*index.with_cast(opcode), *index.with_constants([CstCode.CE_CAST]))
        places = sorted({*casting, *self.edited})
        if not places:
            return
        from formats.ir.body.passes import CastSearch

        types, search = self.module.types, CastSearch(opcode)
        for place, arena in self.arenas(places):
            search.visit(arena)
            found, search.found = sorted(search.found), set()
            for source, result in found:
                if max(source, result) < len(types.table):
                    yield (
                        self.functions[place],
                        types[source].scalar.space,
                        types[result].scalar.space,
                    )
