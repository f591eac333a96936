"""Modules that have very much of one thing, as LLVM 22's text. A size of 1 gives over 1 MB."""

import random

X86, NVPTX, SPIR = "x86_64-unknown-linux-gnu", "nvptx64-nvidia-cuda", "spir64"
UNIT = (
    "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}\n"
    "!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)\n"
    '!1 = !DIFile(filename: "a.c", directory: "/")\n'
    '!2 = !{i32 2, !"Debug Info Version", i32 3}\n'
)


def _function(lines, parameters="i32 %v0, ptr %p0, float %f0", tail=""):
    return f"define void @f({parameters}){tail} {{\n" + "\n".join(lines) + "\nret void\n}\n"


def _described(number):
    """A function's node, and after it that of its variable."""
    fields = 'name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition'
    variable = f'!{number + 1} = !DILocalVariable(name: "v", scope: !{number})\n'
    return f"!{number} = distinct !DISubprogram({fields})\n{variable}"


def huge_function(size):
    return _function(
        f"%a{n} = getelementptr inbounds nuw i32, ptr %p0, i32 %v{n}\n%l{n} = load i32, ptr %a{n}\n"
        f"%v{n + 1} = or disjoint i32 %l{n}, %v{n}\nbr label %b{n}\nb{n}:"
        for n in range(50_000 * size)
    )


def constant_expressions(size):
    def nested(start):
        value = "ptrtoint (ptr @g to i64)"
        for depth in range(50):
            address = f"getelementptr (i8, ptr inttoptr (i64 {value} to ptr), i64 {start + depth})"
            value = f"ptrtoint (ptr {address} to i64)"
        return value

    values = (f"@c{n} = global i64 {nested(n * 64 + 1)}\n" for n in range(950 * size))
    return "@g = global i8 0\n" + "".join(values)


def types(size):
    count = 40_000 * size
    structs = "".join(f"%t{n} = type {{ ptr, [{n + 1} x i8], float }}\n" for n in range(count))
    fields = (f"getelementptr %t{n}, ptr %p0, i32 %v0, i32 2" for n in range(count))
    return structs + _function(fields)


def signatures(size):
    return "".join(
        f"%t{n} = type {{ ptr, [{n + 1} x i8] }}\ndeclare void @function_{n}(%t{n}, ptr)\n"
        for n in range(18_000 * size)
    )


def debug_records(size):
    count = 40_000 * size
    lines = (
        f"%v{n + 1} = add i32 %v{n}, 1, !dbg !5\n#dbg_value(i32 %v{n + 1}, !4, !DIExpression(), "
        f"!DILocation(line: {n + 1}, scope: !3))"
        for n in range(count)
    )
    nodes = _described(3) + "!5 = !DILocation(line: 1, scope: !3)\n"
    return _function(lines, tail=" !dbg !3") + UNIT + nodes


def described_functions(size):
    return UNIT + "".join(
        f"define void @function_{n}(i32 %v) !dbg !{n} {{\n%a = alloca i32\n"
        f"#dbg_declare(ptr %a, !{n + 1}, !DIExpression(), !DILocation(line: 1, scope: !{n}))\n"
        f"store i32 %v, ptr %a\nret void\n}}\n{_described(n)}"
        for n in range(4, int(17_000 * size), 2)
    )


def intrinsic_calls(size):
    return _function(
        f"%s{n} = call i32 @llvm.scmp.i32.i32(i32 %v{n}, i32 %v0)\n"
        f"%v{n + 1} = call i32 @llvm.smax.i32(i32 %s{n}, i32 %v{n})"
        for n in range(30_000 * size)
    )


def allocas(size):
    return _function(
        f"%a{n} = alloca i32\ncall void @llvm.lifetime.start.p0(ptr %a{n})\n"
        f"store i32 %v0, ptr %a{n}\ncall void @llvm.lifetime.end.p0(ptr %a{n})"
        for n in range(30_000 * size)
    )


def fills(size):
    call = "call void @llvm.memset.p0.i64(ptr %p0, i8 0, i64 {}, i1 false)"
    return _function(map(call.format, range(50_000 * size)))


