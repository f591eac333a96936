import re

import pytest

from formats.ir.schema import BlockId
from migrate import FormatError, Options, Refusal, upgrade
from tests import llvm
from tests.edits import records, reencode
from tests.llvm import NVPTX, annotations, migrated, warnings
from tests.tools import SOURCES, frozen, run, tool

IMAGE_CASES = ["image_ann_cuda", "image_ann_nvcl", "image_shared"]


def kernel(*nodes, header="define void @k(i64 %a, i64 %b)", rest="", version=19):
    listed = ", ".join(f"!{n}" for n in range(len(nodes)))
    defined = "".join(f"!{n} = !{{{node}}}\n" for n, node in enumerate(nodes))
    text = f"{NVPTX}{header} {{ ret void }}\n{rest}\n!nvvm.annotations = !{{{listed}}}\n{defined}"
    return llvm.assemble(text, version)


def written_by_22(data):
    """llvm-as 21 and later upgrade entries, but a front end that uses the API does not."""

    def edit(blocks):
        blocks[0].records[0].ops = list(b"LLVM22.1.0")

    return reencode(data, edit)


def header(data, name="k", version=19):
    return re.search(rf"^define .*@{name}\(.*", llvm.dis(data, version), re.MULTILINE)[0]


@pytest.mark.parametrize("name", IMAGE_CASES)
@pytest.mark.parametrize("producer", [4, 5, 7, 14, 16, 19, 22])
def test_images_stay_readable_by_their_llvm_and_give_the_same_ptx(producer, name):
    data, reader = frozen(f"llvm-{producer}/{name}"), max(producer, 5)
    result = migrated(data).data
    assert llvm.dis(result, reader).count('"nvvm.image"=') == 3
    llvm.verify(result, reader)
    assert llvm.ptx(result, reader) == llvm.ptx(data, reader)


@pytest.mark.parametrize("producer", [4, 5, 7, 14, 16, 19, 22])
def test_nothing_leaks_through_a_shared_attribute_list(producer):
    text = llvm.load(migrated(frozen(f"llvm-{producer}/image_shared")).data)
    assert '@reads(i64 signext "nvvm.image"="readonly" %a, i64 %b) #0' in text
    assert '(i64 signext "nvvm.image"="readwrite" %a, i64 "nvvm.image"="writeonly" %b) #0' in text
    assert "@plain(i64 signext %a, i64 %b) #0" in text
    assert '#0 = { nounwind "vendor"="kept" }' in text


@pytest.mark.parametrize("form", ["attribute", "enum"])
def test_forms_that_remove_entries_keep_the_other_pairs_and_can_be_undone(form):
    data = frozen("llvm-19/image_shared")
    result = migrated(data, image_form=form)
    assert annotations(result.data) == [
        'ptr @reads, !"kernel", i32 1, !"vendor_key", i32 7',
        'ptr @writes, !"kernel", i32 1',
        'null, !"rdoimage", i32 0',
        'ptr @plain, !"kernel", i32 1',
    ]
    assert "image entries are removed" in warnings(result)[0]
    for back, attributes in (("both", 3), ("annotation", 0)):
        restored = migrated(result.data, image_form=back).data
        assert llvm.ptx(restored, 19) == llvm.ptx(data, 19)
        assert llvm.dis(restored).count("nvvm.image") == attributes


def test_the_enum_form_is_kind_53_with_an_access():
    result = migrated(frozen("llvm-19/image_ann_cuda"), image_form="enum").data
    groups = {tuple(record.ops[1:]) for record in records(result, BlockId.PARAMATTR_GROUP, 3)}
    assert {(1, 0, 21, 0, 53), (3, 0, 52, 0, 53), (4, 0, 53)} <= groups
    assert header(result).count("speculatable") == 3


def test_bad_image_entries_name_the_function():
    assert warnings(migrated(llvm.case("nvvm/image_oob.ll"))) == [
        '@k: !"rdoimage", i32 7 names none of its 1 parameters'
    ]
    contradictory = llvm.case("nvvm/image_ro_and_wo.ll")
    assert warnings(migrated(contradictory))[0].startswith('@k: !"rdoimage", i32 0 contradicts')
    with pytest.raises(Refusal, match="@k: entries disagree"):
        upgrade(contradictory, Options(select=["nvvm-images"]))
    with pytest.raises(Refusal, match='about @k, gives "rdoimage" a value that is no integer'):
        upgrade(kernel('ptr @k, !"rdoimage", !"first"'))


