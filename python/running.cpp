// Binds all that runs on a device.
#include <kernspect/binding.h>

#include <list>

#include "interruptible.hpp"

namespace kernspect {
namespace {

using Axes = std::array<uint32_t, 3>;
using Extents = std::vector<uint64_t>;
using Memory = Buffer<std::byte>;

// These mirror the named tuples of _arguments.py.
using Box = std::tuple<std::array<uint32_t, 5>, uint32_t, std::string, bool>;
using Arg = std::tuple<std::string, int, int, nb::bytes, uintptr_t, size_t, Extents, bool, Extents,
                       std::optional<Box>, nb::tuple>;
using Shape = std::tuple<Axes, Axes, Axes, uint32_t, uint32_t, double, int, bool>;

// The stream comes last, so that its kernels have ended before what they use goes.
struct HeldStream {
  HeldStream(Stream own, nb::object in_use) : arguments(std::move(in_use)), stream(std::move(own)) {}

  void synchronize(nb::handle on_print) {
    try {
      mailbox.wait_interruptibly([this] { stream.synchronize(); }, on_print);
    } catch (...) {
      mailbox.set_stopping(false);
      throw;
    }
    mailbox.set_stopping(false);
  }

  nb::object arguments;
  Mailbox mailbox;
  Stream stream;
};

// The arguments of a launch, or the members of a struct, with all that they point to.
struct Arguments : std::vector<ks_arg> {
  std::list<std::pair<ks_arg, ks_tensor_map>> maps;
  std::list<std::vector<Arg>> given_members;
  std::list<Arguments> members;

