"""Which files `link` replaces, judged by what the real drivers and linkers read."""

import json
import os
import random
import re
import shlex
import shutil
from pathlib import Path

import pytest

from migrate import upgrade
from migrate.link import option_tables
from migrate.link.command import Command
from migrate.link.words import Word, expand
from tests import llvm
from tests.formats.containers import samples
from tests.formats.containers.helpers import section
from tests.tools import attempt, bcmigrate, frozen, run, tool

OLD = frozen("llvm-19/bounds")
LINKERS = {"bfd": ("ld.bfd",), "gold": ("ld.gold",), "lld": ("ld.lld", 22)}
DRIVERS = {"gcc": ("gcc",), "clang": ("clang", 22)}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root, scratch = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("scratch")
    code = '.text\n.globl k\n.type k,@function\nk: ret\n.section .llvmbc,""\n{m}'
    start = samples.assembled(".text\n.globl _start\n_start: call k@PLT", scratch)
    carrier = samples.assembled(code, scratch, m=OLD)
    archive = samples.archive([("k.o", carrier)], scratch)
    shared = samples.linked([samples.native(scratch, "k")], scratch, "-shared")
    files = {"m.o": start, "k.o": carrier, "both/libk.so": shared, "so/libk.so": shared}
    for name, data in (files | {"both/libk.a": archive, "a/libk.a": archive}).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(data)
    return root


@pytest.fixture
def libraries(made, here, monkeypatch):
    """`m.o` needs `k`. `k.o` and each `libk.a` define it beside bitcode; each `libk.so` alone."""
    monkeypatch.delenv("LIBRARY_PATH", raising=False)
    shutil.copytree(made, here, dirs_exist_ok=True)
    return here


def bitcode_in_output():
    data = Path("out").read_bytes()
    return section(data, ".llvmbc", Path.cwd()) if b".llvmbc" in data else None


def replaced(command, scratch):
    """What `link` would run, without the cost of its process."""
    line = Command(command)
    for number, found in enumerate(line.found.inputs):
        if b".llvmbc" in (data := Path(found.path).read_bytes()):
            (scratch / str(number)).mkdir(exist_ok=True)
            copy = scratch / str(number) / os.path.basename(found.path)
            copy.write_bytes(upgrade(data).data)
            found.replace(str(copy))
    return line.spell(str(scratch))


def assert_links_the_same_but_migrated(program, lines, scratch):
    """Lines that the program rejects are passed over. Returns what the others linked."""
    seen = []
    for line in lines:
        command = [*program, "-o", "out", "m.o", *shlex.split(line)]
        if attempt(*command, stdin=b"").returncode == 0:
            seen.append(before := bitcode_in_output())
            run(*replaced(command, scratch), stdin=b"")
            assert bitcode_in_output() == (before and upgrade(before).data), line
    return seen


SWITCHES = """
    -r; -i; -Ur; --relocatable; -relocatable; --relo; -r -Bdynamic; -static; --static; --stati;
    -Bstatic; --Bstatic; -Bst; -dn; --dn; -non_shared; --non; -n; -N; --nmagic; -nm; --omagic; --om;
    -Bstatic -Bdynamic; -Bstatic --Bdynamic; -static -Bdynamic; -N -Bdynamic; -Bstatic -dy; -dn -Bd;
    -dn -call_shared; -dn --ca; -a archive; -aarchive; -dn -a shared; -dn -a default; -as-needed;
    --push-state -Bstatic --pop-state; -Bstatic -push-state -Bdynamic -pop-state; -dn --pu -dy --po;
    -x; -X; -soname -static; -rpath -Bstatic; --build-id; -Bsymbolic; -shared; -nostdlib
"""
SPELLINGS = """
    -x k.o; -S k.o; -E k.o; -O 1 k.o; -O1 k.o; --unique k.o; --trace k.o; --export-dynamic k.o;
    -La -l k; -L a --library k; --library-path=a --library=k; --library-path a -lk;
    --library- a -lk; -library-path=a -library=k; -lk -La; -Lso -La -lk; -La -Lso -lk;
    -Lso -La -Bstatic -lk; -Lboth -l:libk.a; -L. -l:a/libk.a; -Lboth -l:libk.so;
    --sysroot=. -L=/a -lk; --sysroot=. '-L$SYSROOT/a' -lk; --sysroot=. =/k.o;
    --start-lib k.o --end-lib; '-(' a/libk.a '-)'; -b binary m.o -b elf64-x86-64 k.o;
    -La --whole-archive -lk; k.o -R so
"""


