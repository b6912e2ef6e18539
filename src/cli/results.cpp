#include "cli/results.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/field_array.hpp"
#include "runtime/check_field.hpp"
#include "runtime/struct_value.hpp"

namespace kernspect::cli {
namespace {

// Raw bytes take the type that the kernel is declared to use.
HostArray form_of_buffer(HostArray given, uint64_t size, const Fact<ScalarType>& type) {
  if (given.type || !given.descriptor.empty()) return given;
  if (type && type.source() != Source::Inferred && size % size_of(*type) == 0) given.type = *type;
  given.shape = {size / size_of(given.type.value_or(ScalarType::U8))};
  return given;
}

Result result_of(const InnerPointer& pointer, const Parameter& whole, const Values& values) {
  const Parameter field =
      parameter_for(whole, {pointer.field, pointer.offset, sizeof(uint64_t), pointer.path});
  return {
      .name = pointer.path,
      .form = form_of_buffer(values.array_of(pointer.argument), pointer.argument.size, field.element_type),
      .locate = [memory = pointer.memory] { return memory->locate(); },
      .offset = pointer.offset,
      .direction = field.direction.value().value_or(Direction::Unknown)};
}

Result result_of(const Parameter& parameter, const Buffer& buffer, const LaunchPlan& plan,
                 const Values& values) {
  const Argument& argument = plan.arguments[parameter.index];
  const auto needed = std::ranges::find(plan.needed, parameter.index, &NeededBuffer::parameter);
  const HostArray given =
      needed != plan.needed.end() ? HostArray{argument.type, needed->shape} : values.array_of(argument);
  return {.name = name_of(parameter),
          .form = form_of_buffer(given, argument.size, parameter.element_type),
          .locate = [&buffer] { return buffer.locate(); },
          .parameter = &parameter,
          .direction = parameter.direction.value().value_or(Direction::Unknown)};
}

// Returns where the name in `key` ends, and the path of a field begins. A name from a sidecar may itself have
// a dot.
size_t start_of_path(const Kernel& kernel, std::string_view key) {
  return find_parameter(kernel, key) != nullptr ? key.size() : std::min(key.find_first_of(".["), key.size());
}

}  // namespace

HostArray Result::read() const {
  const BufferPlace place = locate();
  std::string bytes(place.range.size, '\0');
  place.read(0, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()});
  HostArray array = form;
  array.data = Blob::from_string(std::move(bytes));
  return array;
}

std::vector<Result> buffers_of(const CheckedLaunch& launch, const Values& values) {
  std::vector<Result> results;
  for (const Parameter& parameter : launch.kernel().kernel.parameters) {
    if (const Buffer* buffer = launch.fresh_buffer(parameter.index))
      results.push_back(result_of(parameter, *buffer, launch.plan(), values));
    for (const InnerPointer& pointer : launch.plan().pointers) {
      if (pointer.parameter != parameter.index || !pointer.memory) continue;
      results.emplace_back(result_of(pointer, parameter, values)).parameter = &parameter;
    }
  }
  return results;
}

ResultName::ResultName(std::string key, const KernelSlot& kernel) : key_(std::move(key)) {
  if (const size_t plus = key_.rfind('+'); plus != key_.npos && plus != 0) {
    offset_ = parse_unsigned(key_.substr(plus + 1));
    if (offset_) key_.erase(key_[plus - 1] == '.' ? plus - 1 : plus);
  }
  const std::shared_ptr<const LoadedKernel> loaded = kernel.current();
  const std::string head = key_.substr(0, start_of_path(loaded->kernel, key_));
  if (find_parameter(loaded->kernel, head) != nullptr) return;
  try {
    variable_ = find_variable_part(kernel, key_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidArgument) throw;
    throw Error(error.code(), {}, "there is no parameter '{}'{}\n  {}", printable(head),
                parse_unsigned(head) ? "" : ", and " + error.diagnostic().message,
                signature_of(loaded->kernel));
  }
}

size_t ResultName::find(const CheckedLaunch& launch, const Values& values,
                        std::span<const VariableValue> settings, std::vector<Result>& results) const {
  if (!variable_) return find_in_argument(launch.kernel().kernel, results);
  results.push_back(find_in_variable(*variable_, values, settings));
  return results.size() - 1;
}

size_t ResultName::find_in_argument(const Kernel& kernel, const std::vector<Result>& results) const {
  const size_t start = start_of_path(kernel, key_);
  const Parameter& parameter = *find_parameter(kernel, key_.substr(0, start));
  const FieldSpot spot = follow_path(spot_of(parameter), std::string_view(key_).substr(start));
  std::vector<std::string> others;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].parameter != &parameter) continue;
    const bool is_whole = !results[i].offset && start == key_.size() && !offset_;
    const bool is_there = results[i].offset.value_or(0) == spot.offset + offset_.value_or(0);
    if (is_whole || (is_there && (offset_ || spot.size == kernel.pointer_size))) return i;
    others.push_back(results[i].name);
  }
  throw Error(ErrorCode::InvalidArgument, {}, "that argument is not a buffer{}\n  {}",
              others.empty() ? "" : printable("; name one of " + join(others, ", ")), signature_of(kernel));
}

// A pointer that --set has given a buffer stands for that buffer.
Result ResultName::find_in_variable(const VariablePart& variable, const Values& values,
                                    std::span<const VariableValue> settings) const {
  const FieldSpot& spot = variable.spot;
  const bool may_be_pointer = offset_ || spot.size == sizeof(uint64_t);
  for (auto setting = settings.rbegin(); may_be_pointer && setting != settings.rend(); ++setting) {
    if (setting->part().symbol != variable.symbol) continue;
    for (const InnerPointer& pointer : setting->pointers()) {
      if (pointer.memory && pointer.offset == spot.offset + offset_.value_or(0))
        return result_of(pointer, variable.whole, values);
    }
  }
  if (offset_) throw Error(ErrorCode::InvalidArgument, {}, "no --set gives a buffer at that offset");
  if (spot.field != nullptr && spot.field->bits)
    throw Error(ErrorCode::InvalidArgument, {},
                "a bit-field has no bytes of its own; name the struct around it");
  const HostArray form =
      spot.field != nullptr ? array_form_of(*spot.field) : form_of_buffer({}, spot.size, variable.whole.type);
  return {.name = spot.path, .form = form, .locate = [variable] { return variable.locate(); }};
}

}  // namespace kernspect::cli
