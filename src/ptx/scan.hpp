// The signature scan: reads a module's declarations, and only skims its function bodies.
//
// A library's PTX comes to hundreds of megabytes, nearly all of it instructions, so there are two passes and
// each has shortcuts that read the text without making tokens:
//
//   Pass        Runs for                    Shortcut          What the shortcut passes over
//   scan        every module                skim              a body, noting only the symbols that it names
//                                           plain_statements  within skim, statements that name no symbol
//   parse_body  a body that is validated,   register_run      operands that are numbered registers
//               analysed or run             valid_shapes      in check_body alone, an instruction of a shape
//                                                             that has been found valid before
//
// The shortcuts within a pass give up at anything unusual, and the ordinary parser then reads it.
#pragma once

#include "ptx/module.hpp"

namespace kernspect::ptx {

// Returns a module's declarations. Bad PTX never throws: the problems are in the result's `diagnostics`.
// Requires: `text` is clean UTF-8, as from decode_text.
Module scan_module(Blob text, std::string name);

struct Header {
  Target target;
  PtxVersion version;
  bool is_debug = false;
};

// Reads only the `.version` and the `.target`, and returns nothing if they are not sound.
std::optional<Header> peek_header(const Blob& text);

// Returns true if `text` was meant as PTX, even if it is broken.
bool looks_like_ptx(std::string_view text);

// Does the same for only the start of a file, which comments may fill entirely.
bool may_start_ptx(std::string_view start);

}  // namespace kernspect::ptx
