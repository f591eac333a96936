"""The handles, and each one's spelling as a struct, a target type and in a mangled name."""

from formats.ir import Module, Type
from formats.ir.schema import TypeCode
from formats.light import NamedTuple, re
from rules.maps import CONSTANT, GLOBAL, PRIVATE

READ, WRITE, READ_WRITE = range(3)
ACCESS_NAMES = ("read_only", "write_only", "read_write")
_SUFFIXES = ("_ro", "_wo", "_rw")

# SPIR-V's operands: the dimension, and whether it has depth, is an array and is multisampled.
_IMAGES = {
    "image1d": (0, 0, 0, 0),
    "image1d_array": (0, 0, 1, 0),
    "image1d_buffer": (5, 0, 0, 0),
    "image2d": (1, 0, 0, 0),
    "image2d_array": (1, 0, 1, 0),
    "image2d_depth": (1, 1, 0, 0),
    "image2d_array_depth": (1, 1, 1, 0),
    "image2d_msaa": (1, 0, 0, 1),
    "image2d_array_msaa": (1, 0, 1, 1),
    "image2d_msaa_depth": (1, 1, 0, 1),
    "image2d_array_msaa_depth": (1, 1, 1, 1),
    "image3d": (2, 0, 0, 0),
}
# An image that has been paired with a sampler. Only SPIR-V's own builtins have one.
_SAMPLED = "sampled_"
# Each one's target type, and the space that its struct is in.
_OTHERS = {
    "sampler": ("spirv.Sampler", CONSTANT),
    "pipe": ("spirv.Pipe", GLOBAL),
    "event": ("spirv.Event", PRIVATE),
    "clk_event": ("spirv.DeviceEvent", PRIVATE),
    "queue": ("spirv.Queue", PRIVATE),
    "reserve_id": ("spirv.ReserveId", PRIVATE),
}
# Producers differ in where they put underscores.
_KINDS = {kind.replace("_", ""): kind for kind in (*_IMAGES, *_OTHERS)}
_SPIRV_STRUCT = r"(spirv\.[A-Za-z]+)(?:\.(?:_void)?((?:_[0-9]){1,7}))?(?:\.[0-9]+)?"


class Handle(NamedTuple):
    kind: str
    access: int | None = None
    """Of an image or a pipe, where it is known."""

    @property
    def has_access(self) -> bool:
        return self.kind == "pipe" or self.kind not in _OTHERS

    @property
    def lacks_access(self) -> bool:
        return self.has_access and self.access is None

    @property
    def suffix(self) -> str:
        return "" if self.access is None else _SUFFIXES[self.access]

    @property
    def mangled(self) -> str:
        """Of an image."""
        word = f"ocl_{self.kind}{self.suffix}"
        return f"{len(word)}{word}"

    def __str__(self) -> str:
        return ("" if self.access is None else f"{ACCESS_NAMES[self.access]} ") + f"{self.kind}_t"

    def type(self, module: Module, as_target: bool) -> Type:
        types, access = module.types, [] if self.access is None else [self.access]
        image = self.kind.removeprefix(_SAMPLED)
        name, space = _OTHERS.get(image) or (
            "spirv.Image" if image == self.kind else "spirv.SampledImage",
            GLOBAL,
        )
        numbers = [*_IMAGES[image], 0, 0, *access] if image in _IMAGES else access
        if as_target:
            return types.target(name, [types.void()] if image in _IMAGES else [], numbers)
        struct = f"opencl.{self.kind}{self.suffix}_t"
        if image != self.kind:
            struct = "_".join([f"{name}._void", *map(str, numbers)])
        return types.pointer(types.opaque(struct), space)


SAMPLER = Handle("sampler")


def from_word(word: str) -> Handle | None:
    """From `image2d_array_ro`, `image2darray` or `sampler`."""
    access = _SUFFIXES.index(word[-3:]) if word.endswith(_SUFFIXES) else None
    kind = _KINDS.get((word if access is None else word[:-3]).replace("_", ""))
    return Handle(kind, access) if kind else None


def from_type(type: Type) -> Handle | None:
    if type.code == TypeCode.TARGET_TYPE:
        types, numbers = type.target_parameters
        is_plain = all(part.code == TypeCode.VOID for part in types)
        return _from_spirv(type.name, numbers) if is_plain else None
    struct = type.pointee
    if struct is None or not struct.is_opaque:
        return None
    # Linking adds a number to a struct whose name is taken.
    if match := re.fullmatch(r"opencl\.(\w+)_t(\.?[0-9]+)?", struct.name):
        return from_word(match[1])
    match = re.fullmatch(_SPIRV_STRUCT, struct.name)
    return match and _from_spirv(match[1], [int(digit) for digit in (match[2] or "")[1::2]])


def _from_spirv(name: str, numbers: list[int]) -> Handle | None:
    if name in ("spirv.Image", "spirv.SampledImage"):
        prefix = "" if name == "spirv.Image" else _SAMPLED
        kinds = [prefix + kind for kind, own in _IMAGES.items() if [*own, 0, 0] == numbers[:6]]
        numbers = numbers[6:]
    else:
        kinds = [kind for kind, (own, _) in _OTHERS.items() if own == name]
    if not kinds or len(numbers) != Handle(kinds[0]).has_access or any(n > 2 for n in numbers):
        return None
    return Handle(kinds[0], *numbers)
