from formats.ir import FUNCTION, Function, Module
from formats.light import Mapping, lru_cache, re
from rules import Findings, Options, Refusal, change, rule, warning
from rules.nvvm.annotations import (
    BOUND_KEYS,
    BOUNDS,
    CLUSTER_RANK,
    TARGET_IGNORES,
    UPGRADING_LLVM,
    Annotations,
    Entry,
    editing,
    is_nvptx,
    reader,
)
from rules.targets import Nvptx

# The attribute and the axis of each key.
_PLACES = {key: (name, axis) for name, keys in BOUNDS.items() for axis, key in enumerate(keys)}
_PLACES[CLUSTER_RANK[1]] = _PLACES[CLUSTER_RANK[0]]


@rule("nvvm-launch-bounds")
def launch_bounds(module: Module, options: Options) -> Findings:
    """Spells launch bounds and cluster keys as entries or as attributes.

    Before:

        define void @k()
        !0 = !{ptr @k, !"maxntidx", i32 64, !"maxntidy", i32 2}

    After:

        define void @k() "nvvm.maxntid"="64,2"
        !0 = !{ptr @k, !"maxntidx", i32 64, !"maxntidy", i32 2}

    It covers `maxntid`, `reqntid`, `cluster_dim`, `minctasm`, `maxnreg` and `maxclusterrank`.

    | target | attributes | entries |
    | --- | --- | --- |
    | none | added | kept |
    | `llvm-21` and later | added | removed |
    | older LLVMs and libNVVM | kept | added, since these readers silently ignore the attributes |

    An attribute and entries merge axis by axis, and the entry wins. libNVVM gets
    `cluster_max_blocks` where LLVM gets `maxclusterrank`. A key that the target cannot express is
    kept, with a warning.
    """
    if not is_nvptx(module):
        return
    backend = reader(module, options)
    with editing(module) as annotations:
        entries = annotations.of_functions(BOUND_KEYS)
        stating = module.symbols.functions_with(BOUNDS, on_parameters=False) if backend else []
        for function in dict.fromkeys([*entries, *stating]):
            by_name: dict[str, list[Entry]] = {}
            for entry in entries.get(function, ()):
                by_name.setdefault(_PLACES[entry.key][0], []).append(entry)
            attributes = function.attributes
            own = attributes.groups.get(FUNCTION, ()) if backend else ()
            for name in BOUNDS:
                if name in by_name or name in own:
                    stated, found = attributes.get(FUNCTION, name), by_name.get(name, [])
                    yield from _migrate(annotations, function, name, stated, found, backend)


def parse_attribute(function: Function, name: str, stated: object) -> Mapping[int, int]:
    axes = _axes(str(stated)) if stated else {}
    if axes is None or len(axes) > len(BOUNDS[name]):
        raise Refusal(f'{function}: "{name}"="{stated}" is no launch bound')
    return axes


@lru_cache(maxsize=1024)
def _axes(stated: str) -> Mapping[int, int] | None:
    """LLVM reads each as C reads an integer."""
    axes = {}
    for axis, word in enumerate(word.strip().lower() for word in stated.split(",")):
        if not re.fullmatch(r"0x[0-9a-f]{1,8}|0[0-7]{0,11}|[1-9][0-9]{0,9}", word):
            return None
        axes[axis] = int(word, 16 if "x" in word else 8 if word[0] == "0" else 10)
    return axes


def vector(axes: Mapping[int, int]) -> list[int]:
    """It is as long as its highest axis, and gaps are 1."""
    return [axes.get(axis, 1) for axis in range(max(axes) + 1)] if axes else []


def _migrate(
    annotations: Annotations,
    function: Function,
    name: str,
    stated: object,
    entries: list[Entry],
    backend: Nvptx | None,
) -> Findings:
    what = name.removeprefix("nvvm.")
    given: dict[int, int] = {}
    for entry in entries:
        number = entry.number
        if number is None or given.setdefault(_PLACES[entry.key][1], number) != number:
            raise Refusal(f"{function}: its {what} entries are no integers, or disagree")
    from_attribute = parse_attribute(function, name, stated)
    bound = vector({**from_attribute, **given})

    needs_attribute = not (backend and backend.entries)
    if given and bound != vector(from_attribute) and (needs_attribute or stated is not None):
        value = ",".join(map(str, bound))
        function.attributes = function.attributes.set(FUNCTION, name, value)
        before = None if stated is None else f'"{name}"="{stated}"'
        yield change(function, what, before, f'"{name}"="{value}"')
    if backend is None:
        return
    if not backend.entries:
        for entry in entries:
            annotations.drop(entry)
            yield change(function, what, str(entry), None, UPGRADING_LLVM)
        return

    keys = _keys(name, backend)
    if not keys:
        yield warning(
            function, f"the target cannot express {what}, and will ignore it", TARGET_IGNORES
        )
        return
    for entry in entries:
        if entry.key not in keys:
            annotations.drop(entry)
            yield change(function, what, str(entry), None)
    given = {axis: n for axis, n in given.items() if any(e.key == keys[axis] for e in entries)}
    for axis, number in enumerate(bound if vector(given) != bound else ()):
        if axis not in given:
            yield change(function, what, None, str(annotations.add(function, keys[axis], number)))


def _keys(name: str, backend: Nvptx) -> tuple[str, ...]:
    if name == "nvvm.maxclusterrank":
        return (backend.cluster_rank_key,) if backend.cluster_rank_key else ()
    return () if name == "nvvm.cluster_dim" and not backend.cluster_dim else BOUNDS[name]
