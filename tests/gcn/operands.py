"""What modifiers make of an instruction's operands and result, and where those are."""

import re
from functools import cache

from tests.floats import bits_of, rounded
from tests.gcn import arithmetic
from tests.gcn.arithmetic import FLOAT_NAMES, number_of, width_of
from tests.ptx.integers import typed

_PARTS = {"DWORD": (0, 32), "WORD_0": (0, 16), "WORD_1": (16, 16)}
_PARTS |= {f"BYTE_{n}": (8 * n, 8) for n in range(4)}
# Other instructions with a result of 16 bits clear the upper half of its register.
_KEEP_OTHER_HALF = r"v_(mad|fma|div_fixup|min3|max3|med3)_.16|v_(add|sub)_i16"
_WITH_FLAG = r"v_(\w+_co_|div_scale|mad_.64)"


@cache
def _parsed(opcode):
    """Its name, the type of its result, and those of its operands."""
    name, types = re.fullmatch(r"[sv]_(?:pk_)?(\w+?)((?:_[ubif]\d+|_ubyte\d)+)", opcode).groups()
    name, types = name.removesuffix("_legacy"), types.replace("i", "s").split("_")[1:]
    result, source = types[0], types[-1]
    if source.startswith("ubyte"):
        return f"cvt_{source}", result, ["u32"]
    others = {
        **dict.fromkeys(("lshlrev", "lshrrev", "ashrrev"), ("u32", source)),
        **dict.fromkeys(
            ("lshl", "lshr", "ashr", "cmp_class", "bitcmp0", "bitcmp1"), (source, "u32")
        ),
        "bfe": (source, "u32", "u32"),
        "ldexp": (source, "s16" if source == "f16" else "s32"),
        **dict.fromkeys(("pack_lh", "pack_hh"), ("u32", "u32")),
        "mad": (source, source, result),
    }
    return name, re.sub("24", "32", result), others.get(name, [source] * 4)


def _flags(modifiers, name, default=0):
    return [int(flag) for flag in re.findall(r"\d", modifiers.get(name, ""))] + [default] * 4


def _bits(lane, word, type, part="DWORD", half=0):
    """`half` is the one that `op_sel` chooses."""
    name = re.sub(r"^-(?=[|a-z])|^(neg\(|abs\(|sext\()+|[|)]", "", word)
    if re.fullmatch(r"-?\d+\.\d+", name):
        kind = FLOAT_NAMES.get(type, "double" if width_of(type) == 64 else "float")
        bits = bits_of(kind, rounded(kind, float(name)))
    else:
        bits = lane.get(name)
        is_upper_half = type == "f64" and name.startswith("0x") and bits < 2**32
        bits <<= 32 * is_upper_half
    start, size = _PARTS[part]
    if size < 32:
        bits = typed(f"{'s' if 'sext' in word else 'u'}{size}", bits >> start)
    sign = 1 << width_of(type) - 1
    bits = (bits >> 16 * half) % (2 * sign)
    bits &= ~(sign * ("|" in word or "abs(" in word))
    return bits ^ sign * bool(re.match(r"-[|a-z]|neg\(", word))


def _modified(bits, type, modifiers):
    """Integers come with all their bits, so that they can be clamped."""
    if type in FLOAT_NAMES and {"clamp", "mul", "div"} & modifiers.keys():
        number = number_of(type, bits) * int(modifiers.get("mul", 1)) / int(modifiers.get("div", 1))
        number = (min(number, 1.0) if number > 0 else 0.0) if "clamp" in modifiers else number
        return bits_of(FLOAT_NAMES[type], rounded(FLOAT_NAMES[type], number))
    count = 1 << width_of(type)
    low = -count // 2 * (type[0] == "s")
    return (min(max(bits, low), low + count - 1) if "clamp" in modifiers else bits) % count


def run(lane, opcode, words, modifiers):
    if opcode[0] == "s":
        _scalar(lane, opcode, words)
    elif not lane.get("exec") & 1:
        for mask in words[:1] * opcode.startswith("v_cmp") + words[1:2] * _has_flag(opcode):
            lane.set(mask, 0)
    elif opcode == "v_swap_b32":
        for word, bits in zip(words, [lane.get(word) for word in words[::-1]], strict=True):
            lane.set(word, bits)
    elif opcode.startswith("v_pk_"):
        _packed(lane, opcode, words, modifiers)
    elif "_mix" in opcode:
        _mixed(lane, opcode, words, modifiers)
    else:
        _vector(lane, opcode, words, modifiers)


