// What the debug information of a GPU image, or of the host's file around one, declares of kernels and
// variables. Nothing here has been checked against the code yet.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "model/field.hpp"

namespace kernspect {

// A parameter or a variable. Where its type could not be read, `type` is Unsupported, with a size of 0 and
// the reason as its `problem`.
struct SourceDeclaration {
  Field type;  // whose name is the declaration's
  bool is_known = true;
};

struct DeclaredFunction {
  std::vector<SourceDeclaration> parameters;
  bool is_from_nvcc = false;
};

// Safe to share between threads.
class SourceTypes {
 public:
  enum class Side : uint8_t { Device, Host };

  // `pack` is called at the first question, and returns what pack_debug_sections does.
  SourceTypes(Side side, uint32_t pointer_size, std::function<std::string()> pack);
  ~SourceTypes();

  // find_kernel() and find_variable() take the device's symbol. They return nothing if it is not described,
  // or if namesakes from several files differ. They throw if the debug information is damaged.
  std::optional<DeclaredFunction> find_kernel(const std::string& symbol) const;
  std::optional<SourceDeclaration> find_variable(const std::string& symbol) const;

  // Finds a struct or a union by its name with its namespaces. nvcc records no namespaces for the device, so
  // there the result may be a namesake, unless the caller is sure that the type is described.
  std::optional<SourceDeclaration> find_record(const std::string& name) const;

 private:
  class Index;

  Index& index() const;

  Side side_;
  uint32_t pointer_size_;
  mutable std::mutex mutex_;  // libdw caches as it reads
  mutable std::function<std::string()> pack_;
  mutable std::unique_ptr<Index> index_;
  mutable std::exception_ptr failure_;
};

}  // namespace kernspect
