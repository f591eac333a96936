"""Archives and objects go down member by member, and the target's own linker takes them."""

import pytest

from migrate import Options, upgrade
from tests import llvm
from tests.formats.containers import samples
from tests.formats.containers.helpers import armap, section, unbundled, unpacked
from tests.programs.check import TARGETS
from tests.tools import attempt, bcmigrate, run, tool

SOURCES = {
    "main": """
        int printf(const char *, ...), order(const int *, int), total(int, ...);
        int main(int count, char **words) {
          printf("%d %d\\n", order(&count, 5), total(3, 4, 5, 6));
        }
    """,
    "order": "int order(const int *a, int b) { return (*a > b) - (*a < b); }",
    "total": """
        int total(int count, ...) {
          __builtin_va_list list; int sum = 0;
          __builtin_va_start(list, count);
          while (count--) sum += __builtin_va_arg(list, int);
          __builtin_va_end(list);
          return sum;
        }
    """,
}
PRINTS = b"-1 15\n"
# Debian's releases, which have a plugin for the system's linker.
WITH_PLUGIN = (15, 16, 19)


def compiled(name, producer, *options):
    clang = (tool("clang", producer), "--target=x86_64-linux-gnu", "-O2", "-g", "-fPIE", "-c")
    return run(*clang, *options, "-xc", "-", "-o", "-", stdin=SOURCES[name].encode())


@pytest.fixture(scope="module")
def objects():
    """Two producers, and both kinds of LTO."""
    return {
        "main.o": compiled("main", 22, "-flto=thin"),
        "order.o": compiled("order", 23, "-flto=thin"),
        "total.o": compiled("total", 23, "-flto"),
    }


def down(data, target):
    return llvm.migrated(data, target=f"llvm-{target}", strict=True).data


def silently(*command, **options):
    done = attempt(*command, **options)
    assert (done.returncode, done.stderr.decode()) == (0, "")


def run_after_lto(modules, target, tmp):
    """`modules` define main, order and total, in that order."""
    paths, resolutions = samples.write([("m.o", data) for data in modules], tmp), []
    for path in paths:
        for line in run(tool("llvm-nm", target), "--extern-only", path).decode().splitlines():
            *_, kind, name = line.split()
            resolutions.append(f"-r={path},{name},{'' if kind == 'U' else 'plx'}")
    lto = (tool("llvm-lto2", target), "run", "-relocation-model=pic", "-o", tmp / "lto")
    silently(*lto, *paths, *resolutions)
    run(tool("cc"), *tmp.glob("lto.[0-9]"), "-o", tmp / "program")
    return run(tmp / "program")


@pytest.mark.parametrize("target", TARGETS)
def test_an_archives_members_go_through_the_old_lto(objects, target, tmp_path):
    before = samples.archive([*objects.items(), ("n.o", samples.native(tmp_path))], tmp_path)
    path = samples.saved(after := down(before, target), tmp_path)
    assert armap(after, tmp_path) == armap(before, tmp_path)
    members = [run(tool("llvm-ar", target), "p", path, name) for name in objects]
    assert run_after_lto(members, target, tmp_path) == PRINTS


@pytest.mark.parametrize("target", WITH_PLUGIN)
def test_the_old_driver_links_an_archive_with_its_own_objects(objects, target, tmp_path):
    (tmp_path / "main.o").write_bytes(compiled("main", target, "-flto=thin"))
    library = [(name, data) for name, data in objects.items() if name != "main.o"]
    (tmp_path / "libnew.a").write_bytes(samples.archive(library, tmp_path))
    link = (tool("clang", target), "-flto=thin", "main.o", "-L.", "-lnew", "-o", "program")
    assert attempt(*link, cwd=tmp_path).returncode != 0
    assert bcmigrate("link", f"--target=llvm-{target}", "--", *link, cwd=tmp_path).stderr == b""
    assert run(tmp_path / "program") == PRINTS


@pytest.mark.parametrize("target", [15, 18, 21])
def test_a_fat_object_links_by_its_bitcode_and_by_its_code(target, tmp_path):
    fat = [compiled(name, 22, "-flto=thin", "-ffat-lto-objects") for name in SOURCES]
    results = [upgrade(data, Options(target=f"llvm-{target}")).data for data in fat]
    run(
        tool("cc"), *samples.write([("f.o", r) for r in results], tmp_path), "-o", tmp_path / "code"
    )
    assert run(tmp_path / "code") == PRINTS
    modules = [section(data, ".llvm.lto", tmp_path) for data in results]
    assert run_after_lto(modules, target, tmp_path) == PRINTS


@pytest.mark.parametrize(
    ("driver", "extract"),
    [
        ("--offload-new-driver", unpacked),
        ("--no-offload-new-driver", lambda *given: unbundled(*given, kind="o")),
    ],
)
def test_each_image_of_an_offload_object_links_with_the_old_llvm(driver, extract, tmp_path):
    gpus = ("gfx906", "gfx90a")
    hip = ("-xhip", "-fgpu-rdc", "-nogpulib", "-nogpuinc", "-mcode-object-version=5", "-O2", driver)
    source = b"__attribute__((device)) int f(int *p, int b) { return (*p > b) - (*p < b); }"
    path = samples.saved(source, tmp_path)
    run(
        tool("clang", 22),
        *hip,
        f"--offload-arch={','.join(gpus)}",
        "-c",
        path,
        "-o",
        tmp_path / "o",
    )
    result = upgrade((tmp_path / "o").read_bytes(), Options(target="llvm-17"))
    assert len(result.modules) == len(gpus)
    for gpu in gpus:
        linked = llvm.link([extract(result.data, gpu, tmp_path)], 17, tmp_path)
        assembly = run(tool("llc", 17), f"-mcpu={gpu}", stdin=linked)
        assert b"_Z1fPii:" in assembly
        assert b"llvm.scmp" not in assembly
