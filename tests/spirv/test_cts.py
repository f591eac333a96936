"""The SPIR 1.2 modules of OpenCL's conformance tests."""

import re

import numpy as np
import pytest

from formats.ir import BitcodeFile, Builder
from tests import llvm
from tests.spirv.tools import READERS, Rejected, disassemble, launch, spirv_for, translate
from tests.tools import real_inputs, sample

ACCESS = {"read_only": "ReadOnly", "write_only": "WriteOnly"}
# One of each construct that some reader used to fail on, or that has facts to keep.
RARE = (
    "image_d|ffloat|write_image|1D_array_float|1D_buffer|2D_uint|FilterN|get_image_info|f_char8"
    "|vloada_half4_local|testCaseString|any_int3|atomic_xor_global_int|async.*char2|hint_uint"
)
# The translator leaves a variable that only an initialiser names out of a kernel's interface.
UNLISTED = "compile_and_link-single_file.bc64"


def kernels_in_spir(text):
    """Each kernel's images' access, and its required group size."""
    nodes = dict(re.findall(r"^(!\d+) = !\{(.*)\}", text, re.MULTILINE))
    found = {}
    for entry in re.findall(r"!\d+", re.search(r"!opencl.kernels = (.*)", text)[1]):
        facts = "\n".join(nodes[fact] for fact in re.findall(r"!\d+", nodes[entry]))
        access = re.findall(r"\w+_only", re.search('"kernel_arg_access_qual"(.*)', facts)[1])
        size = re.search('"reqd_work_group_size"(.*)', facts)
        sizes = re.findall(r"i32 (\d+)", size[1]) if size else []
        found[re.search(r"@(\w+)", nodes[entry])[1]] = [ACCESS[word] for word in access], sizes
    return found


def kernels_in_spirv(text):
    images = dict(re.findall(r"(%\w+) = OpTypeImage .* (\w+)", text))
    found = {}
    for id, name in re.findall(r'OpEntryPoint Kernel (%\w+) "(\w+)"', text):
        signature = re.search(rf"{id} = OpFunction .* (%\w+)", text)[1]
        types = re.search(rf"{signature} = OpTypeFunction (.*)", text)[1].split()
        size = re.search(rf"OpExecutionMode {id} LocalSize (.*)", text)
        found[name] = [images[t] for t in types if t in images], size[1].split() if size else []
    return found


@pytest.mark.parametrize("reader", READERS)
def test_each_is_valid_and_keeps_its_access_and_group_sizes(reader):
    paths = real_inputs("opencl-cts-spir")
    seen = set()
    for path in sorted({*sample(paths, 70), *(p for p in paths if re.search(RARE, p.name))}):
        data = path.read_bytes()
        wanted = kernels_in_spir(llvm.dis(data, 14))
        assert kernels_in_spirv(disassemble(spirv_for(data, reader))) == wanted, path.name
        seen.update(word for access, sizes in wanted.values() for word in (*access, *sizes))
    assert seen == {"ReadOnly", "WriteOnly", "1"}


@pytest.mark.parametrize("release", [15, 19])
def test_a_variable_that_only_an_initialiser_names_gets_into_the_interface(release, tmp_path):
    reader, source = f"llvm-spirv-{release}", tmp_path / "k.cl"
    source.write_text('constant char *s = "abc"; kernel void k(global int *n) { *n += s[*n]; }')
    typed = ["-Xclang", "-no-opaque-pointers"] * (release == 15)
    with pytest.raises(Rejected, match="not listed as an interface"):
        translate(llvm.compile_spir(source, release, *typed), reader)
    (old,) = (path.read_bytes() for path in real_inputs("opencl-cts-spir") if path.name == UNLISTED)
    module = spirv_for(old, reader)
    assert launch(module, "k", np.int32([0]), size=(1,))[0] == len("spir conformance")


def test_the_backend_takes_two_copies_in_llvm_3_2s_format():
    (path,) = (p for p in real_inputs("opencl-cts-spir") if "copy_local_to_global_float8" in p.name)
    file = BitcodeFile(path.read_bytes())
    module = file.modules[0]
    (call,) = module.bodies.calls(module.symbols.with_prefix("_Z21async"))
    Builder(call).call(call.callee, *call["arguments"])
    text = disassemble(spirv_for(file.write(), "llc-spirv-22"))
    assert len(re.findall(r"OpGroupAsyncCopy .* %ulong_1 ", text)) == 2
