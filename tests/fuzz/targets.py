"""What is fuzzed. A target may turn its input down with a cause; anything else is a finding."""

import zlib
from contextlib import suppress

from formats.errors import FormatError, Refusal
from formats.ir import BitcodeFile
from formats.mangling import ManglingError, Parameter, Renamer
from migrate import Options, upgrade
from tests.edits import add_probe, reencode, use_every_result

OPTIONS = [
    Options(),
    Options(target="llvm-22", image_form="enum"),
    Options(target="llvm-15"),
    Options(target="llvm-18"),
    Options(target="llvm-14", image_form="annotation"),
    Options(target="libnvvm-legacy", address_map="amdgpu", from_map="private-zero"),
    Options(target="adaptivecpp", from_map="private-zero", ignore=["nvvm-repair"]),
    Options(target="llvm-20", address_map="0:7,1:0,4:1", ignore=["mangled-names"]),
]


def bitstream(data):
    with suppress(FormatError):
        once = reencode(b"BC\xc0\xde" + data[4:])
        assert reencode(once) == once


def module(data):
    if data.startswith(b"BC"):
        with suppress(FormatError, Refusal):
            upgrade(data, OPTIONS[zlib.crc32(data) % len(OPTIONS)])


def _for_one_of(*targets, **options):
    choices = [Options(target=target, **options) for target in targets]

    def migrate(data):
        with suppress(FormatError, Refusal):
            upgrade(data, choices[zlib.crc32(data) % len(choices)])

    return migrate


# Each has seeds of its own, which are small, so that it makes many runs.
DOWNGRADES = {
    "downgrading": _for_one_of("llvm-21", "llvm-18", "llvm-16", "llvm-15", "libnvvm"),
    "pointers": _for_one_of("llvm-14", "llvm-12", "llvm-7", "libnvvm-legacy"),
    "newer": _for_one_of("llvm-18", "llvm-21", "llvm-23"),
    "spirv": _for_one_of("llvm-spirv-15", "llvm-spirv-19", "llc-spirv-22", from_map="flat"),
}


def renumbering(data):
    with suppress(FormatError, Refusal):
        BitcodeFile(add_probe(data, lift=zlib.crc32(data) % 2))


def editing(data):
    with suppress(FormatError, Refusal):
        use_every_result(data, [])


def containers(data):
    # Text goes to LLVM, which is not ours to fuzz.
    if b"\0" in data[:4096]:
        with suppress(FormatError, Refusal):
            upgrade(data)


def mangling(data):
    signature = [Parameter(None if byte > 127 else byte % 6) for byte in data[:4] if byte]
    name = "_Z" + data[4:].decode("utf-8", "surrogateescape")
    with suppress(ManglingError):
        Renamer((0, 1, 2, 3, 4), (5, 1, 4, 3, 0)).rename(name, signature or None)


TARGETS = {f.__name__: f for f in (bitstream, module, renumbering, editing, containers, mangling)}
TARGETS |= DOWNGRADES
