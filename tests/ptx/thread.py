"""Memory, branches and calls. As on a GPU, an address is only right in its own space."""

import re
from itertools import chain

from tests.ptx import floats, integers

# Where each space lies among the generic addresses.
_WINDOWS = {"global": 0, "local": 1 << 40, "param": 1 << 40, "shared": 2 << 40, "const": 3 << 40}
_UNWRITTEN = 0xA5
_MOST_STEPS = 300_000


class Stop(Exception):
    """The thread makes an access that a GPU would not allow, or runs too long."""


def _window(modifiers):
    spaces = (word.partition("::")[0] for word in modifiers)
    return next((_WINDOWS[space] for space in spaces if space in _WINDOWS), 0)


class Thread:
    """`names` has the registers and variables of the function that runs."""

    def __init__(self, module):
        self.module, self.memory, self.free, self.steps = module, {}, 1 << 12, 0
        self.integers, self.names = integers.Unit(), {}
        self.functions = {self.allocate("global", 1): name for name in module.functions}
        self.symbols = {name: address for address, name in self.functions.items()}
        self.spaces = {variable.name: variable.space for variable in module.variables}
        self.symbols |= {variable.name: self.declare(variable) for variable in module.variables}
        for space, name, width, length, initial in module.variables:
            start = _WINDOWS[space] + self.symbols[name]
            for at, word in enumerate([*initial, *["0"] * (length - len(initial))]):
                self.store(start + at * width // 8, width, self.constant(word))

    def allocate(self, space, size):
        """An address in that space."""
        start, self.free = self.free, self.free + size + 63 & -64
        self.memory |= dict.fromkeys(range(_WINDOWS[space] + start, _WINDOWS[space] + start + size))
        return start

    def declare(self, variable):
        # A call's parameter may be written in whole words.
        return self.allocate(variable.space, variable.length * variable.width // 8 + 7 & -8)

    def constant(self, word):
        """Such as `generic(x)+4`, or one byte of that: `0xFF00(generic(x)+4)`."""
        if masked := re.fullmatch(r"0xFF(0*)\((.*)\)", word):
            return self.constant(masked[2]) >> 4 * len(masked[1])
        generic = re.match(r"generic\((.*?)\)", word)
        window = _WINDOWS[self.spaces[generic[1]]] if generic else 0
        return window + self.address(re.sub(r"generic|[()]", "", word).replace("-", "+-"))

    def value(self, word):
        if word in self.names:
            return self.names[word]
        if word[0] in "-0123456789":
            is_float = word[1:2] in ("f", "F", "d", "D")
            return int(word[2:], 16) if is_float else int(word.removesuffix("U"), 0)
        return 0 if word[0] == "%" else self.symbols[word]

    def address(self, operand):
        return sum(map(self.value, filter(None, operand.strip("[]").split("+")))) % 2**64

    def load(self, at, width):
        found = (self.memory[at + byte] for byte in range(width // 8))
        return int.from_bytes((_UNWRITTEN if byte is None else byte for byte in found), "little")

    def store(self, at, width, bits):
        for byte in range(width // 8):
            self.memory[at + byte] = bits >> 8 * byte & 0xFF

    def launch(self, name, *arguments):
        places = [self.allocate("param", 8) for _ in arguments]
        for place, argument in zip(places, arguments, strict=True):
            self.store(_WINDOWS["param"] + place, 64, argument)
        self.call(name, places)

    def call(self, name, places):
        """`places` are those of its result and its parameters."""
        function, outer, at = self.module.functions[name], self.names, 0
        signature = [variable.name for variable in (*function.results, *function.parameters)]
        self.names = dict(zip(signature, places, strict=True))
        while (statement := function.statements[at]).name != "ret" or statement.guard:
            at, self.steps = at + 1, self.steps + 1
            if self.steps > _MOST_STEPS:
                raise Stop("it runs too long")
            if statement.guard and self.value(statement.guard) & 1 == bool(statement.negated):
                continue
            if statement.declared:
                self.names[statement.declared.name] = self.declare(statement.declared)
            elif statement.name == "bra":
                at = function.places[statement.operands[0][0]]
            elif statement.name == "brx":
                (index,), (table,) = statement.operands
                targets = function.statements[function.places[table]].operands
                at = function.places[targets[self.value(index) % 2**32][0]]
            elif statement.name not in ("", "membar", "fence"):
                self.run(statement.name, statement.modifiers, statement.operands)
        self.names = outer

    def run(self, name, modifiers, operands):
        if name == "call":
            has_result = operands[0][0].startswith("retval")
            (callee,), *parameters = operands[has_result:][:2]
            places = [self.value(word) for word in chain(*operands[:has_result], *parameters)]
            self.call(self.functions[self.value(callee) % 2**64], places)
        elif name in ("ld", "ldu", "st", "atom"):
            self.access(name, modifiers, operands)
        elif name == "cvta":
            sign = -1 if "to" in modifiers else 1
            self.names[operands[0][0]] = self.value(operands[1][0]) + sign * _window(modifiers)
        elif name == "mov":
            self.move(integers.width_of(modifiers[-1]), *operands)
        else:
            values = [self.value(word) for (word,) in operands[1:]]
            self.names.update(zip(operands[0], self.compute(name, modifiers, values), strict=True))

    def compute(self, name, modifiers, values):
        if name != "selp" and floats.is_for(modifiers):
            return floats.compute(name, modifiers, values)
        return [self.integers.compute(name, modifiers, values)]

    def move(self, width, targets, sources):
        step = width // len(sources)
        bits = sum(self.address(word) % 2**step << step * at for at, word in enumerate(sources))
        step = width // len(targets)
        self.names |= {target: (bits >> step * at) % 2**step for at, target in enumerate(targets)}

    def access(self, name, modifiers, operands):
        registers, (place,) = operands[1::-1] if name == "st" else operands[:2]
        type, at = modifiers[-1], (self.address(place) + _window(modifiers)) % 2**64
        width = integers.width_of(type)
        size = width // 8 * len(registers)
        if at % size or at not in self.memory or at + size - 1 not in self.memory:
            raise Stop(f"{name} at {at:#x} is misaligned, or of no variable")
        for lane, register in enumerate(registers):
            here = at + lane * width // 8
            if name == "st":
                self.store(here, width, self.value(register))
                continue
            old = integers.typed(type, self.load(here, width))
            if name == "atom":
                given = [integers.typed(type, self.value(words[lane])) for words in operands[2:]]
                self.store(here, width, self.updated(modifiers, old, *given))
            self.names[register] = old

    def updated(self, modifiers, old, given, new=None):
        """What an atomic operation leaves in memory."""
        own = {
            "cas": new if old == given else old,
            "exch": given,
            "inc": 0 if old >= given else old + 1,
            "dec": given if not old or old > given else old - 1,
        }
        (name,) = {*own, "add", "and", "or", "xor", "min", "max"}.intersection(modifiers)
        return own[name] if name in own else self.compute(name, modifiers[-1:], [old, given])[0]
