"""Records that an older release reads, but whose contents only a later verifier accepts."""

import pytest

from tests.rules.downgrade.test_debug_info import typed
from tests.rules.downgrade.test_records import HOST, down, refusal, status, text

SCALABLE = "<vscale x 2 x i32>"
STATEPOINT = (
    "call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, "
    "ptr elementtype(void (ptr)) @f, i32 1, i32 0, ptr %p, i32 0, i32 0)"
)
ROUNDING = 'metadata !"round.tonearestaway", metadata !"fpexcept.ignore"'
ELEMENTS = (
    "call void @llvm.memset.element.unordered.atomic.p0.i32(ptr align 4 %p, i8 0, i32 {}, i32 4)"
)
SCOPE_IN_A_PAD = """define void @f() personality ptr null {
  invoke void @f() to label %done unwind label %outer
outer:
  %a = cleanuppad within none []
  invoke void @llvm.seh.scope.end() to label %on unwind label %inner
on:
  cleanupret from %a unwind to caller
inner:
  %b = cleanuppad within %a []
  cleanupret from %b unwind to caller
done:
  ret void
}"""
CHAIN = """define {} void @f() {{
  call void (ptr, i32, i32, i32, i32, ...) @llvm.amdgcn.cs.chain(
    ptr null, i32 -1, i32 inreg 0, i32 0, i32 0)
  unreachable
}}"""
CONTROLLED = """define void @f() {{
  %token = call token @llvm.experimental.convergence.anchor()
  call void @f() {} [ "convergencectrl"(token %token) ]
  ret void
}}"""
ATTACHED = """declare ptr @objc_{0}AutoreleasedReturnValue(ptr)
define ptr @f() {{
  %p = call ptr @f() [ "clang.arc.attachedcall"(ptr @objc_{0}AutoreleasedReturnValue) ]
  ret ptr %p
}}"""
VARIANT = """declare { i64, i64 } @pair(i64)
declare { <vscale x 2 x i64>, <vscale x 2 x i64> } @pairs(<vscale x 2 x i64>, <vscale x 2 x i1>)
define void @f() {
  call { i64, i64 } @pair(i64 1) "vector-function-abi-variant"="_ZGVsMxv_pair(pairs)"
  ret void
}"""
OPEN = "!DIGenericSubrange(lowerBound: !DIExpression(), stride: !DIExpression())"


def function(*lines, tail=""):
    return f"define void @f(ptr %p) {tail} {{\n" + "\n".join(lines) + "\nret void\n}"


def invoking(call):
    return function(
        f"invoke {call} to label %on unwind label %pad",
        "pad:\n%pad.token = cleanuppad within none []\ncleanupret from %pad.token unwind to caller",
        "on:",
        tail="personality ptr null",
    )


def collected(call):
    return function(call, tail='gc "statepoint-example"')


def with_layout(layout, source=""):
    return f'target datalayout = "{layout}"\n{source}'


