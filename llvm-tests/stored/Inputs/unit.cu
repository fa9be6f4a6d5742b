// The source of the objects beside it, each made by `fatlink --rdc` of the version in its name.
// Those are never rebuilt: a new version of a format gets new files.
__managed__ int stored_total = 5;
__constant__ int stored_table[4];
template <class T> __global__ void stored_step(T amount) { stored_total += amount; }
int use_stored() {
  stored_step<<<1, 1>>>(2);
  return stored_total;
}
