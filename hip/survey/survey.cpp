#include "hip/survey/survey.hpp"

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "sidecar/described_kernels.hpp"
#include "vortex/layout_json.hpp"

namespace kernspect::hip {
namespace {

Json describe(const Definition& definition) {
  Json references = Json::array();
  for (const Reference& reference : definition.references)
    references.push_back(Json::array({reference.label, reference.target}));
  return {{"origin", definition.origin},     {"instance", definition.is_instance},
          {"references", references},        {"symbol", definition.symbol},
          {"spelling", definition.spelling}, {"file", definition.place.file},
          {"line", definition.place.line},   {"column", definition.place.column}};
}

Definition read_definition(const Json& entry, size_t count, const std::string& path) {
  Definition definition{.origin = entry.at("origin"),
                        .is_instance = entry.at("instance"),
                        .symbol = entry.at("symbol"),
                        .spelling = entry.at("spelling"),
                        .place = {entry.at("file"), entry.at("line"), entry.at("column")}};
  for (const Json& reference : entry.at("references")) {
    definition.references.push_back({reference.at(0), reference.at(1)});
    if (definition.references.back().target >= count)
      throw Error(ErrorCode::InvalidFormat, {path}, "a reference leads to no definition");
  }
  return definition;
}

// What pointers point to is of use only for pairing.
void forget_targets(Field& field) {
  if (field.kind == FieldKind::Pointer) field.fields.clear();
  std::ranges::for_each(field.fields, forget_targets);
}

std::shared_ptr<const Field> without_targets(Field field) {
  forget_targets(field);
  return std::make_shared<const Field>(std::move(field));
}

bool have_same_host_layouts(const Kernel& a, const Kernel& b) {
  return std::ranges::equal(a.parameters, b.parameters, [](const Parameter& first, const Parameter& second) {
    return have_same_layout(*first.host_layout, *second.host_layout);
  });
}

}  // namespace

std::string write_survey(const Survey& survey) {
  Json rest = Json::object();
  for (const Variable& variable : survey.variables)
    rest["variables"].push_back({{"symbol", variable.symbol}, {"layout", describe_field(variable.layout)}});
  for (const Definition& definition : survey.definitions) rest["definitions"].push_back(describe(definition));
  for (const std::string& symbol : survey.dynamic_shared) rest["dynamic_shared"].push_back(symbol);
  for (const std::string& symbol : survey.private_symbols) rest["private"].push_back(symbol);
  for (const Binding& binding : survey.bindings)
    rest["bindings"].push_back({{"host", binding.host}, {"device", binding.device}});
  return write_described_kernels(survey.kernels, rest.empty() ? "" : dump({{"survey", rest}}));
}

Survey read_survey(const std::string& path) {
  return parse_survey(read_file(path), path);
}

Survey parse_survey(const Blob& content, const std::string& path) {
  Survey survey{.kernels = read_described_kernels(parse_sidecar(content, path), Source::Compiler)};
  try {
    const Json rest = Json::parse(content.text()).value("survey", Json::object());
    const auto list = [&rest](const char* key) { return rest.value(key, Json::array()); };
    for (const Json& entry : list("variables"))
      survey.variables.push_back({entry.at("symbol"), read_layout(entry.at("layout"), path)});
    const Json definitions = list("definitions");
    for (const Json& entry : definitions)
      survey.definitions.push_back(read_definition(entry, definitions.size(), path));
    survey.dynamic_shared = list("dynamic_shared").get<std::vector<std::string>>();
    survey.private_symbols = list("private").get<std::vector<std::string>>();
    for (const Json& entry : list("bindings"))
      survey.bindings.push_back({entry.at("host"), entry.at("device")});
  } catch (const Json::exception& error) {
    throw Error(ErrorCode::InvalidFormat, {path}, "this is not the Clang plugin's output: {}", error.what());
  }
  return survey;
}

StubRequest bind_for_stub(const Survey& host, const Survey& device, const std::vector<Binding>& bindings) {
  StubRequest request;
  for (const Binding& binding : bindings) {
    const auto host_variable = std::ranges::find(host.variables, binding.host, &Variable::symbol);
    const auto variable = std::ranges::find(device.variables, binding.device, &Variable::symbol);
    if (host_variable != host.variables.end() && variable != device.variables.end()) {
      request.variables.push_back({binding.device, binding.host, variable->layout, host_variable->layout});
      continue;
    }
    const auto host_kernel = std::ranges::find(host.kernels, binding.host, &Kernel::name);
    const auto kernel = std::ranges::find(device.kernels, binding.device, &Kernel::name);
    if (host_kernel == host.kernels.end() || kernel == device.kernels.end())
      throw Error(ErrorCode::ValidationFailed, {}, "the device's metadata does not describe '{}'",
                  binding.device);
    if (host_kernel->parameters.size() != kernel->parameters.size()) {
      throw Error(ErrorCode::ValidationFailed, {}, "'{}' has {} parameters on the host, but {} on the device",
                  kernel->display_name(), host_kernel->parameters.size(), kernel->parameters.size());
    }
    Kernel& bound = request.kernels.emplace_back(StubKernel{*kernel, binding.host}).kernel;
    bound.max_threads = host_kernel->max_threads;
    for (Parameter& parameter : bound.parameters)
      parameter.host_layout = host_kernel->parameters[parameter.index].layout;
  }
  return request;
}

void add_host_layouts(const StubRequest& bound, std::vector<Kernel>& kernels) {
  for (Kernel& kernel : kernels) {
    const Kernel* agreed = nullptr;
    bool is_disputed = false;
    for (const StubKernel& each : bound.kernels) {
      if (each.kernel.name != kernel.name) continue;
      is_disputed |= agreed != nullptr && !have_same_host_layouts(*agreed, each.kernel);
      agreed = &each.kernel;
    }
    if (agreed != nullptr) kernel.max_threads = agreed->max_threads;
    for (Parameter& parameter : kernel.parameters) {
      parameter.layout = without_targets(*parameter.layout);
      if (agreed != nullptr && !is_disputed)
        parameter.host_layout = without_targets(*agreed->parameters[parameter.index].host_layout);
    }
  }
}

std::string default_sidecar_path(const std::string& beside) {
  return std::filesystem::path(beside).replace_extension(".layout.json");
}

Diagnostics write_outputs(const Outputs& outputs, const Survey& survey, StubRequest bound) {
  Diagnostics problems;
  try {
    if (!outputs.stub.empty() && outputs.image.empty())
      throw Error(ErrorCode::InvalidArgument, {}, "a stub embeds an image, so name the vxbin with 'image'");
    write_file(outputs.sidecar, {as_bytes(write_survey(survey))});
    if (outputs.stub.empty()) return problems;
    bound.variables.clear();
    if (bound.kernels.empty()) {
      for (const Kernel& kernel : survey.kernels) bound.kernels.push_back({kernel});
    }
    bound.image_path = std::filesystem::absolute(outputs.image);
    write_file(outputs.stub, {as_bytes(write_stub(bound, problems))});
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostic();
    if (!diagnostic.place.file.empty()) diagnostic.message.insert(0, diagnostic.place.file + ": ");
    problems.push_back({.code = diagnostic.code, .message = diagnostic.message});
  }
  return problems;
}

}  // namespace kernspect::hip
