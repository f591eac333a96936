"""Intrinsics whose pointers are fixed to an address space, and the casts around their calls."""

import re
import sys

import pytest

from formats.intrinsics import RELEASES, intrinsics, lookup
from migrate import Options, Refusal, upgrade
from rules.spir.intrinsic_signature import NEVER_FIXED, is_one_of
from rules.spir.intrinsics import TAKE_CASTS
from tests import llvm
from tests.formats.test_intrinsics import (
    MISMATCH,
    Spelling,
    callable_intrinsics,
    calling,
    fixed_pointers,
)
from tests.llvm import SPIR, migrated
from tests.rules.test_address_spaces import BACK, DESTINATIONS, moved, there_and_back
from tests.tools import SOURCES, attempt, run, sample

MOVED = f'{SPIR}target datalayout = "A4-P4"\n'
# A test below tries these, whose pointers the verifier keeps to some spaces.
LIMITED = r"\.(thread\.pointer|s\.prefetch\.data)$"


class InZero(Spelling):
    """With every overloaded pointer in space 0, and pointers for the types that may be any."""

    def spell(self, pattern):
        if pattern.kind in ("anyptr", "any"):
            return self.pointer(0, pattern.parts)
        if pattern.kind in ("anyptrs", "anyvector_ptr"):
            return f"<840 x {self.pointer(0, pattern.parts)}>"
        return super().spell(pattern)


def is_read(name, release, reader):
    """Whether a reader gets past a call with zeros, which has no `elementtype` and no alignment."""
    if re.search(r"\.(lda?xr|stl?xr|ld[ra]ex|st[rl]ex|access\.index)$", name):
        return release < 15
    return not (
        re.search(r"\.masked\.(load|store|gather|scatter)$", name) and release < 22 <= reader
    )


def complaints(data, release):
    """What a verifier says, each with the intrinsic that it shows, and without spaces' numbers."""
    passes = "-passes=verify" if release >= 13 else "-verify"
    done = attempt(*llvm.command("opt", release), passes, "-disable-output", stdin=data)
    said = done.stderr.decode()
    # A reader that stops early would leave nothing to compare.
    assert done.returncode in (0, 1), said[-2000:]
    assert not re.search(r"LLVM ERROR|Producer: ", said), said[-2000:]
    found = re.findall(r'^([A-Za-z][^@%\n]*)\n.*@"?(llvm\.[\w.]+)', said, re.MULTILINE)
    return {tuple(re.sub(r"(?<=p)\d+| addrspace\(\d+\)", "", x) for x in pair) for pair in found}


@pytest.mark.parametrize("options", DESTINATIONS[::2], ids=str)
@pytest.mark.parametrize("release", sorted({*sample(RELEASES, 4), 14, 22}))
def test_every_intrinsic_with_a_pointer_moves_validly_or_is_refused(release, options):
    moving = {0, 4, 2} if options else {0, 4}
    movable, fixed = [], {}
    for found in callable_intrinsics(release):
        kinds = [part.kind for type in found.signature for part in type.walk()]
        if not any("ptr" in kind or kind == "any" for kind in kinds):
            continue
        spaces = {space for type in found.signature for space in type.fixed_spaces}
        if is_one_of(found.name, TAKE_CASTS) or not spaces & moving:
            # AMDGPU's map takes 5 for itself.
            is_tried = 5 not in spaces and not re.search(LIMITED, found.name)
            movable += [(found.name, InZero(found, release))] * is_tried
        else:
            fixed[found.signature] = InZero(found, release)
    assert len(movable) > 150
    for reader in {release, max(release, 22)}:
        read = [spelling for name, spelling in movable if is_read(name, release, reader)]
        data = llvm.assemble(SPIR + calling(read), release, "-disable-verify")
        result = migrated(data, **options).data
        assert complaints(result, reader) <= complaints(data, reader)
    assert len(fixed) > 100
    for spelling in sample(list(fixed.values()), 20):
        data = llvm.assemble(SPIR + calling([spelling]), release, "-disable-verify")
        with pytest.raises(Refusal, match="which is fixed to address space"):
            upgrade(data, Options(**options))


def test_the_verifiers_complaint_is_seen():
    text = SPIR + calling([InZero(lookup("llvm.returnaddress", 19), 19)]).replace("(0)", "(4)")
    [(message, name)] = complaints(llvm.assemble(text, 19, "-disable-verify"), 22)
    assert re.match(MISMATCH, message)
    assert name == "llvm.returnaddress"


THREAD = "call ptr @llvm.thread.pointer.p0()"
THREAD_IN_4 = "call ptr addrspace(4) @llvm.thread.pointer.p4()"
COOPERATIVE = "call i32 @llvm.amdgcn.cooperative.atomic.load.32x4B.p0(ptr null, i32 0, metadata !0)"
PREFETCH = "call void @llvm.amdgcn.s.prefetch.data.p0(ptr null, i32 0)"


