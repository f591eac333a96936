"""A visitor that swaps modules, and ways to ask the real tools what a container holds."""

from functools import cache

from formats.containers import Rewritten, rewrite
from tests.formats.containers import samples
from tests.formats.containers.samples import fresh, saved
from tests.tools import run, tool

LONG = "renamed_to_something_much_longer"
RENAMES = {b"alpha": b"omega", b"omega": b"alpha", b"old": LONG.encode()}


@cache
def modules():
    """Before, after, and one that stays. The sizes differ by 4 modulo 8, to upset alignment."""
    old = samples.module("alpha", "old", "omega")
    candidates = (samples.module("omega", LONG, "alpha", triple=t) for t in _triples())
    new = next(new for new in candidates if (len(new) - len(old)) % 8 == 4)
    return old, new, samples.module("other")


def _triples():
    return (f"x86_64-{'v' * length}-linux-gnu" for length in range(1, 20))


class Swap:
    """Replaces the old module by the new one, or the reverse, and records every call."""

    def __init__(self, directory=None, *, back=False):
        self.old, self.new, _ = modules()
        self.renames = RENAMES
        if back:
            self.old, self.new = self.new, self.old
            self.renames = {new: old for old, new in RENAMES.items()}
        self.directory = directory
        self.seen, self.warned, self.unsupported_kinds, self.foreign_members = [], [], {}, []
        self.only_host, self.trailing_bytes = [], {}

    def bitcode(self, data, member):
        assert data.startswith(b"BC\xc0\xde")
        self.seen.append(member)
        return Rewritten(self.new, self.renames) if data == self.old else Rewritten(data, {})

    def external(self, path, member, size, listed):
        file = self.directory / path
        result = rewrite(file.read_bytes(), self, member)
        file.write_bytes(result.data)
        return result

    def native(self, member, host):
        self.warned.append(member)
        self.only_host.append(host)

    def trailing(self, member, size):
        self.trailing_bytes[member] = size

    def unsupported(self, member, kind):
        self.unsupported_kinds[member] = kind

    def foreign(self, member):
        self.foreign_members.append(member)


def swapped(data):
    """The new bytes and the visitor, once a second run is seen to change nothing."""
    visitor = Swap()
    result = rewrite(data, visitor).data
    assert result != data
    assert rewrite(result, Swap()).data is result
    return result, visitor


def kept(data):
    visitor = Swap()
    assert rewrite(data, visitor).data is data
    return visitor


def armap(data, tmp):
    """The index's lines, such as `alpha in a.o`."""
    listing = run(tool("llvm-nm", 22), "--print-armap", saved(data, tmp)).decode()
    return listing.split("\n\n")[0].splitlines()[1:]


def unbundled(data, arch, tmp, kind="bc"):
    output = fresh(tmp)
    options = (f"--type={kind}", f"--targets={samples.device_id(arch)}", f"--output={output}")
    run(tool("clang-offload-bundler", 22), "--unbundle", *options, f"--input={saved(data, tmp)}")
    return output.read_bytes()


def unpacked(data, arch, tmp):
    output = fresh(tmp)
    run(tool("llvm-offload-binary", 22), saved(data, tmp), f"--image=file={output},arch={arch}")
    return output.read_bytes()


def section(data, name, tmp):
    output = fresh(tmp)
    run(tool("llvm-objcopy", 22), f"--dump-section={name}={output}", saved(data, tmp), fresh(tmp))
    return output.read_bytes()
