from formats.ir import FUNCTION, Module
from formats.light import re
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, going_down

# The release that brought each. An older one takes it for unknown, or for another ABI. Those that
# it takes for an equivalent, such as `wasip2` for `wasi`, are not listed.
_ARCHITECTURES = {
    r"(arm|thumb)(eb)?v8\.5-?a|mips(isa)?(32|64)?r6(el)?": 8,
    r"aarch64_32|arm64_32|(arm|thumb)(eb)?v8\.1-?m\.main": 9,
    r"ve": 10,
    r"(arm|thumb)(eb)?v8\.6-?a": 11,
    r"csky|ppcle|powerpcle|arm64e|(arm|thumb)(eb)?v8\.7-?a": 12,
    r"m68k": 13,
    r"spirv(32|64)|(arm|thumb)(eb)?v(8\.8|9(\.[1-3])?)-?a": 14,
    r"dxil|spirv(32|64)v1\.[0-5]": 15,
    r"loongarch(32|64)|xtensa|(arm|thumb)(eb)?v(8\.9|9\.4)-?a": 16,
    r"arm64ec|spirv(1\.[0-9])?|spirv(32|64)v1\.6|(arm|thumb)(eb)?v9\.5-?a": 18,
    r"dxilv1\.[0-8]": 19,
    r"(arm|thumb)(eb)?v9\.6-?a": 20,
    r"riscv(32|64)be|aarch64_lfi|dxilv1\.9|(arm|thumb)(eb)?v9\.7-?a": 22,
    r"x86_64_lfi": 23,
}
_SYSTEMS = {
    "hurd|hermit": 8,
    "emscripten|macabi": 9,
    "zos|gnu_ilp32": 12,
    "muslx32": 13,
    "ps5|driverkit|shadermodel": 15,
    "gnuf32|gnusf": 16,
    "ohos|liteos": 17,
    "uefi|vulkan|xros|visionos": 18,
    "bridgeos|pauthtest": 19,
    "muslabin32|muslf32|muslsf": 20,
    "cheriotrtos": 22,
}
_USUAL = {
    *("nvptx64", "amdgcn", "spir", "spir64", "x86_64", "nvidia", "amd", "pc", "unknown", ""),
    *("cuda", "nvidiacl", "amdhsa", "linux", "gnu"),
}
_AMDGPU_SUBARCHITECTURES = 23


# Before the others, which go by the architecture.
@rule("downgrade-triple", order=INSTRUCTIONS - 1)
def triple(module: Module, options: Options) -> Findings:
    """Spells the triple as the target does, and refuses one that it does not know.

    Before, from LLVM 23:

        target triple = "amdgpu9.06-amd-amdhsa"
        define void @f()

    After:

        target triple = "amdgcn-amd-amdhsa"
        define void @f() "target-cpu"="gfx906"
    """
    release = going_down(module, options)
    if not release:
        return
    before = module.triple
    architecture, *others = before.split("-")
    # Compiling the patterns takes a while, and the usual parts match none.
    needs = [] if {architecture, *others} <= _USUAL else _releases_needed(architecture, others)
    if needs and release < max(needs) <= module.format:
        obstruct(module, "triple", before, None, max(needs))
    if release >= _AMDGPU_SUBARCHITECTURES or not architecture.startswith("amdgpu"):
        return
    version = re.fullmatch(r"amdgpu(?:([0-9]{1,2})(?:\.([0-9a-f]{1,2}))?)?", architecture)
    if not version:
        obstruct(module, "triple", before, None, _AMDGPU_SUBARCHITECTURES)
        return
    if gpu := _gpu(*version.groups()):
        for function in module.symbols.definitions():
            if not function.attributes.get(FUNCTION, "target-cpu"):
                function.attributes = function.attributes.set(FUNCTION, "target-cpu", gpu)
    module.set_triple("-".join(["amdgcn", *others]))
    yield change(None, "triple", before, module.triple + (f", for {gpu}" if gpu else ""))


def _releases_needed(architecture: str, others: list[str]) -> list[int]:
    needs = [s for names, s in _ARCHITECTURES.items() if re.fullmatch(names, architecture)]
    return needs + [s for names, s in _SYSTEMS.items() for part in others if re.match(names, part)]


def _gpu(major: str | None, minor: str | None) -> str | None:
    """Two digits name a GPU, and fewer a family. Before gfx9, code for the first runs on all."""
    if major is None:
        return None
    if minor and len(minor) == 2:
        return f"gfx{major}{minor}"
    first = {"6": "gfx600", "7": "gfx700", "8": "gfx801"}
    return first.get(major) or "-".join([f"gfx{major}", *([minor] if minor else []), "generic"])
