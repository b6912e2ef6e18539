// One value that a caller gives to a kernel. The command line, C, C++ and Python each turn their own values
// into Arguments, and from there on all launches take one path.
//
// A number may come without a type. `1024` on a command line is an Integer, and the launch check converts it
// to the parameter's type. A C++ `float` is a Scalar, whose type must already be the right one.
#pragma once

#include <array>
#include <string_view>

#include "base/blob.hpp"
#include "base/float_format.hpp"
#include "model/scalar_type.hpp"
#include "model/tensor_map.hpp"

namespace kernspect {

enum class ArgumentKind : uint8_t {
  Missing,
  Integer,  // with no type of its own, as `1024` on a command line
  Real,     // likewise, as `2.5`
  Scalar,   // of `type`
  Raw,      // the bytes of a by-value parameter
  Null,
  Buffer,
  Struct,      // or an array, by its members; see struct_value.hpp
  Enumerator,  // whose name is in `bytes`
};

class Buffer;

// Where the memory of a Buffer argument is.
enum class Storage : uint8_t {
  OnDevice,  // in `buffer`, or with none at `address`
  Borrowed,  // it is the caller's own, at `address`
  Fresh,     // the launch allocates it, and fills it with `bytes` or else with zeros
};

// An Argument only points to its name, bytes, shape and members, so that checking a launch need not allocate.
struct Argument {
  static constexpr uint64_t kUnknownSize = UINT64_MAX;

  ArgumentKind kind = ArgumentKind::Missing;
  std::string_view name = {};              // of its parameter or field, or empty to go by position
  std::optional<ScalarType> type = {};     // of a Scalar, or of a Buffer's elements
  std::optional<OtherElement> other = {};  // a Buffer with neither this nor a type is untyped bytes

  __int128 integer = 0;  // for a Scalar of a float type, its bits
  double real = 0;
  Bytes bytes = {};

  Storage storage = Storage::OnDevice;
  const Buffer* buffer = nullptr;
  uint64_t address = 0;
  uint64_t size = kUnknownSize;
  std::span<const uint64_t> shape = {};    // empty if the buffer is flat
  std::span<const uint64_t> strides = {};  // in elements, for each axis; empty if it is contiguous
  bool is_read_only = false;
  // If this is set, the kernel gets a tensor map of the Buffer, and not its address.
  std::optional<TensorBox> tensor_map = {};
  // The caller may number its arguments here, to recognise them once they are in the parameters' order.
  uint32_t position = 0;
  // If set, a Borrowed buffer is known to be the host's memory, so the check itself can read it.
  bool is_on_host = false;

  // The members of a Struct. They are no std::span, since that cannot hold a type that is still incomplete.
  Argument* first_member = nullptr;
  size_t member_count = 0;

  std::span<Argument> members() const { return {first_member, member_count}; }

  static Argument of_integer(__int128 value) { return {.kind = ArgumentKind::Integer, .integer = value}; }
  static Argument of_real(double value) { return {.kind = ArgumentKind::Real, .real = value}; }
};

// Converts an Integer or a Real to a Scalar of `type`, or returns nothing if it does not fit. With
// `either_sign`, an integer may be in the signed or the unsigned range.
std::optional<Argument> convert_number(const Argument& number, ScalarType type, bool either_sign);

// Returns a phrase for messages, such as "the number 1024" or "a buffer of f32".
std::string describe(const Argument& argument);

// Returns the values that `type` holds, such as "-128 to 255".
std::string describe_range(ScalarType type, bool either_sign);

// Reads a scalar, and returns an integer's value or a float's bits.
__int128 read_bits(const uint8_t* bytes, ScalarType type);

// Requires: `type` is a float.
FloatFormat format_of(ScalarType type);

// Returns the value that `bits` have as a float of `type`.
double decode_float(ScalarType type, uint64_t bits);

}  // namespace kernspect
