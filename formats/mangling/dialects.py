"""The producers' ways to mangle a pointer that shows no address space."""

from formats.light import TYPE_CHECKING, Enum, cache

if TYPE_CHECKING:
    from formats.mangling.tree import Tree


class Dialect(Enum):
    OPENCL = "clang's OpenCL: space 0, as an invisible qualifier that takes a slot"
    CXX = "SYCL and HIP: generic, whatever its number"
    TRANSLATOR = "llvm-spirv: space 0, with no slot"
    SPIR_1_2 = "the same, and OpenCL's own types take no slot either"
    FLAT = "only to prefer: as llvm-spirv for a name that a builtin could have, or else as SYCL"


SYCL_NAMESPACES = ("N4sycl", "K4sycl", "2cl4sycl", "7hipsycl")
SPIRV_PREFIX = "__spirv_"
# llvm-spirv mangles nothing but builtins.
BUILTIN_SIGNS = (SPIRV_PREFIX, "U7_Atomic", "ocl_")


@cache
def qualifier(space: int) -> str:
    word = f"AS{space}"
    return f"U{len(word)}{word}"


def is_sycl(name: str) -> bool:
    return "sycl" in name and any(namespace in name for namespace in SYCL_NAMESPACES)


def candidates(name: str, parsed: "Tree", generic: int, prefer: Dialect | None) -> list[Dialect]:
    """The dialects that could have written `name`, the likeliest first."""
    # OpenCL has no virtual functions, and so none of the tables and thunks that start with _ZT.
    if is_sycl(name) or name.startswith("_ZT") or (generic != 0 and qualifier(0) in name):
        return [Dialect.CXX]
    if prefer is Dialect.FLAT:
        return [Dialect.TRANSLATOR, Dialect.OPENCL, Dialect.CXX] if parsed.plain else [Dialect.CXX]
    if parsed.mentions_std:  # OpenCL has no standard library
        order = [Dialect.CXX, Dialect.OPENCL]
    elif not parsed.plain:
        order = [Dialect.OPENCL, Dialect.CXX]
    elif any(sign in name for sign in BUILTIN_SIGNS):
        order = [Dialect.OPENCL, Dialect.TRANSLATOR, Dialect.SPIR_1_2, Dialect.CXX]
    else:
        order = [Dialect.OPENCL, Dialect.CXX, Dialect.TRANSLATOR]
    if prefer in order:
        order.sort(key=lambda dialect: dialect is not prefer)
    return order
