// Lays out a value that is given by its members, and checks each member as an argument of its own would be.
//
// For `struct View { float* data; int n; }`, these all give the same 16 bytes:
//
//   {data=x, n=4}       by name, or by a path such as `bounds.low.x`
//   {x, 4}              by position
//   {+0=x, +8=s32:4}    by byte offset, which alone needs no field tree
//
// By name or position every field must be given, since a field that was added to the struct would otherwise
// be zero with no message. Empty braces, or any member by offset, leave the rest as zeros. Raw bytes may lie
// under later members, so a caller can pass its own copy of the struct and then name the buffers in it.
//
// A buffer may have no address yet, so it is listed, and its place in the bytes is filled in later.
#pragma once

#include "model/field_path.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect {

// Returns the spot that covers all of a parameter, or of a variable that is described as one.
FieldSpot spot_of(const Parameter& parameter);

// Returns true if the argument must go through lay_out_value(), because check_argument() cannot judge it.
bool needs_layout(const Parameter& parameter, const Argument& argument);

// Writes `value`, which is for the part `spot` of `parameter`, into `bytes`, and adds to `pointers`.
// Requires: `bytes` are the spot's own, and are zeros but for the neighbours of a bit-field.
void lay_out_value(const Kernel& kernel, const Parameter& parameter, const FieldSpot& spot,
                   const Argument& value, std::span<uint8_t> bytes, std::vector<InnerPointer>& pointers,
                   Diagnostics& warnings);

}  // namespace kernspect
