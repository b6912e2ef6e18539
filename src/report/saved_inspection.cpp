#include "report/saved_inspection.hpp"

#include "base/text.hpp"
#include "report/inspection_json.hpp"
#include "sidecar/field_json.hpp"

namespace kernspect {
namespace {

// Lookups are quicker in this one, and order does not matter here.
using Saved = nlohmann::json;

// Reads a value, and checks the range of an unsigned one, since the JSON library would cast any number to any
// other. parse_saved_inspection adds the file's name to the error.
template <class T>
T convert(const Saved& value, const char* key) {
  if constexpr (std::is_unsigned_v<T> && !std::is_same_v<T, bool>) {
    if (!value.is_number_unsigned() || value.get<uint64_t>() > std::numeric_limits<T>::max())
      throw std::range_error(
          fmt::format("\"{}\" must be a whole number from 0 to {}", key, std::numeric_limits<T>::max()));
  }
  return value.get<T>();
}

template <class T>
std::optional<T> read(const Saved& entry, const char* key) {
  const auto found = entry.find(key);
  return found == entry.end() || found->is_null() ? std::nullopt : std::optional(convert<T>(*found, key));
}

std::string text_of(const Saved& entry, const char* key) {
  return read<std::string>(entry, key).value_or("");
}

std::optional<Dim3> read_dims(const Saved& entry, const char* key) {
  const auto axes = entry.find(key);
  if (axes == entry.end() || axes->is_null()) return std::nullopt;
  const auto axis = [&](size_t index) { return convert<uint32_t>(axes->at(index), key); };
  return Dim3{axis(0), axis(1), axis(2)};
}

TensorBox read_box(const Saved& map) {
  TensorBox box{.swizzle = read<uint32_t>(map, "swizzle").value_or(0),
                .element = parse_tensor_element(text_of(map, "element")),
                .fills_with_nan = read<bool>(map, "fills_with_nan").value_or(false)};
  for (size_t axis = 0; axis < std::min(map.at("box").size(), box.sides.size()); ++axis)
    box.sides[axis] = convert<uint32_t>(map.at("box").at(axis), "box");
  return box;
}

std::shared_ptr<const Field> read_tree(const Saved& entry, const std::string& name) {
  if (!entry.contains("kind")) return nullptr;
  const JsonFile file(Blob::from_string(entry.dump()), "");
  Diagnostics problems;
  ObjectReader reader(file, file.root(), file.root_span(), problems);
  auto layout = std::make_shared<const Field>(read_field(reader));
  if (const Diagnostic* error = first_error(problems)) throw Error(error->code, {name}, "{}", error->message);
  return layout;
}

ModuleVariable read_saved_variable(const Saved& entry, const std::string& name) {
  ModuleVariable variable{.name = entry.at("name").get<std::string>(),
                          .size = convert<uint64_t>(entry.at("size"), "size"),
                          .type = parse_scalar_type(text_of(entry, "type")),
                          .space = parse_variable_space(text_of(entry, "space")),
                          .demangled = text_of(entry, "demangled"),
                          .file = text_of(entry, "file"),
                          .image = read<uint32_t>(entry, "image").value_or(0),
                          .layout = read_tree(entry, name)};
  variable.is_scalar = variable.type.has_value();
  return variable;
}

Parameter read_parameter(const Saved& entry, uint32_t index, const std::string& name) {
  const Saved sources = entry.value("sources", Saved::object());
  const auto fact = [&sources]<class T>(const char* key, const std::optional<T>& value) {
    return value ? Fact<T>(*value, parse_source(text_of(sources, key)).value_or(Source::Ptx)) : Fact<T>();
  };
  Parameter parameter;
  parameter.index = index;
  parameter.size = convert<uint32_t>(entry.at("size"), "size");
  parameter.offset = read<uint32_t>(entry, "offset");
  parameter.name = fact("name", read<std::string>(entry, "name"));
  parameter.is_pointer = fact("is_pointer", read<bool>(entry, "is_pointer"));
  parameter.type = fact("type", parse_scalar_type(text_of(entry, "type")));
  parameter.element_type = fact("element_type", parse_scalar_type(text_of(entry, "element_type")));
  parameter.direction = fact("direction", parse_direction(text_of(entry, "direction")));
  parameter.alignment = fact("alignment", read<uint32_t>(entry, "alignment"));
  parameter.semantic = fact("semantic", read<std::string>(entry, "semantic"));
  parameter.shape_rule = text_of(entry, "shape_rule");
  parameter.stride_rule =
      read<std::vector<std::string>>(entry, "stride_rule").value_or(std::vector<std::string>());
  if (entry.contains("tensor_map")) parameter.tensor_map = {read_box(entry.at("tensor_map"))};
  parameter.cpp_type = text_of(entry, "cpp_type");
  parameter.is_hidden = read<bool>(entry, "hidden").value_or(false);
  parameter.multiple_of = std::max(read<uint32_t>(entry, "multiple_of").value_or(1), 1U);
  for (const Saved& field : entry.value("pointer_fields", Saved::array())) {
    parameter.pointer_fields.push_back(
        {convert<uint32_t>(field.at("offset"), "offset"),
         parse_direction(text_of(field, "direction")).value_or(Direction::Unknown)});
  }
  parameter.layout = read_tree(entry, name);
  return parameter;
}

Kernel read_kernel(const Saved& entry, const std::string& name) {
  Kernel kernel;
  kernel.name = entry.at("name").get<std::string>();
  const std::optional<ImageKind> kind = parse_image_kind(text_of(entry, "kind"));
  const std::optional<Target> target = parse_target(text_of(entry, "target"));
  if (!kind || !target || !entry.contains("parameters")) {
    throw Error(ErrorCode::InvalidFormat, {name},
                "'{}' lacks its kind, target or parameters; save the JSON that `kernspect inspect` gives",
                kernel.name);
  }
  kernel.demangled = text_of(entry, "demangled");
  kernel.image = read<uint32_t>(entry, "image").value_or(0);
  kernel.kind = *kind;
  kernel.target = *target;
  kernel.layout_target = parse_target(text_of(entry, "layout_target")).value_or(*target);
  kernel.registers = read<uint32_t>(entry, "registers");
  kernel.shared_memory_static = read<uint64_t>(entry, "shared_memory_static");
  kernel.shared_memory_dynamic = read<uint64_t>(entry, "shared_memory_dynamic");
  kernel.uses_dynamic_shared = read<bool>(entry, "uses_dynamic_shared");
  kernel.local_memory = read<uint64_t>(entry, "local_memory");
  kernel.code_size = read<uint64_t>(entry, "code_size");
  kernel.max_threads = read_dims(entry, "max_threads");
  kernel.req_threads = read_dims(entry, "req_threads");
  kernel.cluster_dims = read_dims(entry, "cluster_dims");
  kernel.max_cluster_rank = read<uint32_t>(entry, "max_cluster_rank");
  kernel.blocks_are_clusters = read<bool>(entry, "blocks_are_clusters");
  kernel.file = text_of(entry, "file");
  kernel.block = read_dims(entry, "block");
  kernel.grid_rule = read<std::vector<std::string>>(entry, "grid").value_or(std::vector<std::string>());
  kernel.launch_conditions =
      read<std::vector<std::string>>(entry, "launch_conditions").value_or(std::vector<std::string>());
  kernel.blocks_per_program = read_dims(entry, "blocks_per_program");
  kernel.is_cooperative = read<bool>(entry, "cooperative_launch").value_or(false);
  kernel.has_sidecar = read<bool>(entry, "has_sidecar").value_or(false);
  kernel.has_signature = !entry["parameters"].is_null();
  kernel.parameters.reserve(entry["parameters"].size());
  for (const Saved& parameter : entry["parameters"])
    kernel.parameters.push_back(read_parameter(parameter, kernel.parameter_count++, name));
  return kernel;
}

void check_header(const Saved& document, const std::string& name) {
  const auto refuse = [&name](std::string_view problem) {
    throw Error(ErrorCode::InvalidFormat, {name}, "{}", problem);
  };
  if (text_of(document, "document") != "inspection" || !document.contains("kernels"))
    refuse("this JSON is not the output of `inspect --json`");
  if (!document.value("errors", Saved::array()).empty())
    refuse("this inspection records errors, so it may lack kernels");
}

}  // namespace

bool looks_like_json(const Blob& content) {
  return trim(peek_text(content.share(content.bytes().first(std::min<size_t>(content.size(), 256)))).text())
      .starts_with('{');
}

SavedInspection parse_saved_inspection(const Blob& content, const std::string& name) {
  constexpr int kKernelDepth = 2;
  constexpr int kDeepest = 200;
  SavedInspection saved;
  std::string top_key;
  // Each kernel is converted and dropped as soon as it is parsed, to keep memory small.
  const auto take_kernel = [&](int depth, Saved::parse_event_t event, Saved& value) {
    if (depth > kDeepest)
      throw Error(ErrorCode::JsonSyntax, {name}, "this is nested more than {} deep", kDeepest);
    if (depth == 1 && event == Saved::parse_event_t::key) top_key = value.get<std::string>();
    // At once, since the kernels of a newer format may be beyond us.
    if (top_key == "format" && event == Saved::parse_event_t::value &&
        convert<uint32_t>(value, "format") > kDocumentFormat)
      throw Error(ErrorCode::InvalidFormat, {name}, "this inspection has a newer format; upgrade kernspect");
    if (top_key == "variables" && depth == 1 && event == Saved::parse_event_t::array_start)
      saved.variables.emplace();
    if (depth != kKernelDepth || event != Saved::parse_event_t::object_end) return true;
    if (top_key == "variables" && saved.variables) {
      saved.variables->push_back(read_saved_variable(value, name));
    } else if (top_key == "kernels") {
      saved.kernels.push_back(read_kernel(value, name));
    }
    return false;
  };
  try {
    check_header(Saved::parse(decode_text(content, name).text(), take_kernel), name);
  } catch (const Saved::exception& error) {
    const std::string_view what = error.what();
    throw Error(ErrorCode::JsonSyntax, {name}, "{}", what.substr(what.find("] ") + 2, 300));
  } catch (const std::range_error& error) {
    throw Error(ErrorCode::JsonSyntax, {name}, "{}", error.what());
  }
  return saved;
}

}  // namespace kernspect
