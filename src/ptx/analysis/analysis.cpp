// Draws verdicts from the evidence that follow_values gathers.
#include "ptx/analysis/analysis.hpp"

#include <algorithm>

#include "ptx/analysis/element_types.hpp"
#include "ptx/analysis/follow.hpp"
#include "ptx/analysis/switches.hpp"

namespace kernspect::ptx {
namespace {

// All that was seen of one pointer-sized word of a parameter.
struct Usage {
  bool is_read = false;
  bool is_written = false;
  bool may_be_read = false;  // by an access that could as well be through another pointer
  bool may_be_written = false;
  bool has_escaped = false;
  bool is_pointer = false;      // it was the sure base of a global address
  bool may_be_pointer = false;  // it was one of several candidates, or escaped whole
  bool is_number = false;
  bool is_inspected = false;
  bool is_compared = false;
  bool has_other_index = false;  // some access depends on more, or less, than the global x index

  bool is_shared_base = false;  // it was the sure base of a shared or local address

  std::optional<Type> element;
  ElementProof element_proof = ElementProof::None;  // the strongest of any access
  std::set<uint32_t> untyped_widths;                // the widths of the accesses that show no type
  uint32_t smallest_access = UINT32_MAX;
  uint32_t alignment = 0;

  Direction direction() const {
    const bool is_in_doubt = has_escaped || (may_be_read && !is_read) || (may_be_written && !is_written);
    return is_in_doubt ? Direction::Unknown : direction_of(is_read, is_written);
  }

  // Returns how far the element type is proved. One access proves nothing of the whole buffer if others,
  // which we may not even see, treat it differently.
  ElementProof proof() const {
    const auto is_other_width = [this](uint32_t width) {
      return width != bytes_of(element.value_or(Type::None));
    };
    const bool is_in_doubt =
        has_escaped || may_be_read || may_be_written || std::ranges::any_of(untyped_widths, is_other_width);
    return is_in_doubt ? ElementProof::None : element_proof;
  }
};

class Verdicts {
 public:
  explicit Verdicts(const Evidence& evidence) : origins_(evidence.origins) {
    for (const auto& [place, use] : evidence.uses) find_pointers(use);
    for (const auto& [place, use] : evidence.uses) attribute_access(use);
    mark(evidence.escaped, &Usage::has_escaped);
    mark(evidence.escaped_whole, &Usage::may_be_pointer);
    mark(evidence.numbers, &Usage::is_number);
    mark(evidence.inspected, &Usage::is_inspected);
    mark(evidence.compared, &Usage::is_compared);
  }

  // Returns the usage of one word. That includes what may have happened to it at a computed offset, or
  // through the address of the parameter itself.
  Usage of_slot(uint32_t parameter, uint32_t offset) const {
    Usage usage = find({Origin::Kind::Slot, parameter, offset});
    const Usage indexed = find({Origin::Kind::AnySlot, parameter});
    const bool box_has_escaped = find({Origin::Kind::ParameterBox, parameter}).has_escaped;
    usage.may_be_read |= indexed.is_read || indexed.may_be_read;
    usage.may_be_written |= indexed.is_written || indexed.may_be_written;
    usage.is_compared |= indexed.is_compared;
    usage.has_escaped |= indexed.has_escaped || box_has_escaped;
    usage.may_be_pointer |= indexed.may_be_pointer || box_has_escaped;
    return usage;
  }

  // Returns the offsets of the words of `parameter` that are surely pointers.
  std::vector<uint32_t> pointer_slots(uint32_t parameter) const {
    std::vector<uint32_t> offsets;
    for (const auto& [origin, usage] : usages_) {
      if (origin.kind == Origin::Kind::Slot && origin.owner == parameter && usage.is_pointer)
        offsets.push_back(origin.place);
    }
    return offsets;
  }

 private:
  Usage find(Origin origin) const {
    const auto found = usages_.find(origin);
    return found == usages_.end() ? Usage{} : found->second;
  }

  void mark(OriginSet set, bool Usage::* flag) {
    for (const Origin& origin : origins_.members(set)) usages_[origin].*flag = true;
  }

