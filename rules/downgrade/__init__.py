"""Makes `--target` a promise: that reader loads the output, and takes it to mean the same.

Each rule gives one family of constructs its older form, or drops what is only a hint. What has
neither way out becomes an obstacle, and the last rule refuses the module with all of them.

promise         which release a module has to reach, and the order of the rules
obstacles       what stands in the way
alike           edits one instruction for all that are alike
reshaping       edits to every record of a shape, and the one look at the module that counts them
flags, constants, records, operators, ptrauth, types, calls, verifier
                instructions and what they are made of
attributes, string_attributes, memory_effects, attachments, profiles
                what is said about functions and instructions
debug_nodes, debug_older_records, debug_fields, debug_variables, debug_records
                debug info
symbols         linkages that an older verifier rejects
module_records, summaries, format
                what a module says of itself
triple          the triple's older spelling
processors      the CPUs, GPUs and PTX versions that each backend knows
backend_defaults
                what a module leaves to its backend, and an older one would choose otherwise
data_layout     the layout that the target's backend has
padding         keeps fields in place where that layout aligns a type less
arguments       the arguments that it would pass elsewhere
byte_pairs      a kernel's `<2 x i8>` parameters, which some NVPTX backends misread
texture_handles parameters for the handles that some cannot trace
aggregates      the structs and arrays that some pass wrongly
passing         the other types as which these, and libNVVM's halves, are passed
size_hints      `optsize`, with which some would call `memcpy`
lanes           the elements of vectors that a backend would look for elsewhere
variables       the initialisers that a backend would misprint
module_flags    flags, and the string attributes that go with them
endless_loops   keeps an older optimiser from deleting a call that may not return
miscompiled, remainders
                plain instructions that a GPU backend gets wrong
faults, shifts  how they are found and replaced, and the inline PTX for some
amdgpu_faults   those of AMDGPU
wide_integers   their division and conversions, which a backend would stop at
atomics         newer atomic operations, as loops
narrow_atomics  those on 8 or 16 bits, for GPUs
word_loops      the loops around a whole word that they and libNVVM need
openmp          warns of device code that starts its kernels in another release's way
bfloat/         its arithmetic as that of float, and its values as integers
pointers/       opaque pointers become typed
intrinsics/     older forms of intrinsics, and the check that the reader has all that are left
"""
