from formats.ir import FUNCTION, Module
from formats.ir.tables.attributes import Key
from rules import Findings, Options, change, rule
from rules.downgrade.promise import MODULE, going_down

_HINTS: dict[Key, str] = {6: "minsize", 19: "optsize"}
_EXPANDS_COPIES_SINCE = {"nvptx": 18, "nvptx64": 18, "amdgcn": 19}


@rule("downgrade-size-hints", order=MODULE)
def size_hints(module: Module, options: Options) -> Findings:
    """Drops `optsize` and `minsize`, as from `-Os`, for NVPTX before LLVM 18 and AMDGPU before 19.

    Before:

        define void @copy(ptr %to, ptr %from) optsize

    After `--target llvm-17`:

        define void @copy(ptr %to, ptr %from)

    To save space it would call `memcpy` or `memset` for a struct, and stop: a GPU has neither.
    """
    release = going_down(module, options)
    if not release or release >= _EXPANDS_COPIES_SINCE.get(module.backend, 0):
        return
    if options.target and not options.target.is_libnvvm:
        for key in dict.fromkeys(module.attributes.drop(FUNCTION, _HINTS)):
            yield change(None, f"attribute {_HINTS[key]}", _HINTS[key], None)
