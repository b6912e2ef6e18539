#include "runtime/check_rules.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/strided_view.hpp"
#include "runtime/check_argument.hpp"

namespace kernspect {
namespace {

// Compares two lists of strides for one shape. The stride of an axis with one element is never used, so it
// may differ.
bool have_same_strides(std::span<const uint64_t> shape, std::span<const uint64_t> a,
                       std::span<const uint64_t> b) {
  if (std::ranges::count(shape, 0) != 0) return true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

bool is_contiguous(const Argument& argument) {
  return argument.strides.empty() ||
         have_same_strides(argument.shape, argument.strides, contiguous_strides(argument.shape));
}

// Returns the shape that the array itself has, if that has as many axes as the stride rule.
std::optional<Shape> stated_shape(const Parameter& parameter, const Argument& argument,
                                  const RuleValues& values) {
  const bool is_flat = argument.shape.empty() && argument.storage != Storage::Fresh;
  std::optional<Shape> shape = is_flat ? std::nullopt : values.shape(parameter);
  return shape && shape->size() == parameter.stride_rule.size() ? shape : std::nullopt;
}

// Returns the shape that the parameter's shape rule gives, if that has as many axes as the stride rule.
std::optional<Shape> ruled_shape(const Kernel& kernel, const Parameter& parameter, const RuleValues& values) {
  if (parameter.shape_rule.empty()) return std::nullopt;
  std::optional<Shape> shape = evaluate_for(label_of(parameter), parameter.shape_rule, kernel, values);
  return shape && shape->size() == parameter.stride_rule.size() ? shape : std::nullopt;
}

Shape strides_of(const Argument& argument, const Shape& shape) {
  return is_contiguous(argument) ? contiguous_strides(shape)
                                 : Shape(argument.strides.begin(), argument.strides.end());
}

// Remembers what a rule has looked at, for a message.
class NotedValues : public RuleValues {
 public:
  explicit NotedValues(const RuleValues& values) : values_(values) {}

  std::optional<int64_t> integer(const Parameter& parameter) const override {
    const std::optional<int64_t> value = values_.integer(parameter);
    if (value) note(fmt::format("{} is {}", name_of(parameter), *value));
    return value;
  }

  std::optional<Shape> shape(const Parameter& parameter) const override {
    return noted(name_of(parameter), values_.shape(parameter));
  }

  std::optional<Shape> first_input_shape() const override {
    return noted("the first input", values_.first_input_shape());
  }

  std::optional<Dim3> block() const override { return values_.block(); }

  std::string in_words() const { return notes_.empty() ? "that is not so" : join(notes_, " and "); }

 private:
  std::optional<Shape> noted(std::string_view owner, std::optional<Shape> shape) const {
    if (shape) note(fmt::format("{} has the shape {}", owner, to_string(*shape)));
    return shape;
  }

  void note(std::string text) const {
    if (std::ranges::count(notes_, text) == 0) notes_.push_back(std::move(text));
  }

  const RuleValues& values_;
  mutable std::vector<std::string> notes_;
};

}  // namespace

std::optional<Shape> evaluate_for(std::string_view owner, const std::string& rule, const Kernel& kernel,
                                  const RuleValues& values) {
  try {
    return evaluate_rule(rule, kernel, values);
  } catch (const Error& error) {
    refuse(kernel, fmt::format("for {}, {}", owner, error.diagnostic().message));
  }
}

void check_view(const Kernel& kernel, const Parameter& parameter, const Argument& argument) {
  if (argument.kind != ArgumentKind::Buffer || argument.tensor_map || is_contiguous(argument)) return;
  const auto fail = [&](std::string_view problem) {
    refuse(kernel, fmt::format("{} is a strided view{}", label_of(parameter), problem));
  };
  if (parameter.stride_rule.empty()) {
    return fail(
        ", but the kernel is not known to take its strides; pass a contiguous copy, or give its "
        "\"stride_rule\" in a sidecar");
  }
  if (!argument.type) return fail(", so it needs a type of element");
  const uint64_t span = span_of_view(argument.shape, argument.strides, size_of(*argument.type));
  if (span == UINT64_MAX || span > argument.size) return fail(" that reaches beyond its memory");
  if (parameter.takes_any_strides()) return;
  if (parameter.element_type && size_of(*parameter.element_type) != size_of(*argument.type))
    return fail(fmt::format(", so its elements must be as large as the kernel's {}",
                            to_string(*parameter.element_type)));
  if (argument.shape.size() != parameter.stride_rule.size()) {
    fail(fmt::format(" of the shape {}, but the kernel takes {}",
                     to_string(Shape(argument.shape.begin(), argument.shape.end())),
                     count_of(parameter.stride_rule.size(), "stride")));
  }
}

void fill_strides(const Kernel& kernel, const RuleValues& values, LaunchPlan& plan) {
  for (const Parameter& parameter : kernel.parameters) {
    const Argument& array = plan.arguments[parameter.index];
    if (array.kind != ArgumentKind::Buffer || parameter.takes_any_strides()) continue;
    for (size_t axis = 0; axis < parameter.stride_rule.size(); ++axis) {
      const Parameter* stride = parameter_that_is(parameter.stride_rule[axis], kernel);
      if (stride == nullptr || plan.arguments[stride->index].kind != ArgumentKind::Missing) continue;
      std::optional<Shape> shape = stated_shape(parameter, array, values);
      if (!shape) shape = ruled_shape(kernel, parameter, values);
      if (!shape) continue;
      plan.arguments[stride->index] = Argument::of_integer(strides_of(array, *shape)[axis]);
      check_argument(kernel, *stride, plan.arguments[stride->index], plan.warnings);
    }
  }
}

void check_strides(const Kernel& kernel, const Parameter& parameter, const Argument& argument,
                   std::optional<uint64_t> held, const RuleValues& values) {
  if (argument.kind != ArgumentKind::Buffer || parameter.stride_rule.empty() || parameter.takes_any_strides())
    return;
  const std::string label = label_of(parameter);
  const std::optional<Shape> used = evaluate_for(label, join(parameter.stride_rule, ", "), kernel, values);
  if (!used && is_contiguous(argument)) return;
  if (!used)
    refuse(kernel, fmt::format("the stride rule of {} needs a shape or a value that is not known", label));
  const std::optional<Shape> wanted = ruled_shape(kernel, parameter, values);
  const std::optional<Shape> shape = stated_shape(parameter, argument, values);
  if (!shape) {
    // Memory with no such shape may be laid out as the caller likes, as long as there is enough of it.
    if (!wanted || !held || *held >= span_of_view(*wanted, *used, 1)) return;
    refuse(kernel, fmt::format("{} has {}, but the shape {} with the strides {} needs {}", label,
                               count_of(*held, "element"), to_string(*wanted), to_string(*used),
                               span_of_view(*wanted, *used, 1)));
  }
  if (const Shape own = strides_of(argument, *shape); !have_same_strides(*shape, own, *used)) {
    refuse(kernel, fmt::format("{} has the strides {}, but the kernel would use [{}], which is {}", label,
                               to_string(own), join(parameter.stride_rule, ", "), to_string(*used)));
  }
  if (wanted && !std::ranges::equal(*shape, *wanted, std::greater_equal())) {
    refuse(kernel, fmt::format("{} has the shape {}, but its rule \"{}\" needs {}", label, to_string(*shape),
                               parameter.shape_rule, to_string(*wanted)));
  }
}

void check_conditions(const Kernel& kernel, const RuleValues& values) {
  for (const std::string& condition : kernel.launch_conditions) {
    const std::optional<Shape> result = evaluate_for("a condition", condition, kernel, values);
    if (!result) {
      refuse(kernel, fmt::format("'{}' requires {}, which needs a shape or a value that is not known; pass "
                                 "arrays with their shapes",
                                 printable(kernel.name), printable(condition)));
    }
    if (element_count(*result) == 0) {
      const NotedValues noted(values);
      evaluate_rule(condition, kernel, noted);
      refuse(kernel, fmt::format("'{}' requires {}, but {}", printable(kernel.name), printable(condition),
                                 printable(noted.in_words())));
    }
  }
}

}  // namespace kernspect
