"""A plugin that uses every name in the released docs/plugins.md, and logs what each gives."""

from formats.ir import (
    FUNCTION,
    RESULT,
    Attributes,
    AttrKind,
    Call,
    CallingConv,
    Constant,
    Function,
    Module,
    Node,
    parameter,
)
from rules import Findings, Options, Refusal, change, note, rule, warning


@rule(name="every-name", order=5)
def every_name(module: Module, options: Options) -> Findings:
    """Edits plugin.ll in every way that a plugin can."""
    if options.target is None:
        raise Refusal(cause="name a target")
    symbols, types, constants, metadata = (
        module.symbols,
        module.types,
        module.constants,
        module.metadata,
    )
    if metadata.named(name="log"):
        return
    facts = [options.target.name, options.target.llvm]
    facts += [module.triple, module.architecture, module.producer, module.llvm]
    for symbol in (*symbols.functions, *symbols.variables, *symbols.aliases):
        is_pointer = symbol.type is types.pointer(pointee=symbol.value_type, space=symbol.space)
        facts += [
            symbol.name,
            symbol.space,
            int(symbol.is_declaration),
            symbol.linkage,
            int(is_pointer),
        ]

    (old,), (table,), (hidden,) = map(symbols.named, ("old", "table", "hidden"))
    assert isinstance(old, Function)
    assert isinstance(old.attributes, Attributes)
    facts += [len(old.parameters), old.convention, *old.attributes.slots(key="mine")]
    facts += [old.attributes.get(slot=parameter(index=0), key="mine")]
    facts += [old.attributes.get(parameter(1), AttrKind.STACK_ALIGNMENT)]
    kinds = ("BY_VAL", "READ_NONE", "READ_ONLY", "STRUCT_RET", "WRITEONLY", "SPECULATABLE", "BYREF")
    facts += [getattr(AttrKind, kind) for kind in kinds]
    facts += [CallingConv.C, CallingConv.PTX_KERNEL, CallingConv.SPIR_KERNEL]
    (given,) = metadata.named("given")
    assert isinstance(given, Node)
    number, pair, word, nothing = given.operands
    assert isinstance(number, Constant)
    facts += [number.integer, *(operand.integer for operand in pair.operands), word, nothing]

    i32 = types.integer(width=32)
    new = symbols.declare(name="new", type=types.function(i32, *old.parameters))
    symbols.declare("idle", types.function(types.void()))
    new.attributes = old.attributes.remove(slot=parameter(0), key="mine")
    new.attributes = new.attributes.set(slot=RESULT, key="result", value="1").set(FUNCTION, "bare")
    new.convention = old.convention
    for call in module.bodies.calls(functions=[old]):
        assert isinstance(call, Call)
        facts += [call.caller.name, call.callee.name, call.convention]
        call.redirect(function=new)
        call.convention = new.convention
        call.attributes = call.attributes.set(FUNCTION, "redirected")
    table.linkage = hidden.linkage
    symbols.rename({table: "renamed"})

    elements = [constants.integer(number=5), constants.integer(6, width=32)]
    values = [
        constants.aggregate(type=table.value_type, elements=elements),
        constants.cast(value=table, type=types.pointer(i32, 0)),
    ]
    metadata.set_named(name="log", nodes=[metadata.node(*facts), metadata.node(given, *values)])
    yield change(symbol=old, what="callers", before="old", after="new", needs_llvm=22)
    yield warning(symbol="table", message="a doubt")
    yield note(message="advice")
