// A binding is source code that gives each kernel of a binary a typed function, so that the user's compiler
// checks every launch. It is written in two steps. describe_interface() first works out what to declare, in
// no language in particular: the types, and each kernel with its parameters and variables. One of the writers
// in writer.hpp then spells that out in C, C++, C# or Python.
#pragma once

#include "bind/types.hpp"
#include "loader/binary.hpp"

namespace kernspect::binding {

enum class Passing : uint8_t {
  Value,   // of `type`, which is a scalar, an enum or a record
  Memory,  // a buffer, whose elements are of `type` unless that is null
  Any,     // The binary does not tell enough, or it is a tensor map, so the caller passes any argument.
};

struct BoundParameter {
  std::string name;
  Passing passing = Passing::Any;
  const Type* type = nullptr;
  bool is_const = false;  // of the memory
};

struct BoundVariable {
  std::string name;  // to show, and to make an identifier of
  std::string key;   // to find it by; plain ASCII
  const Type* type;  // of all of it, which may be an array
  std::string text;  // "__constant__ World world"
};

// The variables of one module, which its kernels share.
struct VariableGroup {
  std::vector<BoundVariable> variables;
  std::string signature;
};

struct BoundKernel {
  std::string name;  // to make an identifier of
  std::string key;   // to load it by; plain ASCII
  std::string text;  // "saxpy(u32 n, f32 a, f32* x, f32* y)"
  std::vector<BoundParameter> parameters;
  std::string signature;
  std::optional<size_t> group;  // none if its module has no variables
};

struct Interface {
  std::string source;  // the name of the file that it describes, which the caller sets
  TypeTable types;
  std::vector<VariableGroup> groups;
  std::vector<BoundKernel> kernels;
};

// Describes the kernels that `pattern` matches, or all if it is empty. Throws if any of the file cannot be
// read, or if two builds of a kernel take different arguments.
Interface describe_interface(const Binary& binary, const std::string& pattern, Diagnostics& warnings);

}  // namespace kernspect::binding
