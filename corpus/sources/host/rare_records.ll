; Records that clang does not write for C++ on x86, in LLVM 22's syntax.
@g = global [4 x i32] zeroinitializer, !dbg !20
@signed = global ptr ptrauth (ptr @f, i32 0, i64 7, ptr @g)
@ranged = global ptr getelementptr inbounds inrange(-4, 8) (i8, ptr @g, i64 4)
@others = global { ptr, ptr, i64 } { ptr dso_local_equivalent @f, ptr no_cfi @f, i64 add (i64 ptrtoint (ptr @g to i64), i64 3) }
@address = global ptr blockaddress(@jumps, %far)
declare void @use(...)
declare double @llvm.experimental.constrained.fadd.f64(double, double, metadata, metadata)
define void @jumps(i32 %x, ptr %list) {
  callbr void asm "", "r,!i"(i32 %x) to label %near [label %far]
near:
  %v = va_arg ptr %list, float
  %n = fneg fast float %v
  fence seq_cst
  br label %far
far:
  ret void
}
define i32 @f(i32 %a, <2 x i32> %v) strictfp !dbg !4 {
entry:
  %slot = alloca i32, !DIAssignID !9
    #dbg_assign(i32 %a, !7, !DIExpression(), !9, ptr %slot, !DIExpression(), !8)
    #dbg_declare_value(ptr %slot, !15, !DIExpression(), !8)
  br label %late
early:
    #dbg_value(!DIArgList(i32 %a, i32 %ahead, i32 9), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_LLVM_arg, 2, DW_OP_plus, DW_OP_stack_value), !8)
    #dbg_label(!10, !8)
  %frozen = freeze i32 %ahead
  %lanes = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  %old = cmpxchg weak ptr @g, i32 %ahead, i32 %frozen acquire monotonic
  %sum = call double @llvm.experimental.constrained.fadd.f64(double 1.0, double 2.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void (...) @use(i32 %ahead, ptr blockaddress(@jumps, %far)) strictfp [ "note"(i32 %ahead, ptr @g, metadata !"text") ], !dbg !16
  ret i32 %frozen
late:
  %ahead = load atomic i32, ptr %slot acquire, align 4
    #dbg_value(i32 %ahead, !7, !DIExpression(), !8)
  br label %early
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!types = !{!11, !12, !13, !14, !17, !18, !19, !22, !23, !24, !25, !26}
!0 = distinct !DICompileUnit(language: DW_LANG_Ada95, file: !1, producer: "p", flags: "f", emissionKind: FullDebug, sysroot: "s", sdk: "k")
!1 = !DIFile(filename: "a", directory: "b", checksumkind: CSK_MD5, checksum: "00000000000000000000000000000001", source: "c")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed, num_extra_inhabitants: 3, dataSize: 24)
!4 = distinct !DISubprogram(name: "f", file: !1, type: !5, spFlags: DISPFlagDefinition, unit: !0, thrownTypes: !6, annotations: !6, targetFuncName: "t", keyInstructions: true)
!5 = !DISubroutineType(types: !6)
!6 = !{!3}
!7 = !DILocalVariable(name: "a", scope: !4, file: !1, type: !3, align: 64, annotations: !6)
!8 = !DILocation(line: 1, scope: !4)
!9 = distinct !DIAssignID()
!10 = !DILabel(scope: !4, name: "l", file: !1, line: 4, column: 2, coroSuspendIdx: 1)
!11 = !DISubrangeType(name: "r", file: !1, scope: !1, size: 32, baseType: !3, lowerBound: i64 -7, upperBound: i64 23, stride: i64 2, bias: i64 1)
!12 = !DIFixedPointType(name: "x", size: 32, encoding: DW_ATE_signed_fixed, kind: Rational, numerator: 1234, denominator: 5678)
!13 = !DIStringType(name: "s", stringLength: !21, stringLengthExpression: !DIExpression(), stringLocationExpression: !DIExpression(DW_OP_deref), size: 32)
!14 = !DICompositeType(tag: DW_TAG_array_type, name: "c", baseType: !3, size: 64, elements: !{!18}, dataLocation: !21, associated: !21, allocated: !21, rank: 2, specification: !3, bitStride: i64 8, annotations: !6, num_extra_inhabitants: 9)
!15 = !DILocalVariable(name: "b", scope: !4, type: !3)
!16 = !DILocation(line: 2, scope: !4, atomGroup: 5, atomRank: 1)
!17 = !DICommonBlock(scope: !1, declaration: !21, name: "common", file: !1, line: 3)
!18 = !DIGenericSubrange(count: !21, lowerBound: !DIExpression(), stride: !DIExpression(DW_OP_deref))
!19 = !DIModule(scope: !1, name: "m", configMacros: "-D", includePath: "i", apinotes: "n", file: !1, line: 7, isDecl: true)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression())
!21 = distinct !DIGlobalVariable(name: "g", linkageName: "gg", scope: !0, file: !1, type: !3, isDefinition: true, templateParams: !{!24}, align: 32, annotations: !6)
!22 = !DIObjCProperty(name: "p", file: !1, line: 2, setter: "set", getter: "get", attributes: 7, type: !3)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "d", baseType: !3, size: !21, offset: !DIExpression(), extraData: i32 4, annotations: !6)
!24 = !DITemplateTypeParameter(name: "T", type: !3, defaulted: true)
!25 = !GenericDINode(tag: 3, header: "h", operands: {!1, !3})
!26 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "n", scope: !0, entity: !19, file: !1, line: 1, elements: !6)
