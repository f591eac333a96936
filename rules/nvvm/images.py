from formats.ir import FUNCTION, RESULT, Attributes, AttrKind, Function, Module, parameter
from formats.light import Generator
from rules import Finding, Findings, Options, Refusal, WarningKind, change, rule, warning
from rules.nvvm.annotations import IMAGES, NAME, SAMPLER, Annotations, Entry, editing

ATTRIBUTE = "nvvm.image"
_KEYS = {access: key for key, access in IMAGES.items()}
# LLVM review D30669 gave `image` the number that `speculatable` has since taken.
_IMAGE = AttrKind.SPECULATABLE
_ENUM_ACCESS = {"readonly": AttrKind.READ_ONLY, "writeonly": AttrKind.WRITEONLY}
_DROPPED = {
    "attribute": "image entries are removed, and every released backend still needs them",
    "enum": "image entries are removed: only an LLVM with review D30669 reads the result",
}

BAD_IMAGE = WarningKind(
    "bad-image", "An image entry or attribute is invalid, or contradicts another."
)
ENTRIES_REMOVED = WarningKind(
    "image-entries-removed", "`--image-form` removes the entries that released backends need."
)


@rule("nvvm-images")
def images(module: Module, options: Options) -> Findings:
    """Turns `rdoimage`, `wroimage` and `rdwrimage` entries into attributes, or back.

    Before:

        define void @k(i64 %src)
        !0 = !{ptr @k, !"rdoimage", i32 0}

    After:

        define void @k(i64 "nvvm.image"="readonly" %src)
        !0 = !{ptr @k, !"rdoimage", i32 0}

    | `--image-form` | parameter | entry |
    | --- | --- | --- |
    | `both` | `"nvvm.image"="readonly"`, `"writeonly"` or `"readwrite"` | kept or restored |
    | `attribute` | the same | removed |
    | `annotation` | none | kept or restored |
    | `enum` | attribute kind 53, with `readonly`, `writeonly` or neither | removed |

    The default is `both`. Every released backend reads images only from the entries, so the forms
    that remove them warn. `enum` is the encoding of LLVM review D30669, which was never merged:
    released LLVMs reject it. Where an entry and an attribute disagree, the entry wins. An entry
    that names no parameter is left, with a warning.
    """
    form, dropped = options.image_form, False
    marked = module.symbols.functions_with([ATTRIBUTE, _IMAGE], on_parameters=True)
    if not marked and not module.metadata.named(NAME):
        return
    with editing(module) as annotations:
        entries, samplers = annotations.of_functions(IMAGES), annotations.of_functions([SAMPLER])
        for function in dict.fromkeys([*entries, *marked]):
            by_index: dict[int, list[Entry]] = {}
            original, count = function.attributes, len(function.parameters)
            for entry in entries.get(function, ()):
                if entry.number is None or entry.number >= count:
                    yield warning(
                        function, f"{entry} names none of its {count} parameters", BAD_IMAGE
                    )
                else:
                    by_index.setdefault(entry.number, []).append(entry)
            slots = {*original.slots(ATTRIBUTE), *original.slots(_IMAGE)}
            indexes = {slot - 1 for slot in slots - {RESULT, FUNCTION} if slot <= count}
            contradicted = {entry.number for entry in samplers.get(function, ())} - by_index.keys()
            for index in sorted(indexes & contradicted):
                yield warning(
                    function,
                    f"parameter {index} is a sampler, but has an image attribute",
                    BAD_IMAGE,
                )
            edited = []
            for index in sorted({*by_index, *indexes} - contradicted):
                found = by_index.get(index, [])
                old = original.only(parameter(index))
                new = yield from _migrate(annotations, function, old, index, found, form)
                if new is not old:
                    edited.append(new)
                dropped = dropped or (form in _DROPPED and bool(found))
            if edited:
                function.attributes = original.updated(edited)
    if dropped:
        yield warning(None, _DROPPED[form], ENTRIES_REMOVED)


def _migrate(
    annotations: Annotations,
    function: Function,
    attributes: Attributes,
    index: int,
    entries: list[Entry],
    form: str,
) -> Generator[Finding, None, Attributes]:
    """Takes this parameter's attributes and returns its new ones, for the caller to store."""
    slot, what = parameter(index), f"image parameter {index}"
    if len({entry.key for entry in entries}) > 1:
        raise Refusal(f"{function}: entries disagree about {what}")
    before, stated = read_attributes(attributes, slot)
    access = IMAGES[entries[0].key] if entries else stated
    if access not in _KEYS:
        yield warning(function, f"{what} has the unknown access '{access}'", BAD_IMAGE)
        return attributes
    if stated not in (None, access):
        yield warning(function, f"{what} is {stated} by attribute; {entries[0]} wins", BAD_IMAGE)

    edited = _write(function, _clear(attributes, slot), slot, form, access)
    after = read_attributes(edited, slot)[0]
    if after != before:
        attributes = edited
        yield change(function, what, before, after)
    if form in _DROPPED:
        for entry in entries:
            annotations.drop(entry)
            yield change(function, what, str(entry), None)
    elif not entries:
        yield change(function, what, None, str(annotations.add(function, _KEYS[access], index)))
    return attributes


def read_attributes(attributes: Attributes, slot: int) -> tuple[str | None, str | None]:
    """How a slot spells its image attributes, and the access that they state."""
    spelled, access = [], None
    if attributes.get(slot, _IMAGE):
        kinds = (name for name, kind in _ENUM_ACCESS.items() if attributes.get(slot, kind))
        access = next(kinds, "readwrite")
        spelled.append("image" if access == "readwrite" else f"{access} image")
    if (value := attributes.get(slot, ATTRIBUTE)) is not None:
        access = str(value)
        spelled.append(f'"{ATTRIBUTE}"="{access}"')
    return " ".join(spelled) or None, access


def _clear(attributes: Attributes, slot: int) -> Attributes:
    if attributes.get(slot, _IMAGE):
        for kind in (_IMAGE, *_ENUM_ACCESS.values()):
            attributes = attributes.remove(slot, kind)
    return attributes.remove(slot, ATTRIBUTE)


def _write(
    function: Function, attributes: Attributes, slot: int, form: str, access: str
) -> Attributes:
    if form == "annotation":
        return attributes
    if form != "enum":
        return attributes.set(slot, ATTRIBUTE, access)
    kind = _ENUM_ACCESS.get(access)
    if any(attributes.get(slot, k) for k in {*_ENUM_ACCESS.values(), AttrKind.READ_NONE} - {kind}):
        raise Refusal(f"{function}: a {access} image already has another access attribute")
    attributes = attributes.set(slot, _IMAGE)
    return attributes.set(slot, kind) if kind else attributes
