#include "formats/package.hpp"

#include <zip.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/detect.hpp"

namespace kernspect {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 16;

void add_file(const Blob& content, const std::string& member, Catalog& package) {
  Catalog own = scan_for_images(content, fmt::format("{}/{}", package.name, member));
  append(package.errors, own.errors);
  if (own.images.empty()) return;
  for (Image& image : own.images) {
    image.index = static_cast<uint32_t>(package.images.size());
    image.fatbin += package.fatbin_count;
    image.file = static_cast<uint32_t>(package.files.size());
    image.member = image.member.empty() ? member : fmt::format("{}/{}", member, image.member);
    package.images.push_back(std::move(image));
  }
  package.fatbin_count += own.fatbin_count;
  package.fatbin_header_bytes += own.fatbin_header_bytes;
  package.files.push_back({member, content.size()});
  if (package.images.size() > value_of(Limit::Images)) require_within_limits(package);
}

Catalog finish(Catalog package) {
  require_within_limits(package);
  if (!package.images.empty()) return package;
  if (!package.errors.empty()) throw Error(package.errors.front());
  throw Error(ErrorCode::InvalidFormat, {package.name}, "no GPU code was found in this {}",
              package.format == FileFormat::Zip ? "zip" : "directory");
}

class ZipReader {
 public:
  ZipReader(const Blob& content, const std::string& name)
      : archive_(nullptr, zip_discard), package_{.name = name, .format = FileFormat::Zip} {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t* source = zip_source_buffer_create(content.bytes().data(), content.size(), 0, &error);
    if (source != nullptr) archive_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    const std::string reason = zip_error_strerror(&error);
    zip_error_fini(&error);
    if (archive_) return;
    zip_source_free(source);
    throw Error(ErrorCode::InvalidFormat, {name}, "this zip is damaged or cut short: {}", reason);
  }

  Catalog read() {
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
      try {
        read_member(static_cast<zip_uint64_t>(index));
      } catch (const Error& error) {
        if (error.code() == ErrorCode::LimitExceeded) throw;
        package_.errors.push_back(error.diagnostic());
      }
    }
    return finish(std::move(package_));
  }

 private:
  void read_member(zip_uint64_t index) {
    const char* stored_name = zip_get_name(archive_.get(), index, 0);
    const std::string member = stored_name != nullptr ? stored_name : "";
    const std::string name = fmt::format("{}/{}", package_.name, member);
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive_.get(), index, 0),
                                                                 zip_fclose);
    if (!file)
      throw Error(ErrorCode::ExtractionFailed, {name}, "cannot unzip it: {}", zip_strerror(archive_.get()));
    std::vector<uint8_t> buffer(kChunkBytes);
    const auto next = [&] {
      const zip_int64_t count = zip_fread(file.get(), buffer.data(), buffer.size());
      if (count < 0)
        throw Error(ErrorCode::ExtractionFailed, {name}, "cannot unzip it: {}",
                    zip_file_strerror(file.get()));
      if ((unzipped_ += static_cast<uint64_t>(count)) > value_of(Limit::UnpackedBytes)) {
        throw Error(ErrorCode::LimitExceeded, {name}, "the zip unpacks to too much; {}",
                    explain(Limit::UnpackedBytes));
      }
      return Bytes(buffer.data(), static_cast<size_t>(count));
    };
    Bytes chunk = next();
    if (!may_have_images(as_text(chunk))) return;
    const Blob content = spool(name, [&](const std::function<void(Bytes)>& write) {
      for (; !chunk.empty(); chunk = next()) write(chunk);
    });
    add_file(content, member, package_);
  }

  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_;
  Catalog package_;
  uint64_t unzipped_ = 0;
};

// In name order. A link counts only if it leads to a file that is not there under another name.
std::vector<std::filesystem::path> files_under(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<std::pair<bool, fs::path>> found;
  std::vector<fs::path> files;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      std::error_code dangling;
      if (entry.is_regular_file(dangling)) found.emplace_back(entry.is_symlink(), entry.path());
    }
    std::ranges::sort(found);
    std::set<fs::path> seen;
    for (const auto& [is_link, path] : found) {
      if (seen.insert(fs::canonical(path)).second) files.push_back(path);
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(ErrorCode::FileUnreadable, {folder}, "cannot list it: {}", error.code().message());
  }
  return files;
}

}  // namespace

Catalog read_zip(const Blob& content, const std::string& name) {
  return ZipReader(content, name).read();
}

Catalog read_folder(const std::string& path, bool may_map) {
  Catalog package{.name = path, .format = FileFormat::Folder};
  for (const std::filesystem::path& file : files_under(path)) {
    try {
      if (may_have_images(read_start(file, kChunkBytes)))
        add_file(read_file(file, may_map), file.lexically_relative(path), package);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::LimitExceeded) throw;
      package.errors.push_back(error.diagnostic());
    }
  }
  return finish(std::move(package));
}

}  // namespace kernspect