@pytest.mark.parametrize(
    ("call", "layout", "options", "moves"),
    [
        (THREAD, "G0", {}, False),
        (THREAD_IN_4, "G4", {}, True),
        (COOPERATIVE, "G1", {}, False),
        (COOPERATIVE.replace("p0(ptr", "p1(ptr addrspace(1)"), "G1", {}, True),
        (PREFETCH, "G1", {}, True),
        (PREFETCH, "G1", {"address_map": "amdgpu"}, False),
    ],
)
def test_an_overloaded_pointer_stays_where_the_verifier_takes_it(call, layout, options, moves):
    body = f'define void @f(ptr %p) {{ {call}\nret void }}\n!0 = !{{!""}}'
    data = llvm.assemble(f'{SPIR}target datalayout = "{layout}"\n{body}', 22)
    llvm.verify(data, 22)
    if moves:
        llvm.verify(migrated(data, **options).data, 22)
    else:
        with pytest.raises(Refusal, match="which is fixed to address space 0"):
            upgrade(data, Options(**options))


def test_the_table_is_loaded_only_for_an_intrinsic_that_may_fix_a_pointer():
    for release in RELEASES:
        common = [found for found in intrinsics(release) if is_one_of(found.name, NEVER_FIXED)]
        assert len(common) >= len(NEVER_FIXED)
        assert not any(fixed_pointers(found) for found in common)
    script = "import sys, migrate; migrate.upgrade(sys.stdin.buffer.read()); print(*sys.modules)"
    text = f"""{SPIR}declare float @llvm.fabs.f32(float)
        declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\n"""
    for more, loaded in (("", False), ("declare ptr @llvm.stacksave()", True)):
        modules = run(sys.executable, "-c", script, stdin=llvm.assemble(text + more))
        assert (b"formats.intrinsics" in modules) == loaded


@pytest.mark.parametrize("version", [15, 19, 22])
@pytest.mark.parametrize("options", DESTINATIONS[:3], ids=str)
def test_a_fixed_pointer_beside_a_vector_of_pointers(version, options):
    result = there_and_back(llvm.case("spir-faults/expandload.ll", version), version, **options)
    llvm.verify(result.data, 23)


def test_a_pointer_that_a_later_release_overloads_needs_no_cast_there():
    result = migrated(llvm.case("spir-faults/expandload.ll", 23)).data
    llvm.verify(result, 23)
    assert "expandload.v2p1.p4(ptr addrspace(4) %p" in llvm.dis(result, 23)


def test_a_pointer_to_any_memory_is_not_cast_to_private():
    text = (SOURCES / "spir-faults/expandload.ll").read_text().replace("-G1", "-A4")
    with pytest.raises(Refusal, match=r"@f calls @llvm.masked.expandload.v2p1, which is fixed"):
        upgrade(llvm.assemble(text), Options(**BACK))


def test_a_base_name_is_not_taken_for_a_pointer_type():
    declaration = "float @llvm.amdgcn.interp.p2(float, float, i32, i32, i32)"
    text = moved(f"{SPIR}declare {declaration}\ndeclare void @f(ptr)", address_map="amdgpu")
    assert "@llvm.amdgcn.interp.p2(" in text


def test_no_cast_comes_between_a_musttail_call_and_its_return():
    with pytest.raises(Refusal, match=r"@f has a musttail call to @llvm.returnaddress"):
        upgrade(llvm.case("spir-faults/musttail.ll"))
    call = "musttail call void @llvm.stackrestore(ptr %p)\n ret void"
    text = f"{SPIR}declare void @llvm.stackrestore(ptr)\ndefine void @f(ptr %p) {{ {call} }}"
    assert "addrspacecast" in moved(text, 16)


def back_from_generic_zero(body, more=""):
    text = f"""{MOVED}declare void @llvm.stackrestore(ptr) addrspace(4)
        declare ptr @llvm.stacksave() addrspace(4)
        declare void @use(ptr) addrspace(4)
        define void @f(ptr addrspace(4) %p) addrspace(4) {{ {body}\n ret void }}\n{more}"""
    result = migrated(llvm.assemble(text, 16), verify=True, **BACK).data
    llvm.verify(result, 16)
    return llvm.dis(result, 16)


TO_0 = "%c = addrspacecast ptr addrspace(4) %p to ptr"
RESTORE = "call addrspace(4) void @llvm.stackrestore(ptr %c)"
SAVE = "%s = call addrspace(4) ptr @llvm.stacksave()\n%c = addrspacecast ptr %s to ptr addrspace(4)"


def test_a_cast_that_something_else_uses_stays():
    result = migrated(llvm.case("spir-faults/shared_cast.ll", 16), verify=True, **BACK).data
    assert "%c = addrspacecast ptr %p to ptr addrspace(4)" in llvm.dis(result, 16)
    assert "@use(ptr addrspace(4) %c)" in llvm.dis(result, 16)
    # Without a name, the other user is all that keeps it.
    shared = f"{TO_0}\n{RESTORE}\ncall addrspace(4) void @use(ptr %c)"
    assert "@use(ptr addrspace(4) %1)" in back_from_generic_zero(shared.replace("%c", "%1"))
    assert "addrspacecast" not in back_from_generic_zero(f"{TO_0}\n{RESTORE}".replace("%c", "%1"))


