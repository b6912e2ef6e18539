#include "runtime/watcher.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"

namespace kernspect {
namespace {

namespace fs = std::filesystem;

// Returns the sizes and times of a file, its sidecars and `others`, so that a poll can skip reading them if
// nothing has changed. It is empty while one of them is so new that another write could still get the same
// timestamp.
std::string stamp_of(const std::string& path, std::vector<std::string> others) {
  constexpr time_t kCoarsestClock = 3;
  const SidecarPaths sidecars = sidecar_paths(path);
  std::string stamp;
  others.insert(others.end(), {path, sidecars.shared, sidecars.own, sidecars.triton_ir});
  for (const std::string& each : others) {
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
    content = file_exists(path) ? read_file(path) : Blob();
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

Watcher::Watcher(std::string path, Config config, std::shared_ptr<DeviceHold> device,
                 std::shared_ptr<ModuleCache> cache, WatchTimes times,
                 std::shared_ptr<StatisticsCounter> statistics)
    : path_(std::move(path)),
      location_(absolute_path(path_)),
      is_folder_(is_folder(path_)),
      is_source_(is_source_file(path_)),
      config_(std::move(config)),
      device_(std::move(device)),
      cache_(std::move(cache)),
      times_(times),
      statistics_(std::move(statistics)) {
  if (!file_exists(path_))
    throw Error(ErrorCode::FileNotFound, {path_}, "there is no such file or folder to watch");
  for (std::string& folder : config_.include_folders) folder = absolute_path(folder);
  find_new_files(true);
}

Watcher::Version Watcher::read_version(const std::string& path, const File& file, Blob& content) {
  const SidecarPaths sidecars = sidecar_paths(path);
  Blob ignored;
  Digest code = read_digest(path, content);
  for (const std::string& input : file.inputs) {
    if (code != Digest{}) code = combine(code, read_digest(input, ignored));
  }
  return {code,
          {read_digest(sidecars.shared, ignored), read_digest(sidecars.own, ignored),
           read_digest(sidecars.triton_ir, ignored)}};
}

std::string Watcher::location_of(const std::string& name) const {
  return is_folder_ ? (fs::path(location_) / name).string() : location_;
}

std::string Watcher::spelling_of(const std::string& name) const {
  return is_folder_ ? (fs::path(path_) / name).string() : path_;
}

std::shared_ptr<const Binary> Watcher::open(const std::string& name, File& file, const Blob& content) const {
  if (is_source_) return std::make_shared<const Binary>(file.build->open(statistics_));
  return std::make_shared<const Binary>(
      Binary::from_snapshot(content, location_of(name), config_, statistics_));
}

void Watcher::start_build(File& file) const {
  const std::optional<Gpu> gpu = device_->device()->demand().gpu;
  file.build = std::make_unique<SourceBuild>(location_, config_,
                                             gpu ? std::optional(Target{gpu->number}) : std::nullopt);
}

// Watches the headers that the build has read. Returns false if one of them may have changed since then,
// which no poll could have seen if it is new.
bool Watcher::follow_inputs(File& file) const {
  std::vector<std::string> inputs = file.build->inputs();
  if (inputs == file.inputs) return true;
  const bool is_current = std::ranges::none_of(
      inputs, [&file](const std::string& input) { return file.build->may_have_missed(input); });
  file.inputs = std::move(inputs);
  Blob ignored;
  file.seen = read_version(location_, file, ignored);
  file.handled = {};
  return is_current;
}

// Starts to track the files that have appeared. On the first call they count as handled, so that files which
// were there from the start cause no event.
void Watcher::find_new_files(bool is_first) {
  const auto add = [&](const std::string& name) {
    const auto [entry, is_new] = files_.try_emplace(name);
    Blob content;
    if (is_new && is_first)
      entry->second.loaded = entry->second.handled = entry->second.seen =
          read_version(location_of(name), entry->second, content);
  };
  if (!is_folder_) return add("");
  std::error_code failure;
  for (fs::directory_iterator each(location_, failure); !failure && each != fs::directory_iterator();
       each.increment(failure)) {
    if (is_kernel_file(each->path())) add(each->path().filename());
  }
}

std::shared_ptr<KernelSlot> Watcher::kernel(const std::string& file, const std::string& pattern) {
  if (file.empty() == is_folder_) {
    throw Error(ErrorCode::InvalidArgument, {path_}, "{}",
                is_folder_ ? "this is a folder, so a file in it must be named"
                           : "this is one file, so no other can be named");
  }
  const std::string name = fs::path(file).lexically_normal();
  const std::lock_guard lock(mutex_);
  File& entry = files_[name];
  // All kernels of a file come from one version, so that they share its variables.
  if (entry.binary) return entry.binary->kernel(pattern);
  Blob content;
  entry.loaded = entry.handled = entry.seen = read_version(location_of(name), entry, content);
  if (entry.seen.code == Digest{})
    content = read_file(location_of(name));  // which says why it cannot be read
  if (is_source_) {
    start_build(entry);
    if (follow_inputs(entry)) entry.loaded = entry.handled = entry.seen;
  }
  auto binary = std::make_unique<LoadedBinary>(open(name, entry, content), *device_, cache_, true);
  entry.build.reset();
  std::shared_ptr<KernelSlot> slot = binary->kernel(pattern);
  entry.binary = std::move(binary);
  return slot;
}

ReloadEvent Watcher::reload(const std::string& name, File& file, const Blob& content) {
  if (file.seen.code == Digest{})
    throw Error(ErrorCode::FileNotFound, {spelling_of(name)}, "the file is gone, or cannot be read");
  const std::shared_ptr<const Binary> next = open(name, file, content);
  // A file that no kernel has been taken from is only checked.
  Reloaded reloaded =
      file.binary ? file.binary->replace(next) : LoadedBinary(next, *device_, cache_, true).replace(next);
  const bool is_same_code = std::exchange(file.loaded, file.seen).code == file.seen.code;
  return {is_same_code ? ReloadEvent::Kind::Metadata : ReloadEvent::Kind::Code, spelling_of(name),
          std::nullopt, std::move(reloaded.changes), std::move(reloaded.warnings)};
}

std::optional<ReloadEvent> Watcher::poll_file(const std::string& name, File& file) {
  const std::string path = location_of(name);
  std::string stamp = stamp_of(path, file.inputs);
  if (!stamp.empty() && stamp == file.stamp && file.seen == file.handled) return std::nullopt;
  file.stamp = std::move(stamp);
  Blob content;
  const Clock::time_point now = Clock::now();
  if (const Version version = read_version(path, file, content);
      std::exchange(file.seen, version) != version) {
    file.seen_since = now;
    file.build.reset();
  }
  if (file.seen == file.handled) return std::nullopt;

  // A sidecar that has vanished may be about to come back.
  const auto has_vanished = [&file](size_t i) {
    return file.seen.sidecars[i] == Digest{} && file.loaded.sidecars[i] != Digest{};
  };
  if (now - file.seen_since <
      (has_vanished(0) || has_vanished(1) || has_vanished(2) ? times_.grace : times_.settle))
    return std::nullopt;
  try {
    if (is_source_ && file.seen.code != Digest{}) {
      if (!file.build) start_build(file);
      if (!file.build->is_done()) return std::nullopt;
      if (!follow_inputs(file)) {
        file.build.reset();
        return std::nullopt;
      }
    }
    ReloadEvent event = reload(name, file, content);
    file.handled = file.seen;
    file.build.reset();
    return event;
  } catch (const Error& error) {
    if (now - file.seen_since < times_.grace) return std::nullopt;
    file.handled = file.seen;
    file.build.reset();
    return ReloadEvent{ReloadEvent::Kind::Failed, spelling_of(name), error.diagnostic()};
  }
}

std::vector<ReloadEvent> Watcher::poll() {
  const std::lock_guard lock(mutex_);
  find_new_files(false);
  std::vector<ReloadEvent> events;
  for (auto& [name, file] : files_) {
    if (std::optional<ReloadEvent> event = poll_file(name, file)) events.push_back(std::move(*event));
  }
  // A folder may see any number of files come and go.
  std::erase_if(files_, [this](const auto& each) {
    const File& file = each.second;
    return is_folder_ && !file.binary && file.seen == file.handled && file.seen.code == Digest{};
  });
  return events;
}

std::string to_string(const ReloadEvent& event) {
  if (event.error) return to_string(*event.error);
  std::string text = fmt::format(
      "reloaded {}{}", event.kind == ReloadEvent::Kind::Metadata ? "the metadata of " : "", event.path);
  for (const Change& change : event.changes)
    text += fmt::format("\n  {}: {}{}", change.is_of_variable ? subject_of(change) : change.kernel,
                        change.message, change.is_breaking ? " (breaking)" : "");
  return text;
}

}  // namespace kernspect
