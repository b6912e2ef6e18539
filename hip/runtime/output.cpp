#include "hip/runtime/output.hpp"

#include "base/byte_reader.hpp"
#include "base/printf_format.hpp"
#include "kernspect/device_calls.h"

namespace kernspect::hip {
namespace {

using kernspect_detail::PrintedKind;

struct PrintedItem {
  PrintedKind kind = PrintedKind::Integer;
  uint64_t bits = 0;
  std::string_view text = {};
};

// Throws if the record is cut short.
std::vector<PrintedItem> read_record(ByteReader& in) {
  std::vector<PrintedItem> items;
  for (uint32_t left = in.u32("a count"); left > 0; --left) {
    PrintedItem& item = items.emplace_back(PrintedItem{static_cast<PrintedKind>(in.u32("a kind"))});
    if (item.kind == PrintedKind::String) {
      item.text = in.string_at(in.position(), "a string");
      in.skip(item.text.size() + 1, "a string");
    } else {
      item.bits = in.u64("a value");
    }
  }
  return items;
}

// A format that asks for more values than there are gets zeros.
class RecordedArguments : public PrintfArguments {
 public:
  explicit RecordedArguments(std::vector<PrintedItem> items) : items_(std::move(items)) {}

  uint64_t take_integer(bool) override { return take().bits; }
  double take_real() override { return std::bit_cast<double>(take().bits); }

  std::optional<std::string> take_string(uint64_t) override {
    const PrintedItem item = take();
    return item.kind == PrintedKind::String ? std::optional(std::string(item.text)) : std::nullopt;
  }

 private:
  PrintedItem take() { return next_ < items_.size() ? items_[next_++] : PrintedItem{}; }

  std::vector<PrintedItem> items_;
  size_t next_ = 0;
};

}  // namespace

std::vector<std::string> take_records(std::string& output) {
  std::vector<std::string> texts;
  ByteReader in(as_bytes(output), "the kernel's output");
  uint64_t taken = 0;
  try {
    for (; !in.at_end(); taken = in.position()) {
      RecordedArguments arguments(read_record(in));
      const std::string format = arguments.take_string(UINT64_MAX).value_or("");
      texts.push_back(format_printf(format, arguments));
    }
  } catch (const Error&) {  // the rest of the record comes when the kernel goes on
  }
  output.erase(0, taken);
  return texts;
}

}  // namespace kernspect::hip
