#include "cli/summary.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

#include "runtime/argument.hpp"

namespace kernspect::cli {
namespace {

double read_number(const uint8_t* bytes, ScalarType type) {
  if (type == ScalarType::F32) {  // the commonest, and much quicker this way
    float value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }
  const __int128 bits = read_bits(bytes, type);
  return is_float(type) ? decode_float(type, static_cast<uint64_t>(bits)) : static_cast<double>(bits);
}

}  // namespace

Summary summarize(const HostArray& array) {
  constexpr size_t kShown = 6;
  const ScalarType type = array.type.value_or(ScalarType::U8);
  const size_t size = size_of(type);
  Summary summary{.type = array.type ? std::string(to_string(type)) : "bytes",
                  .count = array.data.size() / size};
  double sum = 0;
  for (size_t i = 0; i < summary.count; ++i) {
    const uint8_t* bytes = array.data.bytes().data() + i * size;
    const double value = read_number(bytes, type);
    if (i < kShown)
      summary.first.push_back(is_float(type) ? fmt::format("{:g}", value)
                                             : fmt::format("{}", read_bits(bytes, type)));
    if (std::isnan(value)) {
      ++summary.nans;
      continue;
    }
    summary.min = std::min(summary.min.value_or(value), value);
    summary.max = std::max(summary.max.value_or(value), value);
    sum += value;
  }
  if (summary.count > summary.nans) summary.mean = sum / static_cast<double>(summary.count - summary.nans);
  return summary;
}

std::string to_string(const Summary& summary, const Shape& shape) {
  const bool is_whole = summary.first.size() == summary.count;
  std::string text = fmt::format("{}[{}]: {}{}", summary.type, fmt::join(shape, ","),
                                 fmt::join(summary.first, ", "), is_whole ? "" : ", ...");
  if (!is_whole && summary.min && summary.max && summary.mean)
    text += fmt::format(" (min {:g}, max {:g}, mean {:g})", *summary.min, *summary.max, *summary.mean);
  if (summary.nans > 0) text += fmt::format(" with {} NaN", summary.nans);
  return text;
}

}  // namespace kernspect::cli