def cases(text):
    return [case.strip() for case in text.split(";")]


@pytest.mark.parametrize("linker", LINKERS)
def test_a_linker_takes_the_same_files(libraries, linker):
    lines = [f"-Lboth {switch} -lk" for switch in cases(SWITCHES)]
    lines += [f"-Lboth -lk {switch}" for switch in ("-r", "-static", "-Bstatic", "-N")]
    seen = assert_links_the_same_but_migrated(
        [tool(*LINKERS[linker])], lines + cases(SPELLINGS), libraries
    )
    assert seen.count(OLD) > 25
    assert seen.count(None) > 10


DRIVER_LINES = """
    -Wl,-x k.o; -Xlinker -x k.o; -Wl,-x,k.o; -Wl,-rpath so k.o; -Wl,-rpath -Wl,so k.o;
    -Lboth -lk; -Lboth -lk -r; -Lboth -lk -static; -Lboth -lk --static; -Lboth -lk -static-pie;
    -Lboth -Bstatic -lk; -Lboth -Wl,--Bstatic -lk -Wl,-Bdynamic; -Lboth -lk -Wl,-Bstatic;
    -Lboth -lk -Wl,-static; -Lboth -static-libgcc -lk; -no-pie -Lboth -Wl,-Bstatic,-l,k,-Bdynamic;
    -no-pie -fuse-ld=gold -Lboth -lk -Wl,-static; -Wl,-La -Lso -lk; -Wl,-Lso -La -lk; -Wl,-La -lk;
    --library-directory=a -lk; --library-directory a -l k; -La -Xlinker -l -Xlinker k;
    -La --for-linker=-lk; --for-linker k.o; -La -x c - -lk; -La -xc /dev/null -l k;
    -La -Xarch_host -lk; -Xarch_host -Wl,k.o; -working-directory=. k.o; -Wl,@inner; @outer
"""


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_driver_takes_the_same_files(libraries, driver):
    (libraries / "inner").write_text("-La -l\nk")
    (libraries / "outer").write_text("'-Wl,-x,@inner'")
    program = [tool(*DRIVERS[driver]), "-nostdlib"]
    seen = assert_links_the_same_but_migrated(program, cases(DRIVER_LINES), libraries)
    assert seen.count(OLD) > 20
    assert seen.count(None) > 4


@pytest.mark.parametrize("driver", DRIVERS)
def test_library_path_and_a_launcher(libraries, driver, monkeypatch):
    monkeypatch.setenv("LIBRARY_PATH", "both")
    (libraries / "flags").write_text("-lk -static")
    program = [tool("env"), tool(*DRIVERS[driver]), "-nostdlib"]
    seen = assert_links_the_same_but_migrated(program, ["-lk", "-Bstatic -lk", "@flags"], libraries)
    assert seen == [None, None, OLD]


@pytest.mark.parametrize("line", ["-Wl,-x k.o", "-r -Lboth -lk", "-Lboth -Wl,--Bstatic -lk"])
def test_through_the_command(libraries, line):
    bcmigrate("link", "--", tool("gcc"), "-nostdlib", "-o", "out", "m.o", *line.split())
    assert bitcode_in_output() == upgrade(OLD).data


