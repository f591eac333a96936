from formats.ir import Module
from rules import Findings, Options, change, note, rule
from rules.maps import PRIVATE_ZERO
from rules.spir import marker
from rules.spir.detect import detect, is_flat
from rules.spir.marker import Fact
from rules.spir.move import destination

_NO_WAY_BACK = "--from-map flat has no way back: keep the input"


# Before the names and the types move on from private-zero.
@rule("flat-code", order=-3)
def flat_code(module: Module, options: Options) -> Findings:
    """With `--from-map flat`, gives named address spaces to code that has all its pointers in 0.

    Before:

        @n = global i32 0
        define spir_kernel void @k(ptr %out) {
          %t = alloca i32
          call void @f(ptr %out, ptr %t, ptr @n)

    After, in `private-zero`:

        @n = addrspace(1) global i32 0
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %t = alloca i32
          %1 = addrspacecast ptr %t to ptr addrspace(4)
          %2 = addrspacecast ptr addrspace(1) %out to ptr addrspace(4)
          call void @f(ptr addrspace(4) %2, ptr addrspace(4) %1,
                       ptr addrspace(4) addrspacecast (ptr addrspace(1) @n to ptr addrspace(4)))

    Plain C and C++, MLIR and Julia write such code. `address-spaces` then takes it to any map.
    There is no way back, and the marker keeps a second run from doing it again.
    `docs/address-spaces.md` has each change.
    """
    if not options.flat or destination(module, options) is None:
        return
    from rules.spir.flat import spaces

    if is_flat(module):
        yield change(None, "address map, with no way back", "flat", str(PRIVATE_ZERO))
        yield from spaces.name_spaces(module, options)
        yield from marker.write(module, "flat", [Fact("flat", PRIVATE_ZERO)])
        yield note(_NO_WAY_BACK)
    elif marker.read(module, "flat") and detect(module, options.from_map).map == PRIVATE_ZERO:
        spaces.refuse_flat_parts(module)
