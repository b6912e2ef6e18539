// Zips, which include Python wheels, and folders. Their files are read as one catalog, and those
// with no GPU code are passed over. Both throw if no file has any.
#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

inline constexpr std::string_view kZipMagic = "PK\x03\x04";

Catalog read_zip(const Blob& content, const std::string& name);
Catalog read_folder(const std::string& path, bool may_map);

}  // namespace kernspect
