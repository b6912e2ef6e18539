# kernspect_add_bindings(NAME FROM kernels LANGUAGE c|cpp|csharp|python OUTPUT file [KERNELS name-or-glob]
#                        [INCLUDE_DIRECTORIES folder...] [DEFINITIONS name=value...])
#
# Adds the target NAME, which writes bindings into the build folder whenever their kernels change. FROM is a target
# of kernspect_add_kernels, a binary, or a .cu file, for which the last two options are. For C and C++, link NAME to
# get the header's folder and the library. docs/bindings.md has an example.
function(kernspect_add_bindings name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FROM;LANGUAGE;OUTPUT;KERNELS" "INCLUDE_DIRECTORIES;DEFINITIONS")
  if(NOT DEFINED arg_FROM OR NOT DEFINED arg_OUTPUT OR NOT arg_LANGUAGE MATCHES "^(c|cpp|csharp|python)$"
     OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kernspect_add_bindings takes a name, FROM kernels, LANGUAGE c, cpp, csharp or python, and OUTPUT file")
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  cmake_path(GET arg_OUTPUT PARENT_PATH folder)

  # A build of its own is what follows the source's headers.
  if(arg_FROM MATCHES "\\.cu$" AND NOT TARGET "${arg_FROM}")
    cmake_path(GET arg_FROM STEM LAST_ONLY stem)
    kernspect_add_kernels(${name}_kernels SOURCE "${arg_FROM}" OUTPUT "${name}_kernels.dir/${stem}.ptx"
                          INCLUDE_DIRECTORIES ${arg_INCLUDE_DIRECTORIES} DEFINITIONS ${arg_DEFINITIONS})
    set(arg_FROM ${name}_kernels)
  elseif(DEFINED arg_INCLUDE_DIRECTORIES OR DEFINED arg_DEFINITIONS)
    message(FATAL_ERROR "kernspect_add_bindings takes INCLUDE_DIRECTORIES and DEFINITIONS only for a .cu file")
  endif()

  if(TARGET "${arg_FROM}")
    get_target_property(file ${arg_FROM} KERNSPECT_FILE)
    get_target_property(sidecars ${arg_FROM} KERNSPECT_SIDECAR)
    if(NOT file)
      message(FATAL_ERROR "The target ${arg_FROM} is not from kernspect_add_kernels")
    endif()
    set(earlier ${arg_FROM})
  else()
    cmake_path(ABSOLUTE_PATH arg_FROM NORMALIZE OUTPUT_VARIABLE file)
    cmake_path(REMOVE_EXTENSION file LAST_ONLY OUTPUT_VARIABLE stem)
    string(REGEX REPLACE "([][*?])" "[\\1]" stem "${stem}")
    file(GLOB sidecars CONFIGURE_DEPENDS "${stem}.json" "${stem}.kernspect.json")
    set(earlier)
  endif()

  add_custom_command(
    OUTPUT "${arg_OUTPUT}"
    COMMAND ${CMAKE_COMMAND} -E make_directory "${folder}"
    COMMAND kernspect::cli bind "${file}" ${arg_KERNELS} --lang ${arg_LANGUAGE} -o "${arg_OUTPUT}"
    DEPENDS "${file}" ${sidecars} ${earlier} kernspect::cli
    VERBATIM)
  # An interface library with a source is built, and whatever links it waits for that.
  add_library(${name} INTERFACE "${arg_OUTPUT}")
  if(arg_LANGUAGE MATCHES "^c(pp)?$")
    target_include_directories(${name} INTERFACE "${folder}")
    target_link_libraries(${name} INTERFACE kernspect::kernspect)
  endif()
endfunction()
