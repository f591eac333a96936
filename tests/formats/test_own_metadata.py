"""Edits to a function's own debug info, whether or not its body is decoded."""

import re

import pytest

from formats.ir import BitcodeFile
from formats.ir.body.debug_info import edit_nodes, field, named_by, with_field
from formats.ir.schema import MetadataCode
from tests import llvm
from tests.benchmarks.shapes import described_functions

VARIABLE, SUBPROGRAM = MetadataCode.LOCAL_VAR, MetadataCode.SUBPROGRAM
# LLVM keeps a node in a function's block if no other function names it.
TEXT = described_functions(0.001) + "define void @plain() {\nret void\n}\n"
COUNT = TEXT.count("DILocalVariable")


@pytest.fixture
def file():
    return BitcodeFile(llvm.assemble(TEXT, 22))


def move_down(record, _):
    at = (VARIABLE if record.code == VARIABLE else SUBPROGRAM).position("line")
    return with_field(record, at, field(record, at) + 10)


def follow_subprogram(record, place):
    owner = named_by(place.scope, field(record, VARIABLE.position("scope")), SUBPROGRAM)
    return with_field(record, VARIABLE.position("line"), owner.get(SUBPROGRAM.position("line")) + 1)


def lines(file, kind):
    data = file.write()
    llvm.verify(data)
    return re.findall(rf"!{kind}\(.*?\bline: (\d+)", llvm.dis(data, 22))


def test_an_edit_decodes_no_body(file):
    bodies = file.modules[0].bodies
    assert edit_nodes(bodies, [VARIABLE], move_down) == COUNT
    assert not bodies.edited
    assert lines(file, "DILocalVariable") == ["10"] * COUNT


def test_a_later_edit_sees_the_earlier_ones(file):
    bodies = file.modules[0].bodies
    for _ in range(2):
        edit_nodes(bodies, [SUBPROGRAM], move_down)
    edit_nodes(bodies, [VARIABLE], follow_subprogram)
    assert lines(file, "DILocalVariable") == ["21"] * COUNT


@pytest.mark.parametrize("decoded_after", [0, 1, 2])
def test_a_body_may_be_decoded_at_any_time(file, decoded_after):
    bodies, held = file.modules[0].bodies, []
    for step in range(3):
        held += list(bodies)[::2] if step == decoded_after else []
        edit_nodes(bodies, [VARIABLE], move_down)
    held[0].instructions("store")[0].erase()
    assert lines(file, "DILocalVariable") == ["30"] * COUNT


def test_a_function_that_is_edited_may_name_a_new_string(file):
    module = file.modules[0]

    def rename(record, place):
        at = VARIABLE.position("name")
        name = place.scope.entry(record.get(at) - 1)
        return with_field(record, at, module.metadata.intern(f"new_{name}") + 1)

    edit_nodes(module.bodies, [VARIABLE], rename)
    edit_nodes(module.bodies, [VARIABLE], rename)
    assert llvm.dis(file.write(), 22).count('DILocalVariable(name: "new_new_v"') == COUNT
