from formats.ir import FUNCTION, Global, Module
from rules import Findings, Options, WarningKind, rule, warning
from rules.nvvm.annotations import BOUNDS, KNOWN_KEYS, TARGET_IGNORES, Annotations, is_nvptx, reader
from rules.nvvm.kernels import kernels_of

MISSPELT_KEY = WarningKind("misspelt-key", "An NVVM key is not known, but is close to one that is.")
# What PTX, CUDA and OpenCL call the same things, where that is too far off to be found by likeness.
_OTHER_NAMES = {
    "minnctapersm": "minctasm",
    "minblockspermultiprocessor": "minctasm",
    "maxthreadsperblock": "maxntidx",
    "maxblockspercluster": "maxclusterrank",
    "reqnctapercluster": "cluster_dim_x",
    "maxrregcount": "maxnreg",
    "alignment": "align",
}
# Each spelling that a mistake may be close to, and the key or attribute that it stands for.
_KEYS = {key: key for key in sorted(KNOWN_KEYS)} | _OTHER_NAMES
_ATTRIBUTES = {
    **{name: name for name in (*BOUNDS, "nvvm.grid_constant", "nvvm.blocksareclusters")},
    **{
        other: name for other, key in _OTHER_NAMES.items() for name in BOUNDS if key in BOUNDS[name]
    },
}
# At this likeness a key with one wrong letter in five is close, and `local_maxnreg` is not.
_CLOSE = 0.8


@rule("nvvm-unread-keys", order=10)
def unread_keys(module: Module, options: Options) -> Findings:
    """Warns about NVVM keys that will silently have no effect.

        !0 = !{ptr @k, !"minnctapersm", i32 4}
        define ptx_kernel void @k() "nvvm.blocksareclusters"

    The first is PTX's word for the key `minctasm`. An unknown key or `nvvm.` attribute that is
    close to a known one gets `misspelt-key`. The second has no older form, so before `llvm-22` it
    gets `target-ignores`. So do libNVVM's own `"nvvm.local_maxnreg"` and `"nvvm.kernel"`, for any
    LLVM. The rule changes nothing.
    """
    if is_nvptx(module):
        yield from _misspelt_entries(Annotations.of(module))
        yield from _misspelt_attributes(module)
        if backend := reader(module, options):
            yield from _ignored_attributes(module, backend.ignored_attributes)


def _misspelt_entries(annotations: Annotations) -> Findings:
    unknown = annotations.keys - KNOWN_KEYS
    meant = {key: known for key in unknown if (known := _closest(key, _KEYS))}
    for entry in annotations if meant else ():
        if entry.key in meant:
            subject = entry.subject.strip_casts()
            message = f'no backend reads the key "{entry.key}": was "{meant[entry.key]}" meant?'
            yield warning(subject if isinstance(subject, Global) else None, message, MISSPELT_KEY)


def _misspelt_attributes(module: Module) -> Findings:
    unknown = module.attributes.string_keys() - {*_ATTRIBUTES.values()}
    meant = {
        name: known
        for name in unknown
        if name.startswith("nvvm.") and (known := _closest(name, _ATTRIBUTES))
    }
    for function in module.symbols.functions if meant else ():
        groups = function.attributes.groups.values()
        for name in sorted({str(key) for group in groups for key in group if key in meant}):
            message = f'no backend reads the attribute "{name}": was "{meant[name]}" meant?'
            yield warning(function, message, MISSPELT_KEY)


def _ignored_attributes(module: Module, names: tuple[str, ...]) -> Findings:
    functions = module.symbols.functions_with(names, on_parameters=False) if names else []
    kernels = set(kernels_of(module)) if functions else set()
    for function in functions:
        for name in names:
            also_marked = name == "nvvm.kernel" and function in kernels
            if function.attributes.get(FUNCTION, name) is not None and not also_marked:
                message = f'the target cannot express "{name}", and will ignore it'
                yield warning(function, message, TARGET_IGNORES)


def _closest(key: str, spellings: dict[str, str]) -> str | None:
    from difflib import SequenceMatcher  # Few modules have an unknown key.

    matcher, best, closest = SequenceMatcher(b=_letters(key)), 0.0, None
    for spelling, known in spellings.items():
        matcher.set_seq1(_letters(spelling))
        if matcher.real_quick_ratio() >= _CLOSE and matcher.ratio() > best:
            best, closest = matcher.ratio(), known
    return closest if best >= _CLOSE else None


def _letters(key: str) -> str:
    return "".join(filter(str.isalnum, key.lower().removeprefix("nvvm.")))
