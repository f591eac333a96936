; An ifunc, a block address, inline assembly, and an alias and a call that go through casts.
target triple = "spir64-unknown-unknown"
@i = ifunc void (i8*), void (i8*)* ()* @r
@ba = addrspace(1) global i8* blockaddress(@t,%b)
@al = alias i8, i8* bitcast (void (i8*)* @t to i8*)
define void (i8*)* @r() { ret void (i8*)* @t }
define void @t(i8* %p) { call void asm sideeffect "nop", "r"(i8* %p)
 br label %b
b: call void @i(i8* %p)
 call void bitcast (void (i8*)* @t to void ()*)()
 ret void }
