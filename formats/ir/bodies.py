"""A module's function bodies. They stay bytes, searched in compiled code, until one is lifted."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from formats.errors import FormatError
from formats.ir.body import Body
from formats.ir.calls import Call, strip_aliases
from formats.ir.codes import BlockId, CstCode, FuncCode
from formats.ir.resolve import SAME_SPACE_ONLY, UNKNOWN_TYPE, Resolver, Role
from formats.ir.survey import Survey
from formats.ir.values import Function, Value, definitions
from formats.ir.walk import CALLED, NEW, USED, Walker

if TYPE_CHECKING:
    from formats.ir.module import Module


class Bodies:
    def __init__(self, module: "Module") -> None:
        self._module = module
        self.blocks = module.find_blocks(BlockId.FUNCTION)
        self.functions = definitions(module.symbols.functions)
        self.lifted: dict[int, Body] = {}
        if len(self.blocks) != len(self.functions):
            cause = f"{len(self.functions)} functions are defined, with {len(self.blocks)} bodies"
            raise FormatError(cause, module.block.start)

    @cached_property
    def noalias_kind(self) -> int | None:
        return self._module.metadata.kind("noalias.addrspace")

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.blocks, self.noalias_kind)

    @cached_property
    def walker(self) -> Walker:
        module = self._module
        types = [symbol.stated_type for symbol in module.symbols.original]
        types += module.constants.type_ids
        return Walker(Resolver(module.types.records, types, module.version))

    def enter(self, index: int) -> Walker:
        """The walker, ready for one body."""
        self.walker.enter_function(self.functions[index].stated_type)
        return self.walker

    def is_lifted(self, index: int) -> bool:
        return index in self.lifted

    def lift(self, index: int) -> Body:
        if index not in self.lifted:
            self.lifted[index] = Body(self.functions[index], self.blocks[index], self.enter(index))
        return self.lifted[index]

    def referring_to(self, values: Iterable[Value], how: int) -> Iterator[Body]:
        """The bodies that may refer to one of the values in the given way."""
        sought = bytearray(self._module.value_count)
        for value in values:
            if value.id < NEW:
                sought[value.id] = 1
        marks = bytes(sought) if 1 in sought else None
        for index, block in enumerate(self.blocks):
            if index in self.lifted or (marks and self.enter(index).find(block, marks) & how):
                yield self.lift(index)

    def calls(self, functions: Collection[Function] | None = None) -> list[Call]:
        """The calls to these functions, also through casts and aliases. For None, every call."""
        if functions is None:
            return [call for i in range(len(self.blocks)) for call in _calls(self.lift(i))]
        if not functions:
            return []
        module, wanted = self._module, set(functions)
        others = [*module.symbols.aliases, *module.constants.with_code(CstCode.CE_CAST)]
        sought = [*wanted, *(value for value in others if strip_aliases(value) in wanted)]
        # A cast among a body's own constants is a use.
        bodies = self.referring_to(sought, CALLED | USED)
        return [call for body in bodies for call in _calls(body) if call.callee in wanted]

    def alloca_spaces(self) -> dict[int, Function]:
        """Each address space that has allocas, and a function with one."""
        first = {space: min(indexes) for space, indexes in self.survey.explicit_allocas.items()}
        if self.survey.implicit_allocas:
            first[self._module.layout.alloca_space] = self.survey.implicit_allocas[0]
        return {space: self.functions[index] for space, index in sorted(first.items())}

    def move_allocas(self, moves: dict[int, int]) -> None:
        """Moves the allocas that name their space. The others follow the layout."""
        explicit = self.survey.explicit_allocas
        for index in sorted({i for space in explicit if space in moves for i in explicit[space]}):
            body = self.lift(index)
            body.touch()
            for line in body.lines_in(BlockId.FUNCTION):
                ops = line.record.ops
                if line.record.code == FuncCode.INST_ALLOCA and len(ops) > 4:
                    ops[4] = moves.get(ops[4], ops[4])

    def address_space_casts(self) -> Iterator[tuple[Function, int | None, int | None]]:
        """The spaces between which bodies cast, where their records state both."""
        types = self._module.types
        for index in self.survey.casting:
            for source, result in sorted(self.enter(index).address_space_casts(self.blocks[index])):
                source &= ~SAME_SPACE_ONLY
                if max(source, result) < UNKNOWN_TYPE:
                    yield self.functions[index], types[source].space, types[result].space


def _calls(body: Body) -> list[Call]:
    return [Call(body, line) for line in body if Role.OF_CALLEE in line.roles]
