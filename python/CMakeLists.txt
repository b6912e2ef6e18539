# The package is an installation of its own: bin, lib and include lie within it, and its extension module uses
# the same shared library as the drop-in does. The ordinary build makes the same out of links, in build/python,
# so that the tests, clang-tidy and the sanitizers see it.
set(sources native.cpp running.cpp)
if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
  nanobind_add_module(_native NB_STATIC ${sources})
  target_link_libraries(_native PRIVATE kernspect)
  set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)
  # A wheel cannot hold links, so the library's file has the name by which it is asked for.
  set_property(TARGET kernspect PROPERTY VERSION)
  install(TARGETS _native DESTINATION .)
  install(TARGETS kernspect kernspect_cli RUNTIME DESTINATION bin LIBRARY DESTINATION lib NAMELINK_SKIP)
  install(DIRECTORY ../include DESTINATION .)
  return()
endif()

set(Python_EXECUTABLE ${KERNSPECT_TEST_PYTHON})
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
file(GLOB installed_by_make ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nanobind/cmake)
if(Python_FOUND)
  find_package(nanobind CONFIG QUIET HINTS ${installed_by_make})
endif()
if(NOT nanobind_FOUND)
  message(STATUS "Without Python's headers and nanobind, which `make test` installs, there is no Python package.")
  return()
endif()

nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
target_link_libraries(_native PRIVATE kernspect)
# nanobind's own sources are not ours to lint.
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(nanobind-static PRIVATE -w)

set(package ${PROJECT_BINARY_DIR}/python/kernspect)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/triton_backend)
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernspect kernspect/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/kernspect/${module} ${package}/${module} SYMBOLIC)
endforeach()

# Triton and pytest find us through these, which pyproject.toml gives for a wheel.
file(CONFIGURE OUTPUT ${package}-${PROJECT_VERSION}.dist-info/METADATA CONTENT "Name: kernspect\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT ${package}-${PROJECT_VERSION}.dist-info/entry_points.txt CONTENT [[
[pytest11]
kernspect = kernspect.pytest_plugin
[triton.backends]
kernspect = kernspect.triton_backend
]])
