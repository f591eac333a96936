"""Questions about many of a module's globals at once."""

import itertools

import pytest

from formats.ir import BitcodeFile, Function, Variable, where
from formats.ir.tables.selection import of_unusual_type
from tests import llvm

VARIABLES = itertools.product(
    ("external", "internal", "weak hidden", "weak", "internal thread_local"),
    ("", "addrspace(3)"),
    ("global", "constant"),
    ("i32", "i64"),
    ("", ', section "a"'),
)
FUNCTIONS = itertools.product(
    ("", "weak", "weak hidden", "fastcc"), ("i32", "i64"), ("", "addrspace(1)"), ("", "nounwind")
)
TEXT = "".join(
    f"@v{number}.{copy} = {linkage} {space} {kind} {type} "
    f"{'' if linkage == 'external' else copy}{section}\n"
    for number, (linkage, space, kind, type, section) in enumerate(VARIABLES)
    for copy in (1, 2)
) + "".join(
    f"define {linkage} void @f{number}({type} %a) {space} {attribute} {{ ret void }}\n"
    f"declare void @g{number}({type}) {space} {attribute}\n"
    for number, (linkage, type, space, attribute) in enumerate(FUNCTIONS)
)
TESTS = {
    "class": lambda symbol: isinstance(symbol, Function),
    "space": lambda symbol: symbol.space,
    "type": lambda symbol: 64 in (t.width for t in (symbol.value_type, *symbol.value_type.parts)),
    "linkage": lambda symbol: symbol.linkage,
    "hidden": lambda symbol: symbol.is_hidden,
    "declaration": lambda symbol: symbol.is_declaration,
    "convention": lambda symbol: isinstance(symbol, Function) and symbol.convention,
    "section": lambda symbol: isinstance(symbol, Variable) and symbol.section,
    "constant": lambda symbol: isinstance(symbol, Variable) and symbol.is_constant,
    "thread": lambda symbol: isinstance(symbol, Variable) and symbol.is_thread_local,
}


def read(text):
    return BitcodeFile(llvm.assemble(text)).modules[0]


@pytest.mark.parametrize("name", TESTS)
def test_where_finds_what_a_loop_would_with_fewer_questions(name):
    symbols, asked = list(read(TEXT).symbols), []
    found = where(
        symbols, lambda symbol: asked.append(symbol) or TESTS[name](symbol), name == "type"
    )
    assert found == list(filter(TESTS[name], symbols))
    assert 0 < len(found) < len(symbols)
    assert len(asked) <= len(symbols) // 2


@pytest.mark.parametrize(
    ("extra", "expected"),
    [("", {"address"}), ("@pair = global [1 x ptr] [ptr @number]", {"number", "address", "pair"})],
)
def test_holders_has_every_variable_with_an_address(extra, expected):
    text = (
        f"@number = global i32 1\n@address = global ptr @number\n@far = external global i8\n{extra}"
    )
    module = read(text)
    holders = module.bodies.holders()
    assert {holder.name for holder in holders} == expected
    assert all(holder.initializer.id == id for holder, id in holders.items())


ORDINARY = ("i8", "double", "ptr", "{ i64, [3 x { float, ptr }] }", "[100000 x i32]")
UNUSUAL = (
    *("i1", "i128", "half", "<2 x i32>", "{}", "[0 x i8]", "<{ i8, i32 }>", "{ i8, [2 x i24] }"),
    *("[4294967296 x i8]", "[65536 x [65536 x i8]]", "[1 x " * 200 + "i8" + "]" * 200),
)


def test_only_the_symbols_of_ordinary_types_are_passed_over():
    types = (*ORDINARY, *UNUSUAL)
    module = read(
        "".join(
            f"@v{number} = external global {type}\ndeclare void @f{number}(i32, {type})\n"
            for number, type in enumerate(types)
        )
    )
    found = {symbol.name for symbol in of_unusual_type(module.symbols, module.types)}
    assert found == {f"{kind}{at}" for kind in "vf" for at in range(len(ORDINARY), len(types))}
