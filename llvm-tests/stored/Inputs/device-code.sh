# shellcheck shell=bash
# Fills the current folder with the device code that the stored JSON describes.
inputs=$(dirname "${BASH_SOURCE[0]}")
cp "$inputs/../../image/Inputs/unit.ptx" .
ptxas -arch sm_80 unit.ptx -o unit.cubin
ptxas -arch sm_80 -c unit.ptx -o relocatable.cubin
fatbinary -64 --image3=kind=ptx,sm=75,file=unit.ptx --image3=kind=elf,sm=80,file=unit.cubin --create=unit.fatbin
fatbinary -64 --image3=kind=elf,sm=80,file=relocatable.cubin --create=pre-link.fatbin
llvm-mc -triple=x86_64 -filetype=obj -o cuda.o <<< '
  .section .nv_fatbin, "a"; .incbin "unit.fatbin"
  .section __nv_relfatbin, "a"; .incbin "pre-link.fatbin"
  .section .rodata, "a"; .incbin "unit.cubin"'
llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a -filetype=obj -o amd.o <<< '
  @v = protected addrspace(1) global i32 5
  define amdgpu_kernel void @k(i32 %x) { store i32 %x, ptr addrspace(1) @v
    ret void }'
ld.lld -shared amd.o -o amd.hsaco
printf '\3\2\43\7\0\1\1\0' > a.spv
clang-offload-bundler --type=o --input=/dev/null --input=amd.hsaco --input=a.spv --output=hip.bundle \
  --targets=host-x86_64-unknown-linux-gnu-,hipv4-amdgcn-amd-amdhsa--gfx90a,hip-spirv64-amd-amdhsa--amdgcnspirv
llvm-ar rcS all.a cuda.o hip.bundle
