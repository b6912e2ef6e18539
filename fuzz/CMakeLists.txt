add_library(fuzz_targets STATIC targets.cpp binary.cpp metadata.cpp run.cpp ../src/cli/npy.cpp ../src/cli/python_literal.cpp)
target_include_directories(fuzz_targets PRIVATE ../src)
target_link_libraries(fuzz_targets PUBLIC kernspect_devices)

add_executable(fuzz_replay replay_main.cpp)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

if(KERNSPECT_FUZZ)
  add_executable(fuzzer libfuzzer_main.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
