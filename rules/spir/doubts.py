"""What remaps validly and reversibly, but may not be good SPIR-V before or after."""

from collections.abc import Iterator

from formats.ir import AttrKind, CallingConv, Function, Global, Module, parameter
from rules import Findings, Refusal, warning
from rules.maps import CONSTANT, GLOBAL, LOCAL, PRIVATE
from rules.spir.arrays import is_llvm_array
from rules.spir.move import Move

_ALLOCATORS = frozenset({"malloc", "calloc", "realloc", "aligned_alloc", "_Znwm", "_Znam"})


def doubts(module: Module, move: Move, strays: list[Global]) -> Findings:
    """Runs before anything moves."""
    for symbol in strays[:1]:
        yield warning(
            symbol,
            f"it is in address space {symbol.space}, and the layout has functions in "
            f"{module.layout.program_space}: modules in different maps may have been linked",
        )
    if move(0) == 0:
        return
    variables = [v for v in module.symbols.variables if v.space == 0 and not is_llvm_array(v)]
    variables = [v for v in variables if v.section != "llvm.metadata"]
    if variables:
        others = f" with {len(variables) - 1} more" if len(variables) > 1 else ""
        yield warning(
            variables[0],
            f"this global is in address space 0{others}, and moves to {move(0)}; SPIR-V allows "
            f"neither private nor generic variables at module scope",
        )
    if move.source.number(PRIVATE) == 0:
        for function, sign in _flat_signs(module, move):
            yield warning(function, f"{sign}: 0 may be used as a flat space, but moves as private")
            break


def _flat_signs(module: Module, move: Move) -> Iterator[tuple[Function, str]]:
    for symbol in module.symbols.with_names(_ALLOCATORS):
        if isinstance(symbol, Function) and any(t.space == 0 for t in symbol.value_type.parts[:1]):
            yield symbol, "it returns a pointer in address space 0"
    for kernel in module.symbols.with_convention(CallingConv.SPIR_KERNEL):
        for index, type in enumerate(kernel.parameters):
            if type.space == 0 and _is_data_pointer(kernel, index):
                yield kernel, f"the kernel's parameter {index} points into address space 0"
    named = {move.source.number(space) for space in (GLOBAL, CONSTANT, LOCAL)}
    try:
        for function, source, result in module.bodies.address_space_casts():
            if 0 in (source, result) and {source, result} & named:
                yield function, f"it casts from address space {source} to {result}"
    except Refusal:
        return  # A body that cannot be followed can still be remapped.


def _is_data_pointer(function: Function, index: int) -> bool:
    """Not a struct passed by value, nor one of OpenCL's handles, such as `queue_t`."""
    by_value = (AttrKind.BY_VAL, AttrKind.BYREF)
    if any(function.attributes.get(parameter(index), kind) for kind in by_value):
        return False
    pointee = function.parameters[index].pointee
    return pointee is None or not pointee.is_opaque
