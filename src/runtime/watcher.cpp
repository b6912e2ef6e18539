#include "runtime/watcher.hpp"

#include <sys/stat.h>

#include <filesystem>

#include "base/file.hpp"

namespace kernspect {
namespace {

namespace fs = std::filesystem;

// Empty while a file is so new that another write could still get the same timestamp.
std::string stamp_of(const std::string& path) {
  constexpr time_t kCoarsestClock = 3;
  const SidecarPaths sidecars = sidecar_paths(path);
  std::string stamp;
  for (const std::string& each : {path, sidecars.shared, sidecars.own}) {
    struct stat status{};
    if (::stat(each.c_str(), &status) == 0 && ::time(nullptr) - status.st_ctim.tv_sec < kCoarsestClock)
      return "";
    stamp += fmt::format("{} {} {}.{};", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                         status.st_ctim.tv_nsec);
  }
  return stamp;
}

Digest read_digest(const std::string& path, Blob& content) {
  try {
    content = file_exists(path) ? copy_file(path) : Blob();
  } catch (const Error&) {
    content = {};  // it went away after all
  }
  return content.text().data() == nullptr ? Digest{} : digest_of(content.text());
}

bool is_kernel_file(const fs::path& path) {
  const fs::path extension = path.extension();
  return !path.filename().string().starts_with('.') &&
         (extension == ".ptx" || extension == ".cubin" || extension == ".fatbin");
}

}  // namespace

Watcher::Watcher(std::string path, Config config, std::shared_ptr<Device> device,
                 std::shared_ptr<ModuleCache> cache, WatchTimes times,
                 std::shared_ptr<StatisticsCounter> statistics)
    : path_(std::move(path)),
      is_folder_(is_folder(path_)),
      config_(std::move(config)),
      device_(std::move(device)),
      cache_(std::move(cache)),
      times_(times),
      statistics_(std::move(statistics)) {
  if (!file_exists(path_))
    throw Error(ErrorCode::FileNotFound, {path_}, "there is no such file or folder to watch");
  find_new_files(true);
}

Watcher::Version Watcher::read_version(const std::string& path, Blob& content) {
  const SidecarPaths sidecars = sidecar_paths(path);
  Blob ignored;
  return {read_digest(path, content),
          {read_digest(sidecars.shared, ignored), read_digest(sidecars.own, ignored)}};
}

// What is there at the start is no news.
void Watcher::find_new_files(bool is_first) {
  const auto add = [&](const std::string& path) {
    const auto [entry, is_new] = files_.try_emplace(path);
    Blob content;
    if (is_new && is_first)
      entry->second.loaded = entry->second.handled = entry->second.seen = read_version(path, content);
  };
  if (!is_folder_) return add(path_);
  std::error_code failure;
  for (fs::directory_iterator each(path_, failure); !failure && each != fs::directory_iterator();
       each.increment(failure)) {
    if (is_kernel_file(each->path())) add(each->path());
  }
}

std::shared_ptr<KernelSlot> Watcher::kernel(const std::string& file, const std::string& pattern) {
  if (file.empty() == is_folder_) {
    throw Error(ErrorCode::InvalidArgument, {path_}, "{}",
                is_folder_ ? "this is a folder, so a file in it must be named"
                           : "this is one file, so no other can be named");
  }
  const std::string path = is_folder_ ? (fs::path(path_) / file).string() : path_;
  const std::lock_guard lock(mutex_);
  File& entry = files_[path];
  if (const auto known = entry.slots.find(pattern); known != entry.slots.end()) return known->second;
  // All kernels of a file come from one version, so that they share its variables.
  if (!entry.good || entry.slots.empty()) {
    Blob content;
    entry.loaded = entry.handled = entry.seen = read_version(path, content);
    entry.good = Binary::from_snapshot(entry.seen.code == Digest{} ? copy_file(path) : content, path, config_,
                                       statistics_);
  }
  auto slot = std::make_shared<KernelSlot>(cache_->load(*entry.good, pattern, device_));
  entry.slots.emplace(pattern, slot);
  return slot;
}

ReloadEvent Watcher::reload(const std::string& path, File& file, const Blob& content) {
  if (file.seen.code == Digest{})
    throw Error(ErrorCode::FileNotFound, {path}, "the file is gone, or cannot be read");
  Binary binary = Binary::from_snapshot(content, path, config_, statistics_);
  if (file.slots.empty()) {
    const Inspection inspection = binary.inspect({Depth::Validation});
    if (const Diagnostic* error = first_error(inspection.diagnostics)) throw Error(*error);
  }
  ReloadEvent event{
      file.seen.code == file.loaded.code ? ReloadEvent::Kind::Metadata : ReloadEvent::Kind::Code, path};
  std::vector<std::shared_ptr<const LoadedKernel>> versions;
  for (const auto& [pattern, slot] : file.slots) {
    versions.push_back(cache_->load(binary, pattern, device_));
    std::ranges::move(compare_versions({slot->current()->kernel}, {versions.back()->kernel}),
                      std::back_inserter(event.changes));
  }
  auto next = versions.begin();
  for (const auto& [pattern, slot] : file.slots) slot->replace(std::move(*next++));
  file.good = std::move(binary);
  file.loaded = file.seen;
  return event;
}

std::optional<ReloadEvent> Watcher::poll_file(const std::string& path, File& file) {
  std::string stamp = stamp_of(path);
  if (!stamp.empty() && stamp == file.stamp && file.seen == file.handled) return std::nullopt;
  file.stamp = std::move(stamp);
  Blob content;
  const Clock::time_point now = Clock::now();
  if (const Version version = read_version(path, content); std::exchange(file.seen, version) != version)
    file.seen_since = now;
  if (file.seen == file.handled) return std::nullopt;

  // A sidecar that has vanished may be about to come back.
  const auto has_vanished = [&file](size_t i) {
    return file.seen.sidecars[i] == Digest{} && file.loaded.sidecars[i] != Digest{};
  };
  if (now - file.seen_since < (has_vanished(0) || has_vanished(1) ? times_.grace : times_.settle))
    return std::nullopt;
  try {
    ReloadEvent event = reload(path, file, content);
    file.handled = file.seen;
    return event;
  } catch (const Error& error) {
    if (now - file.seen_since < times_.grace) return std::nullopt;
    file.handled = file.seen;
    return ReloadEvent{ReloadEvent::Kind::Failed, path, error.diagnostic()};
  }
}

std::vector<ReloadEvent> Watcher::poll() {
  const std::lock_guard lock(mutex_);
  find_new_files(false);
  std::vector<ReloadEvent> events;
  for (auto& [path, file] : files_) {
    if (std::optional<ReloadEvent> event = poll_file(path, file)) events.push_back(std::move(*event));
  }
  return events;
}

std::string to_string(const ReloadEvent& event) {
  if (event.error) return to_string(*event.error);
  std::string text = fmt::format(
      "reloaded {}{}", event.kind == ReloadEvent::Kind::Metadata ? "the metadata of " : "", event.path);
  for (const Change& change : event.changes)
    text +=
        fmt::format("\n  {}: {}{}", change.kernel, change.message, change.is_breaking ? " (breaking)" : "");
  return text;
}

}  // namespace kernspect