def test_an_image_entry_beats_an_attribute():
    data = kernel(
        'ptr @k, !"wroimage", i32 0', header='define void @k(i64 "nvvm.image"="readonly" %a)'
    )
    result = migrated(data)
    assert '"nvvm.image"="writeonly"' in header(result.data)
    assert "wins" in warnings(result)[0]


def test_without_a_target_attributes_are_added_and_entries_stay():
    data = llvm.case("nvvm/bounds.ll")
    result = migrated(data).data
    assert '"nvvm.maxnreg"="40" "nvvm.maxntid"="64,2,3" "nvvm.minctasm"="2"' in llvm.dis(result)
    assert annotations(result) == annotations(data)
    assert "ptx_kernel" not in header(result)


@pytest.mark.parametrize(
    "name", ["align", "grid_constant", "globals", "both", "new_attrs", "null_first"]
)
def test_without_a_target_these_are_left(name):
    assert migrated(llvm.case(f"nvvm/{name}.ll")).findings == ()


def test_a_new_reader_loses_the_entries_that_it_does_not_need_and_keeps_unknown_keys():
    result = migrated(llvm.case("nvvm/multi_pair.ll"), target="llvm-21")
    assert annotations(result.data) == ['ptr @k, !"vendor_key", i32 7']
    assert "ptx_kernel" in header(result.data)
    assert result.needs_llvm == 21


def test_an_attribute_and_entries_merge_axis_by_axis():
    stated = 'define void @k() "nvvm.maxntid"="0x10,9,3"'
    data = kernel('ptr @k, !"kernel", i32 1, !"maxntidy", i32 2', header=stated)
    assert '"nvvm.maxntid"="16,2,3"' in llvm.dis(migrated(data).data)
    assert ".maxntid 16, 2, 3" in llvm.ptx(migrated(data, target="llvm-19").data, 19)


@pytest.mark.parametrize(
    ("spelling", "number"), [("010", 8), ("0x10", 16), ("0X1f", 31), ("10", 10)]
)
def test_a_bound_is_read_in_the_base_that_llvm_reads_it_in(spelling, number):
    data = kernel(header=f'define ptx_kernel void @k() "nvvm.maxnreg"="{spelling}"')
    assert f".maxnreg {number}\n" in llvm.ptx(data, 22)
    assert f".maxnreg {number}\n" in llvm.ptx(migrated(data, target="llvm-19").data, 19)


def test_alignstack_holds_a_power_of_two_up_to_256():
    def aligned(size):
        return kernel(f'ptr @k, !"align", i32 {1 << 16 | size}', header="define void @k({i8} %s)")

    assert ".param .align 256 " in llvm.ptx(migrated(aligned(256), target="llvm-22").data, 22)
    for size in (512, 24, 0):
        with pytest.raises(Refusal, match=f"@k: alignstack cannot hold the {size} bytes"):
            upgrade(aligned(size), Options(target="llvm-22"))


def test_a_bound_that_is_no_number_is_refused():
    data = kernel(header='define void @k() "nvvm.maxntid"="wide"')
    with pytest.raises(Refusal, match=r"@k: .* is no launch bound"):
        upgrade(data, Options(target="llvm-19"))


def test_a_new_target_mends_the_call_to_a_kernel():
    data = llvm.case("nvvm/callsite.ll", 14)
    assert "unreachable" in llvm.opt(data, 22, "-O2", "-S").decode()
    for target in (None, "llvm-20"):
        (warning,) = warnings(migrated(data, target=target))
        assert warning.startswith("@k: this kernel is called by @caller, and LLVM 21")
    result = migrated(data, target="llvm-22")
    assert "break that caller" not in warnings(result)[0]
    assert llvm.opt(result.data, 22, "-O2", "-S").decode().count("store i32 1") == 2


