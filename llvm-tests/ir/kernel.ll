; A stub is registered by a loop over a table, and unregistered through atexit.
; RUN: rewrite-ir %s | FileCheck %s --implicit-check-not=InitModule --implicit-check-not=RegisterVar

; CHECK-DAG: @__cuda_table = internal constant {{.*}} ptr @__device_stub__k, {{.*}} c"k\00{{.*}} section ".fatlink_table"
; CHECK-DAG: @__cuda_fatbin = private constant {{.*}} c"P\EDU\BA{{.*}} section ".nv_fatbin"
; CHECK-DAG: @__cuda_fatbin_wrapper = {{.*}} { i32 1180844977, i32 1, ptr @__cuda_fatbin, ptr null }, section ".nvFatBinSegment"
; CHECK: @llvm.global_ctors = appending global [1 x {{.*}} { i32 200, ptr @__cuda_module_ctor, ptr null }]
; CHECK-LABEL: define internal void @__cuda_module_ctor()
; CHECK-NEXT: [[H:%.*]] = call ptr @__cudaRegisterFatBinary(ptr @__cuda_fatbin_wrapper)
; CHECK-NEXT: store ptr [[H]], ptr @__cuda_gpubin_handle
; CHECK-NEXT: call void @__cuda_register_globals(ptr [[H]], ptr @__cuda_table)
; CHECK-NEXT: call void @__cudaRegisterFatBinaryEnd(ptr [[H]])
; CHECK-NEXT: call i32 @atexit(ptr @__cuda_module_dtor)
; CHECK-LABEL: define internal void @__cuda_register_globals(
; CHECK: call void @__cudaRegisterFunction(ptr %handle, ptr %key, ptr [[N:%.*]], ptr [[N]], i32 -1, ptr null, ptr null, ptr null, ptr null, ptr null)
; CHECK-LABEL: define internal void @__cuda_module_dtor()
; CHECK: call void @__cudaUnregisterFatBinary(

;--- host.ll
define void @__device_stub__k() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__k, ptr null, ptr null, ptr null)
  ret void
}
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .entry k() { ret; }
