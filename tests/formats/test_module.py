"""What writing has to repair, and what it has to leave."""

import re

import pytest

from formats import containers, limits
from formats.bitstream import Block, Record, read_blocks
from formats.errors import FormatError, Refusal
from formats.ir import AttrKind, BitcodeFile, DataLayout
from formats.ir.schema import BlockId, CstCode, ModuleCode, TypeCode
from migrate import upgrade
from rules.spir.data_layout import moved_string
from tests import llvm
from tests.edits import records, reencode
from tests.formats.leaves import Leaves
from tests.tools import SOURCES, frozen, real_inputs, run, tool


def bodies(data):
    return [data[b.start : b.end] for b in BitcodeFile(data).modules[0].bodies.blocks]


@pytest.mark.parametrize("name", ["llvm-4/typed", "llvm-14/pointers", "llvm-22/image_shared"])
def test_bodies_are_copied_and_the_producer_stays(name):
    data = frozen(name)
    result = llvm.migrated(data)
    assert result.changed
    assert bodies(result.data) == bodies(data)
    assert upgrade(result.data).modules == result.modules


def test_lazy_loading_finds_each_body_where_the_symbol_table_says(tmp_path):
    (tmp_path / "m.bc").write_bytes(llvm.migrated(frozen("llvm-19/pointers")).data)
    for name, sign in (("psum", "icmp eq ptr addrspace(4)"), ("k", "@_Z5fractfPf(")):
        assert (
            sign in run(tool("llvm-extract", 19), "-S", f"-func={name}", tmp_path / "m.bc").decode()
        )


def test_a_linker_sees_the_new_names(tmp_path):
    """lld trusts the SYMTAB block of its own version."""
    data = run(
        tool("clang", 22), "-flto", "-fPIC", "-c", "-xc", "-", "-o", "-", stdin=b"void old() {}"
    )
    assert BlockId.SYMTAB in [block.id for block in read_blocks(data, 4)[0]]
    file = BitcodeFile(data)
    file.modules[0].symbols.rename({file.modules[0].symbols.functions[0]: "new"})
    (tmp_path / "m.bc").write_bytes(file.write())
    run(tool("ld.lld", 22), "-shared", "m.bc", "-o", "m.so", cwd=tmp_path)
    assert b" T new\n" in run(tool("llvm-nm", 22), "-D", tmp_path / "m.so")


def test_the_hash_follows_the_contents():
    data = llvm.opt(frozen("llvm-19/mangle"), 19, "-module-summary", "-module-hash")
    results = [llvm.migrated(data, address_map=name).data for name in ("generic-zero", "amdgpu")]
    hashes = {tuple(records(d, BlockId.MODULE, ModuleCode.HASH)[0].ops) for d in (data, *results)}
    assert len(hashes) == 3
    assert 'gv: (name: "_Z1aPU3AS4iS0_", summaries' in llvm.dis(results[0])


@pytest.mark.parametrize("options", [[], ["-b"]])
def test_several_modules_in_one_file(options, tmp_path):
    names = ["llvm-19/mangle", "llvm-19/bounds", "llvm-19/pointers"]
    for number, name in enumerate(names):
        (tmp_path / f"{number}.bc").write_bytes(frozen(name))
    run(tool("llvm-cat", 19), *options, "0.bc", "1.bc", "2.bc", "-o", "all.bc", cwd=tmp_path)
    result = llvm.migrated((tmp_path / "all.bc").read_bytes(), verify=True)
    assert [module.member for module in result.modules] == [f"[module {n}]" for n in range(3)]
    for number, name in enumerate(names):
        command = (tool("llvm-modextract", 19), f"-n={number}", "-", "-o", "-")
        extracted, alone = run(*command, stdin=result.data), llvm.migrated(frozen(name)).data
        assert re.sub(";.*", "", llvm.dis(extracted)) == re.sub(";.*", "", llvm.dis(alone))


def test_the_darwin_wrapper():
    text = (
        (SOURCES / "spir/typed.ll")
        .read_text()
        .replace("spir64-unknown-unknown", "x86_64-apple-macosx")
    )
    data = llvm.assemble(text, 14)
    result = llvm.migrated(data, from_map="private-zero").data
    assert containers.identify(result) == containers.identify(data) == "wrapper"
    assert "alloca i32, i32 5, align 4, addrspace(4)" in llvm.dis(result, 14)


def test_an_index_and_a_minimised_file_pass_through(tmp_path):
    options = ("-thinlto-bc", f"-thin-link-bitcode-file={tmp_path}/small.bc")
    (tmp_path / "m.bc").write_bytes(llvm.opt(frozen("llvm-19/mangle"), 19, *options))
    run(tool("llvm-lto", 19), "-thinlto-action=thinlink", "m.bc", "-o", "index.bc", cwd=tmp_path)
    for name in ("small.bc", "index.bc"):
        assert not llvm.migrated((tmp_path / name).read_bytes(), from_map="private-zero").changed


