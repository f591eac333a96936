"""Each NVVM warning, beside what the backend or ptxas does with the same module."""

import pytest

from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.llvm import NVPTX, migrated, warnings
from tests.rules.test_nvvm import kernel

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
