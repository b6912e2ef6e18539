#include "model/field_changes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace kernspect {
namespace {

// A field, and where it starts within the root.
struct PlacedField {
  const Field* field = nullptr;
  uint32_t offset = 0;

  const Field* operator->() const { return field; }
  uint32_t first_bit() const { return field->bits ? field->bits->offset : 0; }
};

void list_named_members(const PlacedField& record, std::vector<PlacedField>& members) {
  for (const Field& member : record->fields) {
    const PlacedField placed{&member, record.offset + member.offset};
    if (!member.name.empty()) {
      members.push_back(placed);
    } else if (member.is_record()) {
      list_named_members(placed, members);
    }
  }
}

std::string describe_place(const PlacedField& placed) {
  return placed->bits ? fmt::format("{} (bit {})", placed.offset, placed.first_bit())
                      : std::to_string(placed.offset);
}

std::string describe_width(const Field& field) {
  return field.bits ? count_of(field.bits->size, "bit") : count_of(field.size, "byte");
}

// A typedef may have kept its name and changed its meaning, so a scalar goes by what it really is.
std::string describe_kind(const Field& field) {
  if (field.kind == FieldKind::Scalar && field.type) return std::string(to_string(*field.type));
  if (field.kind == FieldKind::Pointer && field.type) return fmt::format("{}*", to_string(*field.type));
  return field.cpp_type.empty() ? std::string(to_string(field.kind)) : field.cpp_type;
}

bool are_of_one_kind(const Field& a, const Field& b) {
  return a.kind == b.kind || (a.is_record() && b.is_record()) || (a.is_sequence() && b.is_sequence());
}

class FieldComparer {
 public:
  explicit FieldComparer(bool is_host_and_device) : is_host_and_device_(is_host_and_device) {}

  std::vector<FieldChange> take_changes() { return std::move(changes_); }

  void compare(const PlacedField& old, const PlacedField& now, const std::string& path) {
    const size_t breaking_before = breaking_;
    if (old->kind == FieldKind::Unsupported || now->kind == FieldKind::Unsupported) {
      if (!is_host_and_device_ && old->kind != now->kind) return retyped(*old.field, *now.field, path);
    } else if (!are_of_one_kind(*old.field, *now.field)) {
      return retyped(*old.field, *now.field, path);
    } else if (old->is_record()) {
      compare_members(old, now, path);
    } else if (old->is_sequence()) {
      compare_elements(old, now, path);
    } else if (old->kind == FieldKind::Pointer) {
      compare_targets(*old.field, *now.field, path);
    } else {
      compare_scalars(*old.field, *now.field, path);
    }
    // A size that follows from a change within is not worth a line of its own.
    const std::string old_width = describe_width(*old.field);
    const std::string new_width = describe_width(*now.field);
    if (breaking_ == breaking_before && old_width != new_width)
      differ("field_resized", path, "was resized from", "is", old_width, new_width);
  }

 private:
  void add(std::string_view kind, bool is_breaking, std::string message) {
    breaking_ += is_breaking ? 1 : 0;
    changes_.push_back({kind, is_breaking, std::move(message)});
  }

  // Adds a breaking difference. Between versions it reads "'p' <change> A to B", and between a host and a
  // device it reads "'p' <state> A on the host but B on the device".
  void differ(std::string_view kind, const std::string& path, std::string_view change, std::string_view state,
              const std::string& old, const std::string& now) {
    add(kind, true,
        is_host_and_device_
            ? fmt::format("'{}' {} {} on the host but {} on the device", path, state, old, now)
            : fmt::format("'{}' {} {} to {}", path, change, old, now));
  }

  void retyped(const Field& old, const Field& now, const std::string& path) {
    differ("field_retyped", path, "changed type from", "is", describe_kind(old), describe_kind(now));
  }

  bool have_other_types(const Field& old, const Field& now) const {
    if (!old.type || !now.type) return false;
    const bool counts_sign = !is_host_and_device_ && !old.is_signless && !now.is_signless;
    return counts_sign ? old.type != now.type : !same_but_for_sign(*old.type, *now.type);
  }

  void compare_scalars(const Field& old, const Field& now, const std::string& path) {
    if (have_other_types(old, now)) return retyped(old, now, path);
    // Compilers differ in whether they extend the sign of a value beyond its type.
    const uint64_t mask = old.size < sizeof(uint64_t) ? (uint64_t{1} << (8 * old.size)) - 1 : UINT64_MAX;
    std::map<std::string_view, int64_t> values;
    for (const Enumerator& each : now.enumerators) values.emplace(each.name, each.value);
    for (const Enumerator& each : old.enumerators) {
      const auto same = values.find(each.name);
      if (same == values.end() || (static_cast<uint64_t>(same->second ^ each.value) & mask) == 0) continue;
      return differ("field_retyped", path, fmt::format("changed the value of {} from", each.name),
                    fmt::format("takes {} as", each.name), std::to_string(each.value),
                    std::to_string(same->second));
    }
  }

