// One description of a kernel, whatever format it came from.
//
// No format tells everything. For `scale(float* x, int n)`, a cubin gives only the size and the offset of
// each parameter. The mangled name adds their types, an analysis of the PTX shows that `x` is read and
// written, and a sidecar may say that `n` counts its elements. Each such value is a Fact, which records its
// source, because a launch is refused for breaking a declared type but is often only warned about an inferred
// one.
//
// Anything here may be unknown, and an unknown is never replaced by a guess.
#pragma once

#include <array>
#include <cassert>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/field.hpp"
#include "model/image.hpp"
#include "model/scalar_type.hpp"
#include "model/tensor_map.hpp"

namespace kernspect {

enum class Source : uint8_t { Binary, Ptx, MangledName, Inferred, Sidecar, Dwarf, Compiler };

std::string_view to_string(Source source);
std::optional<Source> parse_source(std::string_view text);

// A value that may be unknown, together with the source that told us.
template <class T>
class Fact {
 public:
  Fact() = default;
  Fact(T value, Source source) : value_(std::move(value)), source_(source), is_known_(true) {}

  explicit operator bool() const { return is_known_; }
  bool is(const T& value) const { return is_known_ && value_ == value; }

  // Requires: the fact is known.
  const T& operator*() const {
    assert(is_known_);
    return value_;
  }
  Source source() const { return source_; }

  std::optional<T> value() const { return is_known_ ? std::optional<T>(value_) : std::nullopt; }

  void fill_from(const Fact& other) {
    if (!is_known_) *this = other;
  }

 private:
  T value_{};
  Source source_ = Source::Binary;
  bool is_known_ = false;
};

// What a kernel may do through one pointer.
enum class Direction : uint8_t { In, Out, InOut, Unused, Unknown };

std::string_view to_string(Direction direction);
std::optional<Direction> parse_direction(std::string_view text);

constexpr bool may_write(Direction direction) {
  return direction != Direction::In && direction != Direction::Unused;
}

constexpr bool may_read(Direction direction) {
  return direction != Direction::Out && direction != Direction::Unused;
}

constexpr Direction direction_of(bool is_read, bool is_written) {
  if (is_written) return is_read ? Direction::InOut : Direction::Out;
  return is_read ? Direction::In : Direction::Unused;
}

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  // Returns the product of the axes. It saturates, so comparing it with a limit is always safe.
  uint64_t volume() const;
  std::array<uint32_t, 3> axes() const { return {x, y, z}; }
  bool operator==(const Dim3&) const = default;
};

// Returns text such as "16,16,1", as the command line takes it.
std::string to_string(Dim3 dims);

// How far the code proves an element type that was inferred. A launch is refused only on proof.
enum class ElementProof : uint8_t {
  None,   // some accesses may mean the bytes otherwise
  Width,  // single values of that type are copied, which any type of its width would survive
  Bits,   // floats are computed with, but are moved as integers, so an array of their bits may be meant
  Type,   // the values are computed with
};

// A pointer inside a by-value parameter.
struct PointerField {
  uint32_t offset = 0;  // within the parameter
  Direction direction = Direction::Unknown;
  std::optional<ScalarType> element_type;
  std::optional<uint32_t> alignment;
  ElementProof element_proof = ElementProof::None;
  bool is_compared = true;          // The code may compare it with something, as a test for null does.
  bool is_surely_accessed = false;  // No other argument can turn that off; see ptx/analysis/switches.hpp.
};

inline constexpr std::string_view kElementCount = "element_count";
inline constexpr std::string_view kAnyStrides = "any";

struct Parameter {
  uint32_t index = 0;
  uint32_t size = 0;
  std::optional<uint32_t> offset;  // A texture has none. Otherwise it is unknown only where an alignment is.
  Fact<uint32_t> value_alignment;
  Fact<std::string> name;

  Fact<ScalarType> type;  // of a scalar; never set for a pointer
  std::string ptx_type;   // ".u64", or ".b8[24]" for an aggregate
  std::string cpp_type;   // from the mangled name

  // Its fields, where source types are known. The host's may differ from the device's.
  std::shared_ptr<const Field> layout;
  std::shared_ptr<const Field> host_layout;

  Fact<bool> is_pointer;
  Fact<ScalarType> element_type;
  ElementProof element_proof = ElementProof::None;
  bool is_element_signless = false;  // its declaration records no sign
  Fact<bool> is_shared_offset;       // it points into shared or local memory, where no buffer can be
  Fact<uint32_t> alignment;          // that a pointer's buffer needs
  Fact<Direction> direction;
  std::vector<PointerField> pointer_fields;  // those that we found; there may be more
  bool is_elementwise = false;               // every access is indexed by the global x index

  Fact<std::string> semantic;   // kElementCount, or any other hint
  bool supplies_count = false;  // a sidecar calls it the element count, so launches take defaults from it
  std::string description;
  std::string shape_rule;
  std::vector<std::string> stride_rule;  // an expression for each axis, or kAnyStrides alone
  std::optional<TensorMapRule> tensor_map;
  // If set, a stride rule or a tensor map's rule names this parameter, so a launch can take its value from
  // that array.
  bool is_from_array = false;
  uint32_t multiple_of = 1;    // the compiler was promised that this integer is a multiple of it
  bool is_hidden = false;      // appended by a compiler, and never passed by the caller
  uint64_t scratch_bytes = 0;  // the memory that a hidden pointer needs for each block