  static void mark_access(Usage& usage, Role role, bool is_sure) {
    const bool reads = role == Role::Load || role == Role::Modify;
    const bool writes = role == Role::Store || role == Role::Modify;
    if (is_sure) {
      usage.is_read |= reads;
      usage.is_written |= writes;
    } else {
      usage.may_be_read |= reads;
      usage.may_be_written |= writes;
    }
  }

  bool is_doubtful(const Value& address, const Origin& base) const {
    return std::ranges::binary_search(origins_.members(address.doubtful), base);
  }

  // Marks a read or a write on each word that the address may be based on. If the address is a sum of
  // several, and just one of them is known to be a pointer, the access is surely through that one.
  void attribute_access(const AddressUse& use) {
    const Value& address = use.address;
    const auto is_pointer = [this](const Origin& origin) {
      return origin.kind != Origin::Kind::Foreign && find(origin).is_pointer;
    };
    const bool has_one_pointer = std::ranges::count_if(origins_.members(address.doubtful), is_pointer) == 1;
    // In `q + (p - q)` the base cancels out, and what looks like an offset is the real base.
    const bool may_cancel = origins_.overlap(address.bases, address.subtracted) &&
                            std::ranges::any_of(origins_.members(address.influences), is_pointer);
    for (const Origin& base : origins_.members(address.bases)) {
      const bool is_sure = !is_doubtful(address, base) || (has_one_pointer && is_pointer(base));
      mark_access(usages_[base], use.role, is_sure && !may_cancel);
    }
    if (address.is_address && !origins_.overlap(address.bases, address.subtracted)) return;
    for (const Origin& influence : origins_.members(address.influences))
      mark_access(usages_[influence], use.role, false);
  }

  void find_pointers(const AddressUse& use) {
    const Value& address = use.address;
    if (use.is_shared_or_local && is_access(use.role)) {
      for (const Origin& base : origins_.members(address.bases))
        usages_[base].is_shared_base |= !is_doubtful(address, base);
    }
    if (!use.may_be_global) return;
    mark(address.bases != 0 ? address.bases : address.influences, &Usage::may_be_pointer);
    if (address.is_partial) return;
    for (const Origin& base : origins_.members(address.bases)) {
      if (is_doubtful(address, base)) continue;
      usages_[base].is_pointer = true;
      if (is_access(use.role)) add_access(use, usages_[base]);
    }
  }

  static void add_access(const AddressUse& use, Usage& usage) {
    const Type type = use.element.type;
    if (type == Type::None) {
      usage.untyped_widths.insert(use.element.width);
    } else {
      usage.element = usage.element ? agree(*usage.element, type) : type;
      usage.element_proof = std::max(usage.element_proof, use.element.proof);
    }
    usage.has_other_index |= use.address.axes != kGlobalX;
    if (use.size == 0) return;
    usage.smallest_access = std::min(usage.smallest_access, use.size);
    // The base needs only the alignment that the offset preserves.
    const uint32_t preserved = 1U << std::min(use.address.number.trailing_zeros(), 31U);
    usage.alignment = std::max(usage.alignment, std::min(use.size, preserved));
  }

