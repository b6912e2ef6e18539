cmake_minimum_required(VERSION 3.25)
project(rdc CXX)
find_package(kernspect REQUIRED)

add_library(parts STATIC)
kernspect_target_hip_sources(parts ARCH rv64 RDC SOURCES kernels.hip functions.hip)

add_executable(program)
kernspect_target_hip_sources(program ARCH rv64 RDC SOURCES main.hip)
target_link_libraries(program PRIVATE parts)

# A program with no HIP of its own.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/plain.cpp "int run_private_kernel(); int main() { return run_private_kernel() != 2200; }")
add_executable(plain ${CMAKE_CURRENT_BINARY_DIR}/plain.cpp)
target_link_libraries(plain PRIVATE parts)
kernspect_target_device_link(plain)
