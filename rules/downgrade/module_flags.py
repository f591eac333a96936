from formats.ir import Constant, Metadata, Module, Node
from formats.light import NamedTuple
from rules import Findings, Options, WarningKind, change, rule, warning
from rules.downgrade.debug_records import ASSIGNMENTS_SINCE
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE, going_down

CODE_OBJECT_VERSION = WarningKind(
    "code-object-version", "The target's AMDGPU backend has to be told the code object version."
)
UNKNOWN_FLAG = WarningKind(
    "unknown-module-flag", "A module flag is kept that the target may ignore."
)

_FLAGS = "llvm.module.flags"
_BEHAVIOURS = ("Error", "Warning", "Require", "Override", "Append", "AppendUnique", "Max", "Min")
_ERROR, _WARNING, _OVERRIDE, _MAX, _MIN = 1, 2, 4, 7, 8
_CODE_OBJECT, _OLD_CODE_OBJECT = "amdhsa_code_object_version", "amdgpu_code_object_version"
_HIDDEN_ARGUMENTS = "llvm.amdgcn.implicitarg.ptr"
_ROCM_VERSION = "__oclc_ABI_version"

# Those that every release reads, that only a front end or a linker reads, or that are hints.
_HARMLESS = (
    "CG Profile|CSProfileSummary|CodeView|CodeViewGHash|Code Model|Cross-DSO CFI|DWARF64|"
    "CFI Canonical Jump Tables|Debug Info Version|Dwarf Version|EnableSplitLTOUnit|LTOPostLink|"
    "Large Data Threshold|MaxTLSAlign|MemProfProfileFilename|NumRegisterParameters|PIC Level|"
    "PIE Level|ProfileSummary|RtLibUseGOT|SDK Version|SkipRaxSetup|EnableValueProfiling|"
    "SmallDataLimit|StrictVTablePointers|StrictVTablePointersRequirement|ThinLTO|UnifiedLTO|"
    "Virtual Function Elim|amdgpu_hostcall|branch-protection-pauth-lr|branch-target-enforcement|"
    "cf-protection-branch|cf-protection-return|debug-info-assignment-tracking|"
    "direct-access-external-data|frame-pointer|ms-hotpatch|ms-kernel|"
    "guarded-control-stack|import-call-optimization|min_enum_size|nosanitize_address|"
    "nosanitize_hwaddress|nosanitize_memory|nosanitize_thread|nvvm-reflect-ftz|openmp|"
    "openmp-device|riscv-isa|sign-return-address|sign-return-address-all|"
    "sign-return-address-with-bkey|target-abi|uwtable|wchar_size|"
    "darwin.target_variant.triple|darwin.target_variant.SDK Version|probe-stack|stack-probe-size|"
    f"{_CODE_OBJECT}|{_OLD_CODE_OBJECT}"
)
_HARMLESS_PREFIXES = ("Objective-C ", "Swift ", "wasm-feature-", "arm-eabi-")
# Code that is compiled without these does not fit other code, or loses a protection. Each has the
# release that reads it, and the values that ask for nothing.
_NEEDED: dict[str, tuple[int, tuple[int | str, ...]]] = {
    "cfguard": (10, (0, 1)),
    "SemanticInterposition": (11, (0,)),
    **dict.fromkeys(("override-stack-alignment", "ehcontguard"), (13, (0,))),
    **{f"stack-protector-guard{part}": (13, ("",)) for part in ("", "-reg", "-offset")},
    **dict.fromkeys(("stack-protector-guard-symbol", "function_return_thunk_extern"), (15, (0,))),
    **dict.fromkeys(("kcfi", "kcfi-offset", "indirect_branch_cs_prefix"), (16, (0,))),
    "amdgpu_printf_kind": (17, ("hostcall",)),
    **dict.fromkeys(("cfi-normalize-integers", "aarch64-elf-pauthabi-version"), (19, (0,))),
    **dict.fromkeys(("ptrauth-elf-got", "ptrauth-sign-personality"), (20, (0,))),
    **dict.fromkeys(("kcfi-arity", "winx64-eh-unwindv2"), (21, (0,))),
    "kcfi-hash": (22, ("xxHash64",)),
    "cf-branch-label-scheme": (23, ("unlabeled",)),
    **dict.fromkeys(
        (
            *("ptrauth-init-fini", "ptrauth-init-fini-address-discrimination"),
            *("cfguard-mechanism", "winx64-eh-unwind"),
            *("stack-protector-guard-record", "stack-protector-guard-value-width"),
            *("amdgpu.buffer.oob.mode", "amdgpu.tbuffer.oob.mode"),
        ),
        (23, (0,)),
    ),
}
_MIN_SINCE = 15
# From LLVM 22 the value 2 says that the functions have attributes for it too.
_BRANCH_PROTECTION = (
    *("branch-target-enforcement", "branch-protection-pauth-lr", "guarded-control-stack"),
    *("sign-return-address", "sign-return-address-all", "sign-return-address-with-bkey"),
)
# The frame pointer's later kinds: the release that has each, and the nearest older one.
_FRAME_POINTERS = {4: (22, 1), 3: (19, 2)}


