"""Opaque pointers become typed. The work on each instruction is `formats.ir.body.typed_pointers`.

conversion  the rule: gives functions their signatures, and switches that pass on
attributes  `byval(T)` and its kin: the pointees that they name, and their older spelling
intrinsics  the pointees that a release's table of intrinsics names
handles     OpenCL's images, samplers and events, as pointers to structs without a body
builtins    the pointees that OpenCL's mangled names and kernel metadata name
"""
