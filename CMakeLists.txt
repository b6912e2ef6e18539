cmake_minimum_required(VERSION 3.25)
project(kernspect VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Exact signatures and checked launches for GPU kernels")

option(KERNSPECT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KERNSPECT_FUZZ "Build the libFuzzer program; see the preset fuzz" OFF)
option(KERNSPECT_HIP "Build kernspect-hipcc if Clang 19 is there" ${PROJECT_IS_TOP_LEVEL})
option(KERNSPECT_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  find_program(CCACHE_PROGRAM ccache)
  if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# Most of the time for a file goes to the standard headers, so several files are compiled as one unit.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# -O3 doubles the build time, and pays only in a few inner loops, which ask for it.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra $<$<BOOL:${KERNSPECT_WERROR}>:-Werror>)
# Designated initialisers leave fields out on purpose.
add_compile_options(-Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # false alarms inside std::string (GCC bug 105329)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_compile_options(-Wno-deprecated-declarations) # libstdc++ 12 uses a function that it has itself deprecated
  add_compile_options(-Wno-pass-failed) # under a sanitizer, it cannot vectorise the loops that ask for it
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/KernspectHip.cmake)
include(cmake/KernspectExec.cmake)
include(cmake/KernspectTypes.cmake)
include(cmake/KernspectBindings.cmake)
add_subdirectory(src)

if(SKBUILD)
  add_subdirectory(python)
elseif(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packaging.cmake)
endif()

if(KERNSPECT_HIP AND NOT SKBUILD)
  add_subdirectory(hip)
endif()

if(KERNSPECT_BUILD_TESTS OR KERNSPECT_FUZZ)
  add_subdirectory(fuzz)
endif()

if(KERNSPECT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(NOT SKBUILD)
    add_subdirectory(python)
  endif()
endif()
