"""Keeps the promise of `--target` for a reader that is newer than the module.

LLVM reads older bitcode, but each release rejects a few things that the one before it took. These
rules give them a form that it takes, or make obstacles of them, as those in `rules.downgrade` do.

releases        which releases lie between the module and its reader
wide_constants  integers that a later reader would extend by their sign
initialisers    constant expressions that are gone
verifier        calls, parameters and symbols that a later verifier rejects
kernel_calls    kernels that are called like functions
struct_results  intrinsics that give a struct with a name
signatures      intrinsics that have other types now
attributes      the values of string attributes
attachments     hints of a form that is now checked
work_groups     the size that a kernel requires
debug_info      nodes over which a later reader would drop all debug info
backend_defaults
                what a module leaves to its GPU backend, and a later one would choose otherwise
layout          address spaces and alignments that a later backend has otherwise
"""