  bool takes_any_strides() const { return stride_rule.size() == 1 && stride_rule[0] == kAnyStrides; }

  // PTX declares `int` as `.u32`, so an integer type from there says nothing of the sign.
  bool knows_sign() const { return type && (is_float(*type) || type.source() != Source::Ptx); }
};

// Returns the parameter's name, or "param_N" if that is unknown.
std::string name_of(const Parameter& parameter);

// Returns the most telling short form of its type, such as "float const*", "f32*", "u32" or "24 bytes".
std::string describe_type(const Parameter& parameter);

enum class Linkage : uint8_t { Local, Weak, Global };

std::string_view to_string(Linkage linkage);

// One build of one kernel. Its layout and its resources belong to its image, so the same kernel in another
// image is another Kernel.
struct Kernel {
  std::string name;
  std::string demangled;  // empty unless `name` is a C++ name
  Linkage linkage = Linkage::Global;

  std::string file;  // its path, if it is in a package
  uint32_t image = 0;
  ImageKind kind = ImageKind::Ptx;
  Target target;
  Target layout_target;                 // the GPU that the offsets hold for
  std::optional<Target> source_target;  // of the PTX that a cubin was compiled from
  std::optional<PtxVersion> ptx_version;
  std::optional<uint32_t> toolkit_major;  // of the CUDA release that made a cubin
  uint32_t pointer_size = 8;
  uint32_t long_size = 0;  // of the host's `long`, or 0 if nothing shows it

  bool has_signature = true;  // false where only the name is known
  std::vector<Parameter> parameters;
  uint32_t parameter_count = 0;         // is kept even when a listing drops `parameters`
  std::optional<uint32_t> param_bytes;  // where the last parameter ends

  std::optional<uint32_t> registers;
  std::optional<uint64_t> shared_memory_static;
  std::optional<uint64_t> shared_memory_reserved;  // what the system takes on top of the static size
  std::optional<bool> uses_dynamic_shared;
  std::optional<uint64_t> local_memory;         // per thread, with the stack
  std::optional<uint64_t> constant_memory;      // the image's __constant__ variables
  std::map<uint32_t, uint64_t> constant_banks;  // the kernel's own, by number
  std::optional<uint32_t> barriers;
  std::optional<uint64_t> code_size;  // of its machine code
  uint64_t image_bytes = 0;           // the part of the image that belongs to this kernel alone

  std::optional<Dim3> max_threads;  // bounds the product, not each axis
  std::optional<Dim3> req_threads;
  std::optional<uint32_t> max_registers;
  std::optional<uint32_t> min_blocks_per_sm;
  std::optional<Dim3> cluster_dims;
  std::optional<uint32_t> max_cluster_rank;
  bool explicit_cluster = false;
  // Whether the grid that the driver is given counts clusters. Only an old saved inspection does not know.
  std::optional<bool> blocks_are_clusters = false;

  // From a sidecar.
  bool has_sidecar = false;
  std::optional<Dim3> block;
  std::vector<std::string> grid_rule;          // one expression for each axis
  std::vector<std::string> launch_conditions;  // each must hold, or the code is wrong for the arguments
  std::optional<uint64_t> shared_memory_dynamic;
  std::optional<uint32_t> shared_memory_carveout;  // percent
  std::optional<Dim3> blocks_per_program;          // Triton's grid counts programs, and each is a cluster
  bool is_cooperative = false;                     // all of its blocks must be resident at once
  bool is_from_triton = false;        // if so, shared_memory_dynamic is a need, and not only a default
  bool has_unknown_promises = false;  // Triton made it, and what it assumed was not found
  std::string metadata;               // a JSON object of its other keys, or empty

  std::optional<uint64_t> shared_memory_limit;  // the loader's `max_shared`, which holds for every launch

  bool is_provisional = false;   // from -rdc code: linking may change the resources
  std::optional<bool> is_valid;  // unknown when validation is off

  const std::string& display_name() const { return demangled.empty() ? name : demangled; }
};

// Returns one line, such as "saxpy(u32 n, f32 a, f32* x, f32* y)".
std::string signature_of(const Kernel& kernel);

// Returns every name by which a sidecar may mean the kernel with this symbol.
std::vector<std::string> names_of_kernel(const std::string& symbol);

// Returns true for AMD's hidden arguments. AMD's runtime fills them in, and no sidecar describes them.
inline bool is_filled_by_runtime(const Kernel& kernel, const Parameter& parameter) {
  return parameter.is_hidden && kernel.kind == ImageKind::Amdgpu;
}

// Returns the parameter that `key` names, by its name, its index or "param_N", or null if there is none.
const Parameter* find_parameter(const Kernel& kernel, std::string_view key);

}  // namespace kernspect
