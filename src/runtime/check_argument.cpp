#include "runtime/check_argument.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "runtime/check_elements.hpp"
#include "runtime/check_field.hpp"
#include "runtime/check_tensor_map.hpp"
#include "runtime/struct_value.hpp"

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
  ArgumentChecker(const Kernel& kernel, const Parameter& parameter, Argument& argument, Diagnostics& warnings)
      : kernel_(kernel), parameter_(parameter), argument_(argument), warnings_(warnings) {}

  void check() {
    const bool is_address = argument_.kind == ArgumentKind::Buffer || argument_.kind == ArgumentKind::Null;
    const bool takes_offset =
        parameter_.is_shared_offset && parameter_.is_shared_offset.source() != Source::Inferred;
    if (parameter_.is_shared_offset && (takes_offset ? is_address : argument_.kind == ArgumentKind::Buffer))
      refuse_shared();
    if (is_address) return check_address();
    if (parameter_.is_pointer.is(true) && !parameter_.is_shared_offset) mismatch("; pass a buffer, or null");
    if (argument_.kind == ArgumentKind::Struct || argument_.kind == ArgumentKind::Enumerator) mismatch();
    if (argument_.kind == ArgumentKind::Raw) {
      if (argument_.bytes.size() != parameter_.size) mismatch();
    } else if (argument_.kind == ArgumentKind::Scalar) {
      check_typed_scalar();
    } else if (parameter_.type) {
      convert(*parameter_.type, !parameter_.knows_sign());
    } else {
      convert_untyped();
    }
    check_multiple();
  }

 private:
  void check_multiple() const {
    const std::optional<ScalarType> integer = integer_type_of_size(parameter_.size);
    const bool is_raw = argument_.kind == ArgumentKind::Raw && integer;
    const __int128 value = is_raw
                               ? read_bits(argument_.bytes.data(), parameter_.type.value().value_or(*integer))
                               : argument_.integer;
    if (value % parameter_.multiple_of != 0) {
      refuse(kernel_, fmt::format("{} must be a multiple of {}, but is {}", label_of(parameter_),
                                  parameter_.multiple_of, value));
    }
  }

  std::string wanted() const {
    const std::string type = describe_type(parameter_);
    if (parameter_.is_pointer.is(true))
      return type == "pointer" ? "a pointer" : fmt::format("a pointer ({})", type);
    if (parameter_.type) return fmt::format("a scalar ({}, {})", type, count_of(parameter_.size, "byte"));
    return parameter_.cpp_type.empty() ? fmt::format("a value of {}", type)
                                       : fmt::format("a {} ({})", type, count_of(parameter_.size, "byte"));
  }

  [[noreturn]] void mismatch(std::string_view hint = "", std::optional<Cure> cure = {}) const {
    refuse(
        kernel_,
        fmt::format("{} must be {}, but is {}{}", label_of(parameter_), wanted(), describe(argument_), hint),
        std::move(cure));
  }

  // Refuses an address for a pointer into shared memory. Such a pointer is an offset of 32 bits, so the
  // kernel would never reach the buffer.
  [[noreturn]] void refuse_shared() const {
    const Cure cure = Cure::setting("shared");
    refuse(
        kernel_,
        fmt::format(
            "{} points into shared or local memory, so it cannot be {}; pass its offset there as a number, "
            "and reserve the bytes with {}",
            label_of(parameter_), describe(argument_), cure.text()),
        cure);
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

  // Takes a number for a parameter whose type is unknown. The bits of the integer 2 are 2.8e-45 as a float,
  // so guessing could give garbage. A number passes only if it is zero, which is the same in every type, or
  // if a sidecar implies that the parameter is an integer.
  void convert_untyped() {
    const std::optional<ScalarType> integer = integer_type_of_size(parameter_.size);
    const Cure raw{Cure::Kind::RawValue};
    if (parameter_.layout && (parameter_.layout->is_record() || parameter_.layout->is_sequence()) &&
        (!integer || argument_.kind == ArgumentKind::Real || argument_.integer != 0))
      mismatch("; give its members, or pass " + raw.text(), raw);
    if (!integer) mismatch("; pass " + raw.text(), raw);
    if (!parameter_.pointer_fields.empty()) mismatch("; it holds a pointer");
    const bool is_real = argument_.kind == ArgumentKind::Real;
    if (is_real ? argument_.real == 0 && !std::signbit(argument_.real) : argument_.integer == 0) {
      argument_.kind = ArgumentKind::Integer;
      return convert(*integer, true);
    }
    const bool counts = parameter_.supplies_count || parameter_.is_from_array || parameter_.multiple_of > 1 ||
                        parameter_.is_shared_offset;
    if (counts) return convert(*integer, true);
    const Cure cure = ways_to_type();
    refuse(kernel_,
           fmt::format("the type of {} is unknown, and its bytes depend on it; pass {}, or give its \"type\" "
                       "in a sidecar",
                       label_of(parameter_), cure.text()),
           cure);
  }

  // Returns the typed scalars of the parameter's size that the caller may have meant.
  Cure ways_to_type() const {
    const bool is_real = argument_.kind == ArgumentKind::Real;
    Cure cure{Cure::Kind::TypedScalar,
              {},
              is_real ? fmt::format("{}", argument_.real) : fmt::format("{}", argument_.integer)};
    using enum ScalarType;
    for (const ScalarType type : {F64, F32, F16, BF16, E4M3, E5M2}) {
      if (size_of(type) == parameter_.size && (is_real || parameter_.size > 1))
        cure.names.emplace_back(to_string(type));
    }
    if (!is_real)
      cure.names.push_back(fmt::format("{}{}", argument_.integer < 0 ? 's' : 'u', parameter_.size * 8));
    return cure;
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
    if (parameter_.size == kTensorMapBytes && argument_.kind == ArgumentKind::Buffer)
      mismatch("; if that is a tensor map, pass one, or give its \"tensor_map\" in a sidecar");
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

  void check_element_type() {
    const ElementFit fit = fit_of_elements(parameter_, argument_);
    if (fit == ElementFit::Fits) return;
    const std::string holds =
        fmt::format("{} holds {}", label_of(parameter_),
                    argument_.type ? to_string(*argument_.type) : to_string(*argument_.other));
    const std::string_view wanted = to_string(*parameter_.element_type);
    if (parameter_.element_type.source() != Source::Inferred)
      refuse(kernel_, fmt::format("{}, but the kernel takes {}; convert it to {}", holds, wanted, wanted));
    if (fit == ElementFit::Doubtful)
      return warn(warnings_, fmt::format("{}, but the kernel seems to use it as {}", holds, wanted));
    refuse(
        kernel_,
        fmt::format("{}, but the kernel uses it only as {}; convert it to {}, or if this is meant, pass it "
                    "as untyped bytes (u8) or give its \"element_type\" in a sidecar",
                    holds, wanted, wanted));
  }

  void check_alignment() {
    const Fact<uint32_t>& wanted = parameter_.alignment;
    const uint64_t address = argument_.address;
    if (!wanted || address % *wanted == 0) return;
    std::string problem = fmt::format("{} must be aligned to {} bytes, but is {} past that",
                                      label_of(parameter_), *wanted, address % *wanted);
    // The access that the alignment was inferred from may never run.
    if (wanted.source() != Source::Inferred) refuse(kernel_, problem);
    warn(warnings_, std::move(problem));
  }

  const Kernel& kernel_;
  const Parameter& parameter_;
  Argument& argument_;
  Diagnostics& warnings_;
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

void refuse(const Kernel& kernel, const std::string& problem, std::optional<Cure> cure) {
  const std::string signature = kernel.name.empty() ? "" : "\n  " + printable(signature_of(kernel));
  const Error error(ErrorCode::ParameterMismatch, {}, "{}{}", problem, signature);
  throw cure ? error.with(std::move(*cure)) : error;
}

void warn(Diagnostics& warnings, std::string problem, std::optional<Cure> cure) {
  warnings.push_back({.severity = Severity::Warning,
                      .code = ErrorCode::ParameterMismatch,
                      .message = std::move(problem),
                      .cure = cure ? std::make_shared<const Cure>(std::move(*cure)) : nullptr});
}

std::string label_of(const Parameter& parameter) {
  if (parameter.index == kVariableIndex)
    return fmt::format("the variable '{}'", printable(name_of(parameter)));
  return fmt::format("argument {} ({})", parameter.index, printable(name_of(parameter)));
}

bool is_optional(const Parameter& parameter) {
  // Zeros are no stand-in for a buffer that the kernel reads, unless it is said to be an output.
  const bool accumulates = parameter.semantic && *parameter.semantic == "output_buffer";
  const bool is_output =
      !parameter.direction.is(Direction::In) && (accumulates || !parameter.direction.is(Direction::InOut));
  return parameter.supplies_count || parameter.is_from_array || (!parameter.shape_rule.empty() && is_output);
}

void bind_arguments(const Kernel& kernel, std::span<const Argument> given, std::vector<Argument>& bound) {
  bound.assign(kernel.parameters.size(), {});
  size_t positional = 0;
  for (const Argument& argument : given) {
    if (argument.name.empty()) {
      ++positional;
    } else {
      bind_named(kernel, argument, bound);
    }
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
                    Diagnostics& warnings) {
  if (argument.kind == ArgumentKind::Buffer && (argument.tensor_map || parameter.tensor_map))
    return check_tensor_map(kernel, parameter, argument);
  if (argument.kind == ArgumentKind::Enumerator) argument = resolve_enumerator(kernel, parameter, argument);
  ArgumentChecker(kernel, parameter, argument, warnings).check();
  // A buffer for a struct of one pointer must suit that pointer.
  if (argument.kind != ArgumentKind::Buffer || parameter.pointer_fields.empty()) return;
  const FieldSpot whole = spot_of(parameter);
  const std::optional<FieldSpot> inner =
      whole.field != nullptr ? leaf_at(whole, 0) : FieldSpot{nullptr, 0, whole.size, whole.path + "+0"};
  if (!inner) return;
  const Parameter pointer = parameter_for(parameter, *inner);
  if (!pointer.is_pointer.is(false)) ArgumentChecker(kernel, pointer, argument, warnings).check();
}

}  // namespace kernspect
