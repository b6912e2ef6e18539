#include "runtime/check_argument.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kernspect {
namespace {

std::optional<ScalarType> integer_type_of_size(uint32_t size) {
  for (const ScalarType type : {ScalarType::U8, ScalarType::U16, ScalarType::U32, ScalarType::U64}) {
    if (size_of(type) == size) return type;
  }
  return std::nullopt;
}

class ArgumentChecker {
 public:
  ArgumentChecker(const Kernel& kernel, const Parameter& parameter, Argument& argument,
                  std::vector<std::string>& warnings)
      : kernel_(kernel), parameter_(parameter), argument_(argument), warnings_(warnings) {}

  void check() {
    const bool is_address = argument_.kind == ArgumentKind::Buffer || argument_.kind == ArgumentKind::Null;
    if (is_address) return check_address();
    if (parameter_.is_pointer.is(true)) mismatch("; pass a buffer, or null");
    if (argument_.kind == ArgumentKind::Raw) {
      if (argument_.bytes.size() != parameter_.size) mismatch();
    } else if (argument_.kind == ArgumentKind::Scalar) {
      check_typed_scalar();
    } else {
      parameter_.type ? convert(*parameter_.type, !parameter_.knows_sign()) : convert_untyped();
    }
    if (argument_.integer % parameter_.multiple_of != 0) {
      refuse(kernel_, fmt::format("{} must be a multiple of {}, but is {}", label_of(parameter_),
                                  parameter_.multiple_of, argument_.integer));
    }
  }

 private:
  std::string wanted() const {
    const std::string type = describe_type(parameter_);
    if (parameter_.is_pointer.is(true))
      return type == "pointer" ? "a pointer" : fmt::format("a pointer ({})", type);
    if (parameter_.type) return fmt::format("a scalar ({}, {})", type, count_of(parameter_.size, "byte"));
    return parameter_.cpp_type.empty() ? fmt::format("a value of {}", type)
                                       : fmt::format("a {} ({})", type, count_of(parameter_.size, "byte"));
  }

  [[noreturn]] void mismatch(std::string_view hint = "") const {
    refuse(kernel_, fmt::format("{} must be {}, but is {}{}", label_of(parameter_), wanted(),
                                describe(argument_), hint));
  }

  void convert(ScalarType type, bool either_sign) {
    if (argument_.kind == ArgumentKind::Real && !is_float(type)) mismatch();
    const std::optional<Argument> scalar = convert_number(argument_, type, either_sign);
    if (!scalar) {
      refuse(kernel_,
             fmt::format("{} is out of range: {} holds {}, not {}", label_of(parameter_),
                         describe_type(parameter_), describe_range(type, either_sign), describe(argument_)));
    }
    argument_ = *scalar;
  }

  void convert_untyped() {
    const std::optional<ScalarType> integer = integer_type_of_size(parameter_.size);
    if (!integer) mismatch("; pass its bytes, as hex:...");
    if (!parameter_.pointer_fields.empty()) mismatch("; it holds a pointer");
    const bool is_real = argument_.kind == ArgumentKind::Real;
    if (is_real && parameter_.size < 4)
      mismatch(parameter_.size == 2 ? "; say which kind of float it is, as f16:... or bf16:..." : "");
    const ScalarType real = parameter_.size == 4 ? ScalarType::F32 : ScalarType::F64;
    const bool is_negative = argument_.integer < 0;
    const std::string value =
        is_real ? fmt::format("{}", argument_.real) : fmt::format("{}", argument_.integer);
    convert(is_real ? real : *integer, true);
    const std::string type = is_real ? std::string(to_string(real))
                                     : fmt::format("{}{}", is_negative ? 's' : 'u', parameter_.size * 8);
    warnings_.push_back(fmt::format("the type of {} is unknown, so {} goes as {}; write {}:{} to say so",
                                    label_of(parameter_), value, is_real ? "a float" : "an integer", type,
                                    value));
  }

  void check_typed_scalar() {
    const ScalarType given = argument_.type.value_or(ScalarType::U8);
    if (size_of(given) != parameter_.size || (parameter_.type && !same_but_for_sign(*parameter_.type, given)))
      mismatch();
    if (parameter_.knows_sign() && !is_float(given)) convert(*parameter_.type, false);
  }

  void check_address() {
    // A struct that is one pointer and nothing else takes that pointer.
    const bool is_wrapper = parameter_.size == kernel_.pointer_size && !parameter_.pointer_fields.empty();
    if (parameter_.size != kernel_.pointer_size || (parameter_.is_pointer.is(false) && !is_wrapper))
      mismatch();
    if (argument_.kind == ArgumentKind::Null) return;
    if (parameter_.size < sizeof(uint64_t) && argument_.address > UINT32_MAX) {
      refuse(kernel_, fmt::format("{} is at {:#x}, which does not fit in the device's 32 bits",
                                  label_of(parameter_), argument_.address));
    }
    check_element_type();
    check_alignment();
    if (!argument_.is_read_only || !parameter_.direction || *parameter_.direction == Direction::Unknown)
      return;
    if (may_write(*parameter_.direction))
      refuse(kernel_, fmt::format("{} is read-only, but the kernel writes to it", label_of(parameter_)));
  }

