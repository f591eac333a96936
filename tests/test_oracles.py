"""The oracles can say no, and every producer writes what its name says."""

import pytest

from tests import llvm
from tests.producers import PRODUCERS, produce
from tests.tools import sample

RELEASES = [14, 22, 23]
USE_BEFORE_DEFINITION = "define i32 @f() {\n%a = add i32 %b, 1\n%b = add i32 1, 1\nret i32 %a }"
BROKEN_DEBUG_INFO = """define void @f() !dbg !1 { ret void }
    !llvm.module.flags = !{!0}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    !1 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition)"""


@pytest.mark.parametrize("version", RELEASES)
@pytest.mark.parametrize(
    ("text", "fault"), [(USE_BEFORE_DEFINITION, "dominate"), (BROKEN_DEBUG_INFO, "debug info")]
)
def test_the_verifier_rejects_an_invalid_module(text, fault, version):
    data = llvm.assemble(text, 14, "-disable-verify")
    with pytest.raises(AssertionError, match=fault):
        llvm.verify(data, version)


@pytest.mark.parametrize("version", RELEASES)
def test_a_module_keeps_its_triple_and_layout(version):
    header = f'target datalayout = "e-A4-G1"\n{llvm.SPIR}'
    assert header in llvm.dis(llvm.assemble(header, version), version)


def test_ptxas_rejects_invalid_ptx():
    text = llvm.ptx(llvm.case("nvvm/new_attrs.ll", 23), 23)
    assert llvm.ptxas(text) == ""
    assert "error" in llvm.ptxas(text.replace("ret;", "bra nowhere;"))


@pytest.mark.parametrize("name", [*sample(PRODUCERS[:-6], 7), *PRODUCERS[-6:]])
def test_a_producer_writes_valid_bitcode_with_variables_in_its_debug_info(name):
    data, judge = produce(name)
    llvm.verify(data, judge)
    assert "!DILocalVariable(" in llvm.dis(data, judge)
