"""Registers, memory, branches and calls. The other lanes are off, and only hold spilt registers."""

import re
import struct
from functools import cache

from tests.gcn import arithmetic, operands
from tests.gcn.syntax import CODE, DATA
from tests.ptx.integers import typed

# Where each lies among the flat addresses.
PRIVATE, SHARED = 1 << 48, 2 << 48
_UNWRITTEN, _MOST_STEPS, _WAVE = 0xA5, 300_000, 64
_IDLE = ("s_waitcnt", "s_nop", "s_barrier", "s_setreg", "buffer_wbinvl1", "s_dcache")
_SIZES = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}
_SIZES |= {"dwordx8": 32, "dwordx16": 64}
_ACCESS = (
    r"(\w+?)_(load|store|read|write)(2(?:st64)?)?_([usib]?)(byte|short|dword\w*|\d+)(_d16\w*)?"
)


class Stop(Exception):
    """The lane makes an access that a GPU would not allow, or runs too long."""


@cache
def _registers(word):
    if found := re.fullmatch(r"([sv])\[?(\d+)(?::(\d+)\])?", word):
        return [(found[1], n) for n in range(int(found[2]), int(found[3] or found[2]) + 1)]
    if found := re.fullmatch(r"(vcc|exec|flat_scratch|m0|scc)(_lo|_hi)?", word):
        return [(found[1], n) for n, half in enumerate(("_lo", "_hi")) if found[2] in (None, half)]
    return None