  void make_last_a_map(const Box& box) {
    const auto& [sides, swizzle, element, fills_with_nan] = box;
    auto& [tensor, map] = maps.emplace_back(back(), ks_tensor_map{});
    map = {sizeof map, &tensor, {}, swizzle, detail::or_null(element), fills_with_nan ? 1 : 0};
    std::ranges::copy(sides, map.box);
    back() = {.name = tensor.name, .kind = KS_ARG_TENSOR_MAP, .data = &map};
  }
};

// The result refers to `args`.
Arguments to_c(const std::vector<Arg>& args) {
  Arguments result;
  for (const auto& [name, kind, type, value, address, size, shape, is_read_only, strides, box, members] :
       args) {
    const bool is_pointer = kind == KS_ARG_POINTER || kind == KS_ARG_HOST_ARRAY;
    result.push_back({.name = detail::or_null(name),
                      .kind = static_cast<ks_arg_kind>(kind),
                      .type = static_cast<ks_type>(type),
                      .data = is_pointer ? reinterpret_cast<const void*>(address) : value.data(),
                      .size = is_pointer ? size : value.size(),
                      .buffer = kind == KS_ARG_BUFFER ? reinterpret_cast<ks_buffer*>(address) : nullptr,
                      .shape = shape.data(),
                      .rank = static_cast<uint32_t>(shape.size()),
                      .is_read_only = is_read_only ? 1 : 0,
                      .strides = strides.empty() ? nullptr : strides.data()});
    if (box) result.make_last_a_map(*box);
    if (kind != KS_ARG_STRUCT) continue;
    const std::vector<Arg>& given = result.given_members.emplace_back(nb::cast<std::vector<Arg>>(members));
    result.back().data = result.members.emplace_back(to_c(given)).data();
    result.back().size = given.size();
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
  const Arguments args = to_c(given);
  const ks_launch launch = to_c(shape, nullptr);
  std::vector<ks_output_info> found(kernel.signature().info().parameter_count, {sizeof(ks_output_info)});
  found.resize(detail::get<size_t>(ks_kernel_outputs, kernel.get(), &launch, args.data(), args.size(),
                                   found.data(), found.size()));
  std::vector<std::tuple<uint32_t, std::string, int, Extents>> outputs;
  outputs.reserve(found.size());
  for (const ks_output_info& each : found)
    outputs.emplace_back(each.parameter, ks_type_name(each.type), each.type,
                         Extents(each.shape, each.shape + each.rank));
  return outputs;
}

// This and the next two return the warnings.
std::string launch_plainly(const Kernel& kernel, const ks_launch& launch, const std::vector<ks_arg>& args) {
  detail::check(ks_kernel_launch(kernel.get(), &launch, args.data(), args.size()));
  return ks_last_warnings();
}

nb::str launch_and_wait(const Kernel& kernel, const Shape& shape, const std::vector<Arg>& given,
                        nb::handle on_print, nb::handle should_stop, nb::object find_memory) {
  Mailbox mailbox(std::move(find_memory));
  ks_launch launch = to_c(shape, nullptr);
  mailbox.connect(launch);
  const Arguments args = to_c(given);
  return to_python_text(mailbox.wait_interruptibly([&] { return launch_plainly(kernel, launch, args); },
                                                   on_print, should_stop));
}

nb::str submit(const Kernel& kernel, const Shape& shape, const std::vector<Arg>& given, HeldStream& held) {
  ks_launch launch = to_c(shape, &held.stream);
  held.mailbox.connect(launch);
  const Arguments args = to_c(given);
  std::string warnings;
  {
    const nb::gil_scoped_release unlocked;
    warnings = launch_plainly(kernel, launch, args);
  }
  return to_python_text(warnings);
}

Memory find_variable(const Kernel& kernel, const std::string& name, int type, size_t element_size) {
  return Memory(detail::get<ks_buffer*>(ks_kernel_typed_variable, kernel.get(), name.c_str(),
                                        static_cast<ks_type>(type), element_size));
}

nb::str set_variable(const Kernel& kernel, const std::string& name, const Arg& value) {
  const std::vector<Arg> given = {value};
  const Arguments args = to_c(given);
  {
    const nb::gil_scoped_release unlocked;
    detail::check(ks_kernel_set_variable(kernel.get(), name.c_str(), args.data()));
  }
  return to_python_text(ks_last_warnings());
}

// Returns the bound kernel, and the warnings.
std::tuple<Kernel, nb::str> bind_kernel(const Kernel& kernel, const std::string& signature,
                                        const std::string& variables) {
  Kernel bound;
  {
    const nb::gil_scoped_release unlocked;
    bound =
        Kernel(detail::get<ks_kernel*>(ks_kernel_bind, kernel.get(), signature.c_str(), variables.c_str()));
  }
  return {std::move(bound), to_python_text(ks_last_warnings())};
}

Device open_checked(const std::string& name, const std::string& check, std::optional<uint64_t> seed,
                    bool profile, const std::string& suppress) {
  return Device(Checks{check, seed, profile, suppress}, name);
}

nb::tuple take_findings(const Device& device, bool is_final) {
  Findings found;
  {
    // A host function in one of CUDA's streams may need the GIL before it can end.
    const nb::gil_scoped_release unlocked;
    found = device.findings(is_final);
  }
  return nb::make_tuple(to_python_text(found.text), found.json);
}

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def(nb::init<const std::string&>())
      .def("name", &Device::name)
      .def_static("checked", open_checked, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("findings", take_findings)
      .def("limits", [](const Device& device) {
        const ks_device_info info = device.limits();
        return nb::make_tuple(info.architecture, info.multiprocessors, info.threads_per_block,
                              info.registers_per_block, info.shared_memory_per_block);
      });
}

void bind_buffer(nb::module_& module) {
  nb::class_<Memory>(module, "Buffer")
      .def(nb::init<const Device&, size_t>())
      .def("handle", [](const Memory& memory) { return reinterpret_cast<uintptr_t>(memory.get()); })
      .def("size", &Memory::size)
      .def("address", &Memory::address)
      .def("view", &Memory::view)
      .def(
          "write",
          [](const Memory& memory, uintptr_t from, size_t size) {
            memory.write({reinterpret_cast<const std::byte*>(from), size});
          },
          Unlocked())
      .def(
          "read",
          [](const Memory& memory, uintptr_t to, size_t size) {
            detail::check(ks_buffer_read(memory.get(), 0, reinterpret_cast<void*>(to), size));
          },
          Unlocked())
      .def(
          "copy_from",
          [](const Memory& to, const Memory& from, const HeldStream* held) {
            to.copy_from(from, held != nullptr ? &held->stream : nullptr);
          },
          nb::arg(), nb::arg().none(), Unlocked());
}

void bind_stream(nb::module_& module) {
  nb::class_<Event>(module, "Event")
      .def(nb::init<const Device&>())
      .def("is_done", &Event::is_done)
      .def("milliseconds_since", &Event::milliseconds_since, Unlocked());
  nb::class_<HeldStream>(module, "Stream")
      .def(
          "__init__",
          [](HeldStream* self, const Device& device, std::optional<uintptr_t> handle, nb::object in_use) {
            Stream stream = handle ? Stream(device, reinterpret_cast<void*>(*handle)) : Stream(device);
            new (self) HeldStream(std::move(stream), std::move(in_use));
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def("synchronize", &HeldStream::synchronize, nb::arg().none())
      .def("cancel", [](HeldStream& held) { held.mailbox.set_stopping(true); })
      .def("record", [](const HeldStream& held, const Event& event) { held.stream.record(event); })
      .def("wait", [](const HeldStream& held, const Event& event) { held.stream.wait(event); })
      .def(
          "synchronize_with",
          [](HeldStream& held, const Event& event, nb::handle on_print) {
            held.mailbox.wait_interruptibly([&event] { event.synchronize(); }, on_print);
          },
          nb::arg(), nb::arg().none());
}

}  // namespace

void bind_running(nb::module_& module) {
  bind_device(module);
  bind_stream(module);
  bind_buffer(module);
  nb::class_<Kernel>(module, "Kernel")
      .def("signature", [](const Kernel& kernel) { return kernel.signature().json(); })
      .def("variable", find_variable)
      .def("bind", bind_kernel)
      .def("variables", &Kernel::variables, Unlocked())
      .def("set_variable", set_variable)
      .def("outputs", find_outputs)
      .def("launch", launch_and_wait, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg().none())
      .def("submit", submit);
}

}  // namespace kernspect
