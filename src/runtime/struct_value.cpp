#include "runtime/struct_value.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "runtime/check_argument.hpp"
#include "runtime/check_field.hpp"
#include "runtime/check_rules.hpp"

namespace kernspect {
namespace {

constexpr size_t kMostMissingNamed = 12;

bool is_aggregate(const Field* field) {
  return field != nullptr && (field->is_record() || field->is_sequence());
}

bool is_by_offset(const Argument& member) {
  return member.name.starts_with('+');
}

bool is_host_array(const Argument& value) {
  return value.kind == ArgumentKind::Buffer && (value.is_on_host || value.storage == Storage::Fresh);
}

// If a struct is one pointer and nothing else, returns that pointer. Such a struct takes what the pointer
// would.
std::optional<FieldSpot> wrapped_pointer(const FieldSpot& spot) {
  std::optional<FieldSpot> leaf = leaf_at(spot, spot.offset);
  const bool is_whole = leaf && leaf->field->kind == FieldKind::Pointer && leaf->size == spot.size;
  return is_whole ? leaf : std::nullopt;
}

class Layout {
 public:
  Layout(const Kernel& kernel, const Parameter& parameter, const FieldSpot& root, std::span<uint8_t> bytes,
         std::vector<InnerPointer>& pointers, Diagnostics& warnings)
      : kernel_(kernel),
        parameter_(parameter),
        root_(root),
        bytes_(bytes),
        pointers_(pointers),
        warnings_(warnings) {}

  void lay_out(const Argument& value) {
    // A value with no members is written once, so a large array needs no record of what has been given.
    if (value.kind != ArgumentKind::Struct) return put(root_, value);
    covered_.resize(bytes_.size());
    claimed_.resize(bytes_.size());
    put(root_, value);
    std::vector<std::string> missing;
    if (root_.field != nullptr) find_missing(root_, missing);
    if (missing.empty()) return;
    if (missing.size() > kMostMissingNamed) {
      missing.resize(kMostMissingNamed);
      missing.emplace_back("and more");
    }
    fail(root_, fmt::format("is missing {}", printable(join(missing, ", "))));
  }

 private:
  [[noreturn]] void fail(const FieldSpot& spot, const std::string& problem) const {
    refuse(kernel_, fmt::format("{} {}", label_of(parameter_for(parameter_, spot)), problem));
  }

  void put(const FieldSpot& spot, const Argument& value) {
    if (value.tensor_map) fail(spot, "cannot be a tensor map, which only a whole parameter can");
    if (spot.field != nullptr && spot.field->bits) return put_bits(spot, value);
    if (value.kind == ArgumentKind::Struct && (spot.field == nullptr || is_aggregate(spot.field)))
      return put_members(spot, value.members());
    if (value.kind == ArgumentKind::Raw && value.bytes.size() == spot.size)
      return underlay(spot, value.bytes);
    if (value.kind == ArgumentKind::Buffer || value.kind == ArgumentKind::Null) {
      const std::optional<FieldSpot> inner = is_aggregate(spot.field) ? wrapped_pointer(spot) : std::nullopt;
      if (inner) return put_leaf(*inner, value);
    }
    if (is_host_array(value) && takes_contents(spot, value)) return put_contents(spot, value);
    put_leaf(spot, value);
  }

  // Returns true if `array` is meant as the value of `spot`, and not as memory for it to point to. PTX
  // declares a pointer variable as a u64, so for one of those, only an array of one such number is the value.
  bool takes_contents(const FieldSpot& spot, const Argument& array) const {
    if (spot.field != nullptr) return parameter_for(parameter_, spot).is_pointer.is(false);
    if (spot.path != root_.path) return false;
    if (spot.size != kernel_.pointer_size || !parameter_.type || is_float(*parameter_.type)) return true;
    return array.size == spot.size &&
           same_but_for_sign(array.type.value_or(*parameter_.type), *parameter_.type);
  }

