; --no-check embeds any bytes, but then cannot tell what an undef global is.
; RUN: rewrite-ir %s --no-check | FileCheck %s
; RUN: not fatlink shadow.ll --device device.bin --no-check -o s.o 2>&1 | FileCheck %s --check-prefix=SHADOW

; CHECK: @__cuda_fatbin = private constant [11 x i8] c"some bytes\0A"
; SHADOW: error: shadow.ll: only the device code can tell whether these are device variables
; SHADOW-NEXT: >>> `v`

;--- host.ll
define void @__device_stub__k() {
  call i32 @cudaLaunchKernel(ptr @__device_stub__k, ptr null, ptr null, ptr null)
  ret void
}
declare i32 @cudaLaunchKernel(ptr, ptr, ptr, ptr)

;--- shadow.ll
@v = internal global i32 undef

;--- device.bin
some bytes
