"""Each use of a function's address, as functions move or stay behind in space 0."""

import re

import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.llvm import SPIR, migrated, warnings
from tests.rules.test_address_spaces import BACK, DESTINATIONS, there_and_back
from tests.tools import attempt

STAY = {"target": "adaptivecpp"}
H = f"{SPIR}define void @h() {{ ret void }}\n"
STATEPOINT = "token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0"
USES = {
    "personality": """declare i32 @p(...)
        define void @f() personality ptr @p { invoke void @h() to label %a unwind label %b
        a: ret void
        b: %l = landingpad {ptr, i32} catch ptr @h
        resume {ptr, i32} %l }""",
    "prefix": "define void @f() prefix ptr @h prologue ptr @h { ret void }",
    "resolver": """define ptr @r() { ret ptr @h }
        @a = alias ptr (), ptr @r
        @i = ifunc void (), ptr @r
        @j = ifunc void (), ptr @a
        @g = addrspace(1) global ptr @i""",
    "dso_local_equivalent": """@g = addrspace(1) global ptr dso_local_equivalent @h
        define ptr @f() { call void dso_local_equivalent @h()\n ret ptr no_cfi @h }""",
    "statepoint": f"""
        declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
        define void @f() gc "statepoint-example" {{
        call {STATEPOINT}(i64 0, i32 0, ptr elementtype(void ()) @h, i32 0, i32 0, i32 0, i32 0)
        ret void }}""",
    "localescape": """declare void @llvm.localescape(...)
        define void @f() { %a = alloca i32
        call void (...) @llvm.localescape(ptr %a)\n ret void }""",
    "musttail": """define ptr @f(ptr %p, ...) {
        %r = musttail call ptr (ptr, ...) %p(ptr @h, ...)\n ret ptr %r }""",
    "bundle": 'define void @f() { call void @h() ["deopt"(ptr @h)]\n ret void }',
    "aliases": """@d = alias void (), ptr addrspace(4) addrspacecast (ptr @h to ptr addrspace(4))
        @_Z1xPU3AS2i = alias void (), ptr addrspace(4) @d
        @y = alias void (), ptr addrspacecast (ptr addrspace(4) @d to ptr)
        @z = alias i8, ptr addrspace(1) addrspacecast (ptr @h to ptr addrspace(1))
        @t = addrspace(1) global {ptr addrspace(4), ptr} {ptr addrspace(4) @d, ptr @y}""",
}


@pytest.mark.parametrize("version", [16, 22])
@pytest.mark.parametrize("use", USES)
def test_a_use_is_valid_and_comes_back(use, version):
    for options in DESTINATIONS:
        there_and_back(llvm.assemble(H + USES[use], version), version, **options)


@pytest.mark.parametrize("options", DESTINATIONS, ids=str)
@pytest.mark.parametrize("name", ["arc", "aliasgep"])
def test_cases(name, options):
    result = there_and_back(llvm.case(f"spir-faults/{name}.ll"), 19, **options)
    assert not warnings(result)
    llvm.verify(result.data, 22)


def test_an_alias_keeps_its_space_through_llvm_and_a_late_renaming():
    data = llvm.assemble(H + USES["aliases"])
    there = migrated(data, address_map="amdgpu", ignore=["mangled-names"]).data
    renamed = migrated(llvm.opt(there, 19), address_map="amdgpu").data
    assert "@_Z1xPU3AS4i = alias void (), ptr @d" in llvm.dis(renamed)
    assert llvm.dis(migrated(renamed, **BACK).data) == llvm.dis(data)


@pytest.mark.parametrize(
    ("version", "text", "cause"),
    [
        (
            14,
            """define void @f() {
            callbr void asm "", "X"(i8* blockaddress(@f, %b)) to label %a [label %b]
            a: ret void\nb: ret void }""",
            "@f has a callbr",
        ),
        (
            22,
            """declare amdgpu_gfx_whole_wave i32 @w(i1)
            define void @f() { call i32 (ptr, ...) @llvm.amdgcn.call.whole.wave.i32.p0(ptr @w)
            ret void }""",
            "@f passes @w to @llvm.amdgcn.call.whole.wave",
        ),
    ],
    ids=["callbr", "whole wave"],
)
def test_an_operand_that_takes_no_cast_is_refused_if_functions_stay(version, text, cause):
    data = llvm.assemble(SPIR + text, version)
    there_and_back(data, version)
    with pytest.raises(Refusal, match=cause):
        upgrade(data, Options(**STAY))


LOCAL_ADDRESS = "define void @f() { indirectbr i8* blockaddress(@f, %a), [label %a]\na: ret void }"


@pytest.mark.parametrize("version", [5, 8, 12])
@pytest.mark.parametrize("local", [False, True])
def test_a_block_address_outside_space_0_needs_llvm_13(version, local):
    data = llvm.case("spir-faults/blockaddress_old.ll", version)
    data = llvm.assemble(SPIR + LOCAL_ADDRESS, version) if local else data
    result = there_and_back(data, version)
    assert result.needs_llvm == 13
    assert attempt(*llvm.command("opt", 12), stdin=result.data).returncode
    assert there_and_back(data, version, **STAY).needs_llvm is None
    options = {"address_map": "generic-zero", "target": "llvm-12"}
    (warning,) = warnings(migrated(data, **options))
    assert re.search("llvm-12 does not load .* needs LLVM 13", warning)
    assert not warnings(migrated(data, ignore=["later-reader"], **options))


def test_an_old_block_address_that_was_never_in_its_functions_space_is_refused():
    text = f"""{SPIR}target datalayout = "A4-P4"
        define i8* @f() {{ br label %a\na: ret i8* blockaddress(@f, %a) }}"""
    with pytest.raises(Refusal, match="a blockaddress in @f is not in its function's address"):
        upgrade(llvm.assemble(text, 12), Options(**BACK))
