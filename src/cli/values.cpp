#include "cli/values.hpp"

#include <algorithm>
#include <charconv>
#include <functional>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/braces.hpp"
#include "cli/random_values.hpp"

namespace kernspect::cli {
namespace {

// A value with no members, while it is being read.
struct Value {
  Argument argument = {};
  HostArray array = {};  // of a Buffer, with no data if it is zeroed; or the data of Raw bytes
  bool is_zeroed = false;
  std::function<std::string()> hint;  // ends the message about a word that means nothing
};

[[noreturn]] void reject(std::string_view text, std::string_view problem) {
  throw Error(ErrorCode::InvalidArgument, {}, "in the argument '{}': {}", text, problem);
}

std::optional<int> digit_value(char c, int radix) {
  const size_t value = std::string_view("0123456789abcdef", radix).find(static_cast<char>(std::tolower(c)));
  return value == std::string_view::npos ? std::nullopt : std::optional(static_cast<int>(value));
}

[[noreturn]] void reject_range(std::string_view text, std::string_view holder) {
  throw Error(ErrorCode::ParameterMismatch, {}, "{} is out of range for {}", text, holder);
}

std::optional<Argument> parse_integer(std::string_view text) {
  std::string_view digits = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const int radix = digits.starts_with("0x") || digits.starts_with("0X") ? 16 : 10;
  if (radix == 16) digits.remove_prefix(2);
  if (digits.empty() ||
      !std::ranges::all_of(digits, [radix](char c) { return digit_value(c, radix).has_value(); }))
    return std::nullopt;
  __int128 value = 0;
  for (const char c : digits) {
    if (__builtin_mul_overflow(value, radix, &value) ||
        __builtin_add_overflow(value, digit_value(c, radix).value_or(0), &value)) {
      reject_range(text, "every integer type");
    }
  }
  return Argument::of_integer(text.starts_with('-') ? -value : value);
}

std::optional<Argument> parse_number(std::string_view text) {
  if (text == "true" || text == "false") return Argument::of_integer(text == "true" ? 1 : 0);
  if (std::optional<Argument> integer = parse_integer(text)) return integer;
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || text.empty()) return std::nullopt;
  if (error != std::errc()) reject_range(text, "every floating-point type");
  return Argument::of_real(value);
}

Argument parse_typed_scalar(std::string_view text, ScalarType type, std::string_view digits) {
  const std::optional<Argument> number = parse_number(digits);
  if (!number) reject(text, fmt::format("'{}' is not a number", digits));
  if (number->kind == ArgumentKind::Real && !is_float(type))
    reject(text, fmt::format("{} needs a whole number", to_string(type)));
  const std::optional<Argument> scalar = convert_number(*number, type, false);
  if (!scalar)
    reject_range(digits, fmt::format("{}, which holds {}", to_string(type), describe_range(type, false)));
  return *scalar;
}

void parse_hex(std::string_view text, std::string_view digits, Value& value) {
  if (digits.size() % 2 != 0) reject(text, "each byte needs two hexadecimal digits");
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    const std::optional<int> high = digit_value(digits[i], 16);
    const std::optional<int> low = digit_value(digits[i + 1], 16);
    if (!high || !low) reject(text, fmt::format("'{}' is not hexadecimal", digits.substr(i, 2)));
    bytes += static_cast<char>(*high * 16 + *low);
  }
  value.argument.kind = ArgumentKind::Raw;
  value.array.data = Blob::from_string(std::move(bytes));
}

void parse_zeroed(std::string_view text, ScalarType type, std::string_view extents, Value& value) {
  for (const std::string_view part : split(extents, ',')) {
    const std::optional<uint64_t> extent = parse_unsigned(trim(part));
    if (!extent) reject(text, "expected a shape such as f32[64,16]");
    value.array.shape.push_back(*extent);
  }
  value.array.type = type;
  value.is_zeroed = true;
  value.argument = {.kind = ArgumentKind::Buffer, .type = type, .storage = Storage::Fresh};
  if (__builtin_mul_overflow(element_count(value.array.shape), size_of(type), &value.argument.size))
    reject(text, "no buffer can be that large");
}

