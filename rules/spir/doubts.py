"""Warnings for what remaps validly and reversibly, but may not be good SPIR-V before or after."""

from collections.abc import Iterator

from formats.ir import AttrKind, CallingConv, Function, Global, Module, parameter
from rules import Findings, Refusal, WarningKind, warning
from rules.maps import CONSTANT, GENERIC, GLOBAL, LOCAL, PRIVATE
from rules.spir.arrays import is_llvm_array
from rules.spir.move import Move

STRAY_FUNCTION = WarningKind(
    "stray-function", "A function is defined outside the layout's address space for functions."
)
PRIVATE_GLOBAL = WarningKind(
    "private-global", "A variable at module scope is private or generic, which SPIR-V forbids."
)
FLAT_SPACE = WarningKind(
    "flat-space", "A module seems to use one address space for all kinds of memory."
)

_ALLOCATORS = frozenset({"malloc", "calloc", "realloc", "aligned_alloc", "_Znwm", "_Znam"})


def stray_functions(module: Module, strays: list[Global]) -> Findings:
    for symbol in strays[:1]:
        yield warning(
            symbol,
            f"it is in address space {symbol.space}, and the layout has functions in "
            f"{module.layout.program_space}: modules in different maps may have been linked",
            STRAY_FUNCTION,
        )


def spirv_doubts(module: Module, move: Move, for_reader: bool) -> Findings:
    """Runs before anything moves. Unless a reader is named, only a move of space 0 is in doubt."""
    private, generic = move.source.number(PRIVATE), move.source.number(GENERIC)
    spaces = {private, generic} if for_reader else set()
    spaces |= {0} if move(0) else set()
    variables = [v for v in module.symbols.variables if v.space in spaces] if spaces else []
    variables = [v for v in variables if not is_llvm_array(v) and v.section != "llvm.metadata"]
    for variable in variables[:1]:
        space = variable.space
        others = f" with {len(variables) - 1} more" if len(variables) > 1 else ""
        moves = f", and moves to {move(space)}" if move(space) != space else ""
        yield warning(
            variable,
            f"this global is in address space {space}{others}{moves}; SPIR-V allows "
            f"neither private nor generic variables at module scope",
            PRIVATE_GLOBAL,
        )
    if private in spaces and (found := next(_flat_signs(module, move), None)):
        fate = "moves as" if move(private) != private else "is"
        message = f"{found[1]}: {private} may be used as a flat space, but {fate} private"
        yield warning(found[0], message, FLAT_SPACE)
    elif for_reader and (found := next(_kernel_pointers(module, generic), None)):
        message = f"{found[1]}, which is generic: a host passes global, constant or local memory"
        yield warning(found[0], message, FLAT_SPACE)


def _flat_signs(module: Module, move: Move) -> Iterator[tuple[Function, str]]:
    private = move.source.number(PRIVATE)
    for symbol in module.symbols.with_names(_ALLOCATORS):
        results = symbol.value_type.parts[:1]
        if isinstance(symbol, Function) and any(type.space == private for type in results):
            yield symbol, f"it returns a pointer in address space {private}"
    yield from _kernel_pointers(module, private)
    named = {move.source.number(space) for space in (GLOBAL, CONSTANT, LOCAL)}
    try:
        for function, source, result in module.bodies.address_space_casts():
            if private in (source, result) and {source, result} & named:
                yield function, f"it casts from address space {source} to {result}"
    except Refusal:
        return  # A body that cannot be decoded can still be remapped.


def _kernel_pointers(module: Module, space: int) -> Iterator[tuple[Function, str]]:
    for kernel in module.symbols.with_convention(CallingConv.SPIR_KERNEL):
        for index, type in enumerate(kernel.parameters):
            if type.space == space and _is_data_pointer(module, kernel, index):
                yield kernel, f"the kernel's parameter {index} points into address space {space}"


def _is_data_pointer(module: Module, kernel: Function, index: int) -> bool:
    """Not a struct passed by value, an enqueued block, or an OpenCL handle such as `queue_t`."""
    by_value = (AttrKind.BY_VAL, AttrKind.BYREF)
    if any(kernel.attributes.get(parameter(index), kind) for kind in by_value):
        return False
    if index == 0 and "_block_invoke" in kernel.name:
        return False
    if pointee := kernel.parameters[index].pointee:
        return not pointee.is_opaque
    kind = module.metadata.kind("kernel_arg_base_type")
    if kind is None or kernel.is_declaration:
        return True
    nodes = (attachment.node for attachment in module.bodies[kernel].attachments(kind))
    spelled = [name for node in nodes if node for name in node.operands[index : index + 1]]
    return all(not isinstance(name, str) or name.endswith("*") for name in spelled)
