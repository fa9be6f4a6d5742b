// RUN: both-sides a %cuda %managed -O2 %s
// RUN: for mode in eager lazy; do
// RUN:   fatlink a.bc --device a.dev.bc --managed-init $mode -o a.o
// RUN:   clang++ a.o %model -o $mode
// RUN: done
// RUN: ./eager access | FileCheck %s --check-prefix=EAGER --implicit-check-not=init
// RUN: ./lazy access | FileCheck %s --check-prefix=LAZY --implicit-check-not=init
// RUN: ./lazy | not grep init
// EAGER: init
// EAGER-NEXT: main
// EAGER-NEXT: 9
// LAZY: main
// LAZY-NEXT: init
// LAZY-NEXT: 9

// Without a GPU the program runs until it touches the variable, then stops with the cause.
// RUN: for mode in eager lazy; do
// RUN:   MODEL_NO_GPU=1 ./$mode | grep main
// RUN:   status=0
// RUN:   MODEL_NO_GPU=1 ./$mode access 2> message || status=$?
// RUN:   [ $status = 1 ]
// RUN:   grep 'ns::limit.*the model has no GPU' message
// RUN: done
namespace ns { __managed__ int limit = 8; }

int main(int argc, char **) {
  printf("main\n");
  if (argc > 1)
    printf("%d\n", ++ns::limit);
}
