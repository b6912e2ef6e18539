#include "ptx/analysis/memory_model.hpp"

#include <algorithm>

namespace kernspect::ptx {
namespace {

FrameMemory::Offset offset_of(const Value& address) {
  const bool is_exact =
      address.number.is_exact() && address.number.bits <= UINT32_MAX && address.doubtful == 0;
  return is_exact ? FrameMemory::Offset(address.number.bits) : std::nullopt;
}

}  // namespace

MemoryModel::MemoryModel(const Kernel& kernel, Evidence& evidence)
    : kernel_(kernel), evidence_(evidence), origins_(evidence.origins), foreign_(origins_.only({})) {}

bool MemoryModel::has_escaped(Origin box) const {
  return std::ranges::binary_search(origins_.members(evidence_.escaped), box);
}

Value MemoryModel::load_parameter(uint32_t index, FrameMemory::Offset offset, uint32_t size) {
  const Parameter& parameter = kernel_.parameters[index];
  const uint32_t word = kernel_.pointer_size;
  Value value;
  if (parameter.size >= word) {
    const auto slot_at = [&](uint64_t byte) {
      return origins_.only({Origin::Kind::Slot, index, static_cast<uint32_t>(byte / word * word)});
    };
    value = Value::based_on(offset ? slot_at(*offset) : origins_.only({Origin::Kind::AnySlot, index}),
                            parameter.is_pointer.is(true));
    // A wide or packed load spans two words.
    if (offset && *offset % word + size > word) {
      evidence_.add(value.bases, slot_at(*offset + size - 1));
      value.doubtful = value.bases;
    }
    if (size < word) value = as_partial(value);
  }
  if (offset == 0 && size == parameter.size && !parameter.is_pointer.is(true)) value.copy_of = index + 1;
  return value;
}

Value MemoryModel::load(const FrameMemory& frame, const Value& address, uint32_t size) {
  Value result = Value::unset();
  for (const Origin& base : origins_.members(address.bases)) {
    if (base.kind == Origin::Kind::ParameterBox) {
      widen(origins_, result, load_parameter(base.owner, offset_of(address), size));
    } else if (base.kind == Origin::Kind::FrameBox) {
      widen(origins_, result, frame.load(origins_, base, offset_of(address), size).value_or(foreign(size)));
    }
    if (!base.is_box() || (base.kind == Origin::Kind::FrameBox && has_escaped(base)))
      widen(origins_, result, foreign(size));
  }
  if (!address.is_address || origins_.overlap(address.bases, address.subtracted))
    escape_boxes({.bases = address.influences});
  return result.is_set ? result : foreign(size);
}

void MemoryModel::store(FrameMemory& frame, const Value& address, uint32_t size, const Value& value,
                        bool is_sure) {
  const std::span<const Origin> bases = origins_.members(address.bases);
  bool stays_in_frame = !bases.empty();
  for (const Origin& base : bases) {
    if (base.kind != Origin::Kind::FrameBox) {
      stays_in_frame = false;
      continue;
    }
    frame.store(origins_, base, offset_of(address), size, value,
                is_sure && bases.size() == 1 && address.is_address);
    evidence_.add(contents_[base], value.bases);
  }
  if (!stays_in_frame || !address.is_address) escape(value, size);
}

void MemoryModel::copy(FrameMemory& frame, Origin from, Origin to) {
  frame.copy(from, to);
  evidence_.add(contents_[to], frame.load(origins_, to, std::nullopt, 1).value_or(Value{}).bases);
}

void MemoryModel::escape(const Value& value, uint32_t size) {
  evidence_.escape(value);
  // A pointer that has been scaled could be scaled back, so it escapes too. The two pointers of a difference
  // cannot be recovered from it.
  if (size >= kernel_.pointer_size && value.subtracted == 0)
    evidence_.add(evidence_.escaped, value.influences);
}

void MemoryModel::escape_boxes(const Value& address) {
  for (const Origin& base : origins_.members(address.bases)) {
    if (base.is_box()) evidence_.add(evidence_.escaped, origins_.only(base));
  }
}

void MemoryModel::finish() {
  for (OriginSet before = 0; before != evidence_.escaped;) {
    before = evidence_.escaped;
    for (const auto& [box, contents] : contents_) {
      if (has_escaped(box)) evidence_.escape({.bases = contents});
    }
  }
}

}  // namespace kernspect::ptx
