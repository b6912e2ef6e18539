# kernspect_add_kernels(name SOURCE file.cu OUTPUT file.{ptx,cubin,fatbin}
#                       [ARCHITECTURES 80...] [INCLUDE_DIRECTORIES folder...] [DEFINITIONS NAME=VALUE...] [OPTIONS flag...])
#
# Adds the target `name`, which builds optimised kernels and, beside them, a sidecar with their types. nvcc compiles the
# source twice with the same options, the second time with -G, so the two builds cannot drift apart.
# The target's property KERNSPECT_FILE is the full path of OUTPUT, and KERNSPECT_SIDECAR that of the sidecar.
function(kernspect_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE;OUTPUT" "ARCHITECTURES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
  if(NOT arg_SOURCE OR NOT arg_OUTPUT MATCHES "\\.(ptx|cubin|fatbin)$" OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kernspect_add_kernels takes a name, SOURCE file.cu and an OUTPUT that ends in .ptx, .cubin or .fatbin, "
                        "and then ARCHITECTURES, INCLUDE_DIRECTORIES, DEFINITIONS or OPTIONS")
  endif()
  set(kind ${CMAKE_MATCH_1})
  if(NOT arg_ARCHITECTURES)
    set(arg_ARCHITECTURES 80)
  endif()
  list(LENGTH arg_ARCHITECTURES count)
  if(count GREATER 1 AND NOT kind STREQUAL "fatbin")
    message(FATAL_ERROR "kernspect_add_kernels: only a .fatbin can hold several architectures")
  endif()

  if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    set(KERNSPECT_NVCC "${CMAKE_CUDA_COMPILER}")
  endif()
  find_program(KERNSPECT_NVCC nvcc HINTS ${CUDAToolkit_BIN_DIR} PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin
               REQUIRED)

  set(flags -${kind})
  foreach(architecture IN LISTS arg_ARCHITECTURES)
    string(REGEX REPLACE "^sm_" "" architecture ${architecture})
    if(kind STREQUAL "fatbin")
      list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture}
           -gencode=arch=compute_${architecture},code=compute_${architecture})
    else()
      list(APPEND flags -arch=sm_${architecture})
    endif()
  endforeach()
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH folder)
    list(APPEND flags "-I${folder}")
  endforeach()
  list(TRANSFORM arg_DEFINITIONS PREPEND -D)
  list(APPEND flags ${arg_DEFINITIONS} ${arg_OPTIONS})
  # Either of these would leave the second build with line tables alone.
  set(typed_flags ${flags})
  list(FILTER typed_flags EXCLUDE REGEX "^(-lineinfo|--generate-line-info|--?dopt=.*)$")

  cmake_path(ABSOLUTE_PATH arg_SOURCE)
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  cmake_path(GET arg_OUTPUT PARENT_PATH folder)
  cmake_path(REPLACE_EXTENSION arg_OUTPUT LAST_ONLY .json OUTPUT_VARIABLE sidecar)
  set(work "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.types")
  # nvcc writes this into a rule for make just as it is given.
  string(REGEX REPLACE "([ #])" "\\\\\\1" rule_target "${arg_OUTPUT}")
  set(tool kernspect::cli)
  if(TARGET kernspect_cli)
    set(tool kernspect_cli)
  endif()

  # Both files are made aside and then copied, so that a program which watches them never sees new code with old types
  # for long. The old sidecar is carried along, so that what a person has added to it stays.
  file(CONFIGURE OUTPUT "${work}/carry.cmake" CONTENT [=[
file(GLOB old "${WORK}/kernels.json*")
file(REMOVE "${WORK}/kernels.json" ${old})
if(EXISTS "${SIDECAR}")
  file(COPY_FILE "${SIDECAR}" "${WORK}/kernels.json")
endif()
]=] @ONLY)
  add_custom_command(
    OUTPUT "${arg_OUTPUT}" "${sidecar}"
    COMMAND "${KERNSPECT_NVCC}" ${flags} "${arg_SOURCE}" -o "${work}/kernels.${kind}" -MD -MF "${work}/rule.d" -MT "${rule_target}"
    COMMAND "${KERNSPECT_NVCC}" ${typed_flags} -G "${arg_SOURCE}" -o "${work}/typed.${kind}"
    COMMAND ${CMAKE_COMMAND} "-DWORK=${work}" "-DSIDECAR=${sidecar}" -P "${work}/carry.cmake"
    COMMAND ${tool} sidecar "${work}/kernels.${kind}" --types "${work}/typed.${kind}"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${folder}"
    COMMAND ${CMAKE_COMMAND} -E copy "${work}/kernels.${kind}" "${arg_OUTPUT}"
    COMMAND ${CMAKE_COMMAND} -E copy "${work}/kernels.json" "${sidecar}"
    DEPENDS "${arg_SOURCE}" ${tool}
    DEPFILE "${work}/rule.d"
    COMMENT "Building the kernels and types of ${name}"
    VERBATIM COMMAND_EXPAND_LISTS)
  add_custom_target(${name} ALL DEPENDS "${arg_OUTPUT}" "${sidecar}")
  set_target_properties(${name} PROPERTIES KERNSPECT_FILE "${arg_OUTPUT}" KERNSPECT_SIDECAR "${sidecar}")
endfunction()