  const Origins& origins_;
  std::map<Origin, Usage> usages_;
};

PointerField describe_pointer(const Usage& usage, uint32_t offset) {
  PointerField field{.offset = offset, .direction = usage.direction()};
  const Type element = usage.element.value_or(Type::None);
  if (bytes_of(element) <= usage.smallest_access) field.element_type = scalar_type_of(element);
  const uint32_t alignment =
      usage.is_inspected ? std::min(usage.alignment, usage.smallest_access) : usage.alignment;
  if (alignment != 0) field.alignment = alignment;
  if (field.element_type) field.element_proof = usage.proof();
  field.is_compared = usage.is_compared || usage.is_inspected || usage.has_escaped;
  return field;
}

void judge_word(const Usage& usage, Parameter& parameter) {
  if (usage.is_pointer && parameter.is_pointer.is(false)) {
    parameter.is_pointer = {};  // an integer by its type and an address by its use, so either may be passed
  } else if (usage.is_pointer) {
    parameter.is_pointer.fill_from({true, Source::Inferred});
  } else if (usage.is_number && !usage.may_be_pointer) {
    parameter.is_pointer.fill_from({false, Source::Inferred});
  }
  if (usage.is_shared_base && !usage.is_pointer && !usage.may_be_pointer)
    parameter.is_shared_offset.fill_from({true, Source::Inferred});
  if (parameter.is_pointer.is(false)) return;

  const PointerField facts = describe_pointer(usage, 0);
  const bool is_settled =
      usage.is_pointer || parameter.is_pointer.is(true) || facts.direction == Direction::Unused;
  parameter.direction = {is_settled ? facts.direction : Direction::Unknown, Source::Inferred};
  parameter.is_elementwise = usage.alignment != 0 && !usage.has_other_index;
  if (parameter.is_pointer.is(true)) parameter.type = {};
  if (facts.element_type && parameter.cpp_type.empty()) {
    parameter.element_type.fill_from({*facts.element_type, Source::Inferred});
    parameter.element_proof = usage.proof();
  }
  if (facts.alignment) parameter.alignment.fill_from({*facts.alignment, Source::Inferred});
}

void judge_parameter(const Verdicts& verdicts, const Variable& declared, uint32_t pointer_size,
                     Parameter& parameter) {
  const bool is_aggregate = (declared.is_array || declared.vector_size > 1) && !parameter.is_pointer.is(true);
  if (!is_aggregate && (parameter.size == pointer_size || parameter.is_pointer.is(true))) {
    if (parameter.size == pointer_size) judge_word(verdicts.of_slot(parameter.index, 0), parameter);
    if (parameter.is_pointer.is(true)) parameter.direction.fill_from({Direction::Unknown, Source::Inferred});
    return;
  }
  // PTX spells a __grid_constant__ pointer and a struct of one pointer alike. Either has a direction.
  if (parameter.size == pointer_size && !parameter.is_pointer) {
    const Usage usage = verdicts.of_slot(parameter.index, 0);
    const bool is_settled = usage.is_pointer || usage.direction() == Direction::Unused;
    parameter.direction = {is_settled ? usage.direction() : Direction::Unknown, Source::Inferred};
  }
  for (const uint32_t offset : verdicts.pointer_slots(parameter.index)) {
    if (offset + pointer_size > parameter.size) continue;
    parameter.pointer_fields.push_back(describe_pointer(verdicts.of_slot(parameter.index, offset), offset));
  }
}

// Guesses that a parameter counts elements if it is the only one that a thread's index is compared with, as
// `n` is in `if (i < n)`.
void find_element_count(const Evidence& evidence, Kernel& kernel) {
  if (evidence.x_bounds.size() != 1 || evidence.has_other_bounds) return;
  Parameter& bound = kernel.parameters[*evidence.x_bounds.begin()];
  if (bound.is_pointer.is(false) && bound.ptx_type.find('[') == std::string::npos) {
    bound.semantic.fill_from({std::string(kElementCount), Source::Inferred});
  }
}

}  // namespace

void analyze_kernel(Bodies& bodies, uint32_t function, Kernel& kernel) {
  const std::optional<Evidence> evidence =
      bodies.get(function).is_valid ? follow_values(bodies, function, kernel) : std::nullopt;
  if (!evidence) {
    for (Parameter& parameter : kernel.parameters) {
      if (parameter.is_pointer.is(true)) parameter.direction = {Direction::Unknown, Source::Inferred};
    }
    return;
  }
  const Verdicts verdicts(*evidence);
  const std::vector<Variable>& declared = bodies.module().functions[function].parameters;
  for (Parameter& parameter : kernel.parameters)
    judge_parameter(verdicts, declared[parameter.index], kernel.pointer_size, parameter);
  find_element_count(*evidence, kernel);
  find_sure_accesses(bodies.get(function), *evidence, kernel);
}

}  // namespace kernspect::ptx