class Lane:
    """`others` has what other lanes hold, by vector register or by where that was stored."""

    def __init__(self, module):
        self.module, self.registers, self.others = module, {("exec", 0): 1}, {}
        self.data, self.memory = bytearray(module.data), {}
        self.flushes, self.indexed, self.at = False, {}, 0

    def allocate(self, contents):
        self.data += bytes(-len(self.data) % 64)
        self.data += contents
        return DATA + len(self.data) - len(contents)

    def launch(self, name, arguments):
        # The packet has a work-group and a grid of one lane.
        packet = struct.pack("<4x3H2x3I40x", *[1] * 6)
        for pointer, contents in (("dispatch_ptr", packet), ("kernarg_segment_ptr", arguments)):
            if (first := self.module.user_register(name, pointer)) is not None:
                self.set(f"s[{first}:{first + 1}]", self.allocate(contents + bytes(256)))
        self.flushes = self.module.flushes_floats(name)
        self.set("v[0:2]", 0)
        self.call(name)

    def call(self, name):
        """It returns to address 0."""
        self.at = self.module.symbols[name]
        for _ in range(_MOST_STEPS):
            if not self.at:
                return
            self.at += 1
            self.run(*self.module.statements[self.at - 1 - CODE])
        raise Stop("it runs too long")

    def is_register(self, word):
        return _registers(word) is not None

    def get(self, word, step=0):
        """The bits of some registers, or of a number or an address."""
        if names := _registers(word):
            blank = _UNWRITTEN * 0x01010101 if names[0][0] == "v" else 0
            words = (self.registers.get((kind, n + step), blank) for kind, n in names)
            return sum(bits << 32 * at for at, bits in enumerate(words))
        if word.startswith("src_"):
            return PRIVATE if "private" in word else SHARED
        if found := re.fullmatch(r"(.*)@(\w+)32@(lo|hi)(.*)", word):
            address = self.module.number(found[1])
            if found[2] == "gotpcrel":
                address = self.allocate(address.to_bytes(8, "little"))
            # `s_getpc_b64` gives 0 here, so the 4 bytes that follow it do not count.
            offset = int(found[4] or 0) - 4 * (found[2] != "abs")
            return (address + offset) * (found[3] == "lo")
        return 0 if word == "off" else self.module.number(word)

    def set(self, word, bits, step=0):
        for at, (kind, n) in enumerate(_registers(word)):
            self.registers[kind, n + step] = bits >> 32 * at & 0xFFFFFFFF

    def _check(self, at, size):
        is_windowed = at >> 48 in (1, 2) and at % (1 << 48) < 1 << 20
        if not (is_windowed or DATA <= at <= DATA + len(self.data) - size):
            raise Stop(f"an access at {at:#x} is of no variable")
        return is_windowed

    def load(self, at, size):
        if self._check(at, size):
            return sum(self.memory.get(at + n, _UNWRITTEN) << 8 * n for n in range(size))
        return int.from_bytes(self.data[at - DATA :][:size], "little")

    def store(self, at, size, bits):
        contents = (bits % 256**size).to_bytes(size, "little")
        if self._check(at, size):
            self.memory.update(enumerate(contents, at))
        else:
            self.data[at - DATA : at - DATA + size] = contents

    def run(self, opcode, words, modifiers):
        is_on = self.get("exec") & 1
        if opcode.startswith(_IDLE):
            pass
        elif re.match(r"s_(c?branch|[gs]etpc|swappc|endpgm|trap)", opcode):
            self.branch(opcode, words)
        elif access := re.fullmatch(_ACCESS, opcode):
            if is_on or opcode[0] == "s":
                self.access(*access.groups(""), words, modifiers)
        elif "_atomic_" in opcode or opcode.startswith("ds_"):
            if is_on:
                self.update(opcode, words, modifiers)
        elif "lane_b32" in opcode:
            self.cross_lanes(opcode, *words)
        elif opcode == "s_getreg_b32":
            self.set(words[0], (SHARED if ", 16, 16" in words[1] else PRIVATE) >> 48)
        elif opcode.startswith("s_set_gpr_idx"):
            self.indexed = {side: self.get(words[0]) for side in words[1:]} if words else {}
        elif self.indexed and opcode == "v_mov_b32":
            ((side, step),) = self.indexed.items()
            is_target = "dst" in side.lower()
            self.set(words[0], self.get(words[1], step * (not is_target)), step * is_target)
        else:
            operands.run(self, opcode, words, modifiers)

    def branch(self, opcode, words):
        if test := re.fullmatch(r"s_cbranch_(scc|vcc|exec)(\w+)", opcode):
            if bool(self.get(test[1])) == (test[2] in ("1", "nz")):
                self.at = self.get(words[0])
        elif opcode == "s_trap":
            raise Stop("it traps")
        elif opcode == "s_getpc_b64":
            self.set(words[0], 0)
        else:
            after, self.at = self.at, self.get(words[-1]) if words else 0
            if opcode == "s_swappc_b64":
                self.set(words[0], after)

    def cross_lanes(self, opcode, target, source, lane="0"):
        number = self.get(lane)
        if opcode != "v_writelane_b32":
            self.set(
                target, self.others.get(source, {}).get(number, 0) if number else self.get(source)
            )
        elif number:
            self.others[target] = {**self.others.get(target, {}), number: self.get(source)}
        else:
            self.set(target, self.get(source))

    def access(self, unit, verb, two, sign, size, half, words, modifiers):
        size, is_load = _SIZES.get(size) or int(size) // 8, verb in ("load", "read")
        is_first = is_load or unit == "buffer"
        values, place = ([words[0]], words[1:]) if is_first else (words[1:], [words[0]])
        offset = int(modifiers.get("offset", "0"), 0)
        if unit == "buffer":
            # The last operand counts the bytes of all lanes.
            offset += typed("s32", self.get(place[2])) // _WAVE
            at = PRIVATE + (self.get(place[0]) + offset) % 2**32
        elif unit == "ds":
            at = SHARED + (self.get(place[0]) + offset) % 2**32
        else:
            values, place = values[:1], place + values[1:]
            at = sum(map(self.get, place)) + offset
            at -= at % 4 * (unit == "s")
        step = size * (64 if "st64" in two else 1)
        starts = [at + step * int(modifiers.get(f"offset{n}", 0)) for n in range(1 + bool(two))]
        if self.get("exec") > 1 and unit == "buffer":
            source, target = (at, values[0]) if is_load else (values[0], at)
            self.others[target] = self.others.get(source, {})
        shift = 16 * half.endswith("_hi")
        if not is_load:
            for start, value in zip(starts, values, strict=True):
                self.store(start, size, self.get(value) >> shift)
            return
        bits = sum(self.load(start, size) << 8 * size * n for n, start in enumerate(starts))
        bits = typed(f"s{8 * size}", bits) if sign in ("s", "i") else bits
        if half:
            bits = self.get(values[0]) & 0xFFFF0000 >> shift | bits % 2**16 << shift
        self.set(values[0], bits)

    def update(self, opcode, words, modifiers):
        """An atomic operation."""
        if is_shared := opcode.startswith("ds_"):
            name, returns, type = re.fullmatch(r"ds_([a-z]+)(_rtn)?_(\w+)", opcode).groups()
        else:
            name, is_wide = re.fullmatch(r"\w+_atomic_([a-z]+)(_x2)?", opcode).groups()
            returns, type = (
                "glc" in modifiers,
                f"{'i' if name[:2] == 'sm' else 'u'}{64 if is_wide else 32}",
            )
        type, size = type.replace("i", "s"), int(type[1:]) // 8
        place, *given = map(self.get, words[bool(returns) :])
        at = place + int(modifiers.get("offset", 0)) + (SHARED if is_shared else sum(given[1:]))
        if name == "cmpswap":
            given = divmod(given[0], 256**size)
        old, first = self.load(at, size), given[0]
        own = {
            **dict.fromkeys(("swap", "wrxchg"), first),
            **dict.fromkeys(("cmpswap", "cmpst"), given[-1] if old == first else old),
            "inc": 0 if old >= first else old + 1,
            "dec": first if not old or old > first else old - 1,
        }
        if name not in own:
            own[name] = arithmetic.compute(name[-3:], type, [type] * 2, [old, first])
        self.store(at, size, own[name])
        if returns:
            self.set(words[0], old)
