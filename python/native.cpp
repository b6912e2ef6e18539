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

namespace nb = nanobind;
using namespace kernspect;

namespace {

using Axes = std::array<uint32_t, 3>;

// These mirror the named tuples of _arguments.py.
using Arg = std::tuple<std::string, int, int, nb::bytes, uintptr_t, size_t, std::vector<uint64_t>, bool>;
using Shape = std::tuple<Axes, Axes, Axes, uint32_t, uint32_t, double, int>;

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
  const auto& [grid, block, cluster, shared, threads, timeout, engine] = shape;
  const auto dims = [](const Axes& axes) { return Dim3(axes[0], axes[1], axes[2]); };
  return Launch{dims(grid),    dims(block), shared,  stream,
                dims(cluster), threads,     timeout, static_cast<ks_engine>(engine)}
      .to_c();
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

// Returns the warnings.
std::string launch(const Kernel& kernel, const Shape& shape, const std::vector<Arg>& given,
                   const Stream* stream) {
  const std::vector<ks_arg> args = to_c(given);
  const ks_launch options = to_c(shape, stream);
  const nb::gil_scoped_release unlocked;
  detail::check(ks_kernel_launch(kernel.get(), &options, args.data(), args.size()));
  if (stream != nullptr) stream->synchronize();
  return ks_last_warnings();
}

// Through DLPack or the buffer protocol, and never by copying. The first result keeps the memory alive.
nb::tuple describe_array(nb::handle object) {
  nb::ndarray<> writable;
  nb::ndarray<nb::ro> array;
  const bool is_writable = nb::try_cast(object, writable, false);
  if (is_writable) {
    array = nb::ndarray<nb::ro>(writable);
  } else if (!nb::try_cast(object, array, false)) {
    throw nb::type_error("its elements are of a kind that cannot be passed");
  }
  const nb::capsule owner(new nb::ndarray<nb::ro>(array),
                          [](void* held) noexcept { delete static_cast<nb::ndarray<nb::ro>*>(held); });
  return nb::make_tuple(owner, reinterpret_cast<uintptr_t>(array.data()),
                        std::vector(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                        std::vector(array.stride_ptr(), array.stride_ptr() + array.ndim()),
                        array.dtype().code, array.dtype().bits, array.device_type(), array.device_id(),
                        !is_writable);
}

Loader make_loader(const std::string& arch, const std::string& kind, const std::string& max_ptx_version,
                   uint32_t max_registers, uint64_t max_shared, bool validate, bool optimize, bool sidecar) {
  return Loader({.arch = detail::or_null(arch),
                 .kind = detail::or_null(kind),
                 .max_ptx_version = detail::or_null(max_ptx_version),
                 .max_shared = max_shared,
                 .max_registers = max_registers,
                 .no_validate = validate ? 0 : 1,
                 .no_optimize = optimize ? 0 : 1,
                 .no_sidecar = sidecar ? 0 : 1});
}

void translate_error(const std::exception_ptr& failure, void*) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("kernspect").attr("Error");
    PyErr_SetObject(type.ptr(), type(nb::bytes(error.what()).attr("decode")("utf-8", "replace"),
                                     ks_status_name(error.status()))
                                    .ptr());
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
      .def("check", &Binary::check, unlocked)
      .def("ptx", &Binary::ptx, unlocked)
      .def("load", &Binary::load, unlocked)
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
  module.def("describe_array", describe_array);
  module.def("make_loader", make_loader);
  nb::class_<Loader>(module, "Loader").def(nb::init<>());
  nb::class_<Device>(module, "Device").def(nb::init<const std::string&>()).def("name", &Device::name);
  nb::class_<Stream>(module, "Stream")
      .def("__init__", [](Stream* self, const Device& device, uintptr_t handle) {
        new (self) Stream(device, reinterpret_cast<void*>(handle));
      });
  nb::class_<Kernel>(module, "Kernel")
      .def("outputs", find_outputs)
      .def("launch", launch, nb::arg("shape"), nb::arg("args"), nb::arg("stream").none());
  bind_binary(module);
}