  void put_contents(const FieldSpot& spot, const Argument& array) {
    check_contents(kernel_, parameter_, spot, array);
    if (array.storage != Storage::Fresh)
      return underlay(spot, {reinterpret_cast<const uint8_t*>(array.address), spot.size});
    underlay(spot, array.bytes.empty() ? Bytes(std::vector<uint8_t>(spot.size)) : array.bytes);
  }

  void put_bits(const FieldSpot& spot, const Argument& value) {
    const unsigned __int128 bits = check_bit_field(kernel_, parameter_, spot, value);
    const uint32_t shift = spot.field->bits.value_or(BitRange{}).offset;
    std::vector<uint8_t> shifted(spot.size);
    for (uint32_t bit = 0; bit < 128 && (shift + bit) / 8 < spot.size; ++bit)
      shifted[(shift + bit) / 8] |= static_cast<uint8_t>((bits >> bit & 1) << (shift + bit) % 8);
    write(spot, shifted);
  }

  void put_leaf(const FieldSpot& spot, const Argument& value) {
    const Parameter field = parameter_for(parameter_, spot);
    Argument checked = value;
    const bool is_address = field.is_pointer.is(true) && checked.kind == ArgumentKind::Scalar &&
                            checked.type && !is_float(*checked.type) && size_of(*checked.type) == spot.size;
    if (!is_address) check_argument(kernel_, field, checked, warnings_);
    check_view(kernel_, field, checked);
    std::array<uint8_t, sizeof checked.integer> bytes = {};
    if (checked.kind == ArgumentKind::Scalar) std::memcpy(bytes.data(), &checked.integer, bytes.size());
    write(spot, Bytes(bytes).first(std::min<size_t>(spot.size, bytes.size())),
          checked.kind == ArgumentKind::Buffer);
    // A signed number is how a caller vouches for an address, so check_addresses must know of it.
    const bool is_vouched = checked.kind == ArgumentKind::Scalar && value.type == ScalarType::S64 &&
                            value.kind == ArgumentKind::Scalar && !field.is_pointer.is(false);
    if (checked.kind == ArgumentKind::Buffer || is_vouched)
      pointers_.push_back({parameter_.index, spot.offset, spot.path, spot.field, checked});
  }

  void put_members(const FieldSpot& spot, std::span<const Argument> members) {
    std::vector<const Argument*> by_position;
    std::vector<FieldSpot> named;
    for (const Argument& member : members) {
      if (is_by_offset(member)) {
        put_at_offset(spot, member);
      } else if (member.name.empty()) {
        by_position.push_back(&member);
      } else {
        put(named.emplace_back(find(spot, member.name)), member);
      }
    }
    if (!by_position.empty()) put_by_position(spot, by_position, named);
    if (members.empty() || std::ranges::any_of(members, is_by_offset))
      std::fill_n(covered_.begin() + (spot.offset - root_.offset), spot.size, 0xff);
  }

  [[noreturn]] void refuse_unknown_fields(const FieldSpot& spot) const {
    fail(
        spot,
        "has unknown fields; give each member by its byte offset, such as +8, or take the fields from source "
        "or a debug build with `kernspect sidecar --types`");
  }

  FieldSpot find(const FieldSpot& spot, std::string_view path) const {
    if (spot.field == nullptr) refuse_unknown_fields(spot);
    try {
      return follow_path(spot, path);
    } catch (const Error& error) {
      refuse(kernel_, error.diagnostic().message);
    }
  }

