// The signature that a binding carries, and its comparison with the kernel that is loaded.
//
// It is the JSON of `inspect`, cut down to what decides the bytes of the arguments. What the code does with
// them is left out, so an edit to a kernel's body never makes a binding stale. The variables have a text of
// their own, since all the kernels of a module share them.
#pragma once

#include <set>

#include "base/error.hpp"
#include "model/kernel.hpp"
#include "model/variable.hpp"

namespace kernspect::binding {

// Each result is printable ASCII on short lines. It has no three quotes in a row and no quote after a closing
// parenthesis, so it can stand in a raw string of C++, C# or Python.
std::string write_signature(const Kernel& kernel);
std::string write_variables(std::span<const ModuleVariable> variables);

// Returns the reasons why a binding of `written_for` does not fit `now`, one to a line.
std::vector<std::string> differences_for_binding(const Kernel& written_for, const Kernel& now);

// What a binding was written for.
class Expectation {
 public:
  // Takes the results of write_signature() and write_variables(). `variables` may be empty. Throws if they
  // are not such texts.
  Expectation(std::string_view signature, std::string_view variables);

  // Throws ParameterMismatch, with every difference, unless the binding fits this version of the kernel. A
  // variable that is gone is no difference, since only a use of it can go wrong.
  //
  // Where the binding has fields and the first version has none, there is only a warning. A later version
  // that loses fields is refused, since nobody would see a warning about it.
  void require_fit(const Kernel& kernel, std::span<const ModuleVariable> variables);

  // Returns the warnings about the first version that fitted.
  const Diagnostics& warnings() const { return warnings_; }

 private:
  template <class Visit>
  void pair_variables(std::span<const ModuleVariable> variables, const Visit& visit) const;

  // The parameters and variables whose fields the binding has, and this version does not.
  std::vector<std::string> find_undescribed(const Kernel& kernel,
                                            std::span<const ModuleVariable> variables) const;

  Kernel kernel_;
  std::map<std::string, ModuleVariable> variables_;  // by symbol, without hashes
  std::optional<std::set<std::string>> undescribed_at_first_;
  Diagnostics warnings_;
};

}  // namespace kernspect::binding
