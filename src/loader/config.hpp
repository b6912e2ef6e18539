#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/image.hpp"

namespace kernspect {

// The options for opening a binary. They are those of ks_config, and of the command line's "Loader" group.
struct Config {
  // In a container this filters images. For bare PTX it is the GPU that the layout is computed for.
  std::optional<Target> arch;
  std::optional<ImageKind> kind;
  std::optional<uint32_t> image;
  std::string file;  // a glob for the files of a package, by their paths or their names alone

  std::optional<PtxVersion> max_ptx_version;
  std::optional<uint32_t> max_registers;
  std::optional<uint64_t> max_shared;  // static, plus the dynamic size that a sidecar gives
  bool validate = true;
  bool optimize = true;

  // For a `.cu` file, which nvcc compiles: what follows each -I and each -D.
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;

  bool map_files = true;  // quick for large files, but one that is then truncated raises SIGBUS
  bool read_sidecar = true;
  bool write_missing_sidecar = false;
  unsigned threads = 0;  // 0 for one on each core

  // `log` and `progress` may be called from any thread, but by only one at a time.
  std::function<void(const std::string& line)> log;
  std::function<void(uint64_t done, uint64_t total)> progress;

  bool has_filters() const { return arch || kind || image || !file.empty(); }

  // Returns true if the pattern `file` is empty, or matches that path.
  bool chooses_file(const std::string& path) const;
};

}  // namespace kernspect
