"""Gives intrinsics their older forms. A reader takes one that it lacks for an external function.

declared        which of a module's intrinsics a release has
code            builds the instructions of a lowering
lowering        replaces the calls to an intrinsic, and its declaration
same_bits       target intrinsics that kept their name, and took other types of the same bits
nvvm            NVVM's barriers and renamed intrinsics
nvvm_atomics    the orderings and scopes that an older NVPTX backend ignores, or cannot select
inline_ptx      for what an older NVPTX backend has no intrinsic
amdgpu          AMDGPU's lane operations, and its own math
"""
