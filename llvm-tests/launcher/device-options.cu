// Options for one side, for ptxas and for the container keep their effect.
// RUN: fatlink cc %cuda --offload-arch=sm_90 --cuda-include-ptx=sm_90 -Xcuda-ptxas -v \
// RUN:   -Xarch_sm_80 -DSIZE=80 -Xarch_sm_90 -DSIZE=90 -Xarch_host -DSIZE=1 -c %s -o a.o 2>&1 | FileCheck %s
// CHECK: for 'sm_80'
// CHECK: 80 bytes smem
// CHECK: for 'sm_90'
// CHECK: 90 bytes smem
// RUN: cuobjdump -lelf -lptx a.o | FileCheck %s --check-prefix=IMAGES --implicit-check-not=file
// IMAGES-DAG: ELF file {{.*}}sm_80.cubin
// IMAGES-DAG: ELF file {{.*}}sm_90.cubin
// IMAGES-DAG: PTX file {{.*}}sm_90.ptx

// RUN: fatlink cc %cuda -DSIZE=1 -Xcuda-fatbinary --compress-all -c %s -o a.o
// RUN: fatlink inspect a.o | grep zstd
// RUN: fatlink cc %hip --offload-arch=gfx942:xnack+ -DSIZE=1 --offload-compress -c %s -o a.o
// RUN: fatlink inspect a.o | grep 'gfx942:xnack+.*zstd'
__global__ void kernel(int index) {
  __shared__ volatile char tile[SIZE];
  tile[index] = 1;
}
