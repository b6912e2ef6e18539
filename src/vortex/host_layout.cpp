#include "vortex/host_layout.hpp"

#include <algorithm>

#include "model/cpp_name.hpp"
#include "model/debug_types.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

constexpr uint32_t kHostWord = 8;

// On RV32, a template's argument `int` or `unsigned int` may have been written as ptrdiff_t or size_t.
bool may_hide_word(std::string_view name) {
  const size_t open = name.find('<');
  if (open == std::string_view::npos) return false;
  for (const std::string_view end : {"int,", "int>", "int "}) {
    if (name.find(end, open) != std::string_view::npos) return true;
  }
  return false;
}

// Lays the members out by C's rules, packed or not. Returns whether each stayed where it was.
bool lay_out(Field& record, bool is_packed, uint32_t least_alignment) {
  const uint32_t old_size = record.size;
  bool stays = true;
  uint64_t end = 0;
  uint32_t alignment = least_alignment;
  for (Field& member : record.fields) {
    const uint32_t needed = is_packed ? 1 : member.alignment.most;
    const uint64_t offset = record.kind == FieldKind::Union ? 0 : align_up(end, needed);
    stays &= offset == member.offset && (is_packed || member.alignment.value().has_value());
    member.offset = static_cast<uint32_t>(offset);
    end = std::max(end, offset + member.size);
    alignment = std::max(alignment, needed);
  }
  record.size = static_cast<uint32_t>(align_up(end, alignment));
  record.alignment = Alignment::exactly(alignment);
  return stays && record.size == old_size && end <= INT32_MAX;
}

// Every way of declaring the record that explains the device's layout must put the members in the same
// places on the host. They may differ in the record's own size, which matters only within another type.
std::optional<Field> lay_out_for_host(const Field& device, const Field& widened, bool is_outermost) {
  std::optional<Field> agreed;
  for (const bool is_packed : {false, true}) {
    Field trial = device;
    const uint32_t asked = device.alignment.least;
    if (!lay_out(trial, is_packed, asked) || trial.alignment.most > device.alignment.most) continue;
    // Padding shows that it is not packed, though a packed record that asks for alignment could have the
    // same.
    if (is_packed && agreed && asked > 1) continue;
    Field host = widened;
    lay_out(host, is_packed, asked);
    if (agreed && (!is_outermost ||
                   !std::ranges::equal(host.fields, agreed->fields, {}, &Field::offset, &Field::offset)))
      return std::nullopt;
    if (!agreed) agreed = std::move(host);
  }
  return agreed;
}

std::optional<Field> widen(const Field& device, bool is_in_template, bool is_outermost) {
  Field host = device;
  if (device.kind == FieldKind::Pointer || device.is_word_sized) {
    if (device.is_word_sized && device.type)
      host.type = is_signed_integer(*device.type) ? ScalarType::S64 : ScalarType::U64;
    host.size = kHostWord;
    host.alignment = Alignment::exactly(kHostWord);
    return host;
  }
  if (is_in_template && (device.type == ScalarType::S32 || device.type == ScalarType::U32))
    return std::nullopt;
  for (Field& member : host.fields) {
    std::optional<Field> wide = widen(member, is_in_template || may_hide_word(device.cpp_type), false);
    if (!wide) return std::nullopt;
    member = std::move(*wide);
  }
  if (have_same_layout(host, device)) return host;
  if (device.kind == FieldKind::Array) {
    host.size = host.fields[0].size * host.count;
    host.alignment = host.fields[0].alignment;
    return host;
  }
  // Base classes and bit-fields have rules of their own, and a vector may be sized in bytes or in elements.
  const auto is_plain = [](const Field& member) { return !member.is_base && !member.bits; };
  if (!device.is_record() || !std::ranges::all_of(device.fields, is_plain)) return std::nullopt;
  return lay_out_for_host(device, host, is_outermost);
}

}  // namespace

std::optional<Field> derive_host_layout(const Kernel& kernel, const Parameter& parameter) {
  if (kernel.pointer_size == kHostWord) return *parameter.layout;
  const std::optional<CppName> cpp = demangle(kernel.name);
  return widen(*parameter.layout, cpp && may_hide_word(cpp->qualified), true);
}

}  // namespace kernspect
