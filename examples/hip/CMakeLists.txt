cmake_minimum_required(VERSION 3.25)
project(hip_example CXX)
find_package(kernspect REQUIRED)

add_executable(scale)
kernspect_target_hip_sources(scale ARCH rv32 OPTIONS -O2 SOURCES scale.hip kernels.hip)

# A stub takes its kernels from an ELF file, whichever compiler made that.
add_custom_command(OUTPUT kernels.elf DEPENDS kernels.hip kernels.h VERBATIM
                   COMMAND kernspect::hipcc --device-only ${CMAKE_CURRENT_SOURCE_DIR}/kernels.hip -o kernels.elf)
add_executable(by_handle by_handle.cpp)
kernspect_target_stub(by_handle ${CMAKE_CURRENT_BINARY_DIR}/kernels.elf)
target_link_libraries(by_handle PRIVATE kernspect::hip)
