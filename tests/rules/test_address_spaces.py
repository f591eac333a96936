import ctypes
import re

import pytest
from llvmlite import binding

from migrate import Options, Refusal, upgrade
from rules import maps
from tests import llvm
from tests.llvm import SPIR, migrated, warnings
from tests.tools import FROZEN, SOURCES, attempt, frozen, real_inputs, run, sample, tool

DESTINATIONS = [
    {},
    {"target": "adaptivecpp"},
    {"address_map": "amdgpu"},
    {"address_map": "0:7,1:0,4:1"},
]
BACK = {"address_map": "private-zero"}
COMPILED = [path.name for path in sorted(SOURCES.glob("spir/*")) if path.suffix != ".ll"]
FROZEN_SPIR = [path for path in FROZEN if path.stem in ("typed", "mangle", "pointers", "classes")]


def there_and_back(data, version, **options):
    """llvmlite's LLVM has assertions, so `verify` sees more than Debian's builds do."""
    result = migrated(data, verify=True, **options)
    assert result.changed
    llvm.verify(result.data, result.needs_llvm or version)
    assert llvm.dis(migrated(result.data, **BACK).data, version) == llvm.dis(data, version)
    return result


def moved(text, version=22, **options):
    """The disassembly after a move, which has to verify and to reverse."""
    return llvm.dis(there_and_back(llvm.assemble(text, version), version, **options).data, version)


@pytest.mark.parametrize("path", FROZEN_SPIR, ids=lambda path: f"{path.parent.name}/{path.stem}")
@pytest.mark.parametrize("options", DESTINATIONS, ids=str)
def test_frozen_modules(path, options):
    data = path.read_bytes()
    result = migrated(data, **options).data
    assert llvm.load(result) != llvm.load(data)
    assert llvm.load(migrated(result, **BACK).data) == llvm.load(data)


@pytest.mark.parametrize("level", ["-O0", "-O2", "-g"])
@pytest.mark.parametrize("name", COMPILED)
@pytest.mark.parametrize("version", [14, 15, 19, 22])
def test_clangs_output(version, name, level):
    data = llvm.compile_spir(SOURCES / "spir" / name, version, level)
    for options in DESTINATIONS:
        llvm.verify(there_and_back(data, version, **options).data, 22)


@pytest.mark.parametrize("options", DESTINATIONS, ids=str)
@pytest.mark.parametrize(
    ("name", "version"), [("rare_sites", 16), ("rare_sites", 22), ("typed_rare_sites", 14)]
)
def test_rare_sites(name, version, options):
    result = there_and_back(llvm.case(f"spir/{name}.ll", version), version, **options)
    # The parser checks casts that the verifier does not.
    reader = result.needs_llvm or version
    llvm.assemble(llvm.dis(result.data, reader), reader)


@pytest.mark.parametrize("version", [14, 22])
@pytest.mark.parametrize("options", DESTINATIONS, ids=str)
def test_inline_assembly_satisfies_an_llvm_with_assertions(version, options):
    call = 'call void asm "nop", "r,r"(i8* null, i8* undef)'
    data = llvm.assemble(f"{SPIR}define void @f() {{ {call}\n ret void }}", version)
    assert not warnings(there_and_back(data, version, **options))


@pytest.mark.parametrize("options", DESTINATIONS[:2], ids=str)
def test_any_module_is_remapped_validly_or_refused_with_a_cause(options):
    paths = [*real_inputs("llvm-compatibility"), *sample(real_inputs("postgresql-15"), 20)]
    causes = []
    for path in paths:
        try:
            migrated(path.read_bytes(), from_map="private-zero", verify=True, **options)
        except Refusal as refusal:
            causes.append(f"{path.name}: {refusal.cause}")
    assert [
        c for c in causes if not re.search("which is fixed to|takes an address inside", c)
    ] == []
    assert len(causes) < len(paths) / 10


def test_every_opencl_cts_module():
    paths = real_inputs("opencl-cts-spir")
    assert len(paths) == 968
    for number, path in enumerate(paths):
        data = path.read_bytes()
        for options in (DESTINATIONS[0], DESTINATIONS[1 + number % 3]):
            result = migrated(data, **options).data
            assert re.search(r"-A\d", llvm.load(result)), path
            assert llvm.load(migrated(result, **BACK).data) == llvm.load(data), path


