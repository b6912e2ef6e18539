#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

inline constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";

// Reads data that is nothing but fatbins, back to back: a .fatbin file, or a section made for them.
void read_fatbins(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Finds the fatbins that lie among other data.
void find_stray_fatbins(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

}  // namespace kernspect
