"""Older backends look for some lanes of a vector in the wrong place."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from formats.ir import Cast, Constant, Instruction, Module, Predicate, Type
from formats.ir.body.edits import WIDTH_OF, Edit
from formats.ir.schema import FuncCode
from formats.ir.schema.fields import between, equals
from rules import Findings, Options, change, rule
from rules.downgrade.alike import Sites, one_of_each
from rules.downgrade.intrinsics.code import Code, NoLowering
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import MODULE, promised
from rules.downgrade.reshaping import Lack, reshapes

_INDEXED_SINCE, _LOADED_SINCE, _STORED_SINCE = 19, 11, 8
_UNSIGNED_INDEX_SINCE = 15
# By the width of a lane.
_AMDGPU_INSERTS_SINCE = {8: 16, 16: 9}
_READS = (FuncCode.INST_LOAD, FuncCode.INST_CAST)
_INDEXING = (FuncCode.INST_EXTRACTELT, FuncCode.INST_INSERTELT)


@rule("downgrade-lanes", order=MODULE)
def lanes(module: Module, options: Options) -> Findings:
    """Sees to the lanes of vectors that older backends misplace, such as those of odd widths.

    Before:

        %x = extractelement <2 x i33> %v, i32 %i

    After `--target llvm-18`:

        %first = extractelement <2 x i33> %v, i32 0
        %second = extractelement <2 x i33> %v, i32 1
        %is.second = icmp eq i32 %i, 1
        %x = select i1 %is.second, i33 %second, i33 %first

    Lanes that are not whole bytes, also those of `i1`, lie packed in memory.

    | before LLVM | what | becomes |
    | --- | --- | --- |
    | 19 | a variable index, if the module has such lanes of more than a byte | a `select` for each lane |
    | 8 | a variable index, if it has any such lanes | the same |
    | 16; 9 | on AMDGPU, which may change two lanes or none: an `insertelement` by a variable index, with lanes of 8 bits; of 16 | the same |
    | 11 | a `load` of packed lanes, or a `bitcast` to them | shifts of an integer |
    | 8 | a `store` of packed lanes | that of an integer, made with shifts |

    An index into any vector counts, since an optimiser moves it through casts, onto such lanes. For
    `libnvvm-legacy` that holds in a module of any release. On a big-endian machine, what needs
    shifts is refused.
    """  # noqa: E501
    release = promised(options)
    if not release or not options.target:
        return
    lost, counts = range(release + 1, int(module.format) + 1), Counter[str]()
    is_legacy = release < _STORED_SINCE and options.target.is_libnvvm
    if not (lost or is_legacy):
        return
    sites = module.bodies.having([*_searches(module, lost, is_legacy)])
    for old in one_of_each(module, chain(sites, _amdgpu_inserts(module, lost)), counts):
        mend, since = _MENDS.get(old.opcode, (_select, _INDEXED_SINCE))
        try:
            counts[old.opcode] += mend(Code(old, release), old)
        except NoLowering as why:
            obstruct(module, "instruction", f"{_what(old.opcode)} {why}", old.function, since)
    for opcode, count in (+counts).items():
        after = "with other integers" if opcode in _MENDS else "selects"
        yield change(None, f"{_what(opcode)} ({count})", opcode, after)


@reshapes("downgrade-lane-indices")
def lane_indices(module: Module, release: int) -> Iterator[Lack]:
    """Finds the indices into vectors that a backend before LLVM 15 may take for negative.

    Refused for `--target llvm-14`:

        %x = extractelement <4 x float> %v, i2 %i

    That is an index whose top bit is needed for the module's longest vector.
    """
    if not release < _UNSIGNED_INDEX_SINCE <= module.format:
        return
    last = max((vector.length or 0 for vector in module.types.vectors()), default=0) - 1
    is_narrow = between(f"{WIDTH_OF}index", 1, last.bit_length())
    for shape in _INDEXING if last > 0 else ():
        edit = Edit(shape, "find", when=is_narrow)
        yield Lack(edit, "instruction", f"{shape.opcode} by a narrow index", _UNSIGNED_INDEX_SINCE)


def _what(opcode: str) -> str:
    return f"{opcode} of packed lanes" if opcode in _MENDS else f"{opcode} by a variable index"


def _indexed_since(width: int) -> int:
    """From LLVM 8 on, the backends widen lanes of less than a byte by themselves."""
    return _INDEXED_SINCE if width > 8 else _STORED_SINCE


def _searches(module: Module, lost: range, is_legacy: bool) -> Iterator[Edit]:
    widths = sorted({type.scalar.width or 0 for type in module.types.vectors() if _is_packed(type)})
    if any(is_legacy or _indexed_since(width) in lost for width in widths):
        yield from (Edit(shape, "find") for shape in _INDEXING)
    for width in widths if _LOADED_SINCE in lost else ():
        yield from (Edit(shape, "find", when=equals(WIDTH_OF, width)) for shape in _READS)
    for width in widths if _STORED_SINCE in lost else ():
        yield Edit(FuncCode.INST_STORE, "find", when=equals(f"{WIDTH_OF}value", width))


def _amdgpu_inserts(module: Module, lost: range) -> Sites:
    widths = [width for width, since in _AMDGPU_INSERTS_SINCE.items() if since in lost]
    if widths and module.backend == "amdgcn":
        edits = [Edit(FuncCode.INST_INSERTELT, "find", when=equals(WIDTH_OF, w)) for w in widths]
        yield from module.bodies.having(
            edits, among=module.bodies.call_index.with_variable_insert()
        )


def _is_packed(type: Type) -> bool:
    return type.is_vector and (type.scalar.width or 0) % 8 != 0


def _select(code: Code, old: Instruction) -> bool:
    """Wider lanes would be less code, but an optimiser makes them narrow again."""
    if isinstance(old["index"], Constant):
        return False
    index = code.resize(old["index"], code.types.integer(32))
    elements = code.elements(old["vector"])
    picked = [(code.compare(Predicate.EQ, index, at), one) for at, one in enumerate(elements)]
    if old.opcode == "insertelement":
        result = code.vector([code.select(is_it, old["element"], one) for is_it, one in picked])
    else:
        result = elements[0]
        for is_it, one in picked[1:]:
            result = code.select(is_it, one, result)
    old.replace(result)
    return True


def _word(code: Code, vector: Type) -> Type:
    if "E" in code.module.layout.parts:
        raise NoLowering("on a big-endian machine")
    return code.types.integer(code.lanes(vector) * (vector.scalar.width or 0))


def _place(code: Code, access: Instruction, word: Type) -> dict[str, object]:
    """The fields of a load or a store that say where the word is."""
    pointer = code.pointing_to(access["pointer"], word)
    return {"pointer": pointer, "align": access["align"] or 1, "volatile": access["volatile"]}


def _pack(code: Code, old: Instruction) -> bool:
    vector = old["value"]
    if not _is_packed(vector.type):
        return False
    word = _word(code, vector.type)
    old.replace(code.add("store", value=code.packed(vector, word), **_place(code, old, word)))
    return True


def _unpack(code: Code, old: Instruction) -> bool:
    is_cast = old.opcode == "cast"
    if not _is_packed(old.type) or (is_cast and old["opcode"] != Cast.BITCAST):
        return False
    word = _word(code, old.type)
    if is_cast:
        bits = code.bitcast(old["source"], word)
    else:
        bits = code.add("load", type=word, **_place(code, old, word))
    old.replace(code.unpacked(bits, old.type))
    return True


_MENDS = {
    "store": (_pack, _STORED_SINCE),
    **dict.fromkeys(("load", "cast"), (_unpack, _LOADED_SINCE)),
}
