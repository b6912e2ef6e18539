enable_language(C)
find_package(GTest REQUIRED)
# Debian's own, which is the one that has the Debian packages.
find_program(KERNSPECT_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_executable(api_tests ${api_sources})
target_compile_definitions(api_tests PRIVATE KERNSPECT_ROOT="${PROJECT_SOURCE_DIR}")
target_link_libraries(api_tests PRIVATE kernspect GTest::gmock_main)

add_executable(core_tests runtime/core_test.cpp)
target_link_libraries(core_tests PRIVATE kernspect_devices GTest::gmock_main)

file(GLOB exec_sources CONFIGURE_DEPENDS exec/*.cpp)
add_executable(exec_tests ${exec_sources} api/suppressions.cpp)
target_link_libraries(exec_tests PRIVATE kernspect_exec GTest::gmock_main)
if(TARGET kernspect_jit)
  target_compile_definitions(exec_tests PRIVATE KERNSPECT_HAS_JIT)
  add_dependencies(exec_tests kernspect_jit)
endif()

add_executable(dropin_tests dropin/threads_test.cpp api/suppressions.cpp)
target_include_directories(dropin_tests PRIVATE ../src)
target_link_libraries(dropin_tests PRIVATE kernspect_cuda kernspect_cudart13 GTest::gmock_main)

# Optimising GoogleTest's macros takes far longer than running them.
foreach(name api_tests core_tests dropin_tests)
  target_compile_options(${name} PRIVATE -O0)
endforeach()

# Found as libcuda.so.1 by the tests that put its folder on LD_LIBRARY_PATH.
add_library(fake_cuda SHARED cuda/fake_driver.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-cuda)
target_link_libraries(fake_cuda PRIVATE kernspect_devices)

# A model of Vortex, which the tests of HIP find as libvortex.so in the same way.
file(GLOB model_sources CONFIGURE_DEPENDS hip/vortex/*.cpp)
add_library(vortex_model MODULE ${model_sources})
set_target_properties(vortex_model PROPERTIES OUTPUT_NAME vortex CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/vortex-model)
target_compile_options(vortex_model PRIVATE -fno-semantic-interposition)

function(kernspect_program name source)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/${source})
  target_link_libraries(${name} PRIVATE kernspect)
endfunction()
kernspect_program(example_c examples/saxpy.c)
kernspect_program(example_cpp examples/saxpy.cpp)
kernspect_program(example_live_reload examples/live_reload.cpp)
kernspect_program(example_triton_launch examples/triton_shipping/launch.cpp)
kernspect_program(fork_and_exit tests/api/programs/fork_and_exit.cpp)
kernspect_program(bench_launch bench/launch.cpp)
set_target_properties(bench_launch PROPERTIES ENABLE_EXPORTS ON)
kernspect_program(bench_load bench/load.cpp)
kernspect_program(bench_small_launch bench/small_launch.cpp)
add_executable(bench_read EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/read.cpp)
target_link_libraries(bench_read PRIVATE kernspect_loader)

add_test(NAME api COMMAND api_tests --gtest_brief=1)
add_test(NAME core COMMAND core_tests --gtest_brief=1)
add_test(NAME exec COMMAND exec_tests --gtest_brief=1)
add_test(NAME dropin COMMAND dropin_tests --gtest_brief=1)
add_test(NAME programs COMMAND ${KERNSPECT_TEST_PYTHON} -B -m pytest -q -n auto --dist loadfile --durations 8
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(programs PROPERTIES ENVIRONMENT KERNSPECT_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 3600)

# The package is loaded into the interpreter itself, so a sanitizer's runtime must be there from its start.
add_test(NAME python COMMAND ${KERNSPECT_TEST_PYTHON} -B -m pytest -q tests/python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set(settings KERNSPECT_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_BINARY_DIR}/python)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND settings LD_PRELOAD=${asan}:libstdc++.so.6 ASAN_OPTIONS=detect_leaks=0)
endif()
set_tests_properties(python PROPERTIES ENVIRONMENT "${settings}")
