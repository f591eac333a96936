from formats.ir import NEWEST_LLVM, Module
from rules import Findings, Options, change, rule
from rules.downgrade.obstacles import Obstructed, obstacles, obstruct
from rules.downgrade.promise import FORMAT, FORMAT_RULE, going_down
from rules.downgrade.reshaping import reshaping
from rules.finding import UNTIL_WRITTEN


# First of all: other rules take the IR to be valid, and no LLVM at hand can judge such a module.
@rule("downgrade-unknown-release", order=-3)
def unknown_release(module: Module, options: Options) -> Findings:
    """Refuses a module of a later LLVM than any that is known.

    Such a release may give a known record another meaning. `--keep-format` only warns of it.
    """
    _refuse_unknown(module, options)
    yield from ()


@rule(FORMAT_RULE, order=FORMAT)
def write_format(module: Module, options: Options) -> Findings:
    """Names the target as the module's producer, or refuses the module with all that it lacks.

    Before, as `bcmigrate inspect` shows it:

        producer    LLVM22.1.8

    After `--target llvm-15`:

        producer    LLVM15.0.0 (bcmigrate, from LLVM22.1.8)

    So a second run finds nothing to do. Every record, operand and value that the schema gives a
    later release stands in the way, unless one of the other rules took it away. So does whatever
    the schema does not know. The symbol table is dropped, and a linker makes its own.
    """
    _refuse_unknown(module, options)  # `--select` may have left out the rule for that.
    release, shared = going_down(module, options), reshaping(module, options)
    if release is None or shared is None:
        _refuse_obstacles(module, options)
        return
    before = module.producer
    if obstacles(module):
        shared.run_without_writing()
    else:
        module.name_release(release)
        module.symbols_changed = True
        yield UNTIL_WRITTEN
    shared.obstruct()
    _refuse_obstacles(module, options)
    yield change(None, "format", before, f"LLVM {release}")


def _refuse_unknown(module: Module, options: Options) -> None:
    if going_down(module, options) and module.format > NEWEST_LLVM:
        obstruct(module, "producer", f"{module.producer}, which is not known", None, None)
        _refuse_obstacles(module, options)


def _refuse_obstacles(module: Module, options: Options) -> None:
    if options.target and obstacles(module):
        raise Obstructed(options.target.name, obstacles(module))
