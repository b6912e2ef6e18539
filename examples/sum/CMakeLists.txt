cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 80)
project(sum CUDA)

enable_testing()
add_executable(sum sum.cu)
add_test(NAME sum COMMAND sum)
