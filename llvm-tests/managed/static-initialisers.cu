// RUN: for target in sm_80="%cuda" gfx90a="%hip"; do for level in -O0 -O1 -O2 -O3 -Os; do
// RUN:   both-sides a ${target#*=} %managed $level %s
// RUN:   for mode in eager lazy; do
// RUN:     fatlink a.bc --device a.dev.bc --default-arch ${target/=*} --managed-init $mode --passes "default<${level#-}>" -o a.o
// RUN:     clang++ a.o %model -o a
// RUN:     ./a
// RUN:   done
// RUN: done; done
// Static initialisers must see the device's initial value; the host shadow has none.
__managed__ int limit = 8;
int copy = limit;
int bumped = (limit += 3);
int main() { return !(copy == 8 && bumped == 11 && limit == 11); }
