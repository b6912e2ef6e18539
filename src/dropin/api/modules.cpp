#include "dropin/api/modules.hpp"

#include <cstring>

#include "base/file.hpp"
#include "base/text.hpp"
#include "dropin/core/contexts.hpp"
#include "dropin/core/launch.hpp"
#include "ptx/parse_body.hpp"

namespace kernspect::dropin::api {
namespace {

// Answers the options that are results, and returns the buffer for errors.
std::span<char> take_jit_options(unsigned count, const JitOption* options, void** values) {
  require(count == 0 || (options != nullptr && values != nullptr));
  std::map<JitOption, void**> places;
  for (unsigned i = 0; i < count; ++i) places[options[i]] = &values[i];
  if (places.contains(JitOption::WallTime)) std::memset(places[JitOption::WallTime], 0, sizeof(float));
  const auto start_log = [&places](JitOption buffer, JitOption size) {
    if (!places.contains(buffer) || !places.contains(size) || *places[buffer] == nullptr)
      return std::span<char>();
    const std::span log(static_cast<char*>(*places[buffer]),
                        static_cast<uint32_t>(reinterpret_cast<uintptr_t>(*places[size])));
    if (!log.empty()) log.front() = '\0';
    return log;
  };
  start_log(JitOption::InfoLog, JitOption::InfoLogSize);
  return start_log(JitOption::ErrorLog, JitOption::ErrorLogSize);
}

void logging_errors(std::span<char> log, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (!log.empty()) log[std::string_view(error.what()).copy(log.data(), log.size() - 1)] = '\0';
    throw;
  }
}

// Throws unless all of `module` is valid and defined. A driver compiles all of a module as it loads it, so a
// program expects to hear of bad PTX then.
void require_whole(const ptx::Module& module) {
  if (const std::optional<std::string_view> name = ptx::find_unresolved(module))
    throw Error(ErrorCode::ValidationFailed, {module.name}, "'{}' is used, but not defined",
                printable(*name));
  for (uint32_t function = 0; function < module.functions.size(); ++function) {
    if (!module.functions[function].body) continue;
    const Diagnostics problems = ptx::check_body(module, function);
    if (const Diagnostic* error = first_error(problems)) throw Error(*error);
  }
}

void load(Handle* result, Handle owner, const std::string& name, std::span<char> log,
          const std::function<Units()>& read) {
  require(result != nullptr);
  const auto library = std::make_shared<Library>(name, read, gpu().device);
  library->owner = owner;
  logging_errors(log, [&library] { require_whole(library->module()); });
  *result = gpu().libraries.add(library);
}

void load_from_memory(Handle* result, Handle owner, const void* image, std::span<char> log) {
  require(image != nullptr);
  const std::string name = "the image";
  load(result, owner, name, log, [&] { return ptx_in_image(image, name, gpu().model); });
}

void load_from_file(Handle* result, Handle owner, const char* path, std::span<char> log) {
  const std::string name = &given(path);
  load(result, owner, name, log, [&name] { return ptx_in_file(read_file(name), name, gpu().model); });
}

void add_to_link(Handle handle, const Blob& content, const std::string& name) {
  const std::shared_ptr<Linker> linker = gpu().linkers.get(handle);
  logging_errors(linker->error_log, [&] {
    Units units = ptx_in_file(content, name, gpu().model);
    for (const ptx::Unit& unit : units) ptx::link({&unit, 1}, name);
    std::ranges::move(units, std::back_inserter(linker->units));
  });
}

}  // namespace

void load_module_with_options(Handle* module, const void* image, unsigned count, const JitOption* options,
                              void** values) {
  load_from_memory(module, working_context().handle, image, take_jit_options(count, options, values));
}

void load_module(Handle* module, const void* image) {
  load_module_with_options(module, image, 0, nullptr, nullptr);
}

void load_module_file(Handle* module, const char* path) {
  load_from_file(module, working_context().handle, path, {});
}

void load_library(Handle* library, const void* image, const JitOption* options, void** values, unsigned count,
                  const int*, void**, unsigned) {
  load_from_memory(library, nullptr, image, take_jit_options(count, options, values));
}

void load_library_file(Handle* library, const char* path, const JitOption* options, void** values,
                       unsigned count, const int*, void**, unsigned) {
  load_from_file(library, nullptr, path, take_jit_options(count, options, values));
}

// Launches that are queued keep what they need.
void unload(Handle library) {
  unload_library(*gpu().libraries.get(library));
}

void get_loading_mode(int* mode) {
  constexpr int kLazy = 2;
  given(mode) = kLazy;
}

void get_function(Handle* result, Handle library, const char* name) {
  require(result != nullptr);
  const FunctionPtr function = gpu().libraries.get(library)->function(&given(name));
  require(function != nullptr, Status::ErrorSymbolNotFound);
  *result = handle_of(function);
}

void count_functions(unsigned* count, Handle library) {
  given(count) = static_cast<unsigned>(gpu().libraries.get(library)->module().kernels().size());
}

void list_functions(Handle* functions, unsigned room, Handle handle) {
  require(functions != nullptr);
  const std::shared_ptr<Library> library = gpu().libraries.get(handle);
  const std::vector<uint32_t> kernels = library->module().kernels();
  for (size_t i = 0; i < std::min<size_t>(room, kernels.size()); ++i)
    functions[i] = handle_of(library->function(library->module().functions[kernels[i]].name));
}

void get_global(Address* address, size_t* size, Handle library, const char* name) {
  const std::optional<DeviceVariable> variable = gpu()
                                                     .libraries.get(library)
                                                     ->instance_in(working_context().handle)
                                                     ->module->find_variable(&given(name));
  if (!variable) refuse(Status::ErrorSymbolNotFound);
  store_if_wanted(address, variable->range.address);
  store_if_wanted(size, variable->range.size);
}

// A library serves as its own module in every context, and a kernel as its own function.
void get_module_of_library(Handle* module, Handle library) {
  working_context();
  given(module) = gpu().libraries.get(library)->handle;
}

void get_library_of_function(Handle* library, Handle function) {
  given(library) = given(function_for(function)->library.lock().get()).handle;
}

void create_linker(unsigned count, const JitOption* options, void** values, Handle* linker) {
  working_context();
  require(linker != nullptr);
  *linker = gpu().linkers.add(
      std::make_shared<Linker>(Linker{.error_log = take_jit_options(count, options, values)}));
}

void link_data(Handle linker, int, const void* data, size_t size, const char* name, unsigned,
               const JitOption*, void**) {
  require(data != nullptr && size != 0);
  add_to_link(linker, {nullptr, {static_cast<const uint8_t*>(data), size}},
              name != nullptr ? name : "the input");
}

void link_file(Handle linker, int, const char* path, unsigned, const JitOption*, void**) {
  add_to_link(linker, read_file(&given(path)), path);
}

// What stands for the cubin is the linked PTX, which every call that loads a cubin takes too.
void complete_link(Handle handle, void** image, size_t* size) {
  const std::shared_ptr<Linker> linker = gpu().linkers.get(handle);
  require(image != nullptr && !linker->units.empty());
  logging_errors(linker->error_log, [&linker] {
    const std::shared_ptr<const ptx::Module> module = ptx::link(linker->units, "the linked PTX");
    require_whole(*module);
    linker->output = module->text.text();
  });
  *image = linker->output.data();
  store_if_wanted(size, linker->output.size() + 1);
}

void destroy_linker(Handle linker) {
  gpu().linkers.remove(gpu().linkers.get(linker)->handle);
}

}  // namespace kernspect::dropin::api
