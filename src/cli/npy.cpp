// A .npy file has a magic string, a version, the length of its header, and then that header, which is a
// Python dict:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (64, 16), }
//
// That one describes 64 by 16 little-endian floats of 4 bytes, row by row. The elements follow at once. In an
// array of records, 'descr' is a list of fields.
#include "cli/npy.hpp"

#include <fmt/ranges.h>
#include <cassert>

#include <algorithm>

#include "base/byte_reader.hpp"
#include "base/text.hpp"
#include "cli/python_literal.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

using Kind = PythonLiteral::Kind;
using NamedType = std::pair<std::string_view, ScalarType>;

constexpr auto kTypes = std::to_array<NamedType>({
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
    {"u1", ScalarType::E4M3},
    {"u1", ScalarType::E5M2},
    {"V2", ScalarType::BF16},  // which is how NumPy saves the bfloat16 of ml_dtypes
});

// The layout of one element, or of one field of a record.
struct ElementLayout {
  uint64_t size = 0;          // of a field that is an array, of all of it
  uint64_t swapped_word = 0;  // the size of its words, if they are big-endian
  std::vector<ElementLayout> fields = {};
};

class Header {
 public:
  explicit Header(const ByteReader& in) : in_(in), dict_(parse_python_literal(in)) {
    if (dict_.kind != Kind::Dict) fail(dict_, "the .npy header should be a dict, but is");
  }

  Shape shape() const { return to_shape(find("shape")); }

  bool is_fortran_order() const {
    const PythonLiteral& order = find("fortran_order");
    if (order.text != "True" && order.text != "False")
      fail(order, "fortran_order should be True or False, but is");
    return order.text == "True";
  }

  // Sets the array's type, and its descriptor to the little-endian form.
  ElementLayout read_type(HostArray& array) const {
    const PythonLiteral& descr = find("descr");
    array.descriptor = descr.text;
    ElementLayout layout = to_layout(descr, array.descriptor, descr.text);
    if (layout.size == 0) fail(descr, "this array cannot be passed to a kernel; save numbers, not");
    const std::string_view code = descr.kind == Kind::String ? descr.unquoted() : "";
    const auto known = std::ranges::find(kTypes, without_order(code), &NamedType::first);
    if (known != kTypes.end()) array.type = known->second;
    if (known == kTypes.end()) array.other = other_element(code);
    return layout;
  }

 private:
  [[noreturn]] void fail(const PythonLiteral& value, std::string_view problem) const {
    constexpr size_t kLongestShown = 80;
    const auto offset = static_cast<uint64_t>(value.text.data() - as_text(in_.bytes()).data());
    in_.fail(offset, "{} {}", problem, printable(value.text.substr(0, kLongestShown)));
  }

  const PythonLiteral& find(std::string_view key) const {
    for (size_t i = 0; i < dict_.items.size(); i += 2) {
      if (dict_.items[i].kind == Kind::String && dict_.items[i].unquoted() == key) return dict_.items[i + 1];
    }
    in_.fail(0, "the .npy header has no '{}'", key);
  }

  Shape to_shape(const PythonLiteral& tuple) const {
    constexpr size_t kMostAxes = 64;  // NumPy's own limit
    if (tuple.kind != Kind::Tuple || tuple.items.size() > kMostAxes)
      fail(tuple, "the .npy header has the bad shape");
    Shape shape;
    for (const PythonLiteral& item : tuple.items) {
      // Python 2 on Windows wrote `3L`.
      const std::optional<uint64_t> extent = parse_unsigned(item.text.substr(0, item.text.find('L')));
      if (!extent) fail(tuple, "the .npy header has the bad shape");
      shape.push_back(*extent);
    }
    return shape;
  }

  static std::string_view without_order(std::string_view code) {
    return code.substr(code.find_first_of("<>=|") == 0 ? 1 : 0);
  }

  // `code` is empty for a list of fields. NumPy's own untyped bytes are '|V1', and the 8-bit floats of
  // ml_dtypes are '<V1' or '<f1'.
  static std::optional<OtherElement> other_element(std::string_view code) {
    const std::string_view bare = without_order(code);
    if (code == "<V1" || bare == "f1") return OtherElement::Float8;
    if (bare == "V1") return std::nullopt;
    if (bare == "c8") return OtherElement::ComplexF32;
    if (bare == "c16") return OtherElement::ComplexF64;
    return bare.empty() || bare.starts_with('V') ? OtherElement::Record : OtherElement::Number;
  }

