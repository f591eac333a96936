from collections import Counter

from formats.ir import CallingConv, Function, Global, Linkage, Module
from formats.ir.schema import TypeCode
from rules import Findings, Options, WarningKind, change, note, rule, warning
from rules.downgrade.obstacles import obstruct
from rules.spirv.handles.evidence import Sign, leaf, mangled_handles, sign_of
from rules.spirv.handles.flow import Flow, Flows, Port
from rules.spirv.handles.kinds import READ, READ_WRITE, Handle
from rules.spirv.handles.retype import Retyping
from rules.spirv.names import rename
from rules.spirv.reader import HANDLES, spirv_reader

GUESSED_HANDLE = WarningKind(
    "guessed-handle", "Nothing tells the access of an image that an exported function takes."
)
_EXPORTED_SAMPLER = (
    "an exported function now takes a sampler, which its name does not show: a module that passes "
    "it only constants keeps an i32, so link the two before migrating them"
)
_TARGET_TYPES_SINCE = 16


@rule("spirv-handles", order=HANDLES)
def handles(module: Module, options: Options) -> Findings:
    """Gives images, samplers, events, pipes and queues the types that a SPIR-V target reads.

    Before, from SPIR 1.2, where only the kernel's metadata says `read_only`:

        call @_Z11read_imagei11ocl_image1d11ocl_sampleri(%opencl.image1d_t addrspace(1)* %a, i32 18, i32 0)

    After `--target llvm-spirv-15`:

        %s = call @__translate_sampler_initializer(i32 18)
        call @_Z11read_imagei14ocl_image1d_ro11ocl_sampleri(%opencl.image1d_ro_t addrspace(1)* %a, %opencl.sampler_t addrspace(2)* %s, i32 0)

    From release 17 on they are `target("spirv.Image", void, 0, 0, 0, 0, 0, 0, 0)` and
    `target("spirv.Sampler")`. The plain pointers of clang 15 and 16 get the same types.

    A handle is followed from the kernels and builtins that show it, through calls, phis and
    variables. An image that no kernel passes has the access that its uses need.

    Refused are a function that takes images of two accesses in one parameter, a sampler whose number
    is computed, and a comparison or cast of a handle that becomes a target type.
    """  # noqa: E501
    reader = spirv_reader(module, options)
    if not reader:
        return
    # The step to typed pointers makes struct pointers of target types.
    as_target = reader.handle_types or not module.types.typed_pointers
    flows = Flows(module)
    found = [
        flow
        for function, places in flows.signs.items()
        for place, signs in places.items()
        if not _is_settled(module, function, place, signs, as_target)
        for flow in flows.through(function, place)
    ]
    if not found:
        return
    retyping, counts = Retyping(module, as_target), Counter[Handle]()
    is_possible = _has_only_calls(module, found)
    for flow in found:
        handle = _agreed(module, flow)
        is_possible &= handle is not None and retyping.add(flow, handle)
        if handle:
            counts[handle] += sum(isinstance(member, Port) for member in flow.members)
            yield from _doubts(flow, handle)
    if not is_possible:
        return
    retyping.apply()
    for function in flows.open & flows.calls.keys():
        module.symbols.erase(function)
    form = "a target type" if as_target else "a pointer to its struct"
    needs = _TARGET_TYPES_SINCE if reader.handle_types else None
    for handle, count in counts.items():
        yield change(None, f"handles in signatures ({count})", None, f"{handle}, as {form}", needs)
    yield from rename(module, {f: name for f, name in retyping.renames.items() if name != f.name})


def _is_settled(
    module: Module, function: Function, place: int, signs: list[Sign], as_target: bool
) -> bool:
    type = function.value_type.parts[place]
    own = sign_of(type)
    if own is None or own.handle.lacks_access:
        return False
    if any(h.lacks_access and h.kind != "pipe" for h in mangled_handles(function.name).values()):
        return False
    for _ in range(own.depth):
        type = leaf(type.pointee or type)
    if type.code == TypeCode.TARGET_TYPE:
        return as_target
    is_spirvs = bool(type.pointee and type.pointee.name.startswith("spirv."))
    return not as_target and (is_spirvs or type is own.handle.type(module, False))


def _ports(flow: Flow) -> list[Port]:
    return [member for member in flow.members if isinstance(member, Port)]


def _has_only_calls(module: Module, flows: list[Flow]) -> bool:
    """A call through a pointer would still pass the old types."""
    functions = {p.function for flow in flows for p in _ports(flow) if not flow.members[p]}
    taken = sorted(module.address_taken(functions), key=lambda function: function.id)
    for function in taken:
        obstruct(module, "handle", "that is passed through a function pointer", function, None)
    return not taken


def _agreed(module: Module, flow: Flow) -> Handle | None:
    """The one handle that all signs allow."""
    kinds = {handle.kind for handle in flow.handles}
    stated = {handle.access for handle in flow.handles if handle.access is not None}
    handle = Handle(min(kinds))
    if handle.has_access:
        needed = READ_WRITE if len(flow.uses) > 1 else min(flow.uses, default=READ)
        handle = handle._replace(access=min(stated, default=needed))
    if (
        len(kinds) == 1
        and len(stated) <= 1
        and (handle.access == READ_WRITE or flow.uses <= {handle.access})
    ):
        return handle
    seen = {h for h in flow.handles if not h.lacks_access or len(kinds) > 1}
    seen |= {handle._replace(access=use) for use in flow.uses}
    functions = [port.function for port in _ports(flow)]
    where: Global = min(functions, key=lambda f: (f.is_declaration, f.convention))
    obstruct(module, "handle", f"that is both {' and '.join(sorted(map(str, seen)))}", where, None)
    return None


def _doubts(flow: Flow, handle: Handle) -> Findings:
    """Each side of a link is migrated alone, and has to come to the same type."""
    is_guess = handle.has_access and not flow.uses and all(h.lacks_access for h in flow.handles)
    for port in _ports(flow):
        function = port.function
        if function.linkage in Linkage.LOCAL or function.is_declaration:
            continue
        if is_guess:
            message = f"nothing tells the access of its {handle.kind}_t, so it is read_only"
            yield warning(function, message, GUESSED_HANDLE)
        is_named = function.convention == CallingConv.SPIR_KERNEL or "ocl_" in function.name
        if flow.is_number and not is_named:
            yield note(_EXPORTED_SAMPLER)
