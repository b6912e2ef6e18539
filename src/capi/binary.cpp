#include "base/text.hpp"
#include "capi/handles.hpp"
#include "report/documents.hpp"

using namespace kernspect;
using namespace kernspect::capi;

struct ks_binary {
  std::shared_ptr<OpenBinary> open;
  const Binary& binary = open->binary();
  std::vector<const Image*> images = binary.images();

  std::mutex mutex = {};  // for all that follows
  std::shared_ptr<const Inspection> inspection = {};
  std::set<std::string> texts = {};
  std::map<uint32_t, std::string> contents = {};

  std::shared_ptr<const Inspection> inspect() {
    const std::lock_guard lock(mutex);
    if (!inspection) inspection = std::make_shared<const Inspection>(binary.inspect({}));
    const Diagnostic* error = first_error(inspection->diagnostics);
    if (error != nullptr && inspection->images_read == 0) throw Error(*error);
    return inspection;
  }

  const char* keep(std::string text) {
    const std::lock_guard lock(mutex);
    return texts.insert(std::move(text)).first->c_str();
  }

  const std::string& content_of(uint32_t index) {
    const std::lock_guard lock(mutex);
    if (index >= binary.catalog().images.size())
      throw Error(ErrorCode::InvalidArgument, {binary.name()}, "there is no image {}", index);
    if (!contents.contains(index))
      contents.emplace(index, binary.content_of(binary.catalog().images[index]).text());
    return contents.at(index);
  }
};

namespace {

void check_position(size_t position, size_t count) {
  if (position >= count)
    throw Error(ErrorCode::InvalidArgument, {}, "position {} is beyond the {} that there are", position,
                count);
}

ks_binary* make_binary(const LoaderState& state, Binary binary) {
  return new ks_binary{std::make_shared<OpenBinary>(std::move(binary), state.cache)};
}

Blob copy_of(const void* data, size_t size, const char* name) {
  return Blob::from_string({size == 0 ? "" : require_text(static_cast<const char*>(data), name), size});
}

Binary open_copy(const LoaderState& state, const void* data, size_t size, const char* name) {
  return Binary::from_memory(copy_of(data, size, "data"), name != nullptr ? name : "<memory>", state.config,
                             state.statistics);
}

template <class Report>
ks_report* make_report(const Json& head, const Report& report) {
  std::string json;
  write_document(head, report, [&json](std::string_view part) { json += part; });
  return new ks_report{std::move(json)};
}

}  // namespace

ks_status ks_binary_open(ks_loader* loader, const char* path, ks_binary** out_binary) {
  return create(out_binary, [&] {
    const LoaderState& state = state_of(loader);
    return make_binary(state, Binary::open(require_text(path, "path"), state.config, state.statistics));
  });
}

ks_status ks_binary_open_memory(ks_loader* loader, const void* data, size_t size, const char* name,
                                ks_binary** out_binary) {
  return create(out_binary, [&] {
    const LoaderState& state = state_of(loader);
    return make_binary(state, open_copy(state, data, size, name));
  });
}

ks_status ks_binary_open_memory_with_sidecar(ks_loader* loader, const void* data, size_t size,
                                             const char* name, const char* sidecar, size_t sidecar_size,
                                             ks_binary** out_binary) {
  return create(out_binary, [&] {
    const LoaderState& state = state_of(loader);
    Binary binary = open_copy(state, data, size, name);
    binary.use_sidecar(copy_of(sidecar, sidecar_size, "sidecar"));
    return make_binary(state, std::move(binary));
  });
}

void ks_binary_release(ks_binary* binary) {
  delete binary;
}

ks_status ks_binary_image_count(ks_binary* binary, size_t* out_count) {
  return guard([&] { require(out_count, "out_count") = require(binary, "binary").images.size(); });
}

ks_status ks_binary_image_info(ks_binary* binary, size_t position, ks_image_info* out_info) {
  return guard([&] {
    check_position(position, require(binary, "binary").images.size());
    const Image& image = *binary->images[position];
    write_sized(out_info, {0, image.index, binary->keep(std::string(to_string(image.kind))),
                           image.target ? binary->keep(to_string(*image.target)) : nullptr,
                           binary->keep(location_of(image)), image.size, image.stored.size()});
  });
}

ks_status ks_binary_image_data(ks_binary* binary, uint32_t index, const void** out_data, size_t* out_size) {
  return guard([&] {
    const std::string& content = require(binary, "binary").content_of(index);
    require(out_data, "out_data") = content.c_str();
    require(out_size, "out_size") = content.size();
  });
}

