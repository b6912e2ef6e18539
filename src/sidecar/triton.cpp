#include "sidecar/triton.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "sidecar/tensor_map_json.hpp"

namespace kernspect {
namespace {

// Returns the arguments of the list that `text` starts within, or nothing if that list never closes.
std::optional<std::vector<std::string_view>> split_arguments(std::string_view text) {
  std::vector<std::string_view> arguments;
  size_t start = 0;
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') at = std::min(text.find('"', at + 1), text.size());
    if (depth == 0 && (c == ',' || c == ')')) {
      if (const std::string_view argument = trim(text.substr(start, at - start)); !argument.empty())
        arguments.push_back(argument);
      if (c == ')') return arguments;
      start = at + 1;
    }
    if (c == '(' || c == '<' || c == '{') ++depth;
    if (depth > 0 && (c == ')' || c == '>' || c == '}')) --depth;
  }
  return std::nullopt;
}

// Returns the word that follows `mark`, or "".
std::string_view word_after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return "";
  text = trim(text.substr(at + mark.size()));
  return text.substr(0, text.find_first_of(" \t\r\n,:<>{}"));
}

class ArgumentReader {
 public:
  ArgumentReader(std::string_view text, const Diagnostic& where) : text_(text), where_(where) {}

  SidecarParameter read() const {
    SidecarParameter parameter{.where = where_, .is_from_triton = true};
    // Before Triton 3.5 they are only numbered, as %arg0.
    const std::string_view name = word_after(text_, "%");
    const bool is_numbered = parse_unsigned(name.substr(name.starts_with("arg") ? 3 : 0)).has_value();
    if (!is_numbered) parameter.name = stated(std::string(name));
    // A tensor map is written as a pointer, but is passed by value.
    if (text_.find("tt.nv_tma_desc") != std::string_view::npos) return parameter;
    const std::string_view type = word_after(text_, ":");
    if (type == "!tt.ptr") {
      describe_pointer(parameter);
    } else {
      describe_scalar(type, parameter);
    }
    return parameter;
  }

 private:
  template <class T>
  Stated<T> stated(T value) const {
    return {true, std::move(value), where_};
  }

  uint32_t divisibility() const {
    const uint64_t promised = parse_unsigned(word_after(text_, "tt.divisibility =")).value_or(1);
    return std::has_single_bit(promised) && promised <= UINT32_MAX ? static_cast<uint32_t>(promised) : 1;
  }

  void describe_pointer(SidecarParameter& parameter) const {
    parameter.is_pointer = stated(true);
    if (const std::optional<ScalarType> element = parse_scalar_type(word_after(text_, "!tt.ptr<")))
      parameter.element_type = stated(*element);
    if (divisibility() > 1) parameter.alignment = stated(divisibility());
  }

  void describe_scalar(std::string_view name, SidecarParameter& parameter) const {
    const std::optional<ScalarType> type = parse_scalar_type(name);
    if (!type) return;
    if (is_float(*type)) {
      parameter.type = stated(*type);
      return;
    }
    parameter.ptx_type = stated(fmt::format(".u{}", 8 * size_of(*type)));  // which says nothing of the sign
    parameter.multiple_of = stated(divisibility());
  }

  std::string_view text_;
  const Diagnostic& where_;
};

// Up to Triton 3.5 a cluster may have any shape. Since then it lies along x.
void read_cluster(ObjectReader& in, SidecarKernel& kernel) {
  Stated<uint32_t> blocks;
  Stated<Dim3> shape;
  in.read("num_ctas", blocks);
  if (*blocks <= 1) return;
  in.read("cluster_dims", shape);
  kernel.blocks_per_program = {true, shape && (*shape).volume() == *blocks ? *shape : Dim3{*blocks},
                               blocks.where};
}

}  // namespace

