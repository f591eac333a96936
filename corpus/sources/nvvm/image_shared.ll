; Three functions share one attribute list, one node holds several pairs, and one has no subject.
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-nvcl"
define void @reads(i64 signext %a, i64 %b) #0 {
  ret void
}
define void @writes(i64 signext %a, i64 %b) #0 {
  ret void
}
define void @plain(i64 signext %a, i64 %b) #0 {
  ret void
}
attributes #0 = { nounwind "vendor"="kept" }
!nvvm.annotations = !{!0, !1, !2, !3}
!0 = !{void (i64, i64)* @reads, !"kernel", i32 1, !"rdoimage", i32 0, !"vendor_key", i32 7}
!1 = !{void (i64, i64)* @writes, !"wroimage", i32 1, !"kernel", i32 1, !"rdwrimage", i32 0}
!2 = !{null, !"rdoimage", i32 0}
!3 = !{void (i64, i64)* @plain, !"kernel", i32 1}
!nvvmir.version = !{!99}
!99 = !{i32 2, i32 0}
