# The functions that find_package(kernspect) brings. docs/hip.md describes them.

# kernspect_target_hip_sources(TARGET [ARCH rv32|rv64] [METADATA plugin|pass|dwarf] [RDC] [OPTIONS flag...]
#                              SOURCES file...)
#
# Compiles HIP files into TARGET, with its include folders and definitions, and links the HIP runtime. With
# RDC, the device code of one file may use that of another.
function(kernspect_target_hip_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RDC" "ARCH;METADATA" "OPTIONS;SOURCES")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kernspect_target_hip_sources takes a target, then ARCH, METADATA, RDC, OPTIONS and SOURCES")
  endif()
  if(NOT TARGET kernspect::hipcc)
    message(FATAL_ERROR "This kernspect was built without kernspect-hipcc, which needs Clang 19")
  endif()
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(flags -fPIC "$<$<BOOL:${includes}>:-I$<JOIN:${includes},$<SEMICOLON>-I>>"
      "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},$<SEMICOLON>-D>>")
  if(arg_ARCH)
    list(APPEND flags --arch ${arg_ARCH})
  endif()
  if(arg_METADATA)
    list(APPEND flags --metadata ${arg_METADATA})
  endif()
  if(arg_RDC)
    list(APPEND flags -fgpu-rdc)
    kernspect_target_device_link(${target})
  endif()
  foreach(source IN LISTS arg_SOURCES)
    _kernspect_output_for(${target} "${source}" .o source object)
    add_custom_command(
      OUTPUT "${object}"
      COMMAND kernspect::hipcc ${flags} ${arg_OPTIONS} -MD -MF "${object}.d" -c "${source}" -o "${object}"
      DEPENDS "${source}" kernspect::hipcc
      DEPFILE "${object}.d"
      VERBATIM COMMAND_EXPAND_LISTS)
    target_sources(${target} PRIVATE "${object}")
  endforeach()
  set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
  target_link_libraries(${target} PRIVATE kernspect::hip)
endfunction()

# kernspect_target_device_link(TARGET)
#
# Has the link of TARGET also link the device code that was compiled with RDC, be that its own or a static
# library's. A static library needs no such link, and is left as it is.
function(kernspect_target_device_link target)
  # The launcher of a linker takes no generator expression before CMake 3.27.
  get_target_property(is_installed kernspect::hipcc IMPORTED)
  if(is_installed)
    get_target_property(hipcc kernspect::hipcc LOCATION)
  else()
    get_target_property(hipcc kernspect::hipcc RUNTIME_OUTPUT_DIRECTORY)
    string(APPEND hipcc /kernspect-hipcc)
    add_dependencies(${target} kernspect_hipcc)
  endif()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX CXX_LINKER_LAUNCHER "${hipcc};--link-with")
endfunction()

# kernspect_target_stub(TARGET FILE [KERNELS name-or-glob])
#
# Adds a stub to TARGET that embeds FILE, a Vortex ELF or vxbin, and registers its kernels.
function(kernspect_target_stub target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "KERNELS" "")
  _kernspect_output_for(${target} "${file}" .stub.cpp file stub)
  add_custom_command(
    OUTPUT "${stub}"
    COMMAND kernspect::cli stub "${file}" ${arg_KERNELS} -o "${stub}"
    DEPENDS "${file}" kernspect::cli
    VERBATIM)
  target_sources(${target} PRIVATE "${stub}")
endfunction()

# Files in different folders may have one name.
function(_kernspect_output_for target file ending absolute_variable output_variable)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  cmake_path(GET file FILENAME name)
  string(MD5 digest "${file}")
  string(SUBSTRING ${digest} 0 8 digest)
  set(${absolute_variable} "${file}" PARENT_SCOPE)
  set(${output_variable} "${CMAKE_CURRENT_BINARY_DIR}/${target}-${digest}-${name}${ending}" PARENT_SCOPE)
endfunction()