def test_libigcs_modules():
    paths = [path for path in real_inputs("libigc1") if upgrade(path.read_bytes()).changed]
    assert len(paths) == 9
    for path in paths:
        data = path.read_bytes()
        for options in sample(DESTINATIONS[:3], 3 if len(data) > 1 << 20 else 1):
            result = migrated(data, **options).data
            llvm.verify(result, 14)
            same = llvm.dis(migrated(result, **BACK).data, 14) == llvm.dis(data, 14)
            assert same, path


def test_what_moves_and_what_stays():
    text = llvm.dis(migrated(llvm.case("spir/rare_sites.ll", 22)).data, 22)
    for line in (
        'target datalayout = "e-A4-P4-G1"',
        "@g0 = addrspace(4) global i32 0",
        "@a = alias void (ptr addrspace(4)), ptr addrspace(4) @ba",
        "@llvm.masked.gather.v4i32.v4p4(<4 x ptr addrspace(4)>",
        'target("spirv.$TypedPointerType", i32, 0), target("foo", ptr addrspace(4))',
        "!{i32 4, i32 5}",
    ):
        assert line in text
    data = llvm.compile_spir(SOURCES / "spir/features.cl", 22, "-O1")
    before, after = (llvm.dis(d, 22) for d in (data, migrated(data).data))
    assert "@llvm.compiler.used = appending" in after
    for stays in (r"^!\d+ = !\{[i!].*", r'target\("spirv.Image".*?\)', r"^%\S+ = type", r' c".*?"'):
        assert re.findall(stays, after, re.MULTILINE) == re.findall(stays, before, re.MULTILINE)


def test_intrinsics_are_renamed_in_the_file_and_not_only_by_llvms_reader():
    result = migrated(frozen("llvm-14/typed")).data
    assert b"llvm.memcpy.p4i8.p0i8.i64" in result


@pytest.mark.parametrize("triple", ["spir", "spir64-unknown-unknown", "spirv32", "spirv64v1.5-a-b"])
def test_spir_triples(triple):
    assert "addrspace(4) %p" in moved(
        f'target triple = "{triple}"\ndefine void @f(ptr %p) {{ ret void }}'
    )


@pytest.mark.parametrize("triple", ["x86_64-pc-linux-gnu", "spirv-unknown-vulkan", "nvptx64", ""])
def test_other_triples_are_left_alone(triple):
    assert (
        migrated(
            llvm.assemble(f'target triple = "{triple}"\ndeclare void @_Z1fPi(ptr)', 22)
        ).findings
        == ()
    )


@pytest.mark.parametrize(
    ("triple", "before", "after"),
    [
        ("spirv64-amd-amdhsa", "e-G1-P4-A0", "e-G1-A4"),
        ("spirv64-intel", "e-G1-P9-A0", "e-G1-P9-A4"),
        ("spir", "e-p:32:32-p4:64:64-G1", "e-p4:32:32-p:64:64-G1-p1:32:32-p2:32:32-p3:32:32-A4-P4"),
    ],
)
def test_layouts(triple, before, after):
    body = "".join(f"@g{space} = addrspace({space}) global i8 0\n" for space in (1, 2, 3))
    body += "define void @f() { alloca i8\n ret void }"
    text = moved(f'target datalayout = "{before}"\ntarget triple = "{triple}"\n{body}')
    assert f'target datalayout = "{after}"' in text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("i32 0, i32 2", "i32 1, i32 2, i32 4, i32 5"),
        ("i32 1, i32 4, i32 5, i32 6", "i32 1, i32 4, i32 5, i32 6"),
        ("i32 0, i32 1, i32 3, i32 4, i32 5, i32 7", "i32 3, i32 7"),
        ("i32 4, i32 0", "i32 5, i32 1"),
    ],
)
def test_noalias_ranges(before, after):
    access = "load i32, ptr addrspace(4) %p, !noalias.addrspace !0, !range !0"
    text = moved(
        f"{SPIR}define void @f(ptr addrspace(4) %p) {{ {access}\n ret void }}\n!0 = !{{{before}}}"
    )
    for kind, ranges in (("noalias.addrspace", after), ("range", before)):
        assert f"{re.search(rf'!{kind} (![0-9]+)', text)[1]} = !{{{ranges}}}" in text


@pytest.mark.parametrize("version", [14, 22])
def test_debug_info(version):
    data = llvm.compile_spir(SOURCES / "spir/mangle.cl", version, "-g")
    before, after = (llvm.dis(d, version) for d in (data, migrated(data).data))
    for pattern in (r"dwarfAddressSpace: (\d)", r"DW_OP_constu, (\d), DW_OP_swap, DW_OP_xderef"):
        old = re.findall(pattern, before)
        assert "0" in old
        assert re.findall(pattern, after) == [{"0": "4", "4": "0"}[space] for space in old]
    assert re.findall(r'linkageName: "(.*?)"', after) == re.findall(
        r"^define .*@(\w+)", after, re.MULTILINE
    )


