from collections.abc import Iterator

from formats.ir import FUNCTION, AttrKind, Block, Call, Function, Instruction, Module
from formats.ir.body.edits import TYPE_OF, Edit
from formats.ir.schema import BlockId, FuncCode, ModuleCode, TypeCode
from formats.ir.schema.fields import equals
from rules import Findings, Options, change, rule
from rules.downgrade.attributes import hint_since
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import DETAILS, going_down
from rules.downgrade.reshaping import Lack, reshapes

_CONVENTION_BITS = 0x3FF
_CLAIMS = ("objc_claimAutoreleasedReturnValue", "objc.claimAutoreleasedReturnValue")
# The calling conventions from LLVM 8 on: the first and last number, their names, and the release.
_CONVENTIONS = [
    (18, 19, "tailcc or cfguard_checkcc", 10),
    (20, 20, "swifttailcc", 13),
    (21, 21, "preserve_nonecc", 19),
    (97, 97, "aarch64_vector_pcs", 8),
    (98, 99, "aarch64_sve_vector_pcs, or Emscripten's for invoke", 10),
    (100, 100, "amdgpu_gfx", 12),
    (101, 101, "m68k_intrcc", 13),
    (102, 103, "of AArch64's SME routines", 16),
    (104, 105, "amdgpu_cs_chain", 17),
    (106, 109, "m68k_rtdcc, graalcc or an ARM64EC thunk's", 18),
    (110, 111, "riscv_vector_cc, or of an SME routine", 19),
    (112, 123, "riscv_vls_cc", 21),
    (124, 127, "amdgpu_gfx_whole_wave, or one of CHERIoT's", 22),
]
_OUTPUTS_SINCE, _LABEL_CONSTRAINTS_SINCE, _OUTPUTS_AFTER_JUMPS_SINCE = 11, 15, 17
_BUNDLES = {
    "cfguardtarget": 10,
    **dict.fromkeys(("preallocated", "gc-live"), 11),
    "clang.arc.attachedcall": 14,
    "ptrauth": 15,
    "kcfi": 16,
    "convergencectrl": 17,
    "deactivation-symbol": 22,
}
# LLVM 11 and 12 have bundles on `llvm.assume`, but reject some tags and a third operand.
_ASSUMED_BUNDLES_SINCE = 13
_LOOSER_BUNDLES_SINCE = 21


@reshapes("downgrade-instructions")
def instructions(module: Module, release: int) -> Iterator[Lack]:
    """Finds the calling conventions and the forms of instruction that the target lacks.

    Refused for `--target llvm-18`:

        define preserve_nonecc i32 @f(i32 %a)
        %v = load atomic <2 x ptr>, ptr %p monotonic, align 16

    An older reader loads an unknown convention as a number, and compiles it as that of C. Before
    LLVM 17, the outputs of `asm goto` may not be used after it has jumped. Before 15 its
    labels are operands, so a later one is refused.
    """
    if release < _OUTPUTS_AFTER_JUMPS_SINCE:
        for jump in module.bodies.instructions("callbr"):
            if release < _LABEL_CONSTRAINTS_SINCE <= module.format:
                obstruct(module, "instruction", "callbr", jump.function, _LABEL_CONSTRAINTS_SINCE)
            elif jump.has_result and release < _OUTPUTS_SINCE:
                what = "callbr with a result"
                obstruct(module, "instruction", what, jump.function, _OUTPUTS_SINCE)
            if jump.has_result and _is_used_after_jumping(jump):
                what = "callbr whose result is used after it jumps"
                obstruct(module, "instruction", what, jump.function, _OUTPUTS_AFTER_JUMPS_SINCE)
    for first, last, name, since in _CONVENTIONS:
        for shape, field, shift in (
            (ModuleCode.FUNCTION, "calling_conv", 0),
            (FuncCode.INST_CALL, "flags", 1),
            (FuncCode.INST_INVOKE, "flags", 0),
        ):
            if release < since:
                when = (field, _CONVENTION_BITS << shift, first << shift, last << shift)
                yield Lack(Edit(shape, "find", when=when), "calling convention", name, since)
    for shape, subject in ((FuncCode.INST_LOADATOMIC, ""), (FuncCode.INST_STOREATOMIC, "value")):
        if release < 22:
            edit = Edit(shape, "find", when=equals(TYPE_OF + subject, TypeCode.VECTOR))
            yield Lack(edit, "instruction", f"atomic {shape.opcode} of a vector", 22)


