// An entry is one line, then the object file. The line holds the key and the object's digest, so an entry
// that is torn, damaged or under another's name does not match.
#include "exec/compile/code_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace kernspect::jit {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefaultCapacity = uint64_t{64} << 20;
constexpr std::string_view kExtension = ".code";
constexpr std::string_view kDraftPrefix = ".kernspect-";  // what write_file leaves if the program is killed

std::string variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

fs::path chosen_folder() {
  if (const fs::path own = variable("KERNSPECT_CACHE_DIR"); !own.empty()) return own / "jit";
  if (const fs::path all = variable("XDG_CACHE_HOME"); all.is_absolute()) return all / "kernspect/jit";
  if (const fs::path home = variable("HOME"); home.is_absolute()) return home / ".cache/kernspect/jit";
  return {};
}

// Makes `folder` if need be, and returns true if nobody else can write to it. A digest is no defence against
// forgery, so code is taken only from such a folder.
bool make_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  ::mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string to_hex(Digest digest) {
  return fmt::format("{:016x}{:016x}", digest.high, digest.low);
}

std::string header_for(Digest key, std::string_view object) {
  return fmt::format("kernspect code {} {}\n", to_hex(key), to_hex(digest_of(object)));
}

}  // namespace

uint64_t CodeCache::capacity_from_environment() {
  const std::string text = variable("KERNSPECT_CACHE_BYTES");
  if (text.empty()) return kDefaultCapacity;
  if (const std::optional<uint64_t> bytes = parse_amount(text)) return *bytes;
  throw Error(ErrorCode::InvalidArgument, {},
              "KERNSPECT_CACHE_BYTES must be a number of bytes, with K, M, G or T if you like, but is '{}'",
              printable(text));
}

CodeCache::CodeCache() : capacity_(capacity_from_environment()), folder_(chosen_folder()) {
  if (capacity_ == 0 || folder_.empty() || !make_private_folder(folder_)) folder_.clear();
}

fs::path CodeCache::path_of(Digest key) const {
  return folder_ / to_hex(key).append(kExtension);
}

std::optional<std::string> CodeCache::find(Digest key) const {
  const fs::path path = path_of(key);
  std::error_code ignored;
  // The size of anything but a regular file is the largest number.
  if (folder_.empty() || fs::file_size(path, ignored) > capacity_) return std::nullopt;
  try {
    const Blob entry = read_file(path.string());
    const size_t header_size = entry.text().find('\n') + 1;
    const std::string_view object = entry.text().substr(header_size);
    if (entry.text().substr(0, header_size) != header_for(key, object)) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return std::string(object);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void CodeCache::store(Digest key, std::string_view object) const {
  if (folder_.empty()) return;
  try {
    fs::remove(path_of(key));  // write_file would write through a link or into a pipe
    write_file(path_of(key).string(), {as_bytes(header_for(key, object)), as_bytes(object)});
    trim();
  } catch (const std::exception&) {
    // The next run compiles it again.
  }
}

void CodeCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    uint64_t size;
    fs::path path;
  };

  std::vector<Entry> entries;
  std::error_code gone;  // another process may be trimming too
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    const std::string name = file.path().filename().string();
    if (!name.ends_with(kExtension) && !name.starts_with(kDraftPrefix)) continue;
    const Entry entry{file.last_write_time(gone), file.file_size(gone), file.path()};
    if (!gone) entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.size;
    if (total > capacity_) fs::remove(entry.path, gone);
  }
}

}  // namespace kernspect::jit