void load_buffer(const std::string& path, Value& value) {
  value.array = read_array(path);
  value.argument = {.kind = ArgumentKind::Buffer,
                    .type = value.array.type,
                    .other = value.array.other,
                    .storage = Storage::Fresh,
                    .size = value.array.data.size()};
}

TensorBox parse_box(std::string_view text, std::string_view options) {
  constexpr std::string_view kSwizzle = "swizzle";
  const std::vector<std::string_view> words = split(options, ',');
  const std::vector<std::string_view> sides = split(words.front(), 'x');
  TensorBox box;
  const auto number = [](std::string_view digits) {
    return static_cast<uint32_t>(std::min<uint64_t>(parse_unsigned(digits).value_or(0), UINT32_MAX));
  };
  for (size_t axis = 0; axis < std::min(sides.size(), box.sides.size()); ++axis)
    box.sides[axis] = number(sides[axis]);
  if (box.shape().size() != sides.size())
    reject(text, "expected a box of one to five sides, as in map:64x64:a.npy");
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (word == "nan") {
      box.fills_with_nan = true;
    } else if (word.starts_with(kSwizzle) && number(word.substr(kSwizzle.size())) != 0) {
      box.swizzle = number(word.substr(kSwizzle.size()));
    } else if (const std::optional<TensorElement> element = parse_tensor_element(word)) {
      box.element = element;
    } else {
      reject(text, fmt::format("'{}' is not nan, a swizzle such as swizzle128, or a type of element", word));
    }
  }
  return box;
}

void parse_unnamed(const std::string& text, Value& value);

// Parses `map:BOX[,OPTION...]:ARRAY`.
void parse_tensor_map(const std::string& text, Value& value) {
  const size_t start = text.find(':') + 1;
  const size_t end = text.find(':', start);
  if (end == std::string::npos) reject(text, "expected a box and an array, as in map:64x64,swizzle128:a.npy");
  const TensorBox box = parse_box(text, std::string_view(text).substr(start, end - start));
  if (text.compare(end + 1, start, text, 0, start) != 0) parse_unnamed(text.substr(end + 1), value);
  if (value.argument.kind != ArgumentKind::Buffer)
    reject(text, "a tensor map needs an array, such as a.npy or f16[64,64]");
  value.argument.tensor_map = box;
}

void parse_unnamed(const std::string& text, Value& value) {
  if (text.starts_with("map:") && !file_exists(text)) return parse_tensor_map(text, value);
  if (text.starts_with('@')) return load_buffer(text.substr(1), value);
  if (text.starts_with("hex:")) return parse_hex(text, std::string_view(text).substr(4), value);
  const size_t mark = text.find_first_of(":[");
  const std::optional<ScalarType> type =
      mark == std::string::npos ? std::nullopt : parse_scalar_type(text.substr(0, mark));
  if (type && text[mark] == '[' && text.ends_with(']'))
    return parse_zeroed(text, *type, text.substr(mark + 1, text.size() - mark - 2), value);
  if (type && text[mark] == ':') {
    value.argument = parse_typed_scalar(text, *type, text.substr(mark + 1));
  } else if (text == "null") {
    value.argument.kind = ArgumentKind::Null;
  } else if (const std::optional<Argument> number = parse_number(text)) {
    value.argument = *number;
  } else if (file_exists(text) ||
             (mark == std::string::npos && text.find_first_of("./") != std::string::npos)) {
    load_buffer(text, value);
  } else {
    reject(text, "this is no number, no typed value such as f32:2.5 or f32[64], and no file" + value.hint());
  }
}

