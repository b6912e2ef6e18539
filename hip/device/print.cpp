// Writes printf's arguments to the worker's output, for the host to format.
#include "hip/device/worker.hpp"

namespace kernspect::hip {
namespace {

using namespace kernspect_detail;

constexpr uint32_t kWholeString = UINT32_MAX;

void put_byte(uint8_t byte) {
  Worker& report = *current_worker().report;
  if (report.output_size == current_launch().output_capacity) leave_to_host(Status::OutputFull);
  reinterpret_cast<uint8_t*>(&report)[kWorkerRecordBytes + report.output_size++] = byte;
}

template <class T>
void put(T value) {
  for (uint32_t i = 0; i < sizeof value; ++i) put_byte(reinterpret_cast<const uint8_t*>(&value)[i]);
}

void put_string(const char* text, uint32_t longest = kWholeString) {
  put(PrintedKind::String);
  for (uint32_t i = 0; i < longest && text[i] != 0; ++i) put_byte(text[i]);
  put_byte(0);
}

void put_value(PrintedValue value) {
  put(value.kind);
  put(value.bits);
}

// Follows a format only as far as to know which pointers are to strings, since those may not outlive
// the call.
class Conversions {
 public:
  explicit Conversions(const char* format) : rest_(format) {}

  // Moves on to the next value. The result is its letter, '*' for a width or a precision, or 0.
  char next() {
    for (; *rest_ != 0; ++rest_) {
      if (!is_within_) {
        is_within_ = *rest_ == '%';
        precision_ = kWholeString;
      } else if (*rest_ == '*') {
        return *rest_++;
      } else if (!read_modifier(*rest_)) {
        is_within_ = false;
        if (*rest_ != '%') return *rest_++;
      }
    }
    return 0;
  }

  // Takes the value of a '*'.
  void supply(int32_t number) {
    if (precision_ != kWholeString) precision_ = number < 0 ? kWholeString : number;
  }

  uint32_t precision() const { return precision_; }

 private:
  bool read_modifier(char c) {
    const bool is_digit = c >= '0' && c <= '9';
    if (c == '.') precision_ = 0;
    if (is_digit && precision_ != kWholeString) precision_ = precision_ * 10 + (c - '0');
    for (const char* modifier = "-+ #.hlzjtL"; *modifier != 0; ++modifier) {
      if (c == *modifier) return true;
    }
    return is_digit;
  }

  const char* rest_;
  bool is_within_ = false;
  uint32_t precision_ = kWholeString;
};

}  // namespace

extern "C" void __kernspect_print(const char* format, const PrintedValue* values, uint32_t count) {
  put(count + 1);
  put_string(format);
  Conversions conversions(format);
  for (const PrintedValue* value = values; value != values + count; ++value) {
    const char letter = conversions.next();
    if (letter == '*') conversions.supply(static_cast<int32_t>(value->bits));
    if (letter == 's' && value->kind == PrintedKind::Pointer && value->bits != 0) {
      put_string(reinterpret_cast<const char*>(value->bits), conversions.precision());
    } else {
      put_value(*value);
    }
  }
}

extern "C" void __kernspect_fail_assertion(const char* condition, const char* file, uint32_t line) {
  put(uint32_t{4});
  put_string("assertion `%s` failed at %s:%u");
  put_string(condition);
  put_string(file);
  put_value({PrintedKind::Integer, line});
  fail(Status::AssertionFailed);
}

}  // namespace kernspect::hip
