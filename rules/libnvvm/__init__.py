"""What libNVVM's two compilers need beyond LLVM 7 and LLVM 20, whose downgrades run too.

reader          which compiler a module has to reach
header          the triple, the data layout and `!nvvmir.version`
symbols         aliases, and names that PTX cannot spell
kernel_calls    the convention of a kernel that is called
variables       initialisers that the compilers print wrongly
halves          what the legacy compiler fails to pass between functions
unsupported     what they have no way to compile
verifier        what they compile, but their verifier rejects
atomics         ordering and scope, and the operations that are missing
libdevice       math that PTX has no instruction for
intrinsics      keeps those that a compiler has, and lowers or refuses the others
table           finds one in intrinsics.txt, which tools/make_libnvvm.py writes
expansions      intrinsics, in terms of those that a compiler has
integers, floats
                those on numbers
inline_ptx      NVVM's intrinsics, as the instruction that LLVM picks for them
"""
