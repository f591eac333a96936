"""Each case has to show that the reader itself fails on the module as it was."""

import pytest

from tests import llvm
from tests.rules.downgrade.gpu import down as migrate
from tests.rules.downgrade.gpu import llc, refusal
from tests.tools import run, tool

X86 = 'target triple = "x86_64-unknown-linux-gnu"\n'
AMDGPU = 'target triple = "amdgcn-amd-amdhsa"\n'


def function(code, parameters="", head="", tail=""):
    return f"define {head} void @f({parameters}) {tail} {{\n{code}\nret void\n}}\n"


def assembly(data, release):
    if release != llvm.LIBRARY_ONLY:
        return llc(data, release, "-mcpu=gfx900")
    options = ["-triple", "amdgcn-amd-amdhsa", "-target-cpu", "gfx900", "-O2", "-S", "-x", "ir"]
    return run(tool("clang", release), "-cc1", *options, "-", "-o", "-", stdin=data).decode()


def only_before(data, since):
    """The release before takes the module, and gets it unchanged."""
    llvm.verify(data, since - 1)
    assert migrate(data, since - 1).data == data
    with pytest.raises(AssertionError):
        llvm.verify(data, since)


def mended(data, since):
    """As the first reader that needs it prints it. The newest has to take its own too."""
    only_before(data, since)
    for release in {23, since}:
        llvm.verify(migrate(data, release).data, release)
    return llvm.dis(migrate(data, since).data, since)


def refused(data, since):
    only_before(data, since)
    assert refusal(data, 23)
    cause = refusal(data, since)
    assert f"(LLVM {since - 1} was the last to take it)" in cause
    return cause
