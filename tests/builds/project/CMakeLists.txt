cmake_minimum_required(VERSION 3.20)
project(teams C CXX Fortran)

# Plain flags, since older releases of CMake know no OpenMP for flang.
add_compile_options(-O2 -g -fopenmp)
add_library(sizes STATIC size.c size_module.f90 size_user.f90)
add_executable(teams main.cpp)
target_link_libraries(teams sizes)
target_link_options(teams PRIVATE -fopenmp)
