from formats.ir import FUNCTION, Module
from formats.ir.tables.attributes import Group, value_in, with_attribute
from rules import Findings, Options, change, rule
from rules.downgrade.module_flags import code_object_versions, state_version_4
from rules.downgrade.promise import DETAILS
from rules.downgrade.string_attributes import DENORMAL_F32
from rules.newer.releases import later_releases, outdated

_DENORMAL_MODES_SINCE, _VERSION_5_SINCE = 11, 18
_LOST_VERSIONS: dict[object, str] = {200: "2", 300: "3"}
_FLUSHED = "preserve-sign,preserve-sign"
_FTZ, _FEATURES = "nvptx-f32ftz", "target-features"


@rule("newer-backend-defaults", order=DETAILS)
def backend_defaults(module: Module, options: Options) -> Findings:
    """States what a GPU module left to its backend, where a newer one would choose otherwise.

    Before, as clang 14 reads a kernel's global offset for HSA:

        %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
        %offset = load i64, ptr addrspace(4) %hidden

    After `--target llvm-22`, which would put the number of blocks there:

        !{i32 1, !"amdhsa_code_object_version", i32 400}

    | from LLVM | a module that | gets |
    | --- | --- | --- |
    | 11 | has `"nvptx-f32ftz"`, or the feature `-fp32-denormals` | the denormal mode `preserve-sign` for `float` |
    | 18 | reads HSA's hidden arguments, and states no code object version | version 4 |

    Code that is linked with it then needs version 4 too, and the linker says so. ROCm's libraries
    ask `__oclc_ABI_version` instead, and stay as they are. A module that states version 2 or 3 is
    refused from LLVM 18, which cannot write those.
    """  # noqa: E501
    releases = later_releases(module, options)
    if _VERSION_5_SINCE in releases:
        yield from state_version_4(module, releases[-1])
        for version in (v for v in code_object_versions(module) if v in _LOST_VERSIONS):
            outdated(module, "code object version", _LOST_VERSIONS[version], None, _VERSION_5_SINCE)
    if _DENORMAL_MODES_SINCE not in releases:
        return
    count = 0

    def with_mode(slot: int, group: Group) -> Group:
        nonlocal count
        if slot != FUNCTION or DENORMAL_F32 in group or not _flushes(module, group):
            return group
        count += 1
        return with_attribute(group, DENORMAL_F32, _FLUSHED)

    if module.attributes.rewrite(with_mode, (_FTZ, _FEATURES)):
        yield change(None, f'attribute "{DENORMAL_F32}" ({count})', None, _FLUSHED)


def _flushes(module: Module, group: Group) -> bool:
    if module.backend.startswith("nvptx"):
        return value_in(group, _FTZ) == "true"
    # The last word on a feature counts.
    features = str(value_in(group, _FEATURES)).split(",")
    return [f for f in features if f[1:] == "fp32-denormals"][-1:] == ["-fp32-denormals"]