@pytest.mark.parametrize("name", ["llvm-19/mangle", "llvm-7/typed", "llvm-19/image_shared"])
def test_unknown_blocks_records_and_trailing_operands_pass_through(name):
    def add(blocks):
        for block in blocks:
            if block.id in (BlockId.MODULE, BlockId.METADATA, BlockId.FUNCTION):
                block.items += [Record(111, [4, 0, 4]), Block(77, [Record(1, [2])])]
            for record in block.records if block.id == BlockId.MODULE else ():
                record.ops += [12345] * (record.code == ModuleCode.FUNCTION)

    result = llvm.migrated(reencode(frozen(name), add)).data
    for block_id in (BlockId.MODULE, BlockId.METADATA, BlockId.FUNCTION):
        assert records(result, block_id, 111)[0].ops == [4, 0, 4]
    assert len(records(result, 77, 1)) > 3
    assert {r.ops[-1] for r in records(result, BlockId.MODULE, ModuleCode.FUNCTION)} == {12345}


def test_llvm_3_2_cannot_hold_a_string_attribute():
    module = BitcodeFile(real_inputs("opencl-cts-spir")[0].read_bytes()).modules[0]
    function = module.symbols.functions[0]
    with pytest.raises(Refusal, match=r"3\.2 attribute table"):
        function.attributes = function.attributes.set(1, "nvvm.image", "readonly")


def test_every_format_takes_an_attribute_or_says_that_it_is_too_old():
    def add(data):
        file = BitcodeFile(data)
        for function in file.modules[0].symbols.functions if file.modules[0].has_ir else ():
            if not function.name.startswith("llvm."):
                function.attributes = function.attributes.set(0xFFFFFFFF, "probe", "yes")
        return file.write()

    paths = [
        p
        for p in real_inputs("llvm-compatibility")
        if "compatibility-" in p.name or "3.3" in p.name
    ]
    assert len(paths) > 4
    for path in paths:
        assert '"probe"="yes"' in llvm.dis(
            containers.rewrite(path.read_bytes(), Leaves(add)).data, 22
        )


def test_names_that_would_collide_or_that_assembly_uses_are_refused():
    text = 'module asm "call c"\ndeclare void @a()\ndeclare void @b()\ndeclare void @c()'
    symbols = BitcodeFile(llvm.assemble(text)).modules[0].symbols
    a, b, c = symbols.functions
    for names in ({a: "b"}, {a: "x", b: "x"}):
        with pytest.raises(Refusal, match="would both be named"):
            symbols.rename(names)
    with pytest.raises(Refusal, match="assembly names it"):
        symbols.rename({c: "d"})


def test_every_truncation_is_an_error():
    data = frozen("llvm-19/bounds")
    for size in range(read_blocks(data, 4)[1]):
        with pytest.raises(FormatError) as error:
            upgrade(data[:size])
        assert error.value.offset is not None


SWAP = {0: 4, 4: 0}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "A4-P4"),
        ("e-p:32:32-G1", "e-p:32:32-G1-A4-P4"),
        ("e-A0-S32", "e-A4-S32-P4"),
        ("p:64:64-p3:32:32-ni:7", "p:64:64-p3:32:32-ni:7-A4-P4"),
        ("p4:32:32", "p:32:32-p1:64:64-p4:64:64-A4-P4"),
        ("p:32:32-p4:64:64-p1:64:64", "p4:32:32-p:64:64-p1:64:64-A4-P4"),
    ],
)
def test_each_space_keeps_its_width_in_the_layout(before, after):
    assert moved_string(DataLayout(before), SWAP, 4, 4, [1]) == after


def test_a_non_integral_space_cannot_become_0():
    with pytest.raises(Refusal, match="non-integral"):
        moved_string(DataLayout("e-ni:4"), SWAP, 4, 4, [])


def test_long_chains_and_signatures_are_turned_down():
    depth = limits.CAST_DEPTH + 1
    aliases = "".join(f"@a{n} = alias i8, ptr @a{n + 1}\n" for n in range(depth))
    with pytest.raises(FormatError, match="aliases nest"):
        upgrade(llvm.assemble(f"{llvm.SPIR}{aliases}@a{depth} = global i8 0"))
    with pytest.raises(FormatError, match="parameters"):
        upgrade(
            llvm.assemble(f"{llvm.SPIR}declare void @f({'i8, ' * limits.FUNCTION_PARAMETERS}i8)")
        )


@pytest.mark.parametrize("width", [0, limits.INTEGER_BITS + 1, 1 << 40])
def test_an_integer_that_no_llvm_has_is_turned_down(width):
    def widen(blocks):
        types = next(block for block in blocks if block.id == BlockId.TYPE)
        types.by_code()[TypeCode.INTEGER][0].ops = [width]

    with pytest.raises(FormatError, match=f"an integer type has {width} bits"):
        upgrade(reencode(llvm.assemble(f"{llvm.SPIR}@g = global i8 0"), widen))


def test_a_cast_of_itself_is_turned_down():
    def tie(blocks):
        constants = next(block for block in blocks if block.id == BlockId.CONSTANTS).records
        values = [record for record in constants if record.code != CstCode.SETTYPE]
        for id, record in enumerate(values, 1):
            if record.code == CstCode.CE_CAST:
                record.ops[2] = id

    with pytest.raises(FormatError, match="casts nest"):
        upgrade(reencode(llvm.case("nvvm/bitcast.ll", 14), tie))


def test_a_3_2_table_tells_byval():
    path = next(
        p for p in real_inputs("llvm-compatibility") if p.name.startswith("highLevelStructure")
    )
    symbols = BitcodeFile(path.read_bytes()).modules[0].symbols
    found = symbols.functions_with([AttrKind.BY_VAL], on_parameters=True)
    expected = re.findall(r"(?m)^declare .*@(\w+)\(.*byval", llvm.dis(path.read_bytes()))
    assert [function.name for function in found] == expected != []
