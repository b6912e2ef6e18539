// All that the JIT asks of LLVM. It is implemented by a module of its own, which loads on first use.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace kernspect::jit {

// The widest instructions that compiled code may use.
enum class Vectors : uint8_t { Baseline, Avx2, Avx512 };

// Machine code in memory, until this is destroyed.
class LoadedObject {
 public:
  virtual ~LoadedObject() = default;
  virtual void* find(const std::string& function) = 0;
};

// Safe to share between threads. Failures throw std::runtime_error.
class Backend {
 public:
  virtual ~Backend() = default;

  // Returns everything besides the source that decides what compile() gives: versions, options, the CPU and
  // its features. It is part of the key in the code cache.
  virtual std::string describe(Vectors vectors) const = 0;

  // Compiles the text of an LLVM module to an object file.
  virtual std::string compile(const std::string& source, Vectors vectors) const = 0;

  virtual std::unique_ptr<LoadedObject> load(std::string_view object) const = 0;
};

// The type of the module's one symbol. That function returns null unless `version` is the module's own.
using FindBackend = const Backend* (*)(const char* version);
inline constexpr const char* kFindBackend = "kernspect_jit_backend";

// Loads the module, once. Throws DeviceUnavailable if it cannot.
const Backend& backend();

}  // namespace kernspect::jit
