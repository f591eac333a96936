"""Each NVVM warning, beside what the backend or ptxas does with the same module."""

import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.llvm import NVPTX, migrated, warnings
from tests.producers import compile_zig
from tests.rules.test_nvvm import kernel
from tests.tools import SOURCES

MARKED = '\n!nvvm.annotations = !{!0}\n!0 = !{ptr @k, !"kernel", i32 1}'


def fault(data, version):
    """What stops the module from becoming machine code, if anything."""
    try:
        return llvm.ptxas(llvm.ptx(data, version))
    except AssertionError as error:
        return str(error)


@pytest.mark.parametrize("target", [None, "llvm-20", "llvm-22", "libnvvm"])
def test_a_called_kernel_is_a_warning_whatever_its_form(target):
    data = llvm.case("nvvm-doubts/called_kernel.ll", 20)
    result = migrated(data, target=target)
    assert "Illegal call target" in fault(result.data, 22)
    assert warnings(result) == [
        "@one: this kernel is called by @two, and ptxas rejects the call unless it is inlined"
    ]
    marked = migrated(llvm.case("nvvm/callsite.ll"), target=target)
    assert "Illegal call target" in fault(marked.data, 22)
    assert "ptxas rejects the call" in warnings(marked)[0]


def test_llvm_23_allows_no_call_to_a_kernel():
    data = llvm.case("nvvm-doubts/called_kernel.ll", 20)
    assert "does not permit calls" in fault(data, 23)
    with pytest.raises(Refusal, match="@two calls the kernel @one, which the target does not"):
        upgrade(data, Options(target="llvm-23"))
    inlined = llvm.opt(migrated(llvm.case("nvvm/callsite.ll"), target="llvm-22").data, 22, "-O2")
    assert not fault(migrated(inlined, target="llvm-23", strict=True).data, 23)


def test_a_kernel_with_variable_arguments_cannot_get_the_convention():
    data = llvm.assemble(f"{NVPTX}define void @k(i32, ...) {{ ret void }}{MARKED}")
    assert "does not support varargs" in fault(data, 22)
    with pytest.raises(Refusal, match="the kernel @k has variable arguments"):
        upgrade(data, Options(target="llvm-22"))


MUSTTAIL = {
    "to a kernel": (SOURCES / "nvvm-doubts/nv_musttail.ll").read_text(),
    "from a kernel": f"""{NVPTX}declare void @f(i32)
        define void @k(i32 %x) {{ musttail call void @f(i32 %x)\n ret void }}{MARKED}""",
    "through a pointer": f"""{NVPTX}
        define void @k(ptr %f) {{ musttail call void %f(ptr %f)\n ret void }}{MARKED}""",
    "before a cast": f"""{NVPTX}declare ptr @f()
        define ptr @k() {{ %p = musttail call ptr @f()\n %q = bitcast ptr %p to ptr\n ret ptr %q }}
        {MARKED}""",
}


@pytest.mark.parametrize("name", MUSTTAIL)
def test_a_musttail_call_that_would_join_two_conventions_is_refused(name):
    data = llvm.assemble(MUSTTAIL[name])
    llvm.verify(migrated(data, target="llvm-19").data, 19)
    with pytest.raises(Refusal, match="has a musttail call to"):
        upgrade(data, Options(target="llvm-22"))
    plain = llvm.assemble(MUSTTAIL[name].replace("musttail", "tail"))
    llvm.verify(migrated(plain, target="llvm-22").data, 22)


def test_a_musttail_call_between_two_kernels_stays_valid():
    text = MUSTTAIL["to a kernel"].replace("!{!0}", '!{!0, !1}\n!1 = !{ptr @f, !"kernel", i32 1}')
    result = migrated(llvm.assemble(text), target="llvm-22").data
    llvm.verify(result, 22)
    assert "musttail call ptx_kernel void @k" in llvm.dis(result, 22)


THROUGH_A_TABLE = """@table = constant ptr @k
    define void @f(ptr %p) { %k = load ptr, ptr @table\n call void %k(ptr %p)\n ret void }"""
KERNEL = f"\ndefine void @k(ptr %p) {{ store i8 1, ptr %p\n ret void }}{MARKED}"


def test_a_call_through_a_pointer_keeps_its_convention_and_is_a_warning():
    data = llvm.assemble(NVPTX + THROUGH_A_TABLE + KERNEL)
    result = migrated(data, target="llvm-22")
    assert b"unreachable" not in llvm.opt(data, 19, "-O2", "-S")
    assert b"unreachable" in llvm.opt(result.data, 22, "-O2", "-S")
    assert [f.warning_name for f in result.findings if f.kind == "warning"] == ["kernel-address"]
    assert not warnings(migrated(data, target="llvm-19"))


@pytest.mark.parametrize(
    ("use", "is_taken"),
    [
        ("define void @f(ptr %p) { store ptr @k, ptr %p\n ret void }", True),
        (
            "declare void @launch(ptr)\ndefine void @f() { call void @launch(ptr @k)\n ret void }",
            True,
        ),
        ('@llvm.used = appending global [1 x ptr] [ptr @k], section "llvm.metadata"', False),
    ],
)
def test_which_uses_take_a_kernels_address(use, is_taken):
    given = warnings(migrated(llvm.assemble(NVPTX + use + KERNEL), target="llvm-22"))
    assert ["address is taken" in warning for warning in given] == [True] * is_taken


