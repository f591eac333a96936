"""Adding a constant, a string, a node and a declaration moves every id, and must show nowhere."""

import re
from functools import partial

import pytest

from formats import containers
from formats.bitstream import Block, Record
from formats.errors import Refusal
from formats.ir import BitcodeFile, CallingConv
from formats.ir.schema import BlockId
from tests import llvm
from tests.edits import add_probe, records, reencode
from tests.formats.leaves import Leaves
from tests.tools import FROZEN, SOURCES, attempt, frozen, real_inputs, run, sample, tool

PROBE = r'^!\d+ = !\{i32 987654321, !"probe.text", !\d+, .*@probe.f\}$'
GROUPS = {
    "llvm-compatibility": 1,
    "libdevice": 1,
    "libigc1": 3,
    "opencl-cts-spir": 20,
    "postgresql-15": 25,
    "libclc-14": 11,
    "libclc-22": 9,
}


def normalised(text):
    """Without the additions and the hash, and with `!N` and `^N` numbered as they are defined."""
    lines = [line for line in text.splitlines() if line and not re.search(r"[!@\"]probe\b", line)]
    text = re.sub(r"hash: \(.*\)", "", "\n".join(lines))
    numbers = {name: n for n, name in enumerate(re.findall(r"^([!^]\d+) = ", text, re.MULTILINE))}
    return re.sub(r"[!^]\d+", lambda name: f"!{numbers.get(name[0], name[0])}", text)


def check(data, version=22, lift=False):
    result = containers.rewrite(data, Leaves(partial(add_probe, lift=lift))).data
    if result is data:
        return False
    after = llvm.dis(result, version)
    assert re.search(PROBE, after, re.MULTILINE)
    assert re.search(r"^declare void @probe.f\(\)", after, re.MULTILINE)
    # A plain comparison would make pytest diff megabytes.
    same = normalised(after) == normalised(llvm.dis(data, version))
    assert same
    return True


@pytest.mark.parametrize("lift", [False, True])
@pytest.mark.parametrize("version", [4, 5, 7, 14, 16, 19, 22])
def test_frozen_modules_in_their_own_llvm(version, lift):
    paths = [path for path in FROZEN if path.parent.name == f"llvm-{version}"]
    assert paths
    for path in paths:
        assert check(path.read_bytes(), max(version, 5), lift), path


@pytest.mark.parametrize("group", GROUPS)
def test_real_inputs(group):
    for path in sample(real_inputs(group), GROUPS[group]):
        is_index = re.search(r"\.index\.bc|combined", path.name)
        assert check(path.read_bytes(), lift=group == "llvm-compatibility") != bool(is_index), path


@pytest.mark.parametrize("version", [14, 19, 22])
@pytest.mark.parametrize(
    "options",
    [
        "-O0 -g -fno-discard-value-names",
        "-O2 -g3 -fdebug-macro -flto=thin -Xclang -emit-llvm-uselists",
        "-O2 -g --target=x86_64-pc-windows-msvc",
        "-O2 -flto=thin -fwhole-program-vtables -fvisibility=hidden -fno-split-lto-unit",
        "-O1 -flto --target=aarch64-linux-android -march=armv8.5-a+memtag -fsanitize=memtag",
    ],
)
def test_cxx_with_exceptions_debug_info_and_summaries(version, options):
    source = SOURCES / "host/exceptions.cpp"
    data = run(tool("clang", version), *options.split(), "-c", "-emit-llvm", source, "-o", "-")
    assert check(data, version)
    assert check(data, version, lift=True)


def test_records_that_only_the_newest_llvm_writes():
    assert check(llvm.case("host/rare_records.ll", 22))
    assert check(llvm.case("host/rare_records.ll", 22), lift=True)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("version", [14, 22])
def test_llvm_stress(version, seed):
    text = run(tool("llvm-stress", version), f"-seed={seed}", "-size=300").decode()
    assert check(llvm.assemble(text, version), version, lift=seed % 2)


@pytest.mark.parametrize("name", ["llvm-4/typed", "llvm-14/pointers", "llvm-22/classes"])
def test_llvm_link_keeps_the_additions(name, tmp_path):
    """It drops a declaration that only metadata uses, so another module defines it."""
    linked = llvm.link(
        [llvm.assemble("define void @probe.f() { ret void }", 22), add_probe(frozen(name))],
        22,
        tmp_path,
    )
    assert re.search(PROBE, llvm.dis(linked, 22), re.MULTILINE)


