"""Inline assembly is a constant in space 0, whatever type its record states."""

from formats.ir import Module
from formats.ir.schema.constants import INLINE_ASSEMBLY


def keep_in_zero(module: Module) -> None:
    """LLVM with assertions aborts on assembly whose type is in another space."""
    bodies = module.bodies
    for body in bodies.with_constants(INLINE_ASSEMBLY):
        for assembly in body.constants(*INLINE_ASSEMBLY):
            if assembly.type.space:
                record = assembly.record
                assembly.rewrite(assembly.type.in_space(0), record.code, *record.ops)