def test_a_result_that_something_else_uses_keeps_its_type():
    unnamed = SAVE.replace("%s", "%1")
    assert "addrspacecast" not in back_from_generic_zero(unnamed)
    text = back_from_generic_zero(f"{unnamed}\ncall addrspace(4) void @use(ptr %1)")
    assert "%2 = addrspacecast ptr %1 to ptr addrspace(4)" in text
    assert "@use(ptr addrspace(4) %2)" in text


@pytest.mark.parametrize("body", [f"{TO_0}, !note !0\n{RESTORE}", f"{SAVE}, !note !0"])
def test_a_cast_with_an_attachment_stays(body):
    unnamed = body.replace("%s" if "%s" in body else "%c", "%1")
    assert re.search(r"addrspacecast .*, !note", back_from_generic_zero(unnamed, "!0 = !{}"))


DEBUG_INFO = """!llvm.module.flags = !{!0}
    !llvm.dbg.cu = !{!1}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    !1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
    !2 = !DIFile(filename: "a.c", directory: "")
    !3 = distinct !DISubprogram(name: "f", unit: !1, spFlags: DISPFlagDefinition)
    !4 = !DILocation(line: 7, scope: !3)
    !5 = !DILocalVariable(name: "v", scope: !3)"""


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ("", ", !dbg !4", r"%1 = addrspacecast .*, !dbg"),
        ("#dbg_value(i32 1, !5, !DIExpression(), !4)\n", "", r"#dbg_value.*\n  %1 = addrspacecast"),
    ],
    ids=["location", "record"],
)
def test_a_cast_with_debug_info_stays(before, after, kept):
    store = "@llvm.masked.compressstore.v1i8"
    text = f"""{MOVED}declare void {store}(<1 x i8>, ptr, <1 x i1>) addrspace(4)
        define void @f(ptr addrspace(4) %p) addrspace(4) !dbg !3 {{
          {before}%1 = addrspacecast ptr addrspace(4) %p to ptr{after}
          call addrspace(4) void {store}(<1 x i8> undef, ptr %1, <1 x i1> undef)
          ret void }}\n{DEBUG_INFO}"""
    assert re.search(kept, llvm.dis(migrated(llvm.assemble(text), verify=True, **BACK).data))


def test_an_operand_bundle_stays_with_its_call_when_a_cast_comes_before():
    call = 'call void @llvm.stackrestore(ptr %p) [ "mine"(ptr %p) ]'
    text = f"""{SPIR}declare void @llvm.stackrestore(ptr)
        define void @f(ptr %p) {{ {call}\n ret void }}"""
    assert '@llvm.stackrestore(ptr %1) [ "mine"(ptr addrspace(4) %p) ]' in moved(text, 16)


@pytest.mark.parametrize("version", [15, 16, 22])
def test_intrinsics_fixed_to_0_are_bridged(version):
    text = f"""{SPIR}
        declare ptr @llvm.returnaddress(i32)
        declare ptr @llvm.stacksave()
        declare void @llvm.stackrestore(ptr)
        declare ptr @llvm.invariant.start.p0(i64, ptr)
        declare void @llvm.invariant.end.p0(ptr, i64, ptr)
        define ptr @f(ptr %p) {{
          br label %late
        early:
          call void @llvm.invariant.end.p0(ptr %token, i64 4, ptr %p), !note !0
          call void @llvm.stackrestore(ptr %stack)
          %r = call ptr @llvm.returnaddress(i32 0)
          %size = alloca i8, i32 77
          ret ptr %r, !note !0
        late:
          %stack = call ptr @llvm.stacksave()
          %token = call ptr @llvm.invariant.start.p0(i64 4, ptr %p)
          br label %early
        }}
        !0 = !{{}}"""
    after = moved(text, version)
    assert re.search(
        r"(%\d) = call .*returnaddress.*\n  %r = addrspacecast ptr \1 to ptr addrspace\(4\)", after
    )
    assert re.search(r"invariant.end.p4\(ptr %\d, i64 4, ptr addrspace\(4\) %p\).*, !note", after)
    assert "ret ptr addrspace(4) %r, !note" in after


@pytest.mark.parametrize(
    "declaration",
    [
        "i32 @llvm.annotation.i32.p0(i32, ptr, ptr, i32)",
        "<2 x ptr> @llvm.masked.gather.v2p0.v2p0(<2 x ptr>, <2 x i1>, <2 x ptr>)",
        "ptr @llvm.ptrmask.p0.i64(ptr, i64)",
    ],
)
def test_pointers_that_match_an_overloaded_one_move_with_it(declaration):
    assert re.search(r"^declare .*p4", moved(f"{SPIR}declare {declaration}"), re.MULTILINE)


def test_other_fixed_intrinsics_are_refused_with_the_function():
    text = f"{SPIR}declare void @llvm.x86.sse2.clflush(ptr)\n"
    text += "define void @f(ptr %p) { call void @llvm.x86.sse2.clflush(ptr %p)\n ret void }"
    with pytest.raises(Refusal, match=r"@f calls @llvm.x86.sse2.clflush, which is fixed to .* 0"):
        upgrade(llvm.assemble(text))
