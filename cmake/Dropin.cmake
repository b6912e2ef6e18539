# The libraries that stand in for CUDA's, and the module that makes a program use them. All are small: what they
# lead to is in libkernspect. They lie in a folder of their own, so that no program finds them by accident.
include(GNUInstallDirs)
set(dropin_folder lib/kernspect/cuda)
file(RELATIVE_PATH core_from_dropin ${CMAKE_INSTALL_PREFIX}/${dropin_folder} ${CMAKE_INSTALL_FULL_LIBDIR})

function(kernspect_add_to_dropin target)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${dropin_folder})
  target_include_directories(${target} PRIVATE .)
  add_dependencies(kernspect_cli ${target})
  if(PROJECT_IS_TOP_LEVEL)
    install(TARGETS ${target} LIBRARY DESTINATION ${dropin_folder} NAMELINK_SKIP)
  endif()
endfunction()

# `runtime` is its major version, or 0 for the driver.
function(kernspect_forwarder target name version runtime)
  add_library(${target} SHARED dropin/forward/forward.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version} INSTALL_RPATH "$ORIGIN/${core_from_dropin}")
  target_compile_definitions(${target} PRIVATE KERNSPECT_RUNTIME=${runtime})
  target_link_libraries(${target} PRIVATE kernspect)
  kernspect_add_to_dropin(${target})
  if(runtime)
    # Programs ask for the runtime's functions with its file name as their version.
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
    file(CONFIGURE OUTPUT ${script} CONTENT "lib${name}.so.${version} { global: cuda*; __cuda*; local: *; };")
    target_link_options(${target} PRIVATE -Wl,--version-script=${script})
  endif()
endfunction()

kernspect_forwarder(kernspect_cuda cuda 1 0)
kernspect_forwarder(kernspect_cudart13 cudart 13 13)
kernspect_forwarder(kernspect_cudart12 cudart 12 12)
# Both runtimes would otherwise claim the link libcudart.so.
set_target_properties(kernspect_cudart12 PROPERTIES SUFFIX .so.12)
set_property(TARGET kernspect_cudart12 PROPERTY SOVERSION)

# The loader gives it a C library of its own, where a sanitizer's runtime could not work.
add_library(kernspect_audit MODULE dropin/audit/audit.cpp dropin/audit/core_link.cpp dropin/audit/static_runtime.cpp)
set_target_properties(kernspect_audit PROPERTIES PREFIX "" OUTPUT_NAME kernspect-audit)
target_compile_options(kernspect_audit PRIVATE -fno-exceptions -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
target_link_options(kernspect_audit PRIVATE -fno-sanitize=all -Wl,--as-needed)
target_link_libraries(kernspect_audit PRIVATE ${CMAKE_DL_LIBS})
kernspect_add_to_dropin(kernspect_audit)