class _Flag(NamedTuple):
    behaviour: int
    name: str
    value: int | Metadata

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, int | str) else "..."
        return f'"{self.name}" = {value}, {_BEHAVIOURS[self.behaviour - 1]}'


@rule("downgrade-module-flags", order=MODULE)
def module_flags(module: Module, options: Options) -> Findings:
    """Spells module flags as the target's clang does, so that the two link.

    Before, for `llvm-15`:

        !{i32 8, !"PIC Level", i32 2}
        !{i32 1, !"amdhsa_code_object_version", i32 400}

    After:

        !{i32 7, !"PIC Level", i32 2}
        !{i32 1, !"amdgpu_code_object_version", i32 400}

    The flags for the frame pointer and for branch protection take their older values, and those
    that clang 23 writes to say that pointer authentication is off are dropped. Before LLVM 17, so
    is the one for assignment tracking.

    A flag that the target would ignore is refused if it changes an ABI or adds a protection, such
    as pointer authentication, KCFI, buffered `printf`, or code object version 6 before LLVM 19.
    LLVM 15 and 16 read the code object version only from `llc`'s command line, so any but their
    default gets a warning. So does a flag that bcmigrate does not know, which is kept. Before LLVM
    14 there is no version 5, so a module that reads its hidden arguments is refused. So is the
    behaviour Min, where it is not known what the older clang wrote.
    """
    release = going_down(module, options)
    if not release:
        return
    nodes = module.metadata.named(_FLAGS)
    flags = [_parse(node) for node in nodes]
    values = {flag.name: flag.value for flag in flags if flag}
    kept = []
    for node, flag in zip(nodes, flags, strict=True):
        if flag is None:
            obstruct(module, "module flag", "with an unknown shape or behaviour", None, None)
            kept.append(node)
            continue
        older = _older(module, flag, values, release)
        if older and release < _MIN_SINCE:
            older = _before_15(module, older, release)
        if older == flag:
            kept.append(node)
            if not _is_known(flag.name):
                message = (
                    f'the module flag "{flag.name}" is not known: LLVM {release} may ignore it'
                )
                yield warning(None, message, UNKNOWN_FLAG)
            continue
        if older:
            value = node.operands[2] if older.value == flag.value else older.value
            kept.append(module.metadata.node(older.behaviour, older.name, value))
        yield change(None, "module flag", str(flag), older and str(older))
    if kept != list(nodes):
        module.metadata.set_named(_FLAGS, kept)
    yield from _code_object_doubts(module, values, release)


def _parse(node: Node) -> _Flag | None:
    operands = [_number(operand) for operand in node.operands]
    match operands:
        case [int(behaviour), str(name), value] if 1 <= behaviour <= len(_BEHAVIOURS):
            return _Flag(behaviour, name, value)
    return None


def _number(operand: Metadata) -> int | Metadata:
    number = operand.integer if isinstance(operand, Constant) else None
    return operand if number is None else number


def _is_known(name: str) -> bool:
    is_listed = name in (
        *_HARMLESS.split("|"),
        *_NEEDED,
        "float-abi",
        "aarch64-elf-pauthabi-platform",
    )
    return is_listed or name.startswith(_HARMLESS_PREFIXES)


