; Reaches LLVM 7. main returns 0.
; Pointers where a cast has no room, or where the verifier looks at the pointee.
target triple = "x86_64-unknown-linux-gnu"

%Pair = type { i32, ptr }
%Big = type { [4 x i64] }

@numbers = global [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 16
@first = global ptr @numbers
@inner = global ptr getelementptr ([4 x i32], ptr @numbers, i64 0, i64 2)
@pairs = global [2 x %Pair] [%Pair { i32 5, ptr @pairs }, %Pair { i32 6, ptr getelementptr ([2 x %Pair], ptr @pairs, i64 0, i64 1, i32 1) }]
@lanes = global <2 x ptr> <ptr @numbers, ptr getelementptr (i8, ptr @numbers, i64 4)>
@distance = global i64 sub (i64 ptrtoint (ptr getelementptr (i32, ptr @numbers, i64 3) to i64), i64 ptrtoint (ptr @numbers to i64))
@byte = global i8 7
@as_long = alias i64, ptr @numbers
@third = alias i32, getelementptr (i32, ptr @numbers, i64 2)
@sum_too = alias i64 (ptr), ptr @sum
@chosen = ifunc i32 (), ptr @choose
@llvm.global_dtors = appending global [0 x { i32, ptr, ptr }] zeroinitializer

declare i32 @__gxx_personality_v0(...)
declare void @exit(i32)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, i32, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, i32, <4 x i1>)
declare <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr>, i32, <2 x i1>, <2 x i32>)
declare ptr @llvm.invariant.start.p0(i64, ptr)
declare void @llvm.invariant.end.p0(ptr, i64, ptr)
declare void @llvm.va_start.p0(ptr)

define internal i32 @nine() {
  ret i32 9
}

define internal ptr @choose() {
  ret ptr @nine
}

define ptr @same(ptr returned %p) noinline {
  ret ptr %p
}

define ptr @forward(ptr %p) {
  %r = musttail call ptr @same(ptr %p)
  ret ptr %r
}

define i64 @sum(ptr byval(%Big) align 8 %big) noinline {
  %last = getelementptr %Big, ptr %big, i64 0, i32 0, i64 3
  %a = load i64, ptr %big
  %b = load i64, ptr %last
  store i64 0, ptr %big
  %r = add i64 %a, %b
  ret i64 %r
}

define i32 @pointed(i32 %count, ...) noinline {
  %list = alloca { i32, i32, ptr, ptr }, align 16
  call void @llvm.va_start.p0(ptr %list)
  %p = va_arg ptr %list, ptr
  %v = load i32, ptr %p
  ret i32 %v
}

define void @check(i64 %found, i64 %right, i32 %number) noinline {
  %ok = icmp eq i64 %found, %right
  br i1 %ok, label %fine, label %wrong
wrong:
  call void @exit(i32 %number)
  unreachable
fine:
  ret void
}

define void @check32(i32 %found, i64 %right, i32 %number) {
  %wide = zext i32 %found to i64
  call void @check(i64 %wide, i64 %right, i32 %number)
  ret void
}

define i32 @through_invoke(i1 %which, ptr %p) personality ptr @__gxx_personality_v0 {
entry:
  %second = getelementptr i32, ptr %p, i64 1
  br i1 %which, label %ask, label %join
ask:
  %asked = invoke ptr @same(ptr %p) to label %join unwind label %pad
join:
  %at = phi ptr [ %asked, %ask ], [ %second, %entry ]
  %again = invoke ptr @same(ptr %at) to label %read unwind label %pad
read:
  %a = load i32, ptr %again
  %b = load i32, ptr %again
  %c = load i32, ptr %at
  %ab = add i32 %a, %b
  %r = add i32 %ab, %c
  ret i32 %r
pad:
  %seen = phi ptr [ %p, %ask ], [ %at, %join ]
  %e = landingpad { ptr, i32 } catch ptr @numbers filter [1 x ptr] [ptr @pairs]
  store i16 0, ptr %seen
  store i64 0, ptr %seen
  resume { ptr, i32 } %e
}