  void compare_targets(const Field& old, const Field& now, const std::string& path) {
    if (old.fields.empty() || now.fields.empty()) {
      if (have_other_types(old, now)) retyped(old, now, path);
      return;
    }
    const Field& before = old.fields.front();
    const Field& after = now.fields.front();
    if (!are_of_one_kind(before, after) ||
        (before.kind == FieldKind::Scalar && have_other_types(before, after)))
      return retyped(old, now, path);
    compare({&before}, {&after}, path + "[]");
  }

  void compare_elements(const PlacedField& old, const PlacedField& now, const std::string& path) {
    if (old->count != now->count) {
      differ("field_resized", path, "was resized from", "has", count_of(old->count, "element"),
             std::to_string(now->count));
    }
    compare({&old->fields.front(), old.offset}, {&now->fields.front(), now.offset}, path + "[0]");
  }

  void compare_members(const PlacedField& old, const PlacedField& now, const std::string& path) {
    std::vector<PlacedField> before;
    std::vector<PlacedField> after;
    list_named_members(old, before);
    list_named_members(now, after);
    // A member may hide one of its base, so namesakes are paired in order.
    std::multimap<std::string_view, PlacedField> unpaired;
    for (const PlacedField& member : after) unpaired.emplace(member->name, member);
    std::vector<PlacedField> gone;
    for (const PlacedField& member : before) {
      const auto same = unpaired.lower_bound(member->name);
      if (same == unpaired.end() || same->first != member->name) {
        gone.push_back(member);
        continue;
      }
      const PlacedField successor = unpaired.extract(same).mapped();
      const std::string inner = member_path(path, *member.field);
      if (member.offset - old.offset != successor.offset - now.offset ||
          member.first_bit() != successor.first_bit()) {
        differ("field_moved", inner, "moved from offset", "is at offset", describe_place(member),
               describe_place(successor));
      }
      compare(member, successor, inner);
    }
    if (is_host_and_device_) return;
    std::multimap<uint64_t, PlacedField> arrivals;
    for (const auto& [name, member] : unpaired) arrivals.emplace(bit_within(now, member), member);
    report_unpaired(old, gone, arrivals, path);
  }

  static uint64_t bit_within(const PlacedField& record, const PlacedField& member) {
    return uint64_t{member.offset - record.offset} * 8 + member.first_bit();
  }

  // Reports the members that only one side has. If one has gone and another with its layout has arrived at
  // its place, that is a renaming, which breaks no compiled caller.
  void report_unpaired(const PlacedField& old, const std::vector<PlacedField>& gone,
                       std::multimap<uint64_t, PlacedField>& arrivals, const std::string& path) {
    for (const PlacedField& member : gone) {
      const std::string inner = member_path(path, *member.field);
      const uint64_t position = bit_within(old, member);
      const auto there = arrivals.lower_bound(position);
      if (there == arrivals.end() || there->first != position ||
          !have_same_layout(*member.field, *there->second.field)) {
        add("field_removed", true,
            fmt::format("'{}' was removed from offset {}", inner, describe_place(member)));
        continue;
      }
      const PlacedField successor = arrivals.extract(there).mapped();
      add("field_renamed", false, fmt::format("'{}' is now called {}", inner, successor->name));
      compare(member, successor, inner);
    }
    for (const auto& [position, member] : arrivals) {
      add("field_added", true,
          fmt::format("'{}' was added at offset {}", member_path(path, *member.field),
                      describe_place(member)));
    }
  }

  bool is_host_and_device_;
  std::vector<FieldChange> changes_;
  size_t breaking_ = 0;
};

}  // namespace

std::vector<FieldChange> compare_fields(const Field& old, const Field& now, const std::string& path) {
  FieldComparer comparer(false);
  comparer.compare({&old}, {&now}, path);
  return comparer.take_changes();
}

std::optional<std::string> find_disagreement(const Field& host, const Field& device,
                                             const std::string& path) {
  FieldComparer comparer(true);
  comparer.compare({&host}, {&device}, path);
  const std::vector<FieldChange> changes = comparer.take_changes();
  return changes.empty() ? std::nullopt : std::optional(changes.front().message);
}

}  // namespace kernspect
