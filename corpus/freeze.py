"""Makes corpus/bitcode/ from corpus/sources/, with each LLVM that it is frozen from.

    python corpus/freeze.py LLVMLITE_0_20_WHEEL

LLVM 14 to 22 are Debian's. LLVM 5 and 7 are conda-forge's llvmdev, with clangdev for 5, in
$BCMIGRATE_LLVM/llvm-N. LLVM 4, the last without a string table, is inside llvmlite 0.20.0:

    pip download --no-deps --python-version 35 --abi cp35m --only-binary :all: \\
        --platform manylinux1_x86_64 llvmlite==0.20.0
"""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "sources"
BITCODE = SOURCES.with_name("bitcode")

IMAGES = ["nvvm/image_ann_cuda.ll", "nvvm/image_ann_nvcl.ll", "nvvm/image_shared.ll"]
OLD = [*IMAGES, "nvvm/bounds.ll", "nvvm/multi_pair.ll", "spir/typed.ll"]
CLANG = ["spir/pointers.cl", "spir/mangle.cl", "spir/classes.clcpp"]
FROZEN = {
    4: OLD,
    5: [*OLD, "spir/mangle.cl"],
    7: OLD,
    14: [*OLD, *CLANG],
    16: [*IMAGES, "nvvm/bounds.ll", "spir/pointers.cl"],
    19: [*IMAGES, "nvvm/bounds.ll", *CLANG],
    22: [*IMAGES, "nvvm/new_attrs.ll", *CLANG],
}


def program(name, version):
    root = os.environ.get("BCMIGRATE_LLVM", "")
    return shutil.which(f"{name}-{version}") or f"{root}/llvm-{version}/bin/{name}"


def assemble_with_4(library, source):
    pointer, text = ctypes.c_void_p, ctypes.c_char_p
    library.LLVMPY_GetGlobalContext.restype = pointer
    library.LLVMPY_ParseAssembly.restype = pointer
    error, data, size = text(), pointer(), ctypes.c_size_t()
    context = pointer(library.LLVMPY_GetGlobalContext())
    module = library.LLVMPY_ParseAssembly(context, text(source), ctypes.byref(error))
    if not module:
        sys.exit(error.value.decode())
    library.LLVMPY_WriteBitcodeToString(pointer(module), ctypes.byref(data), ctypes.byref(size))
    return ctypes.string_at(data, size.value)


def build(version, source, library):
    if version == 4:
        return assemble_with_4(library, source.read_bytes())
    command = [program("llvm-as", version)]
    if source.suffix != ".ll":
        standard = "-cl-std=clc++" if source.suffix == ".clcpp" else "-cl-std=CL2.0"
        command = [program("clang", version), "--target=spir64", standard, "-O1", "-c"]
        command += ["-emit-llvm", "-Xclang", "-finclude-default-header"]
    # Run beside the source, so that no path of this machine gets into the module.
    command += [source.name, "-o", "-"]
    return subprocess.run(command, cwd=source.parent, check=True, stdout=subprocess.PIPE).stdout


def main(wheel):
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(wheel) as archive:
        archive.extractall(scratch)
        library = ctypes.CDLL(f"{scratch}/llvmlite/binding/libllvmlite.so")
    for version, names in FROZEN.items():
        directory = BITCODE / f"llvm-{version}"
        directory.mkdir(parents=True, exist_ok=True)
        for name in names:
            source = SOURCES / name
            (directory / f"{source.stem}.bc").write_bytes(build(version, source, library))


if __name__ == "__main__":
    main(*sys.argv[1:])
