; clang's constructor is read and replaced. A kernel is registered by its handle.
; RUN: rewrite-ir %s | FileCheck %s --implicit-check-not=__hip_fatbin_1a --implicit-check-not=BinaryEnd

; CHECK-DAG: @__hip_table = {{.*}} { ptr @k, ptr null, ptr null, i64 0,
; CHECK-DAG: @__hip_fatbin = private constant {{.*}} c"__CLANG_OFFLOAD_BUNDLE__{{.*}} section ".hip_fatbin", {{.*}}align 4096
; CHECK-DAG: @__hip_fatbin_wrapper = {{.*}} { i32 1212764230, i32 1, ptr @__hip_fatbin, ptr null }, section ".hipFatBinSegment"
; CHECK: @llvm.global_ctors = appending global [1 x {{.*}} { i32 200, ptr @__hip_module_ctor, ptr null }]
; CHECK: call void @__hipRegisterFunction(ptr %handle, ptr %key,

;--- host.ll
@k = constant ptr @__device_stub__k
@name = private constant [2 x i8] c"k\00"
@__hip_fatbin_1a = external constant i8, section ".hip_fatbin"
@__hip_fatbin_wrapper = internal constant { i32, i32, ptr, ptr } { i32 1212764230, i32 1, ptr @__hip_fatbin_1a, ptr null }, section ".hipFatBinSegment"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @__hip_module_ctor, ptr null }]
define internal void @__hip_module_ctor() {
  %h = call ptr @__hipRegisterFatBinary(ptr @__hip_fatbin_wrapper)
  call i32 @__hipRegisterFunction(ptr %h, ptr @k, ptr @name, ptr @name, i32 -1, ptr null, ptr null, ptr null, ptr null, ptr null)
  ret void
}
define void @__device_stub__k() {
  call i32 @hipLaunchKernel(ptr @k, ptr null, ptr null, ptr null)
  ret void
}
declare i32 @hipLaunchKernel(ptr, ptr, ptr, ptr)
declare ptr @__hipRegisterFatBinary(ptr)
declare i32 @__hipRegisterFunction(ptr, ptr, ptr, ptr, i32, ptr, ptr, ptr, ptr, ptr)

;--- device.ll
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k() "target-cpu"="gfx90a" {
  ret void
}
