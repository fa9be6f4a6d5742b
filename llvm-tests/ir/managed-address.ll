; A constant that holds a managed address keeps its other parts, and is patched at start-up.
; RUN: rewrite-ir %s | FileCheck %s

; CHECK: @holder = global { i32, [2 x ptr] } { i32 7, [2 x ptr] [ptr @other, ptr getelementptr (i8, ptr @__fatlink_unpatched, i64 4611686018427387904)] }
; CHECK-LABEL: define internal void @__fatlink_patch_ctor()
; CHECK-NEXT: load ptr, ptr getelementptr (i8, ptr @holder, i64 16)
; CHECK-NEXT: icmp eq {{.*}} @__fatlink_unpatched
; CHECK: [[P:%.*]] = phi ptr
; CHECK-NEXT: [[Q:%.*]] = getelementptr i8, ptr [[P]], i64 2
; CHECK-NEXT: store ptr [[Q]], ptr getelementptr (i8, ptr @holder, i64 16)

;--- host.ll
@x = internal global i32 undef, section "fatlink_managed", align 4
@other = global i32 0
@holder = constant { i32, [2 x ptr] } { i32 7, [2 x ptr] [ptr @other, ptr getelementptr (i8, ptr @x, i64 2)] }

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 x;
