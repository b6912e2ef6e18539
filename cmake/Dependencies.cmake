# scripts/install-deps.sh installs all of these on Debian and Ubuntu.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(md REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
# Only its headers are needed here, since it is loaded on first use.
pkg_check_modules(archive REQUIRED libarchive)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# libiberty's demangler, unlike the C++ runtime's, handles long names and can print parts of one.
find_library(IBERTY_LIBRARY iberty REQUIRED)
