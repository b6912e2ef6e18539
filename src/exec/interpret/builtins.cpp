// The functions that a GPU's driver supplies to a module.
#include <cstdio>
#include <cstring>

#include "base/printf_format.hpp"
#include "base/text.hpp"
#include "exec/interpret/binder.hpp"
#include "model/layout.hpp"

namespace kernspect::exec {
namespace {

std::string read_string(Block& block, uint32_t lane, uint64_t address, uint64_t longest = UINT64_MAX) {
  std::string text;
  while (text.size() < longest) {
    const uint8_t byte = *block.memory.resolve(Site{}, address + text.size(), 1, lane);
    if (byte == 0) break;
    text += static_cast<char>(byte);
  }
  return text;
}

// The arguments of a printf. They lie in a buffer, each aligned to its size.
class BufferedArguments : public PrintfArguments {
 public:
  BufferedArguments(Block& block, uint32_t lane, uint64_t buffer)
      : block_(block), lane_(lane), next_(buffer) {}

  uint64_t take_integer(bool is_long) override { return is_long ? take<uint64_t>() : take<uint32_t>(); }
  double take_real() override { return take<double>(); }

  std::optional<std::string> take_string(uint64_t longest) override {
    const auto address = take<uint64_t>();
    return address == 0 ? std::nullopt : std::optional(read_string(block_, lane_, address, longest));
  }

  uint64_t count() const { return count_; }

 private:
  template <class T>
  T take() {
    T value{};
    next_ = align_up(next_, sizeof value);
    std::memcpy(&value, block_.memory.resolve(Site{}, next_, sizeof value, lane_), sizeof value);
    next_ += sizeof value;
    ++count_;
    return value;
  }

  Block& block_;
  uint32_t lane_;
  uint64_t next_;
  uint64_t count_ = 0;
};

// Unlike the host's, it returns the number of arguments.
uint64_t print(Block& block, uint32_t lane, std::span<const uint64_t> arguments) {
  if (arguments[0] == 0) return UINT64_MAX;
  const std::string format = read_string(block, lane, arguments[0]);
  BufferedArguments values(block, lane, arguments[1]);
  const std::string text = format_printf(format, values);
  const std::lock_guard lock(block.launch.mutex);
  if (block.launch.control.print) {
    block.launch.control.print(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  return values.count();
}

uint64_t allocate(Block& block, uint32_t, std::span<const uint64_t> arguments) {
  return block.launch.memory.allocate_on_heap(arguments[0]);
}

uint64_t release(Block& block, uint32_t lane, std::span<const uint64_t> arguments) {
  if (arguments[0] == 0 || block.launch.memory.release(arguments[0], true)) return 0;
  throw Fault{FindingKind::BadAccess, lane,
              fmt::format("free of {:#x}, which has been freed already or is not from malloc", arguments[0])};
}

uint64_t fail_assertion(Block& block, uint32_t lane, std::span<const uint64_t> arguments) {
  const auto text = [&](size_t index) { return printable(read_string(block, lane, arguments[index])); };
  throw Fault{.kind = FindingKind::Trap,
              .lane = lane,
              .message = fmt::format("assertion `{}` failed at {}:{}, in {}", text(0), text(1),
                                     static_cast<uint32_t>(arguments[2]), text(3)),
              .detail = {.is_assertion = true}};
}

}  // namespace

Builtin find_builtin(std::string_view name, size_t argument_count) {
  if (name == "vprintf" && argument_count == 2) return print;
  if (name == "malloc" && argument_count == 1) return allocate;
  if (name == "free" && argument_count == 1) return release;
  if (name == "__assertfail" && argument_count == 5) return fail_assertion;
  return nullptr;
}

}  // namespace kernspect::exec