def _older(
    module: Module, flag: _Flag, values: dict[str, int | Metadata], release: int
) -> _Flag | None:
    """None drops it."""
    name, value = flag.name, flag.value
    if name.startswith(("ptrauth-", "aarch64-elf-pauthabi-")) and module.format >= 23:
        # Clang 23 states these when they are off too. An older backend would mark the object file.
        if values.get(name.replace("-platform", "-version")) == 0:
            return None
        if name in ("ptrauth-elf-got", "ptrauth-sign-personality"):
            flag = flag._replace(behaviour=_MIN)
    if name in _NEEDED:
        since, idle = _NEEDED[name]
        if release < since <= module.format and value not in idle:
            obstruct(module, "module flag", f'"{name}"', None, since)
    elif name == "PIC Level" and release < 16 and flag.behaviour == _MIN:
        return flag._replace(behaviour=_MAX)
    elif name == "SmallDataLimit" and release < 17 and flag.behaviour == _MIN:
        return None  # It only places data, and would have to equal every other module's.
    elif name == "debug-info-assignment-tracking" and release < ASSIGNMENTS_SINCE:
        return None
    elif name == "frame-pointer" and isinstance(value, int) and value in _FRAME_POINTERS:
        since, older = _FRAME_POINTERS[value]
        return flag._replace(value=older) if release < since else flag
    elif name in _BRANCH_PROTECTION and release < 22 and value == 2:
        return flag._replace(value=1)
    elif name == "float-abi" and value in ("hard", "soft") and release < 23:
        # An older ARM backend has it from the triple.
        if not module.architecture.startswith(("arm", "thumb")) or _float_abi(module) != value:
            obstruct(module, "module flag", f'"{name}" = {value}', None, 23)
    elif name == _CODE_OBJECT and release < 19:
        if isinstance(value, int) and value > 500:
            if not _is_hsa(module):
                return None
            obstruct(module, "module flag", f'"{name}" = {value}', None, 19)
        return None if _OLD_CODE_OBJECT in values else flag._replace(name=_OLD_CODE_OBJECT)
    return flag


def _before_15(module: Module, flag: _Flag, release: int) -> _Flag | None:
    name = flag.name
    if name == "uwtable" and flag.value == 2:
        return flag._replace(value=1)
    if name == "Dwarf Version" and release < 10 <= module.format and flag.behaviour == _MAX:
        return flag._replace(behaviour=_WARNING)
    if flag.behaviour == _MIN and name in _BRANCH_PROTECTION:
        return flag._replace(behaviour=_ERROR)
    if flag.behaviour == _MIN and flag.value == 0:
        return None  # A module without the flag counts as 0.
    if flag.behaviour == _MIN and name.startswith("cf-protection-"):
        return flag._replace(behaviour=_OVERRIDE)
    if flag.behaviour == _MIN:
        obstruct(module, "module flag", f'"{name}", with the behaviour Min', None, _MIN_SINCE)
    return flag


def _float_abi(module: Module) -> str:
    return "hard" if "eabihf" in module.triple or "windows" in module.triple else "soft"


def _is_hsa(module: Module) -> bool:
    return "amdhsa" in module.triple.split("-")


def code_object_versions(module: Module) -> list[int | Metadata]:
    flags = filter(None, map(_parse, module.metadata.named(_FLAGS)))
    return [flag.value for flag in flags if flag.name in (_CODE_OBJECT, _OLD_CODE_OBJECT)]


def is_for_version_5(module: Module) -> bool:
    """Of AMDGPU's code object. From LLVM 18 that is the default."""
    versions = code_object_versions(module)
    return _is_hsa(module) and (500 in versions if versions else module.format >= 18)


def state_version_4(module: Module, release: int) -> Findings:
    """For a module from before LLVM 18, if it counts on that version's hidden arguments."""
    has, metadata = module.symbols.with_names, module.metadata
    counts_on_it = _is_hsa(module) and has([_HIDDEN_ARGUMENTS]) and not has([_ROCM_VERSION])
    if counts_on_it and not code_object_versions(module):
        flag = _Flag(_ERROR, _CODE_OBJECT if release >= 19 else _OLD_CODE_OBJECT, 400)
        metadata.set_named(_FLAGS, [*metadata.named(_FLAGS), metadata.node(*flag)])
        yield change(None, "module flag", None, str(flag))


def _code_object_doubts(
    module: Module, values: dict[str, int | Metadata], release: int
) -> Findings:
    """Versions 4 and 5 have a kernel's hidden arguments in different places."""
    if not _is_hsa(module) or release >= 18:
        return
    version = values.get(_CODE_OBJECT, values.get(_OLD_CODE_OBJECT))
    reads_them = bool(module.symbols.with_names([_HIDDEN_ARGUMENTS]))
    if release < 14 and (version == 500 if version else module.format >= 18):
        if reads_them:
            what = f"{_HIDDEN_ARGUMENTS} for code object version 5"
            obstruct(module, "intrinsic", what, None, 14)
        elif version:
            message = f"LLVM {release} writes an older code object version than the module's 5"
            yield warning(None, message, CODE_OBJECT_VERSION)
    elif version == 500 and release < 17:
        message = (
            f"LLVM {release} ignores the module's code object version: "
            "give llc --amdhsa-code-object-version=5, or clang -mcode-object-version=5"
        )
        yield warning(None, message, CODE_OBJECT_VERSION)
    elif not version and module.format >= 18 and reads_them:
        message = (
            "the module reads hidden arguments and states no code object version. "
            f"Its LLVM assumed 5 or later, and LLVM {release} assumes 4: compile it for 5"
        )
        yield warning(None, message, CODE_OBJECT_VERSION)
