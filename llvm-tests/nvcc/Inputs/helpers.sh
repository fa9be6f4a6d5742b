# shellcheck shell=bash
# NVIDIA's packages on PyPI keep their libraries in a folder that their nvcc does not search.
LIBRARY_PATH=$(dirname "$(command -v nvcc)")/../lib
export LIBRARY_PATH

# images FILE: the kind and the architecture of each image, as NVIDIA's own tool lists them.
images() {
  cuobjdump -lelf -lptx "$1" 2>/dev/null | grep -oE 'sm_[0-9a-z]+\.(cubin|ptx)$' | sort | xargs
}

# same_images ARG...: fails unless both compilers put the same images into their output, and prints them.
same_images() {
  nvcc -w "$@" -o by-nvcc
  fatlink nvcc "$@" -o by-fatlink
  diff <(images by-nvcc) <(images by-fatlink)
  images by-fatlink
}
