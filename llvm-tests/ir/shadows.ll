; Only the image tells a shadow from another undef global.
; RUN: rewrite-ir %s | FileCheck %s

; CHECK: @in_comdat = internal global i32 undef{{$}}
; CHECK: @__cuda_table = {{.*}} [2 x {
; CHECK-SAME: { ptr @in_comdat, ptr null, ptr null, i64 4, i32 {{[0-9]+}}, i32 0, i8 1, i8 0,
; CHECK-SAME: { ptr @table, ptr null, ptr null, i64 16, i32 {{[0-9]+}}, i32 0, i8 1, i8 1,

;--- host.ll
$in_comdat = comdat any
@in_comdat = internal global i32 undef, comdat
@table = internal global [4 x i32] undef
@shared = internal global i32 undef
@unnamed_by_host = internal global i32 undef

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.weak .global .u32 in_comdat;
.visible .const .align 4 .b8 table[16];
.global .u32 unnamed_by_host;