@pytest.mark.parametrize("option", ["-c", "-f", "-O", "-P", "-x", "--debug"])
def test_an_unknown_program_may_mean_a_switch(here, option):
    assert is_input_after("./wrapper", option)


def is_input_after(program, option):
    return bool(Command([program, option, "old.bc"]).found.inputs)


@pytest.mark.parametrize("linker", LINKERS)
def test_the_linkers_options_that_take_a_value(here, linker):
    program = tool(*LINKERS[linker])
    lines = [line for line in run(program, "--help").decode().splitlines() if line[:3] == "  -"]
    options = {option for line in lines for option in re.findall(r"(?:^  |, )(-[\w-]+)", line)}
    options -= {"--threads", "--undefined", "-optimize"}  # over which the linkers disagree
    wrong, count = [], 0
    for option in sorted(o for o in options if not o.startswith("--no-")):
        said = attempt(program, option).stderr.decode()
        takes_one = re.search("missing argument|requires an argument", said)
        if "unrecognized option" in said:  # which GNU ld also says of a missing value
            takes_one = "unrecognized option" not in attempt(program, option, "0").stderr.decode()
            if not takes_one:
                continue
        elif "unknown" in said:
            continue
        count += bool(takes_one)
        if bool(takes_one) == is_input_after(program, option):
            wrong.append(option)
    assert count > 50
    assert not wrong


def test_gnu_ld_takes_each_abbreviation(here):
    for start in option_tables.LINKER_ABBREVIATIONS:
        said = attempt(tool("ld.bfd"), "--push-state", f"--{start}", "old.bc").stderr
        assert b"unrecognized option" not in said, start


def test_clangs_options_that_take_a_value(here):
    clang = tool("clang", 22)
    listed = [line.split("\t")[0] for line in run(clang, "--autocomplete=-").decode().splitlines()]
    ends_the_run = r"--?(help|print|dump(mach|vers|specs|full)|version|autocomp|config|cc1|driver)"
    # What follows these is another tool's argument, and may well be an input.
    passes_on = r"-X(arch_|linker|offload-linker|openmp-target)"
    options = [o for o in listed if o and not re.match(f"{ends_the_run}|{passes_on}|.*=$|-[WR]", o)]
    words = [word for n, option in enumerate(options) for word in (option, f"{n}.o", "a.o", "b.o")]
    said = attempt(clang, "-###", *words).stderr.decode()
    inputs = set(re.findall(r"no such file or directory: '(\d+)\.o'", said))
    assert 50 < len(options) - len(inputs) < 200
    assert not [o for n, o in enumerate(options) if (str(n) in inputs) != is_input_after(clang, o)]


def macros(driver, *arguments):
    """The values of -DA, as the driver hands them to its compiler."""
    said = attempt(*driver, "-###", "-E", "-xc", os.devnull, *arguments).stderr.decode()
    line = said[said.index("cc1") :].partition("COMPILER_PATH")[0]
    values = re.findall(r'(?s)-D"? (?:"A((?:\\.|[^"\\])*)"|A(\S*))', line)
    return [re.sub(r"(?s)\\(.)", r"\1", quoted) or plain for quoted, plain in values]


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_response_file_is_read_and_written_as_the_driver_does(here, driver):
    rng, program = random.Random(driver), [tool(*DRIVERS[driver])]
    plain = ["a", "$", "#", "é", "\\$", "\\\\", "\\'", '\\"', "\\ ", "\\a", "\\\n"]

    def piece():
        quote = rng.choice(["", "'", '"'])
        inside = [" ", "\t", "\n", "'\"".replace(quote, "")] if quote else []
        return quote + "".join(rng.choices(plain + inside, k=rng.randrange(4))) + quote

    tokens = ["-DA" + piece() + piece() + rng.choice([" ", "\r\n", "\t\n"]) for _ in range(200)]
    (here / "flags").write_text("".join(tokens) + '-DA"never closed', newline="")
    expected = macros(program, "@flags")
    assert len(expected) == 201
    words = list(expand([file := Word("@flags")]))
    assert [word.text[3:] for word in words] == expected
    for word in words[::2]:
        word.replace(word.text)
    assert macros(program, *file.spell(str(here))) == expected


