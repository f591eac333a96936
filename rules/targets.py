"""What each `--target` reads. Every rule that depends on the reader asks this table."""

from formats.ir import NEWEST_LLVM
from formats.light import Literal, NamedTuple
from rules.maps import GENERIC_ZERO, PRIVATE_ZERO, AddressMap

OLDEST_PROMISED = 7


class Nvptx(NamedTuple):
    """An NVPTX backend."""

    entries: bool
    """Reads kernel markers, launch bounds and `align` from entries, and not only on loading."""
    cluster_rank_key: str | None
    cluster_dim: bool
    aligns_definitions: bool
    """Applies `align` to a definition's parameters, and not only to the calls."""
    parameter_alignstack: bool
    result_alignstack: bool
    grid_constant: Literal["entry", "attribute"] | None
    demotes_private: bool
    """Moves a private shared variable into the one function that uses it."""
    typed_attributes: bool
    """Reads `byval(T)` and `sret(T)`."""
    aliases: bool
    """Compiles an alias of a device function."""
    kernel_calls: bool
    """Loads a call with the `ptx_kernel` convention."""
    ignored_attributes: tuple[str, ...]
    """Function attributes that another backend reads, and that have no form for this one."""


class Spirv(NamedTuple):
    """A program that turns LLVM IR into SPIR-V."""

    is_backend: bool
    """LLVM's own backend, and not Khronos's translator."""
    handle_types: bool
    """Takes images and other handles as target extension types, and not as pointers."""


class Target(NamedTuple):
    name: str
    llvm: int = NEWEST_LLVM
    """The newest LLVM whose bitcode it loads."""
    opaque_pointers: bool = True
    nvptx: Nvptx | None = None
    address_map: AddressMap | None = None
    functions_in_zero: bool = False
    is_promise: bool = False
    """A module is written so that this reader loads it, or is refused."""
    spirv: Spirv | None = None
    is_libnvvm: bool = False
    later_llvm: int = 0
    """The LLVM that its newest release is built on, where that is later than `llvm`."""


_ONLY_LIBNVVM = ("nvvm.kernel", "nvvm.local_maxnreg")


def _llvm(version: int) -> Target:
    nvptx = Nvptx(
        entries=version < 21,
        cluster_rank_key="maxclusterrank" if version >= 18 else None,
        cluster_dim=version >= 20,
        aligns_definitions=version >= 19,
        parameter_alignstack=version >= 19,
        result_alignstack=version >= 21,
        grid_constant="attribute" if version >= 22 else "entry" if version >= 19 else None,
        demotes_private=version >= 18,
        typed_attributes=version >= 9,
        aliases=version >= 17,
        kernel_calls=version < 23,
        ignored_attributes=(*_ONLY_LIBNVVM, *(["nvvm.blocksareclusters"] if version < 22 else [])),
    )
    return Target(
        f"llvm-{version}",
        version,
        version >= 15,
        nvptx,
        PRIVATE_ZERO,
        is_promise=version >= OLDEST_PROMISED,
    )


def _spirv(program: str, version: int) -> Target:
    # Before 17, a translator tells a handle's kind from the struct that it points to.
    is_modern = version >= 17
    return Target(
        f"{program}-spirv-{version}",
        version,
        opaque_pointers=is_modern,
        address_map=PRIVATE_ZERO,
        is_promise=True,
        spirv=Spirv(is_backend=program == "llc", handle_types=is_modern),
    )


# Entries are the one form that every release of libNVVM reads.
_LIBNVVM = Nvptx(
    entries=True,
    cluster_rank_key="cluster_max_blocks",
    cluster_dim=True,
    aligns_definitions=True,
    parameter_alignstack=True,
    result_alignstack=False,
    grid_constant="entry",
    demotes_private=True,
    typed_attributes=True,
    aliases=True,
    kernel_calls=True,
    ignored_attributes=(),
)
_LEGACY = _LIBNVVM._replace(
    parameter_alignstack=False,
    demotes_private=False,
    typed_attributes=False,
    ignored_attributes=("nvvm.local_maxnreg",),
)

TARGETS = {
    target.name: target
    for target in (
        *map(_llvm, range(7, NEWEST_LLVM + 1)),
        *(_spirv("llvm", version) for version in range(14, NEWEST_LLVM + 1)),
        *(_spirv("llc", version) for version in range(20, NEWEST_LLVM + 1)),
        Target("libnvvm", 20, True, _LIBNVVM, is_promise=True, is_libnvvm=True, later_llvm=23),
        Target("libnvvm-legacy", 7, False, _LEGACY, is_promise=True, is_libnvvm=True),
        Target("adaptivecpp", address_map=GENERIC_ZERO, functions_in_zero=True),
    )
}
CHOICES = (
    f"llvm-7 to llvm-{NEWEST_LLVM}, llvm-spirv-14 to llvm-spirv-{NEWEST_LLVM}, "
    f"llc-spirv-20 to llc-spirv-{NEWEST_LLVM}, libnvvm, libnvvm-legacy or adaptivecpp"
)


def parse(name: str) -> Target:
    if target := TARGETS.get(name.strip().lower()):
        return target
    raise ValueError(f"'{name}' is no target: use {CHOICES}")