  // Gives `values` to the fields that have not been named, in order, as a kernel's own arguments are bound.
  void put_by_position(const FieldSpot& spot, std::span<const Argument* const> values,
                       std::span<const FieldSpot> named) {
    if (spot.field == nullptr) return put_end_to_end(spot, values);
    if (spot.field->is_sequence()) {
      if (values.size() + named.size() > spot.field->count ||
          (named.empty() && values.size() != spot.field->count))
        refuse_count(spot, spot.field->count, "element", values.size() + named.size());
      for (uint32_t i = 0; i < values.size(); ++i) put(spot_of_element(spot, i), *values[i]);
      return;
    }
    std::vector<FieldSpot> open = named_members(spot, true);
    const size_t field_count = open.size();
    if (named.empty() && values.size() != field_count && braces_each_base(spot, values)) {
      for (size_t i = 0; i < values.size(); ++i) put(spot_of_member(spot, spot.field->fields[i]), *values[i]);
      return;
    }
    std::erase_if(open, [named](const FieldSpot& field) {
      return std::ranges::any_of(
          named, [&field](const FieldSpot& given) { return is_within(given.path, field.path); });
    });
    if (values.size() > open.size())
      refuse_count(spot, field_count, "field", values.size() + field_count - open.size());
    for (size_t i = 0; i < values.size(); ++i) put(open[i], *values[i]);
  }

  [[noreturn]] void refuse_count(const FieldSpot& spot, size_t count, std::string_view noun,
                                 size_t given) const {
    fail(spot, fmt::format("has {}, but {} given", count_of(count, noun),
                           given == 1 ? "1 was" : fmt::format("{} were", given)));
  }

  // Returns true if the values have braces of their own for each base class or anonymous member, as C++
  // allows.
  static bool braces_each_base(const FieldSpot& record, std::span<const Argument* const> values) {
    return std::ranges::equal(record.field->fields, values, [](const Field& member, const Argument* value) {
      return !member.name.empty() || value->kind == ArgumentKind::Struct;
    });
  }

  // Returns the bytes that a value fills where no field says so, or 0 if that depends on the field's type.
  uint64_t size_of_value(const Argument& value) const {
    if (value.kind == ArgumentKind::Scalar && value.type) return size_of(*value.type);
    if (value.kind == ArgumentKind::Buffer || value.kind == ArgumentKind::Null) return kernel_.pointer_size;
    return value.kind == ArgumentKind::Raw ? value.bytes.size() : 0;
  }

  // Places values by position in a struct whose fields are unknown. That is allowed only if they fill every
  // byte, since then there is no room for padding, and their offsets are no guess.
  void put_end_to_end(const FieldSpot& spot, std::span<const Argument* const> values) {
    uint64_t total = 0;
    for (const Argument* value : values) {
      if (size_of_value(*value) == 0) refuse_unknown_fields(spot);
      total += size_of_value(*value);
    }
    if (total != spot.size) refuse_unknown_fields(spot);
    uint32_t offset = spot.offset;
    for (const Argument* value : values) {
      const auto size = static_cast<uint32_t>(size_of_value(*value));
      put(untyped_spot(offset, size), *value);
      offset += size;
    }
  }

  FieldSpot untyped_spot(uint32_t offset, uint32_t size) const {
    return {nullptr, offset, size, fmt::format("{}+{}", root_.path, offset - root_.offset)};
  }

  void put_at_offset(const FieldSpot& spot, const Argument& value) {
    const std::optional<uint64_t> distance = parse_unsigned(value.name.substr(1));
    if (!distance)
      fail(spot, fmt::format("has no member '{}'; an offset is decimal, as +8 is", printable(value.name)));
    const uint64_t size = size_of_value(value);
    if (*distance >= spot.size || size > spot.size - *distance) {
      fail(spot, fmt::format("has {}, so {} at {} does not fit", count_of(spot.size, "byte"), describe(value),
                             value.name));
    }
    const auto offset = static_cast<uint32_t>(spot.offset + *distance);
    if (value.kind == ArgumentKind::Struct) return put(aggregate_at(spot, offset), value);
    if (spot.field != nullptr && value.kind != ArgumentKind::Raw) {
      if (const std::optional<FieldSpot> leaf = plain_leaf_at(spot, offset)) return put_leaf(*leaf, value);
    }
    if (size != 0 || value.kind == ArgumentKind::Raw)
      return put(untyped_spot(offset, static_cast<uint32_t>(size)), value);
    refuse_untyped_number(untyped_spot(offset, 0), value);
  }

