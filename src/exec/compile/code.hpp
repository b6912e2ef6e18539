// The text of one LLVM function, as it is written.
#pragma once

#include <fmt/core.h>

#include <string>

namespace kernspect::jit {

inline constexpr const char* kTrue = "true";

// The type of one lane's value.
struct Element {
  uint32_t bits = 32;
  bool is_float = false;

  std::string name() const;
};

class Code {
 public:
  Code(uint32_t lanes, bool guesses) : width(lanes), may_guess(guesses) {}

  // Adds an instruction, and returns the name of its result.
  template <class... Args>
  std::string value(fmt::format_string<Args...> format, Args&&... args) {
    std::string name = "%" + new_name();
    text_ += "  " + name + " =";
    add(format, fmt::make_format_args(args...));
    return name;
  }

  // Adds an instruction that has no result, or names its own.
  template <class... Args>
  void statement(fmt::format_string<Args...> format, Args&&... args) {
    add(format, fmt::make_format_args(args...));
  }

  // For a value or a block, without the `%`.
  std::string new_name();

  void start_block(const std::string& name);
  const std::string& block() const { return block_; }

  // "<32 x float>".
  std::string vector_of(Element type) const;

  // `pointer` plus a number of bytes, which is a constant or an i64.
  std::string advance(const std::string& pointer, const std::string& bytes);
  std::string advance(const std::string& pointer, uint64_t bytes);

  // Of two i1 values.
  std::string both(const std::string& a, const std::string& b);

  const std::string& text() const { return text_; }

  const uint32_t width;  // lanes in a vector
  const bool may_guess;

 private:
  void add(fmt::string_view format, fmt::format_args args);

  std::string text_;
  std::string block_;
  uint32_t names_ = 0;
};

}  // namespace kernspect::jit