def test_llvm_23_allows_no_kernel_call_through_a_pointer_either():
    data = llvm.assemble(NVPTX + THROUGH_A_TABLE.replace("call", "call ptx_kernel") + KERNEL)
    assert "does not permit calls" in fault(data, 23)
    with pytest.raises(Refusal, match="@f calls a kernel through a pointer"):
        upgrade(data, Options(target="llvm-23"))


def test_zig_exports_a_kernel_through_an_alias():
    source = SOURCES / "nvvm-doubts/kernel_alias.zig"
    data, judge = compile_zig(source, "-target", "nvptx64-cuda", "-O", "ReleaseFast")
    result = migrated(data)
    assert "aliasee must be a non-kernel function" in fault(result.data, judge)
    (warning,) = warnings(result)
    assert warning.startswith("@fill: no NVPTX backend compiles an alias of a kernel")


ALIAS = "@a = alias void (), ptr @k\n"
BODY = " void @k() { ret void }"


@pytest.mark.parametrize("version", [16, 19, 23])
@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (f"{ALIAS}define ptx_kernel{BODY}", "an alias of a kernel, and @k is one"),
        (f"{ALIAS}define{BODY}{MARKED}", "an alias of a kernel"),
        (f"{ALIAS}@b = alias void (), ptr @a\ndefine{BODY}{MARKED}", "an alias of a kernel"),
        (f"{ALIAS}define weak{BODY}", "weak"),
        (f"{ALIAS.replace('alias', 'weak alias')}define{BODY}", "weak"),
        (f"{ALIAS}@k = global i32 0", "anything but a function"),
        (f"{ALIAS}define{BODY}", None),
    ],
)
def test_an_alias_is_a_warning_exactly_where_it_does_not_compile(text, warning, version):
    result = migrated(llvm.assemble(NVPTX + text, 16), target=f"llvm-{version}")
    warning = warning or ("no module that has an alias" if version < 17 else None)
    assert ("alias" in fault(result.data, version)) == bool(warning)
    expected = [True] * text.count("alias") if warning else []
    assert [warning in given for given in warnings(result)] == expected


def test_a_misspelt_key_has_no_effect_and_is_a_warning():
    result = migrated(llvm.case("nvvm-doubts/misspelt_key.ll"))
    assert ".minnctapersm" not in llvm.ptx(result.data, 22)
    assert warnings(result) == [
        '@k: no backend reads the key "minnctapersm": was "minctasm" meant?'
    ]


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("maxntid", "maxntidx"),
        ("maxntid_y", "maxntidy"),
        ("nvvm.maxnreg", "maxnreg"),
        ("maxregs", "maxnreg"),
        ("Kernel", "kernel"),
        ("kernal", "kernel"),
        ("gridconstant", "grid_constant"),
        ("reqnctapercluster", "cluster_dim_x"),
        ("roimage", "rdoimage"),
        *((key, None) for key in ("local_maxnreg", "unified", "vendor_key", "preserve_n_data", "")),
    ],
)
def test_only_a_key_that_is_close_to_a_known_one_is_a_warning(key, meant):
    given = warnings(migrated(kernel(f'ptr @k, !"{key}", i32 1')))
    assert given == [f'@k: no backend reads the key "{key}": was "{meant}" meant?'] * bool(meant)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("nvvm.maxntidx", "nvvm.maxntid"),
        ("nvvm.minnctapersm", "nvvm.minctasm"),
        ("nvvm.max_nreg", "nvvm.maxnreg"),
        *((f"nvvm.{name}", None) for name in ("local_maxnreg", "explicitcluster", "hidden")),
    ],
)
def test_a_misspelt_attribute_has_no_effect_and_is_a_warning(name, meant):
    result = migrated(kernel(header=f'define ptx_kernel void @k() "{name}"="32"'))
    assert " 32\n" not in llvm.ptx(result.data, 22)
    expected = f'@k: no backend reads the attribute "{name}": was "{meant}" meant?'
    assert warnings(result) == [expected] * bool(meant)


@pytest.mark.parametrize("version", [19, 21, 22, 23])
def test_blocksareclusters_is_a_warning_where_the_backend_ignores_it(version):
    result = migrated(llvm.case("nvvm-doubts/blocksareclusters.ll"), target=f"llvm-{version}")
    is_read = ".blocksareclusters" in llvm.ptx(result.data, version, 90 if version > 21 else 80)
    assert is_read == (version >= 22)
    assert any('"nvvm.blocksareclusters"' in given for given in warnings(result)) != is_read


@pytest.mark.parametrize("convention", ["", "ptx_kernel"])
def test_libnvvms_kernel_attribute_is_a_warning_unless_llvm_sees_a_kernel_anyway(convention):
    data = kernel(header=f'define {convention} void @k() "nvvm.kernel"')
    result = migrated(data, target="llvm-22")
    assert (".entry" in llvm.ptx(result.data, 22)) != bool(warnings(result))
    assert not warnings(migrated(data, target="libnvvm"))