# The oldest release that takes each, and words of the refusal.
REFUSED = [
    (11, "data layout m:a", with_layout("E-m:a")),
    (14, "data layout m:l", with_layout("E-m:l")),
    (14, "data layout p:20:32", with_layout("p:20:32")),
    (13, "non-integral", with_layout("ni:1", function("inttoptr i64 1 to ptr addrspace(1)"))),
    (
        13,
        "non-integral",
        with_layout("ni:1", "@g = global ptr addrspace(1) inttoptr (i64 1 to ptr addrspace(1))"),
    ),
    (12, "extern_weak", "declare extern_weak dllimport void @f()"),
    (12, "extern_weak", "@g = extern_weak dllimport global i8"),
    (
        16,
        "alias that is available_externally",
        "@g = available_externally global i8 0\n@a = available_externally alias i8, ptr @g",
    ),
    (
        16,
        "ifunc outside",
        "@i = ifunc void (), ptr addrspace(1) @r\ndefine ptr @r() addrspace(1) { ret ptr null }",
    ),
    (13, "alignstack on a parameter", HOST + "declare void @g([2 x double] alignstack(16))"),
    (
        13,
        "alignstack on a parameter",
        HOST + function("call void %p([2 x double] alignstack(16) undef)"),
    ),
    (8, "a pointer and a vector", function("bitcast ptr %p to <1 x ptr>")),
    (12, "scalable vector", f"declare {SCALABLE} @g()"),
    (17, "scalable vectors in memory", function(f"alloca {{ {SCALABLE}, {SCALABLE} }}")),
    (18, "aarch64.svcount", function('alloca target("aarch64.svcount")')),
    (20, "dx.RawBuffer", function('alloca target("dx.RawBuffer", i8, 0, 0)')),
    (
        11,
        "round.tonearestaway",
        function(
            f"call float @llvm.experimental.constrained.sqrt.f32(float 2.0, {ROUNDING}) strictfp",
            tail="strictfp",
        ),
    ),
    (15, "statepoint that passes a pointer", collected(STATEPOINT)),
    (16, "gc.result of no", collected("call i32 @llvm.experimental.gc.result.i32(token poison)")),
    (
        15,
        "gc.relocate of no",
        collected("call ptr @llvm.experimental.gc.relocate.p0(token undef, i32 0, i32 0)"),
    ),
    (
        22,
        "callbr of an intrinsic",
        function("callbr void @llvm.amdgcn.kill(i1 1) to label %b [label %a]\na:\nunreachable\nb:"),
    ),
    (22, "another kind of shader", CHAIN.format("amdgpu_vs")),
    (21, "that is not convergent", CONTROLLED.format("")),
    (21, "with @objc_claimAuto", ATTACHED.format("claim")),
    (21, "vector of a target type", 'declare <2 x target("llvm.test.vectorelement")> @f()'),
    (19, "more than 16 KiB in @f", "declare void @f(ptr byval(i8) align 32768)"),
    (19, "16 KiB in @f (needs", function("call void %p(ptr byval(i8) align 32768 %p)")),
    (21, "wasm.throw by invoke", invoking("void @llvm.wasm.throw(i32 0, ptr %p)")),
    (19, "unwinds to an inner pad", SCOPE_IN_A_PAD),
    (11, "part of an element", function(ELEMENTS.format(7))),
    (
        15,
        "for its result",
        function("call {<32 x i32>, ptr} @llvm.hexagon.V6.vL32b.pred.pi.128B(i1 1, ptr %p, i32 0)"),
    ),
    (
        19,
        "generic subrange without an end",
        typed(f"!DICompositeType(tag: DW_TAG_array_type, baseType: !8, elements: !{{{OPEN}}})"),
    ),
    (
        11,
        "variable of type void",
        typed("!DIBasicType()").replace("type: !3, isDefinition: true", "isDefinition: false"),
    ),
]


@pytest.mark.parametrize(("oldest", "cause", "source"), REFUSED, ids=[row[1] for row in REFUSED])
def test_it_is_refused_until_the_release_that_takes_it(oldest, cause, source):
    said = refusal(source, oldest - 1)
    assert cause in said
    assert f"(needs LLVM {oldest})" in said
    down(source, oldest)


@pytest.mark.parametrize(
    ("target", "source", "kept"),
    [
        (7, function(ELEMENTS.format(8)), "i32 8, i32 4"),
        (13, invoking("void @llvm.seh.scope.end()"), "invoke void @llvm.seh.scope.end"),
        (13, function("call void @llvm.wasm.throw(i32 0, ptr %p)"), "call void @llvm.wasm.throw"),
        (18, CHAIN.format("amdgpu_cs"), "@llvm.amdgcn.cs.chain"),
        (18, CONTROLLED.format("convergent"), '"convergencectrl"'),
        (18, ATTACHED.format("unsafeClaim"), '"clang.arc.attachedcall"'),
        (20, function("call i8 @llvm.ctlz(i8 1, i1 immarg range(i1 0, 1) 0)"), "i1 immarg false"),
        (19, VARIANT, "call { i64, i64 } @pair(i64 1)\n"),
    ],
    ids=["whole elements", "an outer pad", "a call", "chain", "token", "bundle", "range", "sve"],
)
def test_other_calls_to_those_intrinsics_stay(target, source, kept):
    assert kept in text(source, target)


