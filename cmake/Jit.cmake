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

function(kernspect_add_jit target folder)
  add_library(${target} MODULE ${ARGN} ${jit_module_source})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME kernspect-jit INSTALL_RPATH_USE_LINK_PATH ON
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  target_include_directories(${target} SYSTEM PRIVATE ${KERNSPECT_LLVM_INCLUDE})
endfunction()

# The wheel and the C# package bring their own LLVM. The parts that we call are a tenth of the shared library.
find_program(KERNSPECT_LLVM_CONFIG llvm-config HINTS ${KERNSPECT_LLVM_INCLUDE}/../bin)
execute_process(COMMAND ${KERNSPECT_LLVM_CONFIG} --link-static --libfiles orcjit native passes irreader
                OUTPUT_VARIABLE llvm_archives ERROR_QUIET)
separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")

function(kernspect_link_llvm_archives target)
  target_link_libraries(${target} PRIVATE ${llvm_archives} ZLIB::ZLIB PkgConfig::zstd)
  target_link_options(${target} PRIVATE -Wl,--gc-sections,--exclude-libs=ALL,--no-undefined)
endfunction()

kernspect_add_jit(kernspect_jit lib/kernspect)
if(SKBUILD)
  if(NOT llvm_archives)
    message(FATAL_ERROR "A wheel needs llvm-config and the static libraries of LLVM 19")
  endif()
  kernspect_link_llvm_archives(kernspect_jit)
else()
  target_link_libraries(kernspect_jit PRIVATE ${KERNSPECT_LLVM_LIBRARY})
  if(llvm_archives)
    # Only scripts/bundle-library.sh builds this.
    kernspect_add_jit(kernspect_jit_alone alone EXCLUDE_FROM_ALL)
    set_target_properties(kernspect_jit_alone PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    kernspect_link_llvm_archives(kernspect_jit_alone)
  endif()
endif()
add_dependencies(kernspect kernspect_jit)
add_dependencies(kernspect_cli kernspect_jit)

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS kernspect_jit DESTINATION lib/kernspect)
endif()
