// The functions that a GPU's driver supplies to a module.
#include <cstdio>
#include <cstring>

#include "base/text.hpp"
#include "devices/cpu/instructions/instructions.hpp"
#include "model/layout.hpp"

namespace kernspect::cpu {
namespace {

std::string read_string(Machine& machine, uint32_t lane, uint64_t address, uint64_t longest = UINT64_MAX) {
  std::string text;
  while (text.size() < longest) {
    const uint8_t byte =
        *machine.memory.resolve(Space::Generic, address + text.size(), 1, Access::Read, lane);
    if (byte == 0) break;
    text += static_cast<char>(byte);
  }
  return text;
}

// Formats one call of printf, whose arguments lie in a buffer, each aligned to its size.
class Printer {
 public:
  Printer(Machine& machine, uint32_t lane, std::string_view format, uint64_t arguments)
      : machine_(machine), lane_(lane), rest_(format), next_(arguments) {}

  std::string print() {
    std::string text;
    for (size_t percent = 0; (percent = rest_.find('%')) != std::string_view::npos;) {
      text += rest_.substr(0, percent);
      rest_.remove_prefix(percent + 1);
      text += convert();
    }
    return text + std::string(rest_);
  }

  uint64_t argument_count() const { return count_; }

 private:
  static constexpr int64_t kWidest = 4096;

  template <class T>
  T take_argument() {
    T value{};
    next_ = align_up(next_, sizeof value);
    std::memcpy(&value, machine_.memory.resolve(Space::Generic, next_, sizeof value, Access::Read, lane_),
                sizeof value);
    next_ += sizeof value;
    ++count_;
    return value;
  }

  std::string_view take_any_of(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  int take_number() {
    const int64_t number = !take_any_of("*").empty()
                               ? take_argument<int32_t>()
                               : static_cast<int64_t>(parse_unsigned(take_any_of("0123456789")).value_or(0));
    return static_cast<int>(std::clamp(number, -kWidest, kWidest));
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
    const uint64_t held = is_long ? take_argument<uint64_t>() : take_argument<uint32_t>();
    const uint32_t short_bits = 32U >> std::min<size_t>(length.size(), 2);
    const IntegerType type{is_long ? 64 : short_bits, letter == 'd' || letter == 'i'};
    return format(std::string("ll") + letter, static_cast<long long>(type.value(held)));
  }

  std::string format_string() {
    const auto address = take_argument<uint64_t>();
    return format(
        "s", address == 0
                 ? "(null)"
                 : read_string(machine_, lane_, address, precision_ < 0 ? UINT64_MAX : precision_).c_str());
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
    if (is_among("fFeEgGaA")) return format({letter}, take_argument<double>());
    if (letter == 's') return format_string();
    precision_ = -1;
    if (letter == 'c')
      return format("s", std::string(1, static_cast<char>(take_argument<int32_t>())).c_str());
    if (letter == 'p') return format("s", fmt::format("{:#x}", take_argument<uint64_t>()).c_str());
    return letter == '%' ? "%" : "%" + std::string(start.substr(0, start.size() - rest_.size()));
  }

  Machine& machine_;
  uint32_t lane_;
  std::string_view rest_;
  uint64_t next_;
  uint64_t count_ = 0;
  std::string flags_;
  int width_ = 0;
  int precision_ = -1;
};

// Unlike the host's, it returns the number of arguments.
uint64_t print(Machine& machine, uint32_t lane, std::span<const uint64_t> arguments) {
  if (arguments[0] == 0) return UINT64_MAX;
  const std::string format = read_string(machine, lane, arguments[0]);
  Printer printer(machine, lane, format, arguments[1]);
  const std::string text = printer.print();
  const std::lock_guard lock(machine.launch.mutex);
  if (machine.launch.control.print) {
    machine.launch.control.print(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  return printer.argument_count();
}

uint64_t allocate(Machine& machine, uint32_t, std::span<const uint64_t> arguments) {
  return machine.launch.memory.allocate_on_heap(arguments[0]);
}

uint64_t release(Machine& machine, uint32_t lane, std::span<const uint64_t> arguments) {
  if (arguments[0] == 0 || machine.launch.memory.release(arguments[0], true)) return 0;
  throw Fault{lane,
              fmt::format("free of {:#x}, which has been freed already or is not from malloc", arguments[0])};
}

uint64_t fail_assertion(Machine& machine, uint32_t lane, std::span<const uint64_t> arguments) {
  const auto text = [&](size_t index) { return printable(read_string(machine, lane, arguments[index])); };
  throw Fault{lane, fmt::format("assertion `{}` failed at {}:{}, in {}", text(0), text(1),
                                static_cast<uint32_t>(arguments[2]), text(3))};
}

}  // namespace

Builtin find_builtin(std::string_view name, size_t argument_count) {
  if (name == "vprintf" && argument_count == 2) return print;
  if (name == "malloc" && argument_count == 1) return allocate;
  if (name == "free" && argument_count == 1) return release;
  if (name == "__assertfail" && argument_count == 5) return fail_assertion;
  return nullptr;
}

}  // namespace kernspect::cpu
