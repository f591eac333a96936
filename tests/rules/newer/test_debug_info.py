"""A later reader would drop all of it, or fail to link."""

import re
import shutil

import pytest

from tests import llvm
from tests.rules.newer.readers import X86, function, mended, migrate
from tests.tools import missing, run, tool

UNIT = """!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")\n!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !DISubroutineType(types: !{!4})
"""
RUST = b"""
pub struct Stack(Vec<String>);
impl Stack {
    pub fn push(&mut self, n: u32) -> usize { self.0.push(n.to_string()); self.0.len() }
}
"""
TYPED = "type: !5, "
METHOD = (
    f'{TYPED}scope: !6, linkageName: "_f", line: 7, scopeLine: 8, flags: DIFlagPrototyped',
    '!6 = !DICompositeType(tag: DW_TAG_structure_type, name: "S", identifier: "S")',
)
OWN = '!6 = !DILocalVariable(name: "v", scope: !DILexicalBlock(scope: !3), type: !4)'
STRAY = (
    f"{TYPED}retainedNodes: !{{!6, !7}}",
    f'{OWN}\n!7 = !DILocalVariable(name: "w", scope: !8, type: !4)\n'
    '!8 = distinct !DISubprogram(name: "g", unit: !0, isDefinition: true, type: !5)',
)


def module(fields, nodes, producer):
    subprogram = (
        f'distinct !DISubprogram(name: "f", file: !1, unit: !0, isDefinition: true, {fields})'
    )
    code = function("", tail="!dbg !3").replace("ret void", "ret void, !dbg !DILocation(scope: !3)")
    return llvm.assemble(f"{X86}{code}{UNIT}!3 = {subprogram}\n{nodes}", producer)


@pytest.mark.parametrize("producer", [7, 14, 17])
def test_a_method_gets_a_declaration(producer):
    text = mended(module(*METHOD, producer), 18)
    declared = re.search(r'= !DISubprogram\(name: "f", linkageName: "_f", .*', text)[0]
    assert "line: 7, " in declared
    assert declared.endswith("scopeLine: 8, flags: DIFlagPrototyped, spFlags: 0)")
    assert re.search(r"distinct !DISubprogram.*DISPFlagDefinition, unit: .*declaration: ", text)


def test_so_it_does_from_a_release_whose_own_linker_asks_for_one(tmp_path):
    data = module(*METHOD, 19)
    with pytest.raises(AssertionError, match="cannot be nested"):
        llvm.link([data], 22, tmp_path)
    assert "declaration: " in llvm.dis(llvm.link([migrate(data, 22).data], 22, tmp_path), 22)


def test_the_methods_of_an_old_rustc_link_and_keep_their_places(tmp_path):
    rustc = shutil.which("rustc", path="/usr/bin") or missing("Debian's rustc")
    options = ["--crate-type=lib", "--edition=2021", "-g", "--emit=llvm-bc"]
    run(rustc, "-", *options, "-o", tmp_path / "old.bc", stdin=RUST)
    old = (tmp_path / "old.bc").read_bytes()
    with pytest.raises(AssertionError, match="cannot be nested"):
        llvm.link([old], 22, tmp_path)

    def places(data):
        run(tool("llc", 22), "-O0", "-filetype=obj", "-o", tmp_path / "a.o", stdin=data)
        run(tool("llvm-dwarfdump", 22), "--verify", tmp_path / "a.o")
        return run(tool("llvm-objdump", 22), "-dl", tmp_path / "a.o")

    new = migrate(old, 22).data
    llvm.verify(llvm.link([new], 22, tmp_path), 22)
    assert b"vec/mod.rs:" in places(new)
    assert places(new) == places(old)


@pytest.mark.parametrize("producer", [7, 21])
def test_only_a_function_that_retains_anothers_variable_loses_its_list(producer):
    assert "retainedNodes" not in mended(module(*STRAY, producer), 22)
    sound = module(f"{TYPED}retainedNodes: !{{!6}}", OWN, producer)
    assert migrate(sound, 23).data == sound


@pytest.mark.parametrize("producer", [7, 22])
def test_so_does_one_that_retains_two_variables_for_a_parameter(producer):
    def with_parameters(*numbers):
        nodes = (
            f'!DILocalVariable(name: "v{at}", arg: {n}, scope: !3)' for at, n in enumerate(numbers)
        )
        return module(f"{TYPED}retainedNodes: !{{{', '.join(nodes)}}}", "", producer)

    assert "retainedNodes" not in mended(with_parameters(1, 2, 1), 23)
    assert not migrate(with_parameters(1, 2, 0, 0), 23).changed


@pytest.mark.parametrize("producer", [7, 22])
def test_a_function_gets_a_type(producer):
    assert "!DISubroutineType(" in mended(module("line: 1", "", producer), 23)


def test_the_flag_of_a_blocks_variable_goes():
    flags = "DIFlagBlockByrefStruct | DIFlagPublic"
    nodes = f'!6 = !DICompositeType(tag: DW_TAG_structure_type, name: "S", flags: {flags})'
    assert "flags: DIFlagPublic)" in mended(module(f"{TYPED}scope: !6", nodes, 7), 10)