def test_an_expression_is_walked_by_opcode():
    """16 is also the opcode of DW_OP_constu, and 4 is no operation."""
    lookalike = "!DIExpression(DW_OP_bregx, 16, 4, DW_OP_swap, DW_OP_xderef)"
    real = "!DIExpression(DW_OP_plus_uconst, 16, DW_OP_constu, {}, DW_OP_swap, DW_OP_xderef)"
    text = moved(f"{SPIR}!named = !{{{lookalike}, {real.format(4)}}}")
    assert f"!named = !{{{lookalike}, {real.format(0)}}}" in text


@pytest.mark.parametrize("start", [BACK, {}], ids=["private-zero", "A4-P4"])
@pytest.mark.parametrize(
    ("options", "private"), [({"target": "adaptivecpp"}, 4), ({"address_map": "amdgpu"}, 5)]
)
def test_functions_stay_in_0_however_their_address_is_used(start, options, private):
    result = migrated(migrated(frozen("llvm-14/typed"), **start).data, **options).data
    text, cast = llvm.load(result), f"addrspacecast (ptr @start to ptr addrspace({private}))"
    assert not re.search(
        r"^define .*\) .*addrspace", re.sub(r"\(.*\) (?=[{a])", "() ", text), re.MULTILINE
    )
    assert f"@handler = addrspace(1) global ptr addrspace({private}) {cast}" in text
    assert f"store ptr addrspace({private}) {cast}" in text
    assert "@llvm.used = appending global [2 x ptr] [ptr @start, ptr addrspacecast (" in text
    assert "{ i32, ptr, ptr } { i32 65535, ptr @start, ptr null }" in text
    assert "@begin = alias void (), ptr @start" in text
    assert "!{ptr @k}" in text


@pytest.mark.parametrize("triple", ["spirv64", "spirv64-amd-amdhsa"])
@pytest.mark.parametrize("options", DESTINATIONS[:3], ids=str)
def test_hip_with_vtables_function_pointers_and_a_generic_llvm_used(triple, options):
    command = [tool("clang", 22), "-cc1", "-triple", triple, "-fcuda-is-device", "-cuid=1", "-xhip"]
    source = SOURCES / "hip/virtual.hip"
    data = run(*command, "-debug-info-kind=limited", "-emit-llvm-bc", source, "-o", "-")
    assert not warnings(there_and_back(data, 22, **options))


def test_a_module_whose_functions_are_in_0_goes_down_and_comes_back():
    data = llvm.case("spir/functions_in_zero.ll")
    down = migrated(data, from_map="generic-zero", **BACK).data
    assert "@fp = addrspace(1) global ptr @f" in llvm.load(down)
    assert "@llvm.used = appending global [1 x ptr] [ptr @f]" in llvm.load(down)
    up = migrated(down, from_map="generic-zero", target="adaptivecpp").data
    assert llvm.dis(up) == llvm.dis(data)


def test_a_block_address_that_only_a_body_takes_is_cast_when_functions_stay():
    text = f"{SPIR}define ptr @f() {{ br label %b\nb: ret ptr blockaddress(@f, %b) }}"
    assert "ret ptr addrspace(4) blockaddress" in moved(text)
    result = there_and_back(llvm.assemble(text, 22), 22, target="adaptivecpp")
    assert "addrspacecast (ptr blockaddress(@f, %b) to ptr addrspace(4))" in llvm.load(result.data)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("options", [{}, BACK])
def test_a_remapped_module_linked_with_one_that_was_not_is_refused(order, options, tmp_path):
    old, new = (
        llvm.assemble(
            f'{SPIR}target datalayout = "e"\ndefine void @{name}() {{ alloca i8\n ret void }}'
        )
        for name in ("old", "new")
    )
    linked = llvm.link([old, migrated(new).data][::order], 19, tmp_path)
    with pytest.raises(Refusal, match=r"no single map.*@old in 0, @new in 4"):
        upgrade(linked, Options(**options))


def test_such_a_link_without_allocas_is_a_warning(tmp_path):
    old, new = (llvm.assemble(f"{SPIR}define void @{name}() {{ ret void }}") for name in "ab")
    linked = llvm.link([migrated(new).data, old], 19, tmp_path)
    assert warnings(migrated(linked, **BACK))[0].startswith("@a: it is in address space 0")


