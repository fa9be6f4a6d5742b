; fatlink's own output stays registered once, with or without new device code.
; RUN: rewrite-ir %s --managed-init eager --passes 'default<O2>' > once.ll
; RUN: fatlink once.ll -S -o - | diff - once.ll -I ModuleID -I '; preds'
; RUN: sed s/sm_80/sm_90/ device.ptx > new.ptx
; RUN: fatlink once.ll --device new.ptx --priority 300 -o twice.ll
; RUN: FileCheck %s -DARCH=sm_90 -D#P=300 --implicit-check-not=sm_80 --implicit-check-not='call ptr @__cudaRegisterFatBinary' < twice.ll

; CHECK-DAG: @__cuda_table{{.*}} = internal constant {{.*}} [2 x {
; CHECK-DAG: @__cuda_fatbin = {{.*}}.target [[ARCH]]
; CHECK: @llvm.global_ctors = appending global [3 x {{.*}} i32 [[#P]], ptr @__cuda_module_ctor, {{.*}} i32 [[#P+1]], {{.*}} i32 [[#P+2]], ptr @__fatlink_patch_ctor
; CHECK: call ptr @__cudaRegisterFatBinary(

;--- host.ll
@x = internal global i32 undef, section "fatlink_managed", align 4
@p = global ptr @x
define void @__device_stub__k() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__k, ptr null, ptr null, ptr null)
  ret void
}
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 x;
.visible .entry k() { ret; }
