#include "dropin/api/hooks.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <mutex>

#include "base/file.hpp"
#include "dropin/abi/entry_points.hpp"
#include "dropin/core/call_site.hpp"
#include "dropin/core/code.hpp"
#include "formats/detect.hpp"

namespace kernspect::dropin::api {
namespace {

using Word = uintptr_t;

template <class... Arguments>
int invoke(void* function, Arguments... arguments) {
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : -1;
}

// Another function of the library that has `known`, which the program may have opened by any path.
void* beside(void* known, const char* name) {
  void* library = ::dlopen(binary_at(known).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* found = ::dlsym(library, name);
  ::dlclose(library);
  return found;
}

// Both libraries give a text in two calls: first its size with its NUL, and then its bytes.
std::string read_text(void* known, const char* size_function, const char* text_function, Word object) {
  size_t size = 0;
  if (invoke(beside(known, size_function), object, &size) != 0 || size <= 1) return "";
  std::string text(size, '\0');
  if (invoke(beside(known, text_function), object, text.data()) != 0) return "";
  text.resize(text.find('\0') != std::string::npos ? text.find('\0') : size);
  return text;
}

// Remembers the PTX behind a cubin. A failure here only means that the cubin cannot be run, which the user
// hears of if it is ever loaded.
void keep_if_possible(Word cubin, const std::function<std::string()>& find_ptx) noexcept try {
  const Blob content = view_of_image(reinterpret_cast<const void*>(cubin));
  if (!content.text().starts_with(kElfMagic)) return;
  if (const std::string text = find_ptx(); !text.empty()) keep_ptx(content, text);
} catch (...) {
  return;
}

int get_compiled_cubin(void* real, Word program, Word cubin, Word, Word, Word) {
  const int result = invoke(real, program, cubin);
  size_t size = 0;
  if (result == 0 && invoke(beside(real, "nvrtcGetCUBINSize"), program, &size) == 0 && size != 0)
    keep_if_possible(cubin, [&] { return read_text(real, "nvrtcGetPTXSize", "nvrtcGetPTX", program); });
  return result;
}

// All that has gone into one of nvJitLink's links, so that it can be made again.
struct Link {
  struct Input {
    int type = 0;
    Blob content;
    std::string name;
  };

  void* create = nullptr;
  std::vector<std::string> options = {};
  std::vector<Input> inputs = {};
};

class Links {
 public:
  static Links& instance() {
    static Links& links = *new Links;
    return links;
  }

  void change(Word handle, const std::function<void(Link&)>& edit) noexcept try {
    const std::lock_guard lock(mutex_);
    edit(links_[handle]);
  } catch (...) {
    remove(handle);
  }

  void remove(Word handle) {
    const std::lock_guard lock(mutex_);
    links_.erase(handle);
  }

 private:
  std::mutex mutex_;
  std::map<Word, Link> links_;
};

// Links the same inputs again with -ptx, since only nvJitLink itself can tell what link-time optimisation
// makes of them.
std::string link_again_to_ptx(const Link& link) {
  std::vector<const char*> options = {"-ptx"};
  for (const std::string& option : link.options) options.push_back(option.c_str());
  Word handle = 0;
  bool is_good = invoke(link.create, &handle, static_cast<uint32_t>(options.size()), options.data()) == 0;
  for (const auto& [type, content, name] : link.inputs) {
    is_good = is_good && invoke(beside(link.create, "nvJitLinkAddData"), handle, type, content.bytes().data(),
                                content.size(), name.c_str()) == 0;
  }
  is_good = is_good && invoke(beside(link.create, "nvJitLinkComplete"), handle) == 0;
  std::string text =
      is_good ? read_text(link.create, "nvJitLinkGetLinkedPtxSize", "nvJitLinkGetLinkedPtx", handle) : "";
  if (handle != 0) invoke(beside(link.create, "nvJitLinkDestroy"), &handle);
  return text;
}

// nvJitLink gives PTX only if all of its inputs are its own intermediate code. So those are linked alone, and
// what they leave undefined then comes from the PTX of the others.
Link with_intermediate_code_as_ptx(Link link) {
  constexpr int kIntermediateCode = 3;
  const auto is_intermediate = [](const Link::Input& input) { return input.type == kIntermediateCode; };
  Link intermediate = link;
  std::erase_if(intermediate.inputs, std::not_fn(is_intermediate));
  std::string text = intermediate.inputs.empty() ? "" : link_again_to_ptx(intermediate);
  if (text.empty()) return link;
  std::erase_if(link.inputs, is_intermediate);
  link.inputs.push_back({0, Blob::from_string(std::move(text)), "the optimised code"});
  return link;
}

std::string ptx_behind(Link link) {
  if (std::ranges::count(link.options, "-lto") != 0) {
    if (std::string text = link_again_to_ptx(link); !text.empty()) return text;
    link = with_intermediate_code_as_ptx(std::move(link));
  }
  const auto option =
      std::ranges::find_if(link.options, [](const std::string& each) { return each.starts_with("-arch="); });
  const std::optional<Target> target =
      option != link.options.end() ? parse_target(option->substr(option->find('=') + 1)) : std::nullopt;
  if (!target) return "";
  Units units;
  for (const auto& [type, content, name] : link.inputs)
    std::ranges::move(ptx_in_file(content, name, {target->number}), std::back_inserter(units));
  return units.empty() ? "" : std::string(ptx::link(units, "the linked PTX")->text.text());
}

int create_link(void* real, Word handle, Word count, Word options, Word, Word) {
  const int result = invoke(real, handle, count, options);
  if (result != 0) return result;
  const auto* first = reinterpret_cast<const char* const*>(options);
  Links::instance().change(*reinterpret_cast<const Word*>(handle),
                           [&](Link& link) { link = {real, {first, first + static_cast<uint32_t>(count)}}; });
  return result;
}

int add_link_data(void* real, Word handle, Word type, Word data, Word size, Word name) {
  const int result = invoke(real, handle, type, data, size, name);
  if (result != 0) return result;
  Links::instance().change(handle, [&](Link& link) {
    link.inputs.push_back({static_cast<int>(type),
                           Blob::from_string({reinterpret_cast<const char*>(data), size}),
                           name != 0 ? reinterpret_cast<const char*>(name) : "the input"});
  });
  return result;
}

int add_link_file(void* real, Word handle, Word type, Word path, Word, Word) {
  const int result = invoke(real, handle, type, path);
  if (result != 0) return result;
  const auto* name = reinterpret_cast<const char*>(path);
  Links::instance().change(
      handle, [&](Link& link) { link.inputs.push_back({static_cast<int>(type), read_file(name), name}); });
  return result;
}

int get_linked_cubin(void* real, Word handle, Word cubin, Word, Word, Word) {
  const int result = invoke(real, handle, cubin);
  Link link;
  Links::instance().change(handle, [&link](Link& known) { link = known; });
  if (result == 0 && link.create != nullptr) keep_if_possible(cubin, [&link] { return ptx_behind(link); });
  return result;
}

int destroy_link(void* real, Word handle, Word, Word, Word, Word) {
  if (handle != 0) Links::instance().remove(*reinterpret_cast<const Word*>(handle));
  return invoke(real, handle);
}

}  // namespace

void* find_hook(std::string_view name) {
  constexpr std::array<Hook, kHookedFunctions.size()> kHooks = {
      get_compiled_cubin, create_link, add_link_data, add_link_file, get_linked_cubin, destroy_link};
  const auto* found = std::ranges::find(kHookedFunctions, name);
  return found != kHookedFunctions.end() ? reinterpret_cast<void*>(kHooks[found - kHookedFunctions.begin()])
                                         : nullptr;
}

}  // namespace kernspect::dropin::api
