"""Gives intrinsics their older forms. A reader takes one that it lacks for an external function.

general         the rules for those of every target, whose lowerings are in:
signatures      the same intrinsic with other operands
hints           what is safe to lose
integers, floats, vectors
                expansions into instructions
exponents       `ldexp` and `frexp`, where there is no library
moves           `memmove` and `memcpy` as loops
libm            calls to the C library
grown           calls that an older release of the same intrinsic rejects, or cannot compile
check           refuses what is left

declared        which of a module's intrinsics a release has
code            builds the instructions of a lowering
lowering        replaces the calls to an intrinsic, and its declaration
same_bits       target intrinsics that kept their name, and took other types of the same bits
nvvm            NVVM's barriers and renamed intrinsics
nvvm_atomics    the orderings and scopes that an older NVPTX backend ignores, or cannot select
nvvm_instructions
                new intrinsics for instructions that PTX has long had
nvvm_math       the math that it cannot select
nvvm_memory     `memmove` and `va_start`, which it gets wrong
inline_ptx      for what an older NVPTX backend has no intrinsic
amdgpu          AMDGPU's lane operations, and its own math
"""