def test_a_response_file_with_the_quoting_of_windows(libraries):
    (libraries / "k.o").rename("it's a\\k.o")
    (libraries / "flags").write_text('"it\'s a\\k.o"')
    line = "--rsp-quoting=windows @flags"
    assert assert_links_the_same_but_migrated([tool("ld.lld", 22)], [line], libraries) == [OLD]


def test_a_response_file_in_a_pipe(here):
    command = ("link", "--", tool("llvm-link", 19), "-S", "@/dev/stdin")
    assert b"nvvm.maxntid" in bcmigrate(*command, "-f", stdin=b"old.bc").stdout


def test_llvm_link_and_text_under_any_name(here):
    (here / "kernel.txt").write_text(llvm.dis(OLD, 19))
    done = bcmigrate("link", "-v", "--", tool("llvm-link", 22), "-S", "-f", "kernel.txt")
    assert b"kernel.txt: nvvm-launch-bounds" in done.stderr


def unfollowed(*command):
    """The files that `link` warns of. The command itself must work."""
    bcmigrate("link", "--report", "report.json", "--", *command, stdin=OLD)
    files = json.loads(Path("report.json").read_text())["files"]
    findings = [finding for file in files for finding in file["findings"]]
    return [os.path.relpath(f["file"]) for f in findings if f["warning_name"] == "unfollowed-input"]


@pytest.mark.parametrize(
    ("line", "script", "named"),
    [
        ("script", "/* INPUT(k.o) */ GROUP ( so/libk.so AS_NEEDED ( a/libk.a ) )", ["a/libk.a"]),
        ("-T script", 'INPUT("k.o")', ["k.o"]),
        ("-La -l:script -L.", "INPUT(-lk)", ["a/libk.a"]),
        ("script -lk", "SEARCH_DIR(a)", ["a/libk.a"]),
        ("script", "INPUT(so/libk.so)", []),
        ("so/libk.so -b binary old.bc new.bc", "", ["old.bc"]),
        ("--remap-inputs=absent.o=k.o absent.o", "", ["k.o"]),
        ("k.o -soname old.bc -Map=new.bc --exclude-libs=a/libk.a", "", []),
    ],
)
def test_an_input_that_cannot_be_replaced_gets_a_warning(libraries, line, script, named):
    (libraries / "script").write_text(script)
    assert unfollowed(tool("ld.lld", 22), "-o", "out", "m.o", *line.split()) == named


def test_other_inputs_that_cannot_be_replaced(libraries):
    (libraries / "usr").mkdir()
    (libraries / "a").rename("usr/lib")
    gcc, clang = ([tool(*driver), "-nostdlib", "m.o"] for driver in DRIVERS.values())
    assert unfollowed(*gcc, "--sysroot=.", "-lk") == ["usr/lib/libk.a"]
    (libraries / "my.cfg").write_text("# old.bc\n<CFGDIR>/k.o\n")
    assert unfollowed(*clang, "--config=./my.cfg") == ["k.o"]
    assert unfollowed(*clang, "k.o", "-fembed-offload-object=old.bc", "-DA=old.bc") == ["old.bc"]
    assert unfollowed(tool("llvm-link", 22), "-", "-o", "out") == ["-"]
    assert unfollowed("sh", "-c", f"{tool('llvm-link', 22)} old.bc -o all") == ["old.bc"]


