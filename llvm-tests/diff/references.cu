// Code that differs only in what it refers to has changed too.
// RUN: source %S/Inputs/status.sh
// RUN: cubin() { %cuda -O2 --offload-device-only -c "$@"; }
// RUN: relocatable() { cubin -fgpu-rdc "$@"; }
// RUN: code_object() { %hip -O2 --offload-device-only -c "$@"; }
// RUN: for compiler in cubin relocatable code_object; do
// RUN:   $compiler %s -DUSED=one -DPOINTEE=one -DTEXT='"abc"' -o old
// RUN:   $compiler %s -DUSED=other -DPOINTEE=one -DTEXT='"abc"' -o used
// RUN:   $compiler %s -DUSED=one -DPOINTEE=other -DTEXT='"abc"' -o pointee
// RUN:   $compiler %s -DUSED=one -DPOINTEE=one -DTEXT='"abd"' -o text
// RUN:   exits 1 fatlink diff old used | grep -F 'use(int*)  [code]'
// RUN:   exits 1 fatlink diff old pointee | grep -F 'pointer  [contents]'
// RUN:   exits 1 fatlink diff old text
// RUN: done
__device__ int one, other;
__device__ int *pointer = &POINTEE;
__global__ void use(int *p) { *p = USED; }
__global__ void name(const char **p) { *p = TEXT; }
