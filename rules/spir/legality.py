"""Which variables, kernel parameters and casts SPIR-V cannot have, in any map."""

from formats.ir import (
    AttrKind,
    CallingConv,
    Cast,
    Constant,
    CstCode,
    Function,
    Module,
    Type,
    Value,
    Variable,
    parameter,
    strip_aliases,
    where,
)
from formats.light import TYPE_CHECKING, Collection, Iterator, NamedTuple, lru_cache
from rules.maps import CONSTANT, GENERIC, PRIVATE_ZERO, SPIR_SPACES, AddressMap
from rules.spir.arrays import is_llvm_array

if TYPE_CHECKING:
    from formats.ir import Body

Pairs = frozenset[tuple[int, int]]


class IllegalCast(NamedTuple):
    function: Function | None
    """None for a constant of the module."""
    source: int
    result: int


@lru_cache(maxsize=16)
def illegal_pairs(numbers: AddressMap = PRIVATE_ZERO) -> Pairs:
    """A cast has the generic space on one side, and never the constant space on the other."""
    return frozenset(
        (numbers.number(source), numbers.number(result))
        for source in SPIR_SPACES
        for result in SPIR_SPACES
        if source != result and (GENERIC not in (source, result) or CONSTANT in (source, result))
    )


def cast_spaces(constant: Value) -> tuple[int | None, int | None] | None:
    """Those of a constant addrspacecast, unless it is of a function, which is in no data space."""
    cast = constant.cast_source
    if not cast or cast[0] != Cast.ADDRSPACECAST or isinstance(strip_aliases(cast[1]), Function):
        return None
    return cast[1].type.scalar.space, constant.type.scalar.space


def constant_casts(module: Module) -> list[Constant]:
    """The module's own addrspacecasts."""
    return module.constants.with_code(CstCode.CE_CAST, opcode=Cast.ADDRSPACECAST)


def illegal_casts(module: Module, pairs: Pairs) -> Iterator[IllegalCast]:
    """Those that code or an initialiser uses. `llvm.used` and the like reach no SPIR-V."""
    bodies = module.bodies
    suspects = [cast for cast in bodies.address_space_casts() if cast[1:] in pairs]
    found = [cast for cast in constant_casts(module) if cast_spaces(cast) in pairs]
    # Only there may a suspect be a constant, which nothing need use.
    places = (*bodies.index.with_constants([CstCode.CE_CAST]), *bodies.edited) if suspects else ()
    doubtful = {bodies.functions[place] for place in places}
    for function, source, result in suspects:
        if function not in doubtful or _uses_cast(bodies[function], (source, result), pairs):
            yield IllegalCast(function, source or 0, result or 0)
    used = {cast_spaces(constant) for constant in module.address_taken(found)} if found else ()
    yield from (IllegalCast(None, *pair) for pair in sorted(pairs) if pair in used)


def _uses_cast(body: "Body", spaces: tuple[int | None, int | None], pairs: Pairs) -> bool:
    from formats.ir.body.uses import is_operand

    casts = (c for c in body.instructions("cast") if c["opcode"] == Cast.ADDRSPACECAST)
    constants = (c for c in body.constants(CstCode.CE_CAST) if cast_spaces(c) in pairs)
    return any(map(is_operand, constants)) or any(
        (cast["source"].type.scalar.space, cast.type.scalar.space) == spaces for cast in casts
    )


def variables_in(module: Module, spaces: Collection[int]) -> list[Variable]:
    """Without LLVM's own, which reach no SPIR-V."""
    found = where(module.symbols.variables, lambda variable: variable.space in spaces)
    return [v for v in found if not is_llvm_array(v) and v.section != "llvm.metadata"]


def kernel_pointers(module: Module, spaces: Collection[int]) -> Iterator[tuple[Function, int]]:
    """Each kernel parameter that points to data in one of these spaces, by its index."""
    for kernel in module.symbols.with_convention(CallingConv.SPIR_KERNEL):
        for index, type in enumerate(kernel.parameters):
            if type.space in spaces and _is_data_pointer(module, kernel, index):
                yield kernel, index


def is_handle(type: Type) -> bool:
    """A typed pointer that stands for an image, a sampler, an event or the like."""
    pointee = type.pointee
    return bool(pointee and pointee.is_opaque and pointee.name.startswith(("opencl.", "spirv.")))


def _is_data_pointer(module: Module, kernel: Function, index: int) -> bool:
    """Not a struct passed by value, an enqueued block, or an OpenCL handle such as `queue_t`."""
    by_value = (AttrKind.BY_VAL, AttrKind.BYREF)
    if any(kernel.attributes.get(parameter(index), kind) for kind in by_value):
        return False
    if index == 0 and "_block_invoke" in kernel.name:
        return False
    if kernel.parameters[index].pointee:
        return not is_handle(kernel.parameters[index])
    kind = module.metadata.kind("kernel_arg_base_type")
    if kind is None or kernel.is_declaration:
        return True
    nodes = (attachment.node for attachment in module.bodies[kernel].attachments(kind))
    spelled = [name for node in nodes if node for name in node.operands[index : index + 1]]
    return all(not isinstance(name, str) or name.endswith("*") for name in spelled)
