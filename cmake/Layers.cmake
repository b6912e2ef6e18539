# kernspect_layer(NAME FOLDER USES layer... LIBRARIES library...) builds every source in FOLDER.
#
# A layer's headers are reached through a link in a folder of its own, so including one that is not
# among its USES, directly or through them, does not compile.
function(kernspect_layer name folder)
  cmake_parse_arguments(arg "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(kernspect_${name} STATIC ${sources})

  set(include_folder ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_folder}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${include_folder}/${folder} SYMBOLIC)
  target_include_directories(kernspect_${name} PUBLIC ${include_folder})

  list(TRANSFORM arg_USES PREPEND kernspect_)
  target_link_libraries(kernspect_${name} PUBLIC ${arg_USES} ${arg_LIBRARIES})
endfunction()
