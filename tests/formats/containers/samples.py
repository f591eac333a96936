"""Containers made by the real tools. Each builder takes bytes and a directory, and gives bytes."""

import hashlib
import json
import os
import struct
import sys
import tempfile
import zlib
from pathlib import Path

from tests.tools import run, tool

HOST = "x86_64-unknown-linux-gnu"
HOST_ID = f"host-{HOST}-"
DEVICE = "amdgcn-amd-amdhsa"
LAYOUT = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"


def write(files, tmp):
    """Paths for (name, bytes) pairs, each in a new directory so that names can repeat."""
    paths = [Path(tempfile.mkdtemp(dir=tmp), name) for name, _ in files]
    for path, (_, data) in zip(paths, files, strict=True):
        path.write_bytes(data)
    return paths


def saved(data, tmp, name="input"):
    return write([(name, data)], tmp)[0]


def fresh(tmp):
    return Path(tempfile.mkdtemp(dir=tmp), "output")


def module(*functions, triple=HOST):
    """Bitcode that defines the functions; in a wrapper, if the triple is Darwin's."""
    lines = [f'target datalayout = "{LAYOUT}"', f'target triple = "{triple}"']
    lines += [f"define i32 @{name}() {{ ret i32 {len(name)} }}" for name in functions]
    return run(tool("llvm-as", 22), stdin="\n".join(lines).encode())


def archive(members, tmp, kind="gnu", *, wide=False, index=True):
    """`members` are (name, bytes). `wide` asks for the 64-bit index."""
    output = fresh(tmp)
    command = (tool("llvm-ar", 22), "qcs" if index else "qcS", f"--format={kind}", output)
    run(*command, *write(members, tmp), env=os.environ | ({"SYM64_THRESHOLD": "0"} if wide else {}))
    return output.read_bytes()


def thin_archive(members, tmp):
    """Writes the members into `tmp`, which is where the archive belongs."""
    for name, data in members:
        (tmp / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp / name).write_bytes(data)
    run(tool("llvm-ar", 22), "qcsT", "made.a", *(name for name, _ in members), cwd=tmp)
    data = (tmp / "made.a").read_bytes()
    (tmp / "made.a").unlink()
    return data


def device_id(arch):
    return f"hip-{DEVICE}--{arch}"


def bundle(images, tmp, *, align=1, compressed=None, host=None):
    """`images` maps a GPU to bytes. `compressed` is 2 or 3. With a `host` object, gives that."""
    output = fresh(tmp)
    inputs = write([("image", data) for data in (host or b"", *images.values())], tmp)
    run(
        tool("clang-offload-bundler", 22),
        f"--type={'o' if host else 'bc'}",
        f"--targets={','.join([HOST_ID, *map(device_id, images)])}",
        f"--bundle-align={align}",
        f"--output={output}",
        *(f"--input={path}" for path in inputs),
        *(["--compress"] if compressed else []),
        env=os.environ | {"COMPRESSED_BUNDLE_FORMAT_VERSION": str(compressed or 3)},
    )
    return output.read_bytes()


def zlib_bundle(plain, version):
    """The bundler reads zlib and version 1, but has no option to write them."""
    packed = zlib.compress(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(packed), len(plain)),
        3: struct.pack("<QQ", 32 + len(packed), len(plain)),
    }[version]
    digest = hashlib.md5(plain).digest()[:8]
    return b"CCOB" + struct.pack("<HH", version, 0) + sizes + digest + packed


def offload_binary(images, tmp):
    """`images` maps a GPU to bytes."""
    output = fresh(tmp)
    options = [
        f"--image=file={saved(data, tmp, 'image.bc')},triple={DEVICE},arch={arch},kind=openmp"
        for arch, data in images.items()
    ]
    run(tool("llvm-offload-binary", 22), "-o", output, *options)
    return output.read_bytes()


def llvm23(action, data):
    """See llvm23.py."""
    (library,) = Path(tool("clang-23", 23)).resolve().parents[1].glob("lib/libLLVM.so.23*")
    return run(sys.executable, Path(__file__).with_name("llvm23.py"), library, action, stdin=data)


def offload_binary_2(images):
    """One binary of version 2, as LLVM 23 writes it. An empty image is an entry of metadata."""
    members = [
        {
            "ImageKind": "IMG_Bitcode",
            "Flags": int(not data),
            "String": [
                {"Key": key, "Value": value}
                for key, value in (("triple", DEVICE), ("note", "a\0b"), ("arch", arch))
            ],
            "Content": data.hex(),
        }
        for arch, data in images.items()
    ]
    return llvm23("write", f"--- !Offload\n{json.dumps({'Members': members})}".encode())


def intel_object(files, symbols, tmp, triple=HOST, sizes=None):
    """A fat object of Intel's older bundler. `files` maps a target to the files of its section."""
    source, includes = [".text", "nop"], {}
    for number, (target, contents) in enumerate(files.items()):
        includes[f"f{number}"] = b"".join(contents)
        source += [f'.section "__CLANG_OFFLOAD_BUNDLE__{target}","e"', f"{{f{number}}}"]
        source += [f'.section "__CLANG_OFFLOAD_BUNDLE_SIZE__{target}","e"']
        source += [f".quad {size}" for size in sizes or map(len, contents)]
    source += [".section .tgtsym", *(f'.asciz "{symbol}"' for symbol in symbols)]
    return assembled("\n".join([*source, ""]), tmp, triple, **includes)


def assembled(source, tmp, triple=HOST, *options, **files):
    """An object file. `{name}` in the source includes the bytes given as `name`."""
    includes = {name: f'.incbin "{saved(data, tmp)}"' for name, data in files.items()}
    command = (tool("llvm-mc", 22), "-filetype=obj", f"-triple={triple}", *options)
    return run(*command, stdin=source.format(**includes).encode())


def native(tmp, function="native", triple=HOST):
    return assembled(f".text\n.globl {function}\n{function}: nop\n", tmp, triple)


def elf(section, data, tmp, triple=HOST, function="native"):
    """An object with some code, a section that holds `data`, and aligned data after that."""
    kind = {".llvm.offloading": "llvm_offloading", ".llvm.lto": "llvm_lto"}.get(section, "progbits")
    source = f"""
        .text
        .globl {function}
        {function}: nop
        .section {section},"",%{kind}
        .p2align {3 if section == ".llvm.offloading" else 0}
        {{data}}
        .data
        .p2align 6
        .long {function}
        .bss
        .zero 100000
    """
    return assembled(source, tmp, triple, data=data)


def linked(objects, tmp, *options, linker=None):
    """`ld -r` by default."""
    output = fresh(tmp)
    inputs = write([("input.o", data) for data in objects], tmp)
    run(linker or tool("ld"), *(options or ["-r"]), "-o", output, *inputs)
    return output.read_bytes()
