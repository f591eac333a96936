"""Each edit of the instruction interface, as LLVM reads or runs its result."""

import random
import re

import pytest

from formats.errors import FormatError, Refusal
from formats.ir import FUNCTION, BinaryOp, BitcodeFile, Builder, Cast, Predicate
from formats.ir.schema import BlockId, FuncCode, GroupCode, TypeCode
from tests import llvm
from tests.edits import records, reencode
from tests.tools import attempt, frozen, real_inputs, tool

DEBUG = """
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = distinct !DISubprogram(name: "f", unit: !1, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "v", scope: !3)
!5 = !DILocation(line: 5, scope: !3)
!6 = !DILocation(line: 6, scope: !3)
!7 = !DILocation(line: 7, scope: !3)
"""
ANNOTATED = f"""
declare void @g(i32)
declare void @llvm.dbg.value(metadata, metadata, metadata)
define i32 @f(ptr %p) !dbg !3 {{
  %first = load i32, ptr %p, !dbg !5, !one !{{}}
  %spare = add i32 %first, 9, !dbg !5, !two !{{}}
  call void @llvm.dbg.value(metadata i32 %spare, metadata !4, metadata !DIExpression()), !dbg !6
  call void @g(i32 %first) [ "tag"(i32 %first) ], !dbg !6, !three !{{}}
  ret i32 %first, !dbg !7
}}{DEBUG}"""
# LLVM 16 has calls where 19 and later have debug records.
VERSIONS = [16, 22]


def opened(text, version=22):
    file = BitcodeFile(llvm.assemble(text, version))
    module = file.modules[0]
    return file, module, module.bodies[module.bodies.functions[0]]


def named(module, name):
    (symbol,) = module.symbols.with_names([name])
    return symbol


def lines(file, version=22):
    """The verified instructions, with each debug location as its line."""
    data = file.write()
    llvm.verify(data, version)
    text = llvm.dis(data, version)
    for node, line in re.findall(r"(!\d+) = !DILocation\(line: (\d+)", text):
        text = re.sub(rf"(!dbg )?{node}\b", f"line {line}", text)
    text = re.sub(r"(call void @llvm.dbg.value\(metadata |#dbg_value\()(.*?),.*", r"v = \2", text)
    found = (line.strip() for line in text.splitlines() if line.startswith(" "))
    return [re.sub(r" !\d+|, align \d+", "", line) for line in found]


def status(file):
    return attempt(tool("lli", 22), stdin=file.write()).returncode