// Triton numbers swizzles and elements as `tensormap.replace` does.
std::vector<TensorBox> read_boxes(ObjectReader& in) {
  Stated<std::vector<ObjectReader>> list;
  in.read_objects("tensordesc_meta", list);
  std::vector<TensorBox> boxes;
  for (ObjectReader& each : list.value) {
    Stated<uint32_t> element;
    Stated<bool> is_im2col;
    each.read("elem_type", element);
    each.read("is_im2col", is_im2col);
    TensorBox& box = boxes.emplace_back(read_tensor_box(each, "block_size"));
    if (*is_im2col || box.swizzle > 3 || *element > static_cast<uint32_t>(TensorElement::TF32Flushed))
      return {};
    box.swizzle = bytes_of(static_cast<SwizzleWidth>(box.swizzle));
    box.element = static_cast<TensorElement>(*element);
  }
  return boxes;
}

// Returns the rule for the tensor map at parameter `index`. Its shape and strides are the parameters after
// it.
TensorMapRule rule_of_descriptor(const TensorBox& box, size_t index) {
  TensorMapRule rule{box};
  for (std::vector<std::string>* names : {&rule.shape, &rule.strides}) {
    while (names->size() < box.shape().size()) names->push_back(std::to_string(++index));
  }
  return rule;
}

void read_triton_ir(const Blob& stored, const std::string& path, SidecarKernel& kernel,
                    std::span<const TensorBox> boxes) {
  const Blob content = decode_text(stored, path);
  const std::string_view text = content.text();
  const size_t function = text.find("tt.func public @");
  const size_t opening = text.find('(', function);
  const auto arguments = opening != text.npos ? split_arguments(text.substr(opening + 1)) : std::nullopt;
  // No kernel's parameters have more bytes than this.
  constexpr size_t kMostArguments = 32764;
  if (!arguments || arguments->size() > kMostArguments)
    throw Error(ErrorCode::InvalidFormat, {path},
                "expected Triton's IR, but found no whole `tt.func public @NAME(...)`");
  const auto line = static_cast<uint32_t>(std::ranges::count(text.substr(0, function), '\n') + 1);
  const Diagnostic where{.code = ErrorCode::ParameterMismatch, .place = {path, line}};
  kernel.parameters = {true, {}, where};
  for (const std::string_view argument : *arguments) {
    SidecarParameter& parameter =
        kernel.parameters.value.emplace_back(ArgumentReader(argument, where).read());
    if (boxes.empty() || word_after(argument, ":") != "!tt.tensordesc") continue;
    parameter.tensor_map = {true, rule_of_descriptor(boxes.front(), (*kernel.parameters).size() - 1), where};
    boxes = boxes.subspan(1);
  }
}

SidecarKernel read_triton_entry(ObjectReader& in, const std::string& ir_path, const SidecarSource& source) {
  constexpr uint32_t kWarpSize = 32;
  SidecarKernel kernel{.where = in.where(), .is_for_triton = true};
  in.read("name", kernel.name);
  in.read("shared", kernel.shared_memory_dynamic);
  in.read("launch_cooperative_grid", kernel.cooperative_launch);
  read_cluster(in, kernel);
  Stated<uint32_t> warps;
  in.read("num_warps", warps);
  if (*warps > 0 && *warps <= kWarpSize) kernel.triton_block = Dim3{*warps * kWarpSize};
  // A version of Triton appends each of these pointers exactly if it writes that key.
  for (const std::string name : {"global_scratch", "profile_scratch"}) {
    Stated<uint32_t> size;
    in.read(name + "_size", size);
    if (size) kernel.scratch.emplace_back(name, *size);
  }
  kernel.lacks_triton_ir = !source.has(ir_path);
  try {
    if (!kernel.lacks_triton_ir)
      read_triton_ir(source.read(ir_path), source.name_of(ir_path), kernel, read_boxes(in));
  } catch (const Error& error) {
    in.report(error.diagnostic(), error.diagnostic().message);
  }
  return kernel;
}

}  // namespace kernspect
