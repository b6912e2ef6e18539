// Finding kernels by what a person would type.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"
#include "model/cpp_name.hpp"
#include "model/kernel.hpp"

namespace kernspect {

// A library has each kernel once for each architecture, so demangling is worth remembering.
// Safe to share between threads.
class NameCache {
 public:
  // Null unless it is a C++ name. The result lives as long as the cache.
  const CppName* demangled(const std::string& symbol);

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::optional<CppName>> names_;
};

// From worst to best. Only the best matches in a file count.
enum class NameMatch : uint8_t { None, Glob, BaseName, Demangled, Symbol };

NameMatch match_name(const std::string& pattern, const std::string& symbol, const CppName* cpp);

bool is_glob(const std::string& pattern);

// Suggests the near names among `symbols`.
Error kernel_not_found(const std::string& file, const std::string& pattern,
                       const std::vector<std::string>& symbols);

// Lists `candidates`, each symbol once.
Error ambiguous_kernel(const std::string& file, const std::string& pattern,
                       const std::vector<std::string>& candidates);

}  // namespace kernspect
