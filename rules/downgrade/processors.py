from collections import Counter

from formats.ir import FUNCTION, Function, Module
from formats.light import cache, partial, re
from rules import Findings, Options, WarningKind, change, rule, warning
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE, going_down

UNKNOWN_PROCESSOR = WarningKind(
    "unknown-processor", "The target's backend lacks the module's CPU, GPU or PTX version."
)

# The names that each release's backend added. LLVM 7 stands for all before it.
NVIDIA_GPUS = {
    7: "sm_20 sm_21 sm_30 sm_32 sm_35 sm_37 sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72",
    8: "sm_75",
    11: "sm_80",
    13: "sm_86",
    16: "sm_87 sm_89 sm_90",
    17: "sm_90a",
    20: "sm_100 sm_100a sm_101 sm_101a sm_120 sm_120a",
    21: "sm_100f sm_101f sm_103 sm_103a sm_103f sm_120f sm_121 sm_121a sm_121f",
    22: "sm_88 sm_110 sm_110a sm_110f",
}
AMD_GPUS = {
    7: "generic bonaire carrizo fiji hainan hawaii iceland kabini kaveri mullins "
    "oland pitcairn polaris10 polaris11 stoney tahiti tonga verde gfx600 gfx601 gfx700 gfx701 "
    "gfx702 gfx703 gfx704 gfx801 gfx802 gfx803 gfx810 gfx900 gfx902 gfx904 gfx906",
    8: "gfx909",
    9: "generic-hsa gfx908 gfx1010 gfx1011 gfx1012",
    11: "gfx1030",
    12: "tongapro gfx602 gfx705 gfx805 gfx90c gfx1031 gfx1032 gfx1033",
    13: "gfx90a gfx1013 gfx1034 gfx1035",
    15: "gfx940 gfx1036 gfx1100 gfx1101 gfx1102 gfx1103",
    17: "gfx941 gfx942 gfx1150 gfx1151",
    18: "gfx1200 gfx1201",
    19: "gfx1152 gfx9-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic",
    20: "gfx950 gfx1153 gfx9-4-generic",
    21: "gfx1250",
    22: "gfx1251",
    23: "gfx1154 gfx1170 gfx1171 gfx1172 gfx1310 gfx11-7-generic gfx12-5-generic gfx13-generic",
}
# The later features that clang lists. An older backend has them from the GPU's name, and complains
# of each one.
AMD_FEATURES = {
    9: "dot1-insts dot2-insts dot3-insts dot4-insts dot5-insts dot6-insts gfx8-insts gfx10-insts "
    "mai-insts",
    11: "gfx10-3-insts s-memtime-inst",
    13: "dot7-insts extended-image-insts gfx90a-insts",
    15: "atomic-fadd-rtn-insts dot8-insts image-insts",
    16: "dot9-insts",
    17: "atomic-buffer-global-pk-add-f16-insts atomic-ds-pk-add-16-insts dot10-insts "
    "atomic-flat-pk-add-16-insts atomic-global-pk-add-bf16-inst",
    18: "fp8-conversion-insts",
    19: "atomic-buffer-pk-add-bf16-inst atomic-fmin-fmax-global-f32 atomic-fmin-fmax-global-f64 "
    "dot11-insts",
    20: "dot12-insts xf32-insts",
    22: "add-min-max-insts bf16-pk-insts clusters cube-insts cvt-pknorm-vop2-insts lerp-inst "
    "mcast-load-insts pk-add-min-max-insts qsad-insts s-wakeup-barrier-inst sad-insts tanh-insts "
    "tensor-cvt-lut-insts vmem-pref-insts",
}
# These were part of other features.
X86_FEATURES = {9: "cx8", 14: "crc32"}
# Only the later ones, for 64 bits.
X86_CPUS = {
    8: "cascadelake",
    9: "cooperlake znver2",
    10: "tigerlake",
    12: "alderlake sapphirerapids x86-64-v2 x86-64-v3 x86-64-v4 znver3",
    13: "rocketlake",
    16: "emeraldrapids grandridge graniterapids meteorlake raptorlake sierraforest znver4",
    17: "atom_sse4_2 atom_sse4_2_movbe core_2_duo_sse4_1 core_2_duo_ssse3 core_2nd_gen_avx "
    "core_3rd_gen_avx core_4th_gen_avx core_4th_gen_avx_tsx core_5th_gen_avx core_5th_gen_avx_tsx "
    "core_aes_pclmulqdq core_i7_sse4_2 goldmont_plus graniterapids-d graniterapids_d "
    "icelake_client icelake_server mic_avx512 skylake_avx512",
    18: "arrowlake arrowlake-s arrowlake_s clearwaterforest gracemont lunarlake pantherlake",
    19: "znver5",
    20: "diamondrapids",
    22: "novalake wildcatlake",
    23: "c86-4g-m4 c86-4g-m6 c86-4g-m7 c86-4g-m8 znver6",
}
NEWEST_PTX = {7: 61, 8: 63, 9: 64, 10: 64, 11: 70, 12: 70, 13: 72, 14: 75}
NEWEST_PTX |= {15: 75, 16: 78, 17: 81, 18: 83, 19: 85, 20: 87, 21: 88, 22: 90, 23: 93}
_CPU, _FEATURES = "target-cpu", "target-features"


