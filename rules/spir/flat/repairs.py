"""Repairs a module in `private-zero`, and changes nothing that other modules rely on."""

from formats.ir import Function, Linkage, Module, Variable
from rules import Findings, Refusal, change, warning
from rules.downgrade.obstacles import Obstacle, describe
from rules.maps import CONSTANT, GENERIC, PRIVATE
from rules.spir.doubts import MOVED_CONSTANT
from rules.spir.flat import parameters, variables
from rules.spir.flat.casts import Pusher
from rules.spir.flat.constants import constant_bases
from rules.spir.flat.roots import roots
from rules.spir.legality import illegal_casts, illegal_pairs, kernel_pointers, variables_in

_ADVICE = "If the module uses address space 0 for all kinds of memory, say --from-map flat"


def repair(module: Module, is_flat: bool) -> Findings:
    start = module.revision
    yield from variables.to_global(module, variables_in(module, (PRIVATE, GENERIC)))
    yield from parameters.kernels_to_global(module, kernel_pointers(module, (PRIVATE, GENERIC)))
    obstacles: list[Obstacle] = []
    while not obstacles and any(illegal_casts(module, illegal_pairs())):
        pusher = Pusher(module)
        yield from pusher.run()
        obstacles = pusher.obstacles
        # No cast leaves the constant space, so what is there has to move.
        before = module.revision
        sources = [*(cast["source"] for cast in pusher.from_constant), *constant_bases(module)]
        yield from _leave_constant(module, list(dict.fromkeys(roots(module, sources))))
        if module.revision == before and not obstacles:
            obstacles = [
                Obstacle("cast", f"from address space {source} to {result}", _name(function), None)
                for function, source, result in illegal_casts(module, illegal_pairs())
            ]
    if obstacles:
        advice = "" if is_flat else f". {_ADVICE}"
        raise Refusal(f"SPIR-V has no form for {describe(obstacles)}{advice}")
    if module.revision != start:
        yield from drop_excluded_spaces(module)


def _name(function: Function | None) -> str:
    return str(function or "an initialiser or a constant")


def _leave_constant(module: Module, found: list[Variable | tuple[Function, int]]) -> Findings:
    moving = [root for root in found if isinstance(root, Variable) and root.space == CONSTANT]
    for variable in moving:
        if variable.linkage not in Linkage.LOCAL:
            message = "it moves from constant to global memory, and must do so in other modules too"
            yield warning(variable, message, MOVED_CONSTANT)
    yield from variables.to_global(module, moving)
    pointers = (root for root in found if isinstance(root, tuple))
    yield from parameters.kernels_to_global(
        module, [(f, index) for f, index in pointers if f.parameters[index].space == CONSTANT]
    )


def drop_excluded_spaces(module: Module) -> Findings:
    """`!noalias.addrspace` may rule out the space that something has just moved to."""
    kind, bodies, count = module.metadata.kind("noalias.addrspace"), module.bodies, 0
    if kind is None:
        return
    for body in bodies.with_attachment(kind):
        for attachment in list(body.attachments(kind)):
            attachment.remove()
            count += 1
    if count:
        yield change(None, f"attachments ({count})", "!noalias.addrspace", None)