def _has_flag(opcode):
    return bool(re.match(_WITH_FLAG, opcode))


def _scalar(lane, opcode, words):
    name, result, types = _parsed(opcode)
    if name.endswith("_saveexec"):
        old = lane.get("exec")
        _scalar(lane, opcode.replace("_saveexec", ""), ["exec", words[1], "exec"])
        lane.set(words[0], old)
        return
    if short := re.fullmatch(r"(mov|add|mul|cmp)k(.*)", name):
        name, number = short[1] + short[2], typed(f"{types[0][0]}16", lane.get(words[1]))
        words = [words[0]] * (1 + (short[1] in ("add", "mul"))) + [str(number)]
    has_result = "cmp" not in name
    sources = [*words[has_result:], *words[:1] * name.startswith("bitset")]
    given = [_bits(lane, word, type) for word, type in zip(sources, types, strict=False)]
    if name == "bfe":
        given[1:] = given[1] & 63, given[1] >> 16 & 127
    flag = [lane.get("scc")] * (name in ("addc", "subb", "cselect"))
    bits = arithmetic.compute(f"s_{name}", result, types, given + flag)
    cut = bits % (1 << width_of(result))
    if has_result:
        lane.set(words[0], cut)
    if name in ("add", "sub", "addc", "subb"):
        lane.set("scc", bits != typed(result, bits))
    elif name in ("min", "max"):
        lane.set("scc", cut == given[0] != given[1])
    elif not re.match(r"mov|mul|cselect|brev|bfm|sext|ff|flbit|bitset|pack", name):
        lane.set("scc", cut != 0)


def _vector(lane, opcode, words, modifiers):
    name, result, types = _parsed(opcode)
    target, sources = words[0], words[1 + _has_flag(opcode) :]
    sources += [target] * (name == "mac")
    halves = _flags(modifiers, "op_sel")
    given = [
        _bits(lane, word, type, modifiers.get(f"src{n}_sel", "DWORD"), halves[n])
        for n, (word, type) in enumerate(zip(sources, types, strict=False))
    ]
    bits = arithmetic.compute(name, result, types, given, lane.flushes)
    if _has_flag(opcode):
        lane.set(words[1], bits != typed(result, bits) and name != "div_scale")
    bits = bits if name.startswith("cmp") else _modified(bits, result, modifiers)
    start, size = _PARTS[modifiers.get("dst_sel", "DWORD")]
    keeps = modifiers.get("dst_unused") == "UNUSED_PRESERVE"
    if re.match(_KEEP_OTHER_HALF, opcode):
        start, size, keeps = 16 * halves[len(sources)], 16, True
    lane.set(target, _placed(lane.get(target) * keeps, bits, start, size) if size < 32 else bits)


def _placed(old, bits, start, size):
    mask = (1 << size) - 1 << start
    return old & ~mask | bits << start & mask


def _packed(lane, opcode, words, modifiers):
    name, result, types = _parsed(opcode)
    whole = 0
    for at, (choice, negation) in enumerate((("op_sel", "neg_lo"), ("op_sel_hi", "neg_hi"))):
        halves, signs = _flags(modifiers, choice, at), _flags(modifiers, negation)
        given = [
            _bits(lane, word, types[-1], half=halves[n]) ^ signs[n] << 15
            for n, word in enumerate(words[1:])
        ]
        bits = arithmetic.compute(name, result, types, given)
        whole |= _modified(bits, result, modifiers) << 16 * at
    lane.set(words[0], whole)


def _mixed(lane, opcode, words, modifiers):
    halves, are_halves, given = _flags(modifiers, "op_sel"), _flags(modifiers, "op_sel_hi"), []
    for n, word in enumerate(words[1:]):
        type = "f16" if are_halves[n] else "f32"
        given.append(bits_of("float", number_of(type, _bits(lane, word, type, half=halves[n]))))
    bits = arithmetic.compute(opcode[2:5], "f32", ["f32"] * 3, given)
    if opcode.endswith("f32"):
        lane.set(words[0], _modified(bits, "f32", modifiers))
        return
    bits = _modified(arithmetic.compute("cvt", "f16", ["f32"], [bits]), "f16", modifiers)
    lane.set(words[0], _placed(lane.get(words[0]), bits, 16 * ("mixhi" in opcode), 16))
