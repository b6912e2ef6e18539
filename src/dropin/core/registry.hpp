// What nvcc's host code registers before `main`: each file's fatbin, and for each kernel and variable the
// host's address that stands for it. Nothing is read until it is used.
// Requires, for all of this: the call lock is held.
#pragma once

#include <unordered_map>

#include "dropin/core/library.hpp"

namespace kernspect::dropin {

struct Registration {
  // This comes first, since the host's code takes the handle for a pointer to it.
  const FatbinWrapper* wrapper = nullptr;
  std::shared_ptr<Library> library = {};
  std::vector<const void*> symbols = {};
  std::vector<std::pair<void**, std::string>> managed = {};  // pointers that we must fill in
};

class Registry {
 public:
  Registration& add(const FatbinWrapper* wrapper);
  void remove(Registration& registration);
  void add_symbol(Registration& registration, const void* host, const char* name, bool is_function);

  // Returns the oldest architecture, from the usual one on, that can run every registered fatbin.
  uint32_t needed_architecture() const;

  bool has_function(const void* host) const;

  // These refuse an address that was not registered as such.
  FunctionPtr function(const void* host);
  DeviceRange variable(const void* host, Handle context);

  static void fill_managed_pointers(Registration& registration, Handle context);

 private:
  struct Symbol {
    Registration* registration = nullptr;
    std::string name;
    bool is_function = false;
    FunctionPtr function = {};
  };

  static Library& library_of(Registration& registration);

  std::unordered_map<const Registration*, std::unique_ptr<Registration>> registrations_;

  // The host linker keeps one copy of a template's stub, so several files may register one address.
  std::unordered_map<const void*, std::vector<Symbol>> symbols_;
};

Registry& registry();

}  // namespace kernspect::dropin
