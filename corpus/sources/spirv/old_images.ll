; The kernel `images` of handles.cl in SPIR 1.2's forms. One type serves images of any access, and a
; sampler is an i32 that comes from a parameter, a variable or a constant.
target triple = "spir64-unknown-unknown"
%opencl.image2d_t = type opaque
@clamped = addrspace(2) constant i32 18

declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func i32 @_Z15get_image_width11ocl_image2d(%opencl.image2d_t addrspace(1)*)
declare spir_func <4 x i32> @_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i(%opencl.image2d_t addrspace(1)*, i32, <2 x i32>)
declare spir_func void @_Z12write_imagei11ocl_image2dDv2_iDv4_i(%opencl.image2d_t addrspace(1)*, <2 x i32>, <4 x i32>)

define spir_func <4 x i32> @fetch(%opencl.image2d_t addrspace(1)* nocapture %image, i32 %sampler, i32 %x) {
  %image.addr = alloca %opencl.image2d_t addrspace(1)*
  %sampler.addr = alloca i32
  store %opencl.image2d_t addrspace(1)* %image, %opencl.image2d_t addrspace(1)** %image.addr
  store i32 %sampler, i32* %sampler.addr
  %i = load %opencl.image2d_t addrspace(1)*, %opencl.image2d_t addrspace(1)** %image.addr
  %s = load i32, i32* %sampler.addr
  %at = insertelement <2 x i32> zeroinitializer, i32 %x, i32 0
  %pixel = call spir_func <4 x i32> @_Z11read_imagei11ocl_image2d11ocl_samplerDv2_i(%opencl.image2d_t addrspace(1)* %i, i32 %s, <2 x i32> %at)
  ret <4 x i32> %pixel
}

define spir_kernel void @images(%opencl.image2d_t addrspace(1)* %from, %opencl.image2d_t addrspace(1)* %to, %opencl.image2d_t addrspace(1)* nocapture %unused, i32 %given) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %x = trunc i64 %id to i32
  %next = add i32 %x, 1
  %clamped = load i32, i32 addrspace(2)* @clamped
  %a = call spir_func <4 x i32> @fetch(%opencl.image2d_t addrspace(1)* nocapture %from, i32 %given, i32 %x)
  %b = call spir_func <4 x i32> @fetch(%opencl.image2d_t addrspace(1)* %from, i32 %clamped, i32 %next)
  %c = call spir_func <4 x i32> @fetch(%opencl.image2d_t addrspace(1)* %from, i32 20, i32 %next)
  %tens = mul <4 x i32> %b, <i32 10, i32 10, i32 10, i32 10>
  %hundreds = mul <4 x i32> %c, <i32 100, i32 100, i32 100, i32 100>
  %part = add <4 x i32> %a, %tens
  %sum = add <4 x i32> %part, %hundreds
  %read = call spir_func i32 @_Z15get_image_width11ocl_image2d(%opencl.image2d_t addrspace(1)* %from)
  %written = call spir_func i32 @_Z15get_image_width11ocl_image2d(%opencl.image2d_t addrspace(1)* %to)
  %width = and i32 %read, %written
  %one = insertelement <4 x i32> undef, i32 %width, i32 0
  %widths = shufflevector <4 x i32> %one, <4 x i32> undef, <4 x i32> zeroinitializer
  %pixel = add <4 x i32> %sum, %widths
  %at = insertelement <2 x i32> zeroinitializer, i32 %x, i32 0
  call spir_func void @_Z12write_imagei11ocl_image2dDv2_iDv4_i(%opencl.image2d_t addrspace(1)* %to, <2 x i32> %at, <4 x i32> %pixel)
  ret void
}

!opencl.kernels = !{!0}
!opencl.spir.version = !{!6}
!opencl.ocl.version = !{!6}
!0 = !{void (%opencl.image2d_t addrspace(1)*, %opencl.image2d_t addrspace(1)*, %opencl.image2d_t addrspace(1)*, i32)* @images, !1, !2, !3, !4, !5}
!1 = !{!"kernel_arg_addr_space", i32 1, i32 1, i32 1, i32 0}
!2 = !{!"kernel_arg_access_qual", !"read_only", !"write_only", !"read_only", !"none"}
!3 = !{!"kernel_arg_type", !"image2d_t", !"image2d_t", !"image2d_t", !"sampler_t"}
!4 = !{!"kernel_arg_type_qual", !"", !"", !"", !""}
!5 = !{!"kernel_arg_base_type", !"image2d_t", !"image2d_t", !"image2d_t", !"sampler_t"}
!6 = !{i32 1, i32 2}
