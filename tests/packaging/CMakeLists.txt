# A user's project. With KERNSPECT_SOURCE it builds kernspect itself, and otherwise it finds it.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(KERNSPECT_SOURCE)
  add_subdirectory(${KERNSPECT_SOURCE} kernspect EXCLUDE_FROM_ALL)
else()
  find_package(kernspect 0.1 REQUIRED)
endif()
add_executable(saxpy ${EXAMPLE})
target_link_libraries(saxpy PRIVATE kernspect::kernspect)
