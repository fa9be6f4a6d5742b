// Code with full debug information is marked as nvcc marks it, and line information is not.
// RUN: embedded() { llvm-objcopy --dump-section .nv_fatbin=ours $1; }
// RUN: debug='-g --dont-merge-basicblocks --return-at-end'
// RUN: both-sides a %cuda -g --cuda-noopt-device-debug %s
// RUN: fatlink -v a.bc --device a.dev.bc --save-temps=debug -o a.o 2>&1 | grep "ptxas .* $debug"
// RUN: fatbinary -64 -g --compress=false --create=theirs --cmdline=" $debug " \
// RUN:   --image3=kind=elf,sm=80,file=$(echo debug/*.cubin) --image3=kind=ptx,sm=80,file=$(echo debug/*.ptx)
// RUN: embedded a.o
// RUN: cmp ours theirs

// RUN: both-sides a %cuda -O2 -gline-tables-only %s
// RUN: fatlink a.bc --device a.dev.bc --save-temps=lines -o a.o
// RUN: fatbinary -64 --compress=false --create=theirs \
// RUN:   --image3=kind=elf,sm=80,file=$(echo lines/*.cubin) --image3=kind=ptx,sm=80,file=$(echo lines/*.ptx)
// RUN: embedded a.o
// RUN: cmp ours theirs

// RUN: through-fatlink a %cuda -fgpu-rdc -g --cuda-noopt-device-debug %s
// RUN: fatlink -v a.o --save-temps=linked -o link.o 2>&1 | grep 'nvlink .* -g '
// RUN: fatbinary -64 -g --compress=false --create=theirs --image3=kind=elf,sm=80,file=$(echo linked/*.linked)
// RUN: embedded link.o
// RUN: cmp ours theirs
__global__ void k(int *p) { *p += 1; }