def cast_chains(size):
    return _function(
        f"%q{n} = addrspacecast ptr %p{n} to ptr addrspace(4)\n"
        f"%p{n + 1} = addrspacecast ptr addrspace(4) %q{n} to ptr"
        for n in range(60_000 * size)
    )


def newer_instructions(size):
    return _function(
        f"%n{n} = fneg float %f{n}\n%f{n + 1} = freeze float %n{n}" for n in range(60_000 * size)
    )


def functions(size):
    return "".join(
        f"define i32 @function_{n}(ptr captures(none) %p) memory(argmem: read) {{\n"
        "%v = load i32, ptr %p\nret i32 %v\n}\n"
        for n in range(14_000 * size)
    )


def edited_functions(size):
    return "".join(
        f"define i32 @function_{n}(i32 %v) {{\n"
        f"%r = call i32 @llvm.scmp.i32.i32(i32 %v, i32 {n})\nret i32 %r\n}}\n"
        for n in range(12_000 * size)
    )


def atomics(size):
    line = "atomicrmw fmax ptr addrspace(1) %p, float %f monotonic"
    return _function([line] * 90_000 * size, "ptr addrspace(1) %p, float %f")


def variables(size):
    return "".join(f"@variable_{n} = addrspace(1) global i32 {n}\n" for n in range(45_000 * size))


def attribute_sets(size):
    return "".join(
        f"declare void @function_{n}(ptr captures(none) dereferenceable({n + 1}))\n"
        for n in range(22_000 * size)
    )


def launch_bounds(size):
    return "".join(
        f'define void @function_{n}() "nvvm.maxntid"="{1 + n % 1024}" {{\nret void\n}}\n'
        for n in range(18_000 * size)
    )


def mangled_names(size):
    return "".join(
        f"declare void @_Z10fun_{n:06}PU3AS4iPU3AS1f(ptr addrspace(4), ptr addrspace(1))\n"
        for n in range(22_000 * size)
    )


def image_reads(size):
    callee = "<4 x float> @_Z11read_imagef14ocl_image2d_roi"
    lines = [f"call {callee}(ptr addrspace(1) %image, i32 %x)"] * 70_000 * size
    function = _function(lines, "ptr addrspace(1) %image, i32 %x")
    return f"declare {callee}(ptr addrspace(1), i32)\n{function}"


def private_variables(size):
    count = 34_000 * size
    stores = (f"store i32 %v0, ptr @variable_{n}" for n in range(count))
    return "".join(f"@variable_{n} = global i32 {n}\n" for n in range(count)) + _function(stores)


def embedded_file(size):
    data = random.Random(0).randbytes(1_100_000 * size)
    text = data.hex("\\")
    return f'@file = addrspace(1) constant [{len(data)} x i8] c"\\{text}"\n'


def function_table(size):
    names = [f"@function_{n}" for n in range(30_000 * size)]
    table = f"[{len(names)} x ptr] [ptr {', ptr '.join(names)}]"
    return (
        "".join(map("declare void {}(ptr)\n".format, names)) + f"@t = addrspace(1) global {table}"
    )


def metadata_string(size):
    return f'!text = !{{!0}}\n!0 = !{{!"{"a" * 1_100_000 * size}"}}\n'


SHAPES = (
    *(huge_function, constant_expressions, types, debug_records, intrinsic_calls, allocas),
    *(cast_chains, newer_instructions, functions, edited_functions, atomics, variables),
    *(attribute_sets, launch_bounds, mangled_names, image_reads, private_variables),
    *(signatures, described_functions, fills, embedded_file, function_table, metadata_string),
)
# Each triple with the options to try on it.
WORK = (
    *((X86, ("--target", f"llvm-{release}")) for release in (18, 14, 7)),
    *((NVPTX, ("--target", name)) for name in ("libnvvm", "libnvvm-legacy")),
    (SPIR, ()),
    *((SPIR, ("--target", name)) for name in ("llvm-spirv-15", "llc-spirv-22")),
)
