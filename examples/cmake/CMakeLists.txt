# cmake -G Ninja -B build -DCMAKE_CUDA_COMPILER=clang++ -DCMAKE_CUDA_ARCHITECTURES=90
# cmake --build build
cmake_minimum_required(VERSION 3.21)
project(tally CUDA)

add_library(tally STATIC tally.cu)
add_executable(main main.cu)
target_link_libraries(main PRIVATE tally)
set_target_properties(tally main PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

find_package(fatlink REQUIRED HINTS ../../cmake)
fatlink_enable(tally main)
