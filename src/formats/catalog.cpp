#include "formats/catalog.hpp"

#include <algorithm>

#include "base/enum_names.hpp"
#include "base/limits.hpp"

namespace kernspect {
namespace {

void require_room(const Catalog& catalog, size_t more) {
  if (catalog.images.size() + catalog.errors.size() + more <= value_of(Limit::Images)) return;
  throw Error(ErrorCode::LimitExceeded, {catalog.name}, "this has too many images; {}",
              explain(Limit::Images));
}

}  // namespace

std::span<const Image> images_of_fatbin(const Catalog& catalog, uint32_t fatbin) {
  const auto found = std::ranges::equal_range(catalog.images, fatbin, {}, &Image::fatbin);
  return {found.begin(), found.end()};
}

void require_within_limits(const Catalog& catalog) {
  require_room(catalog, 0);
  uint64_t total = 0;
  // An image that is too large by itself is refused alone, and never decompressed.
  for (const Image& image : catalog.images)
    total += image.size <= value_of(Limit::ImageBytes) ? image.size : 0;
  if (total <= value_of(Limit::UnpackedBytes)) return;
  throw Error(ErrorCode::LimitExceeded, {catalog.name}, "the images unpack to {} bytes; {}", total,
              explain(Limit::UnpackedBytes));
}

std::string_view to_string(FileFormat format) {
  constexpr EnumNames<FileFormat, 15> kNames = {{"ptx", "cubin", "fatbin", "object", "shared_library",
                                                 "executable", "archive", "fatb", "cubf", "zip", "folder",
                                                 "amdgpu", "bundle", "riscv_elf", "vxbin"}};
  return kNames.name(format);
}

CatalogBuilder::CatalogBuilder(Blob file, std::string name) : file_(std::move(file)) {
  catalog_.files.push_back({name, file_.size()});
  catalog_.name = std::move(name);
}

Image& CatalogBuilder::add_image(ImageKind kind, const ByteReader& payload, const Origin& origin) {
  require_room(catalog_, 1);
  if (std::exchange(starts_fatbin_, false)) ++catalog_.fatbin_count;
  Image& image = catalog_.images.emplace_back();
  image.index = static_cast<uint32_t>(catalog_.images.size() - 1);
  image.fatbin = catalog_.fatbin_count - 1;
  image.kind = kind;
  image.stored = file_.share(payload.bytes());
  image.size = payload.size();
  image.offset = payload.base();
  image.member = origin.member;
  image.section = origin.section;
  image.is_whole_file = origin.depth == 0 && payload.size() == file_.size();
  image.is_relocatable = origin.is_relocatable;
  return image;
}

void CatalogBuilder::add_error(const Error& error, const Origin& origin) {
  require_room(catalog_, 1);
  Diagnostic diagnostic = error.diagnostic();
  if (!origin.section.empty()) diagnostic.message += fmt::format(" (in section {})", origin.section);
  if (!origin.member.empty()) diagnostic.message += fmt::format(" (in member {})", origin.member);
  catalog_.errors.push_back(std::move(diagnostic));
}

}  // namespace kernspect
