"""SPIR-V's translator takes an OpenCL builtin's meaning from the pointees of its arguments.

With `i8*`, `async_work_group_copy` of floats would copy bytes. The mangled name has the right ones.
Clang 15 and 16 write handles as plain pointers, so names and metadata have to tell those too.
"""

from collections.abc import Iterator

from formats.ir import AttrKind, CallingConv, Function, Module, Type, parameter
from formats.ir.schema import TypeCode
from formats.light import TYPE_CHECKING
from formats.mangling.interface import Parameter, Spaces
from formats.mangling.shapes import unnamed
from rules.downgrade.pointers.handles import space_of, struct
from rules.maps import GENERIC, GLOBAL
from rules.spir.detect import detect

if TYPE_CHECKING:
    from formats.mangling.reading import Type as Mangled

_WIDTHS = {
    **dict.fromkeys("st", 16),
    **dict.fromkeys("ij", 32),
    **dict.fromkeys("lmxy", 64),
    **dict.fromkeys("abch", 8),
}
_FLOATS = {"f": TypeCode.FLOAT, "d": TypeCode.DOUBLE, "Dh": TypeCode.HALF, "DF16_": TypeCode.HALF}
_HANDLES = {
    "ocl_sampler": "sampler_t",
    "ocl_event": "event_t",
    "ocl_clkevent": "clk_event_t",
    "ocl_queue": "queue_t",
    "ocl_reserveid": "reserve_id_t",
}
# A name does not say what its function returns.
_RESULTS = {
    "__translate_sampler_initializer": "sampler_t",
    "_Z21async_work_group_copy": "event_t",
    "_Z29async_work_group_strided_copy": "event_t",
    "_Z17create_user_event": "clk_event_t",
    "_Z17get_default_queue": "queue_t",
}
_HAVE_RESULTS = tuple(_RESULTS)
_ACCESS = {"read_only": "ro", "write_only": "wo", "read_write": "rw"}

# By place: 0 is the result, and parameters count from 1.
Pointees = dict[int, Type]


def pointees(module: Module) -> Iterator[tuple[Function, Pointees]]:
    builtins = _Builtins(module)
    for function in module.symbols.with_prefix(("_Z", "__translate_", "__enqueue_kernel_")):
        if isinstance(function, Function):
            yield function, builtins.pointees(function)
    for kernel in module.symbols.with_convention(CallingConv.SPIR_KERNEL):
        yield kernel, _handle_parameters(module, kernel)


def _handle_parameters(module: Module, kernel: Function) -> Pointees:
    def strings(name: str) -> list[str]:
        kind = module.metadata.kind(name)
        found = [] if kind is None else module.bodies[kernel].attachments(kind)
        return [str(word) for each in found if each.node for word in each.node.operands]

    if kernel.is_declaration or module.llvm > 16:
        return {}
    found = {}
    rows = zip(strings("kernel_arg_base_type"), strings("kernel_arg_access_qual"), strict=False)
    for place, (name, access) in enumerate(rows, 1):
        if access in _ACCESS and not name.endswith("*"):
            # Only images and pipes have an access, and a pipe's type is that of its packets.
            stem = name.removesuffix("_t") if name.startswith("image") else "pipe"
            found[place] = struct(module, f"{stem}_{_ACCESS[access]}_t")
        elif name in _HANDLES.values():
            found[place] = struct(module, name)
    return found


class _Builtins:
    def __init__(self, module: Module) -> None:
        self._module, self._types = module, module.types
        self._map = detect(module).map
        # A library has the same parameters under many names.
        self._known: dict[object, Pointees] = {}

    def pointees(self, function: Function) -> Pointees:
        name, type = function.name, function.value_type
        key = unnamed(name), type, function.attribute_list
        if key not in self._known:
            self._known[key] = self._of_parameters(function)
        found = {}
        if name.startswith(_HAVE_RESULTS) and _has_pointer(type):
            (handle,) = (handle for start, handle in _RESULTS.items() if name.startswith(start))
            found[0] = struct(self._module, handle)
        if name.startswith("__enqueue_kernel_") and name.endswith("varargs") and _has_pointer(type):
            # The sizes of local memory. The translator does not look through a cast of them.
            bits = self._module.layout.types.pointer(0)[0]
            found[len(type.parts) - 1] = self._types.integer(bits)
        return found | self._known[key]

    def _of_parameters(self, function: Function) -> Pointees:
        from formats.mangling.parameters import may_be_overload, parameter_types

        if not may_be_overload(function.name) or not _has_pointer(function.value_type):
            return {}
        parts, returned = function.value_type.parts, function.attributes.slots(AttrKind.STRUCT_RET)
        places = [place for place in range(parameter(0), len(parts)) if place not in returned]
        signature = [Parameter(parts[place].space) for place in places]
        spaces = Spaces(self._map.number(GLOBAL), self._map.number(GENERIC))
        mangled = parameter_types(function.name, signature, spaces) or []
        pairs = zip(places, mangled, strict=True) if len(places) == len(mangled) else ()
        return {place: pointee for place, type in pairs if (pointee := self._pointee(type))}

    def _pointee(self, type: "Mangled") -> Type | None:
        if name := _handle(type):
            return struct(self._module, name)
        return self._type(type.parts[0]) if type.kind == "pointer" else None

    def _type(self, mangled: "Mangled") -> Type | None:
        """None for void, for structs and for pointers, which builtins take as bytes."""
        types = self._types
        while mangled.kind == "qualified-type" or mangled.text == "_Atomic":
            mangled = mangled.parts[-1]
        if name := _handle(mangled):
            like = types.get(TypeCode.OPAQUE_POINTER, self._map.number(space_of(name)))
            return types.typed_pointer(struct(self._module, name), like)
        if mangled.kind == "vector-type" and len(mangled.parts) == 1:
            length, element = mangled.text[2:-1], self._type(mangled.parts[0])
            is_sized = length.isdigit() and len(length) < 5 and int(length)
            is_plain = element and (element.width or element.code in _FLOATS.values())
            if element and is_plain and is_sized:
                return types.get(TypeCode.VECTOR, int(length), element.id)
        if mangled.kind != "builtin-type":
            return None
        if mangled.text in _WIDTHS:
            return types.integer(_WIDTHS[mangled.text])
        return types.get(_FLOATS[mangled.text]) if mangled.text in _FLOATS else None


def _has_pointer(signature: Type) -> bool:
    return any(part.code == TypeCode.OPAQUE_POINTER for part in signature.parts)


def _handle(type: "Mangled") -> str | None:
    if type.text.startswith("ocl_image"):
        return f"{type.text.removeprefix('ocl_')}_t"
    return _HANDLES.get(type.text)
