#include "dropin/api/registration.hpp"

#include "dropin/core/contexts.hpp"
#include "dropin/core/registry.hpp"

namespace kernspect::dropin::api {
namespace {

struct Configuration {
  Size3 grid, block;
  size_t shared;
  Handle stream;
};

// A launch's arguments are worked out after its configuration is pushed, and may launch kernels themselves.
// It has no destructor, since the destructor of a static variable may launch a kernel too.
struct Configurations {
  std::array<Configuration, 64> entries;
  size_t count;
};

thread_local Configurations configurations;

Registration& registration_for(void** handle) {
  return given(reinterpret_cast<Registration*>(handle));
}

}  // namespace

void** register_fatbin(const FatbinWrapper* wrapper) {
  return reinterpret_cast<void**>(&registry().add(wrapper));
}

void end_registration(void** handle) {
  registration_for(handle);
}

void unregister_fatbin(void** handle) {
  registry().remove(registration_for(handle));
}

void register_function(void** handle, const void* stub, const char*, const char* name, int, void*, void*,
                       void*, void*, void*) {
  registry().add_symbol(registration_for(handle), stub, name, true);
}

void register_variable(void** handle, const void* shadow, const char*, const char* name, int, size_t, int,
                       int) {
  registry().add_symbol(registration_for(handle), shadow, name, false);
}

void register_managed_variable(void** handle, void** pointer, const char*, const char* name, int, size_t, int,
                               int) {
  Registration& registration = registration_for(handle);
  registry().add_symbol(registration, static_cast<const void*>(pointer), name, false);
  registration.managed.emplace_back(pointer, name);
}

// The host calls this before it first uses a managed variable, and again for as long as the result is 0.
char initialize_module(void** handle) {
  Registry::fill_managed_pointers(registration_for(handle), current_context().handle);
  return 1;
}

void push_configuration(Size3 grid, Size3 block, size_t shared, Handle stream) {
  // An exception in an argument leaves its configuration behind, so the oldest entries are written over.
  configurations.entries[configurations.count++ % configurations.entries.size()] = {grid, block, shared,
                                                                                    stream};
}

void pop_configuration(Size3* grid, Size3* block, size_t* shared, void* stream) {
  require(configurations.count != 0, Status::ErrorMissingConfiguration);
  const Configuration& top = configurations.entries[--configurations.count % configurations.entries.size()];
  given(grid) = top.grid;
  given(block) = top.block;
  given(shared) = top.shared;
  given(static_cast<Handle*>(stream)) = top.stream;
}

// The stub asks only once, and ignores a failure. So its own address serves as the handle, and a kernel that
// cannot be loaded fails at each launch.
void get_kernel_for_stub(const void** kernel, const void* stub) {
  given(kernel) = stub;
}

void get_symbol_address(Address* address, const void* symbol) {
  given(address) = registry().variable(symbol, working_context().handle).address;
}

void get_symbol_size(size_t* size, const void* symbol) {
  given(size) = registry().variable(symbol, working_context().handle).size;
}

}  // namespace kernspect::dropin::api
