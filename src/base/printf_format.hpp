// Formats a kernel's printf, whichever device it ran on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kernspect {

// The arguments of one printf. They lie in the device's memory with no record of their types, so they are
// taken one at a time, as the format asks for them.
class PrintfArguments {
 public:
  virtual ~PrintfArguments() = default;

  virtual uint64_t take_integer(bool is_long) = 0;
  virtual double take_real() = 0;

  // Returns at most `longest` bytes of the string, or nothing for a null pointer.
  virtual std::optional<std::string> take_string(uint64_t longest) = 0;
};

// Returns the text that printf would print. A conversion that is not known is copied as it is written.
std::string format_printf(std::string_view format, PrintfArguments& arguments);

}  // namespace kernspect
