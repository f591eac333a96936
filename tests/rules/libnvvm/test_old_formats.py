"""Records from before LLVM 3.7 lack fields that later ones have."""

import pytest

from formats.ir import BitcodeFile, Builder, CstCode
from formats.ir.schema import TypeCode
from migrate import Options, Refusal, upgrade
from tests import llvm
from tests.tools import real_inputs


def for_nvptx(name):
    (path,) = (path for path in real_inputs("llvm-compatibility") if path.name == name)
    file = BitcodeFile(path.read_bytes())
    file.modules[0].set_triple("nvptx64-nvidia-cuda")
    file.modules[0].set_layout("e-i64:64-v16:16-v32:32-n16:32:64")
    return file


def test_a_call_that_states_no_type_is_checked_for_arguments():
    file = for_nvptx("miscInstructions.3.2.ll.bc")
    module = file.modules[0]
    assert module.bodies.calls()
    module.symbols.declare("wide", module.types.function(*[module.types.integer(128)] * 2))
    with pytest.raises(Refusal, match="i128, which would be passed elsewhere in @wide"):
        upgrade(file.write(), Options(target="libnvvm-legacy"))


def test_a_cmpxchg_that_gives_no_pair_is_refused_where_it_needs_fences():
    data = for_nvptx("cmpxchg-upgrade.ll.bc").write()
    llvm.verify(data)
    with pytest.raises(Refusal, match=r"cmpxchg in the format of LLVM 3\.2"):
        upgrade(data, Options(target="libnvvm"))


def test_a_call_that_states_no_type_is_refused_with_a_half():
    file = for_nvptx("binaryIntInstructions.3.2.ll.bc")
    module = file.modules[0]
    half = module.types.get(TypeCode.HALF)
    callee = module.symbols.declare("takes_half", module.types.function(module.types.void(), half))
    site = module.bodies.at(0).first
    Builder(site).call(callee, site.body.constant(half, CstCode.NULL))
    llvm.verify(data := file.write())
    with pytest.raises(Refusal, match=r"call with a half, in the format of LLVM 3\.2"):
        upgrade(data, Options(target="libnvvm-legacy"))
