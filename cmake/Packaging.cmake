# `cmake --install`, with files for find_package and pkg-config, and `cpack` for a .deb.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS kernspect kernspect_cli EXPORT kernspect)
install(DIRECTORY include/kernspect TYPE INCLUDE)
install(FILES docs/sidecar.schema.json hip/kernspect.mk DESTINATION ${CMAKE_INSTALL_DATADIR}/kernspect)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kernspect)
install(EXPORT kernspect NAMESPACE kernspect:: FILE kernspectTargets.cmake DESTINATION ${config_folder})
file(CONFIGURE OUTPUT kernspectConfig.cmake @ONLY CONTENT [[
include("${CMAKE_CURRENT_LIST_DIR}/kernspectTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KernspectHip.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KernspectExec.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KernspectTypes.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KernspectBindings.cmake")
]])
write_basic_package_version_file(kernspectConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/kernspectConfig.cmake ${PROJECT_BINARY_DIR}/kernspectConfigVersion.cmake cmake/KernspectHip.cmake
              cmake/KernspectExec.cmake cmake/KernspectTypes.cmake cmake/KernspectBindings.cmake
        DESTINATION ${config_folder})

# Where each shell looks by itself.
install(FILES src/cli/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME kernspect)
install(FILES src/cli/completion.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _kernspect)
install(FILES src/cli/completion.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d RENAME kernspect.fish)

# The manual pages are made from the command's own help, so the command must be able to run here.
if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "execute_process(COMMAND [[${PROJECT_SOURCE_DIR}/scripts/man-pages.sh]] [[$<TARGET_FILE:kernspect_cli>]]
                                        [[${PROJECT_BINARY_DIR}/man1]] COMMAND_ERROR_IS_FATAL ANY)")
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN OPTIONAL)
endif()

# Paths are relative to the file itself, so that an installation can be moved.
file(RELATIVE_PATH includes_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT kernspect.pc @ONLY CONTENT [[
Name: kernspect
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${pcfiledir}/@includes_from_pc@
Libs: -L${pcfiledir}/.. -lkernspect
]])
install(FILES ${PROJECT_BINARY_DIR}/kernspect.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The kernspect project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded or run only when they are needed.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libllvm19, libarchive13")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-19, lld-19, llvm-19, qemu-user, gcc-riscv64-unknown-elf, picolibc-riscv64-unknown-elf")
set(CPACK_STRIP_FILES ON)
include(CPack)
