"""The oldest LLVM that reads a module after its move."""

from formats.ir import Constant, CstCode, Function, Module, Value
from formats.ir.tables.records import require
from formats.light import Iterator, suppress
from rules import Refusal

# LLVM 7 parses P but leaves functions in 0, so it crashes where their address is used.
_READS_A, _READS_P, _APPLIES_P = 5, 7, 8
# Before this, a blockaddress is in space 0 wherever its function is.
_MOVES_BLOCK_ADDRESSES = 13
# Readers of typed pointers cast an ifunc's resolver to space 0, invalidly and without a word.
_MOVES_IFUNCS = 16
_FUNCTION = CstCode.BLOCKADDRESS.position("global")


def _block_addresses(module: Module) -> Iterator[Constant]:
    yield from module.constants.with_code(CstCode.BLOCKADDRESS)
    bodies = module.bodies
    for body in bodies.with_constants([CstCode.BLOCKADDRESS]):
        yield from body.constants(CstCode.BLOCKADDRESS)


def _function_of(module: Module, address: Constant) -> Value:
    require(module.block, address.record, _FUNCTION + 1)
    return module.value(address.record.get(_FUNCTION))


def with_block_addresses(module: Module) -> list[Function]:
    """The functions that a `blockaddress` points into."""
    found = (_function_of(module, address) for address in _block_addresses(module))
    return [function for function in found if isinstance(function, Function)]


def oldest_reader(module: Module) -> int | None:
    ifuncs = [alias for alias in module.symbols.aliases if alias.is_ifunc]
    if ifuncs and module.types.typed_pointers and any(ifunc.space for ifunc in ifuncs):
        return _MOVES_IFUNCS
    if module.llvm < _MOVES_BLOCK_ADDRESSES and _has_moved_block_address(module):
        return _MOVES_BLOCK_ADDRESSES
    if not module.layout.program_space:
        return _READS_A if module.layout.alloca_space else None
    # A body that cannot be decoded can still be remapped, but may take an address.
    with suppress(Refusal):
        if module.llvm < _APPLIES_P and not _names_a_function(module):
            return _READS_P
    return _APPLIES_P


def _names_a_function(module: Module) -> bool:
    """Other than in a call. SPIR 1.2 lists its kernels, which tells at once."""
    kernels = module.metadata.named("opencl.kernels")
    is_listed = kernels and Function in map(type, kernels[0].operands)
    return bool(is_listed or module.is_referred_to(module.symbols.functions))


def _has_moved_block_address(module: Module) -> bool:
    moved = [address for address in _block_addresses(module) if address.type.space]
    for address in moved:
        function = _function_of(module, address)
        if function.type.space != address.type.space:
            raise Refusal(
                f"a blockaddress in {function} is not in its function's address space, as before "
                f"LLVM 13, and no release reads it once space 0 moves"
            )
    return bool(moved)
