# Built only for a wheel, which holds the whole library in its extension module.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC native.cpp)
target_link_libraries(_native PRIVATE kernspect_capi)
install(TARGETS _native DESTINATION kernspect)
install(TARGETS kernspect_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
