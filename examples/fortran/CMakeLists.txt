# FC="fatlink cc flang-22" cmake -B build
# cmake --build build
cmake_minimum_required(VERSION 3.28)
project(survey Fortran)

add_compile_options(--offload-arch=sm_80 --offload-arch=sm_90)
set_source_files_properties(north.cuf south.cuf PROPERTIES LANGUAGE Fortran)

# CMake finds the dependencies between modules by itself.
add_library(north STATIC north.cuf)
add_executable(survey south.cuf)
target_link_libraries(survey PRIVATE north)
