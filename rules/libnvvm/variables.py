from formats.ir import Module
from rules import Findings, Options, rule
from rules.downgrade.variables import spell_out
from rules.libnvvm.reader import EARLY, compiler


@rule("libnvvm-variables", order=EARLY)
def variables(module: Module, options: Options) -> Findings:
    """Spells out the bytes of the variables that libNVVM would print wrongly.

    Before:

        @scale = addrspace(4) constant half 1.0

    After:

        @scale = addrspace(4) constant [2 x i8] c"\\00<", align 2

    Its compilers leave out the padding of `<3 x float>` and `i48` in an initialiser, which silently
    moves all that follows. They also misprint vectors of `i1`, and a lone `i1`, `half`, `fp128`
    or integer of an unusual width. It is refused if it holds a number that is made of an address.
    The legacy compiler has [all of LLVM 7's faults](#downgrade-variables).
    """
    if reader := compiler(module, options):
        yield from spell_out(module, reader.release)
