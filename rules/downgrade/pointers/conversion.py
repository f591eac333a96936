from collections.abc import Iterator

from formats.ir import AttrKind, Constant, CstCode, Function, Global, Module, Type, Value, Variable
from formats.ir.schema import TypeCode
from rules import Findings, Options, Refusal, change, rule
from rules.downgrade.intrinsics.declared import declared, proper_name
from rules.downgrade.obstacles import obstacles
from rules.downgrade.pointers import attributes, builtins, handles, intrinsics
from rules.downgrade.promise import POINTERS, POINTERS_RULE, becomes_typed
from rules.finding import UNTIL_WRITTEN
from rules.spir.detect import is_spir

_CONSTRUCTORS = ("llvm.global_ctors", "llvm.global_dtors")


@rule(POINTERS_RULE, order=POINTERS)
def pointers(module: Module, options: Options) -> Findings:
    """Gives opaque pointers a pointee, for readers before LLVM 15.

    Before:

        define float @second(ptr %p) {
          %at = getelementptr float, ptr %p, i64 1
          %v = load float, ptr %at

    After `--target llvm-14`:

        define float @second(i8* %p) {
          %1 = bitcast i8* %p to float*
          %at = getelementptr float, float* %1, i64 1
          %v = load float, float* %at

    A pointer in a signature or in a struct becomes `i8*`. So modules that are migrated apart agree,
    and a linker casts where an old library has another pointee. The exceptions are those that every
    module that declares the function knows too:

    | pointer | points to |
    | --- | --- |
    | with `byval(T)`, `sret(T)` or their kin | `T` |
    | of an intrinsic | what the target's own definition says |
    | of an overloaded C function in SPIR, such as an OpenCL builtin | what its mangled name says |
    | an OpenCL handle, such as `target("spirv.Sampler")` | `%opencl.sampler_t` and its kin |

    Inside a function, a value gets the type that its users need, or else one cast for each type.
    Refused are a statepoint that passes a pointer, and an intrinsic that returns a typed one
    in a struct.
    """
    if not options.target or not becomes_typed(module, options):
        return
    intrinsics.obstruct_untyped(module, options.target.llvm)
    if obstacles(module):
        return
    from formats.ir.body.typed_pointers import TypedPointers

    types, release = module.types, options.target.llvm
    found = handles.handles(module)
    named = _declare_for_each_elementtype(module)
    module.retyped()
    module.symbols_changed = True
    types.table.default_pointee = types.integer(8).id
    for id, (name, space) in found.items():
        yield change(None, "type", f'target("{types.target_names[id]}")', f"%opencl.{name}*")
        types.make_pointer(id, space, handles.struct(module, name))

    lists = module.attributes.lists_with(attributes.KINDS, on_parameters=True)
    by_list = {id: attributes.pointees(module, id) for id in lists}
    for function, pointees in _pointees(module, release, by_list):
        named[function] = pointees | named.get(function, {})
    former = _set_signatures(module, named)
    renamed = _rename_intrinsics(module, release)
    for symbol in module.symbols.with_names(_CONSTRUCTORS):
        if isinstance(symbol, Variable):
            _type_constructors(module, symbol)

    ids = {id: {at - 1: type.id for at, type in by_list[id].items()} for id in lists}
    conversion = TypedPointers(module.bodies, former, ids)
    module.bodies.add_pass(conversion)
    yield UNTIL_WRITTEN
    yield change(None, "pointers", "opaque", f"typed, with {conversion.casts.count} cast(s)")
    if renamed:
        yield change(None, f"pointees in the names of intrinsics ({renamed})", ".p0", ".p0i8")


def _pointees(
    module: Module, release: int, by_list: dict[int, dict[int, Type]]
) -> Iterator[tuple[Function, dict[int, Type]]]:
    """The first to name a place's pointee wins."""
    for function in module.symbols.functions_with(attributes.KINDS, on_parameters=True):
        yield function, by_list[function.attribute_list]
    for function in declared(module):
        yield function, intrinsics.pointees(function, release)
    if is_spir(module):
        yield from builtins.pointees(module)


def _declare_for_each_elementtype(module: Module) -> dict[Function, dict[int, Type]]:
    """An intrinsic can only be called with its own type, so it needs one for each pointee."""
    made: dict[object, Function] = {}
    symbols, named = module.symbols, {}
    for call in module.bodies.calls_with(AttrKind.ELEMENTTYPE):
        if isinstance(callee := call["callee"], Function) and callee.name.startswith("llvm."):
            pointees = attributes.pointees(module, call.body.editor.record(call.handle).get(0))
            if all(type.width == 8 for type in pointees.values()):
                continue
            key = (callee, *sorted(pointees.items(), key=lambda item: item[0]))
            if key not in made:
                made[key] = symbols.declare(symbols.free_name(callee.name), callee.value_type)
                made[key].attributes = callee.attributes
                named[made[key]] = pointees
            call.redirect(made[key])
    return named


def _set_signatures(module: Module, named: dict[Function, dict[int, Type]]) -> dict[int, int]:
    """Returns the type that each changed function or alias had, by its id."""
    former: dict[int, int] = {}
    typed: dict[object, Type] = {}
    for function, pointees in named.items():
        old = function.value_type
        if (key := (old, *pointees.items())) not in typed:
            typed[key] = _with_pointees(module, old, pointees)
        if typed[key] is not old:
            former[function.id], function.value_type = old.id, typed[key]
    for alias in module.symbols.aliases:
        target = alias.target
        if isinstance(target, Global) and former.get(target.id) == alias.value_type.id:
            former[alias.id], alias.value_type = alias.value_type.id, target.value_type
    return former


def _with_pointees(module: Module, signature: Type, pointees: dict[int, Type]) -> Type:
    parts = signature.parts
    for place, pointee in pointees.items():
        if place < len(parts) and parts[place].scalar.code == TypeCode.OPAQUE_POINTER:
            parts[place] = module.types.typed_pointer(pointee, parts[place])
    return signature.with_parts(parts)


def _rename_intrinsics(module: Module, release: int) -> int:
    names = {function: proper_name(function, release) for function in declared(module)}
    changed: dict[Global, str] = {f: name for f, name in names.items() if name and name != f.name}
    module.symbols.rename(changed)
    return len(changed)


def _type_constructors(module: Module, array: Variable) -> None:
    """The second field of each entry has to point to a `void ()`."""
    types, constants, old = module.types, module.constants, array.value_type
    fields = old.parts[0].parts if old.length is not None else []
    value = array.initializer
    if len(fields) < 2 or fields[1].space is None:
        raise Refusal(f"{array} is no array of constructors")
    fields[1] = types.typed_pointer(types.function(types.void()), fields[1])
    entry = old.parts[0].with_parts(fields)
    array.value_type = old.with_parts([entry])

    def retyped(constant: Value, type: Type) -> Constant:
        if not isinstance(constant, Constant):
            raise Refusal(f"{array} is no array of constructors")
        ops = constant.record.ops
        if type is not entry and constant.record.code == CstCode.AGGREGATE:
            ops = [retyped(element, entry).id for element in constant.operands]
        return constants.get(type, constant.record.code, *ops)

    if value:
        array.initializer = retyped(value, array.value_type)
