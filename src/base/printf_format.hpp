// Formats a kernel's printf, whichever device it ran on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kernspect {

// Each call takes the next argument, as the format asks for it.
class PrintfArguments {
 public:
  virtual ~PrintfArguments() = default;

  virtual uint64_t take_integer(bool is_long) = 0;
  virtual double take_real() = 0;

  // Nothing for a null pointer.
  virtual std::optional<std::string> take_string(uint64_t longest) = 0;
};

// A conversion that it does not know stays as it is written.
std::string format_printf(std::string_view format, PrintfArguments& arguments);

}  // namespace kernspect
