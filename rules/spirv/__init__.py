"""What SPIR-V's translator and backend need of a module, besides their release's format.

reader      which of them has to take the module, and the order of the rules
triple      the triple and layout that each wants
names       mangled names in today's spelling
kernels     `!opencl.kernels` as attachments
literals    the strings that SPIR 1.2 left in private memory
version     OpenCL's version, without which the translator knows no builtins
symbols, initialisers, aliases, used, memset, aggregates
            what the readers get wrong about variables and pointers
handles/    images, samplers, events and their kin in the reader's types
intrinsics, instructions, atomics, members, booleans, integers, phis, blocks, builtins
            what LLVM has and a reader cannot translate, in a form that it can
odd_accesses, bit_counts
            the parts of `integers` and `intrinsics` that concern memory, and bits
debug_info  the expressions that the translator lacks
backend_faults
            what only the backend trips over
check       refuses what is left, and notes what needs an extension
layout      the part of that which concerns where fields lie
"""
