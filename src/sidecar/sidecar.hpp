// A sidecar is a JSON file beside a kernel binary. It says what the binary does not, such as the names of the
// parameters and the shapes of the buffers. These structs hold one just as it was written, before it is
// compared with any kernel. Each value keeps its place in the file, so that a disagreement with the binary
// can be reported there. docs/sidecars.md describes the format.
#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "model/kernel.hpp"
#include "sidecar/sidecar_source.hpp"

namespace kernspect {

inline constexpr uint32_t kSidecarFormat = 1;

// A value that the file may state, with its place in the file.
template <class T>
struct Stated {
  bool is_stated = false;
  T value = {};
  Diagnostic where = {};

  explicit operator bool() const { return is_stated; }
  const T& operator*() const { return value; }
};

struct SidecarParameter {
  Diagnostic where;
  Stated<uint32_t> index;
  Stated<std::string> name;
  Stated<std::string> ptx_type;
  Stated<ScalarType> type;
  Stated<uint32_t> size;
  Stated<uint32_t> offset;
  Stated<uint32_t> value_alignment;
  Stated<bool> is_pointer;
  Stated<uint32_t> alignment;
  Stated<ScalarType> element_type;
  Stated<Direction> direction;
  Stated<std::string> semantic;
  Stated<std::string> shape_rule;
  Stated<std::vector<std::string>> stride_rule;
  Stated<TensorMapRule> tensor_map;
  Stated<std::string> description;
  Stated<uint32_t> multiple_of;
  Stated<bool> hidden;
  Stated<uint32_t> scratch_bytes;
  Stated<Field> layout;
  Stated<Field> host_layout;

  bool is_unreviewed = false;   // `kernspect sidecar` wrote it, and nobody has said that they checked it
  bool is_from_triton = false;  // comes from Triton's IR, which is right about types but has no signs
};

struct SidecarKernel {
  Diagnostic where;
  Stated<std::string> name;
  Stated<std::vector<SidecarParameter>> parameters;
  Stated<Dim3> max_threads;
  Stated<Dim3> req_threads;
  Stated<Dim3> block;
  Stated<std::vector<std::string>> grid;
  Stated<std::vector<std::string>> launch_conditions;
  Stated<uint32_t> shared_memory_static;
  Stated<bool> uses_dynamic_shared;
  Stated<uint32_t> shared_memory_dynamic;
  Stated<uint32_t> shared_memory_carveout;
  Stated<Dim3> blocks_per_program;
  Stated<bool> cooperative_launch;
  Stated<std::string> ptx_version;
  Stated<std::string> target;
  std::string metadata;  // a JSON object

  // Triton's own file has no parameter list. It tells of these trailing pointers, by name and size.
  std::vector<std::pair<std::string, uint32_t>> scratch;
  // The block that Triton's code needs. Old versions of Triton write no .reqntid to say so.
  std::optional<Dim3> triton_block;
  bool is_for_triton = false;  // Triton's own file, or one that `export` wrote
  // Triton's IR was not found, so the promises that Triton compiled into the code are unknown.
  bool lacks_triton_ir = false;
};

enum class SidecarOwner : uint8_t { Ours, Triton, Other };

struct Sidecar {
  std::string path;
  SidecarOwner owner = SidecarOwner::Ours;
  std::vector<SidecarKernel> kernels;
  Diagnostics diagnostics;
};

// Reads every entry of a sidecar. Throws if `content` is not JSON. All other problems go into the result's
// `diagnostics`.
Sidecar parse_sidecar(const Blob& content, const std::string& path);

// The files that may describe the binary NAME.ptx.
struct SidecarPaths {
  std::string shared;     // NAME.json, which is ours or Triton's
  std::string own;        // NAME.kernspect.json
  std::string triton_ir;  // NAME.ttir
};

SidecarPaths sidecar_paths(const std::string& binary, const SidecarSource& source = {});

// Returns true if an entry that says `name` means `kernel`.
bool names_kernel(std::string_view name, const Kernel& kernel);

// Answers the question of names_kernel() quickly for many kernels and many names.
class KernelsByName {
 public:
  explicit KernelsByName(std::span<const Kernel> kernels);

  // Returns the positions of the kernels that `name` means, in ascending order.
  std::span<const size_t> find(const std::string& name) const;

 private:
  std::map<std::string, std::vector<size_t>> indices_;
};

}  // namespace kernspect
