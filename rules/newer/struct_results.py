from formats.intrinsics import lookup
from formats.ir import Function, Module, Value
from formats.ir.schema import TypeCode
from formats.light import partial
from rules import Findings, Options, rule
from rules.downgrade.intrinsics.declared import declared, has
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower
from rules.downgrade.promise import INSTRUCTIONS
from rules.newer.releases import later_releases

_CRASHING = range(15, 18)


@rule("newer-struct-results", order=INSTRUCTIONS)
def struct_results(module: Module, options: Options) -> Findings:
    """Gives an intrinsic's results as a plain struct without a name, for LLVM 15 to 17.

    Before, as up to LLVM 14 a program may declare it:

        %v = call %struct.v4f @llvm.nvvm.tex.unified.2d.v4f32.f32(i64 %t, float %x, float %y)

    After `--target llvm-16`, which would crash as it loaded that:

        %1 = call { float, float, float, float } @llvm.nvvm.tex.unified.2d.v4f32.f32(...)
        %v = insertvalue %struct.v4f ...

    Later readers do this themselves, and so do these for an intrinsic with overloaded types.
    """
    releases = later_releases(module, options)
    if _CRASHING.start not in releases or (release := releases[-1]) not in _CRASHING:
        return
    for function in filter(partial(_crashes, release), declared(module)):
        name = function.name
        lowering = Lowering("one that gives a plain struct", partial(_with_plain_struct, name))
        yield from lower(module, release, name, [function], lowering, _CRASHING.stop)


def _crashes(release: int, function: Function) -> bool:
    result = function.value_type.parts[0]
    is_plain = result.code != TypeCode.STRUCT_NAMED and not result.is_packed
    intrinsic = None if is_plain else lookup(function.name, release)
    return bool(intrinsic and not intrinsic.overloads and has(function, release))


def _with_plain_struct(name: str, site: Site) -> Value:
    parts = site.type.parts
    plain = site.types.get(TypeCode.STRUCT_ANON, 0, *(part.id for part in parts))
    new = site.forward(name, *site.arguments, result=plain)
    return site.struct(site.type, [site.field(new, index) for index in range(len(parts))])
