from formats.ir import Module
from rules import Findings, Options, rule
from rules.downgrade.obstacles import Obstructed, obstacles
from rules.downgrade.promise import FORMAT, FORMAT_RULE


@rule(FORMAT_RULE, order=FORMAT)
def write_format(module: Module, options: Options) -> Findings:
    """Refuses a module with every construct that the target lacks."""
    if options.target and obstacles(module):
        raise Obstructed(options.target.name, obstacles(module))
    yield from ()
