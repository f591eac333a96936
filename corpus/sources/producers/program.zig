//! Error unions, optionals, tagged unions, vectors, atomics, varargs and inline assembly.
const Token = union(enum) { number: f64, word: []const u8, end };
const Flags = packed struct { ready: bool, level: u7 };
const Pair = extern struct { count: i64, mean: f64 };

extern fn printf(format: [*:0]const u8, ...) c_int;
var counter: u32 = 0;
threadlocal var depth: u16 = 0;
const tokens = [_]Token{ .{ .number = 2.5 }, .{ .word = "zig" }, .end };

noinline fn weigh(token: Token) error{Ended}!?u128 {
    return switch (token) {
        .number => |x| @intFromFloat(@sqrt(x)),
        .word => |word| if (word.len == 0) null else word[0],
        .end => error.Ended,
    };
}

export fn total(count: usize, flags: u8) Pair {
    depth +%= 1;
    defer depth -|= 1;
    var sum: u128 = @as(Flags, @bitCast(flags)).level;
    for (tokens[0..count]) |token| sum += (weigh(token) catch break) orelse continue;
    _ = printf("%d %f\n", @as(c_int, depth), @as(f64, 0.5));
    return .{ .count = @intCast(sum >> 1), .mean = @floatFromInt(count) };
}

export fn vectors(a: *@Vector(4, f32), b: *const @Vector(4, f32)) f32 {
    const mixed = @shuffle(f32, a.*, b.*, [4]i32{ 0, -2, 2, -4 });
    a.* = @select(f32, mixed < b.*, -mixed, @as(@Vector(4, f32), @splat(b.*[1])));
    return @reduce(.Add, mixed);
}

export fn atomics(value: u32) u32 {
    const seen = @atomicRmw(u32, &counter, .Add, value, .monotonic);
    @atomicStore(u32, &counter, seen, .release);
    return @cmpxchgWeak(u32, &counter, seen, 0, .seq_cst, .acquire) orelse
        asm volatile (""
            : [out] "=r" (-> u32),
            : [in] "0" (@atomicLoad(u32, &counter, .acquire)),
        );
}

export fn interpret(code: [*]const u8) u32 {
    var value: u32 = 0;
    var next = code;
    step: switch (next[0]) {
        1, 2 => |amount| {
            value +%= amount;
            next += 1;
            continue :step next[0];
        },
        3...9 => return @popCount(value),
        else => return value,
    }
}

pub const panic = @import("std").debug.no_panic;
