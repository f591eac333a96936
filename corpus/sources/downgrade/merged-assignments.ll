; Reaches LLVM 7. One store gives two fields their values, and no SROA may spoil their fragments.
target triple = "x86_64-unknown-linux-gnu"

define i64 @f(<2 x i64> %v) !dbg !3 {
  %id = alloca { i64, i64 }, !DIAssignID !10
    #dbg_assign(i1 poison, !6, !DIExpression(), !10, ptr %id, !DIExpression(), !5)
  store <2 x i64> %v, ptr %id, !DIAssignID !11
    #dbg_assign(i64 poison, !6, !DIExpression(DW_OP_LLVM_fragment, 0, 64), !11, ptr %id, !DIExpression(), !5)
    #dbg_assign(i64 poison, !6, !DIExpression(DW_OP_LLVM_fragment, 64, 64), !11, ptr %id, !DIExpression(DW_OP_plus_uconst, 8), !5)
  %first = load i64, ptr %id, !dbg !5
  ret i64 %first, !dbg !5
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0, !8}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, isOptimized: true, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = distinct !DISubprogram(name: "f", file: !2, line: 1, type: !4, unit: !1, spFlags: DISPFlagDefinition | DISPFlagOptimized)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocalVariable(name: "id", scope: !3, file: !2, line: 2, type: !7)
!7 = !DICompositeType(tag: DW_TAG_structure_type, name: "Id", size: 128, elements: !{})
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!10 = distinct !DIAssignID()
!11 = distinct !DIAssignID()