def test_calls_through_casts_aliases_and_invoke_change_too():
    text = f"""{NVPTX}
        @other = alias void (i32*), void (i32*)* @k
        define void @k(i32* %p) {{ ret void }}
        declare i32 @personality()
        define void @caller(i32* %p, i8* %q, void (i32*)* %f) personality i32 ()* @personality {{
          tail call void bitcast (void (i32*)* @k to void (i8*)*)(i8* %q)
          call void @other(i32* %p)
          call void %f(i32* %p)
          invoke void @k(i32* %p) to label %a unwind label %b
        a: ret void
        b: landingpad i32 cleanup
          ret void
        }}
        !nvvm.annotations = !{{!0}}
        !0 = !{{void (i32*)* @k, !"kernel", i32 1}}"""
    after = llvm.dis(migrated(llvm.assemble(text, 14), target="llvm-22").data, 14)
    for call in (
        "tail call ptx_kernel void bitcast",
        "call ptx_kernel void @other",
        "call void %f",
    ):
        assert call in after
    assert "invoke ptx_kernel void @k" in after


@pytest.mark.parametrize("version", [14, 19])
def test_a_caller_in_another_module_survives(version, tmp_path):
    sources = [
        "kernel void inner(global int *o) { *o = 777; }",
        "kernel void inner(global int *o); kernel void outer(global int *o) { inner(o); }",
    ]
    command = [tool("clang", version), "--target=nvptx64-nvidia-nvcl", "-xcl", "-O1", "-c"]
    modules = [run(*command, "-emit-llvm", "-", "-o", "-", stdin=s.encode()) for s in sources]
    assert warnings(migrated(modules[1]))[0].startswith("@inner: this kernel is called by @outer")
    linked = llvm.link([migrated(data, target="llvm-22").data for data in modules], 22, tmp_path)
    optimised = llvm.opt(linked, 22, "-O2", "-S").decode()
    assert "call ptx_kernel void @inner" in optimised
    assert "unreachable" not in optimised


@pytest.mark.parametrize(("version", "reader"), [(14, 22), (19, 22), (19, 23), (22, 19)])
def test_clangs_cuda_keeps_its_launch_bounds(version, reader):
    command = [tool("clang", version), "-cc1", "-triple", "nvptx64-nvidia-cuda", "-fcuda-is-device"]
    command += ["-target-cpu", "sm_80", "-target-feature", "+ptx75", "-emit-llvm-bc"]
    # What the optimiser adds, an older LLVM does not load.
    command += ["-O1" if version < reader else "-O0"]
    data = run(*command, SOURCES / "nvvm/kernels.cu", "-o", "-")
    result = migrated(data, target=f"llvm-{reader}").data
    ptx = llvm.ptx(result, reader)
    assert ".maxntid 128" in ptx
    assert ".minnctapersm 2" in ptx
    assert version < reader or ".maxntid" not in llvm.ptx(data, reader)


def test_a_kernel_entry_does_not_overwrite_another_targets_convention():
    data = llvm.case("nvvm/amdgpu_cc.ll")
    assert "ptx_kernel" in header(data, version=22)
    assert "amdgpu_kernel" in header(migrated(data).data, version=22)


def test_repair_reads_a_new_producers_entries_as_that_llvm_does():
    nodes = ('ptr @k, !"kernel", i32 2, !"maxnreg", i32 32', 'ptr @k, !"maxnreg", i32 48')
    data = written_by_22(kernel(*nodes, 'ptr @k, !"wroimage", i32 0, !"rdoimage", i32 0'))
    result = migrated(data).data
    for ptx in (llvm.ptx(data, 22), llvm.ptx(result, 22), llvm.ptx(result, 19)):
        assert all(directive in ptx for directive in (".entry", ".maxnreg 48", ".texref"))


def test_repair_leaves_a_module_that_its_own_llc_compiles():
    result = migrated(llvm.case("nvvm/gc_scalar.ll", 14)).data
    assert ".entry" in llvm.ptx(result, 14)


