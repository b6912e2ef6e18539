#include "base/printf_format.hpp"

#include <algorithm>
#include <cstdio>

#include "base/text.hpp"

namespace kernspect {
namespace {

class Printer {
 public:
  Printer(std::string_view format, PrintfArguments& arguments) : rest_(format), arguments_(arguments) {}

  std::string print() {
    std::string text;
    for (size_t percent = 0; (percent = rest_.find('%')) != std::string_view::npos;) {
      text += rest_.substr(0, percent);
      rest_.remove_prefix(percent + 1);
      text += convert();
    }
    return text + std::string(rest_);
  }

 private:
  static constexpr int kWidest = 4096;

  std::string_view take_any_of(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  int take_number() {
    if (!take_any_of("*").empty())
      return std::clamp(static_cast<int>(arguments_.take_integer(false)), -kWidest, kWidest);
    return static_cast<int>(
        std::min<uint64_t>(parse_unsigned(take_any_of("0123456789")).value_or(0), kWidest));
  }

  template <class T>
  std::string format(const std::string& conversion, T value) const {
    const std::string pattern = "%" + flags_ + "*.*" + conversion;
    std::string text(
        static_cast<size_t>(std::snprintf(nullptr, 0, pattern.c_str(), width_, precision_, value)), '\0');
    std::snprintf(text.data(), text.size() + 1, pattern.c_str(), width_, precision_, value);
    return text;
  }

  std::string format_integer(char letter, std::string_view length) {
    const bool is_long = !length.empty() && length[0] != 'h';
    const uint32_t unused_bits = is_long ? 0 : 64 - (32U >> std::min<size_t>(length.size(), 2));
    const uint64_t at_top = arguments_.take_integer(is_long) << unused_bits;
    const std::string conversion = std::string("ll") + letter;
    if (letter == 'd' || letter == 'i')
      return format(conversion, static_cast<long long>(at_top) >> unused_bits);
    return format(conversion, static_cast<unsigned long long>(at_top) >> unused_bits);
  }

  std::string format_string() {
    const uint64_t longest = precision_ < 0 ? UINT64_MAX : precision_;
    return format("s", arguments_.take_string(longest).value_or("(null)").c_str());
  }

  std::string convert() {
    const std::string_view start = rest_;
    flags_ = take_any_of("-+ #0");
    width_ = take_number();
    precision_ = take_any_of(".").empty() ? -1 : take_number();
    const std::string_view length = take_any_of("hlzjt");
    const char letter = rest_.empty() ? '\0' : rest_.front();
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    const auto is_among = [letter](std::string_view letters) {
      return letters.find(letter) != std::string_view::npos;
    };
    if (is_among("diouxX")) return format_integer(letter, length);
    if (is_among("fFeEgGaA")) return format({letter}, arguments_.take_real());
    if (letter == 's') return format_string();
    precision_ = -1;
    if (letter == 'c')
      return format("s", std::string(1, static_cast<char>(arguments_.take_integer(false))).c_str());
    if (letter == 'p') return format("p", reinterpret_cast<void*>(arguments_.take_integer(true)));
    return letter == '%' ? "%" : "%" + std::string(start.substr(0, start.size() - rest_.size()));
  }

  std::string_view rest_;
  PrintfArguments& arguments_;
  std::string flags_;
  int width_ = 0;
  int precision_ = -1;
};

}  // namespace

std::string format_printf(std::string_view format, PrintfArguments& arguments) {
  return Printer(format, arguments).print();
}

}  // namespace kernspect
