; Each access loads the pointer, and initialises the module if that is null.
; RUN: rewrite-ir %s --managed-init eager | FileCheck %s --check-prefixes=CHECK,EAGER --implicit-check-not='memory(read)' --implicit-check-not=x.managed
; RUN: rewrite-ir %s | FileCheck %s --implicit-check-not=init_ctor

; CHECK: @x = internal externally_initialized global ptr null, section "__nv_managed_data__", align 8
; CHECK-LABEL: define i32 @read()
; CHECK-NEXT: [[P:%.*]] = load atomic ptr, ptr @x acquire
; CHECK-NEXT: icmp eq ptr [[P]], null
; CHECK: [[Q:%.*]] = call ptr @__cuda_managed_init(ptr @x,
; CHECK: [[R:%.*]] = phi ptr [ [[P]], {{.*}} ], [ [[Q]],
; CHECK-NEXT: load i32, ptr [[R]]
; EAGER-LABEL: define internal void @__cuda_module_init_ctor()
; EAGER: call i8 @__cudaInitModule(
; CHECK: call void @__cudaRegisterManagedVar(ptr %handle, ptr %key, ptr [[N:%.*]], ptr [[N]], i32 0, i64 %size, i32 {{.*}}, i32 0)

;--- host.ll
@x = internal global i32 undef, section "fatlink_managed", align 4
define i32 @read() memory(read) {
  %v = load i32, ptr @x
  ret i32 %v
}

;--- device.ptx
.version 8.0
.target sm_80
.address_size 64
.visible .global .attribute(.managed) .align 4 .u32 x;
