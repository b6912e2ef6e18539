// Tar files and compressed streams as packages, through libarchive. It is loaded on first use, since it and
// the libraries that it needs take longer to load than most commands take in all.
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "formats/package.hpp"

namespace kernspect {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): A declaration's name takes no parentheses.
#define FIND(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(::dlsym(handle, #name))

struct Library {
  void* handle = ::dlopen("libarchive.so.13", RTLD_NOW | RTLD_LOCAL);
  FIND(archive_read_new);
  FIND(archive_read_free);
  FIND(archive_read_open_memory);
  FIND(archive_read_next_header);
  FIND(archive_read_data);
  FIND(archive_error_string);
  FIND(archive_format);
  FIND(archive_entry_pathname);
  FIND(archive_entry_filetype);
  FIND(archive_read_support_format_tar);
  FIND(archive_read_support_format_7zip);
  FIND(archive_read_support_format_raw);
  FIND(archive_read_support_format_empty);
  FIND(archive_read_support_filter_gzip);
  FIND(archive_read_support_filter_xz);
  FIND(archive_read_support_filter_bzip2);
  FIND(archive_read_support_filter_zstd);
  FIND(archive_read_support_filter_lz4);
};

#undef FIND

const Library& library() {
  static const Library kLibrary;
  return kLibrary;
}

[[noreturn]] void fail(archive* reader, const Place& place) {
  const char* reason = library().archive_error_string(reader);
  throw Error(ErrorCode::ExtractionFailed, place, "cannot unpack it: {}",
              reason != nullptr ? reason : "it is damaged");
}

class PackedMember : public UnpackedMember {
 public:
  PackedMember(archive* reader, const std::string& package, CatalogBuilder& out)
      : UnpackedMember(package, out), reader_(reader) {}

  // Reads the rest of the member and drops it. Skipping it would decompress it too, and this way it counts
  // towards the limit.
  void skip_rest(CatalogBuilder& out) {
    std::array<char, size_t{1} << 14> buffer;
    while (const size_t size = has_failed_ ? 0 : read(buffer)) out.count_unpacked(size, place());
  }

  bool has_failed() const { return has_failed_; }

 private:
  size_t read(std::span<char> buffer) override {
    const la_ssize_t count = library().archive_read_data(reader_, buffer.data(), buffer.size());
    has_failed_ = count < 0;
    if (has_failed_) fail(reader_, place());
    return static_cast<size_t>(count);
  }

  archive* reader_;
  bool has_failed_ = false;
};

}  // namespace

bool is_packed(std::string_view start) {
  constexpr size_t kTarMark = 257;
  constexpr auto kMagics =
      std::to_array<std::string_view>({"\x1f\x8b\x08",
                                       "\xfd"
                                       "7zXZ",
                                       "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18", "7z\xbc\xaf\x27\x1c"});
  const bool is_bzip2 = start.starts_with("BZh") && start.size() > 4 && start.substr(4).starts_with("1AY&SY");
  const bool is_tar =
      start.size() > kTarMark && start.substr(kTarMark).starts_with("ustar") && start[kTarMark - 1] == 0;
  return is_bzip2 || is_tar ||
         std::ranges::any_of(kMagics, [start](std::string_view magic) { return start.starts_with(magic); });
}

void walk_packed(const ByteReader& in, CatalogBuilder& out, const VisitMember& visit) {
  const Library& api = library();
  const std::string name = in.place(0).file;
  if (api.handle == nullptr)
    throw Error(ErrorCode::ExtractionFailed, {name}, "cannot unpack it, since libarchive is not installed");
  const std::unique_ptr<archive, int (*)(archive*)> reader(api.archive_read_new(), api.archive_read_free);
  for (const auto support : {api.archive_read_support_format_tar, api.archive_read_support_format_7zip,
                             api.archive_read_support_format_raw, api.archive_read_support_format_empty,
                             api.archive_read_support_filter_gzip, api.archive_read_support_filter_xz,
                             api.archive_read_support_filter_bzip2, api.archive_read_support_filter_zstd,
                             api.archive_read_support_filter_lz4})
    support(reader.get());
  if (api.archive_read_open_memory(reader.get(), in.bytes().data(), in.size()) != ARCHIVE_OK)
    fail(reader.get(), {name});
  archive_entry* entry = nullptr;
  for (int status = 0; (status = api.archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail(reader.get(), {name});
    constexpr uint64_t kHeaderBytes = 512;
    out.count_unpacked(kHeaderBytes, {name});
    if (api.archive_entry_filetype(entry) != AE_IFREG) continue;
    PackedMember member(reader.get(), name, out);
    const bool is_alone = api.archive_format(reader.get()) == ARCHIVE_FORMAT_RAW;
    const char* stored = api.archive_entry_pathname(entry);
    member.path = is_alone || stored == nullptr ? std::filesystem::path(name).stem()
                                                : std::filesystem::path(stored).lexically_normal();
    visit(member);
    if (is_alone || member.has_failed()) return;
    member.skip_rest(out);
  }
}

}  // namespace kernspect
