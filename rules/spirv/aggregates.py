from formats.ir import Builder, Cast, Instruction, Module
from rules import Findings, Options, change, rule
from rules.spir.flat.pointers import has_no_address, is_cast
from rules.spirv.reader import CODE, spirv_reader


@rule("spirv-aggregates", order=CODE)
def aggregates(module: Module, options: Options) -> Findings:
    """Casts each pointer that enters or leaves a struct's value, for a translator from 17 on.

    Before, as in MLIR's descriptor of a memref:

        %d = insertvalue { ptr, i64 } undef, ptr %p, 0

    After `--target llvm-spirv-19`:

        %c = bitcast ptr %p to ptr
        %d = insertvalue { ptr, i64 } undef, ptr %c, 0

    It guesses each pointer's pointee from its uses, but takes a field for a pointer to bytes.
    """
    reader = spirv_reader(module, options)
    if not reader or reader.is_backend or not reader.handle_types:
        return
    count = 0
    for found in list(module.bodies.instructions("insertvalue", "extractvalue")):
        pointer = found["value"] if found.opcode == "insertvalue" else found
        if pointer.type.space is None or has_no_address(pointer):
            continue
        if pointer is found and not all(map(_is_spacer, found.users)):
            found.replace_uses(Builder(found, after=True).cast(Cast.BITCAST, found, found.type))
            count += 1
        elif pointer is not found and not (_is_spacer(pointer) and pointer.users == [found]):
            found["value"] = Builder(found).cast(Cast.BITCAST, pointer, pointer.type)
            count += 1
    if count:
        yield change(None, f"pointers in the values of structs ({count})", None, "a bitcast")


def _is_spacer(value: Instruction) -> bool:
    return is_cast(value, Cast.BITCAST) and value["source"].type is value.type