  // `descr` is like '<f4', or a list of fields. `copy` is of `whole`, and is made little-endian.
  ElementLayout to_layout(const PythonLiteral& descr, std::string& copy, std::string_view whole) const {
    if (descr.kind == Kind::List) return to_record(descr, copy, whole);
    const std::string_view code = descr.kind == Kind::String ? without_order(descr.unquoted()) : "";
    const std::optional<uint64_t> size = code.empty() ? std::nullopt : parse_unsigned(code.substr(1));
    // Text has a size that we can tell too, but only as a field is it likely to be meant.
    const std::string_view kinds = descr.text.size() == whole.size() ? "biufcV" : "biufcVS";
    if (!size || kinds.find(code[0]) == std::string_view::npos)
      fail(descr, "this array cannot be passed to a kernel; save numbers, not");
    if (!descr.unquoted().starts_with('>') || code[0] == 'V' || code[0] == 'S') return {*size};
    copy[static_cast<size_t>(descr.text.data() - whole.data()) + 1] = '<';
    return {.size = *size, .swapped_word = code[0] == 'c' && *size % 2 == 0 ? *size / 2 : *size};
  }

  // Each field is a name, a type, and perhaps a shape. Padding is a field with no name.
  ElementLayout to_record(const PythonLiteral& list, std::string& copy, std::string_view whole) const {
    ElementLayout record;
    for (const PythonLiteral& item : list.items) {
      if (item.kind != Kind::Tuple || item.items.size() < 2 || item.items.size() > 3)
        fail(item, "the .npy header has the bad field");
      ElementLayout field = to_layout(item.items[1], copy, whole);
      const uint64_t repeats = item.items.size() == 3 ? element_count(to_shape(item.items[2])) : 1;
      if (__builtin_mul_overflow(field.size, repeats, &field.size) ||
          __builtin_add_overflow(record.size, field.size, &record.size))
        fail(item, "no element can be as large as");
      if (field.size != 0) record.fields.push_back(std::move(field));
    }
    return record;
  }

  const ByteReader& in_;
  PythonLiteral dict_;
};

bool is_big_endian(const ElementLayout& layout) {
  return layout.swapped_word != 0 || std::ranges::any_of(layout.fields, is_big_endian);
}

// Requires: `data` is a whole number of the words or records that `layout` has.
void swap_bytes(std::span<char> data, const ElementLayout& layout) {
  assert(layout.swapped_word == 0 || data.size() % layout.swapped_word == 0);
  for (size_t at = 0; layout.swapped_word != 0 && at < data.size(); at += layout.swapped_word)
    std::ranges::reverse(data.subspan(at, layout.swapped_word));
  for (size_t at = 0; !layout.fields.empty() && at < data.size();) {
    for (const ElementLayout& field : layout.fields) {
      swap_bytes(data.subspan(at, field.size), field);
      at += field.size;
    }
  }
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
  const ByteReader header_bytes = in.slice(start, header_size, ".npy header");
  const Header header(header_bytes);

  HostArray array;
  array.shape = header.shape();
  array.is_descriptor_utf8 = major == 3;
  array.data = content.share(content.bytes().subspan(start + header_size));
  const ElementLayout element = header.read_type(array);
  if (array.data.size() % element.size != 0 ||
      array.data.size() / element.size != element_count(array.shape)) {
    in.fail(start + header_size, "the shape {} does not fit the file's {} of data", to_string(array.shape),
            count_of(array.data.size(), "byte"));
  }
  if (is_big_endian(element)) {
    std::string swapped(array.data.text());
    swap_bytes(swapped, element);
    array.data = Blob::from_string(std::move(swapped));
  }
  if (header.is_fortran_order())
    array.data = Blob::from_string(to_c_order(array.data.text(), array.shape, element.size));
  return array;
}

bool is_npy_name(std::string_view path) {
  return to_lower(path).ends_with(".npy");
}

std::string npy_descriptor(std::optional<ScalarType> type) {
  const auto known = std::ranges::find(kTypes, type, &NamedType::second);
  return known != kTypes.end() ? fmt::format("'<{}'", known->first) : "'|u1'";
}

std::string npy_header(const HostArray& array) {
  constexpr size_t kAlignment = 64;
  std::string descriptor = array.descriptor;
  Shape shape = array.shape;
  if (descriptor.empty()) {
    descriptor = npy_descriptor(array.type);
    if (descriptor == npy_descriptor({})) shape = {array.data.size()};
  }
  std::string dict = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}", descriptor,
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // Version 2 allows a longer header, and version 3 has it in UTF-8.
  char version = dict.size() + kAlignment > UINT16_MAX ? 2 : 1;
  if (array.is_descriptor_utf8) version = 3;
  const size_t length_bytes = version == 1 ? 2 : 4;
  const size_t prefix = kMagic.size() + 2 + length_bytes;
  dict.resize(align_up(prefix + dict.size() + 1, kAlignment) - prefix - 1, ' ');
  dict += '\n';
  std::string header = std::string(kMagic) + version + '\0';
  for (size_t i = 0; i < length_bytes; ++i) header += static_cast<char>(dict.size() >> (8 * i));
  return header + dict;
}

}  // namespace kernspect
