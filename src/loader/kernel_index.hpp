// The names of a binary's kernels, listed once, so that finding one does not read every image again.
#pragma once

#include "loader/names.hpp"
#include "loader/selection.hpp"

namespace kernspect {

// One build of one kernel, with just what choosing among builds needs.
struct IndexedKernel {
  std::string name;
  uint32_t image = 0;
  uint32_t parameter_count = 0;
  Linkage linkage = Linkage::Global;
};

IndexedKernel to_indexed(const Kernel& kernel);

struct KernelList {
  std::vector<IndexedKernel> kernels;
  Diagnostics diagnostics = {};
  Toolkits toolkits = {};
  bool is_whole = true;  // every image could be read
};

// Safe to share between threads.
class KernelIndex {
 public:
  explicit KernelIndex(KernelList list);

  const KernelList& list() const { return list_; }

  // Returns the builds that match `pattern` best, in the order of the file.
  std::vector<const IndexedKernel*> find(const std::string& pattern) const;

  // Returns true if a sidecar that says `name` means some kernel.
  bool has_name(const std::string& name) const;

  // Returns the symbol that all the kernels share, if there is only one.
  const std::optional<std::string>& only_symbol() const { return only_symbol_; }

  // Returns each symbol once, in the order of the file.
  std::vector<std::string> symbols() const;

 private:
  // Sorted hashes of names, each with its kernel. C++ names are long, and their text would take far more
  // room.
  using Table = std::vector<std::pair<uint64_t, uint32_t>>;

  std::vector<const IndexedKernel*> look_up(const Table& table, std::string_view name) const;
  const Table& cpp_names() const;

  KernelList list_;
  std::optional<std::string> only_symbol_;
  Table symbols_;
  mutable std::once_flag has_cpp_names_;
  mutable Table cpp_names_;  // made on first use, since demangling a library's names takes long
};

}  // namespace kernspect