@rule("downgrade-processors", order=MODULE)
def processors(module: Module, options: Options) -> Findings:
    """Checks that the target's backend knows each function's processor.

    Before, for `llvm-18`:

        define void @f() "target-cpu"="znver5" "target-features"="+avx2,+sse2"

    After:

        define void @f() "target-cpu"="x86-64" "target-features"="+avx2,+sse2"

    | backend | an unknown processor |
    | --- | --- |
    | AMDGPU | is refused: the backend would write code for another GPU. Later features that the GPU implies are dropped |
    | NVPTX | gets a warning, as a later PTX version does. The backend writes what its command line asks for, and later GPUs run that. Inline PTX may need more, which `ptxas` reports |
    | x86-64 | becomes `x86-64`, since the backend would stop. Clang lists the features too; where none are listed it is refused, since they decide how vectors are passed |

    Other backends take their generic processor, and all skip a feature that they do not know. They
    say so themselves.
    """  # noqa: E501
    release, architecture = going_down(module, options), module.backend
    if not release or not architecture.startswith(("nvptx", "amdgcn", "x86_64")):
        return
    if options.target and options.target.is_libnvvm:
        return  # It knows later GPUs than its LLVM, and takes the one that its options name.
    groups: dict[int, list[Function]] = {}
    for function in module.symbols.functions_with([_CPU, _FEATURES], on_parameters=False):
        groups.setdefault(function.attribute_list, []).append(function)
    doubts: dict[str, None] = {}
    replaced: Counter[str] = Counter()
    trimmed = 0
    implied = AMD_FEATURES if architecture == "amdgcn" else X86_FEATURES
    later = {name for since in implied if since > release for name in implied[since].split()}
    without_later = cache(partial(_without, later))
    for functions in groups.values():
        attributes = functions[0].attributes
        cpu, features = (str(attributes.get(FUNCTION, key) or "") for key in (_CPU, _FEATURES))
        if architecture.startswith("nvptx"):
            doubts.update(dict.fromkeys(_nvptx_doubts(cpu, features, release)))
            continue
        if (known := without_later(features)) != features:
            attributes = attributes.set(FUNCTION, _FEATURES, known)
            for function in functions:
                function.attributes = attributes
            trimmed += len(functions)
        since = _since(AMD_GPUS if architecture == "amdgcn" else X86_CPUS, cpu)
        if not cpu or (since <= release if since else architecture != "amdgcn"):
            continue
        generic = attributes.set(FUNCTION, _CPU, "x86-64")
        for function in functions:
            if architecture != "amdgcn" and ("+sse2" in features or "-sse2" in features):
                function.attributes = generic
                replaced[cpu] += 1
            elif not function.is_declaration:
                obstruct(module, "processor", cpu, function, since)
    for cpu, count in replaced.items():
        yield change(None, f"processor of functions ({count})", cpu, "x86-64")
    if trimmed:
        yield change(
            None,
            f"{'GPU ' * (architecture == 'amdgcn')}features of functions ({trimmed})",
            "later features",
            None,
        )
    for doubt in doubts:
        yield warning(None, doubt, UNKNOWN_PROCESSOR)


def _since(table: dict[int, str], name: str) -> int | None:
    return next((release for release, names in table.items() if name in names.split()), None)


def _without(later: set[str], features: str) -> str:
    return ",".join([feature for feature in features.split(",") if feature[1:] not in later])


def _nvptx_doubts(gpu: str, features: str, release: int) -> list[str]:
    doubts, newest = [], NEWEST_PTX[release]
    if gpu and (_since(NVIDIA_GPUS, gpu) or release + 1) > release:
        doubts.append(f"LLVM {release} does not know {gpu}: compile for an earlier GPU")
    for version in map(int, re.findall(r"\+ptx([0-9]{2,3})\b", features)):
        if version > newest:
            doubts.append(
                f"the module was made for PTX {version / 10}, and LLVM {release} writes "
                f"{newest / 10} at most"
            )
    return doubts
