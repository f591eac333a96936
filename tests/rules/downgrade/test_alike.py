"""An instruction that follows a recipe ends up as if the rule had edited it."""

import pytest

from formats.ir.body import recipes
from migrate import Options, Refusal, upgrade
from tests import llvm

AMDGPU = 'target triple = "amdgcn-amd-amdhsa"\n'
HOST = 'target triple = "x86_64-unknown-linux-gnu"\n'
# Each with the type of its result, if it has one.
LINES = (
    ("float", "atomicrmw fmax ptr addrspace(1) %p, float %f release"),
    ("i32", "atomicrmw usub_sat ptr addrspace(1) %p, i32 %i seq_cst"),
    ("i32", "atomicrmw nand ptr addrspace(1) %p, i32 7 acquire"),
    ("i32", "atomicrmw add ptr addrspace(1) %p, i32 %i acq_rel"),
    ("i8", 'atomicrmw xor ptr addrspace(1) %p, i8 %b syncscope("singlethread") monotonic'),
    ("i8", "atomicrmw xor ptr addrspace(1) %p, i8 %b monotonic"),
    ("i32", "freeze i32 %i"),
    ("i32", "freeze i32 poison"),
    ("float", "fneg nnan float %f"),
    ("i1", "add i1 %c, %c"),
    ("i32", "call i32 @llvm.scmp.i32.i32(i32 %i, i32 3)"),
    ("i32", "call i32 @llvm.scmp.i32.i32(i32 %i, i32 0)"),
    ("i32", "call i32 @llvm.scmp.i32.i32(i32 1, i32 1)"),
    ("i1", "call i1 @llvm.is.fpclass.f32(float %f, i32 3)"),
    ("i1", "call i1 @llvm.is.fpclass.f32(float %f, i32 96)"),
    ("float", "call float @llvm.maximumnum.f32(float %f, float %f)"),
    (None, "store atomic i16 1, ptr addrspace(1) %p release, align 2"),
    (None, 'store atomic i16 1, ptr addrspace(1) %p syncscope("singlethread") release, align 2'),
    (None, "fence acq_rel"),
)
DEBUG_INFO = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
"""


def function(number):
    """Each line three times, with its own name, location, attachment and debug record."""
    scope, lines = f"!{10 + number}", []
    for n, (type, line) in enumerate(LINES * 3):
        place = f"!DILocation(line: {n + 1}, scope: {scope})"
        lines.append(f"{f'%v{n} = ' if type else ''}{line}, !dbg {place}, !own !{{i32 {n}}}")
        if type and type != "i1":
            lines.append(f"store volatile {type} %v{n}, ptr addrspace(1) %p")
            lines.append(f"#dbg_value({type} %v{n}, !{20 + number}, !DIExpression(), {place})")
    body = "\n".join(lines)
    return f"""
        define i32 @f{number}(ptr addrspace(1) %p, i32 %i, float %f, i8 %b, i1 %c) !dbg {scope} {{
        entry:
          br i1 %c, label %work, label %end
        work:
          {body}
          br label %end
        end:
          %r = phi i32 [ 0, %entry ], [ %v1, %work ]
          ret i32 %r }}
        {scope} = distinct !DISubprogram(file: !1, unit: !0, spFlags: DISPFlagDefinition,
                                         type: !DISubroutineType(types: !{{}}))
        !{20 + number} = !DILocalVariable(name: "v", scope: {scope})"""


class NoRecipes:
    def __init__(self, shared_lists, copied):
        pass

    def follow(self, body, handles, context):
        return handles

    def learn(self, is_edited, is_blind):
        return None


@pytest.mark.parametrize(
    ("triple", "target"),
    [
        *((HOST, f"llvm-{release}") for release in (19, 14, 7)),
        *((AMDGPU, f"llvm-{release}") for release in (14, 8)),
        *((llvm.NVPTX, name) for name in ("llvm-19", "llvm-14", "libnvvm", "libnvvm-legacy")),
        (llvm.SPIR, "llvm-spirv-15"),
    ],
)
def test_likes_get_the_same_code_and_are_counted(triple, target, monkeypatch):
    data = llvm.assemble(triple + function(0) + function(1) + DEBUG_INFO, 22)
    followed = upgrade(data, Options(target=target))
    llvm.verify(followed.data)
    monkeypatch.setattr(recipes, "Recipes", NoRecipes)
    one_by_one = upgrade(data, Options(target=target))
    assert llvm.dis(followed.data, 22) == llvm.dis(one_by_one.data, 22)
    assert followed.findings == one_by_one.findings


def refusal(source, target):
    with pytest.raises(Refusal) as caught:
        upgrade(llvm.assemble(source, 22), Options(target=target))
    return str(caught.value)


def test_no_recipe_makes_a_function_call_itself():
    source = llvm.NVPTX + "".join(
        f"define float @{name}(float) {{ %s = call float @llvm.sin.f32(float %0)\nret float %s }}"
        for name in ("first", "__nv_sinf")
    )
    assert "the very function that it would call in @__nv_sinf" in refusal(source, "libnvvm")


def test_no_recipe_puts_a_library_call_into_a_funclet():
    source = """target triple = "x86_64-pc-windows-msvc"
        declare void @may_throw(double)
        declare i32 @__CxxFrameHandler3(...)
        define double @first(double %x) {
          %t = call double @llvm.tan.f64(double %x)
          ret double %t }
        define void @second(double %x, ptr %p) personality ptr @__CxxFrameHandler3 {
          invoke void @may_throw(double %x) to label %done unwind label %cleanup
        cleanup:
          %pad = cleanuppad within none []
          %t = call double @llvm.tan.f64(double %x)
          store double %t, ptr %p
          cleanupret from %pad unwind to caller
        done:
          ret void }"""
    assert "in a function with funclets in @second" in refusal(source, "llvm-18")


def test_an_atomic_on_shared_memory_is_no_like_of_one_that_may_be_elsewhere():
    source = f"""{llvm.NVPTX}define void @f(ptr addrspace(3) %s, ptr %anywhere, i32 %i) {{
        %shared = addrspacecast ptr addrspace(3) %s to ptr
        atomicrmw or ptr %shared, i32 %i monotonic
        atomicrmw or ptr %anywhere, i32 %i monotonic
        atomicrmw or ptr %shared, i32 %i monotonic
        ret void }}"""
    text = llvm.dis(upgrade(llvm.assemble(source, 22), Options(target="libnvvm")).data, 22)
    assert text.count("atomicrmw or ptr %shared") == 2
    assert '"atom.or.sys.b32 $0, [$1], $2;", "=r,l,r,~{memory}"(ptr %anywhere' in text


def test_a_debug_record_before_a_call_is_no_operand_bundle():
    source = f"""{AMDGPU}{DEBUG_INFO}define i64 @f(i64 %x) !dbg !3 {{
        #dbg_value(i64 %x, !4, !DIExpression(), !DILocation(line: 1, scope: !3))
        %r = call i64 @llvm.amdgcn.readfirstlane.i64(i64 %x)
        ret i64 %r }}
        !3 = distinct !DISubprogram(file: !1, unit: !0, spFlags: DISPFlagDefinition)
        !4 = !DILocalVariable(name: "x", scope: !3)"""
    data = llvm.migrated(llvm.assemble(source, 22), target="llvm-16").data
    assert llvm.dis(data, 16).count("call i32 @llvm.amdgcn.readfirstlane(") == 2


def test_each_call_that_passes_a_half_gets_its_own_casts(monkeypatch):
    calls = "".join(
        f"%h{n + 1} = call half @g{n % 2}(half %h{n}, ptr byval(half) %p)\n" for n in range(6)
    )
    source = f"""{llvm.NVPTX}declare half @g0(half, ptr byval(half))
        define half @g1(half %h0, ptr byval(half) %p) {{ {calls}ret half %h6 }}"""
    data, options = llvm.assemble(source, 22), Options(target="libnvvm-legacy")
    followed = llvm.dis(upgrade(data, options).data, 7)
    assert followed.count("call i16 @g") == 6
    monkeypatch.setattr(recipes, "Recipes", NoRecipes)
    assert followed == llvm.dis(upgrade(data, options).data, 7)
