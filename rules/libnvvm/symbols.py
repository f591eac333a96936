from formats.ir import Alias, Function, Global, Linkage, Module, strip_aliases
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import obstruct
from rules.downgrade.ptx_names import oddly_named, rename_locals
from rules.libnvvm.reader import EARLY, compiler
from rules.nvvm.kernels import kernels_of


# Before the rules for annotations, which would warn of these aliases.
@rule("libnvvm-aliases", order=-1)
def aliases(module: Module, options: Options) -> Findings:
    """Takes away the aliases that PTX cannot have.

    Before, as Zig exports a kernel:

        @fill = alias void (ptr), ptr @file.fill
        define private ptx_kernel void @file.fill(ptr %p)

    After:

        define ptx_kernel void @fill(ptr %p)

    PTX has aliases only of device functions, and neither name may be weak. libNVVM stops at any
    other, or silently leaves the name out. So a local alias gives way to what it names, and a local
    kernel or variable takes its alias's name and linkage. What else needs two names is refused.
    """
    if not module.symbols.aliases or not compiler(module, options):
        return
    kernels = set(kernels_of(module))
    targets = {alias: strip_aliases(alias) for alias in module.symbols.aliases}
    gone: list[Alias] = []
    heirs: dict[Global, Alias] = {}
    for alias, target in targets.items():
        is_strong = isinstance(target, Global) and target.linkage in Linkage.STRONG
        is_function = isinstance(target, Function) and target not in kernels
        if alias.is_ifunc:
            obstruct(module, "ifunc", str(alias), None, None)
        elif alias.linkage in Linkage.LOCAL:
            gone.append(alias)
        elif is_function and is_strong and alias.linkage == Linkage.EXTERNAL:
            continue
        elif isinstance(target, Global) and target.linkage in Linkage.LOCAL and target not in heirs:
            gone.append(alias)
            heirs[target] = alias
        else:
            obstruct(module, "alias", f"{alias}, which PTX cannot have", None, None)
    for alias in gone:
        yield change(alias, "alias", str(alias), "what it names")
    module.erase_aliases(gone)
    module.symbols.rename({target: alias.name for target, alias in heirs.items()})
    for target, alias in heirs.items():
        target.linkage = alias.linkage


@rule("libnvvm-names", order=EARLY)
def local_names(module: Module, options: Options) -> Findings:
    """Renames local symbols that PTX cannot spell, and refuses any other.

    Before:

        define internal void @"fmt.Writer(u8)"()

    After:

        define internal void @"fmt_$_Writer_$_u8_$_"()

    libNVVM replaces only the dots by itself, and not in all debug info. It stops at other
    characters, or writes PTX that `ptxas` rejects.
    """
    if not compiler(module, options):
        return
    odd = oddly_named(module)
    for symbol in odd:
        if symbol.linkage not in Linkage.LOCAL and _is_emitted(module, symbol):
            obstruct(module, "name", f"{symbol}, which PTX cannot spell", None, None)
    yield from rename_locals(module, odd, keeps_dots=not module.metadata.named("llvm.dbg.cu"))


def _is_emitted(module: Module, symbol: Global) -> bool:
    if not symbol.is_declaration:
        return True
    is_called = isinstance(symbol, Function) and module.bodies.calls([symbol])
    return bool(is_called or module.is_referred_to([symbol]))