def _is_used_after_jumping(jump: Instruction) -> bool:
    own, waiting = jump.block, list(jump["blocks"])
    reached: set[Block] = set()
    while waiting:
        if (block := waiting.pop()) not in reached and block is not own:
            reached.add(block)
            *_, last = block
            waiting += last.successors
    for user in jump.users:
        if user.opcode != "phi":
            places = [user.block]
        else:
            # A phi uses its value on the edge from the block that it names.
            edges = zip(user["values"], user["blocks"], strict=True)
            places = [block for value, block in edges if value is jump]
            if own in places and user.block is not jump["default"]:
                return True
        if not reached.isdisjoint(places):
            return True
    return False


@rule("downgrade-bundles", order=DETAILS)
def bundles(module: Module, options: Options) -> Findings:
    """Drops the assumptions whose operand bundles the target rejects.

    Before:

        call void @llvm.assume(i1 true) [ "separate_storage"(ptr %a, ptr %b) ]

    After `--target llvm-15`, the call is gone. So is one that assumes a size that is no constant,
    and before LLVM 13 any with a bundle. A bundle that changes the code, such as `"kcfi"`, is
    refused. Before 21, so are `"convergencectrl"` on a call that is not convergent, and an attached
    call to `objc_claimAutoreleasedReturnValue`.
    """
    release, block = going_down(module, options), module.find_block(BlockId.OPERAND_BUNDLE_TAGS)
    if release is None or block is None:
        return
    tags, bodies, count = [record.text() for record in block.records], module.bodies, 0
    for body in bodies.with_records([FuncCode.OPERAND_BUNDLE]):
        rejected: dict[Call, None] = {}
        for handle, record in body.records(BlockId.FUNCTION, [FuncCode.OPERAND_BUNDLE]):
            call, operands = body.user(handle), body.editor.operands(handle)
            if not isinstance(call, Call) or not operands or record.get(0) >= len(tags):
                continue
            tag = tags[record.get(0)]
            if call.callee and call.callee.name == "llvm.assume":
                values = [body.read(kind, number) for _, kind, number in operands[1:]]
                sizes = values[1:] if tag.startswith("dereferenceable") else []
                variable = release < 21 and any(getattr(v, "integer", None) is None for v in sizes)
                since = 17 if tag == "separate_storage" else _ASSUMED_BUNDLES_SINCE
                if variable or release < max(since, hint_since(tag)):
                    rejected[call] = None
            elif release < _BUNDLES.get(tag, 0):
                obstruct(module, "operand bundle", f'"{tag}"', body.function, _BUNDLES[tag])
            elif release < _LOOSER_BUNDLES_SINCE and (why := _why_too_loose(tag, call, operands)):
                obstruct(
                    module, "operand bundle", f'"{tag}" {why}', body.function, _LOOSER_BUNDLES_SINCE
                )
            elif release < 20 and any(kind == "relative_metadata" for _, kind, _ in operands):
                obstruct(module, "operand bundle", f'"{tag}" with metadata', body.function, 20)
        for call in rejected:
            call.erase()
        count += len(rejected)
    if count:
        yield change(None, f"assumptions with newer bundles ({count})", "llvm.assume", None)


def _why_too_loose(tag: str, call: Call, operands: list[tuple[str, str, int]]) -> str | None:
    if tag == "convergencectrl":
        users: list[Call | Function] = [call, *filter(None, [call.callee])]
        if not any(user.attributes.get(FUNCTION, AttrKind.CONVERGENT) for user in users):
            return "on a call that is not convergent"
    elif tag == "clang.arc.attachedcall":
        for function in (call.body.read(kind, number) for _, kind, number in operands[1:]):
            if isinstance(function, Function) and function.name.endswith(_CLAIMS):
                return f"with {function}"
    return None