@pytest.mark.parametrize("version", VERSIONS)
def test_inserting_leaves_locations_records_bundles_and_attachments_where_they_were(version):
    file, module, body = opened(ANNOTATED, version)
    load, add = body.instructions("load", "binop")
    (call,) = module.bodies.calls([named(module, "g")])
    Builder(add).add("binop", lhs=load, rhs=body.integer(1), opcode=BinaryOp.MUL)
    Builder(call).call(call.callee, load)
    Builder(call, after=True, located=False).add("store", pointer=body.arguments[0], value=load)
    inserted = ["call void @g(i32 %first), line 6", "v = i32 %spare"]
    assert lines(file, version) == [
        "%first = load i32, ptr %p, line 5, !one",
        "%1 = mul i32 %first, 1, line 5",
        "%spare = add i32 %first, 9, line 5, !two",
        *(inserted if version >= 19 else inserted[::-1]),
        'call void @g(i32 %first) [ "tag"(i32 %first) ], line 6, !three',
        "store i32 %first, ptr %p",
        "ret i32 %first, line 7",
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_erasing_takes_what_is_the_instructions_own_and_no_more(version):
    file, module, body = opened(ANNOTATED, version)
    body.instructions("binop")[0].erase()
    module.bodies.calls([named(module, "g")])[0].erase()
    assert lines(file, version) == [
        "%first = load i32, ptr %p, line 5, !one",
        "v = i32 undef",
        "ret i32 %first, line 7",
    ]


@pytest.mark.parametrize("version", VERSIONS)
def test_replacing_hands_over_uses_name_location_and_fitting_attachments(version):
    file, _, body = opened(ANNOTATED, version)
    load, add = body.instructions("load", "binop")
    add.replace(Builder(add, located=False).add("binop", lhs=load, rhs=load, opcode=BinaryOp.XOR))
    load.replace(Builder(load).cast(Cast.PTRTOINT, body.arguments[0], load.type))
    assert lines(file, version)[:4] == [
        "%first = ptrtoint ptr %p to i32, line 5",
        "%spare = xor i32 %first, %first, line 5, !two",
        "v = i32 %spare",
        'call void @g(i32 %first) [ "tag"(i32 %first) ], line 6, !three',
    ]


@pytest.mark.parametrize("erase", [False, True])
def test_a_terminators_debug_records_stay_in_its_block(erase):
    text = f"""define void @f(i32 %n) !dbg !3 {{
        #dbg_value(i32 %n, !4, !DIExpression(), !5)
        ret void, !dbg !7 }}{DEBUG}"""
    file, _, (ret,) = opened(text)
    new = Builder(ret).add("unreachable")
    ret.erase() if erase else ret.replace(new)
    assert lines(file) == ["v = i32 %n", "unreachable, line 7"]


LOOP = """
@target = global ptr blockaddress(@main, %done)
define i32 @main() {
entry:
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %n, 1
  %again = icmp ult i32 %next, 7
  br i1 %again, label %loop, label %jump
jump:
  %own = call ptr @address()
  %stored = load ptr, ptr @target
  %same = icmp eq ptr %own, %stored
  %to = select i1 %same, ptr %own, ptr blockaddress(@main, %wrong)
  indirectbr ptr %to, [label %wrong, label %done]
wrong:
  ret i32 99
done:
  ret i32 %next
}
define ptr @address() { ret ptr blockaddress(@main, %done) }
"""


def test_phis_and_block_addresses_follow_a_split():
    file, _, body = opened(LOOP)
    assert status(file) == 7
    for instruction in body.instructions("binop", "cmp", "load"):
        instruction.split_block()
    assert len(body.blocks) == 9
    assert status(file) == 7


def test_a_loop_can_be_built_from_splits():
    file, module, body = opened("define i32 @main() { %r = add i32 0, 0\n ret i32 %r }")
    old, ret = body
    enter = old.split_block()
    leave = ret.split_block()
    loop, zero, builder = old.block, body.integer(0), Builder(old)
    i32 = module.types.integer(32)
    phi = builder.add("phi", type=i32, values=[zero, zero], blocks=[enter.block, loop])
    step = builder.add("binop", lhs=phi, rhs=body.integer(3), opcode=BinaryOp.ADD)
    phi["values"] = [zero, step]
    again = builder.add("cmp", lhs=step, rhs=body.integer(10), predicate=Predicate.ULT)
    leave.replace(Builder(leave).add("br", true=loop, false=ret.block, condition=again))
    old.replace(step)
    assert phi["blocks"] == [enter.block, loop]
    assert status(file) == 12


def test_types_follow_a_replaced_operand_also_through_a_forward_reference():
    file, _, body = opened(
        """define i8 @f(ptr %p) {
        br label %b
        a: %last = getelementptr i8, ptr %first, i64 1
           %byte = load i8, ptr %last
           ret i8 %byte
        b: %first = getelementptr i8, ptr %p, i64 1
           br label %a }"""
    )
    pointer, entry = body.arguments[0], next(iter(body))
    pointer.replace_uses(Builder(entry).pointer_cast(pointer, pointer.type.in_space(4)))
    assert [gep.type.space for gep in body.instructions("getelementptr")] == [4, 4]
    assert "%byte = load i8, ptr addrspace(4) %last" in lines(file)


@pytest.mark.parametrize("version", [14, 22])
def test_a_signature_changes_with_its_body_its_calls_and_its_address(version):
    pointer = "i32 (i32, i32)*" if version < 15 else "ptr"
    file, module, body = opened(
        f"""@address = global {pointer} @f
        define i32 @f(i32 %n, i32 %unused) {{ %r = mul i32 %n, 2\n ret i32 %r }}
        define i32 @main() {{ %r = call i32 @f(i32 21, i32 0)\n ret i32 %r }}""",
        version,
    )
    types, function = module.types, body.function
    i32, i64 = types.integer(32), types.integer(64)
    wide, (multiply, _) = body.arguments[0], body
    narrow = Builder(multiply).cast(Cast.TRUNC, wide, i32)
    wide.replace_uses(narrow)
    (call,) = module.set_signature(function, types.function(i32, i64))
    call.replace(Builder(call).call(function, call.body.integer(20, 64)))
    data = file.write()
    llvm.verify(data, version)
    assert "define i32 @f(i64 %n)" in llvm.dis(data, version)
    assert attempt(tool("lli", 22), stdin=data).returncode == 40


@pytest.mark.parametrize("version", [14, 22])
def test_a_global_moves_and_its_users_keep_their_type(version):
    pointer = "i32*" if version < 15 else "ptr"
    file, module, _ = opened(
        f"""@g = global i32 5
        @p = global {pointer} @g
        @a = alias i32, {pointer} @g
        define i32 @f() {{ %v = load i32, {pointer} @g\n ret i32 %v }}
        !n = !{{!0}}\n!0 = !{{{pointer} @g}}""",
        version,
    )
    module.move_global(named(module, "g"), 1)
    data = file.write()
    llvm.verify(data, version)
    text = llvm.dis(data, version)
    assert "@g = addrspace(1) global i32 5" in text
    assert text.count("addrspacecast") == 3
    assert re.search(r"!\{.* addrspace\(1\)\*? @g\}", text)


def test_instructions_take_the_shapes_of_llvm_3_2():
    path = next(p for p in real_inputs("opencl-cts-spir") if p.read_bytes().startswith(b"BC"))
    file = BitcodeFile(path.read_bytes())
    module = file.modules[0]
    body, i32 = module.bodies[module.bodies.functions[0]], module.types.integer(32)
    builder = Builder(next(iter(body)))
    slot = builder.add("alloca", type=i32)
    at = builder.add("getelementptr", source_type=i32, pointer=slot, indices=[body.integer(0)])
    builder.add("store", pointer=at, value=body.integer(77))
    sink = module.symbols.declare("sink", module.types.function(module.types.void(), i32))
    builder.call(sink, builder.add("load", pointer=at, type=i32))
    data = file.write()
    assert not {43, 44} & {code for code in (43, 44) if records(data, BlockId.FUNCTION, code)}
    assert "call void @sink(i32 77)" in llvm.dis(llvm.opt(data, 22, "-passes=sroa"), 22)


def test_questions_are_no_edits():
    data = frozen("llvm-14/classes")
    file = BitcodeFile(data)
    module = file.modules[0]
    module.types.pointer(module.types.integer(77), 9)
    types = {symbol.type for symbol in module.symbols} | {i.type for b in module.bodies for i in b}
    assert len(types) > 5
    assert file.write() is data


def test_a_type_that_was_only_asked_for_is_not_written():
    file, module, body = opened("define void @f() { ret void }")
    module.types.integer(77)
    Builder(next(iter(body))).add("alloca", type=module.types.integer(55))
    widths = {record.ops[0] for record in records(file.write(), BlockId.TYPE, TypeCode.INTEGER)}
    assert widths == {32, 55}


def test_types_that_an_edit_left_unused_are_not_written():
    """LLVM 15 rejects a target type in the table, be it used or not."""
    file, module, body = opened(
        """%only = type { target("a"), i24 }
        %kept = type { i48 }
        declare void @old(%only)
        define void @f(ptr byval(%kept) %p) {
          %gone = alloca %only
          store %only zeroinitializer, ptr %p
          call void @old(%only poison)
          ret void
        }
        define i16 @untouched(i16 %n) { %m = add i16 %n, 5\n ret i16 %m }""".replace(
            'target("a")', 'target("spirv.Event")'
        ),
        16,
    )
    for instruction in body.instructions("alloca", "store", "call"):
        instruction.erase()
    module.symbols.erase(named(module, "old"))
    data = file.write()
    widths = {record.ops[0] for record in records(data, BlockId.TYPE, TypeCode.INTEGER)}
    assert 24 not in widths
    text = llvm.dis(llvm.opt(data, 15, "-passes=verify"), 15)
    assert "%kept = type { i48 }" in text
    assert "define void @f(ptr byval(%kept) %p)" in text
    assert "%m = add i16 %n, 5" in text
    assert "@old" not in text


def test_attributes_that_an_edit_left_unused_are_not_written():
    file, module, _ = opened(
        """define void @f() "a" { ret void }
        define void @g() "b" { ret void }
        define void @h() "shared" { ret void }
        define void @calls() { call void @h() "shared"\n call void @h() "last"\n ret void }"""
    )
    for name, key in (("f", "a"), ("g", "b"), ("h", "shared")):
        function = named(module, name)
        for value in range(3):
            function.attributes = function.attributes.set(FUNCTION, "passing", str(value))
        function.attributes = function.attributes.remove(FUNCTION, key).remove(FUNCTION, "passing")
    data = file.write()
    assert len(records(data, BlockId.PARAMATTR_GROUP, GroupCode.ENTRY)) == 2
    text = llvm.dis(data, 22)
    assert re.findall(r"call void @h\(\) #(\d)", text) == ["0", "1"]
    assert re.findall(r'attributes #\d = \{ "(\w+)" \}', text) == ["shared", "last"]


def test_functions_that_got_the_same_attributes_can_part_again():
    file, module, _ = opened("define void @f() { ret void }\ndefine void @g() { ret void }")
    f, g = module.symbols.functions
    f.attributes = g.attributes = f.attributes.set(FUNCTION, "both")
    f.attributes = f.attributes.set(FUNCTION, "one", "é")
    text = llvm.dis(file.write(), 22)
    assert re.findall(r"#\d = \{ (.*) \}", text) == ['"both" "one"="\\C3\\A9"', '"both"']


def test_a_module_that_an_edit_broke_is_refused():
    for cause, edit in {
        "erased, but is still used": lambda module, body: body.instructions("load")[0].erase(),
        "still used": lambda module, _: module.symbols.erase(named(module, "g")),
        "no terminator": lambda _, body: body.instructions("ret")[0].erase(),
        "follows the terminator": lambda _, body: Builder(next(iter(body))).add("unreachable"),
    }.items():
        file, module, body = opened(ANNOTATED)
        edit(module, body)
        with pytest.raises(Refusal, match=cause):
            file.write()


def test_a_body_that_ends_without_a_terminator_is_damage():
    def drop_returns(blocks):
        for block in (block for block in blocks if block.id == BlockId.FUNCTION):
            block.items.remove(block.by_code()[FuncCode.INST_RET][-1])

    source = "define i32 @f(i32 %n) { %m = add i32 %n, 1 ret i32 %m }"
    (module,) = BitcodeFile(reencode(llvm.assemble(source, 22), drop_returns)).modules
    with pytest.raises(FormatError, match="a block has no terminator"):
        next(iter(module.bodies))


def test_a_rules_mistakes_are_named():
    _, module, body = opened(f"{ANNOTATED}\ndefine void @other(i32 %n) {{ ret void }}")
    load, (stranger,) = next(iter(body)), module.bodies[named(module, "other")].arguments
    builder = Builder(load, after=True)
    for cause, mistake in {
        "is no opcode": lambda: body.instructions("add"),
        "needs the field 'rhs'": lambda: builder.add("binop", lhs=load, opcode=0),
        "has no binop with the fields": lambda: builder.add("binop", left=load),
        "do not fit": lambda: builder.call(named(module, "g")),
        "cannot be": lambda: builder.call(named(module, "g"), stranger),
        "outside it": lambda: module.metadata.node(load),
    }.items():
        with pytest.raises(ValueError, match=cause):
            mistake()


@pytest.mark.parametrize("version", [7, 14, 22])
def test_a_function_and_a_variable_can_be_added(version):
    text = "@v = constant i32 7\ndeclare void @gone()\ndefine i32 @f(i32 %x) { ret i32 %x }"
    file, module, body = opened(text, version)
    module.symbols.erase(named(module, "gone"))
    module.symbols.copy(named(module, "v"), module.symbols.free_name("v"))
    added = module.define("g", body.function.value_type)
    (end,) = added
    builder = Builder(end)
    builder.add("ret", value=builder.call(body.function, *added.arguments))
    end.erase()
    data = file.write()
    llvm.verify(data, version)
    text = llvm.dis(data, version)
    assert "@v.1 = constant i32 7" in text
    assert re.search(r"define i32 @g\(.*\n  %2 = call i32 @f\(i32 %0\)\n  ret i32 %2", text)


def test_types_that_a_move_makes_equal_become_one():
    text = """%s = type { i8 addrspace(1)*, %s addrspace(2)*, %s addrspace(1)* }
    declare void @g(i8 addrspace(1)*, %s)
    define void @f(i8 addrspace(2)* %p, %s %s) { ret void }"""
    file, module, body = opened(text, 14)
    module.types.move_spaces({2: 1})
    module.types.merge_equal()
    Builder(next(iter(body))).call(named(module, "g"), *body.arguments)
    data = file.write()
    llvm.verify(data, 14)
    assert "%s = type { i8 addrspace(1)*, %s addrspace(1)*, %s addrspace(1)* }" in llvm.dis(
        data, 14
    )
    again = BitcodeFile(data).modules[0]
    assert named(again, "f").value_type is named(again, "g").value_type


@pytest.mark.parametrize("version", [7, 22])
def test_a_function_takes_attachments_of_new_kinds(version):
    file = BitcodeFile(
        llvm.assemble("define void @f() {\n ret void, !old !0\n}\n!0 = !{}", version)
    )
    module = file.modules[0]
    body = module.bodies[module.symbols.functions[0]]
    body.attach("first", module.metadata.node(1))
    body.attach("second", module.metadata.node("two"))
    assert body.attached("second").operands == ["two"]
    assert body.attached("old") is None
    module.set_triple("spir64")
    text = llvm.dis(file.write(), version)
    assert "@f() !first !0 !second !1 {\n  ret void, !old !2" in text
    assert '!0 = !{i32 1}\n!1 = !{!"two"}' in text
    assert 'triple = "spir64"' in text


@pytest.mark.parametrize("version", [14, 22])
def test_types_with_names_are_added_once(version):
    file = BitcodeFile(llvm.assemble("declare i32 @f()", version))
    module = file.modules[0]
    types, void = module.types, module.types.void()
    if version == 14:
        made = [types.pointer(types.opaque(name), 1) for name in "aba"]
        wanted = "@g(%a addrspace(1)*, %b addrspace(1)*, %a addrspace(1)*)"
    else:
        made = [types.target(name, [void], [3]) for name in "aba"]
        wanted = '@g(target("a", void, 3), target("b", void, 3), target("a", void, 3))'
    module.symbols.declare("g", types.function(void, *made))
    assert wanted in llvm.dis(file.write(), version)


@pytest.mark.parametrize("version", [14, 19])
def test_an_erased_alias_gives_its_users_to_what_it_names(version):
    text = """
        @pair = global [2 x i32] [i32 1, i32 2]
        @second = alias i32, getelementptr ([2 x i32], [2 x i32]* @pair, i32 0, i32 1)
        @again = alias i32, i32* @second
        @kept = alias i32, i32* @again
        @holder = global i32* @again
        @other = alias void (), void ()* @f
        define void @f() {
          store i32 3, i32* @again
          call void @other()
          ret void
        }
        !named = !{!0}
        !0 = !{void ()* @other}
    """
    file = BitcodeFile(llvm.assemble(text, version))
    module = file.modules[0]
    module.erase_aliases([alias for alias in module.symbols.aliases if alias.name != "kept"])
    llvm.verify(data := file.write(), version)
    after = llvm.dis(data, version)
    assert not re.search("@(second|again|other)", after)
    assert after.count("@pair, i32 0, i32 1)") == 3
    assert "call void @f()" in after
    assert re.search(r"!0 = !\{.* @f\}", after)


@pytest.mark.parametrize("seed", range(5))
def test_users_stay_right_through_many_edits(seed):
    """After a few questions they come from lists, which each edit has to keep up to date."""
    rng = random.Random(seed)
    text = "define i32 @f(i32 %a, i32 %b) {\n%c = add i32 %a, %b\nret i32 %c\n}"
    file, _, body = opened(text)
    ret, values = body.blocks[0].terminator, [*body.arguments, body.first]
    for _ in range(300):
        at = rng.randrange(2, len(values))
        one, earlier = values[at], rng.choice(values[:at])
        edit = rng.randrange(5)
        if edit < 2:
            values.append(Builder(ret).add("binop", lhs=one, rhs=earlier, opcode=BinaryOp.XOR))
        elif edit == 2:
            one[rng.choice(["lhs", "rhs"])] = earlier
        else:
            one.replace_uses(earlier)
            if edit == 4 and at > 2:
                values.pop(at).erase()
        asked = rng.choice(values)
        assert set(asked.users) == {each for each in body if asked in each.operands}
        assert asked.mentions - sum(each.operands.count(asked) for each in body) in (0, 1)
    assert len(lines(file)) == len(values) - 1


@pytest.mark.parametrize("version", VERSIONS)
def test_a_moved_instruction_keeps_its_name_location_and_attachments(version):
    file, _, body = opened(ANNOTATED, version)
    before = lines(opened(ANNOTATED, version)[0], version)
    first, spare, *_ = body
    spare["lhs"] = body.integer(1)
    body.edit().move(spare.handle, first.handle)
    assert lines(file, version) == [before[1].replace("%first", "1"), before[0], *before[2:]]


def test_an_address_is_taken_through_any_depth_of_constants():
    text = """
        @held = global { [1 x i64] } { [1 x i64] [i64 ptrtoint (ptr @in_variable to i64)] }
        @other = alias void (), ptr @in_alias
        @llvm.used = appending global [1 x ptr] [ptr @only_listed]
        define void @f(ptr %p) {
          call void @only_called()
          store ptr getelementptr (i8, ptr @other, i64 1), ptr %p
          ret void
        }
        define void @in_alias() { ret void }
        declare void @in_variable()
        declare void @only_called()
        declare void @only_listed()"""
    _, module, _ = opened(text)
    taken = module.address_taken(module.symbols.functions)
    assert {function.name for function in taken} == {"in_variable", "in_alias"}


@pytest.mark.parametrize("searches", [0, 40], ids=["scanned", "listed"])
def test_an_operand_that_gets_its_value_back_is_one_use(searches):
    _, _, body = opened("define i32 @f(i32 %a, i32 %b) { %s = add i32 %a, 1\nret i32 %s }")
    (a, b), add = body.arguments, body.first
    assert all(a.users == [add] for _ in range(searches))
    for value in (b, a, b, a):
        add["lhs"] = value
    # Its name mentions each too.
    assert [value.mentions for value in (a, b, a)] == [2, 1, 2]
    assert add["lhs"] is a


def test_edges_that_lead_back_or_twice_are_found():
    _, _, body = opened("""
    define void @f(i1 %c, i32 %n) {
      br i1 %c, label %one, label %two
    one:
      br i1 %c, label %one, label %two
    two:
      switch i32 %n, label %one [i32 1, label %end  i32 2, label %two  i32 3, label %end]
    end:
      ret void
    }""")
    editor = body.editor
    assert (editor.edges_back(to_itself=False), editor.edges_back(to_itself=True)) == (1, 3)
    assert [body.instruction(handle).opcode for handle in editor.with_double_edges()] == ["switch"]


def test_a_type_is_found_whichever_kind_was_asked_for_first():
    _, module, _ = opened("define void @f([3 x i8], <2 x i7>, {i8}, ptr addrspace(3)) { ret void }")
    types = module.types
    own = [types[id] for id in range(len(types.table))]
    widths = [types.integer(width) for width in range(1, 300)]
    assert all(types.get(type.code, *types.table.operands(type.id)) is type for type in own)
    assert [types.integer(width) for width in range(1, 300)] == widths
