; A debugger finds the variable behind its pointer.
; RUN: rewrite-ir %s | FileCheck %s

; CHECK: @x = internal {{.*}} !dbg [[E:![0-9]+]]
; CHECK: [[E]] = !DIGlobalVariableExpression(var: {{.*}}, expr: !DIExpression(DW_OP_deref))

;--- host.ll
@x = internal global i32 undef, section "fatlink_managed", !dbg !2
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, emissionKind: FullDebug, globals: !{!2})
!1 = !DIFile(filename: "a.cu", directory: "")
!2 = !DIGlobalVariableExpression(var: !3, expr: !DIExpression())
!3 = distinct !DIGlobalVariable(name: "x", scope: !0, file: !1, line: 1, type: !4, isLocal: true, isDefinition: true)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !{i32 2, !"Debug Info Version", i32 3}

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 x;
