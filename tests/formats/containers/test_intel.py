import pytest

from formats.containers import rewrite
from formats.errors import FormatError
from tests.formats.containers import samples
from tests.formats.containers.helpers import LONG, Swap, section, swapped
from tests.formats.containers.samples import HOST, HOST_ID

SPIR, GEN = "sycl-spir64-unknown-unknown", "sycl-spir64_gen-unknown-unknown-12.55.8"
SPIR_V = b"\3\2\x23\7 states no length, and ends in\0\0\0"


@pytest.mark.parametrize("triple", [HOST, "i386-linux-gnu", "powerpc64-linux-gnu"])
def test_gives_the_object_that_bundling_the_new_files_gives(triple, old, new, other, tmp_path):
    def made(module, names):
        files = {HOST_ID: [b"\0"] * 3, GEN: [SPIR_V, module, other], SPIR: [other]}
        symbols = [*(f"{GEN}.{name}" for name in [*names, "other"]), f"{SPIR}.old"]
        return samples.intel_object(files, symbols, tmp_path, triple)

    result, visitor = swapped(made(old, ["alpha", "old", "omega"]))
    assert result == made(new, ["omega", LONG, "alpha"])
    assert visitor.seen == [f"[{GEN[5:]}#2]", f"[{GEN[5:]}#3]", f"[{SPIR[5:]}]"]


def test_after_a_relocatable_link(old, new, other, tmp_path):
    objects = [
        samples.intel_object({SPIR: [module]}, [f"{SPIR}.{name}"], tmp_path)
        for module, name in ((old, "old"), (other, "other"))
    ]
    result, _ = swapped(samples.linked(objects, tmp_path))
    assert section(result, f"__CLANG_OFFLOAD_BUNDLE__{SPIR}", tmp_path) == new + other
    sizes = section(result, f"__CLANG_OFFLOAD_BUNDLE_SIZE__{SPIR}", tmp_path)
    assert sizes == b"".join(len(module).to_bytes(8, "little") for module in (new, other))
    assert section(result, ".tgtsym", tmp_path) == f"{SPIR}.{LONG}\0{SPIR}.other\0".encode()


@pytest.mark.parametrize("error", [-40, 4])
def test_a_size_that_is_already_stale_is_an_error(error, old, tmp_path):
    data = samples.intel_object({SPIR: [old]}, [], tmp_path, sizes=[len(old) + error])
    with pytest.raises(FormatError, match=f"states {len(old) + error} bytes"):
        rewrite(data, Swap())
