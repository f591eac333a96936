"""Entry points. SPIR-V cannot call one, and a caller's pointers need not be global."""

from collections.abc import Generator

from formats.ir import FUNCTION, Attributes, Builder, CallingConv, Function, Linkage, Module
from formats.ir.body import debug_info
from formats.ir.schema import BlockId, MetadataCode, ModuleCode, TypeCode
from rules import Finding, Findings, Refusal, change
from rules.nvvm.annotations import KERNEL, Annotations, editing

# These describe the function's body, and not the kernel that a host sees.
_OF_THE_BODY = ("dbg", "prof", "guid", "type", "kcfi_type", "section_prefix")


def foreign_kernels(module: Module) -> list[Function]:
    """Those that are marked as NVPTX or AMDGPU marks them."""
    entries = Annotations.of(module).of_functions([KERNEL])
    conventions = (CallingConv.PTX_KERNEL, CallingConv.AMDGPU_KERNEL)
    return [
        function
        for function in module.symbols.functions
        if function.convention in conventions or any(e.number for e in entries.get(function, ()))
    ]


def make_kernels(module: Module, functions: list[Function]) -> Findings:
    for function in functions:
        type = function.value_type
        if type.parts[0].code != TypeCode.VOID or type.is_vararg:
            raise Refusal(f"{function} cannot be a kernel: it returns a value, or takes varargs")
    with editing(module) as annotations:
        entries = annotations.of_functions([KERNEL])
        for function in functions:
            for entry in entries.get(function, ()):
                annotations.drop(entry)
                yield change(function, "NVVM's kernel entry", str(entry), None)
    wrappers = yield from wrap_called(module, functions)
    for function in functions:
        kernel = wrappers.get(function, function)
        kernel.convention = CallingConv.SPIR_KERNEL
        yield change(kernel, "calling convention", None, "spir_kernel")
        if kernel.linkage in Linkage.LOCAL:
            kernel.linkage = Linkage.EXTERNAL
            yield change(kernel, "linkage", "local", "external, for the host")


def wrap_called(
    module: Module,
    kernels: list[Function],
    convention: int = CallingConv.SPIR_KERNEL,
    plain: int = CallingConv.SPIR_FUNC,
) -> Generator[Finding, None, dict[Function, Function]]:
    """Each that is also called becomes a `plain` function. Returns the kernel for each."""
    calls, taken = module.bodies.calls_by_callee(kernels), module.address_taken(kernels)
    called = {kernel: kernel.name for kernel in kernels if calls[kernel] or kernel in taken}
    for kernel in called:
        if kernel.is_declaration:
            raise Refusal(
                f"the kernel {kernel} is called here and defined elsewhere, and SPIR-V cannot call "
                f"a kernel: link the two modules first"
            )
    module.symbols.rename(
        {k: module.symbols.free_name(f"{name}.body") for k, name in called.items()}
    )
    wrappers = {f: _wrapper(module, f, name, plain) for f, name in called.items()}
    for function, wrapper in wrappers.items():
        # To a linker, the wrapper has taken the function's place.
        del module.symbols.former_names[function]
        function.leave_comdat()
        wrapper.linkage, wrapper.convention = function.linkage, convention
        wrapper.visibility, function.visibility = function.visibility, 0
        function.linkage, function.convention = Linkage.INTERNAL, plain
        for call in calls[function]:
            call.convention = function.convention
        yield change(wrapper, "kernel that is also called", None, f"a wrapper of {function}")
    if wrappers:
        _hand_over_metadata(module, wrappers)
        yield from drop_summary(module)
    return wrappers


def drop_summary(module: Module) -> Findings:
    """One for LTO has to list every definition. Without it, the module links as plain LTO."""
    summaries = (BlockId.GLOBALVAL_SUMMARY, BlockId.FULL_LTO_GLOBALVAL_SUMMARY)
    if blocks := [block for id in summaries for block in module.find_blocks(id)]:
        module.remove(*blocks, *module.records.get(ModuleCode.HASH, ()))
        yield change(None, "summary for LTO", "stale", None)


def _wrapper(module: Module, function: Function, name: str, plain: int) -> Function:
    body = module.define(name, function.value_type)
    wrapper, groups = body.function, function.attributes.groups
    (end,) = body
    builder = Builder(end)
    call = builder.call(function, *body.arguments)
    call.convention = plain
    if groups:
        wrapper.attributes = Attributes(dict(groups))
        call.attributes = Attributes({s: group for s, group in groups.items() if s != FUNCTION})
    builder.add("ret")
    end.erase()
    return wrapper


def _hand_over_metadata(module: Module, wrappers: dict[Function, Function]) -> None:
    """Such as `!reqd_work_group_size`, and the entries of `!opencl.kernels`."""
    metadata = module.metadata
    ids = {function.id: wrapper.id for function, wrapper in wrappers.items()}
    for record in metadata.records([MetadataCode.VALUE]):
        if record.get(1) in ids:
            metadata.touch()
            record.set(1, ids[record.get(1)])
    kinds = {name: kind for name, kind in metadata.kinds.items() if name not in _OF_THE_BODY}
    for function, wrapper in wrappers.items():
        body = module.bodies[function]
        for name, kind in kinds.items():
            if node := body.attached(name):
                debug_info.move_to_module(body, [node.id], metadata)
                module.bodies[wrapper].attach(name, body.attached(name) or node)
                next(found for found in body.attachments(kind) if found.position & 1).remove()
