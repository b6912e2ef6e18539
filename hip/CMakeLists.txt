# HIP for Vortex. All but the compiler wrapper goes to lib/kernspect/hip, in the build tree as when
# installed, and the wrapper finds it from its own path.
find_program(KERNSPECT_LLVM_CONFIG llvm-config-19)
find_program(KERNSPECT_CLANG clang++-19)
find_program(KERNSPECT_LLD ld.lld-19)
if(KERNSPECT_LLVM_CONFIG)
  execute_process(COMMAND ${KERNSPECT_LLVM_CONFIG} --includedir OUTPUT_VARIABLE llvm_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT KERNSPECT_CLANG OR NOT KERNSPECT_LLD OR NOT EXISTS "${llvm_headers}/clang/Sema/Sema.h")
  message(STATUS "kernspect-hipcc is left out: it needs clang-19, lld-19, llvm-19-dev and libclang-19-dev")
  return()
endif()

set(hip_folder ${PROJECT_BINARY_DIR}/lib/kernspect/hip)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${hip_folder})
add_compile_definitions(KERNSPECT_VERSION="${PROJECT_VERSION}")
# Includes are spelt from the root, as "hip/runtime/status.hpp", so that none can hide a header of src/runtime.
include_directories(${PROJECT_SOURCE_DIR})

function(kernspect_hip_sources variable folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

kernspect_hip_sources(sources survey)
add_library(kernspect_survey STATIC ${sources})
target_link_libraries(kernspect_survey PUBLIC kernspect_vortex)

# The compiler that loads these has every LLVM symbol that they need.
foreach(name plugin pass lower)
  kernspect_hip_sources(sources ${name})
  add_library(kernspect_hip_${name} MODULE ${sources})
  set_target_properties(kernspect_hip_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_include_directories(kernspect_hip_${name} SYSTEM PRIVATE ${llvm_headers})
  # LLVM's headers take long to optimise, and a sanitizer's runtime cannot be loaded into Clang.
  target_compile_options(kernspect_hip_${name} PRIVATE -O0 -g0 -fno-sanitize=all)
  target_link_options(kernspect_hip_${name} PRIVATE -Wl,--exclude-libs,ALL)
endforeach()
target_link_libraries(kernspect_hip_plugin PRIVATE kernspect_survey)
target_link_libraries(kernspect_hip_pass PRIVATE kernspect_survey)
target_include_directories(kernspect_hip_lower PRIVATE include)
set_target_properties(kernspect_hip_lower PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

kernspect_hip_sources(sources driver)
add_executable(kernspect_hipcc ${sources})
set_target_properties(kernspect_hipcc PROPERTIES OUTPUT_NAME kernspect-hipcc EXPORT_NAME hipcc)
add_executable(kernspect::hipcc ALIAS kernspect_hipcc)
target_link_libraries(kernspect_hipcc PRIVATE kernspect_survey)

kernspect_hip_sources(sources runtime)
add_library(kernspect_hip_runtime SHARED ${sources})
set_target_properties(kernspect_hip_runtime PROPERTIES OUTPUT_NAME kernspect-hip SOVERSION 1 EXPORT_NAME hip)
add_library(kernspect::hip ALIAS kernspect_hip_runtime)
target_include_directories(kernspect_hip_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                        $<INSTALL_INTERFACE:lib/kernspect/hip/include>)
target_link_libraries(kernspect_hip_runtime PRIVATE kernspect_runtime kernspect_vortex)
target_link_options(kernspect_hip_runtime PRIVATE -Wl,--exclude-libs,ALL -Wl,-z,nodelete)

file(GLOB_RECURSE data_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/* shim/* device/image.ld)
foreach(file ${data_files})
  add_custom_command(OUTPUT ${hip_folder}/${file} DEPENDS ${file}
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${hip_folder}/${file})
  list(APPEND hip_files ${hip_folder}/${file})
endforeach()

# What runs on the device: the runtime that each image is linked with, the code that the passes inline, and the
# program that runs images under qemu.
file(GLOB device_files CONFIGURE_DEPENDS device/* include/kernspect/device_calls.h)
file(GLOB device_runtime CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} device/*.cpp)
list(REMOVE_ITEM device_runtime device/inlined.cpp device/qemu_loader.cpp)
function(kernspect_device_code width architecture abi)
  set(compile ${KERNSPECT_CLANG} --target=riscv${width}-unknown-elf -march=${architecture} -mabi=${abi} -mcmodel=medany
      -std=c++20 -O2 -ffreestanding -fno-exceptions -fno-rtti -fno-pic -ffunction-sections -mno-relax -fvisibility=hidden
      -Wall -Wextra $<$<BOOL:${KERNSPECT_WERROR}>:-Werror> -I.. -Iinclude)
  set(link ${compile} -nostdlib --ld-path=${KERNSPECT_LLD})
  set(folder ${hip_folder}/rv${width})
  set(outputs ${folder}/device.o ${folder}/inlined.bc ${folder}/qemu-loader)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND ${link} -r device/start.S ${device_runtime} -o ${folder}/device.o
    COMMAND ${compile} -emit-llvm -c device/inlined.cpp -o ${folder}/inlined.bc
    COMMAND ${link} -static -Wl,--image-base=0x3f000000 device/qemu_loader.cpp -o ${folder}/qemu-loader
    DEPENDS ${device_files} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMENT "Building the device code for RV${width}"
    VERBATIM COMMAND_EXPAND_LISTS)
  set(hip_files ${hip_files} ${outputs} PARENT_SCOPE)
endfunction()
kernspect_device_code(32 rv32imaf ilp32f)
kernspect_device_code(64 rv64imafd lp64d)

add_custom_target(kernspect_hip_files DEPENDS ${hip_files})
add_dependencies(kernspect_hipcc kernspect_hip_files kernspect_hip_plugin kernspect_hip_pass kernspect_hip_lower
                 kernspect_hip_runtime)
add_dependencies(kernspect_programs kernspect_hipcc)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
install(TARGETS kernspect_hipcc EXPORT kernspect RUNTIME DESTINATION bin)
install(TARGETS kernspect_hip_runtime EXPORT kernspect LIBRARY DESTINATION lib/kernspect/hip)
install(TARGETS kernspect_hip_plugin kernspect_hip_pass kernspect_hip_lower LIBRARY DESTINATION lib/kernspect/hip)
foreach(part include shim device rv32 rv64)
  install(DIRECTORY ${hip_folder}/${part} DESTINATION lib/kernspect/hip USE_SOURCE_PERMISSIONS)
endforeach()
