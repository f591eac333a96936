from collections import Counter

from formats.ir import FUNCTION, Attributes, CallingConv, Function, Module
from formats.ir.schema import BlockId, TypeCode
from formats.ir.tables.attributes import Group, value_in, with_attribute
from formats.ir.tables.records import chars
from rules import Findings, Options, change, rule, warning
from rules.downgrade.arguments import obstruct_passed
from rules.downgrade.module_flags import is_for_version_5
from rules.downgrade.promise import DETAILS, INEXACT, going_down, promised
from rules.downgrade.string_attributes import DENORMAL, DENORMAL_F32

_DENORMALS_SINCE, _ONE_SPACE_SINCE, _HALF_ABI_SINCE, _FP128_WITHOUT_MMX_SINCE = 11, 9, 15, 10
_CLUSTERS_SINCE = 22
_WITH_EVEX512 = range(18, 22)
_GENERIC_CPUS = (None, "generic", "x86-64", "pentium4")
_FEATURES, _HIDDEN_BYTES = "target-features", "amdgpu-implicitarg-num-bytes"
# What an AMDGPU kernel has by default from a release on, and whether only with HSA.
_KERNEL_DEFAULTS = (
    (10, "amdgpu-flat-work-group-size", "1,1024", False),
    (14, _HIDDEN_BYTES, "56", True),
)
# LLVM 14 places the hidden arguments of code object version 5, but makes room for only 56 bytes.
_VERSION_5_DEFAULT = (15, _HIDDEN_BYTES, "256", True)


# After `downgrade-attributes`, which spells LLVM 23's denormal modes as strings.
@rule("downgrade-backend-defaults", order=DETAILS)
def backend_defaults(module: Module, options: Options) -> Findings:
    """States what a module leaves to its backend, where an older one would choose otherwise.

    Before, for AMDGPU and `llvm-10`, which flushes denormals unless it is told not to:

        define amdgpu_kernel void @k()

    After:

        define amdgpu_kernel void @k() "target-features"="+fp32-denormals"

    | before LLVM | backend | what |
    | --- | --- | --- |
    | 22 | AMDGPU | the scope `cluster` becomes `agent`, which holds it |
    | 15 | x86 | `half` is passed in other registers, so a function that others can call with one is refused. Any other use gets the warning `inexact` |
    | 15, 10 | AMDGPU | a kernel states the size of its hidden arguments, and that it takes groups of 1024 |
    | 11 | AMDGPU, NVPTX | the denormal mode becomes features, or `"nvptx-f32ftz"` |
    | 10 | x86-64 | a module with `fp128` gets the feature `mmx`, without which that is passed in other registers than the runtime library takes it |
    | 9 | AMDGPU | a `one-as` scope becomes the one for all address spaces |
    """  # noqa: E501
    release, architecture = going_down(module, options), module.backend
    if not release:
        return
    lost = range(release + 1, int(module.format) + 1)
    if architecture == "amdgcn":
        yield from _widen_scopes(module, lost)
    if release >= _HALF_ABI_SINCE:
        return
    if architecture in ("amdgcn", "x86_64") or architecture.startswith("nvptx"):
        yield from _state_defaults(module, lost)
    if "86" in architecture and _HALF_ABI_SINCE in lost:
        yield from _check_halves(module, release)


def _state_defaults(module: Module, lost: range) -> Findings:
    groups: dict[tuple[int, bool], list[Function]] = {}
    if _DENORMALS_SINCE in lost or _FP128_WITHOUT_MMX_SINCE in lost:
        concerned = module.symbols.definitions()
    else:
        kernels = module.symbols.with_convention(CallingConv.AMDGPU_KERNEL)
        concerned = [kernel for kernel in kernels if not kernel.is_declaration]
    for function in concerned:
        is_kernel = function.convention == CallingConv.AMDGPU_KERNEL
        groups.setdefault((function.attribute_list, is_kernel), []).append(function)
    has_version_5 = 14 not in lost and is_for_version_5(module)
    defaults = [*_KERNEL_DEFAULTS, *[_VERSION_5_DEFAULT] * has_version_5]
    counts: Counter[tuple[str, str]] = Counter()
    for (_, is_kernel), functions in groups.items():
        attributes = functions[0].attributes
        if module.backend == "x86_64":
            added = _mmx(module, attributes) if _FP128_WITHOUT_MMX_SINCE in lost else {}
        else:
            added = _denormals(module, attributes) if _DENORMALS_SINCE in lost else {}
        for since, key, value, only_hsa in defaults if is_kernel else ():
            applies = since in lost and ("amdhsa" in module.triple or not only_hsa)
            if applies and attributes.get(FUNCTION, key) is None:
                added[key] = value
        for key, value in added.items():
            counts[key, value] += len(functions)
            listed = attributes.get(FUNCTION, key) if key == _FEATURES else None
            attributes = attributes.set(FUNCTION, key, f"{listed},{value}" if listed else value)
        for function in functions if added else ():
            function.attributes = attributes
    for (key, value), count in counts.items():
        yield change(None, f"{key} of functions ({count})", None, value)


