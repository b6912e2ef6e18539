// Binds files, loaders and watchers, and makes the module.
#include "native.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>

using namespace kernspect;

namespace {

// DLPack's DLManagedTensorVersioned. The older DLManagedTensor starts with its tensor.
struct VersionedTensor {
  uint32_t major;
  uint32_t minor;
  void* context;
  void* deleter;
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

// The capsule is only read, so it still owns the array and must outlive the launch.
nb::tuple describe_dlpack(const nb::capsule& capsule) {
  const std::string_view name = capsule.name() != nullptr ? capsule.name() : "";
  const auto* versioned =
      name == "dltensor_versioned" ? static_cast<const VersionedTensor*>(capsule.data()) : nullptr;
  if (versioned != nullptr ? versioned->major != 1 : name != "dltensor")
    throw nb::type_error("its __dlpack__ gave no DLPack tensor of version 0 or 1");
  const nb::dlpack::dltensor& tensor =
      versioned != nullptr ? versioned->tensor : *static_cast<const nb::dlpack::dltensor*>(capsule.data());
  std::optional<std::vector<int64_t>> strides;
  if (tensor.strides != nullptr) strides.emplace(tensor.strides, tensor.strides + tensor.ndim);
  return nb::make_tuple(reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset,
                        std::vector(tensor.shape, tensor.shape + tensor.ndim), strides, tensor.dtype.code,
                        tensor.dtype.bits, tensor.dtype.lanes, tensor.device.device_type,
                        tensor.device.device_id, versioned != nullptr ? versioned->flags : 0);
}

std::vector<const char*> to_c_list(const std::vector<std::string>& texts) {
  std::vector<const char*> list(texts.size() + 1);
  std::ranges::transform(texts, list.begin(), [](const std::string& text) { return text.c_str(); });
  return list;
}

Loader make_loader(const std::string& arch, const std::string& kind, const std::string& max_ptx_version,
                   uint32_t max_registers, uint64_t max_shared, bool validate, bool optimize, bool sidecar,
                   std::optional<uint32_t> image, const std::string& file, uint64_t cache_bytes,
                   const std::vector<std::string>& include_folders,
                   const std::vector<std::string>& definitions) {
  const std::vector<const char*> folders = to_c_list(include_folders);
  const std::vector<const char*> macros = to_c_list(definitions);
  return Loader({.arch = detail::or_null(arch),
                 .kind = detail::or_null(kind),
                 .max_ptx_version = detail::or_null(max_ptx_version),
                 .max_shared = max_shared,
                 .cache_bytes = cache_bytes,
                 .max_registers = max_registers,
                 .no_validate = validate ? 0 : 1,
                 .no_optimize = optimize ? 0 : 1,
                 .no_sidecar = sidecar ? 0 : 1,
                 .has_image = image ? 1 : 0,
                 .image = image.value_or(0),
                 .file = detail::or_null(file),
                 .include_folders = folders.data(),
                 .definitions = macros.data()});
}

nb::dict read_statistics(const Loader& loader) {
  const ks_stats stats = loader.stats();
  nb::dict all;
  for (const auto& [name, count] : {std::pair("files", stats.files),
                                    {"kernels", stats.kernels},
                                    {"valid_kernels", stats.valid_kernels},
                                    {"invalid_kernels", stats.invalid_kernels},
                                    {"cache_hits", stats.cache_hits},
                                    {"cache_misses", stats.cache_misses},
                                    {"cache_evictions", stats.cache_evictions},
                                    {"cache_modules", stats.cache_modules},
                                    {"cache_bytes", stats.cache_bytes}})
    all[name] = count;
  all["mean_load_ms"] = stats.mean_load_ms;
  all["mean_validation_ms"] = stats.mean_validation_ms;
  return all;
}

nb::list poll_watcher(const Watcher& watcher) {
  std::vector<std::tuple<int, std::string, bool, std::string>> reloads;
  {
    const nb::gil_scoped_release unlocked;
    watcher.poll([&reloads](const ks_reload& each) {
      reloads.emplace_back(each.kind, each.path, each.is_breaking != 0, each.message);
    });
  }
  nb::list all;
  for (const auto& [kind, path, is_breaking, message] : reloads)
    all.append(nb::make_tuple(kind, to_python_text(path), is_breaking, to_python_text(message)));
  return all;
}

void bind_loader(nb::module_& module) {
  nb::class_<Loader>(module, "Loader")
      .def(nb::init<>())
      .def("statistics", read_statistics)
      .def("invalidate", &Loader::invalidate);
  nb::class_<Watcher>(module, "Watcher")
      .def("__init__",
           [](Watcher* self, const Device& device, const std::string& path, uint32_t settle_ms,
              uint32_t grace_ms,
              const Loader& loader) { new (self) Watcher(device, path, {settle_ms, grace_ms}, loader); })
      .def("kernel", nb::overload_cast<const std::string&, const std::string&>(&Watcher::kernel, nb::const_),
           Unlocked())
      .def("poll", poll_watcher);
}

void translate_error(const std::exception_ptr& failure, void*) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("kernspect").attr("Error");
    const nb::object details =
        nb::module_::import_("json").attr("loads")(error.json().empty() ? "{}" : error.json());
    PyErr_SetObject(type.ptr(),
                    type(to_python_text(error.what()), ks_status_name(error.status()), details).ptr());
  }
}

void bind_binary(nb::module_& module) {
  const Unlocked unlocked;
  nb::class_<Binary>(module, "Binary")
      .def(nb::init<const std::string&, const Loader&>(), unlocked)
      .def_static("from_bytes",
                  [](const nb::bytes& data, const Loader& loader) {
                    return Binary({static_cast<const std::byte*>(data.data()), data.size()}, loader);
                  })
      .def_static(
          "from_bytes_with_sidecar",
          [](const nb::bytes& data, const nb::bytes& sidecar, const Loader& loader, const std::string& name) {
            return Binary({static_cast<const std::byte*>(data.data()), data.size()},
                          {sidecar.c_str(), sidecar.size()}, loader, name);
          })
      .def("check", &Binary::check, unlocked)
      .def("ptx", &Binary::ptx, unlocked)
      .def("load", &Binary::load, unlocked)
      .def("compat", &Binary::compat, unlocked)
      .def("size", &Binary::size, unlocked)
      .def("variables", &Binary::variables, unlocked)
      .def(
          "find",
          [](const Binary& binary, const std::string& name, const std::string& gpu) {
            return binary.find(name, gpu).json();
          },
          unlocked)
      .def(
          "kernels",
          [](const Binary& binary) {
            std::vector<std::string> all;
            for (const Signature& signature : binary.kernels()) all.push_back(signature.json());
            return all;
          },
          unlocked);
}

}  // namespace

NB_MODULE(_native, module) {
  // Triton keeps its driver, and so our device, beyond the end of the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.def("version", ks_version);
  module.def("last_warnings", [] { return to_python_text(ks_last_warnings()); });
  module.def("describe_dlpack", describe_dlpack);
  module.def("cuda_device_of", [](uintptr_t address) {
    return detail::get<int>(ks_cuda_device_of, reinterpret_cast<const void*>(address));
  });
  module.def("make_loader", make_loader, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  module.def("diff", diff, Unlocked());
  bind_running(module);
  bind_loader(module);
  bind_binary(module);
}
