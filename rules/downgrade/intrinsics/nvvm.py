from collections.abc import Callable

from formats.ir import Module, Predicate, Value
from formats.ir.schema import TypeCode
from formats.light import partial
from rules import Findings, Options, rule
from rules.downgrade.intrinsics.code import NoLowering
from rules.downgrade.intrinsics.inline_ptx import inline_ptx
from rules.downgrade.intrinsics.lowering import Lowering, Site, lower_all
from rules.downgrade.intrinsics.same_bits import keep_names, with_casts
from rules.downgrade.promise import INSTRUCTIONS, going_down

_NVVM = "llvm.nvvm."
_F16, _BF16, _F32, _F64 = TypeCode.HALF, TypeCode.BFLOAT, TypeCode.FLOAT, TypeCode.DOUBLE
# Each overloaded intrinsic's older names, by the element's type and the vector's length.
_BY_TYPE: dict[str, dict[tuple[int, int | None], str]] = {
    "ex2.approx": {
        (_F16, None): "ex2.approx.f16",
        (_F16, 2): "ex2.approx.f16x2",
        (_F32, None): "ex2.approx.f",
        (_F64, None): "ex2.approx.d",
    },
    "ex2.approx.ftz": {(_F32, None): "ex2.approx.ftz.f"},
    "fabs": {
        (_BF16, None): "abs.bf16",
        (_BF16, 2): "abs.bf16x2",
        (_F32, None): "fabs.f",
        (_F64, None): "fabs.d",
    },
    "fabs.ftz": {(_F32, None): "fabs.ftz.f"},
}


@rule("downgrade-nvvm", order=INSTRUCTIONS)
def nvvm(module: Module, options: Options) -> Findings:
    """Gives NVVM's barriers and other renamed intrinsics their older forms.

    Before, for `llvm-20`:

        call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
        %a = call float @llvm.nvvm.fabs.f32(float %x)

    After:

        call void @llvm.nvvm.barrier0()
        %a = call float @llvm.nvvm.fabs.f(float %x)

    | before LLVM | `llvm.nvvm.` | becomes |
    | --- | --- | --- |
    | 23 | `tcgen05.ld`, `tcgen05.st` on `<1 x i32>` | the same on `i32` |
    | 22 | `barrier.cta.red.*` | `barrier0.popc`, `.and` or `.or` where they fit, else inline PTX |
    | 22 | `ex2.approx`, `ex2.approx.ftz` | one name for each type |
    | 21 | `barrier.cta.sync.*` | `barrier0`, `bar.sync`, or `barrier` and its kin |
    | 21 | `barrier.cta.arrive.*` | inline PTX |
    | 21 | `fabs`, `fabs.ftz` | one name for each type; on `half`, `llvm.fabs` |
    | 17 | all on `bfloat` | the same on `i16` or `i32` |
    | 15 | `match.any.sync.i64`, `match.all.sync.i64p` | inline PTX |
    """
    release = going_down(module, options)
    if release and module.symbols.with_prefix(_NVVM):
        yield from lower_all(module, release, _lowerings())
        yield from keep_names(module, release, _NVVM)


def _lowerings() -> dict[str, Lowering]:
    found = {base: Lowering("its name for the type", partial(_by_type, base)) for base in _BY_TYPE}
    syncs: dict[str, Callable[[Site], None]] = {
        "aligned.all": _sync_all,
        "aligned.count": partial(_renamed, "barrier"),
        "all": partial(_renamed, "barrier.sync"),
        "count": partial(_renamed, "barrier.sync.cnt"),
    }
    for kind, sync in syncs.items():
        found[f"barrier.cta.sync.{kind}"] = Lowering("the older barrier", sync)
        # `bar` is `barrier` with `.aligned`, and needs no later GPU or PTX.
        opcode = "bar" if kind.startswith("aligned") else "barrier"
        if kind.endswith("count"):
            found[f"barrier.cta.arrive.{kind}"] = Lowering("inline PTX", partial(_arrive, opcode))
        for operation in ("popc", "and", "or"):
            reduce = partial(_reduce, opcode, operation)
            found[f"barrier.cta.red.{operation}.{kind}"] = Lowering("the older barrier", reduce)
    found["match.any.sync.i64"] = Lowering("inline PTX", _match_any)
    found["match.all.sync.i64p"] = Lowering("inline PTX", _match_all)
    return {_NVVM + base: lowering for base, lowering in found.items()}


def _by_type(base: str, site: Site) -> Value | None:
    type = site.type
    if name := _BY_TYPE[base].get((type.scalar.code, type.length)):
        return with_casts(site, _NVVM + name)
    if base == "fabs" and type.scalar.code == _F16:
        return site.forward("llvm.fabs", *site.arguments)
    raise NoLowering


def _renamed(name: str, site: Site) -> None:
    site.forward(_NVVM + name, *site.arguments)


def _sync_all(site: Site) -> None:
    if site.immediate(0) == 0:
        site.forward(f"{_NVVM}barrier0")
    else:
        # The backend selects bar.sync only with a constant.
        _renamed("barrier.n" if site.immediate(0) is None else "bar.sync", site)


def _arrive(opcode: str, site: Site) -> None:
    inline_ptx(site, f"{opcode}.arrive $0, $1;", site.type, *site.arguments, convergent=True)


def _match_any(site: Site) -> Value:
    """The older intrinsic gives a mask of 64 bits, which `ptxas` rejects."""
    text = "match.any.sync.b64 $0, $2, $1;"
    return inline_ptx(site, text, site.type, *site.arguments, convergent=True)


def _match_all(site: Site) -> Value:
    """The mask is 0 unless all the values match, and it has the thread itself if they do."""
    text = "match.all.sync.b64 $0, $2, $1;"
    mask = inline_ptx(site, text, site.type.parts[0], *site.arguments, convergent=True)
    return site.struct(site.type, [mask, site.compare(Predicate.NE, mask, 0)])


def _reduce(opcode: str, operation: str, site: Site) -> Value:
    i32 = site.types.integer(32)
    *barrier, condition = site.arguments
    vote = site.resize(condition, i32)
    result: Value
    if opcode == "bar" and len(barrier) == 1 and site.immediate(0) == 0:
        result = site.forward(f"{_NVVM}barrier0.{operation}", vote, result=i32)
    else:
        operands = "$2, $3, %vote" if len(barrier) == 2 else "$2, %vote"
        text = f"{opcode}.red.popc.u32 $0, {operands};"
        if operation != "popc":
            text = f"{opcode}.red.{operation}.pred %vote, {operands}; selp.u32 $0, 1, 0, %vote;"
        text = f"{{ .reg .pred %vote; setp.ne.u32 %vote, $1, 0; {text} }}"
        result = inline_ptx(site, text, i32, vote, *barrier, convergent=True)
    return result if operation == "popc" else site.compare(Predicate.NE, result, 0)