def test_a_many_to_one_map_is_refused_only_if_it_merges_what_the_module_uses():
    text = f"{SPIR}define void @f(ptr addrspace(1) %g, ptr addrspace(4) %p) {{ ret void }}"
    data = llvm.assemble(text)
    with pytest.raises(Refusal, match="would merge address spaces 1 and 4 into 1"):
        upgrade(data, Options(address_map="4:1"))
    assert not migrated(data, address_map="2:1").changed
    merged = migrated(data, address_map="4:3").data
    assert "@f(ptr addrspace(1) %g, ptr addrspace(3) %p)" in llvm.load(merged)
    with pytest.raises(Refusal, match="cannot be undone"):
        upgrade(merged, Options(**BACK))
    with pytest.raises(Refusal, match="would merge address spaces 0 and 5"):
        upgrade(llvm.assemble(text.replace("(1)", "(5)")), Options(address_map="amdgpu"))


def test_the_marker_tells_what_the_layout_cannot():
    data = frozen("llvm-19/mangle")
    assert "bcmigrate" not in llvm.dis(migrated(data).data)
    assert migrated(data, address_map="4:0, 0:4").data == migrated(data).data
    result = migrated(data, address_map="3:4,4:3").data
    assert '!{!"v1", !"map", !"3:4,4:3"}' in llvm.dis(result)
    assert llvm.dis(migrated(llvm.opt(result, 19), **BACK).data) == llvm.dis(data)


def test_a_marker_from_a_later_release_is_refused():
    text = f'{SPIR}!bcmigrate.address_spaces = !{{!0}}\n!0 = !{{!"v2", !"map", !"amdgpu"}}'
    with pytest.raises(Refusal, match="later release"):
        upgrade(llvm.assemble(text))


def test_from_map_names_what_the_module_does_not_tell():
    unknown = llvm.assemble(f'{SPIR}target datalayout = "A7"\ndeclare void @f(ptr addrspace(7))')
    with pytest.raises(Refusal, match="name it with --from-map"):
        upgrade(unknown)
    assert "@f(ptr)" in llvm.load(migrated(unknown, from_map="0:7,4:0", **BACK).data)
    silent = llvm.assemble(f"{SPIR}declare void @f(ptr)")
    assert "@f(ptr addrspace(4))" in llvm.load(
        migrated(silent, from_map="generic-zero", **BACK).data
    )
    told = migrated(frozen("llvm-19/pointers"), from_map="amdgpu")
    assert "--from-map is not used" in warnings(told)[0]


def test_doubtful_modules_get_warnings():
    assert (
        "is in address space 0"
        in warnings(migrated(llvm.compile_spir(SOURCES / "spir/plain.c", 19)))[0]
    )
    for function, sign in (
        ("define spir_kernel void @f(ptr %p) { ret void }", "parameter 0"),
        (
            "define void @f(ptr addrspace(1)) { addrspacecast ptr addrspace(1) %0 to ptr\n"
            "ret void }",
            "casts",
        ),
    ):
        (warning,) = warnings(migrated(llvm.assemble(SPIR + function)))
        assert sign in warning
        assert "flat" in warning
    for version in (14, 22):
        assert not warnings(migrated(llvm.compile_spir(SOURCES / "spir/pointers.cl", version)))


def test_amdgpu_says_that_it_is_no_port():
    result = migrated(frozen("llvm-19/mangle"), address_map="amdgpu")
    assert "the triple and every pointer's width stay" in result.findings[-1].message
    assert 'target triple = "spir64"' in llvm.load(result.data)


@pytest.mark.parametrize(
    ("name", "options", "needs"),
    [
        ("llvm-4/typed", {}, 8),
        ("llvm-5/mangle", {}, 7),
        ("llvm-4/typed", {"target": "adaptivecpp"}, 5),
    ],
)
def test_the_oldest_llvm_that_is_named_reads_the_result(name, options, needs):
    result = migrated(frozen(name), **options)
    assert result.needs_llvm == needs
    llvm.verify(result.data, needs)


def spirv(data, version=15):
    return attempt(tool("llvm-spirv", version), "-", "-o", "-", stdin=data)


def test_generic_zero_becomes_acceptable_to_released_tools():
    data = llvm.case("spir/generic_zero.ll", 15)
    assert spirv(data).returncode
    result = migrated(data, target="llvm-15").data
    assert "define spir_kernel void @k(i32 addrspace(1)* %g) {" in llvm.dis(result, 15)
    llc = run(tool("llc", 22), "-mtriple=spirv64", "-O0", "-filetype=obj", "-o", "-", stdin=result)
    for binary in (spirv(result).stdout, llc):
        run(tool("spirv-val"), "-", stdin=binary)


