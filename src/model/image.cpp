#include "model/image.hpp"

#include <fmt/core.h>

#include <array>

#include "base/enum_names.hpp"

namespace kernspect {
namespace {

constexpr EnumNames<ImageKind, 6> kKinds = {{"ptx", "cubin", "ltoir", "amdgpu", "riscv", "opaque"}};
constexpr EnumNames<Compression, 4> kCompressions = {{"none", "lz4", "zstd", "zlib"}};

}  // namespace

std::string_view to_string(ImageKind kind) {
  return kKinds.name(kind);
}

std::string_view to_string(Compression compression) {
  return kCompressions.name(compression);
}

std::optional<ImageKind> parse_image_kind(std::string_view text) {
  return kKinds.find(text);
}

std::string location_of(const Image& image) {
  if (image.is_whole_file) return "file";
  const bool needs_colon = !image.member.empty() && !image.section.empty();
  return fmt::format("{}{}{}@{:#x}", image.member, needs_colon ? ":" : "", image.section, image.offset);
}

std::string describe(const Image& image) {
  if (!image.target) return std::string(to_string(image.kind));
  return fmt::format("{} {}", to_string(*image.target), to_string(image.kind));
}

std::string image_name(const Image& image, std::string_view file) {
  if (image.is_whole_file) return std::string(file);
  return fmt::format("{}[image {}]", file, image.index);
}

}  // namespace kernspect
