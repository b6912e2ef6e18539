// A sidecar whose entries are read when they are asked for, so that one launch pays for one entry.
#pragma once

#include <memory>

#include "sidecar/described_code.hpp"

namespace kernspect {

// Cheap to copy, and safe to share between threads.
class SidecarFile {
 public:
  // Throws if it is not JSON. `triton_ir` is the path of the NAME.ttir that goes with a file of Triton's.
  SidecarFile(const Blob& content, const std::string& path, const std::string& triton_ir = "",
              const SidecarSource& source = {});

  const std::string& path() const;
  SidecarOwner owner() const;

  // Returns true if the file has a key that no other kind of JSON file is likely to have.
  bool is_plainly_sidecar() const;

  // Returns the problems of the file as a whole. Those of a single entry come from read().
  const Diagnostics& diagnostics() const;

  const DescribedCode& described_code() const;

  size_t entry_count() const;
  const std::optional<std::string>& name_of(size_t entry) const;

  // Returns the indices of the entries that have one of `names`, in order.
  std::vector<size_t> entries_named(const std::vector<std::optional<std::string>>& names) const;

  // Reads one entry, and adds its problems to `diagnostics`.
  SidecarKernel read(size_t entry, Diagnostics& diagnostics) const;

  Sidecar read_all() const;

 private:
  struct Content;

  std::shared_ptr<const Content> content_;
};

// Returns the sidecars that apply to `binary`: Triton's first, and then ours, which overrides it. In a
// package a NAME.json may be anybody's, so with `is_wary` it counts only if it is plainly a sidecar.
std::vector<SidecarFile> find_sidecars(const std::string& binary, const SidecarSource& source, bool is_wary);

}  // namespace kernspect
