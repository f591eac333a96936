"""A backend prints each variable's bytes as the data layout has them."""

import re
import struct

import pytest

from formats.ir import BitcodeFile
from migrate import FormatError, Options, upgrade
from migrate.llvm import verify
from tests import llvm
from tests.rules.downgrade.test_records import HOST, down, refusal, status

LAYOUT = 'target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"\n'
WIDE = 2**64 + 2
PADDED = "<3 x i16> <i16 1, i16 2, i16 3>"
VARIABLES = {
    f"[2 x i128] [i128 {WIDE}, i128 3]": struct.pack("<4Q", 2, 1, 3, 0),
    f"{{i8, i128}} {{i8 1, i128 {WIDE}}}": struct.pack("<4Q", 1, 0, 2, 1),
    "[3 x i1] [i1 1, i1 0, i1 1]": b"\1\0\1",
    "{i24, i8} {i24 66051, i8 9}": b"\3\2\1\0\x09\0\0\0",
    "{<3 x i8>, i8} {<3 x i8> <i8 1, i8 2, i8 3>, i8 9}": b"\1\2\3\0\x09\0\0\0",
    "<4 x i4> <i4 1, i4 2, i4 3, i4 4>": b"\x21\x43",
    '{[3 x i8], [1 x i8], i24} {[3 x i8] c"ab\\00", [1 x i8] c"c", i24 1}': b"ab\0c\1\0\0\0",
    "half 1.0": struct.pack("<e", 1),
    "fp128 0xL00000000000000014000000000000000": struct.pack("<2Q", 1, 1 << 62),
    "[2 x bfloat] [bfloat 1.0, bfloat 2.0]": b"\x80\x3f\0\x40",
}


def printed(source, target):
    text = llvm.ptx(down(source, target), target)
    found = re.findall(r"\.b8 g\d+\[(\d+)\] = \{(.*?)\}", text)
    return [bytes(map(int, data.split(","))).ljust(int(size), b"\0") for size, data in found]


@pytest.mark.parametrize("layout", [LAYOUT, ""], ids=["stated", "none"])
@pytest.mark.parametrize("target", [7, 11, 13, 14, 15, 20])
def test_the_ptx_has_the_right_bytes(target, layout):
    known = {text: data for text, data in VARIABLES.items() if target > 10 or "bfloat" not in text}
    lines = (f"@g{n} = addrspace(1) global {text}\n" for n, text in enumerate(known))
    assert printed(layout + llvm.NVPTX + "".join(lines), target) == list(known.values())


@pytest.mark.parametrize("target", [7, 13, 20])
def test_addresses_stay_between_the_bytes(target):
    entry, h = "{i6, ptr addrspace(1), <3 x i8>, i8}", "ptr addrspace(1) @h"
    entries = (f"{entry} {{i6 {n}, {h}, <3 x i8> <i8 1, i8 0, i8 0>, i8 1}}" for n in (5, 6))
    source = f"@h = addrspace(1) global i8 0\n@g = addrspace(1) global [2 x {entry}] "
    text = llvm.ptx(down(f"{LAYOUT}{llvm.NVPTX}{source}[{', '.join(entries)}]", target), target)
    assert f".u64 g[6] = {{5, h, {2**32 + 1}, 6, h, {2**32 + 1}}}" in text


def test_a_variable_that_is_printed_well_keeps_its_type():
    source = f"{LAYOUT}{llvm.NVPTX}@g = addrspace(1) global [1 x i128] [i128 1]"
    assert "[1 x i128]" in llvm.dis(down(source, 14), 14)


@pytest.mark.parametrize(
    ("variable", "oldest", "cause"),
    [
        ("[4831838208 x i8] zeroinitializer", 17, "4 GiB or more in @g"),
        ("<{i8, ptr addrspace(1)}> <{i8 1, ptr addrspace(1) @g}>", 15, "misprints"),
        ("{i128, i64} {i128 -1, i64 ptrtoint (ptr addrspace(1) @g to i64)}", 14, "misprints"),
    ],
)
def test_what_has_no_plain_bytes_is_refused(variable, oldest, cause):
    source = f"{LAYOUT}{llvm.NVPTX}@g = addrspace(1) global {variable}"
    assert cause in refusal(source, oldest - 1)
    down(source, oldest)


@pytest.mark.parametrize("target", [7, 13, 14, 15])
def test_a_vector_of_bits_is_packed_on_a_cpu_too(target, tmp_path):
    source = f"""target datalayout = "e-i64:64"
    {HOST}@bits = global {{<8 x i1>, <2 x i4>}}
      {{<8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0>, <2 x i4> <i4 2, i4 1>}}
    define i32 @main() {{
      %first = load i8, ptr @bits
      %second = load i8, ptr getelementptr (i8, ptr @bits, i64 1)
      %sum = add i8 %first, %second
      %status = zext i8 %sum to i32
      ret i32 %status
    }}"""
    assert status(down(source, target), target, tmp_path) == 0b101 + 0x12


@pytest.mark.parametrize("layout", ["E", ""])
def test_such_a_vector_is_refused_unless_the_layout_is_little_endian(layout):
    source = f'target datalayout = "{layout}"\n@bits = global <2 x i4> <i4 2, i4 1>'
    assert "misprints" in refusal(source, 14)


def test_a_constant_that_is_part_of_itself_is_damage_and_hangs_nothing():
    file = BitcodeFile(llvm.assemble(f"{llvm.NVPTX}@g = global [2 x i48] [i48 1, i48 2]", 22))
    (module,) = file.modules
    array = module.symbols.variables[0].initializer
    module.touch()
    array.record.ops[0] = array.id
    with pytest.raises(FormatError, match="an element of another type"):
        upgrade(file.write(), Options(target="llvm-20"))
    assert verify(file.write()).fault == "LLVM did not come to an end"


def with_numbers(constant, edit):
    file = BitcodeFile(llvm.assemble(f"{llvm.NVPTX}@g0 = addrspace(1) global {constant}", 22))
    module = file.modules[0]
    record = module.symbols.variables[0].initializer.record
    record.ops = edit(list(record.ops))
    module.touch()
    return file.write()


@pytest.mark.parametrize("edit", [lambda ops: ops * 2, lambda ops: ops[1:]], ids=["more", "fewer"])
@pytest.mark.parametrize("constant", [PADDED, "[2 x i1] [i1 1, i1 0]"])
def test_another_number_of_elements_is_damage(constant, edit):
    data = with_numbers(constant, edit)
    assert verify(data).fault
    with pytest.raises(FormatError, match="another number of elements"):
        upgrade(data, Options(target="llvm-13"))


def test_a_number_is_cut_to_its_type_as_llvm_cuts_it():
    data = with_numbers(PADDED, lambda ops: [ops[0] | 1 << 16, *ops[1:]])
    assert PADDED in llvm.dis(data, 22)
    assert printed(data, 13) == [struct.pack("<4H", 1, 2, 3, 0)]
