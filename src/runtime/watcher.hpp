// Hot reload. The watcher polls its files, which works on every file system, and compares their content with
// what it has loaded.
//
// An editor or a compiler does not replace a file at once. It may be empty or half written for a moment, and
// its sidecar may follow later. So there are two waits:
//
//   settle   A new version is loaded only once the file and its sidecars have held still for this long.
//   grace    A version that fails to load is reported only once it has held still for this long.
//
// Either all of a file's kernels are then replaced, or none is; see loaded_binary.hpp.
//
// A `.cu` file counts together with the headers that it included when it was last compiled. nvcc runs beside
// the program, so a poll never waits for it, and a later poll finds its result.
#pragma once

#include <chrono>

#include "loader/source_file.hpp"
#include "runtime/loaded_binary.hpp"

namespace kernspect {

struct ReloadEvent {
  enum class Kind : uint8_t { Code, Metadata, Failed };

  Kind kind = Kind::Failed;
  std::string path;  // as the user spelled it
  std::optional<Diagnostic> error = {};
  std::vector<Change> changes = {};
  Diagnostics warnings = {};
};

struct WatchTimes {
  std::chrono::milliseconds settle{50};
  std::chrono::milliseconds grace{500};
};

// Safe to share between threads.
class Watcher {
 public:
  // `path` is a file, or a folder whose own files are watched. It keeps its meaning if the program changes
  // its folder.
  Watcher(std::string path, Config config, std::shared_ptr<DeviceHold> device,
          std::shared_ptr<ModuleCache> cache, WatchTimes times = {},
          std::shared_ptr<StatisticsCounter> statistics = nullptr);

  // Returns the slot of a kernel, which follows each reload. `file` is a name within the watched folder, and
  // is empty if a single file is watched.
  std::shared_ptr<KernelSlot> kernel(const std::string& file, const std::string& pattern);

  // Reloads each file that has changed and settled. Whatever has happened to a file is an event, and never an
  // exception.
  std::vector<ReloadEvent> poll();

 private:
  using Clock = std::chrono::steady_clock;

  // The digests of a binary and of the files that may describe it. A missing file has a digest of zero.
  struct Version {
    Digest code;
    std::array<Digest, 3> sidecars;

    bool operator==(const Version&) const = default;
  };

  struct File {
    std::unique_ptr<LoadedBinary> binary;  // null until a kernel has been taken from it
    Version loaded;
    Version handled;  // the last version that was either loaded or reported as broken
    Version seen;
    Clock::time_point seen_since;
    std::string stamp;  // the files' sizes and times when they were last read, if those can be trusted

    // These two are used only for a `.cu` file.
    std::vector<std::string> inputs;     // itself and its headers
    std::unique_ptr<SourceBuild> build;  // of the version that was seen
  };

  static Version read_version(const std::string& path, const File& file, Blob& content);
  void start_build(File& file) const;
  bool follow_inputs(File& file) const;
  std::string location_of(const std::string& name) const;
  std::string spelling_of(const std::string& name) const;
  std::shared_ptr<const Binary> open(const std::string& name, File& file, const Blob& content) const;
  void find_new_files(bool is_first);
  std::optional<ReloadEvent> poll_file(const std::string& name, File& file);
  ReloadEvent reload(const std::string& name, File& file, const Blob& content);

  std::string path_;
  std::string location_;  // the same, as an absolute path
  bool is_folder_;
  bool is_source_;
  Config config_;
  std::shared_ptr<DeviceHold> device_;
  std::shared_ptr<ModuleCache> cache_;
  WatchTimes times_;
  std::shared_ptr<StatisticsCounter> statistics_;
  std::mutex mutex_;
  std::map<std::string, File> files_;  // by name within the folder
};

// Returns the event in words, on one or more lines.
std::string to_string(const ReloadEvent& event);

}  // namespace kernspect
