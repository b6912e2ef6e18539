// A PTX module as the signature scan sees it: everything but the instructions. All names are views
// of the module's text, which the module keeps alive.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/blob.hpp"
#include "base/error.hpp"
#include "base/line_index.hpp"
#include "model/kernel.hpp"
#include "ptx/lexer.hpp"
#include "ptx/types.hpp"

namespace kernspect::ptx {

// In a newer PTX than this, what we do not recognise is only a warning.
inline constexpr PtxVersion kNewestVersion = {9, 5};

// Up to this version, the forms of instructions are those of the PTX ISA, and ptxas agrees with them.
inline constexpr PtxVersion kNewestTabulatedVersion = {9, 1};

inline bool is_optix_function(std::string_view name) {
  return name.starts_with("_optix_") || name.starts_with("_rt_");
}

inline bool is_supplied_by_driver(std::string_view name) {
  return name == "malloc" || name == "free" || name == "vprintf" || name == "__assertfail";
}

// An address within an initialiser.
struct Relocation {
  uint64_t offset = 0;
  uint32_t size = 0;
  std::string_view symbol;
  Position position;
  int64_t addend = 0;
  uint32_t shift = 0;  // `0xff00(x)` takes one byte of the address
  bool is_generic = false;
};

struct Variable {
  std::string_view name;
  Position position;
  Space space = Space::Reg;
  Type type = Type::None;
  uint32_t vector_size = 1;
  uint32_t alignment = 1;
  uint64_t size = 0;  // 0 for `x[]`
  bool is_array = false;
  std::optional<uint32_t> range;  // `%r<4>` declares %r0 to %r3

  Linkage linkage = Linkage::Local;
  bool is_extern = false;
  bool is_managed = false;

  bool is_pointer = false;  // a parameter's `.ptr`
  Space pointer_space = Space::Generic;
  uint32_t pointer_alignment = 0;

  std::string initial_bytes;  // may be shorter than the variable, whose other bytes are zeros
  std::vector<Relocation> relocations;
  bool has_mistyped_value = false;

  // Returns true for a __device__ or __constant__ variable that this module defines.
  bool is_device_memory() const {
    return (space == Space::Global || space == Space::Const) && class_of(type) != TypeClass::Opaque &&
           !is_extern;
  }

  bool is_scalar() const { return !is_array && vector_size == 1; }
  bool is_dynamic_shared() const { return space == Space::Shared && is_extern && size == 0; }
};

struct Symbol {
  bool is_function = false;
  uint32_t index = 0;
  uint32_t declared_at = 0;  // offset of the first declaration
};

struct LaunchDirectives {
  std::optional<Dim3> max_threads;
  std::optional<Dim3> req_threads;
  std::optional<Dim3> cluster_dims;
  std::optional<uint32_t> max_registers;
  std::optional<uint32_t> min_blocks_per_sm;
  std::optional<uint32_t> max_cluster_rank;
  bool explicit_cluster = false;
  bool blocks_are_clusters = false;

  bool operator==(const LaunchDirectives&) const = default;
};

struct SharedDeclaration {
  Variable variable;
  bool is_used = false;
};

struct Function {
  std::string_view name;
  Position position;
  bool is_kernel = false;
  bool is_extern = false;
  Linkage linkage = Linkage::Local;
  std::vector<Variable> returns;
  std::vector<Variable> parameters;
  LaunchDirectives directives;

  std::optional<Position> body;  // of its opening brace

  // The members from here on are found by skimming the body; see skim.hpp.
  uint32_t body_size = 0;
  std::vector<SharedDeclaration> shared_variables;
  std::vector<uint32_t> used_variables;
  std::vector<uint32_t> used_functions;
  bool calls_indirectly = false;
  bool is_address_taken = false;
};

struct Module {
  Blob text;
  std::string name;
  PtxVersion version;
  Position version_position;
  Target target;
  Position target_position;
  bool is_debug = false;
  bool has_independent_samplers = false;
  uint32_t address_bits = 64;
  std::map<std::string_view, Position> directives;  // the first use of each that some target or version lacks

  std::vector<Variable> variables;
  std::vector<Function> functions;  // in order of first declaration
  std::unordered_map<std::string_view, Symbol> symbols;
  bool has_inner_variables = false;  // some function declares device memory of its own
  bool has_registers = false;        // outside any function, as PTX before 3.0 allows
  bool is_for_optix = false;         // it calls functions that OptiX supplies, and does not declare them
  bool has_percent_symbols = false;  // some symbol is named like a register or a label
  std::map<uint32_t, std::string_view> source_files;
  std::multimap<std::string_view, Position> sections;  // by name, where the data of each starts
  std::vector<uint32_t> address_taken_functions;       // what an indirect call may reach
  uint64_t constant_bytes = 0;                         // of its .const variables together
  uint32_t dynamic_shared_alignment = 0;               // the largest of any such array; 0 if there is none
  LineIndex lines;                                     // of `text`
  Diagnostics diagnostics;

  const Symbol* find(std::string_view symbol) const;

  // Returns true for PTX up to 1.3, in which a kernel declares its parameters within its body.
  bool has_parameters_in_bodies() const { return version < PtxVersion{1, 4}; }

  // Returns the indices of the kernels that have a body, in order of definition.
  std::vector<uint32_t> kernels() const;

  // Returns `function` and all that it may call, in order of index.
  std::vector<uint32_t> reachable_from(uint32_t function) const;

  // Returns roughly how much memory the module holds, with its text.
  uint64_t footprint() const;

  // Returns a diagnostic about one place in the text, with its column and its line of text.
  Diagnostic diagnose(Position position, std::string message, ErrorCode code = ErrorCode::PtxSyntax,
                      Severity severity = Severity::Error) const;
};

}  // namespace kernspect::ptx