ks_status ks_binary_kernel_count(ks_binary* binary, size_t* out_count) {
  return guard_with_warnings([&](Diagnostics& diagnostics) {
    const std::shared_ptr<const Inspection> inspection = require(binary, "binary").inspect();
    require(out_count, "out_count") = inspection->kernels.size();
    diagnostics = inspection->diagnostics;
  });
}

ks_status ks_binary_kernel_at(ks_binary* binary, size_t position, ks_signature** out_signature) {
  return create(out_signature, [&] {
    const std::shared_ptr<const Inspection> inspection = require(binary, "binary").inspect();
    check_position(position, inspection->kernels.size());
    return new ks_signature{{inspection, &inspection->kernels[position]}};
  });
}

ks_status ks_binary_check(ks_binary* binary) {
  return guard_with_warnings([&](Diagnostics& diagnostics) {
    diagnostics = require(binary, "binary")
                      .binary.inspect({.depth = Depth::Validation, .lists_variables = true})
                      .diagnostics;
    std::vector<std::string> lines;
    for (const Diagnostic& diagnostic : diagnostics) lines.push_back(to_string(diagnostic));
    if (const Diagnostic* error = first_error(diagnostics))
      throw Error(error->code, {}, "{}", join(lines, "\n"));
  });
}

ks_status ks_binary_find(ks_binary* binary, const char* name, const char* gpu, ks_signature** out_signature) {
  return create_with_warnings(out_signature, [&](Diagnostics& warnings) {
    ChosenKernel chosen =
        require(binary, "binary")
            .binary.find_kernel(require_text(name, "name"),
                                gpu != nullptr ? std::optional(parse_gpu(gpu)) : std::nullopt);
    warnings = std::move(chosen.warnings);
    return new ks_signature{std::make_shared<const Kernel>(std::move(chosen.kernel))};
  });
}

ks_status ks_binary_ptx(ks_binary* binary, const char* name, const char** out_text) {
  return create(out_text, [&] {
    const ChosenKernel chosen =
        require(binary, "binary").binary.choose_kernel(require_text(name, "name"), {});
    return binary->content_of(chosen.image->index).c_str();
  });
}

ks_status ks_kernel_load(ks_device* device, ks_binary* binary, const char* name, ks_kernel** out_kernel) {
  return create_with_warnings(out_kernel, [&](Diagnostics& warnings) {
    return hand_out(
        require(binary, "binary").open->kernel(*require(device, "device").hold, require_text(name, "name")),
        warnings);
  });
}

ks_status ks_binary_compat(ks_binary* binary, const char* name, const char* gpus, const char* driver,
                           ks_report** out_report) {
  return create(out_report, [&] {
    CompatQuestion question{.pattern = name != nullptr ? name : "",
                            .driver = driver != nullptr ? driver : ""};
    if (gpus != nullptr) question.gpus = {gpus};
    const CompatReport report(require(binary, "binary").binary, question);
    return make_report(start_document("compatibility", report.listing.diagnostics), report);
  });
}

ks_status ks_binary_size(ks_binary* binary, ks_report** out_report) {
  return create(out_report, [&] {
    const Inspection listing = require(binary, "binary").binary.inspect({Depth::Listing});
    return make_report(start_document("size", listing.diagnostics), measure_sizes(binary->binary, listing));
  });
}

ks_status ks_binary_variables(ks_binary* binary, ks_report** out_report) {
  return create(out_report, [&] {
    const Inspection inspection =
        require(binary, "binary").binary.inspect({.depth = Depth::Validation, .lists_variables = true});
    Json document = start_document("variables", inspection.diagnostics);
    document["variables"] = Json::array();
    for (const ModuleVariable& variable : inspection.variables)
      document["variables"].push_back(describe_as_json(variable));
    return new ks_report{dump(document)};
  });
}

ks_status ks_diff(ks_loader* loader, const char* old_path, const char* new_path, ks_report** out_report) {
  return create(out_report, [&] {
    const LoaderState& state = state_of(loader);
    const Diff diff = compare_files(require_text(old_path, "old_path"), require_text(new_path, "new_path"),
                                    state.config, state.statistics);
    return make_report(start_document("diff", diff.warnings), diff);
  });
}

const char* ks_report_json(const ks_report* report) {
  return report != nullptr ? report->json.c_str() : "";
}

void ks_report_release(ks_report* report) {
  delete report;
}
