"""The modern compiler reads LLVM 20's bitcode, but its newest release has LLVM 23's verifier."""

import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.rules.libnvvm import compilers
from tests.rules.libnvvm.compilers import MODERN, NEWEST

DEBUG = """!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "/")
!4 = !DISubroutineType(types: !{null})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
"""
DEFINED = "file: !2, unit: !1, spFlags: DISPFlagDefinition"


def kernel(code="", tail=""):
    return f"define ptx_kernel void @k(ptr %p, i1 %c) {tail} {{\n{code}\nret void\n}}\n"


def described(fields="", nodes=""):
    code = kernel("store i32 1, ptr %p, !dbg !DILocation(line: 5, scope: !3)", "!dbg !3")
    return f'{code}{DEBUG}!3 = distinct !DISubprogram(name: "k", {DEFINED}{fields})\n{nodes}'


CASES = {
    "assumption": kernel('call void @llvm.assume(i1 %c) ["nonnull"(ptr %p)]'),
    "features": kernel(tail='"target-features"="+ptx78,,+sm_80"'),
    "no type": described(),
    "another's variable": described(
        ", type: !4, retainedNodes: !{!6}",
        '!6 = !DILocalVariable(name: "v", scope: !7, type: !5)\n'
        f'!7 = distinct !DISubprogram(name: "g", type: !4, {DEFINED})',
    ),
}


@pytest.mark.parametrize("producer", [19, 21])
@pytest.mark.parametrize("name", CASES)
def test_what_only_the_newest_rejects_is_mended(name, producer):
    data = llvm.assemble(llvm.NVPTX + CASES[name], producer)
    others = [rule.name for rule in Options(target=MODERN).active if "newer-" not in rule.name]
    unmended = upgrade(data, Options(target=MODERN, select=",".join(others))).data
    assert compilers.attempt_ptx(unmended, NEWEST, 100, "--verify").stderr
    for text in compilers.each_ptx(data, MODERN):
        assert (".loc\t1 5 0" in text) == ("!dbg" in CASES[name])


def test_an_initialiser_that_multiplies_is_refused():
    text = "@a = global i32 0\n@g = global i64 mul (i64 ptrtoint (ptr @a to i64), i64 3)"
    with pytest.raises(Refusal, match="constant expression mul"):
        upgrade(llvm.assemble(llvm.NVPTX + text, 19), Options(target=MODERN))


def test_a_field_after_a_wide_integer_stays():
    layout = 'target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"\n'
    code = "%q = getelementptr { i8, i256 }, ptr %p, i32 1, i32 1\nstore i8 1, ptr %q"
    for text in compilers.each_ptx(llvm.assemble(layout + llvm.NVPTX + kernel(code), 19), MODERN):
        assert "+64]" in text