def test_llvm_23s_types_of_callees_go():
    source = function('call void %p(), !callee_type !{!{!"_ZTSFvvE.generalized"}}')
    assert "!callee_type" not in text(source, 22, 23)


def test_rethrow_cannot_be_invoked_in_llvm_8():
    assert "wasm.rethrow by invoke" in refusal(invoking("void @llvm.wasm.rethrow()"), 8)


def test_a_splice_stays_within_its_vectors():
    vector = "<2 x i32> zeroinitializer"
    splice = function(f"call <2 x i32> @llvm.vector.splice.right.v2i32({vector}, {vector}, i32 2)")
    assert "i32 2)" in text(splice, 22, 23)
    assert "offset beyond" in refusal(splice.replace("i32 2)", "i32 3)"), 22, 23)


@pytest.mark.parametrize("target", [12, 15])
def test_a_signed_splice_stays_within_its_vectors(target):
    """LLVM 16 does not know this name, and so checks nothing."""

    def splice(index):
        name, type = "@llvm.vector.splice.v2i32", "<2 x i32>"
        call = f"call {type} {name}({type} zeroinitializer, {type} undef, i32 {index})"
        return f"declare {type} {name}({type}, {type}, i32)\n{function(call)}"

    for index in (-2, 1):
        down(splice(index), target, 16)
    for index in (-3, 2):
        assert "offset beyond" in refusal(splice(index), target, 16)


def test_a_scalable_splice_may_count_on_the_least_vscale():
    call = f"call {SCALABLE} @llvm.vector.splice({SCALABLE} undef, {SCALABLE} undef, i32 -4)"
    assert "i32 -4)" in text(function(call, tail="vscale_range(2, 4)"), 15, 21)


def test_a_denormal_mode_that_llvm_23_passes_over_is_dropped():
    assert "denormal" not in text(function(tail='"denormal-fp-math"="ieee.ieee"'), 22, 23)


def test_a_licence_to_lose_zt0_goes_where_the_modules_own_llvm_ignores_it():
    assert "zt0" not in text(function(tail='"aarch64_zt0_undef"'), 22, 23)
    on_a_call = 'define void @f() { call void @f() "aarch64_zt0_undef"\nret void }'
    assert "zt0" not in text(on_a_call, 22, 23)
    assert "zt0" in text(on_a_call, 21, 22)


def test_an_expression_that_describes_nothing_loses_newer_operators():
    source = "!named = !{!DIExpression(DW_OP_push_object_address, DW_OP_over)}"
    assert "DW_OP" not in text(source, 11)
    assert "DW_OP_over" in text(source, 12)


@pytest.mark.parametrize("target", [7, 10])
def test_a_thunk_still_passes_its_arguments_on(target, tmp_path):
    source = f"""{HOST}
    define i32 @method(ptr %this, ...) noinline {{
      %v = load i32, ptr %this
      ret i32 %v
    }}
    define i32 @thunk(ptr %this, ...) noinline {{
      %next = getelementptr i32, ptr %this, i32 2
      %r = musttail call i32 (ptr, ...) @method(ptr align 8 %next, ...)
      ret i32 %r
    }}
    @object = global [3 x i32] [i32 1, i32 2, i32 42], align 8
    define i32 @main() {{
      %r = call i32 (ptr, ...) @thunk(ptr @object)
      ret i32 %r
    }}"""
    assert status(down(source, target), target, tmp_path) == 42