void list_words(const Braced& value, std::vector<std::string>& words) {
  words.push_back(value.text.substr(value.text.starts_with('@') && !value.is_quoted ? 1 : 0));
  for (const Braced& member : value.members) list_words(member, words);
}

}  // namespace

void Values::learn_enumerators(const Field* type) {
  if (type == nullptr || type->kind == FieldKind::Pointer) return;
  for (const Enumerator& enumerator : type->enumerators) enumerators_.insert(enumerator.name);
  for (const Field& member : type->fields) learn_enumerators(&member);
}

Argument Values::read_named(const std::string& text) {
  const size_t equals = text.find('=');
  const bool is_named =
      equals != std::string::npos && equals > 0 && text.find_first_of("/@{") > equals && !file_exists(text);
  Argument argument = read(is_named ? text.substr(equals + 1) : text);
  if (is_named) argument.name = names_.emplace_back(text.substr(0, equals));
  return argument;
}

Argument Values::read(const std::string& text) {
  return is_braced(text) ? read_member(parse_braces(text)) : read_word(text, false);
}

Argument Values::read_member(const Braced& member) {
  Argument argument{.kind = ArgumentKind::Struct};
  if (member.is_list) {
    std::vector<Argument>& members = members_.emplace_back();
    for (const Braced& inner : member.members) members.push_back(read_member(inner));
    argument.first_member = members.data();
    argument.member_count = members.size();
  } else {
    argument = read_word(member.text, member.is_quoted);
  }
  if (!member.name.empty()) argument.name = names_.emplace_back(member.name);
  return argument;
}

Argument Values::read_word(const std::string& text, bool is_file) {
  constexpr std::string_view kRandom = ":random";
  const size_t scope = text.rfind("::");
  if (!is_file && enumerators_.contains(scope == text.npos ? text : text.substr(scope + 2)))
    return {.kind = ArgumentKind::Enumerator, .bytes = as_bytes(names_.emplace_back(text))};
  const bool is_random = !is_file && text.ends_with(kRandom) && !text.starts_with('@') && !file_exists(text);
  Value value{.hint = [&] { return did_you_mean(text, {enumerators_.begin(), enumerators_.end()}); }};
  parse_unnamed(is_file ? "@" + text : text.substr(0, text.size() - (is_random ? kRandom.size() : 0)), value);
  Argument& argument = value.argument;
  if (is_random) {
    if (!value.is_zeroed) reject(text, "only a new buffer can be random, as in f32[1000]:random");
    value.array.data =
        random_values(argument.type.value_or(ScalarType::U8), argument.size, seed_, random_buffers_++);
  }
  argument.position = static_cast<uint32_t>(arrays_.size());
  const HostArray& array = arrays_.emplace_back(std::move(value.array));
  argument.bytes = array.data.bytes();
  // The shape of records or complex numbers is not in the kernel's elements.
  if (array.type) argument.shape = array.shape;
  return argument;
}

HostArray read_array(const std::string& path) {
  const Blob content = read_file(path);
  if (to_lower(path).ends_with(".npz") && !is_npy(content))
    throw Error(ErrorCode::InvalidFormat, {path},
                "this is a zip of several arrays; unzip it, or use numpy.save");
  return is_npy(content) || is_npy_name(path) ? parse_npy(content, path) : HostArray{.data = content};
}

std::vector<std::string> files_in_value(const std::string& text) {
  const std::string value = is_braced(text) ? text : text.substr(text.find('=') + 1);
  std::vector<std::string> files = {text};
  list_words(is_braced(value) ? parse_braces(value) : Braced{.text = value}, files);
  return files;
}

Assignment split_assignment(const std::string& text, std::string_view form) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size() || text.find('{') < equals)
    throw Error(ErrorCode::InvalidArgument, {}, "{}, but got '{}'", form, text);
  return {std::string(trim(std::string_view(text).substr(0, equals))), text.substr(equals + 1)};
}

}  // namespace kernspect::cli
