#pragma once

#include "formats/catalog.hpp"

namespace kernspect {

inline constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";

// Reads data that is nothing but fatbins, back to back: a .fatbin file, or a section made for them.
void read_fatbins(const ByteReader& in, const Origin& origin, CatalogBuilder& out);

// Returns true if `in` starts with a fatbin whose first entry is sound.
bool is_plausible_fatbin(const ByteReader& in);

// Reads the fatbin at `at`, records any damage, and returns where to look for what follows.
uint64_t read_one_fatbin(const ByteReader& in, uint64_t at, const Origin& origin, CatalogBuilder& out);

}  // namespace kernspect
