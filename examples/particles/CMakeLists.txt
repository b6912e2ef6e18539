# cmake -S . -B build && cmake --build build && cd build && ./particles_cpp
cmake_minimum_required(VERSION 3.25)
project(particles C CXX)
find_package(kernspect REQUIRED)

kernspect_add_kernels(kernels SOURCE particles.cu OUTPUT particles.ptx)
kernspect_add_bindings(cpp_bindings FROM kernels LANGUAGE cpp OUTPUT particles.hpp)
add_executable(particles_cpp particles.cpp)
target_link_libraries(particles_cpp PRIVATE cpp_bindings)

kernspect_add_bindings(c_bindings FROM kernels LANGUAGE c OUTPUT particles.h)
add_executable(particles_c particles.c)
target_link_libraries(particles_c PRIVATE c_bindings)

# Bindings can also come straight from the source.
kernspect_add_bindings(python_bindings FROM particles.cu LANGUAGE python OUTPUT particles.py)