; The blocks are not in the order in which they run.
define i32 @backwards(ptr %p) {
  br label %define
use:
  %v = load i32, ptr %picked
  %is = icmp ult ptr %bytes, %words
  %r = select i1 %is, i32 %v, i32 0
  ret i32 %r
define:
  %bytes = getelementptr i8, ptr %p, i64 4
  %words = getelementptr i64, ptr %p, i64 1
  %odd = icmp eq ptr null, %words
  %picked = select i1 %odd, ptr %words, ptr %bytes
  br label %use
}

define i32 @main() {
  %slot = alloca ptr
  %big = alloca %Big, align 8
  %word = alloca i32
  %vector = alloca <4 x i32>, align 16

  %p = load ptr, ptr @inner
  store ptr %p, ptr %slot
  %q = load ptr, ptr %slot
  %three = load i32, ptr %q
  call void @check32(i32 %three, i64 3, i32 1)
  %d = load i64, ptr @distance
  call void @check(i64 %d, i64 12, i32 2)
  %t = load i32, ptr @third
  call void @check32(i32 %t, i64 3, i32 3)
  %l = load i64, ptr @as_long
  call void @check(i64 %l, i64 8589934593, i32 4)
  %n = call i32 @chosen()
  call void @check32(i32 %n, i64 9, i32 5)

  store %Big { [4 x i64] [i64 10, i64 0, i64 0, i64 20] }, ptr %big
  %s1 = call i64 @sum(ptr byval(%Big) align 8 %big)
  %s2 = call i64 @sum_too(ptr byval(%Big) align 8 %big)
  %s = add i64 %s1, %s2
  call void @check(i64 %s, i64 60, i32 6)

  %i1 = call i32 @through_invoke(i1 true, ptr @numbers)
  %i2 = call i32 @through_invoke(i1 false, ptr @numbers)
  %i = add i32 %i1, %i2
  call void @check32(i32 %i, i64 9, i32 7)
  %f = call ptr @forward(ptr @numbers)
  %b = call i32 @backwards(ptr %f)
  call void @check32(i32 %b, i64 2, i32 8)

  store i32 40, ptr %word
  call void asm "incl $0", "=*m,*m"(ptr elementtype(i32) %word, ptr elementtype(i32) %word)
  call void asm "incl $0", "=*m,*m"(ptr elementtype(i8) %word, ptr elementtype(i8) %word)
  %token = call ptr @llvm.invariant.start.p0(i64 4, ptr %word)
  %w = call i32 (i32, ...) @pointed(i32 1, ptr %word)
  call void @llvm.invariant.end.p0(ptr %token, i64 4, ptr %word)
  call void @check32(i32 %w, i64 42, i32 9)

  %masked = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr @numbers, i32 4, <4 x i1> <i1 0, i1 1, i1 1, i1 0>, <4 x i32> zeroinitializer)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %masked, ptr %vector, i32 4, <4 x i1> <i1 1, i1 1, i1 1, i1 1>)
  %both = load <2 x ptr>, ptr @lanes
  %moved = getelementptr i32, <2 x ptr> %both, i64 1
  %mixed = insertelement <2 x ptr> %moved, ptr %vector, i32 0
  %later = getelementptr i32, <2 x ptr> %mixed, <2 x i64> <i64 1, i64 1>
  %got = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> %later, i32 4, <2 x i1> <i1 1, i1 1>, <2 x i32> zeroinitializer)
  %packed = bitcast <2 x i32> %got to i64
  call void @check(i64 %packed, i64 17179869186, i32 10)

  %swapped = cmpxchg ptr @first, ptr @numbers, ptr %word seq_cst seq_cst
  %now = load atomic ptr, ptr @first acquire, align 8
  %added = atomicrmw add ptr %now, i32 0 seq_cst
  call void @check32(i32 %added, i64 42, i32 11)
  %address = ptrtoint ptr @byte to i64
  %back = inttoptr i64 %address to ptr
  %seven = load i8, ptr %back
  %wide = zext i8 %seven to i64
  call void @check(i64 %wide, i64 7, i32 12)
  ret i32 0
}
