; Typed pointers, in syntax that LLVM 4 to 14 share: a comdat, mangled names that trade places, and
; every way to use a function's address.
target datalayout = "e-i64:64-v16:16-v24:32-v32:32"
target triple = "spir64-unknown-unknown"
$_Z4loadPi = comdat any
@counter = addrspace(1) global i32 0
@handler = addrspace(1) global void ()* @start
@llvm.used = appending global [2 x i8*] [i8* bitcast (void ()* @start to i8*), i8* addrspacecast (i8 addrspace(1)* bitcast (i32 addrspace(1)* @counter to i8 addrspace(1)*) to i8*)], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, void ()*, i8* }] [{ i32, void ()*, i8* } { i32 65535, void ()* @start, i8* null }]
@begin = alias void (), void ()* @start
declare void @llvm.memcpy.p0i8.p4i8.i64(i8*, i8 addrspace(4)*, i64, i32, i1)
define void @start() {
  store void ()* @start, void ()* addrspace(1)* @handler
  ret void
}
define linkonce_odr spir_func i32 @_Z4loadPi(i32* %p) comdat {
  %v = load i32, i32* %p
  ret i32 %v
}
define spir_func i32 @_Z4loadPU3AS4i(i32 addrspace(4)* %p) {
  %copy = alloca i32, i32 5
  %to = bitcast i32* %copy to i8*
  %from = bitcast i32 addrspace(4)* %p to i8 addrspace(4)*
  call void @llvm.memcpy.p0i8.p4i8.i64(i8* %to, i8 addrspace(4)* %from, i64 4, i32 4, i1 false)
  %v = call spir_func i32 @_Z4loadPi(i32* %copy)
  ret i32 %v
}
define spir_kernel void @k(i32 addrspace(1)* %out) {
  %generic = addrspacecast i32 addrspace(1)* %out to i32 addrspace(4)*
  %v = call spir_func i32 @_Z4loadPU3AS4i(i32 addrspace(4)* %generic)
  store i32 %v, i32 addrspace(1)* %out
  %f = load void ()*, void ()* addrspace(1)* @handler
  call void %f()
  ret void
}
!opencl.kernels = !{!0}
!0 = !{void (i32 addrspace(1)*)* @k}
