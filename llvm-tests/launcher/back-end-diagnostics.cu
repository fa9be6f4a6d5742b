// With the vendor's headers, positions in the source lie far beyond the end of the bitcode.
// RUN: split="-Xarch_host -g -Xarch_host -gsplit-dwarf"
// RUN: fatlink cc %cuda-full $split -O2 -Wframe-larger-than=1000 -c %s -o a.o 2>&1 | FileCheck %s -DKIND=warning
// RUN: cat a.o a.dwo > earlier
// RUN: not fatlink cc %cuda-full $split -O1 -Werror -Wframe-larger-than=1000 -c %s -o a.o 2>&1 | FileCheck %s -DKIND=error
// RUN: cat a.o a.dwo | cmp - earlier
// RUN: not fatlink cc %cuda-full -w -DASSEMBLY -c %s -o a.o 2>&1 | FileCheck %s --check-prefix=ASSEMBLY
__global__ void kernel() {}
__attribute__((warning("avoid this"))) void discouraged(char *);

// CHECK-DAG: diagnostics.cu:[[#@LINE+1]]:6: [[KIND]]: stack frame size ({{.*}}) exceeds limit (1000) in 'large()'
void large() {
  char buffer[2000];
  // CHECK-DAG: diagnostics.cu:[[#@LINE+1]]:3: [[KIND]]: call to 'discouraged(char*)'
  discouraged(buffer);
#ifdef ASSEMBLY
  // ASSEMBLY: diagnostics.cu:[[#@LINE+1]]:7: error: invalid instruction mnemonic 'nonsense'
  asm("nonsense");
#endif
}
