// Finds kernels by what a person would type. These patterns all match one kernel, from the best kind of match
// to the worst:
//
//   _ZN3ops4fillIfEEvPT_    its symbol
//   ops::fill<float>        its demangled name, with or without parameters and spaces
//   fill                    its base name, with or without namespaces
//   fi*                     a glob
//
// Only the best matches in a file count. So an `extern "C"` kernel `fill` can still be named beside this one.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"
#include "model/cpp_name.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// Remembers demangled names, since a library has each kernel once for each architecture. Safe to share
// between threads.
class NameCache {
 public:
  // Returns null unless `symbol` is a C++ name. The result lives as long as the cache.
  const CppName* demangled(const std::string& symbol);

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::optional<CppName>> names_;
};

// The kinds of match, from worst to best.
enum class NameMatch : uint8_t { None, Glob, BaseName, Demangled, Symbol };

NameMatch match_name(const std::string& pattern, const std::string& symbol, const CppName* cpp);

bool is_glob(const std::string& pattern);

// Returns the error for a pattern with no match, which suggests the near names among `symbols`.
Error kernel_not_found(const std::string& file, const std::string& pattern,
                       const std::vector<std::string>& symbols);

// Returns the error for a pattern with several matches, which lists the symbols in `candidates`.
Error ambiguous_kernel(const std::string& file, const std::string& pattern,
                       const std::vector<std::string>& candidates);

}  // namespace kernspect