  [[noreturn]] void refuse_untyped_number(const FieldSpot& spot, const Argument& value) const {
    if (value.kind == ArgumentKind::Enumerator) fail(spot, "has an unknown type, so it takes no name");
    const bool is_real = value.kind == ArgumentKind::Real;
    const Cure cure{Cure::Kind::TypedScalar,
                    {is_real ? "f32" : "s32", is_real ? "f64" : "s64"},
                    is_real ? fmt::format("{}", value.real) : fmt::format("{}", value.integer)};
    refuse(kernel_,
           fmt::format("the type of {} is unknown, and its bytes depend on it; name the type, as in {}",
                       label_of(parameter_for(parameter_, spot)), cure.text()),
           cure);
  }

  // Returns the field that starts at `offset`, and refuses an offset in padding or within a field. It returns
  // nothing in a union or among bit-fields, where an offset does not say which field is meant.
  std::optional<FieldSpot> plain_leaf_at(const FieldSpot& spot, uint32_t offset) const {
    std::optional<FieldSpot> leaf = leaf_at(spot, offset);
    if (leaf && (leaf->is_in_union || leaf->field->bits || leaf->field->kind == FieldKind::Unsupported))
      return std::nullopt;
    if (leaf && leaf->offset == offset) return leaf;
    fail(spot, fmt::format("has no field at +{}, which is {}", offset - spot.offset,
                           leaf ? fmt::format("within '{}'", printable(leaf->path)) : "padding"));
  }

  // Returns the outermost struct or array that starts at `offset`, or else all the bytes from there on.
  FieldSpot aggregate_at(const FieldSpot& spot, uint32_t offset) const {
    if (spot.field != nullptr && spot.field->is_record()) {
      for (FieldSpot& member : named_members(spot)) {
        if (member.offset == offset && is_aggregate(member.field)) return std::move(member);
      }
    }
    return untyped_spot(offset, spot.offset + spot.size - offset);
  }

  bool has_buffer_in(const FieldSpot& spot) const {
    return std::ranges::any_of(pointers_, [&](const InnerPointer& pointer) {
      return pointer.parameter == parameter_.index && pointer.offset < spot.offset + spot.size &&
             spot.offset < pointer.offset + kernel_.pointer_size;
    });
  }

  // Writes a member, and refuses one that overlaps another. Several members of a union may be given if they
  // agree, as they do in a value that was read back.
  void write(const FieldSpot& spot, Bytes bytes, bool is_buffer = false) {
    for (uint32_t i = 0; i < bytes.size(); ++i) {
      const size_t at = spot.offset - root_.offset + i;
      const uint8_t mask = bits_in_byte(spot, i);
      const uint8_t taken = claimed_.empty() ? 0 : claimed_[at] & mask;
      if (taken != 0 &&
          (!spot.is_in_union || is_buffer || ((bytes_[at] ^ bytes[i]) & taken) != 0 || has_buffer_in(spot)))
        refuse_overlap(spot);
      bytes_[at] = static_cast<uint8_t>((bytes_[at] & ~mask) | (bytes[i] & mask));
      if (claimed_.empty()) continue;
      claimed_[at] |= mask;
      covered_[at] |= mask;
    }
  }

  // Writes bytes that later members may replace.
  void underlay(const FieldSpot& spot, Bytes bytes) {
    const size_t start = spot.offset - root_.offset;
    for (size_t i = 0; !claimed_.empty() && i < bytes.size(); ++i) {
      const uint8_t taken = claimed_[start + i];
      if (taken != 0 && (!spot.is_in_union || ((bytes_[start + i] ^ bytes[i]) & taken) != 0))
        refuse_overlap(spot);
      covered_[start + i] = 0xff;
    }
    std::ranges::copy(bytes, bytes_.subspan(start).begin());
  }

  [[noreturn]] void refuse_overlap(const FieldSpot& spot) const {
    fail(spot, spot.is_in_union ? "shares its bytes with another member of its union, which is given too"
                                : "is given twice, or overlaps another member");
  }

