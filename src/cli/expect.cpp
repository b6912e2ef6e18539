#include "cli/expect.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

#include "base/text.hpp"
#include "runtime/argument.hpp"

namespace kernspect::cli {
namespace {

// Complex numbers are compared part by part.
std::optional<ScalarType> number_type(const HostArray& array) {
  if (array.other == OtherElement::ComplexF32) return ScalarType::F32;
  if (array.other == OtherElement::ComplexF64) return ScalarType::F64;
  return array.type;
}

// NumPy has no bf16 and no 8-bit floats, so a file holds their bits, and `u8` may stand for any bytes.
bool holds_bits_of(const HostArray& array, const HostArray& other) {
  const std::optional<ScalarType> own = number_type(array);
  const std::optional<ScalarType> wanted = number_type(other);
  if (!own || !wanted) return !own;
  if (array.data.size() != other.data.size() || is_float(*own)) return false;
  if (*own == ScalarType::U8 && size_of(*wanted) > 1) return true;
  return size_of(*own) == size_of(*wanted) && (*wanted == ScalarType::BF16 || *wanted >= ScalarType::E4M3);
}

struct Numbers {
  Bytes bytes;
  ScalarType type;

  uint64_t count() const { return bytes.size() / size_of(type); }
  __int128 bits(uint64_t index) const { return read_bits(&bytes[index * size_of(type)], type); }

  // A long double holds any double, and any integer of 64 bits.
  long double value(uint64_t index) const {
    if (!is_float(type)) return static_cast<long double>(bits(index));
    return decode_float(type, static_cast<uint64_t>(bits(index)));
  }

  std::string text(uint64_t index) const {
    if (!is_float(type)) return fmt::format("{}", bits(index));
    if (type == ScalarType::F64) return fmt::format("{}", static_cast<double>(value(index)));
    return fmt::format("{}", static_cast<float>(value(index)));
  }
};

// Returns how far apart the two elements are, or nothing if they match.
std::optional<long double> distance_at(const Numbers& found, const Numbers& expected, uint64_t index,
                                       Tolerance tolerance) {
  const bool are_integers = !is_float(found.type) && !is_float(expected.type);
  if ((found.type == expected.type || are_integers) && found.bits(index) == expected.bits(index))
    return std::nullopt;
  const long double value = found.value(index);
  const long double wanted = expected.value(index);
  if (!are_integers && (value == wanted || (std::isnan(value) && std::isnan(wanted)))) return std::nullopt;
  if (!std::isfinite(value) || !std::isfinite(wanted)) return INFINITY;
  const long double distance = std::max<long double>(std::abs(value - wanted), are_integers ? 1 : 0);
  if (distance <= tolerance.absolute + tolerance.relative * std::abs(wanted)) return std::nullopt;
  // No result can be nearer to a more precise reference than that reference's own rounding.
  const bool is_nearest = is_float(found.type) && format_of(found.type).has_infinity &&
                          format_of(found.type).encode(wanted) == found.bits(index);
  return is_nearest ? std::nullopt : std::optional(distance);
}

Shape index_in(const Shape& shape, uint64_t position) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) index[axis] = position % shape[axis];
  return index;
}

std::string find_misfit(const HostArray& found, const HostArray& expected, const Numbers& own,
                        const Numbers& wanted) {
  if (found.other == OtherElement::Number || expected.other == OtherElement::Number) {
    if (found.descriptor != expected.descriptor) return "one of them holds numbers of an unknown format";
  }
  const bool are_whole =
      own.bytes.size() % size_of(own.type) == 0 && wanted.bytes.size() % size_of(wanted.type) == 0;
  if (!are_whole)
    return fmt::format("it has {}, but the file has {}", count_of(own.bytes.size(), "byte"),
                       wanted.bytes.size());
  if (own.count() != wanted.count())
    return fmt::format("it has {}, but the file has {}", count_of(own.count(), "element"), wanted.count());
  // A flat buffer may stand for any shape, but with as many axes the other shape is likely to be transposed.
  const bool are_alike = found.type && expected.type && found.shape.size() == expected.shape.size() &&
                         element_count(found.shape) == element_count(expected.shape);
  if (!are_alike || found.shape == expected.shape) return "";
  return fmt::format("it has the shape {}, but the file has {}", kernspect::to_string(found.shape),
                     kernspect::to_string(expected.shape));
}

std::string describe(const Difference& difference, const std::string& name) {
  return fmt::format("{}[{}] is {}, but {} is expected", name, fmt::join(difference.index, ","),
                     difference.found, difference.expected);
}

// The numbers are text, since JSON has no NaN, and readers round its large integers.
Json describe_as_json(const Difference& difference) {
  return {{"index", difference.index}, {"found", difference.found}, {"expected", difference.expected}};
}

}  // namespace

Comparison compare_arrays(const HostArray& found, const HostArray& expected, Tolerance tolerance) {
  const Numbers own{found.data.bytes(),
                    number_type(holds_bits_of(found, expected) ? expected : found).value_or(ScalarType::U8)};
  const Numbers wanted{expected.data.bytes(),
                       holds_bits_of(expected, found) ? own.type : number_type(expected).value_or(own.type)};
  Comparison comparison{find_misfit(found, expected, own, wanted), own.count()};
  if (!comparison.misfit.empty()) return comparison;
  // A tolerance means nothing for the bytes of records.
  if (!number_type(found) && !number_type(expected)) tolerance = {};
  uint64_t first = 0;
  uint64_t worst = 0;
  long double furthest = -1;
  for (uint64_t i = 0; i < own.count(); ++i) {
    const std::optional<long double> distance = distance_at(own, wanted, i, tolerance);
    if (!distance) continue;
    if (comparison.differences++ == 0) first = i;
    if (*distance > furthest) worst = i;
    furthest = std::max(furthest, *distance);
  }
  if (comparison.differences == 0) return comparison;
  const bool has_shape = !found.shape.empty() && element_count(found.shape) == own.count();
  const auto difference_at = [&](uint64_t i) {
    return Difference{has_shape ? index_in(found.shape, i) : Shape{i}, own.text(i), wanted.text(i),
                      distance_at(own, wanted, i, tolerance).value_or(0)};
  };
  comparison.first = difference_at(first);
  comparison.worst = difference_at(worst);
  return comparison;
}

std::string to_string(const Comparison& comparison, const std::string& name, const std::string& path) {
  if (!comparison.misfit.empty()) return fmt::format("{} differs from {}: {}", name, path, comparison.misfit);
  return fmt::format("{} differs from {} in {} of {}\n  first: {}\n  worst: {}, which is off by {:g}", name,
                     path, comparison.differences, count_of(comparison.count, "element"),
                     describe(comparison.first, name), describe(comparison.worst, name),
                     static_cast<double>(comparison.worst.distance));
}

Json describe_as_json(const Comparison& comparison, const std::string& name, const std::string& path) {
  const bool has_differences = comparison.differences != 0;
  return {{"name", name},
          {"file", path},
          {"matches", comparison.matches()},
          {"count", comparison.count},
          {"differences", comparison.misfit.empty() ? Json(comparison.differences) : Json()},
          {"first", has_differences ? describe_as_json(comparison.first) : Json()},
          {"worst", has_differences ? describe_as_json(comparison.worst) : Json()}};
}

}  // namespace kernspect::cli
