//! A kernel with shared memory, vectors, an atomic and inline PTX.
var tile: [64]f32 addrspace(.shared) = undefined;
const Settings = extern struct { scale: f32, mode: u32 };

noinline fn adjust(x: f32, settings: Settings) f32 {
    return switch (settings.mode) {
        0 => x * settings.scale,
        1 => @abs(x),
        7 => -x,
        else => @mulAdd(f32, x, x, 1),
    };
}

export fn reduce(
    in: [*]addrspace(.global) const @Vector(4, f32),
    out: *addrspace(.global) f32,
    scale: f32,
    mode: u32,
) callconv(.kernel) void {
    const thread = @workItemId(0) & 63;
    tile[thread] = adjust(@reduce(.Max, in[thread]), .{ .scale = scale, .mode = mode });
    var stride: u32 = 32;
    while (stride > 0) : (stride >>= 1) {
        asm volatile ("bar.sync 0;");
        if (thread < stride) tile[thread] += tile[thread + stride];
    }
    _ = @atomicRmw(f32, out, .Add, tile[0], .monotonic);
}

pub const panic = @import("std").debug.no_panic;
