from formats.ir import Module, Value
from formats.ir.schema import TypeCode
from formats.light import partial
from rules import Findings, Options, rule
from rules.downgrade.intrinsics.amdgpu import buffer_resource
from rules.downgrade.intrinsics.declared import base_name, lacking
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower
from rules.downgrade.promise import INSTRUCTIONS
from rules.newer.releases import later_releases


@rule("newer-signatures", order=INSTRUCTIONS)
def signatures(module: Module, options: Options) -> Findings:
    """Gives a GPU intrinsic its new types, where a newer target would reject the old ones.

    Before, from LLVM 21:

        %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(..., i32 %size, i32 %flags)

    After `--target llvm-22`:

        %wide = zext i32 %size to i64
        %r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(..., i64 %wide, i32 %flags)

    | from LLVM | what | has |
    | --- | --- | --- |
    | 15 | `nvvm.match.any.sync.i64`, `match.all.sync.i64p` | an `i32` mask |
    | 17 | `nvvm.f2bf16`, `ff2bf16x2` | a `bfloat` result |
    | 22 | `amdgcn.make.buffer.rsrc` | an `i64` size |

    The module keeps its format, but an LLVM before that release no longer takes it.
    """
    releases = later_releases(module, options)
    if not releases or (options.target and options.target.is_libnvvm):
        return  # libNVVM has a table of its own.
    release = releases[-1]
    for prefix, (since, after, build) in _CHANGES.items():
        for function in lacking(module, release, prefix) if since in releases else ():
            if base := base_name(function):
                lowering = Lowering(after, partial(build, base))
                for finding in lower(module, release, base, [function], lowering):
                    yield finding._replace(needs_llvm=since)


def _match_any(base: str, site: Site) -> Value:
    mask = site.forward(base, *site.arguments, result=site.types.integer(32))
    return site.resize(mask, site.type)


def _match_all(base: str, site: Site) -> Value:
    wide, agree = site.type.parts
    narrow = site.types.get(TypeCode.STRUCT_ANON, 0, site.types.integer(32).id, agree.id)
    both = site.forward(base, *site.arguments, result=narrow)
    return site.struct(site.type, [site.resize(site.field(both, 0), wide), site.field(both, 1)])


def _to_bfloat(base: str, site: Site) -> Value:
    type = site.types.get(TypeCode.BFLOAT)
    type = site.vector_type(type, 2) if site.type.width == 32 else type
    return site.bitcast(site.forward(base, *site.arguments, result=type), site.type)


_CHANGES = {
    "llvm.nvvm.match.any.sync.i64": (15, "the same, with an i32 mask", _match_any),
    "llvm.nvvm.match.all.sync.i64p": (15, "the same, with an i32 mask", _match_all),
    "llvm.nvvm.f2bf16.": (17, "the same, with a bfloat", _to_bfloat),
    "llvm.nvvm.ff2bf16x2.": (17, "the same, with two bfloats", _to_bfloat),
    "llvm.amdgcn.make.buffer.rsrc": (
        22,
        "the same, with an i64",
        lambda _, site: buffer_resource(64, site),
    ),
}
