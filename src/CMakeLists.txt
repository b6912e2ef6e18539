kernspect_layer(base base LIBRARIES fmt::fmt PkgConfig::xxhash PkgConfig::utf8proc nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
kernspect_layer(model model USES base LIBRARIES ${IBERTY_LIBRARY})
kernspect_layer(ptx ptx USES model)
kernspect_layer(exec_ir exec/ir USES ptx)
kernspect_layer(exec_memory exec/memory USES ptx)
kernspect_layer(exec_lower exec/lower USES exec_ir exec_memory)
kernspect_layer(exec_state exec/state USES exec_ir exec_memory)
kernspect_layer(exec_interpret exec/interpret USES exec_state)
kernspect_layer(exec_compile exec/compile USES exec_state)
kernspect_layer(exec_check exec/check USES exec_interpret)
kernspect_layer(exec exec/grid USES exec_lower exec_interpret exec_compile)
kernspect_layer(formats formats USES ptx LIBRARIES PkgConfig::zstd PkgConfig::lz4 PkgConfig::zip PkgConfig::md PkgConfig::dw ZLIB::ZLIB)
kernspect_layer(sidecar sidecar USES ptx)
kernspect_layer(loader loader USES formats sidecar)
kernspect_layer(vortex vortex USES formats sidecar)
kernspect_layer(report report USES loader)
kernspect_layer(bind bind USES report)
kernspect_layer(runtime runtime USES report)
kernspect_layer(devices devices USES runtime exec exec_check)
kernspect_layer(dropin_core dropin/core USES devices)
# The declarations of CUDA's interfaces are only headers and tables, which the small libraries use too.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/dropin/abi ${PROJECT_BINARY_DIR}/layers/dropin_core/dropin/abi SYMBOLIC)
kernspect_layer(dropin dropin/api USES dropin_core)

# Writes a header with the text of each file, given as NAME FILE pairs.
function(kernspect_embed header)
  set(content "#pragma once\n")
  while(ARGN)
    list(POP_FRONT ARGN name file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(APPEND content "inline constexpr const char* ${name} = R\"text(${text})text\";\n")
  endwhile()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/layers/${header} CONTENT "@content@" @ONLY)
endfunction()
kernspect_embed(report/treemap_page.hpp kTreemapPage report/treemap.html)
kernspect_embed(report/findings_frame.hpp kFindingsFrame report/findings.html)
kernspect_embed(cli/completion_scripts.hpp kBashScript cli/completion.bash kZshScript cli/completion.zsh kFishScript cli/completion.fish)

file(GLOB capi_sources CONFIGURE_DEPENDS capi/*.cpp)
add_library(kernspect_capi OBJECT ${capi_sources})
target_include_directories(kernspect_capi PRIVATE . PUBLIC ../include)
target_compile_definitions(kernspect_capi PRIVATE KERNSPECT_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernspect_capi PRIVATE kernspect_bind kernspect_devices)
# abidiff reads the types of the API from this.
target_compile_options(kernspect_capi PRIVATE $<$<BOOL:${KERNSPECT_BUILD_TESTS}>:-g>)

add_library(kernspect SHARED)
add_library(kernspect::kernspect ALIAS kernspect)
set_target_properties(kernspect PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                           LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/capi/exports.map)
target_include_directories(kernspect PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(kernspect INTERFACE cxx_std_20)
target_link_libraries(kernspect PRIVATE kernspect_capi kernspect_dropin)
target_link_options(kernspect PRIVATE -Wl,--undefined=kernspect_find_entry_point)
# Its threads outlive every handle, so the library must stay loaded.
target_link_options(kernspect PRIVATE -Wl,-z,nodelete -Wl,--wrap=__cxa_atexit -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/capi/exports.map)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(kernspect_cli ${cli_sources})
set_target_properties(kernspect_cli PROPERTIES OUTPUT_NAME kernspect EXPORT_NAME cli)
add_executable(kernspect::cli ALIAS kernspect_cli)
target_include_directories(kernspect_cli PRIVATE . ${PROJECT_BINARY_DIR}/layers/cli)
target_compile_definitions(kernspect_cli PRIVATE KERNSPECT_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernspect_cli PRIVATE kernspect_bind kernspect_devices kernspect_report kernspect_vortex CLI11::CLI11)
add_custom_target(kernspect_programs DEPENDS kernspect_cli kernspect)

include(../cmake/Jit.cmake)
include(../cmake/Dropin.cmake)

# Each PTX instruction rounds once, in its own mode, and never sets errno.
target_compile_options(kernspect_exec_interpret PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
set_source_files_properties(exec/interpret/float.cpp PROPERTIES COMPILE_OPTIONS -frounding-math)
file(GLOB vector_loops exec/interpret/simd_*.cpp exec/interpret/matrix/simd_*.cpp exec/interpret/matrix/shared_matrix.cpp
     exec/check/access/batch.cpp
     exec/state/scheduler.cpp exec/state/block.cpp exec/grid/machine.cpp exec/compile/runner.cpp ptx/plain_statements.cpp ptx/valid_shapes.cpp)
set_source_files_properties(${vector_loops} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# These inline everything many times over, which an optimiser takes minutes for once a sanitizer has added its checks.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  file(GLOB flattened exec/interpret/simd_*.cpp exec/interpret/matrix/simd_*.cpp)
  set_property(SOURCE ${flattened} APPEND PROPERTY COMPILE_OPTIONS -O0)
  # Tests spend little time in these layers, and they compile in two thirds of the time when not optimised.
  foreach(layer loader vortex report bind runtime dropin_core dropin capi)
    target_compile_options(kernspect_${layer} PRIVATE -O0)
  endforeach()
endif()

