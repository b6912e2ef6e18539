cmake_minimum_required(VERSION 3.25)
project(rdc CXX)
find_package(kernspect REQUIRED)

add_library(parts STATIC)
kernspect_target_hip_sources(parts ARCH rv64 RDC SOURCES kernels.hip functions.hip)

add_executable(program)
kernspect_target_hip_sources(program ARCH rv64 RDC SOURCES main.hip)
target_link_libraries(program PRIVATE parts)
