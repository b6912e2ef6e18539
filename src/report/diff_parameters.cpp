#include <algorithm>

#include "base/text.hpp"
#include "model/field_changes.hpp"
#include "report/diff.hpp"

namespace kernspect {
namespace {

template <class T>
bool differ(const Fact<T>& a, const Fact<T>& b) {
  return a && b && *a != *b;
}

bool is_declared(const Fact<ScalarType>& type) {
  return type && type.source() != Source::Inferred;
}

bool is_retyped(const Parameter& old, const Parameter& now) {
  if (differ(old.is_pointer, now.is_pointer)) return true;
  if (old.knows_sign() && now.knows_sign()) return *old.type != *now.type;
  if (old.type && now.type) return !same_but_for_sign(*old.type, *now.type);
  if (is_declared(old.element_type) && is_declared(now.element_type))
    return *old.element_type != *now.element_type;
  if (old.element_type && now.element_type) return !same_but_for_sign(*old.element_type, *now.element_type);
  // A float cannot be taken for a pointer.
  const auto is_real = [](const Parameter& parameter) { return parameter.type && is_float(*parameter.type); };
  if ((is_real(old) && now.is_pointer.is(true)) || (is_real(now) && old.is_pointer.is(true))) return true;
  // Fields say more than a type's name does.
  return !(old.layout && now.layout) && !old.is_pointer.is(true) && !old.cpp_type.empty() &&
         !now.cpp_type.empty() && old.cpp_type != now.cpp_type;
}

bool are_alike(const Parameter& old, const Parameter& now) {
  return old.size == now.size && !is_retyped(old, now);
}

std::string label(const Parameter& parameter) {
  return parameter.name ? fmt::format("parameter {} ({})", parameter.index, *parameter.name)
                        : fmt::format("parameter {}", parameter.index);
}

class ParameterComparer {
 public:
  ParameterComparer(const Kernel& old, const Kernel& now)
      : old_(old.parameters),
        now_(now.parameters),
        have_one_layout_(old.layout_target == now.layout_target),
        successors_(old_.size()) {}

  std::vector<Change> compare() {
    pair_by_name();
    if (old_.size() == now_.size()) {
      pair_swaps();
    } else {
      pair_ends();
    }
    pair_rest();
    for (const Parameter& old : old_) {
      if (successors_[old.index] == nullptr)
        add("parameter_removed", !old.is_hidden, old, fmt::format("({}) was removed", describe_type(old)));
    }
    for (const Parameter& now : now_) {
      if (!is_taken(now))
        add("parameter_added", !now.is_hidden, now, fmt::format("({}) was added", describe_type(now)));
    }
    for (const Parameter& old : old_) {
      if (successors_[old.index] != nullptr) compare(old, *successors_[old.index]);
    }
    return std::move(changes_);
  }

 private:
  bool is_taken(const Parameter& now) const { return std::ranges::count(successors_, &now) > 0; }

  void pair(const Parameter& old, const Parameter& now) {
    if (successors_[old.index] == nullptr && !is_taken(now)) successors_[old.index] = &now;
  }

  void pair_by_name() {
    for (const Parameter& old : old_) {
      const auto same = std::ranges::find_if(
          now_, [&old](const Parameter& now) { return old.name && now.name.is(*old.name); });
      if (same != now_.end()) pair(old, *same);
    }
  }

  // Without names, a parameter has moved if each that changed is like another that changed.
  void pair_swaps() {
    std::vector<const Parameter*> arrivals;
    for (const Parameter& now : now_) {
      if (!are_alike(old_[now.index], now)) arrivals.push_back(&now);
    }
    std::vector<std::pair<const Parameter*, const Parameter*>> moves;
    for (const Parameter& old : old_) {
      if (are_alike(old, now_[old.index])) continue;
      const auto like =
          std::ranges::find_if(arrivals, [&old](const Parameter* now) { return are_alike(old, *now); });
      if (like == arrivals.end()) return;
      moves.emplace_back(&old, *like);
      arrivals.erase(like);
    }
    for (const auto& [old, now] : moves) pair(*old, *now);
  }

  void pair_ends() {
    const size_t shorter = std::min(old_.size(), now_.size());
    size_t front = 0;
    for (; front < shorter && are_alike(old_[front], now_[front]); ++front) pair(old_[front], now_[front]);
    for (size_t back = 1;
         front + back <= shorter && are_alike(old_[old_.size() - back], now_[now_.size() - back]); ++back) {
      pair(old_[old_.size() - back], now_[now_.size() - back]);
    }
  }

