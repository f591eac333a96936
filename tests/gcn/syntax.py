"""Reads assembly as backends write it."""

import re
from functools import cache
from itertools import takewhile
from typing import NamedTuple

# Where the statements and the data are. A statement takes one address.
CODE, DATA = 1 << 20, 1 << 24
_SIZES = {".byte": 1, ".short": 2, ".long": 4, ".quad": 8}
_METADATA = r"\.(amdgpu_metadata|amd_amdgpu_hsa_metadata).*?\.end_\1"
_MODIFIER = r"\s(\w+):(\[.*?\]|\S+)|\s(clamp|offen|glc|slc)\b"
# What a kernel may ask for in its first scalar registers, and how many each takes.
_USER_REGISTERS = {
    "private_segment_buffer": 4,
    **dict.fromkeys(("dispatch_ptr", "queue_ptr", "kernarg_segment_ptr"), 2),
}


class Statement(NamedTuple):
    opcode: str
    operands: list[str]
    modifiers: dict[str, str]


@cache
def _statement(line):
    opcode, _, rest = line.partition(" ")
    rest = f" {rest}"
    modifiers = {name or flag: value for name, value, flag in re.findall(_MODIFIER, rest)}
    operands = re.findall(r"(?:\(.*?\)|[^\s,])+", re.sub(_MODIFIER, "", rest))
    return Statement(re.sub(r"_(e32|e64|sdwa)$", "", opcode), operands, modifiers)


class Module:
    """`settings` has those in each kernel's descriptor, of whichever code object version."""

    def __init__(self, assembly):
        self.statements, self.data, self.symbols, self.settings = [], bytearray(), {}, {}
        self._numbers, self._is_code, self._current = [], True, {}
        for line in re.sub(_METADATA, "", assembly, flags=re.DOTALL).splitlines():
            self._read(line.strip() if '"' in line else line.partition(";")[0].strip())
        for at, size, word in self._numbers:
            self.data[at : at + size] = (self.number(word) % 256**size).to_bytes(size, "little")

    def _read(self, line):
        first, *rest = line.replace(",", " ").split() or [""]
        if first.endswith(":"):
            here = CODE + len(self.statements) if self._is_code else DATA + len(self.data)
            self.symbols[first[:-1]] = here
            self._current = self.settings.setdefault(first[:-1], {})
        elif first in (".text", ".data", ".bss", ".section"):
            self._is_code = ".text" in line
        elif first == ".amdhsa_kernel":
            self._current = self.settings[rest[0]]
        elif first.startswith(".amdhsa_") or rest[:1] == ["="]:
            self._current[re.sub(r"^(\.amdhsa_)?((user|enable)_sgpr_)?", "", first)] = rest[-1]
        elif first in (".comm", ".lcomm"):
            self._align(16)
            self.symbols[rest[0]] = DATA + len(self.data)
            self.data += bytes(int(rest[1]))
        elif first.startswith(".") and not self._is_code:
            self._add_data(first, rest, line)
        elif re.match(r"[a-z]+_", first):
            self.statements.append(_statement(line))

    def _add_data(self, directive, words, line):
        if directive in _SIZES:
            self._numbers.append((len(self.data), _SIZES[directive], words[0]))
            self.data += bytes(_SIZES[directive])
        elif directive in (".zero", ".space"):
            self.data += bytes([int(words[1]) if words[1:] else 0]) * int(words[0])
        elif directive in (".ascii", ".asciz"):
            text = line[line.index('"') + 1 : line.rindex('"')].encode().decode("unicode_escape")
            self.data += text.encode("latin-1") + bytes(directive == ".asciz")
        elif directive == ".p2align":
            self._align(1 << int(words[0]))

    def _align(self, size):
        self.data += bytes(-len(self.data) % size)

    def number(self, sum_of_words):
        words = sum_of_words.replace("-", "+-").split("+")
        return sum(self.symbols.get(word) or int(word, 0) for word in words if word)

    def user_register(self, kernel, name):
        """The first that has this pointer, or None if the kernel did not ask for it."""
        asked = [each for each in _USER_REGISTERS if self.settings[kernel].get(each) == "1"]
        before = takewhile(lambda each: each != name, asked)
        return sum(_USER_REGISTERS[each] for each in before) if name in asked else None

    def flushes_floats(self, kernel):
        asked = self.settings[kernel]
        return not int(asked.get("float_denorm_mode_32") or int(asked["float_mode"]) >> 4 & 3)
