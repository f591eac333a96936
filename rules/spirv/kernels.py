from formats.ir import CallingConv, Function, Module, Node, Value, strip_aliases
from rules import Findings, Options, change, rule
from rules.newer.work_groups import REQUIRED, fill_axes
from rules.spirv.reader import KERNELS, spirv_reader

LIST = "opencl.kernels"


def had_list(module: Module) -> bool:
    return LIST in module.views or bool(module.metadata.named(LIST))


@rule("spirv-kernels", order=KERNELS)
def kernels(module: Module, options: Options) -> Findings:
    """Moves the facts in `!opencl.kernels` onto their functions, for a SPIR-V target.

    Before:

        define spir_kernel void @k()
        !opencl.kernels = !{!0}
        !0 = !{void ()* @k, !1}
        !1 = !{!"reqd_work_group_size", i32 2, i32 1, i32 1}

    After:

        define spir_kernel void @k() !reqd_work_group_size !0
        !0 = !{i32 2, i32 1, i32 1}

    No translator reads the list any more, so a launch with the wrong group size would run. A listed
    function becomes `spir_kernel`, and an attachment that it has already stays. For a translator
    before 19, a group size with one or two axes, as SYCL writes it, gets all three.
    """
    reader = spirv_reader(module, options)
    entries = module.metadata.named(LIST) if reader else ()
    unmarked: list[Function] = []
    for entry in entries:
        first, *facts = entry.operands or [None]
        kernel = strip_aliases(first) if isinstance(first, Value) else None
        if not isinstance(kernel, Function) or kernel.is_declaration:
            continue
        if kernel.convention != CallingConv.SPIR_KERNEL:
            kernel.convention = CallingConv.SPIR_KERNEL
            unmarked.append(kernel)
            yield change(kernel, "calling convention", None, "spir_kernel")
        body, moved = module.bodies[kernel], []
        for name, *operands in (f.operands or [None] for f in facts if isinstance(f, Node)):
            if isinstance(name, str) and name and not body.attached(name):
                body.attach(name, module.metadata.node(*operands))
                moved.append(f"!{name}")
        if moved:
            yield change(kernel, "attachments", None, ", ".join(moved))
    for call in module.bodies.calls(unmarked):
        call.convention = CallingConv.SPIR_KERNEL
    if entries:
        module.views[LIST] = True
        module.metadata.set_named(LIST, [])
        yield change(None, f"!{LIST}", f"{len(entries)} kernel(s)", None)
    for name in (REQUIRED, "work_group_size_hint") if reader and reader.is_early else ():
        yield from fill_axes(module, name)
