from bisect import bisect_left
from collections.abc import Iterator

from formats.ir import Module
from formats.ir.schema import TypeCode, shape_of
from formats.ir.write.types import unused_types
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.downgrade.pointers.handles import handles
from rules.downgrade.promise import DETAILS, becomes_typed, going_down, promised

_TARGET_TYPES_SINCE = 16
# LLVM 9 has the type, but up to 11 it takes some constants and operations for fixed vectors'.
_SCALABLE_SINCE = 12
# An older release loads these target types, but gives them no size.
_SIZED = {"aarch64.svcount": 18, "riscv.vector.": 20, "amdgcn.": 20, "dx.": 20, "wasm.": 23}
_NAMES: dict[int, str] = {TypeCode.BFLOAT: "bfloat", TypeCode.X86_AMX: "x86_amx"}


@rule("downgrade-types", order=DETAILS)
def types(module: Module, options: Options) -> Findings:
    """Makes pointers of OpenCL's handles for LLVM 15, and drops the unused types that it lacks.

    Before:

        define spir_kernel void @k(target("spirv.Sampler") %s)

    After `--target llvm-15`:

        define spir_kernel void @k(ptr addrspace(2) %s)

    Clang 15 has the same spaces. Any other type that the target lacks is refused if it is used:
    other target extension types, vectors of any, byte types, and scalable vectors: before LLVM 12
    any, and then those inside structs and arrays.
    """
    release, table = promised(options), module.types
    # For SPIR-V's later readers, a module of any format may have been given target types.
    if release is None or not (going_down(module, options) or table.target_names):
        return
    lacked = {id: (what, since) for id, what, since in _newer(module) if since > release}
    if becomes_typed(module, options):
        for id in (*handles(module), *table.table.with_code(TypeCode.OPAQUE_POINTER)):
            lacked.pop(id, None)
    elif release < _TARGET_TYPES_SINCE and not table.typed_pointers:
        for id, (_, space) in handles(module).items():
            name = table.target_names[id]
            table.make_pointer(id, space)
            lacked.pop(id, None)
            yield change(None, "type", f'target("{name}")', f"ptr addrspace({space})")
    if not lacked:
        return
    table.released |= lacked.keys() | _holders(module, set(lacked))
    unused = unused_types(module)
    for symbol, id in module.users_of_types(lacked.keys() - unused):
        obstruct(module, "type", lacked[id][0], symbol, int(lacked[id][1]))
    if dropped := lacked.keys() & unused:
        module.touch()
        yield change(None, f"unused types ({len(dropped)})", lacked[min(dropped)][0], None)


def _holders(module: Module, ids: set[int]) -> set[int]:
    """The types that are made of one of these. Parts come first, except named structs."""
    table, found = module.types.table, set(ids)
    for id in range(table.original):
        if not found.isdisjoint(table.operands(id)[slice(*table.part_range(id))]):
            found.add(id)
    return found


def _newer(module: Module) -> Iterator[tuple[int, str, float]]:
    """Each type that some promised reader lacks, with its name and its release."""
    table = module.types.table
    scalable = {id for id in table.with_code(TypeCode.VECTOR) if any(table.operands(id)[2:])}
    holders = () if scalable else (TypeCode.ARRAY, TypeCode.STRUCT_NAMED)
    ids = table.without_codes(TypeCode.FUNCTION, TypeCode.STRUCT_ANON, TypeCode.POINTER, *holders)
    for id in ids[: bisect_left(ids, table.original)]:
        code = table.code(id)
        shape = shape_of(TypeCode.VOID.block_id, code)
        if shape is None:
            yield id, f"of code {code}", 1000
        elif code == TypeCode.TARGET_TYPE:
            name = module.types.target_names[id]
            sized = [since for start, since in _SIZED.items() if name.startswith(start)]
            needed = [since for since in sized if since <= module.format]
            yield id, f'target("{name}")', max(needed, default=shape.since)
        elif code == TypeCode.OPAQUE_POINTER:
            yield id, "ptr", shape.since
        elif code in _NAMES:
            yield id, _NAMES[code], shape.since
        elif code == TypeCode.VECTOR and table.code(table.operands(id)[1]) == TypeCode.TARGET_TYPE:
            yield id, "vector of a target type", 21
        elif id in scalable:
            yield id, "scalable vector", min(_SCALABLE_SINCE, module.format)
        elif code == TypeCode.BYTE:
            yield id, f"b{table.operands(id)[0]}", shape.since
        elif scalable and code == TypeCode.ARRAY and table.operands(id)[1] in scalable:
            yield id, "array of scalable vectors", 18
        elif scalable and code == TypeCode.STRUCT_NAMED and scalable & {*table.operands(id)[1:]}:
            yield id, "named struct of scalable vectors", 17
