# The JIT's module, which alone needs LLVM. Without it the CPU device interprets everything.
option(KERNSPECT_JIT "Build the CPU device's JIT if LLVM 19 is there" ON)

set(jit_module_source ${CMAKE_CURRENT_SOURCE_DIR}/exec/compile/module/llvm_backend.cpp)
get_target_property(exec_sources kernspect_exec_compile SOURCES)
list(REMOVE_ITEM exec_sources ${jit_module_source})
set_target_properties(kernspect_exec_compile PROPERTIES SOURCES "${exec_sources}")
set_source_files_properties(exec/compile/backend.cpp ${jit_module_source}
                            PROPERTIES COMPILE_DEFINITIONS KERNSPECT_VERSION="${PROJECT_VERSION}")

find_path(KERNSPECT_LLVM_INCLUDE llvm-c/LLJIT.h PATHS ${LLVM_ROOT} /usr/lib/llvm-19 /usr/lib64/llvm19
          PATH_SUFFIXES include NO_DEFAULT_PATH)
find_library(KERNSPECT_LLVM_LIBRARY LLVM-19 HINTS ${KERNSPECT_LLVM_INCLUDE}/.. PATH_SUFFIXES lib lib64)
if(NOT (KERNSPECT_JIT AND KERNSPECT_LLVM_INCLUDE AND KERNSPECT_LLVM_LIBRARY))
  message(STATUS "kernspect: building without the JIT")
  return()
endif()

add_library(kernspect_jit MODULE ${jit_module_source})
set_target_properties(kernspect_jit PROPERTIES PREFIX "" OUTPUT_NAME kernspect-jit INSTALL_RPATH_USE_LINK_PATH ON
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kernspect)
target_include_directories(kernspect_jit SYSTEM PRIVATE ${KERNSPECT_LLVM_INCLUDE})
target_link_libraries(kernspect_jit PRIVATE ${KERNSPECT_LLVM_LIBRARY})
add_dependencies(kernspect kernspect_jit)
add_dependencies(kernspect_cli kernspect_jit)

# These are the places in which exec/compile/backend.cpp looks. A wheel's program and library lie far apart.
if(SKBUILD)
  install(TARGETS kernspect_jit DESTINATION kernspect)
  install(TARGETS kernspect_jit DESTINATION ${SKBUILD_DATA_DIR}/lib/kernspect)
elseif(PROJECT_IS_TOP_LEVEL)
  install(TARGETS kernspect_jit DESTINATION lib/kernspect)
endif()
