from formats.ir import Call, Constant, Instruction, Module, Value
from rules import Findings, Options, rule, warning
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.miscompiled import MISCOMPILED
from rules.downgrade.promise import BACKEND, promised
from rules.nvvm.annotations import is_nvptx

_FAULTY = (20, 21)
_USERS = tuple(f"llvm.nvvm.{name}." for name in ("tex", "tld4", "txq", "suld", "sust", "suq"))
_OF_VARIABLE = "llvm.nvvm.texsurf.handle"


@rule("downgrade-texture-handles", order=BACKEND)
def texture_handles(module: Module, options: Options) -> Findings:
    """Warns where NVPTX code computes a texture's or a surface's handle, for LLVM 20 and 21.

        %t = select i1 %c, i64 %first, i64 %second
        %v = call { float, float, float, float } @llvm.nvvm.tex.unified.1d.v4f32.s32(i64 %t, i32 0)

    These backends trace each handle back to a parameter or a variable. At any other, they may crash
    or write a name that does not exist. The warning is `miscompiled`.
    """
    release, is_libnvvm = promised(options), options.target and options.target.is_libnvvm
    if release not in _FAULTY or release == module.format or is_libnvvm or not is_nvptx(module):
        return
    for call in module.bodies.calls(declared(module, _USERS)):
        # A texture may be followed by its sampler.
        if any(map(_is_computed_handle, call["arguments"][:2])):
            message = (
                f"it computes a handle for {call.callee}, at which LLVM {release} may crash "
                "or write wrong PTX; 19 and 22 do not"
            )
            yield warning(call.caller, message, MISCOMPILED)
            return


def _is_computed_handle(value: Value) -> bool:
    callee = value.callee if isinstance(value, Call) else None
    is_traced = callee is not None and callee.name.startswith(_OF_VARIABLE)
    return value.type.width == 64 and isinstance(value, Instruction | Constant) and not is_traced
