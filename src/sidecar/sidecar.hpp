// The JSON file beside a kernel binary, as read. docs/sidecars.md describes the format.
#pragma once

#include <string>
#include <vector>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "model/kernel.hpp"

namespace kernspect {

inline constexpr uint32_t kSidecarFormat = 1;

// A value that the file may state, and where.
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
  Stated<std::string> description;
  Stated<uint32_t> multiple_of;
  Stated<bool> hidden;
  Stated<uint32_t> scratch_bytes;
  Stated<Field> layout;
  Stated<Field> host_layout;
};

struct SidecarKernel {
  Diagnostic where;
  Stated<std::string> name;
  Stated<std::vector<SidecarParameter>> parameters;
  Stated<Dim3> max_threads;
  Stated<Dim3> req_threads;
  Stated<Dim3> block;
  Stated<std::vector<std::string>> grid;
  Stated<uint32_t> shared_memory_static;
  Stated<bool> uses_dynamic_shared;
  Stated<uint32_t> shared_memory_dynamic;
  Stated<uint32_t> shared_memory_carveout;
  Stated<std::string> ptx_version;
  Stated<std::string> target;
  std::string metadata;  // a JSON object

  // Triton's own file has no parameter list. It tells of these trailing pointers, by name and size.
  std::vector<std::pair<std::string, uint32_t>> scratch;
  std::optional<Dim3> default_block;  // for a kernel with no .reqntid
};

enum class SidecarOwner : uint8_t { Ours, Triton, Other };

struct Sidecar {
  std::string path;
  Digest digest;
  SidecarOwner owner = SidecarOwner::Ours;
  std::vector<SidecarKernel> kernels;
  Diagnostics diagnostics;
};

// Throws if it is not JSON. All other problems are in the result's `diagnostics`.
Sidecar parse_sidecar(const Blob& content, const std::string& path);

// NAME.json and NAME.kernspect.json, for the binary NAME.ptx.
struct SidecarPaths {
  std::string shared;
  std::string own;
};

SidecarPaths sidecar_paths(const std::string& binary);

// Those that apply to `binary`, the one that wins last: Triton's, then ours.
std::vector<Sidecar> find_sidecars(const std::string& binary);

// Whether a sidecar that says `name` means `kernel`.
bool names_kernel(std::string_view name, const Kernel& kernel);

// The same for many kernels and many names.
class KernelsByName {
 public:
  explicit KernelsByName(std::span<const Kernel> kernels);

  // Their positions, in order.
  std::span<const size_t> find(const std::string& name) const;

 private:
  std::map<std::string, std::vector<size_t>> indices_;
};

}  // namespace kernspect