  bool is_untouched(const FieldSpot& spot) const {
    for (uint32_t i = 0; i < spot.size; ++i) {
      if ((covered_[spot.offset - root_.offset + i] & bits_in_byte(spot, i)) != 0) return false;
    }
    return true;
  }

  void find_missing(const FieldSpot& spot, std::vector<std::string>& missing) const {
    const Field& field = *spot.field;
    if (spot.size == 0 || (field.is_record() && field.fields.empty()) || missing.size() > kMostMissingNamed)
      return;
    const auto own = std::span(covered_).subspan(spot.offset - root_.offset, spot.size);
    if (std::ranges::count(own, 0xff) == std::ssize(own)) return;
    if (!is_aggregate(&field) && !is_untouched(spot)) return;
    std::vector<std::string> inner;
    if (field.kind == FieldKind::Union) inner = missing_of_union(spot);
    for (uint32_t i = 0; field.is_sequence() && i < field.count && inner.size() <= kMostMissingNamed; ++i)
      find_missing(spot_of_element(spot, i), inner);
    for (const Field& member :
         field.kind == FieldKind::Struct ? std::span(field.fields) : std::span<Field>()) {
      if (!member.name.empty() || member.is_record()) find_missing(spot_of_member(spot, member), inner);
    }
    // A part that is missing whole goes by its own name, if it has one.
    const bool has_name = !field.name.empty() || (spot.path.ends_with(']') && !field.is_base);
    const bool is_whole = !is_aggregate(&field) || (!inner.empty() && has_name && is_untouched(spot));
    if (is_whole && spot.path.size() > root_.path.size()) {
      missing.push_back(name_missing(spot));
    } else {
      std::ranges::move(inner, std::back_inserter(missing));
    }
  }

  std::string name_missing(const FieldSpot& spot) const {
    const std::string path = spot.path.substr(spot.path.find_first_not_of('.', root_.path.size()));
    if (find(root_, path).field == spot.field) return path;
    return fmt::format("the {} of a base class at +{}, which a namesake hides", path,
                       spot.offset - root_.offset);
  }

  // Any one member of a union is enough, so this returns what the most complete member lacks.
  std::vector<std::string> missing_of_union(const FieldSpot& spot) const {
    std::optional<std::vector<std::string>> fewest;
    for (const Field& member : spot.field->fields) {
      std::vector<std::string> missing;
      find_missing(spot_of_member(spot, member), missing);
      if (!fewest || missing.size() < fewest->size()) fewest = std::move(missing);
    }
    return fewest.value_or(std::vector<std::string>());
  }

  const Kernel& kernel_;
  const Parameter& parameter_;
  const FieldSpot& root_;
  std::span<uint8_t> bytes_;
  std::vector<InnerPointer>& pointers_;
  Diagnostics& warnings_;
  std::vector<uint8_t> covered_;  // the bits of bytes_ that have a value
  std::vector<uint8_t> claimed_;  // those of them that no later member may replace
};

}  // namespace

FieldSpot spot_of(const Parameter& parameter) {
  return {parameter.layout.get(), 0, parameter.size, name_of(parameter)};
}

bool needs_layout(const Parameter& parameter, const Argument& argument) {
  if (argument.kind == ArgumentKind::Struct)
    return !parameter.is_pointer.is(true) && (!parameter.type || is_aggregate(parameter.layout.get()));
  // An array for a struct of a tensor map's size may be meant as a map.
  const bool may_be_map = parameter.size == kTensorMapBytes || argument.tensor_map;
  return is_host_array(argument) && !may_be_map && is_aggregate(parameter.layout.get()) &&
         parameter.pointer_fields.empty() && !wrapped_pointer(spot_of(parameter));
}

void lay_out_value(const Kernel& kernel, const Parameter& parameter, const FieldSpot& spot,
                   const Argument& value, std::span<uint8_t> bytes, std::vector<InnerPointer>& pointers,
                   Diagnostics& warnings) {
  Layout(kernel, parameter, spot, bytes, pointers, warnings).lay_out(value);
}

}  // namespace kernspect
