"""The edits that make pointers legal for SPIR-V. All work in SPIR's own numbers, `private-zero`.

spaces       flat code's pointers become generic, and its allocas stay private
intrinsics, names, printf   what that means for these functions
kernels      entry points, and wrappers for those that are also called
parameters   a kernel's pointers become global, and `byval` ones stay private
variables    move to the global space
casts        an illegal cast's users take the pointer from before it
constants    the same inside constant expressions
overloads    intrinsics and builtins for a pointer in another space
repairs      those of variables, parameters and casts, until nothing is illegal
roots        where a pointer to constant memory comes from
pointers     small steps that they share

The rules that use them are in the folder above, and import them only when they have work to do.
"""
