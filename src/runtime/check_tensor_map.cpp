#include "runtime/check_tensor_map.hpp"

#include "base/text.hpp"
#include "model/strided_view.hpp"
#include "runtime/check_argument.hpp"

namespace kernspect {
namespace {

// A map has no small signed types, and copies those as it does the unsigned ones.
std::optional<TensorElement> element_like(ScalarType type) {
  if (size_of(type) == 1) return TensorElement::U8;
  return type == ScalarType::S16 ? TensorElement::U16 : parse_tensor_element(to_string(type));
}

// Returns true if an array of `type` may hold the map's elements. Array libraries lack some types, such as
// bf16, so unsigned integers of the same width may stand for their bits.
bool can_hold(ScalarType type, TensorElement element) {
  using enum TensorElement;
  if (bits_in_global(element) <= 8) return size_of(type) == 1;
  if (8 * size_of(type) != bits_in_global(element)) return false;
  if (element == F32Flushed || element == TF32 || element == TF32Flushed) element = F32;
  return element_like(type) == element || (!is_float(type) && (element < F16 || !is_signed_integer(type)));
}

Shape strides_of_array(const Argument& array) {
  return array.strides.empty() ? contiguous_strides(Shape(array.shape.begin(), array.shape.end()))
                               : Shape(array.strides.begin(), array.strides.end());
}

// Returns the box to use, and refuses one that differs from what the kernel was compiled for. The caller may
// still choose the filling, and whether f32 is rounded, since the kernel's code is the same either way.
TensorBox choose_box(const Kernel& kernel, const Parameter& parameter,
                     const std::optional<TensorBox>& given) {
  if (!parameter.tensor_map) return given.value_or(TensorBox{});
  const TensorBox& stated = parameter.tensor_map->box;
  TensorBox box = given.value_or(stated);
  if (!box.element) box.element = stated.element;
  const bool is_as_wide = !stated.element || bits_in_shared(*stated.element) ==
                                                 bits_in_shared(box.element.value_or(*stated.element));
  if (box.sides != stated.sides || box.swizzle != stated.swizzle || !is_as_wide) {
    refuse(kernel, fmt::format("{} has the {}, but the kernel was compiled for the {}", label_of(parameter),
                               to_string(box), to_string(stated)));
  }
  return box;
}

std::optional<std::string> find_flaw_of_array(const Argument& array, ScalarType type, const TensorBox& box) {
  if (!box.element) return fmt::format("no map has elements of {}", to_string(type));
  if (!can_hold(type, *box.element))
    return fmt::format("it holds {}, but the map is of {}", to_string(type), to_string(*box.element));
  if (array.shape.size() != box.shape().size())
    return fmt::format("its shape has {} axes, but the box has {}", array.shape.size(), box.shape().size());
  if (box.swizzle != 0 && box.swizzle != 32 && box.swizzle != 64 && box.swizzle != 128)
    return "a swizzle spans 32, 64 or 128 bytes";
  const Shape strides = strides_of_array(array);
  if (strides.back() != 1 && array.shape.back() > 1) return "its last axis must be contiguous";
  if (std::ranges::max(array.shape) > INT32_MAX) return "each of its sizes must be below 2^31";
  const uint64_t span = span_of_view(array.shape, strides, size_of(type));
  if (span == UINT64_MAX || span > array.size) return "its shape reaches beyond its memory";
  return find_flaw(tensor_map_of(array));
}

}  // namespace

void check_tensor_map(const Kernel& kernel, const Parameter& parameter, Argument& argument) {
  const std::string label = label_of(parameter);
  if (parameter.size != kTensorMapBytes)
    refuse(kernel,
           fmt::format("{} is a tensor map, but the kernel takes {}", label, describe_type(parameter)));
  TensorBox& box = argument.tensor_map.emplace(choose_box(kernel, parameter, argument.tensor_map));
  if (!argument.type || argument.shape.empty())
    refuse(kernel, fmt::format("{} becomes a tensor map, so it needs a type and a shape", label));
  if (!box.element) box.element = element_like(*argument.type);
  if (const std::optional<std::string> flaw = find_flaw_of_array(argument, *argument.type, box))
    refuse(kernel, fmt::format("{} cannot become a tensor map: {}", label, *flaw));
}

void fill_from_tensor_maps(const Kernel& kernel, LaunchPlan& plan) {
  for (const Parameter& parameter : kernel.parameters) {
    const Argument& array = plan.arguments[parameter.index];
    if (!parameter.tensor_map || !array.tensor_map) continue;
    const auto fill = [&](const std::vector<std::string>& names, std::span<const uint64_t> values) {
      for (size_t axis = 0; axis < names.size(); ++axis) {
        const Parameter& taker = *find_parameter(kernel, names[axis]);
        Argument& argument = plan.arguments[taker.index];
        if (argument.kind == ArgumentKind::Missing) {
          argument = Argument::of_integer(values[axis]);
          check_argument(kernel, taker, argument, plan.warnings);
        } else if (argument.kind == ArgumentKind::Scalar && argument.integer != values[axis] &&
                   array.shape[axis] > 1) {
          refuse(kernel, fmt::format("{} is {}, but the array of {} has {} there", label_of(taker),
                                     argument.integer, label_of(parameter), values[axis]));
        }
      }
    };
    fill(parameter.tensor_map->shape, array.shape);
    fill(parameter.tensor_map->strides, strides_of_array(array));
  }
}

// A shape has its outermost axis first, and a map its innermost, so the order is reversed. The innermost size
// counts the map's elements, since an array of bytes may hold narrower ones.
TensorMap tensor_map_of(const Argument& argument) {
  const TensorBox box = argument.tensor_map.value_or(TensorBox{});
  const Shape strides = strides_of_array(argument);
  const uint32_t item = size_of(argument.type.value_or(ScalarType::U8));
  TensorMap map{.address = argument.address,
                .last_axis = static_cast<uint8_t>(argument.shape.size() - 1),
                .element = box.element.value_or(TensorElement::U8),
                .swizzle = static_cast<SwizzleWidth>(std::bit_width(box.swizzle / 32)),
                .fills_with_nan = static_cast<uint8_t>(box.fills_with_nan)};
  for (uint32_t axis = 0; axis < map.rank(); ++axis) {
    const uint32_t outer = map.last_axis - axis;
    map.sizes[axis] = static_cast<uint32_t>(argument.shape[outer]);
    map.box[axis] = box.sides[outer];
    map.steps[axis] = 1;
    if (axis != 0) map.strides[axis - 1] = strides[outer] * item;
  }
  map.sizes[0] = static_cast<uint32_t>(argument.shape.back() * item * 8 / bits_in_global(map.element));
  return map;
}

}  // namespace kernspect