@pytest.mark.parametrize("name", ["exec.cl", "mangle.cl", "pointers.cl", "classes.clcpp"])
def test_there_and_back_gives_the_same_spirv(name):
    data = llvm.compile_spir(SOURCES / "spir" / name, 15, "-Xclang", "-no-opaque-pointers")
    original = spirv(data)
    assert original.returncode == 0
    for options in DESTINATIONS:
        back = migrated(migrated(data, **options).data, target="llvm-15").data
        assert spirv(back).stdout == original.stdout


def execute(data, *arguments):
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine()
    text = re.sub(r"(?m)^target .*|spir_func ", "", llvm.load(data))
    # The JIT insists on the host's layout. The text states each alloca's and function's space.
    host = f'target triple = "{machine.triple}"\ntarget datalayout = "{machine.target_data}"\n'
    with binding.create_mcjit_compiler(binding.parse_assembly(host + text), machine) as engine:
        engine.finalize_object()
        entry = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(engine.get_function_address("entry"))
        return [entry(argument) for argument in arguments]


@pytest.mark.parametrize("options", DESTINATIONS[:3], ids=str)
@pytest.mark.parametrize("version", [14, 22])
def test_opencl_computes_the_same(version, options):
    data = llvm.compile_spir(SOURCES / "spir/exec.cl", version, "-O1")
    assert execute(migrated(data, **options).data, 0, 5) == execute(data, 0, 5) == [40, 90]


@pytest.mark.parametrize("options", DESTINATIONS[:3], ids=str)
def test_mlir_computes_the_same(options):
    data = llvm.lower_mlir("mlir/loop.mlir")
    result = migrated(data, from_map="private-zero", **options).data
    assert "alloca i32, i64 ptrtoint (ptr addrspace(" in llvm.dis(result, 16)
    assert execute(result, 1, 10) == execute(data, 1, 10) == [4, 220]
    assert llvm.dis(migrated(result, from_map="private-zero", **BACK).data, 16) == llvm.dis(
        data, 16
    )


def pointer_sizes(data, version, spaces):
    """As LLVM folds them under the module's layout."""
    layout = re.search(r"target datalayout.*", llvm.dis(data, version))[0]
    size = "ptrtoint (ptr addrspace(1) getelementptr (ptr addrspace({}), ptr addrspace(1) null, i32 1) to i64)"  # noqa: E501
    functions = [
        f"define i64 @f{space}() {{ %r = add i64 0, {size.format(space)}\nret i64 %r }}"
        for space in spaces
    ]
    text = llvm.opt(llvm.assemble("\n".join([layout, *functions]), version), version, "-O2", "-S")
    sizes = re.findall(rb"ret i64 (\d+)", text)
    assert len(sizes) == len(spaces)
    return sizes


@pytest.mark.parametrize("to", ["generic-zero", "amdgpu"])
@pytest.mark.parametrize(
    ("version", "before", "after"),
    [
        (22, "p(private):32:32-p4(generic):64:64", "p4(private):32:32-p(generic):64:64"),
        (22, "p(private):32:32", "p4(private):32:32"),
        (22, "p4(generic):64:64", "p(generic):64:64"),
        (22, "p4(generic):32:32-pu1(global):16:16", "p(generic):32:32-pu1(global):16:16"),
        (23, "p:32:32-pz4:64:64", "p4:32:32-pz:64:64"),
        (23, "po(private):32:32-pz4:64:64", "po4(private):32:32-pz:64:64"),
    ],
)
def test_a_spaces_name_and_flags_move_with_its_width(version, before, after, to):
    uses = "declare void @f(ptr, ptr addrspace(1), ptr addrspace(2), ptr addrspace(4))"
    data = llvm.assemble(f'{SPIR}target datalayout = "{before}"\n{uses}', version)
    result = migrated(data, address_map=to).data
    spaces = [maps.parse(to).number(space) for space in (0, 1, 2, 4)]
    assert pointer_sizes(result, version, spaces) == pointer_sizes(data, version, (0, 1, 2, 4))
    assert to == "amdgpu" or f'datalayout = "{after}' in llvm.dis(result, version)
    assert llvm.dis(migrated(result, **BACK).data, version) == llvm.dis(data, version)


def test_unstable_pointers_cannot_become_space_0():
    with pytest.raises(Refusal, match="unstable or external"):
        upgrade(llvm.assemble(f'{SPIR}target datalayout = "pu4(gc):64:64"', 22))
