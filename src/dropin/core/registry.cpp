#include "dropin/core/registry.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "dropin/core/call.hpp"
#include "dropin/core/contexts.hpp"

namespace kernspect::dropin {

Registry& registry() {
  static Registry& instance = *new Registry;
  return instance;
}

Registration& Registry::add(const FatbinWrapper* wrapper) {
  auto registration = std::make_unique<Registration>(Registration{wrapper});
  Registration& added = *registration;
  registrations_.emplace(&added, std::move(registration));
  return added;
}

void Registry::remove(Registration& registration) {
  for (const void* host : registration.symbols) {
    std::erase_if(symbols_[host], [&](const Symbol& symbol) { return symbol.registration == &registration; });
    if (symbols_[host].empty()) symbols_.erase(host);
  }
  if (registration.library) unload_library(*registration.library);
  registrations_.erase(&registration);
}

void Registry::add_symbol(Registration& registration, const void* host, const char* name, bool is_function) {
  registration.symbols.push_back(host);
  symbols_[host].push_back({&registration, name, is_function});
}

uint32_t Registry::needed_architecture() const {
  uint32_t needed = kUsualArchitecture;
  for (const auto& [key, registration] : registrations_)
    needed = std::max(needed, architecture_needed_by(*registration->wrapper));
  return needed;
}

Library& Registry::library_of(Registration& registration) {
  if (registration.library) return *registration.library;
  const std::string name = file_name(binary_at(registration.wrapper));
  const auto read = [wrapper = registration.wrapper, name, model = gpu().model] {
    return ptx_in_image(wrapper, name, model);
  };
  registration.library = std::make_shared<Library>(name, read, gpu().device);
  gpu().libraries.add(registration.library);
  return *registration.library;
}

bool Registry::has_function(const void* host) const {
  const auto found = symbols_.find(host);
  return found != symbols_.end() && found->second.front().is_function;
}

FunctionPtr Registry::function(const void* host) {
  const bool is_called_a_handle = host != nullptr && current_call().interface == Interface::Runtime13;
  require(has_function(host),
          is_called_a_handle ? Status::ErrorInvalidResourceHandle : Status::ErrorInvalidDeviceFunction);
  Symbol& symbol = symbols_.at(host).front();
  if (!symbol.function) symbol.function = library_of(*symbol.registration).function(symbol.name);
  if (symbol.function) {
    symbol.function->stub = host;
    return symbol.function;
  }
  throw Refusal{
      Status::ErrorInvalidDeviceFunction,
      Incident{{.kernel = symbol.name, .message = "the program's PTX lacks a kernel that its host code has"},
               ErrorCode::KernelNotFound}};
}

DeviceRange Registry::variable(const void* host, Handle context) {
  const auto found = symbols_.find(host);
  require(found != symbols_.end() && !found->second.front().is_function, Status::ErrorInvalidSymbol);
  const Symbol& symbol = found->second.front();
  const std::optional<DeviceVariable> variable =
      library_of(*symbol.registration).instance_in(context)->module->find_variable(symbol.name);
  if (!variable) refuse(Status::ErrorInvalidSymbol);
  return variable->range;
}

// Host code names a managed variable by what its pointer leads to, so that address is registered too.
void Registry::fill_managed_pointers(Registration& registration, Handle context) {
  for (const auto& [pointer, name] : registration.managed) {
    const std::optional<DeviceVariable> variable =
        library_of(registration).instance_in(context)->module->find_variable(name);
    if (!variable) continue;
    *pointer = reinterpret_cast<void*>(variable->range.address);
    registry().add_symbol(registration, *pointer, name.c_str(), false);
  }
  registration.managed.clear();
}

}  // namespace kernspect::dropin
