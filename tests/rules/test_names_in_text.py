"""Text that names a renamed symbol follows it, or is refused."""

import re

import pytest

from migrate import Refusal, upgrade
from tests import llvm
from tests.llvm import SPIR, migrated, warnings
from tests.tools import SOURCES

BACK = {"address_map": "private-zero"}
OVERLOADS = f"{SPIR}declare void @_Z1fPi(i32*)\ndeclare void @_Z1fPU3AS4i(i32 addrspace(4)*)\n"


def calling(assembly):
    return f'define void @g() {{ call void asm sideeffect "{assembly}", ""()\n ret void }}'


@pytest.mark.parametrize("version", [5, 13, 14, 22])
@pytest.mark.parametrize(
    "text",
    [
        calling("call _Z1fPi"),
        calling("mov $$_Z1fPi, %rax"),
        calling("bl __Z1fPi@PLT"),
        'module asm ".set other, _Z1fPi"',
        'module asm ".section .text._Z1fPi"',
    ],
)
def test_assembly_that_names_a_renamed_symbol_is_refused(text, version):
    data = llvm.assemble(OVERLOADS + text, version)
    with pytest.raises(Refusal, match=r"_Z1fPi has to be renamed, but .*assembly.* names it"):
        upgrade(data)
    assert migrated(data, ignore=["mangled-names"]).changed


def test_overloads_that_trade_names_under_inline_assembly_are_refused():
    with pytest.raises(Refusal, match="inline assembly in @g names it"):
        upgrade(llvm.case("spir-faults/asm_names.ll"))


def test_assembly_must_not_come_to_name_another_symbol():
    text = f"{SPIR}declare void @_Z1fPi(ptr)\n{calling('call _Z1fPU3AS4i')}"
    with pytest.raises(Refusal, match="would become the name of @_Z1fPi"):
        upgrade(llvm.assemble(text))


def test_assembly_that_names_what_the_module_does_not_declare_is_a_warning():
    assert not warnings(migrated(llvm.assemble(OVERLOADS + calling("call _Z1fi"))))
    (warning,) = warnings(migrated(llvm.assemble(OVERLOADS + calling("call _Z1fPii"))))
    assert warning.startswith("@_Z1fPii: inline assembly in @g has this name")


TEXTS = [
    'declare void @g() "alloc-family"="NAME"',
    'declare void @g() "wasm-import-name"="NAME" nounwind "z"',
    'declare void @g() "_ZGVbN2v_NAME"',
    'define void @g(i8 %v) { call void @g(i8 0) "vector-function-abi-variant"='
    '"_ZGV_LLVM_N2v_NAME(g)"\nret void }',
    '@v = addrspace(1) global i8 0 "key"="NAME"',
    'define void @g() section ".text.NAME" { ret void }',
    '!llvm.linker.options = !{!0}\n!0 = !{!"/alternatename:other=NAME", !"-u", !"NAME"}',
    'define void @g() !PGOFuncName !0 { ret void }\n!0 = !{!"a.c;NAME"}',
    'define void @g() { ret void, !note !0 }\n!0 = !{!1}\n!1 = distinct !{i32 41, !"NAME"}',
    'define void @g() { ret void, !note !0 }\n!0 = !{i32 1, !"NAME"}\n!n = !{!1}\n!1 = !{!"NAME"}',
]


@pytest.mark.parametrize("version", [7, 22])
@pytest.mark.parametrize("text", TEXTS)
def test_other_text_follows(text, version):
    data = llvm.assemble(OVERLOADS + text.replace("NAME", "_Z1fPi"), version)
    result = migrated(data, verify=True).data
    after = llvm.dis(result, 22)
    for spelled in re.findall(r'"[^"]*NAME[^"]*"', text):
        assert spelled.replace("NAME", "_Z1fPU3AS4i") in after
        assert spelled.replace("NAME", "_Z1fPi") not in after
    assert llvm.dis(migrated(result, **BACK).data, version) == llvm.dis(data, version)


def test_a_vector_variant_that_is_named_after_its_function_is_refused():
    text = """declare void @_ZGVbN2v__Z1fPi(<2 x ptr>)
        declare void @g(ptr) "vector-function-abi-variant"="_ZGVbN2v__Z1fPi" """
    with pytest.raises(Refusal, match="@_ZGVbN2v__Z1fPi is named after @_Z1fPi"):
        upgrade(llvm.assemble(OVERLOADS + text))


def test_a_relocation_by_name_is_refused():
    text = 'define void @g() { call void @llvm.reloc.none(metadata !"_Z1fPi")\n ret void }'
    with pytest.raises(Refusal, match=r"a call of @llvm.reloc.none in @g names it"):
        upgrade(llvm.assemble(OVERLOADS + text, 22))


def test_labels_and_debug_info_that_share_a_names_string_stay():
    text = llvm.dis(llvm.compile_spir(SOURCES / "spir/mangle.cl", 19, "-g"))
    text += """!mine = !{!9990, !9991, !9992}
        !9990 = distinct !{!9990, !"_Z1aPiS0_"}
        !9991 = !DIBasicType(name: "_Z1aPiS0_")
        !9992 = !{!"_Z1aPiS0_"}"""
    after = llvm.dis(migrated(llvm.assemble(text)).data)
    assert re.search(r'distinct !\{!\d+, !"_Z1aPiS0_"\}', after)
    assert '!DIBasicType(name: "_Z1aPiS0_")' in after
    assert '= !{!"_Z1aPU3AS4iS0_"}' in after
    assert 'linkageName: "_Z1aPU3AS4iS0_"' in after
