"""Which rules can have nothing to do. Their files are not loaded, so that a run starts sooner.

Each name here is that of a file or a folder. A rule still makes its own check, since `--select`,
`--ignore` and `--plugin` load them all.
"""

from formats.ir import Module
from formats.light import TYPE_CHECKING
from rules.nvvm.annotations import NAME, is_nvptx
from rules.registry import DOWNGRADES, LIBNVVM, NEWER

if TYPE_CHECKING:
    from rules.options import Options

Names = tuple[str, ...]

_FOR_NVPTX_READERS = tuple(
    f"rules.nvvm.{name}."
    for name in ("align", "grid_constant", "shared_variables", "typed_attributes")
)
_FOR_TYPED_POINTERS = tuple(
    f"{DOWNGRADES}pointers.{name}." for name in ("builtins", "conversion", "handles", "intrinsics")
)
# The two rules that read annotations serve any triple.
_FOR_NVPTX = (
    *_FOR_NVPTX_READERS,
    *(
        f"rules.nvvm.{name}."
        for name in ("aliases", "crashes", "kernels", "launch_bounds", "unread_keys")
    ),
    *(
        f"{DOWNGRADES}{name}"
        for name in (
            "intrinsics.nvvm",
            "aggregates.",
            "byte_pairs.",
            "passing.",
            "texture_",
            "ptx_",
        )
    ),
)


def for_options(options: "Options") -> Names:
    target = options.target
    is_spirv = target and target.spirv
    is_needed = {
        (DOWNGRADES, NEWER): options.may_downgrade,
        (LIBNVVM,): options.may_downgrade and target and target.is_libnvvm,
        _FOR_TYPED_POINTERS: target and not target.opaque_pointers,
        ("rules.spirv.", "rules.spir.legal_pointers."): is_spirv,
        ("rules.spir.entry_points.",): is_spirv or options.kernel,
        ("rules.spir.flat_code.",): options.flat,
        _FOR_NVPTX_READERS: target and target.nvptx,
    }
    return tuple(name for names, needed in is_needed.items() if not needed for name in names)


def for_module(module: Module, options: "Options") -> Names:
    idle: Names = () if is_nvptx(module) else _FOR_NVPTX
    if not module.metadata.named(NAME):
        idle += ("rules.nvvm.repair.",)
    target = options.target
    if target and (module.stated_release or 0) >= max(target.llvm, target.later_llvm):
        idle += (NEWER,)
    is_spir = module.triple.startswith("spir") or options.from_map is not None
    if not (is_spir or options.kernel or (target and target.spirv)):
        idle += ("rules.spir.",)
    return idle