  // What was only inferred is a warning.
  void object(Source source, std::string problem) {
    if (source != Source::Inferred) refuse(kernel_, problem);
    warnings_.push_back(std::move(problem));
  }

  void check_element_type() {
    const Fact<ScalarType>& wanted = parameter_.element_type;
    if (!wanted || !argument_.type || *wanted == *argument_.type) return;
    const bool is_inferred = wanted.source() == Source::Inferred;
    const bool differs_in_sign = same_but_for_sign(*wanted, *argument_.type);
    // NumPy has no bf16, so its bits travel as 16-bit integers.
    const bool carries_bits =
        *wanted == ScalarType::BF16 && same_but_for_sign(*argument_.type, ScalarType::U16);
    if (carries_bits || (differs_in_sign &&
                         (is_inferred || *wanted == ScalarType::Bool || *argument_.type == ScalarType::Bool)))
      return;
    object(wanted.source(),
           fmt::format("{} holds {}, but the kernel {} {}", label_of(parameter_), to_string(*argument_.type),
                       is_inferred ? "seems to use it as" : "takes", to_string(*wanted)));
  }

  void check_alignment() {
    const Fact<uint32_t>& wanted = parameter_.alignment;
    const uint64_t address = argument_.address + argument_.misalignment;
    if (wanted && address % *wanted != 0) {
      object(wanted.source(), fmt::format("{} must be aligned to {} bytes, but is {} past that",
                                          label_of(parameter_), *wanted, address % *wanted));
    }
  }

  const Kernel& kernel_;
  const Parameter& parameter_;
  Argument& argument_;
  std::vector<std::string>& warnings_;
};

void bind_named(const Kernel& kernel, const Argument& argument, std::vector<Argument>& bound) {
  const Parameter* parameter = find_parameter(kernel, argument.name);
  if (parameter == nullptr) {
    std::vector<std::string> names;
    names.reserve(kernel.parameters.size());
    for (const Parameter& each : kernel.parameters) names.push_back(name_of(each));
    refuse(kernel, fmt::format("there is no parameter '{}'{}", printable(argument.name),
                               did_you_mean(argument.name, names)));
  }
  if (parameter->is_hidden)
    refuse(kernel, fmt::format("{} is hidden, and is never passed by the caller", label_of(*parameter)));
  if (bound[parameter->index].kind != ArgumentKind::Missing)
    refuse(kernel, fmt::format("{} is given twice", label_of(*parameter)));
  bound[parameter->index] = argument;
}

}  // namespace

void refuse(const Kernel& kernel, const std::string& problem) {
  throw Error(ErrorCode::ParameterMismatch, {}, "{}\n  {}", problem, printable(signature_of(kernel)));
}

std::string label_of(const Parameter& parameter) {
  return fmt::format("argument {} ({})", parameter.index, printable(name_of(parameter)));
}

bool is_optional(const Parameter& parameter) {
  const bool is_count = parameter.semantic && parameter.semantic.source() == Source::Sidecar &&
                        *parameter.semantic == kElementCount;
  // Zeros are no stand-in for a buffer that the kernel reads, unless it is said to be an output.
  const bool accumulates = parameter.semantic && *parameter.semantic == "output_buffer";
  const bool is_output =
      !parameter.direction.is(Direction::In) && (accumulates || !parameter.direction.is(Direction::InOut));
  return is_count || (!parameter.shape_rule.empty() && is_output);
}

void bind_arguments(const Kernel& kernel, std::span<const Argument> given, std::vector<Argument>& bound) {
  bound.assign(kernel.parameters.size(), {});
  size_t positional = 0;
  for (const Argument& argument : given) {
    argument.name.empty() ? void(++positional) : bind_named(kernel, argument, bound);
  }
  size_t open = 0;
  size_t required = 0;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.is_hidden || bound[parameter.index].kind != ArgumentKind::Missing) continue;
    ++open;
    required += is_optional(parameter) ? 0 : 1;
  }
  if (positional > open) {
    refuse(kernel, fmt::format("'{}' takes {}, but {} given", printable(kernel.name),
                               count_of(open + given.size() - positional, "argument"),
                               given.size() == 1 ? "1 was" : fmt::format("{} were", given.size())));
  }

  // With just the required arguments, the optional parameters are passed over wherever they are.
  const bool skips_optional = positional == required;
  auto next = kernel.parameters.begin();
  for (const Argument& argument : given) {
    if (!argument.name.empty()) continue;
    while (next->is_hidden || bound[next->index].kind != ArgumentKind::Missing ||
           (skips_optional && is_optional(*next)))
      ++next;
    bound[next++->index] = argument;
  }
}

void check_argument(const Kernel& kernel, const Parameter& parameter, Argument& argument,
                    std::vector<std::string>& warnings) {
  ArgumentChecker(kernel, parameter, argument, warnings).check();
}

}  // namespace kernspect