def test_strict_stops_the_link_unless_the_warning_is_ignored(libraries):
    (libraries / "script").write_text("INPUT(k.o)")
    command = ("--", tool("ld.bfd"), "-o", "out", "m.o", "script")
    assert b"k.o: error: --strict" in bcmigrate("link", "--strict", *command, status=2).stderr
    assert not (libraries / "out").exists()
    assert not bcmigrate("link", "--strict", "--ignore=unfollowed-input", *command).stderr


HIP = "-xhip --offload-arch=gfx90a --cuda-device-only -nogpuinc -emit-llvm -S"
OPENMP = "-xc -fopenmp --offload-arch=sm_70 -nogpuinc --ptxas-path=/bin/true -c"


@pytest.mark.parametrize(
    ("language", "line"),
    [
        (HIP, "--hip-device-lib=k.bc --hip-device-lib-path=absent --hip-device-lib-path=lib"),
        (HIP, "--rocm-device-lib-path=link --hip-device-lib=k.bc"),
        (HIP, "--hip-device-lib=lib/k.bc"),
        (HIP, "-nogpulib -Xclang -mlink-builtin-bitcode -Xclang lib/k.bc"),
        (HIP, "-nogpulib -Xclang=-mlink-bitcode-file -Xclang=lib/k.bc"),
        (HIP, "-nogpulib -Xarch_device -Wp,-mlink-builtin-bitcode,lib/k.bc"),
        (OPENMP, "--libomptarget-nvptx-bc-path=lib/k.bc --cuda-path=cuda"),
    ],
)
def test_clang_links_the_migrated_device_library(here, language, line, monkeypatch):
    monkeypatch.setenv("HIP_DEVICE_LIB_PATH", ".")
    for folder in ("lib", "cuda/bin", "cuda/include", "cuda/lib", "cuda/nvvm/libdevice"):
        (here / folder).mkdir(parents=True)
    (here / "link").symlink_to(here / "lib")
    (here / "cuda/nvvm/libdevice/libdevice.10.bc").write_bytes(llvm.assemble("", 16))
    library = llvm.case("nvvm/amdgpu_cc.ll") if language == HIP else frozen("llvm-16/bounds")
    (here / "lib/k.bc").write_bytes(library)
    clang = tool("clang", 22)
    command = (clang, "-v", *language.split(), *line.split(), os.devnull)
    # It would fail if it could not read the file that it shows.
    shown = bcmigrate("link", "--", *command, "-o", "out").stderr.decode()
    assert re.search(r" -mlink-[a-z-]+ \S*/bcmigrate-\w+/0/k\.bc ", shown)
    assert "lib/k.bc " not in shown


@pytest.mark.parametrize(
    ("option", "path"),
    [
        ("--rocm-path=root", "root/amdgcn/bitcode/ocml.bc"),
        ("--rocm-device-lib-path=root", "root/ocml.bc"),
        ("--cuda-path=root", "root/nvvm/libdevice/libdevice.10.bc"),
        ("--libomptarget-nvptx-bc-path=root", "root/libomptarget-nvptx.bc"),
        ("--hip-link -Lroot -lk", "root/libbc-k-amdgcn-gfx90a.a"),
    ],
)
def test_a_folder_of_device_libraries_gets_a_warning(here, option, path):
    (here / path).parent.mkdir(parents=True)
    (here / path).write_bytes(OLD)
    assert unfollowed(tool("clang", 22), "--version", *option.split()) == [path]


@pytest.mark.parametrize(
    "command",
    [
        "clang -cc1 -mlink-builtin-bitcode old.bc",
        "clang -Xoffload-linker old.bc",
        "clang -L. -Xoffload-linker-nvptx64-nvidia-cuda -l:old.bc",
        "clang-linker-wrapper --device-linker=nvptx64-nvidia-cuda=old.bc",
    ],
)
def test_what_a_driver_passes_to_its_own_tools(here, command):
    line = Command(command.split())
    (found,) = line.found.inputs
    found.replace("COPY")
    assert " ".join(line.spell(str(here))) == re.sub("(-l:)?old.bc", "COPY", command)
