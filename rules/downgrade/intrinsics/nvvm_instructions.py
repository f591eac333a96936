from formats.ir import Module
from formats.ir.body.strings import constraints
from formats.light import partial
from rules import Findings, Options, rule
from rules.downgrade.intrinsics.declared import base_name, lacking
from rules.downgrade.intrinsics.lowering import Lowering, lower
from rules.downgrade.obstacles import obstruct
from rules.downgrade.promise import INSTRUCTIONS, going_down

_ROUNDINGS = [f"{mode}{ftz}" for mode in ("rm", "rn", "rp", "rz") for ftz in ("", ".ftz")]
# Intrinsics that came much later than their instruction, which is in PTX 6.0.
_OF_PTX_6_0 = (
    *("div.full", "div.full.ftz", "rcp.approx.ftz.f", "rsqrt.approx.ftz.d", "f2f16.rn", "f2f16.rz"),
    *(f"{name}.{rounding}.sat.f" for name in ("add", "fma") for rounding in _ROUNDINGS),
    *(
        f"fma.rn{mode}.{type}"
        for mode in ("", ".ftz", ".sat", ".ftz.sat")
        for type in ("f16", "f16x2")
    ),
    *("fshl.clamp", "fshr.clamp", *(f"idp4a.{a}.{b}" for a in "su" for b in "su")),
    *(f"prmt.{mode}" for mode in ("b4e", "ecl", "ecr", "f4e", "rc16", "rc8")),
    *(
        f"shfl.sync.{way}.{type}p"
        for way in ("bfly", "down", "idx", "up")
        for type in ("f32", "i32")
    ),
    *(f"read.ptx.sreg.{name}" for name in ("globaltimer", "globaltimer.lo")),
    *(f"read.ptx.sreg.{name}_smem_size" for name in ("dynamic", "total")),
)
# Each with the oldest release that writes such PTX. For LLVM 8, that is PTX 6.3.
OLD_INSTRUCTIONS = {
    f"llvm.nvvm.{name}": since
    for since, names in ((7, _OF_PTX_6_0), (8, ("activemask", "nanosleep")))
    for name in names
}
_CONSTRAINTS = {"q": 19, "m": 21}


@rule("downgrade-nvvm-instructions", order=INSTRUCTIONS)
def nvvm_instructions(module: Module, options: Options) -> Findings:
    """Uses inline PTX where an NVVM intrinsic is new, but its instruction is old.

    Before, for `llvm-19`:

        %q = call float @llvm.nvvm.div.full(float %x, float %y)

    After:

        %q = call float asm "div.full.f32 $0, $1, $2;", "=f,f,f"(float %x, float %y)

    That goes for `div.full`, approximate `rcp` and `rsqrt`, saturating `add` and `fma`, `fma` on
    and conversions to `half`, `fshl.clamp`, `fshr.clamp`, `idp4a`, the modes of `prmt`, `shfl.sync`
    with a predicate, and the registers for the timer and for the size of shared memory. From LLVM 8
    it also goes for `activemask` and `nanosleep`, which need `+ptx63`.

    The module's own inline PTX is refused if the backend lacks one of its constraints: `q`, for 128
    bits, before LLVM 19, and `m` before 21.
    """
    release = going_down(module, options)
    if not release or not module.backend.startswith("nvptx"):
        return
    if options.target and options.target.is_libnvvm:
        return  # `libnvvm-intrinsics` does the same for all instructions.
    if lacked := {code for code, since in _CONSTRAINTS.items() if release < since <= module.format}:
        for user, listed in constraints(module.bodies):
            for code in sorted(lacked.intersection(one.lstrip("=&*") for one in listed)):
                obstruct(module, "constraint", f"{code} of inline PTX", user, _CONSTRAINTS[code])
    for function in lacking(module, release, tuple(OLD_INSTRUCTIONS)):
        base = base_name(function)
        if base in OLD_INSTRUCTIONS and OLD_INSTRUCTIONS[base] <= release:
            # That table has the instruction that LLVM's own backend picks.
            from rules.libnvvm import inline_ptx, table

            if entry := table.find(function.name, function.value_type):
                lowering = Lowering("inline PTX", partial(inline_ptx.instruction, entry))
                yield from lower(module, release, base, [function], lowering)
