; The host side of `extern "C" __global__ void step()`, launched with one thread.
target triple = "x86_64-unknown-linux-gnu"

define void @__device_stub__step() {
  ; Each dim3 is passed as (x | y << 32, z).
  call i32 @cudaLaunchKernel(ptr @__device_stub__step, i64 4294967297, i32 1, i64 4294967297, i32 1, ptr null, i64 0, ptr null)
  ret void
}

declare i32 @cudaLaunchKernel(ptr, i64, i32, i64, i32, ptr, i64, ptr)
