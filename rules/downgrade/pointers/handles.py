"""OpenCL's handles, as clang had them before target extension types: `%opencl.NAME*`."""

from formats.ir import Module, Type
from rules.maps import CONSTANT, GLOBAL, PRIVATE
from rules.spir.detect import detect, is_spir

_PLAIN = {
    "spirv.Sampler": "sampler_t",
    "spirv.Event": "event_t",
    "spirv.DeviceEvent": "clk_event_t",
    "spirv.Queue": "queue_t",
    "spirv.ReserveId": "reserve_id_t",
}
_DIMENSIONS = {0: "1d", 1: "2d", 2: "3d", 5: "1d_buffer"}
_ACCESS = {0: "ro", 1: "wo", 2: "rw"}


def space_of(name: str) -> int:
    """In SPIR's numbers."""
    is_memory = name.startswith(("image", "pipe"))
    return GLOBAL if is_memory else CONSTANT if name == "sampler_t" else PRIVATE


def struct(module: Module, name: str) -> Type:
    return module.types.opaque(f"opencl.{name}")


def handles(module: Module) -> dict[int, tuple[str, int]]:
    """The NAME and the address space for each target type that is one, by its id."""
    types = module.types
    if not types.target_names or not is_spir(module):
        return {}
    # The address spaces have moved by now, so the module tells its map.
    numbers = detect(module).map
    names = {id: _name(name, types[id]) for id, name in types.target_names.items()}
    return {id: (name, numbers.number(space_of(name))) for id, name in names.items() if name}


def _name(name: str, type: Type) -> str | None:
    match name, type.target_parameters[1]:
        case "spirv.Pipe", [access] if access in _ACCESS:
            return f"pipe_{_ACCESS[access]}_t"
        case "spirv.Image", [dimension, depth, array, msaa, _, _, access]:
            if dimension in _DIMENSIONS and access in _ACCESS:
                kinds = "_array" * (array == 1) + "_msaa" * (msaa == 1) + "_depth" * (depth == 1)
                return f"image{_DIMENSIONS[dimension]}{kinds}_{_ACCESS[access]}_t"
    return _PLAIN.get(name)
