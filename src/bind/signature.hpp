// The signature that a binding carries, and its comparison with the kernel that is loaded.
//
// It is the JSON of `inspect`, cut down to what decides the bytes of the arguments. What the code does with
// them is left out, so an edit to a kernel's body never makes a binding stale. The variables have a text of
// their own, since all the kernels of a module share them.
#pragma once

#include "base/error.hpp"
#include "model/kernel.hpp"
#include "model/variable.hpp"

namespace kernspect::binding {

// Each result is printable ASCII on short lines. It has no three quotes in a row and no quote after a closing
// parenthesis, so it can stand in a raw string of C++, C# or Python.
std::string write_signature(const Kernel& kernel);
std::string write_variables(std::span<const ModuleVariable> variables);

// The reasons why a binding of `written_for` does not fit `now`, one to a line.
std::vector<std::string> differences_for_binding(const Kernel& written_for, const Kernel& now);

// What a binding was written for.
class Expectation {
 public:
  // Takes the texts from above, of which `variables` may be empty. Throws if they are not such texts.
  Expectation(std::string_view signature, std::string_view variables);

  // Throws ParameterMismatch, with every difference, unless the binding fits. A variable that is gone is no
  // difference, since only a use of it can go wrong.
  void require_fit(const Kernel& kernel, std::span<const ModuleVariable> variables) const;

  // Warns where the binding has fields and the loaded code has none to compare them with.
  void warn_of_unknown(const Kernel& kernel, std::span<const ModuleVariable> variables,
                       Diagnostics& warnings) const;

 private:
  template <class Visit>
  void pair_variables(std::span<const ModuleVariable> variables, const Visit& visit) const;

  Kernel kernel_;
  std::map<std::string, ModuleVariable> variables_;  // by symbol, without hashes
};

}  // namespace kernspect::binding
