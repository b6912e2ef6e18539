// Hot reload. A change counts once the file and its sidecars have held still, and then either all
// of the file's kernels are replaced or none is. It polls, which works on every file system.
#pragma once

#include <chrono>

#include "report/diff.hpp"
#include "runtime/module_cache.hpp"

namespace kernspect {

struct ReloadEvent {
  enum class Kind : uint8_t { Code, Metadata, Failed };

  Kind kind = Kind::Failed;
  std::string path;
  std::optional<Diagnostic> error = {};
  std::vector<Change> changes = {};
};

struct WatchTimes {
  std::chrono::milliseconds settle{50};
  std::chrono::milliseconds grace{
      500};  // before a failure is believed, since the rest of an edit may be on its way
};

// Safe to share between threads.
class Watcher {
 public:
  // `path` is a file, or a folder whose own files are watched.
  Watcher(std::string path, Config config, std::shared_ptr<Device> device, std::shared_ptr<ModuleCache> cache,
          WatchTimes times = {}, std::shared_ptr<StatisticsCounter> statistics = nullptr);

  // `file` is a name within the folder, and is empty when a file is watched.
  std::shared_ptr<KernelSlot> kernel(const std::string& file, const std::string& pattern);

  // Never throws for what has happened to a file.
  std::vector<ReloadEvent> poll();

 private:
  using Clock = std::chrono::steady_clock;

  // The content of a binary and of its two possible sidecars. One that is missing has a zero digest.
  struct Version {
    Digest code;
    std::array<Digest, 2> sidecars;

    bool operator==(const Version&) const = default;
  };

  struct File {
    std::map<std::string, std::shared_ptr<KernelSlot>> slots;
    std::optional<Binary> good;  // that the slots were loaded from
    Version loaded;
    Version handled;  // loaded, or reported as broken
    Version seen;
    Clock::time_point seen_since;
    std::string stamp;  // the files' sizes and times when they were last read, if those can be trusted
  };

  static Version read_version(const std::string& path, Blob& content);
  void find_new_files(bool is_first);
  std::optional<ReloadEvent> poll_file(const std::string& path, File& file);
  ReloadEvent reload(const std::string& path, File& file, const Blob& content);

  std::string path_;
  bool is_folder_;
  Config config_;
  std::shared_ptr<Device> device_;
  std::shared_ptr<ModuleCache> cache_;
  WatchTimes times_;
  std::shared_ptr<StatisticsCounter> statistics_;
  std::mutex mutex_;
  std::map<std::string, File> files_;
};

// The event in words, on one or more lines.
std::string to_string(const ReloadEvent& event);

}  // namespace kernspect
