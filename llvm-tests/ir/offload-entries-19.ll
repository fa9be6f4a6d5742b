; LLVM 19's offload entries give the names, and are then removed. An --rdc unit leaves the image to the device link.
; RUN: rewrite-ir %s --rdc | FileCheck %s --implicit-check-not=offloading

; CHECK: @__cuda_table = {{.*}} { ptr @v, ptr null, ptr null, i64 4, {{.*}} c"v__static__1a\00
; CHECK: @[[LINK:__fatlink_run_fatlink_on_the_objects_and_link_its_output.[0-9a-f]+]] = external hidden global
; CHECK: @__fatlink_rdc_record = private constant {{.*}} c"FLRC{{.*}} section ".fatlink.rdc", {{.*}} !exclude
; CHECK-LABEL: define internal void @__cuda_module_ctor()
; CHECK-NEXT: [[OPEN:%.*]] = load ptr, ptr @[[LINK]]
; CHECK-NEXT: [[H:%.*]] = call ptr [[OPEN]]()
; CHECK-NEXT: call void @__cuda_register_globals(ptr [[H]], ptr @__cuda_table)
; CHECK-NEXT: ret void

;--- host.ll
@v = internal global i32 undef
@name = internal constant [14 x i8] c"v__static__1a\00"
@.offloading.entry.v__static__1a = weak constant { ptr, ptr, i64, i32, i32 } { ptr @v, ptr @name, i64 4, i32 0, i32 0 }, section "cuda_offloading_entries"

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .u32 v__static__1a;
