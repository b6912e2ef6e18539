// A magic string, a version, the length of the header, and a header that is a Python dict:
// {'descr': '<f4', 'fortran_order': False, 'shape': (64, 16), }. The elements follow.
#include "runtime/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/byte_reader.hpp"
#include "base/text.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr auto kTypes = std::to_array<std::pair<std::string_view, ScalarType>>({
    {"b1", ScalarType::Bool},
    {"u1", ScalarType::U8},
    {"u2", ScalarType::U16},
    {"u4", ScalarType::U32},
    {"u8", ScalarType::U64},
    {"i1", ScalarType::S8},
    {"i2", ScalarType::S16},
    {"i4", ScalarType::S32},
    {"i8", ScalarType::S64},
    {"f2", ScalarType::F16},
    {"f4", ScalarType::F32},
    {"f8", ScalarType::F64},
    {"u2", ScalarType::BF16},  // NumPy has none, so its bits are saved
});

// The text of one value of the dict, with its quotes or brackets.
std::string_view find_value(std::string_view header, std::string_view key, const ByteReader& in) {
  const size_t at = header.rfind(fmt::format("'{}':", key));
  if (at == std::string_view::npos) in.fail(kMagic.size(), "the .npy header has no '{}'", key);
  const std::string_view rest = trim(header.substr(at + key.size() + 3));
  int depth = 0;
  for (size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] == '(' || rest[i] == '[') ++depth;
    if (rest[i] == ')' || rest[i] == ']') --depth;
    if (depth == 0 && (rest[i] == ',' || rest[i] == '}') && i >= 2) return trim(rest.substr(0, i));
  }
  in.fail(kMagic.size(), "the .npy header ends within '{}'", key);
}

Shape parse_shape(std::string_view text, const ByteReader& in) {
  if (text.size() < 2 || text.front() != '(')
    in.fail(kMagic.size(), "the .npy header has the bad shape {}", printable(text));
  Shape shape;
  for (const std::string_view part : split(text.substr(1, text.size() - 2), ',')) {
    if (trim(part).empty()) continue;
    const std::optional<uint64_t> extent = parse_unsigned(trim(part));
    if (!extent) in.fail(kMagic.size(), "the .npy header has the bad shape {}", printable(text));
    shape.push_back(*extent);
  }
  return shape;
}

std::string swap_bytes(std::string data, size_t word) {
  for (auto at = data.begin(); at != data.end(); at += static_cast<ptrdiff_t>(word))
    std::reverse(at, at + static_cast<ptrdiff_t>(word));
  return data;
}

std::string to_c_order(std::string_view data, const Shape& shape, size_t item) {
  std::string result;
  result.reserve(data.size());
  Shape index(shape.size());
  while (result.size() < data.size()) {
    size_t from = 0;
    for (size_t axis = shape.size(); axis-- > 0;) from = from * shape[axis] + index[axis];
    result += data.substr(from * item, item);
    for (size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
  return result;
}

// `descr` is like '<f4', with its quotes. Records, which are a list, have no size that we can tell.
std::optional<uint64_t> read_descriptor(std::string_view descr, HostArray& array, const ByteReader& in) {
  array.descriptor = descr;
  if (descr.starts_with('[') && descr.find("'>") == std::string_view::npos &&
      descr.find("'|O") == std::string_view::npos)
    return std::nullopt;
  const std::string_view code = descr.size() >= 5 ? descr.substr(2, descr.size() - 3) : "?";
  const std::optional<uint64_t> size = parse_unsigned(code.substr(1));
  if (!size || *size == 0 || std::string_view("biufcV").find(code[0]) == std::string_view::npos) {
    in.fail(kMagic.size(), "an array of {} cannot be passed to a kernel; save numbers", printable(descr));
  }
  const auto known = std::ranges::find(kTypes, code, &std::pair<std::string_view, ScalarType>::first);
  if (known != kTypes.end()) array.type = known->second;
  return size;
}

}  // namespace

bool is_npy(const Blob& content) {
  return content.text().starts_with(kMagic);
}

HostArray parse_npy(const Blob& content, const std::string& name) {
  ByteReader in(content.bytes(), name);
  if (!is_npy(content)) in.fail(0, "this is not a NumPy .npy file");
  in.skip(kMagic.size(), ".npy magic");
  const uint8_t major = in.u16(".npy version") & 0xff;
  if (major < 1 || major > 3) in.fail(kMagic.size(), ".npy version {} is unknown", major);
  const uint32_t header_size = major == 1 ? in.u16(".npy header size") : in.u32(".npy header size");
  const uint64_t start = kMagic.size() + (major == 1 ? 4 : 6);
  const std::string_view header = as_text(in.slice(start, header_size, ".npy header").bytes());

  HostArray array;
  array.shape = parse_shape(find_value(header, "shape", in), in);
  const uint64_t count = element_count(array.shape);
  array.data = content.share(content.bytes().subspan(start + header_size));
  const uint64_t item = read_descriptor(find_value(header, "descr", in), array, in)
                            .value_or(count == 0 ? 1 : array.data.size() / count);
  if (item == 0 || array.data.size() % item != 0 || array.data.size() / item != count) {
    in.fail(start + header_size, "the shape {} does not fit the file's {} of data", to_string(array.shape),
            count_of(array.data.size(), "byte"));
  }
  if (array.descriptor[1] == '>') {
    const bool is_complex = array.descriptor[2] == 'c' && item % 2 == 0;
    array.data = Blob::from_string(swap_bytes(std::string(array.data.text()), is_complex ? item / 2 : item));
    array.descriptor[1] = '<';
  }
  if (find_value(header, "fortran_order", in) == "True")
    array.data = Blob::from_string(to_c_order(array.data.text(), array.shape, item));
  return array;
}

std::string npy_header(const HostArray& array) {
  constexpr size_t kAlignment = 64;
  std::string descriptor = array.descriptor;
  Shape shape = array.shape;
  if (descriptor.empty()) {
    const auto known =
        std::ranges::find(kTypes, array.type, &std::pair<std::string_view, ScalarType>::second);
    descriptor = known != kTypes.end() ? fmt::format("'<{}'", known->first) : "'|u1'";
    if (known == kTypes.end()) shape = {array.data.size()};
  }
  std::string dict = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}", descriptor,
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const size_t length_bytes = dict.size() + kAlignment > UINT16_MAX ? 4 : 2;
  const size_t prefix = kMagic.size() + 2 + length_bytes;
  dict.resize(align_up(prefix + dict.size() + 1, kAlignment) - prefix - 1, ' ');
  dict += '\n';
  std::string header = std::string(kMagic) + static_cast<char>(length_bytes / 2) + '\0';
  for (size_t i = 0; i < length_bytes; ++i) header += static_cast<char>(dict.size() >> (8 * i));
  return header + dict;
}

}  // namespace kernspect
