// The private half of the Python package: the C++ API, with arguments as Python has them.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <kernspect/kernspect.hpp>

#include "interruptible.hpp"

namespace nb = nanobind;
using namespace kernspect;

namespace {

using Axes = std::array<uint32_t, 3>;

// These mirror the named tuples of _arguments.py.
using Arg = std::tuple<std::string, int, int, nb::bytes, uintptr_t, size_t, std::vector<uint64_t>, bool>;
using Shape = std::tuple<Axes, Axes, Axes, uint32_t, uint32_t, double, int, bool>;

// The result refers to `args`.
std::vector<ks_arg> to_c(const std::vector<Arg>& args) {
  std::vector<ks_arg> result;
  for (const auto& [name, kind, type, value, address, size, shape, is_read_only] : args) {
    const bool is_pointer = kind == KS_ARG_POINTER;
    result.push_back({.name = detail::or_null(name),
                      .kind = static_cast<ks_arg_kind>(kind),
                      .type = static_cast<ks_type>(type),
                      .data = is_pointer ? reinterpret_cast<const void*>(address) : value.data(),
                      .size = is_pointer ? size : value.size(),
                      .shape = shape.data(),
                      .rank = static_cast<uint32_t>(shape.size()),
                      .is_read_only = is_read_only ? 1 : 0});
  }
  return result;
}

ks_launch to_c(const Shape& shape, const Stream* stream) {
  const auto& [grid, block, cluster, shared, threads, timeout, engine, is_cooperative] = shape;
  const auto dims = [](const Axes& axes) { return Dim3(axes[0], axes[1], axes[2]); };
  Launch launch{dims(grid),    dims(block), shared,  stream,
                dims(cluster), threads,     timeout, static_cast<ks_engine>(engine)};
  launch.is_cooperative = is_cooperative;
  return launch.to_c();
}

auto find_outputs(const Kernel& kernel, const Shape& shape, const std::vector<Arg>& given) {
  const std::vector<ks_arg> args = to_c(given);
  const ks_launch launch = to_c(shape, nullptr);
  std::vector<ks_output_info> found(kernel.signature().info().parameter_count, {sizeof(ks_output_info)});
  found.resize(detail::get<size_t>(ks_kernel_outputs, kernel.get(), &launch, args.data(), args.size(),
                                   found.data(), found.size()));
  std::vector<std::tuple<uint32_t, std::string, std::vector<uint64_t>>> outputs;
  for (const ks_output_info& each : found)
    outputs.emplace_back(each.parameter, ks_type_name(each.type),
                         std::vector(each.shape, each.shape + each.rank));
  return outputs;
}

// This and the next return the warnings.
nb::str launch_on_gpu(const Kernel& kernel, const Shape& shape, const std::vector<Arg>& given,
                      const Stream* stream) {
  const std::vector<ks_arg> args = to_c(given);
  const ks_launch options = to_c(shape, stream);
  std::string warnings;
  {
    const nb::gil_scoped_release unlocked;
    detail::check(ks_kernel_launch(kernel.get(), &options, args.data(), args.size()));
    warnings = ks_last_warnings();
    if (stream != nullptr) stream->synchronize();
  }
  return to_python_text(warnings);
}

nb::str launch_on_cpu(const Kernel& kernel, const Shape& shape, const std::vector<Arg>& given) {
  return to_python_text(launch_interruptibly(kernel, to_c(shape, nullptr), to_c(given)));
}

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

Loader make_loader(const std::string& arch, const std::string& kind, const std::string& max_ptx_version,
                   uint32_t max_registers, uint64_t max_shared, bool validate, bool optimize, bool sidecar,
                   std::optional<uint32_t> image, const std::string& file) {
  return Loader({.arch = detail::or_null(arch),
                 .kind = detail::or_null(kind),
                 .max_ptx_version = detail::or_null(max_ptx_version),
                 .max_shared = max_shared,
                 .max_registers = max_registers,
                 .no_validate = validate ? 0 : 1,
                 .no_optimize = optimize ? 0 : 1,
                 .no_sidecar = sidecar ? 0 : 1,
                 .has_image = image ? 1 : 0,
                 .image = image.value_or(0),
                 .file = detail::or_null(file)});
}

Device open_checked(const std::string& name, const std::string& check, std::optional<uint64_t> seed,
                    bool profile, const std::string& suppress) {
  return Device(Checks{check, seed, profile, suppress}, name);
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
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Binary>(module, "Binary")
      .def(nb::init<const std::string&, const Loader&>(), unlocked)
      .def_static("from_bytes",
                  [](const nb::bytes& data, const Loader& loader) {
                    return Binary({static_cast<const std::byte*>(data.data()), data.size()}, loader);
                  })
      .def_static("from_bytes_with_sidecar",
                  [](const nb::bytes& data, const nb::bytes& sidecar, const Loader& loader) {
                    return Binary({static_cast<const std::byte*>(data.data()), data.size()},
                                  {sidecar.c_str(), sidecar.size()}, loader);
                  })
      .def("check", &Binary::check, unlocked)
      .def("ptx", &Binary::ptx, unlocked)
      .def("load", &Binary::load, unlocked)
      .def("compat", &Binary::compat, unlocked)
      .def("size", &Binary::size, unlocked)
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
  nb::register_exception_translator(translate_error);
  module.def("version", ks_version);
  module.def("last_warnings", [] { return to_python_text(ks_last_warnings()); });
  module.def("describe_dlpack", describe_dlpack);
  module.def("cuda_device_of", [](uintptr_t address) {
    return detail::get<int>(ks_cuda_device_of, reinterpret_cast<const void*>(address));
  });
  module.def("make_loader", make_loader, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("diff", diff, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<Loader>(module, "Loader").def(nb::init<>());
  nb::class_<Device>(module, "Device")
      .def(nb::init<const std::string&>())
      .def("name", &Device::name)
      .def_static("checked", open_checked, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("findings", [](const Device& device, bool is_final) {
        const Findings found = device.findings(is_final);
        return nb::make_tuple(to_python_text(found.text), found.json);
      });
  nb::class_<Stream>(module, "Stream")
      .def("__init__", [](Stream* self, const Device& device,
                          uintptr_t handle) { new (self) Stream(device, reinterpret_cast<void*>(handle)); })
      .def("synchronize", &Stream::synchronize, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<Kernel>(module, "Kernel")
      .def("outputs", find_outputs)
      .def("launch_on_cpu", launch_on_cpu)
      .def("launch_on_gpu", launch_on_gpu, nb::arg("shape"), nb::arg("args"), nb::arg("stream").none());
  bind_binary(module);
}
