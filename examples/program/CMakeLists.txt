cmake_minimum_required(VERSION 3.25)
project(smooth CUDA)

find_package(kernspect REQUIRED)
enable_testing()
add_executable(smooth smooth.cu)
target_compile_options(smooth PRIVATE -lineinfo)
kernspect_add_test(NAME smooth COMMAND smooth)
