#include "sidecar/tensor_map_json.hpp"

#include "base/text.hpp"

namespace kernspect {

TensorBox read_tensor_box(ObjectReader& in, const std::string& key_of_sides) {
  Stated<std::vector<std::string>> sides;
  Stated<uint32_t> swizzle;
  in.read_expressions(key_of_sides, sides);
  in.read("swizzle", swizzle);
  TensorBox box{.swizzle = *swizzle};
  for (size_t axis = 0; axis < std::min((*sides).size(), box.sides.size()); ++axis)
    box.sides[axis] =
        static_cast<uint32_t>(std::min<uint64_t>(parse_unsigned((*sides)[axis]).value_or(0), UINT32_MAX));
  if ((*sides).empty() || box.shape().size() != (*sides).size())
    in.report(sides ? sides.where : in.where(),
              fmt::format("a tensor map's \"{}\" must be one to five whole numbers above 0", key_of_sides));
  return box;
}

void read_tensor_map(ObjectReader& parameter, Stated<TensorMapRule>& rule) {
  Stated<std::vector<ObjectReader>> object;
  parameter.read_object("tensor_map", object);
  if (!object) return;
  ObjectReader& in = object.value.front();
  TensorBox box = read_tensor_box(in, "box");
  Stated<std::string> element;
  Stated<bool> fills_with_nan;
  Stated<std::vector<std::string>> shape;
  Stated<std::vector<std::string>> strides;
  in.read("element", element);
  in.read("fills_with_nan", fills_with_nan);
  in.read_expressions("shape", shape);
  in.read_expressions("strides", strides);
  in.finish({});
  box.fills_with_nan = *fills_with_nan;
  box.element = parse_tensor_element(*element);
  if (element && !box.element)
    in.report(element.where,
              fmt::format("a tensor map has no elements of the type \"{}\"", printable(*element)));
  rule = {true, {box, *shape, *strides}, object.where};
}

Json describe_as_json(const TensorMapRule& rule) {
  const TensorBox& box = rule.box;
  const auto unless_empty = [](const std::vector<std::string>& names) {
    return names.empty() ? Json() : Json(names);
  };
  return {{"box", std::vector(box.shape().begin(), box.shape().end())},
          {"swizzle", box.swizzle},
          {"element", box.element ? Json(to_string(*box.element)) : Json()},
          {"fills_with_nan", box.fills_with_nan},
          {"shape", unless_empty(rule.shape)},
          {"strides", unless_empty(rule.strides)}};
}

}  // namespace kernspect
