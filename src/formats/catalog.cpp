#include "formats/catalog.hpp"

#include <algorithm>

#include "base/enum_names.hpp"
#include "base/limits.hpp"

namespace kernspect {

std::span<const Image> images_of_fatbin(const Catalog& catalog, uint32_t fatbin) {
  const auto found = std::ranges::equal_range(catalog.images, fatbin, {}, &Image::fatbin);
  return {found.begin(), found.end()};
}

std::string_view to_string(FileFormat format) {
  constexpr EnumNames<FileFormat, 16> kNames = {{"ptx", "cubin", "fatbin", "object", "shared_library",
                                                 "executable", "archive", "fatb", "cubf", "zip", "folder",
                                                 "amdgpu", "bundle", "riscv_elf", "vxbin", "packed_file"}};
  return kNames.name(format);
}

Origin one_level_down(Origin origin, const Place& container) {
  if (++origin.depth > value_of(Limit::ContainerDepth)) {
    throw Error(ErrorCode::LimitExceeded, container, "containers are nested too deeply; {}",
                explain(Limit::ContainerDepth));
  }
  return origin;
}

void CatalogBuilder::require_room() {
  if (++entry_count_ <= value_of(Limit::Images)) return;
  throw Error(ErrorCode::LimitExceeded, {catalog_.name}, "this has too many images; {}",
              explain(Limit::Images));
}

uint32_t CatalogBuilder::enter(OpenFile& file) {
  if (!file.index) {
    file.index = static_cast<uint32_t>(catalog_.files.size());
    catalog_.files.push_back(file.facts);
  }
  return *file.index;
}

Image& CatalogBuilder::add_image(ImageKind kind, const ByteReader& payload, const Origin& origin) {
  require_room();
  const CatalogFile& file = origin.file->facts;
  if (std::exchange(starts_fatbin_, false)) ++catalog_.fatbin_count;
  Image& image = catalog_.images.emplace_back();
  image.index = static_cast<uint32_t>(catalog_.images.size() - 1);
  image.fatbin = catalog_.fatbin_count - 1;
  image.file = enter(*origin.file);
  image.kind = kind;
  image.stored = file.content.share(payload.bytes());
  image.size = payload.size();
  image.offset = payload.base();
  image.member = origin.member;
  if (file.is_in_package) image.member = origin.member.empty() ? file.name : file.name + "/" + origin.member;
  image.section = origin.section;
  image.is_whole_file = origin.depth == 0 && payload.size() == file.content.size();
  image.is_relocatable = origin.is_relocatable;
  return image;
}

void CatalogBuilder::add_problem(Diagnostic diagnostic, const Origin& origin) {
  require_room();
  if (!origin.section.empty()) diagnostic.message += fmt::format(" (in section {})", origin.section);
  if (!origin.member.empty()) diagnostic.message += fmt::format(" (in member {})", origin.member);
  const uint32_t index = enter(*origin.file);
  catalog_.files[index].problems.push_back(std::move(diagnostic));
}

void CatalogBuilder::add_error(const Error& error, const Origin& origin) {
  if (unpacked_bytes_ > value_of(Limit::UnpackedBytes)) throw error;
  add_problem(error.diagnostic(), origin);
}

void CatalogBuilder::add_unread(const Place& place, std::string message, const Origin& origin) {
  add_problem({Severity::Warning, ErrorCode::ExtractionFailed, place, std::move(message)}, origin);
}

void CatalogBuilder::add_header_bytes(uint64_t bytes, const Origin& origin) {
  OpenFile& file = *origin.file;
  auto& facts = file.index ? catalog_.files[*file.index] : file.facts;
  facts.header_bytes += bytes;
}

void CatalogBuilder::count_unpacked(uint64_t bytes, const Place& place) {
  unpacked_bytes_ += std::min(bytes, value_of(Limit::UnpackedBytes) + 1);
  if (unpacked_bytes_ <= value_of(Limit::UnpackedBytes)) return;
  throw Error(ErrorCode::LimitExceeded, place, "this unpacks to too much; {}", explain(Limit::UnpackedBytes));
}

Catalog CatalogBuilder::finish() {
  uint64_t total = 0;
  // An image that is too large by itself is refused alone, and never decompressed.
  for (const Image& image : catalog_.images)
    total += image.size <= value_of(Limit::ImageBytes) ? image.size : 0;
  if (total <= value_of(Limit::UnpackedBytes)) return std::move(catalog_);
  throw Error(ErrorCode::LimitExceeded, {catalog_.name}, "the images unpack to {} bytes; {}", total,
              explain(Limit::UnpackedBytes));
}

}  // namespace kernspect