  void pair_rest() {
    for (size_t i = 0; i < std::min(old_.size(), now_.size()); ++i) pair(old_[i], now_[i]);
  }

  void add(std::string_view kind, bool is_breaking, const Parameter& parameter, const std::string& what) {
    changes_.push_back({kind, is_breaking, fmt::format("{} {}", label(parameter), what), parameter.index});
  }

  void compare(const Parameter& old, const Parameter& now) {
    if (old.is_hidden && now.is_hidden && old.name.source() == Source::Binary)
      return;  // the runtime places these
    // An offset that follows from another change is not worth a line of its own.
    const bool is_first = std::ranges::none_of(changes_, &Change::is_breaking);
    if (old.index != now.index) {
      add("parameter_moved", true, old,
          fmt::format("({}) moved to position {}", describe_type(old), now.index));
    } else if (is_first && old.size == now.size && have_one_layout_ && old.offset && now.offset &&
               old.offset != now.offset) {
      add("parameter_moved", true, old, fmt::format("moved from offset {} to {}", *old.offset, *now.offset));
    }
    if (old.size != now.size) {
      add("parameter_resized", true, old,
          fmt::format("was resized from {} to {}", old.size, count_of(now.size, "byte")));
      if (old.layout && now.layout && old.layout->is_record() && now.layout->is_record())
        compare_trees(old, now);
      return;
    }
    if (is_retyped(old, now))
      return add("parameter_retyped", true, old,
                 fmt::format("changed type from {} to {}", describe_type(old), describe_type(now)));
    if (old.layout && now.layout && compare_trees(old, now)) return;
    // Callers may pass it by a name that a sidecar gave.
    if (differ(old.name, now.name))
      add("parameter_renamed", old.name.source() == Source::Sidecar, old,
          fmt::format("is now called {}", *now.name));
    if (old.direction && now.direction) compare_directions(old, "", *old.direction, *now.direction);
    for (const PointerField& field : old.pointer_fields) {
      const auto same = std::ranges::find(now.pointer_fields, field.offset, &PointerField::offset);
      if (same != now.pointer_fields.end())
        compare_directions(old, fmt::format(" at byte {}", field.offset), field.direction, same->direction);
    }
    if (old.alignment && now.alignment && *now.alignment > *old.alignment) {
      add("alignment_changed", now.alignment.source() != Source::Inferred, old,
          fmt::format("needs alignment {}, up from {}", *now.alignment, *old.alignment));
    }
    if (old.multiple_of % now.multiple_of != 0)
      add("alignment_changed", true, old, fmt::format("must now be a multiple of {}", now.multiple_of));
  }

  // Returns whether any change is breaking.
  bool compare_trees(const Parameter& old, const Parameter& now) {
    bool is_breaking = false;
    for (FieldChange& change : compare_fields(*old.layout, *now.layout, name_of(old))) {
      is_breaking |= change.is_breaking;
      const bool is_said =
          old.size != now.size && change.message.starts_with(fmt::format("'{}' ", name_of(old)));
      if (!is_said)
        changes_.push_back({change.kind, change.is_breaking, std::move(change.message), old.index});
    }
    return is_breaking;
  }

  void compare_directions(const Parameter& parameter, const std::string& place, Direction old,
                          Direction now) {
    if (old == now || old == Direction::Unknown || now == Direction::Unknown) return;
    const bool does_more = (may_write(now) && !may_write(old)) || (may_read(now) && !may_read(old));
    const bool stops_writing = may_write(old) && !may_write(now);
    add("direction_changed", does_more || stops_writing, parameter,
        fmt::format("changed direction{} from {} to {}", place, to_string(old), to_string(now)));
  }

  const std::vector<Parameter>& old_;
  const std::vector<Parameter>& now_;
  bool have_one_layout_;
  std::vector<const Parameter*> successors_;
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> compare_parameters(const Kernel& old, const Kernel& now) {
  if (old.has_signature && now.has_signature) return ParameterComparer(old, now).compare();
  return {{"parameters_unknown", false, "its parameters are unknown, so they were not compared"}};
}

}  // namespace kernspect
