from formats.ir import CallingConv, Function, Global, Module
from formats.light import re
from formats.mangling import Dialect, overloads
from rules import Findings, Options, change, rule
from rules.spirv.kernels import had_list
from rules.spirv.reader import NAMES, spirv_reader

# LLVM 3.9 put a kernel's facts on the function, and clang 6 gave private pointees a slot.
_ATTACHMENTS_SINCE, _PRIVATE_SLOT_SINCE = 3.9, 6
# A module that has this kind of attachment has been through a later compiler, or through here.
_MODERN_KIND = "kernel_arg_addr_space"
_WITH_ACCESS = r"ocl_image\w*_(ro|wo|rw)"


@rule("spirv-names", order=NAMES)
def names(module: Module, options: Options) -> Findings:
    """Spells SPIR 1.2's mangled names as today's clang does, for a SPIR-V target.

    Before:

        declare i32 @_Z3getPKU3AS1i(i32 addrspace(1)*)
        declare void @_Z4swapPfS_(float*, float*)

    After:

        declare i32 @_Z3getPU3AS1Ki(i32 addrspace(1)*)
        declare void @_Z4swapPfS0_(float*, float*)

    The address space now comes before `const`, and substitutions count more types. Without this, an
    old module does not link with a new library. Kernels keep their names.
    """
    if not spirv_reader(module, options):
        return
    metadata = module.metadata
    is_opencl = metadata.named("opencl.ocl.version") or metadata.named("opencl.spir.version")
    is_early = bool(is_opencl) and module.format < _PRIVATE_SLOT_SINCE
    is_old = had_list(module) or (
        is_early and module.format < _ATTACHMENTS_SINCE and _MODERN_KIND not in metadata.kinds
    )
    renames: dict[Global, str] = {}
    for symbol in module.symbols.with_prefix("_Z"):
        is_kernel = isinstance(symbol, Function) and symbol.convention == CallingConv.SPIR_KERNEL
        if not is_kernel and (name := _today(symbol.name, is_old, is_early)) != symbol.name:
            renames[symbol] = name
    # A library may define both spellings, for users of either.
    namesakes = module.symbols.with_names({*renames.values()})
    defined = {s.name for s in namesakes if not s.is_declaration and s not in renames}
    renames = {s: name for s, name in renames.items() if s.is_declaration or name not in defined}
    if renames and is_old:
        metadata.add_kind(_MODERN_KIND)
    yield from rename(module, renames)


def _today(name: str, is_old: bool, is_early: bool) -> str:
    ordered = overloads.with_spaces_first(name)
    if is_old or ordered != name or (is_early and not overloads.read(name)):
        dialect = Dialect.TRANSLATOR if re.search(_WITH_ACCESS, name) else Dialect.SPIR_1_2
        return str(overloads.read(name, dialect) or ordered)
    return name


def rename(module: Module, renames: dict[Global, str]) -> Findings:
    """A declaration gives way to a function that has the name already, as after linking."""
    yield from (change(symbol, "name", symbol.name, name) for symbol, name in renames.items())
    owners = {s.name: s for s in module.symbols.with_names({*renames.values()}) if s not in renames}
    merged: dict[Function, Function] = {}
    for symbol, name in renames.items():
        owner = owners.get(name)
        if isinstance(symbol, Function) and isinstance(owner, Function):
            spare, kept = (symbol, owner) if symbol.is_declaration else (owner, symbol)
            if spare.is_declaration and spare.value_type is kept.value_type:
                merged[spare] = kept
    if merged and not module.is_referred_to(merged):
        for call in module.bodies.calls(merged):
            assert call.callee
            call.redirect(merged[call.callee])
        for spare in merged:
            module.symbols.erase(spare)
        renames = {symbol: name for symbol, name in renames.items() if symbol not in merged}
    module.symbols.rename(renames)
