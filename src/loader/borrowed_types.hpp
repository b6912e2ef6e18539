// No option of nvcc gives both optimised code and types. So types come from a second build of the same
// source, which has debug information, and are lent to the kernels and variables of the first.
#pragma once

#include "loader/binary.hpp"

namespace kernspect {

class BorrowedTypes {
 public:
  // Throws if `typed` cannot be read.
  explicit BorrowedTypes(const Binary& typed);

  // Returns the typed build of the same kernel whose target is nearest, or null.
  const Kernel* counterpart_of(const Kernel& kernel) const;

  // Returns a typed kernel that has the same C++ name, whatever its parameters, or null.
  const Kernel* overload_of(const Kernel& kernel) const;

  // These give a kernel or a variable its types. Where a type contradicts the code, they return an error
  // about `file` instead.
  Diagnostics lend_to(Kernel& kernel, const std::string& file) const;
  Diagnostics lend_to(ModuleVariable& variable, const Image& image, const std::string& file) const;

  // Returns the error for types that do not fit `file`. `reason` is a clause.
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
