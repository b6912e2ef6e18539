// A zip as a package, through libzip.
#include <zip.h>

#include "formats/package.hpp"

namespace kernspect {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

Archive open_archive(const ByteReader& in) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_buffer_create(in.bytes().data(), in.size(), 0, &error);
  Archive archive(source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr,
                  zip_discard);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive) return archive;
  zip_source_free(source);
  throw Error(ErrorCode::InvalidFormat, {in.place(0).file}, "this zip is damaged or cut short: {}", reason);
}

class ZipMember : public UnpackedMember {
 public:
  ZipMember(zip_t* archive, zip_uint64_t index, const std::string& package, CatalogBuilder& out)
      : UnpackedMember(package, out), archive_(archive), index_(index), file_(nullptr, zip_fclose) {
    zip_stat_t facts;
    if (zip_stat_index(archive, index, 0, &facts) != 0) return;
    path = facts.name;
    zipped = Zipped{facts.comp_size, facts.comp_method != ZIP_CM_STORE};
  }

 private:
  size_t read(std::span<char> buffer) override {
    if (!file_) file_.reset(zip_fopen_index(archive_, index_, 0));
    const zip_int64_t count = file_ ? zip_fread(file_.get(), buffer.data(), buffer.size()) : -1;
    if (count >= 0) return static_cast<size_t>(count);
    throw Error(ErrorCode::ExtractionFailed, place(), "cannot unzip it: {}",
                file_ ? zip_file_strerror(file_.get()) : zip_strerror(archive_));
  }

  zip_t* archive_;
  zip_uint64_t index_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

}  // namespace

void walk_zip(const ByteReader& in, CatalogBuilder& out, const VisitMember& visit) {
  const Archive archive = open_archive(in);
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    ZipMember member(archive.get(), static_cast<zip_uint64_t>(index), in.place(0).file, out);
    visit(member);
  }
}

}  // namespace kernspect