@pytest.mark.parametrize(("target", "linkage"), [(7, "internal"), (9, "internal"), (10, "private")])
def test_a_comdat_is_named_after_a_symbol_in_the_object(target, linkage):
    source = (
        f"{HOST}$n = comdat any\n@n = private global i8 0, comdat\n"
        "@other = private global i8 0, comdat($n)"
    )
    older = text(source, target)
    assert f"@n = {linkage} global" in older
    assert "@other = private global" in older


@pytest.mark.parametrize(("target", "count"), [(7, 2), (10, 2), (11, 3)])
def test_a_musttail_call_and_its_caller_agree_on_align(target, count):
    source = """define void @thunk(ptr %this, ptr align 4 %both, ...) {
      musttail call void (ptr, ptr, ...) @thunk(ptr align 8 %this, ptr align 4 %both, ...)
      ret void
    }"""
    assert text(source, target).count(" align ") == count


@pytest.mark.parametrize(("target", "is_kept"), [(13, False), (16, False), (17, True)])
def test_an_assumption_has_to_name_an_attribute_that_the_target_has(target, is_kept):
    source = function('call void @llvm.assume(i1 true) [ "nofpclass"(float 1.0, i32 3) ]')
    assert ("nofpclass" in text(source, target)) == is_kept


def test_a_pointer_is_resumed_with():
    source = """define void @f(ptr %p) personality ptr null {
      invoke void @f(ptr %p) to label %on unwind label %off
    on:
      ret void
    off:
      %caught = landingpad ptr cleanup
      resume ptr %caught
    }"""
    assert "resume i8* %caught" in text(source, 14)


CALLEES = {
    "declared": 'declare !dbg !9 void @h()\n!9 = !DISubprogram(name: "h", spFlags: 0)',
    "weak": "define weak void @h() !dbg !9 { ret void }\n"
    "!9 = distinct !DISubprogram(unit: !1, spFlags: DISPFlagDefinition)",
}


def unlocated_call(callee):
    source = typed("!DIBasicType()").replace("  ret void", "  call void @h()\n  ret void")
    return source + f"define void @plain() {{\n  call void @h()\n  ret void\n}}\n{CALLEES[callee]}"


@pytest.mark.parametrize("target", [7, 9, 15, 16])
@pytest.mark.parametrize("callee", CALLEES)
def test_a_call_to_a_function_with_debug_info_has_a_location(callee, target):
    older = text(unlocated_call(callee), target)
    # Before LLVM 9 a declaration has no debug info.
    is_needed = target < 16 and (callee == "weak" or target >= 9)
    assert older.count("call void @h(), !dbg") == is_needed
    assert ("!DILocation(line: 0" in older) == is_needed


@pytest.mark.parametrize("target", [7, 17, 18])
@pytest.mark.parametrize("other", ["", ', source: "int b;"'])
def test_either_all_files_keep_their_source_or_none(other, target):
    file = f'!DIFile(filename: "b", directory: "/"{other})'
    source = typed(f'!DIDerivedType(tag: DW_TAG_typedef, name: "t", file: {file}, baseType: !8)')
    source = source.replace('"a", directory: "/"', '"a", directory: "/", source: "int a;"')
    source = source.replace('"f", scope: !2,', f'"f", scope: !2, file: {file},')
    assert ("int a;" in text(source, target)) == (bool(other) or target >= 18)


@pytest.mark.parametrize(("target", "is_kept"), [(13, False), (16, False), (17, True)])
def test_an_entry_value_is_for_llvm_17(target, is_kept):
    source = typed("!DIBasicType()").replace("@f()", "@f(ptr swiftasync %p)")
    entry = "ptr %p, !7, !DIExpression(DW_OP_LLVM_entry_value, 1)"
    older = text(source.replace("i32 0, !7, !DIExpression()", entry), target)
    assert ("entry_value" in older) == is_kept