@pytest.mark.parametrize("version", [14, 19, 22])
def test_thin_lto_still_imports(version, tmp_path):
    """Importing loads metadata lazily through its index, and bodies through their offsets."""
    fields = "".join(f"int f{n};" for n in range(40))
    sources = {
        "callee": f"struct S {{ {fields} }} s; int callee(int x) {{ return x + s.f3 + 777; }}",
        "caller": "int callee(int); int main(int n, char **v) { return callee(n); }",
    }
    for name, source in sources.items():
        command = [tool("clang", version), "-g", "-O1", "-flto=thin", "-c", "-xc", "-", "-o", "-"]
        data = run(*command, stdin=source.encode())
        (tmp_path / f"{name}.bc").write_bytes(add_probe(data))
    lto = partial(run, tool("llvm-lto", version), cwd=tmp_path)
    lto("-thinlto-action=thinlink", "callee.bc", "caller.bc", "-o", "index")
    lto("-thinlto-action=import", "caller.bc", "-thinlto-index=index", "-o", "out.bc")
    text = llvm.dis((tmp_path / "out.bc").read_bytes(), version)
    assert re.search(r"define available_externally .*@callee", text)
    assert "777" in text
    assert 'DISubprogram(name: "callee"' in text


def test_real_modules_link_wherever_the_originals_do(tmp_path):
    def link(data):
        (tmp_path / "m.bc").write_bytes(data)
        return attempt(tool("llvm-link", 22), "-S", tmp_path / "m.bc")

    paths = [*real_inputs("llvm-compatibility"), *real_inputs("libdevice")]
    linkable = [
        p
        for p in sample(paths, 3)
        if "combined" not in p.name and not link(p.read_bytes()).returncode
    ]
    assert linkable
    for path in linkable:
        linked = link(containers.rewrite(path.read_bytes(), Leaves(add_probe)).data)
        assert b'i32 987654321, !"probe.text"' in linked.stdout, path


def test_real_modules_import_what_the_originals_import(tmp_path):
    paths = [path for path in real_inputs("postgresql-15") if "-nodes-" in path.name]
    imported = []
    for edit in (bytes, add_probe):
        names = [path.name for path in paths]
        for path in paths:
            (tmp_path / path.name).write_bytes(edit(path.read_bytes()))
        lto = partial(run, tool("llvm-lto", 14), cwd=tmp_path)
        lto("-thinlto-action=thinlink", *names, "-o", "index")
        lto(
            "-thinlto-action=import",
            "postgres-nodes-makefuncs.bc",
            "-thinlto-index=index",
            "-o",
            "out",
        )
        text = llvm.dis((tmp_path / "out").read_bytes(), 14)
        imported.append(re.findall(r"define available_externally .*?(@\w+)", text))
    assert imported[0]
    assert imported[0] == imported[1]


def with_item(data, block_id, item):
    def edit(blocks):
        next(block for block in reversed(blocks) if block.id == block_id).items.append(item)

    return reencode(data, edit)


@pytest.mark.parametrize(
    ("block_id", "item", "cause"),
    [
        (BlockId.FUNCTION, Record(99, [1]), "record 99 of the FUNCTION block is not known"),
        (BlockId.CONSTANTS, Record(77, [1]), "record 77 of the CONSTANTS block is not known"),
        (BlockId.METADATA, Record(42, [1]), "record 42 of the METADATA block is not known"),
        (BlockId.METADATA, Record(37, [0, 0, 0, 5]), "GLOBAL_VAR_EXPR .* unknown operand 3"),
        (BlockId.FUNCTION, Block(77, []), "block 77 is not known"),
        (BlockId.MODULE, Record(90, [1]), "record 90 of the MODULE block is not known"),
    ],
)
def test_what_the_table_does_not_know_is_refused_by_name(block_id, item, cause):
    with pytest.raises(Refusal, match=cause):
        add_probe(with_item(frozen("llvm-19/pointers"), block_id, item))


def test_llvm_3_8_is_told_the_new_count_of_metadata():
    data = next(
        path for path in real_inputs("libdevice") if "libdevice.10" in path.name
    ).read_bytes()
    before, after = (records(d, BlockId.MODULE, 15)[0].ops[0] for d in (data, add_probe(data)))
    assert after == before + 6


def test_a_rule_can_find_and_edit_calls_and_add_casts():
    file = BitcodeFile(frozen("llvm-14/typed"))
    module = file.modules[0]
    (old,) = module.symbols.with_prefix("_Z4loadPi")
    new = module.symbols.declare("replacement", old.value_type)
    (call,) = module.bodies.calls([old])
    call.redirect(new)
    call.convention = CallingConv.C
    cast = module.constants.cast(new, module.types.pointer(module.types.integer(8), 0))
    module.metadata.set_named("casts", [module.metadata.node(cast, -5, None)])
    text = llvm.dis(llvm.opt(file.write(), 14, "-passes=verify"), 14)
    assert str(call.caller) == "@_Z4loadPU3AS4i"
    assert "%v = call i32 @replacement(i32* %copy)" in text
    assert "%copy = alloca i32, i32 5" in text
    assert "!{i8* bitcast (i32 (i32*)* @replacement to i8*), i32 -5, null}" in text
