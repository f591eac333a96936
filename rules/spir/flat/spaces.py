"""Takes flat code to `private-zero`: its pointers become generic, and its allocas stay private.

What other modules see depends on types alone, so modules that are migrated apart still agree.
"""

from formats.ir import (
    Alias,
    AttrKind,
    Builder,
    CallingConv,
    Cast,
    CstCode,
    Function,
    Global,
    Linkage,
    Module,
    Type,
    Value,
    strip_aliases,
)
from formats.ir.body import debug_info
from formats.ir.schema import TypeCode
from formats.ir.schema.fields import EXPLICIT_TYPES_LLVM
from formats.ir.tables.type_layout import PointerPart
from rules import Findings, Options, Refusal, change
from rules.maps import CONSTANT, GENERIC, GLOBAL, PRIVATE, PRIVATE_ZERO, AddressMap
from rules.spir import inline_asm
from rules.spir.arrays import USED, Arrays, is_llvm_array
from rules.spir.flat import intrinsics, parameters, printf, variables
from rules.spir.flat.constants import cast_last, set_cast
from rules.spir.flat.names import FlatNames
from rules.spir.flat.pointers import (
    LIFETIME,
    first_other,
    is_call_to,
    is_cast,
    space_of,
    uses,
)
from rules.spir.flat.repairs import drop_excluded_spaces, repair
from rules.spir.legality import (
    illegal_casts,
    illegal_pairs,
    is_handle,
    kernel_pointers,
    variables_in,
)
from rules.spir.move import MANGLED_NAMES, Move

_FLAT = 0
# Flat code has no number for its private memory, so it gets one that no type can have.
_FLAT_MAP = AddressMap(((PRIVATE, 1 << 24), (GENERIC, _FLAT)))
_WITHOUT_CONSTANT = AddressMap(((CONSTANT, GLOBAL),))
# OpenCL's handles in the private and the constant space, as they are in mangled names.
_HANDLES = ("9ocl_event", "11ocl_sampler", "12ocl_clkevent", "9ocl_queue", "13ocl_reserveid")


def name_spaces(module: Module, options: Options) -> Findings:
    _check(module)
    for_spirv = bool(options.target and options.target.spirv)
    merges = _shares_or_casts_constant(module)
    move = Move(_FLAT_MAP, _WITHOUT_CONSTANT if merges else PRIVATE_ZERO)
    names = FlatNames(module, move) if options.runs(MANGLED_NAMES) else None
    yield from _keep_widths(module, merges)
    yield from _move_types(module, move)
    yield from _cast_allocas(module)
    _drop_idle_casts(module)
    cast_last(module)
    yield from _call_functions_directly(module)
    yield from intrinsics.move(module, move, for_spirv)
    yield from parameters.by_value_to_private(module)
    yield from names.rename() if names else ()
    count = debug_info.move_spaces(module.bodies, move.numbers, expressions=False)
    # Without a space, the translator writes a storage class that does not exist.
    if count := count + (debug_info.state_space(module.bodies, GENERIC) if for_spirv else 0):
        yield change(None, f"address spaces in debug info ({count})", "flat", "generic")
    yield from drop_excluded_spaces(module)
    yield from printf.make_strings_constant(module)
    yield from repair(module, is_flat=True)


def refuse_flat_parts(module: Module) -> None:
    """In a module whose marker says that it is flat no more."""
    signs = [f"{variable} is private" for variable in variables_in(module, [PRIVATE])[:1]]
    signs += (f"{kernel} takes private memory" for kernel, _ in kernel_pointers(module, [PRIVATE]))
    for call in module.bodies.calls(module.symbols.definitions()):
        pairs = zip(call["arguments"], call.callee.parameters if call.callee else (), strict=False)
        if any({given.type.space, taken.space} == {PRIVATE, GENERIC} for given, taken in pairs):
            signs.append(f"{call.caller} and {call.callee} disagree on a pointer")
    for sign in signs[:1]:
        raise Refusal(
            f"part of the module is flat no more, but {sign}: migrate each before linking them"
        )


def _check(module: Module) -> None:
    if module.format < EXPLICIT_TYPES_LLVM:
        raise Refusal("--from-map flat needs bitcode from LLVM 3.7 or later")
    if module.attributes.lists_with([AttrKind.SWIFT_ERROR]):
        raise Refusal("--from-map flat has to cast allocas, which swifterror forbids")
    if module.types.typed_pointers or module.types.target_names:
        return
    for function in module.symbols.with_prefix("_Z"):
        if any(handle in function.name for handle in _HANDLES):
            raise Refusal(
                f"{function} takes an OpenCL handle, which an opaque pointer does not tell from "
                f"a flat one: this is OpenCL, and no flat code"
            )


def _shares_or_casts_constant(module: Module) -> bool:
    """Whether constant memory has to become global, since no generic pointer can point to it.

    One module cannot tell whether another casts a pointer that they share.
    """
    if CONSTANT not in module.types.spaces() and all(s.space != CONSTANT for s in module.symbols):
        return False
    holding = _holding_constant(module)
    for symbol in module.symbols:
        is_kernel = isinstance(symbol, Function) and symbol.convention == CallingConv.SPIR_KERNEL
        is_shared = symbol.linkage not in Linkage.LOCAL and not symbol.name.startswith("llvm.")
        has_constant = symbol.space == CONSTANT or symbol.value_type.id in holding
        if has_constant and is_shared and not is_kernel and symbol.name != printf.NAME:
            return True
    if any(illegal_casts(module, frozenset(p for p in illegal_pairs() if CONSTANT in p))):
        return True
    return any(
        (access if access.opcode == "load" else access["value"]).type.id in holding
        and getattr(access["pointer"], "opcode", None) != "alloca"
        for access in module.bodies.instructions("load", "store")
    )


