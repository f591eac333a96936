from formats.ir import (
    FUNCTION,
    Attributes,
    AttrKind,
    Builder,
    Call,
    Constant,
    Function,
    Instruction,
    Linkage,
    Module,
    Value,
)
from rules import Findings, Options, change, rule
from rules.downgrade.intrinsics.declared import declared
from rules.downgrade.promise import BACKEND, promised
from rules.nvvm.annotations import is_nvptx
from rules.nvvm.kernels import kernels_of

_FAULTY = (20, 21)
_USERS = tuple(f"llvm.nvvm.{name}." for name in ("tex", "tld4", "txq", "suld", "sust", "suq"))
_OF_VARIABLE = "llvm.nvvm.texsurf.handle"


@rule("downgrade-texture-handles", order=BACKEND)
def texture_handles(module: Module, options: Options) -> Findings:
    """Makes a parameter of a computed texture or surface handle, for NVPTX in LLVM 20 and 21.

    Before:

        %t = select i1 %c, i64 %first, i64 %second
        %width = call i32 @llvm.nvvm.txq.width(i64 %t)

    After:

        %width = call i32 @nvvm_txq_width(i64 %t)
        define internal i32 @nvvm_txq_width(i64 %t) noinline nounwind

    These backends trace each handle back to a parameter or a variable. At any other, they may crash
    or write a name that does not exist. The new function only calls the intrinsic, and `ptxas` may
    inline it. A parameter counts as computed too, unless its function is a kernel or `noinline`.
    """
    release, is_libnvvm = promised(options), options.target and options.target.is_libnvvm
    if release not in _FAULTY or release == module.format or is_libnvvm or not is_nvptx(module):
        return
    # For OpenCL's driver, every release traces them.
    users = [] if "-nvcl" in module.triple else declared(module, _USERS)
    kernels = set(kernels_of(module)) if users else set()
    for intrinsic, calls in module.bodies.calls_by_callee(users).items():
        if computing := [call for call in calls if _computes_handle(call, kernels)]:
            from rules.spir.flat.kernels import drop_summary

            wrapper = _wrapper(module, intrinsic)
            for call in computing:
                call.redirect(wrapper)
                call.attributes = Attributes({})  # One of them may be `alwaysinline`.
            what = f"calls with a computed handle ({len(computing)})"
            yield change(intrinsic, what, intrinsic.name, wrapper.name)
            yield from drop_summary(module)


def _computes_handle(call: Call, kernels: set[Function]) -> bool:
    caller = call.caller
    stays = caller in kernels or bool(caller.attributes.get(FUNCTION, AttrKind.NO_INLINE))
    # A texture may be followed by its sampler.
    handles = (value for value in call["arguments"][:2] if value.type.width == 64)
    return not all(_is_traced(handle, stays) for handle in handles)


def _is_traced(handle: Value, parameters_stay: bool) -> bool:
    if isinstance(handle, Call):
        return bool(handle.callee and handle.callee.name.startswith(_OF_VARIABLE))
    return parameters_stay and not isinstance(handle, Instruction | Constant)


def _wrapper(module: Module, intrinsic: Function) -> Function:
    name = intrinsic.name.removeprefix("llvm.").replace(".", "_")
    body = module.define(module.symbols.free_name(name), intrinsic.value_type)
    (end,) = body
    builder, wrapper = Builder(end), body.function
    call = builder.call(intrinsic, *body.arguments)
    builder.add("ret", **({"value": call} if call.has_result else {}))
    end.erase()
    attributes = Attributes({}).set(FUNCTION, AttrKind.NO_UNWIND)
    wrapper.attributes = attributes.set(FUNCTION, AttrKind.NO_INLINE)
    wrapper.linkage = Linkage.INTERNAL
    return wrapper