def test_entries_for_a_cast_go_but_its_unknown_keys_stay():
    text = (SOURCES / "nvvm/bitcast.ll").read_text().replace("i32 1}", 'i32 1, !"mine", i32 5}')
    result = migrated(llvm.assemble(text, 14)).data
    assert annotations(result, 14) == ['i8* bitcast (void (i32*)* @k to i8*), !"mine", i32 5']


def test_a_cast_from_llvm_16_gives_way_to_its_function():
    data = llvm.assemble((SOURCES / "nvvm/bitcast.ll").read_text(), 16, "-opaque-pointers=0")
    assert ".entry" in llvm.ptx(migrated(data).data, 15)


def test_a_result_alignstack_becomes_an_entry_and_calls_follow():
    text = f"""{NVPTX}%S = type {{ i32, i32 }}
        declare alignstack(16) %S @f(%S alignstack(32))
        define void @g(%S %s, ptr %p) {{
          call alignstack(16) %S CALLEE(%S alignstack(32) %s)
          ret void
        }}"""
    result = migrated(llvm.assemble(text.replace("CALLEE", "@f"), 22), target="llvm-19").data
    llvm.verify(result, 19)
    assert ".param .align 16 .b8 retval0[8]" in llvm.ptx(result, 19)
    with pytest.raises(Refusal, match="@g: the target cannot read a call's own alignstack"):
        upgrade(llvm.assemble(text.replace("CALLEE", "%p"), 22), Options(target="llvm-19"))


def test_mlirs_private_shared_variable_is_demoted():
    data = llvm.lower_mlir("mlir/shared.mlir")
    assert "demoted" not in llvm.ptx(data, 16)
    assert "buf has been demoted" in llvm.ptx(migrated(data, target="llvm-16").data, 16)
    assert not migrated(data, target="llvm-18").changed


@pytest.mark.parametrize(
    ("name", "target", "warning"),
    [
        ("llvm-22/new_attrs", "llvm-19", "llvm-19 may not load this module: LLVM22"),
        ("llvm-19/bounds", "libnvvm-legacy", "may not load"),
    ],
)
def test_a_module_newer_than_the_target_is_a_warning(name, target, warning):
    assert warning in warnings(migrated(frozen(name), target=target, keep_format=True))[-1]


def test_device_code_in_a_host_modules_constant_is_named():
    marker = '@marker = constant [0 x i8] zeroinitializer, section ".llvmbc"\n'
    data = llvm.assemble(marker + '@code = constant [2 x i8] c"BC", section ".llvm.offloading"')
    assert warnings(migrated(data)) == [
        "@code: the code that this constant holds for .llvm.offloading is not migrated"
    ]


def test_a_long_node_that_is_listed_over_and_over_is_turned_down():
    pairs = ', !"mine", i32 1' * 500
    text = f"declare void @k()\n!nvvm.annotations = !{{{'!0, ' * 5000}!0}}\n!0 = !{{ptr @k{pairs}}}"
    with pytest.raises(FormatError, match="over and over"):
        upgrade(llvm.assemble(text))


@pytest.mark.parametrize(
    ("type", "attribute"),
    [
        ("i64", '"nvvm.image"'),
        ("{i8}", "alignstack(16)"),
        ("ptr byval(i8)", '"nvvm.grid_constant"'),
    ],
)
def test_the_output_grows_in_step_with_the_annotated_parameters(type, attribute):
    slots = range(1, 2001)
    indexes = ", ".join(f"i32 {slot}" for slot in slots)
    pairs = {
        "i64": [f'!"rdoimage", i32 {slot - 1}' for slot in slots],
        "{i8}": [f'!"align", i32 {slot << 16 | 16}' for slot in slots],
    }.get(type, [f'!"grid_constant", !{{{indexes}}}'])
    parameters = ", ".join([type] * len(slots))
    data = kernel(f"ptr @k, {', '.join(pairs)}", header=f"define void @k({parameters})")
    up = migrated(data, target="llvm-22").data
    llvm.verify(up)
    assert header(up).count(attribute) == len(slots)
    down = migrated(up, target="llvm-18" if type == "{i8}" else "llvm-19", image_form="annotation")
    assert attribute not in header(down.data)
    assert max(len(up), len(down.data)) < len(data) + 100 * len(slots)