def _mmx(module: Module, attributes: Attributes) -> dict[str, str]:
    is_stated = "mmx" in str(attributes.get(FUNCTION, _FEATURES))
    is_needed = not is_stated and module.types.table.with_code(TypeCode.FP128)
    return {_FEATURES: "+mmx"} if is_needed else {}


def _denormals(module: Module, attributes: Attributes) -> dict[str, str]:
    general = attributes.get(FUNCTION, DENORMAL) or "ieee"
    single = attributes.get(FUNCTION, DENORMAL_F32) or general
    keeps_general, keeps_single = (str(mode).startswith("ieee") for mode in (general, single))
    if module.backend != "amdgcn":
        return {"nvptx-f32ftz": "true"} if str(single).startswith("preserve-sign") else {}
    features = ["+fp32-denormals"] * keeps_single + ["-fp64-fp16-denormals"] * (not keeps_general)
    return {_FEATURES: ",".join(features)} if features else {}


def _widen_scopes(module: Module, lost: range) -> Findings:
    """A reader takes two entries with one name for the same scope."""
    block = module.find_block(BlockId.SYNC_SCOPE_NAMES)
    for record in block.records if block else ():
        wider = name = record.text()
        if _CLUSTERS_SINCE in lost and name in ("cluster", "cluster-one-as"):
            wider = name.replace("cluster", "agent")
        if _ONE_SPACE_SINCE in lost and name.endswith("one-as"):
            wider = wider.removesuffix("one-as").removesuffix("-")
        if wider != name:
            module.touch()
            record.ops = chars(wider)
            yield change(None, "scope", name, wider or "the system's")


def _uses(module: Module, code: int) -> bool:
    """Some producers list every type. A use that has no owner is that of a constant, or none."""
    return any(owner for owner, _ in module.users_of_types(module.types.table.with_code(code)))


def _check_halves(module: Module, release: int) -> Findings:
    if not _uses(module, TypeCode.HALF):
        return
    obstruct_passed(module, TypeCode.HALF, "half", _HALF_ABI_SINCE)
    message = (
        f"LLVM {release} may compute half without rounding each step, and calls a runtime "
        "library that passes it as an integer: link that of the same LLVM"
    )
    yield warning(None, message, INEXACT)


@rule("downgrade-evex512", order=DETAILS)
def evex512(module: Module, options: Options) -> Findings:
    """States that AVX-512 has its 512-bit registers, which only LLVM 18 to 21 ask for.

    Before, from LLVM 22 or from 17:

        "target-cpu"="haswell" "target-features"="+avx512f"

    After `--target llvm-20`, which would pass each such vector in two smaller registers:

        "target-cpu"="haswell" "target-features"="+avx512f,+evex512"

    For a generic CPU, those releases assume it by themselves.
    """
    if promised(options) not in _WITH_EVEX512 or module.llvm in _WITH_EVEX512:
        return
    count = 0

    def with_evex512(_: int, group: Group) -> Group:
        nonlocal count
        features = str(value_in(group, _FEATURES)).split(",")
        has_avx512 = any(feature.startswith("+avx512") for feature in features)
        is_assumed = value_in(group, "target-cpu") in _GENERIC_CPUS and "-evex512" not in features
        if not has_avx512 or is_assumed or "+evex512" in features:
            return group
        count += 1
        features = [*(feature for feature in features if feature != "-evex512"), "+evex512"]
        return with_attribute(group, _FEATURES, ",".join(features))

    if "86" in module.backend and module.attributes.rewrite(with_evex512, [_FEATURES]):
        yield change(None, f"sets of features with AVX-512 ({count})", None, "+evex512")
