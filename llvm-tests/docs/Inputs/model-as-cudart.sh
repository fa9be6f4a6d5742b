# shellcheck shell=bash
# Makes -lcudart link the model runtime, which lies beside the command under test.
mkdir runtime
ln -s "$(dirname "$(command -v fatlink)")/libmodel.so" runtime/libcudart.so
ln -s libcudart.so runtime/libmodel.so
export LIBRARY_PATH=$PWD/runtime LD_LIBRARY_PATH=$PWD/runtime
