#include <algorithm>

#include "base/text.hpp"
#include "capi/handles.hpp"
#include "loader/facts.hpp"
#include "report/gpu_names.hpp"

using namespace kernspect;
using namespace kernspect::capi;

struct ReleaseKernel {
  void operator()(ks_kernel* kernel) const { ks_kernel_release(kernel); }
};

struct ks_binary {
  std::shared_ptr<ModuleCache> cache;
  Binary binary;
  std::vector<const Image*> images = binary.images();

  std::mutex mutex = {};  // for all that follows
  std::shared_ptr<const Inspection> inspection = {};
  std::set<std::string> texts = {};
  std::map<uint32_t, std::string> contents = {};
  std::map<std::pair<const Device*, std::string_view>, std::unique_ptr<ks_kernel, ReleaseKernel>> kernels =
      {};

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

  // The last handle for this name is given out again for as long as the cache has the same kernel.
  ks_kernel* handle_for(const std::shared_ptr<const LoadedKernel>& loaded) {
    const std::lock_guard lock(mutex);
    const std::pair key(loaded->device.get(), std::string_view(loaded->kernel.name));
    auto known = kernels.find(key);
    if (known == kernels.end() || known->second->slot->current() != loaded) {
      kernels.erase(key);
      known = kernels.emplace(key, new ks_kernel{std::make_shared<KernelSlot>(loaded)}).first;
    }
    ++known->second->references;
    return known->second.get();
  }
};

namespace {

void check_position(size_t position, size_t count) {
  if (position >= count)
    throw Error(ErrorCode::InvalidArgument, {}, "position {} is beyond the {} that there are", position,
                count);
}

Kernel find_any_build(const Binary& binary, const std::string& name) {
  try {
    return binary.choose_kernel(name, std::nullopt).kernel;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::UnsupportedArchitecture) throw;
  }
  Inspection inspection = binary.inspect({Depth::Analysis, name});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  const auto has_first_layout = [&first = inspection.kernels.front()](const Kernel& build) {
    return have_same_parameters(build, first) &&
           std::ranges::equal(build.parameters, first.parameters, {}, &Parameter::offset, &Parameter::offset);
  };
  if (std::ranges::all_of(inspection.kernels, has_first_layout)) return std::move(inspection.kernels.front());
  throw Error(ErrorCode::AmbiguousKernel, {binary.name()}, "'{}' has {} whose layouts differ; say which GPU",
              name, count_of(inspection.kernels.size(), "build"));
}

Kernel find_amd_build(const Binary& binary, const std::string& name, const std::string& gpu) {
  Inspection inspection = binary.inspect({Depth::Analysis, name});
  if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  std::vector<const Image*> builds;
  for (const Kernel& kernel : inspection.kernels) {
    const Kernel& first = inspection.kernels.front();
    if (kernel.name != first.name || !have_same_parameters(kernel, first))
      throw ambiguous_kernel(binary.name(), name, inspection.kernels);
    builds.push_back(&binary.catalog().images[kernel.image]);
  }
  const Selection selection = select_amd_image(builds, gpu);
  if (selection.image == nullptr || !selection.reason.empty())
    throw Error(selection.code, {binary.name()}, "'{}' has no sure build for {}: {}; {}", name, gpu,
                selection.reason, selection.fix);
  return std::move(*std::ranges::find(inspection.kernels, selection.image->index, &Kernel::image));
}

}  // namespace

ks_status ks_binary_open(ks_loader* loader, const char* path, ks_binary** out_binary) {
  return create(out_binary, [&] {
    const LoaderState& state = state_of(loader);
    return new ks_binary{state.cache,
                         Binary::open(require_text(path, "path"), state.config, state.statistics)};
  });
}

ks_status ks_binary_open_memory(ks_loader* loader, const void* data, size_t size, const char* name,
                                ks_binary** out_binary) {
  return create(out_binary, [&] {
    const LoaderState& state = state_of(loader);
    const Blob copy =
        Blob::from_string({size == 0 ? "" : require_text(static_cast<const char*>(data), "data"), size});
    return new ks_binary{state.cache, Binary::from_memory(copy, name != nullptr ? name : "<memory>",
                                                          state.config, state.statistics)};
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
  return guard(
      [&] { require(out_count, "out_count") = require(binary, "binary").inspect()->kernels.size(); });
}

ks_status ks_binary_kernel_at(ks_binary* binary, size_t position, ks_signature** out_signature) {
  return create(out_signature, [&] {
    const std::shared_ptr<const Inspection> inspection = require(binary, "binary").inspect();
    check_position(position, inspection->kernels.size());
    return new ks_signature{{inspection, &inspection->kernels[position]}};
  });
}

ks_status ks_binary_check(ks_binary* binary) {
  return guard([&] {
    const Diagnostics diagnostics = require(binary, "binary").binary.inspect({Depth::Validation}).diagnostics;
    std::vector<std::string> lines;
    for (const Diagnostic& diagnostic : diagnostics) lines.push_back(to_string(diagnostic));
    if (const Diagnostic* error = first_error(diagnostics))
      throw Error(error->code, {}, "{}", join(lines, "\n"));
  });
}

ks_status ks_binary_find(ks_binary* binary, const char* name, const char* gpu, ks_signature** out_signature) {
  return create(out_signature, [&] {
    const Binary& opened = require(binary, "binary").binary;
    const std::string pattern = require_text(name, "name");
    const NamedGpu named = gpu != nullptr ? parse_gpu(gpu) : NamedGpu{};
    if (named.gpu)
      return new ks_signature{
          std::make_shared<const Kernel>(opened.choose_kernel(pattern, named.gpu).kernel)};
    return new ks_signature{std::make_shared<const Kernel>(
        gpu != nullptr ? find_amd_build(opened, pattern, named.name) : find_any_build(opened, pattern))};
  });
}

ks_status ks_binary_ptx(ks_binary* binary, const char* name, const char** out_text) {
  return create(out_text, [&] {
    const ChosenKernel chosen =
        require(binary, "binary").binary.choose_kernel(require_text(name, "name"), std::nullopt);
    return binary->content_of(chosen.image->index).c_str();
  });
}

ks_status ks_kernel_load(ks_device* device, ks_binary* binary, const char* name, ks_kernel** out_kernel) {
  return create(out_kernel, [&] {
    require(binary, "binary");
    return binary->handle_for(
        binary->cache->load(binary->binary, require_text(name, "name"), require(device, "device").device));
  });
}
