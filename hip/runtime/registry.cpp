// A file that kernspect-hipcc compiled registers in two steps. First its stub describes each kernel and
// variable, under the file's unit name and the host's symbol. Then Clang's own constructor gives the
// unit's name in place of a fat binary, and ties each symbol to an address on the host.
#include "hip/runtime/registry.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "hip/runtime/mirrors.hpp"
#include "hip/runtime/status.hpp"
#include "sidecar/described_kernels.hpp"
#include "vortex/host_layout.hpp"
#include "vortex/image_metadata.hpp"

// As a stub declares it.
struct kernspectMove {  // NOLINT(readability-identifier-naming)
  unsigned argument, kind, host_offset, host_size, device_offset, device_size;
  const char* name;
};

namespace kernspect::hip {
namespace {

// What one source file has, by the host's symbols.
struct Unit {
  std::map<std::string, const DeviceFunction*> functions;
  std::map<std::string, const DeviceVariable*> variables;
};

// A template's instance has one address on the host, however many files instantiate it.
template <class T>
using Bindings = std::multimap<const void*, std::pair<const Unit*, const T*>>;

struct Registry {
  std::vector<std::unique_ptr<DeviceImage>> images;
  std::vector<std::unique_ptr<DeviceFunction>> functions;
  std::vector<std::unique_ptr<DeviceVariable>> variables;
  std::map<const void*, const DeviceImage*> images_by_address;
  std::set<const DeviceImage*> closed_images;  // those of libraries that have been closed
  std::map<std::string, Unit> described_units;
  Bindings<DeviceFunction> functions_by_handle;
  Bindings<DeviceVariable> variables_by_address;
};

// It is never destroyed, since a program's own destructors may still launch.
Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

// Another library may since have been loaded at the same address.
const DeviceImage& image_at(const void* address, size_t size) {
  const Bytes bytes(&required(static_cast<const uint8_t*>(address)), size);
  const DeviceImage*& known = registry().images_by_address[address];
  if (known == nullptr || known->content.text() != as_text(bytes))
    known = registry().images.emplace_back(std::make_unique<DeviceImage>(bytes)).get();
  // A library that is opened again must start with fresh variables. That is not done when it is closed, since
  // that is also what happens at exit, when the driver may be gone.
  if (registry().closed_images.erase(known) != 0) unload_image(*known);
  return *known;
}

Move read_move(const kernspectMove& move) {
  const auto kind = static_cast<MoveKind>(std::min(move.kind, static_cast<unsigned>(MoveKind::Unknown)));
  return {kind, move.host_offset, move.host_size, move.device_offset, move.device_size, move.name};
}

// For a caller that gives no plan. A stub's takes its place.
std::vector<Move> default_plan(const Kernel& kernel, const Parameter& parameter) {
  const std::optional<Field> host = host_layout_of(kernel, parameter);
  if (!host) return {{.kind = MoveKind::Unknown, .name = name_of(parameter)}};
  return plan_moves(*host, *parameter.layout, name_of(parameter));
}

void check_metadata(const Kernel& kernel, std::span<const hipKernelArgumentMetadata> arguments) {
  if (arguments.size() != kernel.parameters.size()) {
    fail(hipErrorInvalidValue, "'{}' is said to have {} arguments, but has {}", kernel.display_name(),
         arguments.size(), kernel.parameters.size());
  }
  for (const Parameter& parameter : kernel.parameters) {
    const hipKernelArgumentMetadata& said = arguments[parameter.index];
    if (said.offset == parameter.offset && said.size == parameter.size) continue;
    fail(hipErrorInvalidValue, "'{}' of '{}' is said to be {} bytes at {}, but is {} bytes at {}",
         name_of(parameter), kernel.display_name(), said.size, said.offset, parameter.size,
         parameter.offset.value_or(0));
  }
}

DeviceFunction& add_function(const DeviceImage& image, std::string_view name,
                             std::span<const hipKernelArgumentMetadata> arguments) {
  const auto kernel = std::ranges::find(image.kernels, name, &Kernel::name);
  if (kernel == image.kernels.end())
    fail(hipErrorInvalidDeviceFunction, "the image has no kernel '{}'", name);
  check_metadata(*kernel, arguments);
  return *registry().functions.emplace_back(
      std::make_unique<DeviceFunction>(describe_function(image, *kernel)));
}

// With -fgpu-rdc, Clang registers what is private to a file under its symbol, a dot and a hash of the file.
template <class T>
const T* find_named(const std::map<std::string, const T*>& named, std::string_view name) {
  const auto found = named.find(std::string(name.substr(0, name.find('.'))));
  return found != named.end() ? found->second : nullptr;
}

template <class T>
void add_binding(Bindings<T>& bindings, const void* address, const Unit* unit,
                 const std::map<std::string, const T*>& named, const char* name) {
  if (const T* found = find_named(named, name)) bindings.emplace(address, std::pair(unit, found));
}

}  // namespace

DeviceImage::DeviceImage(Bytes bytes)
    : content(Blob::from_string(std::string(as_text(bytes)))),
      vxbin(read_vxbin(ByteReader(content.bytes(), "the image"))),
      facts(read_loading_facts(vxbin)) {
  if (!facts.symbols.contains("__kernspect_data"))
    fail(hipErrorInvalidImage, "this image lacks kernspect's device runtime; link it with kernspect-hipcc");
  const Sidecar sidecar = parse_sidecar(content.share(as_bytes(vxbin.metadata)), "the image's metadata");
  kernels = read_described_kernels(sidecar, Source::Compiler);
}

uint64_t DeviceImage::symbol(const std::string& name) const {
  const auto found = facts.symbols.find(name);
  if (found == facts.symbols.end()) fail(hipErrorInvalidImage, "the image has no symbol '{}'", name);
  return found->second;
}

bool DeviceImage::is_managed(const std::string& variable) const {
  return facts.symbols.contains(variable + std::string(kManagedSuffix));
}

std::optional<Field> host_layout_of(const Kernel& kernel, const Parameter& parameter) {
  return parameter.host_layout ? *parameter.host_layout : derive_host_layout(kernel, parameter);
}

DeviceFunction describe_function(const DeviceImage& image, const Kernel& kernel) {
  DeviceFunction function{&image, &kernel};
  for (const Parameter& parameter : kernel.parameters)
    function.plans.push_back(default_plan(kernel, parameter));
  return function;
}

void add_function_handle(const void* handle, const DeviceFunction& function) {
  registry().functions_by_handle.emplace(handle, std::pair(nullptr, &function));
}

void remove_function_handle(const void* handle) {
  registry().functions_by_handle.erase(handle);
}

const DeviceFunction& find_module_function(const void* handle) {
  if (!registry().functions_by_handle.contains(handle))
    fail(hipErrorInvalidHandle, "the function is not from hipModuleGetFunction, or its module was unloaded");
  return find_function(handle);
}

const DeviceFunction& find_function(const void* handle) {
  const auto [first, end] = registry().functions_by_handle.equal_range(handle);
  if (first == end)
    fail(hipErrorInvalidDeviceFunction, "{} is no kernel of a file that kernspect-hipcc compiled", handle);
  const Kernel& kernel = *first->second.second->kernel;
  for (auto other = first; other != end; ++other) {
    const Kernel& rival = *other->second.second->kernel;
    if (rival.name == kernel.name) continue;
    fail(hipErrorInvalidDeviceFunction,
         "this kernel is ambiguous: it is one on the host, but on the device '{}' in one file and '{}' in "
         "another. Spell its template arguments in one way, such as int64_t everywhere in place of long",
         kernel.display_name(), rival.display_name());
  }
  return *first->second.second;
}

const DeviceVariable& find_variable(const void* symbol) {
  const auto [first, end] = registry().variables_by_address.equal_range(symbol);
  if (first == end) fail(hipErrorInvalidSymbol, "{} is no __device__ or __constant__ variable", symbol);
  const DeviceVariable& variable = *first->second.second;
  if (!std::all_of(first, end,
                   [&](const auto& other) { return variable.is_same_as(*other.second.second); })) {
    fail(hipErrorInvalidSymbol,
         "'{}' is ambiguous: several files each have their own on the device; compile with -fgpu-rdc to "
         "share one",
         source_name_of(variable.name));
  }
  return variable;
}

const std::vector<std::unique_ptr<DeviceImage>>& registered_images() {
  return registry().images;
}

const std::vector<std::unique_ptr<DeviceVariable>>& registered_variables() {
  return registry().variables;
}

#pragma GCC visibility push(default)
extern "C" {

hipError_t __hipRegisterFunctionWithMetadata(void** function_address, const char* kernel_name,
                                             const void* kernel_binary, size_t kernel_size, size_t num_args,
                                             const hipKernelArgumentMetadata* arg_metadata) {
  return guarded(__func__, [&] {
    if (num_args != 0) required(arg_metadata);
    DeviceFunction& function =
        add_function(image_at(kernel_binary, kernel_size), &required(kernel_name), {arg_metadata, num_args});
    required(function_address) = &function;
    add_function_handle(&function, function);
  });
}

void __kernspectDescribeKernel(void* handle, const char* unit, const char* host_name,
                               const kernspectMove* moves, size_t move_count) {
  guarded(__func__, [&] {
    auto* function = static_cast<DeviceFunction*>(handle);
    for (std::vector<Move>& plan : function->plans) plan.clear();
    for (const kernspectMove& move : std::span(moves, move_count))
      function->plans.at(move.argument).push_back(read_move(move));
    registry().described_units[unit].functions[host_name] = function;
  });
}

void __kernspectDescribeVariable(const void* image, size_t image_size, const char* name, const char* unit,
                                 const char* host_name, size_t count, size_t host_stride,
                                 size_t device_stride, const kernspectMove* moves, size_t move_count) {
  guarded(__func__, [&] {
    DeviceVariable variable{&image_at(image, image_size), name, {count, host_stride, device_stride}};
    for (const kernspectMove& move : std::span(moves, move_count))
      variable.plan.moves.push_back(read_move(move));
    registry().described_units[unit].variables[host_name] =
        registry().variables.emplace_back(std::make_unique<DeviceVariable>(std::move(variable))).get();
  });
}

// Clang's wrapper is {u32 magic, u32 version, the fat binary, null}.
Unit* __hipRegisterFatBinary(const char* const* wrapper) {
  auto* unit = new Unit;
  guarded(__func__, [&] {
    const char* name = wrapper[1];
    if (std::strncmp(name, kUnitPrefix.data(), kUnitPrefix.size()) != 0)
      fail(hipErrorInvalidImage, "a HIP file of this program was not compiled by kernspect-hipcc");
    if (auto described = registry().described_units.extract(name)) *unit = std::move(described.mapped());
  });
  return unit;
}

void __hipUnregisterFatBinary(Unit* unit) {
  guarded(__func__, [unit] {
    const auto is_its = [unit](const auto& binding) { return binding.second.first == unit; };
    std::erase_if(registry().functions_by_handle, is_its);
    std::erase_if(registry().variables_by_address, is_its);
    for (const auto& [name, function] : unit->functions) registry().closed_images.insert(function->image);
    for (const auto& [name, variable] : unit->variables) registry().closed_images.insert(variable->image);
    delete unit;
  });
}

// Clang passes further arguments to these two, which say nothing that the stub has not.
int __hipRegisterFunction(Unit* unit, const void* handle, const char* name) {
  return guarded(__func__,
                 [&] { add_binding(registry().functions_by_handle, handle, unit, unit->functions, name); });
}

void __hipRegisterVar(Unit* unit, const void* address, const char* name) {
  guarded(__func__,
          [&] { add_binding(registry().variables_by_address, address, unit, unit->variables, name); });
}

// The host's code reaches a managed variable through `pointer`, and `initial` is the host's own copy of its
// value. If the variable cannot be shared, that copy keeps the program from crashing before it reads the
// error.
void __hipRegisterManagedVar(Unit* unit, void** pointer, void* initial, const char* name, size_t size) {
  *pointer = initial;
  guarded(__func__, [&] {
    const DeviceVariable* variable = find_named(unit->variables, name);
    if (variable == nullptr || variable->plan.host_size() != size)
      fail(hipErrorInvalidSymbol, "the managed variable '{}' has no counterpart on the device",
           source_name_of(name));
    *pointer = std::memcpy(mirror_variable(*variable), initial, size);
    add_binding(registry().variables_by_address, *pointer, unit, unit->variables, name);
  });
}
}
#pragma GCC visibility pop

}  // namespace kernspect::hip
