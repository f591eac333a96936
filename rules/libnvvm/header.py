from formats.ir import FUNCTION, Module, Node
from formats.ir.schema import MetadataCode
from rules import Findings, Options, change, note, rule
from rules.downgrade.obstacles import Obstacle, Obstructed
from rules.downgrade.promise import MODULE
from rules.libnvvm.reader import VERSION, compiler, promised_libnvvm
from rules.nvvm.annotations import integer, is_nvptx

# CUDA 12.0 and the newest release take no other spelling.
LAYOUT = (
    "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-"
    "v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
)
_TRIPLE = "nvptx64-nvidia-cuda"
_OPENCL = "libNVVM keeps only the kernels of an nvcl module, and its verifier rejects that triple"
_IR_VERSION, _DEBUG_VERSION = (2, 0), (3, 1)
# The modern compiler adds this to any layout.
_TENSOR_MEMORY = "p6:32:32"


# First of all, since other rules would migrate a module of another GPU for nothing.
@rule("libnvvm-triple", order=-2)
def triple(module: Module, options: Options) -> Findings:
    """Refuses a module that is not for 64-bit NVPTX, and spells the triple as libNVVM does.

    No triple, or one such as `nvptx64--nvidiacl`, becomes `nvptx64-nvidia-cuda`, which means the
    same to LLVM. `nvptx64-nvidia-nvcl` stays, with a note, since its kernels take other parameters.
    libNVVM compiles some modules of other architectures without a word, and 32-bit ones as if they
    had 64 bits.
    """
    if not options.target or not promised_libnvvm(options):
        return
    if not is_nvptx(module) or module.architecture == "nvptx":
        what = f"{module.triple}: it compiles only nvptx64"
        raise Obstructed(options.target.name, [Obstacle("triple", what, None, None)])
    parts = module.triple.split("-")
    if parts[2:3] == ["nvcl"]:
        yield note(_OPENCL)
    elif parts[0] != "nvptx64" or parts[2:] not in (["cuda"], ["gpulibs"]):
        yield change(None, "triple", module.triple or None, _TRIPLE)
        module.set_triple(_TRIPLE)


@rule("libnvvm-data-layout", order=MODULE)
def data_layout(module: Module, options: Options) -> Findings:
    """Spells the data layout as NVIDIA does, which is the only way that every libNVVM takes.

    Before:

        target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"

    After:

        target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-..."

    A module is refused if that would move a field or change a pointer's width, as it would after
    clang's `-fcuda-short-ptr`. NVIDIA's own libraries, such as libdevice, keep their layout.
    """
    before = module.layout
    if not compiler(module, options) or before.string == LAYOUT or _is_library(module):
        return
    if before.parts:  # Without one, a module means whichever its backend has.
        from rules.downgrade.padding import keep_layout

        own, new = ([*parts, _TENSOR_MEMORY] for parts in (before.parts, LAYOUT.split("-")))
        yield from keep_layout(module, [(0, own, new)])
    module.set_layout(LAYOUT)
    yield change(None, "data layout", before.string or None, LAYOUT)


def _is_library(module: Module) -> bool:
    return module.triple.endswith("-nvidia-gpulibs") and bool(module.metadata.named(VERSION))


@rule("libnvvm-version", order=MODULE)
def version(module: Module, options: Options) -> Findings:
    """States the version of NVVM IR that libNVVM insists on, and that of its debug info.

    After, for a module with debug info:

        !nvvmir.version = !{!0}
        !0 = !{i32 2, i32 0, i32 3, i32 1}

    libNVVM takes from its options, and not from the module, whether denormal numbers are flushed.
    A module that asks for that gets a note.
    """
    if not compiler(module, options):
        return
    metadata = module.metadata
    has_debug_info = metadata.named("llvm.dbg.cu") or metadata.records([MetadataCode.COMPILE_UNIT])
    wanted = (*_IR_VERSION, *(_DEBUG_VERSION if has_debug_info else ()))
    stated = [_numbers(node) for node in metadata.named(VERSION)]
    if not stated or any(one not in (wanted, _IR_VERSION + _DEBUG_VERSION) for one in stated):
        metadata.set_named(VERSION, [metadata.node(*wanted)])
        before = "; ".join(", ".join(map(str, one)) for one in dict.fromkeys(stated))
        yield change(None, f"!{VERSION}", before or None, ", ".join(map(str, wanted)))
    if _flushes(module):
        yield note("a module flushes denormal numbers, which libNVVM only does with -ftz=1")


def _numbers(node: Node) -> tuple[int | None, ...]:
    return tuple(map(integer, node.operands))


def _flushes(module: Module) -> bool:
    keys = ("denormal-fp-math-f32", "denormal-fp-math", "nvptx-f32ftz")
    functions = module.symbols.functions_with(keys, on_parameters=False)
    sets = {function.attribute_list: function.attributes for function in functions}.values()
    modes = (str(attributes.get(FUNCTION, key)) for attributes in sets for key in keys)
    return any(mode.startswith(("preserve-sign", "true")) for mode in modes)
