// No option of nvcc gives both optimised code and types. So types come from a second build of the same
// source, which has debug information, and are lent to the kernels and variables of the first.
#pragma once

#include "loader/binary.hpp"

namespace kernspect {

class BorrowedTypes {
 public:
  // Throws if `typed` cannot be read.
  explicit BorrowedTypes(const Binary& typed);

  // The build of the same kernel that is nearest to its target, or null.
  const Kernel* counterpart_of(const Kernel& kernel) const;

  // A kernel of the same C++ name but for its parameters, or null.
  const Kernel* overload_of(const Kernel& kernel) const;

  // Each gives an error about `file` in place of a type that contradicts the code.
  Diagnostics lend_to(Kernel& kernel, const std::string& file) const;
  Diagnostics lend_to(ModuleVariable& variable, const Image& image, const std::string& file) const;

  // The error that says so. `reason` is a clause.
  Diagnostic contradiction(const std::string& file, const std::string& reason) const;

  const Diagnostics& warnings() const { return warnings_; }

 private:
  struct TypedVariable {
    ModuleVariable variable;
    Target target;
  };

  std::string name_;
  std::multimap<std::string, Kernel> kernels_;  // by a name that lasts from one build to the next
  std::multimap<std::string, TypedVariable> variables_;
  Diagnostics warnings_;
};

}  // namespace kernspect