def _holding_constant(module: Module) -> set[int]:
    """The types that are pointers to constant memory, or are made of such."""
    types, table = module.types, module.types.table
    wholes: dict[int, list[int]] = {}
    for id in range(table.original):
        for part in table.operands(id)[slice(*table.part_range(id))]:
            wholes.setdefault(part, []).append(id)
    pointers = (types[id] for id in range(table.original))
    waiting = [type.id for type in pointers if type.space == CONSTANT and not is_handle(type)]
    found = set(waiting)
    while waiting:
        fresh = set(wholes.get(waiting.pop(), ())) - found
        found |= fresh
        waiting += fresh
    return found


def _keep_widths(module: Module, merges: bool) -> Findings:
    """Sizes and offsets are baked into the code, so a generic pointer is as wide as a flat one."""
    layout = module.layout
    width = layout.types.pointer
    if merges and width(CONSTANT) != width(GLOBAL):
        raise Refusal("constant pointers have to become global ones, which have another width")
    if width(GENERIC) != width(_FLAT):
        if GENERIC in module.types.spaces():
            raise Refusal(f"pointers in address spaces {_FLAT} and {GENERIC} differ in width")
        parts = ((part, PointerPart.parse(part)) for part in layout.parts)
        module.set_layout("-".join(part for part, p in parts if not p or p.space != GENERIC))
        yield change(None, "data layout", layout.string, module.layout.string)


def _move_types(module: Module, move: Move) -> Findings:
    types, arrays = module.types, Arrays(module)
    pointers = types.spaces()
    # The translator takes the lists of used symbols for variables like any other.
    old = {s: s.space for s in module.symbols if s.name in USED or not is_llvm_array(s)}
    handles = {id for id in types.table.with_code(TypeCode.POINTER) if is_handle(types[id])}
    types.move_spaces(move.numbers, but=handles)
    types.merge_equal()
    inline_asm.keep_in_zero(module)
    for space in sorted(pointers.keys() & move.numbers.keys()):
        what = f"address space of pointer types ({pointers[space]})"
        yield change(None, what, str(space), str(move(space)))

    # Functions stay where they are, and their addresses are cast.
    expected: dict[Global, Type] = {}
    data: dict[Global, int] = {}
    for symbol, space in old.items():
        is_code = isinstance(strip_aliases(symbol), Function) or (
            isinstance(symbol, Alias) and symbol.is_ifunc
        )
        if move(space) != space:
            expected[symbol] = symbol.type.in_space(move(space))
            data |= {} if is_code else {symbol: space}
    yield from variables.move(module, data, expected)
    arrays.restore()


def _drop_idle_casts(module: Module) -> None:
    """Two spaces that are now one have no addrspacecast between them."""
    bodies, constants = module.bodies, module.constants.with_code(CstCode.CE_CAST)
    for function in dict.fromkeys(f for f, old, new in bodies.address_space_casts() if old == new):
        constants += bodies[function].constants(CstCode.CE_CAST)
        for cast in bodies[function].instructions("cast"):
            if is_cast(cast, Cast.ADDRSPACECAST) and space_of(cast["source"]) == space_of(cast):
                cast["opcode"] = Cast.BITCAST
                if cast["source"].type is cast.type:
                    cast.replace_uses(cast["source"])
                    cast.erase()
    for constant in constants:
        opcode, source = constant.cast_source or (None, constant)
        if opcode == Cast.ADDRSPACECAST and space_of(source) == space_of(constant):
            set_cast(constant, Cast.BITCAST, source)


def _cast_allocas(module: Module) -> Findings:
    """Loads, stores, lifetime markers and debug info keep the alloca. One cast takes the rest."""
    count, builder, last = 0, None, None
    for alloca in module.bodies.instructions("alloca"):
        if last is None or last.body is not alloca.body:
            # Debug info states the type of an alloca, which has parted from its slot in the table.
            alloca.body.edit().refresh()
        # SPIR-V wants a function's variables first, so casts follow a whole run of allocas.
        if builder is None or last is None or last.next is not alloca:
            builder = Builder(first_other(alloca, "alloca"), located=False)
        last, cast = alloca, None
        for use in uses(alloca):
            if not use.is_address and not is_call_to(use.user, LIFETIME):
                type = alloca.type.in_space(GENERIC)
                cast = cast or builder.cast(Cast.ADDRSPACECAST, alloca, type)
                use.set(cast)
        count += cast is not None
    if count:
        yield change(None, f"addresses of allocas ({count})", "flat", "private, cast to generic")


def _call_functions_directly(module: Module) -> Findings:
    """A callee is in the functions' space, also where its address was held as a flat pointer."""
    count = 0
    for call in module.bodies.calls():
        callee: Value = call["callee"]
        if callee.type.space == GENERIC:
            count += 1
            known = call.callee
            type = callee.type.in_space(known.space if known else module.layout.program_space)
            call["callee"] = (
                module.constants.cast(callee.strip_casts(), type)
                if known
                else Builder(call).pointer_cast(callee, type)
            )
    if count:
        yield change(None, f"callees that are pointers ({count})", "flat", "the functions' space")
