#include "exec/state/argument_names.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"

namespace kernspect::exec {
namespace {

// Lists the words of the arguments that may be addresses. These are the aligned ones, and the known pointers
// of packed structs, which may be at any offset.
std::vector<ArgumentWord> words_of(const Launch& launch) {
  std::vector<ArgumentWord> words;
  for (const Parameter& parameter : launch.kernel.parameters) {
    const auto add = [&](uint32_t at) {
      if (at + sizeof(uint64_t) > parameter.size) return;
      ArgumentWord& word = words.emplace_back(ArgumentWord{parameter, at});
      std::memcpy(&word.value, &launch.arguments.bytes[word.offset()], sizeof word.value);
    };
    for (uint32_t at = 0; at < parameter.size; at += sizeof(uint64_t)) add(at);
    for (const PointerField& field : parameter.pointer_fields) {
      if (field.offset % sizeof(uint64_t) != 0) add(field.offset);
    }
  }
  return words;
}

std::optional<FieldSpot> field_of(const ArgumentWord& word) {
  const Parameter& parameter = word.parameter;
  if (!parameter.layout) return std::nullopt;
  std::optional<FieldSpot> leaf =
      leaf_at({parameter.layout.get(), 0, parameter.size, name_of(parameter)}, word.at);
  return leaf && leaf->offset == word.at && leaf->size == sizeof word.value ? leaf : std::nullopt;
}

std::string name_word(const ArgumentWord& word) {
  if (const std::optional<FieldSpot> field = field_of(word)) return fmt::format("`{}`", field->path);
  const std::string name = fmt::format("`{}`", name_of(word.parameter));
  return word.parameter.size == sizeof word.value
             ? name
             : fmt::format("the pointer at byte {} of {}", word.at, name);
}

std::span<const HeldBuffer> held_by_variables(const Launch& launch) {
  if (!launch.arguments.in_variables) return {};
  return *launch.arguments.in_variables;
}

std::string name_index(const std::string& path, uint64_t start, uint32_t element_size, uint64_t address) {
  const auto distance = static_cast<int64_t>(address - start);
  const int64_t size = element_size;
  return fmt::format("`{}[{}]`", path, distance / size - (distance % size < 0 ? 1 : 0));
}

}  // namespace

bool ArgumentWord::is_in_struct() const {
  if (parameter.layout) return parameter.layout->is_record() || parameter.layout->is_sequence();
  return parameter.size != sizeof value || !parameter.pointer_fields.empty();
}

bool ArgumentWord::is_pointer() const {
  if (parameter.is_pointer.is(true)) return !parameter.direction.is(Direction::Unused);
  const auto field = std::ranges::find(parameter.pointer_fields, at, &PointerField::offset);
  return field != parameter.pointer_fields.end() && field->direction != Direction::Unused;
}

std::optional<bool> ArgumentWord::is_behind(const Launch& launch, uint32_t origin) const {
  const auto& [roots, has_wide_offset] = launch.program.origins[origin];
  if (roots.empty()) return std::nullopt;
  return std::ranges::count(roots, kParameterWindow + offset()) != 0;
}

std::string name_words(const Launch& launch, const std::function<bool(const ArgumentWord&)>& matches) {
  std::vector<std::string> names;
  for (const ArgumentWord& word : words_of(launch)) {
    if (matches(word)) names.push_back(name_word(word));
  }
  return join(names, " or ");
}

std::string name_allocation(const Launch& launch, const Extent& extent) {
  if (!extent.name.empty()) return fmt::format("the variable `{}`", extent.name);
  std::string names = name_words(launch, [&](const ArgumentWord& word) {
    const auto passed = std::ranges::find(launch.arguments.buffers, word.offset(), &PassedBuffer::offset);
    if (passed == launch.arguments.buffers.end())
      return word.value == extent.start || extent.holds(word.value, 1);
    return word.value == extent.start && passed->size == extent.size &&
           (extent.kind != Extent::Kind::Borrowed || passed->is_read_only || !extent.is_read_only);
  });
  if (!names.empty()) return names;
  names = name_words(launch, [&](const ArgumentWord& word) { return extent.holds(word.value, 1); });
  if (!names.empty() && extent.kind == Extent::Kind::Buffer) return "the buffer behind " + names;
  for (const HeldBuffer& held : held_by_variables(launch)) {
    if (held.address == extent.start && held.size == extent.size) return fmt::format("`{}`", held.name);
    if (extent.holds(held.address, 1)) return fmt::format("the buffer behind `{}`", held.name);
  }
  return extent.kind == Extent::Kind::Heap ? "a block from malloc" : "a buffer that is no argument";
}

std::string name_element(const Launch& launch, const Extent& buffer, uint64_t address, uint32_t origin) {
  const auto points_in = [&buffer](uint64_t pointer) {
    return pointer == buffer.start || buffer.holds(pointer, 1);
  };
  std::vector<std::string> names;
  bool is_from_argument = false;
  for (const ArgumentWord& word : words_of(launch)) {
    if (!points_in(word.value) || word.is_behind(launch, origin) == false) continue;
    is_from_argument = true;
    const std::optional<FieldSpot> field = word.is_in_struct() ? field_of(word) : std::nullopt;
    // With another candidate that has no such name, a list of the rest would mislead.
    if (!field || pointee_size(*field->field) == 0) return "";
    names.push_back(name_index(field->path, word.value, pointee_size(*field->field), address));
  }
  for (const HeldBuffer& held : held_by_variables(launch)) {
    if (!is_from_argument && held.element_size != 0 && points_in(held.address))
      names.push_back(name_index(held.name, held.address, held.element_size, address));
  }
  return join(names, " or ");
}

}  // namespace kernspect::exec
