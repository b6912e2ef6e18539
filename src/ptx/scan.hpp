// The signature scan: reads a module's declarations, and only skims its function bodies.
#pragma once

#include "ptx/module.hpp"

namespace kernspect::ptx {

// Never throws for bad PTX: the problems are in the result's `diagnostics`.
// Requires: `text` is clean UTF-8, as from decode_text.
Module scan_module(Blob text, std::string name);

struct Header {
  Target target;
  PtxVersion version;
  bool is_debug = false;
};

// The `.version` and `.target`, if they are sound.
std::optional<Header> peek_header(const Blob& text);

// Whether `text` was meant as PTX, even if it is broken.
bool looks_like_ptx(std::string_view text);

}  // namespace kernspect::ptx
