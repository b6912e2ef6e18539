#include "dropin/core/call_site.hpp"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/file.hpp"
#include "dropin/core/call.hpp"
#include "model/cpp_name.hpp"

namespace kernspect::dropin {
namespace {

// Returns true if `function` is one of the layers that headers put between a program and its call.
bool is_wrapper(std::string_view function) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"thrust::", "cub::", "cuda::", "std::", "__gnu_cxx::", "__device_stub_", "__wrapper__device_stub_",
       "__cuda", "cudaMalloc<", "cudaMallocManaged<", "cudaMallocHost", "cudaHostAlloc<", "cudaMallocPitch<",
       "cudaMallocAsync", "cudaLaunch", "cudaMemcpyToSymbol", "cudaMemcpyFromSymbol"});
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return function.starts_with(prefix); });
}

bool is_wrapper_file(std::string_view file) {
  constexpr auto kParts = std::to_array<std::string_view>(
      {"/cuda_runtime.h", "/crt/", "/thrust/", "/cub/", "/cuda/std/", "/include/c++/", ".cudafe1.stub.c"});
  return std::ranges::any_of(kParts, [&](std::string_view part) { return file.find(part) != file.npos; });
}

bool is_named(Dwarf_Die& function, std::string_view symbol) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  if (name == nullptr) name = dwarf_diename(&function);
  return name != nullptr && name == symbol;
}

// Moves `call` outwards through inlined code, for as long as it is in a wrapper.
void leave_inlined_wrappers(Dwarf_Die& unit, Dwarf_Addr address, std::string_view stub, HostCall& call) {
  Dwarf_Die* innermost = nullptr;
  Dwarf_Die* scopes = nullptr;
  Dwarf_Files* files = nullptr;
  const bool is_found =
      dwarf_getscopes(&unit, address, &innermost) > 0 && dwarf_getsrcfiles(&unit, &files, nullptr) == 0;
  const int count = is_found ? dwarf_getscopes_die(innermost, &scopes) : 0;
  for (int i = 0; i < count; ++i) {
    const auto read = [&](unsigned name, Dwarf_Word& value) {
      Dwarf_Attribute attribute;
      return dwarf_formudata(dwarf_attr(&scopes[i], name, &attribute), &value) == 0;
    };
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    if (!read(DW_AT_call_file, file) || !read(DW_AT_call_line, line)) continue;
    if (!is_wrapper_file(call.file) && !is_named(scopes[i], stub)) break;
    if (const char* name = dwarf_filesrc(files, file, nullptr, nullptr)) call.file = name;
    call.line = static_cast<uint32_t>(line);
  }
  std::free(innermost);
  std::free(scopes);
}

void add_source_line(Dwfl_Module* module, Dwarf_Addr address, std::string_view stub, HostCall& call) {
  int line = 0;
  const char* file =
      dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr, nullptr, nullptr);
  if (file == nullptr) return;
  call.file = file;
  call.line = static_cast<uint32_t>(line);
  Dwarf_Addr bias = 0;
  if (Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias))
    leave_inlined_wrappers(*unit, address - bias, stub, call);
}

const link_map* loaded_file_at(const void* address) {
  Dl_info symbol{};
  link_map* file = nullptr;
  return ::dladdr1(address, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) != 0 ? file : nullptr;
}

std::vector<void*> frames_from(const void* first) {
  constexpr int kMostFrames = 32;
  std::array<void*, kMostFrames> frames{};
  const auto end = frames.begin() + ::backtrace(frames.data(), kMostFrames);
  std::vector<void*> found(std::find(frames.begin(), end, first), end);
  return found;
}

// Opens each file when a frame first lies in it.
class Symbolizer {
 public:
  // Describes one frame. Returns nothing if it is a frame of `stub`.
  std::optional<HostCall> describe(const void* return_address, std::string_view stub) {
    const link_map* file = loaded_file_at(return_address);
    if (file == nullptr) return HostCall{};
    const std::string path = binary_at(return_address);
    // The return address may belong to the next line already.
    const Dwarf_Addr address = reinterpret_cast<uintptr_t>(return_address) - 1;
    HostCall call{.binary = file_name(path), .offset = address - file->l_addr};
    Dwfl_Module* module = open(path, file->l_addr);
    if (module == nullptr) return call;
    if (const char* symbol = dwfl_module_addrname(module, address)) {
      if (symbol == stub) return std::nullopt;
      const std::optional<CppName> cpp = demangle(symbol);
      call.caller = cpp ? cpp->qualified : symbol;
    }
    add_source_line(module, address, stub, call);
    return call;
  }

 private:
  Dwfl_Module* open(const std::string& path, uintptr_t base) {
    // Only what is in the file itself counts, since libdw's own search may go to the network.
    static constexpr Dwfl_Callbacks kCallbacks = {nullptr, [](auto...) { return -1; }, nullptr, nullptr};
    auto& [session, module] = files_[{path, base}];
    if (session) return module;
    session = {dwfl_begin(&kCallbacks), dwfl_end};
    if (!session) return nullptr;
    module = dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, base, true);
    dwfl_report_end(session.get(), nullptr, nullptr);
    return module;
  }

  std::map<std::pair<std::string, uintptr_t>, std::pair<std::shared_ptr<Dwfl>, Dwfl_Module*>> files_;
};

}  // namespace

CallSite CallSite::here() {
  return {current_call().name, frames_from(current_call().return_address)};
}

// The first frame must look like the others, which lie just after their instruction.
CallSite CallSite::of_signal(const void* instruction) {
  std::vector<void*> frames = frames_from(instruction);
  frames.resize(std::max<size_t>(frames.size(), 1));
  frames.front() = const_cast<char*>(static_cast<const char*>(instruction)) + 1;
  return {"", std::move(frames)};
}

HostCall CallSite::describe(std::string_view stub) const {
  // A mistake in a loop comes here again and again.
  static constinit std::mutex mutex;
  static auto& known = *new std::map<std::vector<void*>, HostCall>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = known.try_emplace(returns);
  if (is_new) {
    Symbolizer symbolizer;
    for (const void* address : returns) {
      const std::optional<HostCall> frame = symbolizer.describe(address, stub);
      if (!frame) continue;
      entry->second = *frame;
      if (frame->binary.starts_with("libc.so")) continue;
      if (frame->line != 0 ? !is_wrapper_file(frame->file) : !is_wrapper(frame->caller)) break;
    }
  }
  HostCall call = entry->second;
  call.name = name;
  return call;
}

std::string binary_at(const void* address) {
  const link_map* file = loaded_file_at(address);
  if (file == nullptr) return "";
  std::error_code ignored;
  return file->l_name[0] != '\0' ? file->l_name
                                 : std::filesystem::read_symlink("/proc/self/exe", ignored).string();
}

}  // namespace kernspect::dropin
