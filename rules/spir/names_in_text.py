"""Text that names a renamed symbol follows it. Where it cannot, the module is refused."""

from formats.ir import Function, Module, Node
from formats.ir.body import strings
from formats.light import Callable, Iterator, Mapping, cached_property, re
from formats.mangling import PREFIXES
from rules import Findings, Refusal, WarningKind, change, warning
from rules.spir import marker

NAME_IN_ASSEMBLY = WarningKind(
    "name-in-assembly", "Assembly has a mangled name that other modules may have renamed."
)

_MANGLED, _VECTOR_VARIANT = "_Z", "_ZGV"
_START = f"(?={'|'.join(PREFIXES)})"
_WORD = r"[\w.$]+"
# A name may follow a prefix, as in `.text._Z1fPi` and `_ZGVbN2v__Z1fPi`, and have a suffix after
# a dot. Only this many of each are tried in one word.
_MOST_TRIES = 4
_WAY_OUT = "--ignore mangled-names keeps all names"


def _candidates(word: str) -> Iterator[tuple[int, int]]:
    """The spans that could be a mangled name, the longest first."""
    starts = [match.start() for match in re.finditer(_START, word)][:_MOST_TRIES]
    ends = [match.start() for match in re.finditer(r"[.$]", word)][-_MOST_TRIES:]
    return ((start, end) for start in starts for end in (len(word), *ends[::-1]) if start < end)


class NamesInText:
    """Made before the symbols are renamed. `renames` goes from old names to new ones."""

    def __init__(self, module: Module, renames: Mapping[str, str]) -> None:
        self._module, self._renames = module, renames
        self._edits: dict[str, str] = {}

    def check_assembly(self, may_change: Callable[[str], bool]) -> Findings:
        """Assembly is never edited: a name in it may as well be a string, or part of a macro."""
        for function, text in strings.assembly(self._module.bodies):
            where = f"inline assembly in {function}" if function else "the module's assembly"
            self._refuse_mention(text, where)
            for word in dict.fromkeys(re.findall(_WORD, text)):
                if may_change(word) and word not in self._symbols:
                    message = f"{where} has this name, which is kept, but may move where defined"
                    yield warning(word, message, NAME_IN_ASSEMBLY)

    def follow(self) -> Findings:
        if not self._renames:
            return
        module = self._module
        relocations = module.symbols.with_names(["llvm.reloc.none"])
        for call in module.bodies.calls([f for f in relocations if isinstance(f, Function)]):
            from formats.ir.body.body import MetadataArgument

            for argument in call["arguments"]:
                given = argument.metadata if isinstance(argument, MetadataArgument) else None
                for text in given.operands if isinstance(given, Node) else [given]:
                    if isinstance(text, str):
                        self._refuse_mention(text, f"a call of {call.callee} in {call.caller}")

        module.attributes.edit_strings(_MANGLED, self._edit)
        yield from self._changes("string attribute")
        strings.edit_sections(module, self._edit)
        yield from self._changes("section")
        strings.edit_tuple_strings(module.bodies, _MANGLED, self._concerns, self._edit_in_node)
        yield from self._changes("metadata string")

    def _edit_in_node(self, node: Node, text: str) -> str:
        first = node.operands[0]
        # An alias scope starts with itself, and its string is only a label.
        is_label = isinstance(first, Node) and first.id == node.id
        stays = is_label or first == marker.VERSION or node.id in self._shared_with_host
        return text if stays else self._edit(text)

    @cached_property
    def _shared_with_host(self) -> set[int]:
        return {node.id for node in self._module.metadata.named("omp_offload.info")}

    def _concerns(self, text: str) -> bool:
        names = (word[a:b] for word in re.findall(_WORD, text) for a, b in _candidates(word))
        return any(name in self._renames or name in self._new_names for name in names)

    def _changes(self, what: str) -> Findings:
        edits, self._edits = self._edits, {}
        yield from (change(None, what, old, new) for old, new in edits.items())

    def _edit(self, text: str) -> str:
        new = self._followed(text)
        if new != text:
            self._edits[text] = new
        return new

    def _refuse_mention(self, text: str, where: str) -> None:
        for word in re.findall(_WORD, text):
            if self._followed(word) != word:
                raise Refusal(f"@{word} has to be renamed, but {where} names it: {_WAY_OUT}")

    def _followed(self, text: str) -> str:
        return re.sub(_WORD, lambda match: self._word(match[0]), text) if _MANGLED in text else text

    def _word(self, word: str) -> str:
        if word in self._renames:
            return self._renames[word]
        if word in self._symbols and not word.startswith(_VECTOR_VARIANT):
            return word
        for start, end in _candidates(word):
            name = word[start:end]
            if name in self._renames:
                if word in self._symbols:
                    raise Refusal(f"@{word} is named after @{name}, and cannot follow: {_WAY_OUT}")
                return word[:start] + self._renames[name] + word[end:]
            if name in self._new_names:
                raise Refusal(
                    f"text in the module names @{name}, which would become the name of "
                    f"@{self._new_names[name]}: {_WAY_OUT}"
                )
        return word

    @cached_property
    def _new_names(self) -> dict[str, str]:
        return {new: old for old, new in self._renames.items()}

    @cached_property
    def _symbols(self) -> set[str]:
        return {symbol.name for symbol in self._module.symbols}
