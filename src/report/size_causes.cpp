#include "report/size_causes.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "formats/image_contents.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kRest = "headers, attributes and padding";
constexpr std::string_view kUnread = "images that were not read";

// The sizes of one image's kinds of content, which add up to `outside`.
std::map<std::string_view, uint64_t> split_image(const Binary& binary, const Image& image, uint64_t outside) {
  if (image.is_superseded) return {{"unlinked copies of -rdc code", outside}};
  std::map<std::string_view, uint64_t> sizes;
  try {
    if (!image.is_readable()) return {{kUnread, outside}};
    sizes = measure_contents(image.kind, binary.content_of(image));
  } catch (const Error&) {
    return {{kUnread, outside}};  // The listing has reported why.
  }
  for (auto& [name, size] : sizes) {
    size = std::min(size, outside);
    outside -= size;
  }
  sizes[image.kind == ImageKind::Ptx ? "declarations, variables and comments" : kRest] += outside;
  return sizes;
}

void add_cause(SizeCause cause, const Binary& binary, const std::function<bool(const Image&)>& has_it,
               std::vector<SizeCause>& causes) {
  for (const Image* image : binary.images()) {
    if (!has_it(*image)) continue;
    cause.stored += image->stored.size();
    ++cause.count;
  }
  if (cause.count > 0) causes.push_back(std::move(cause));
}

}  // namespace

std::vector<SizeRow> break_down_outside(const Binary& binary, const SizeReport& report) {
  std::vector<const SizePart*> parts;
  for (const SizePart& part : report.parts) {
    if (part.kernel == nullptr) parts.push_back(&part);
  }
  std::vector<std::map<std::string_view, uint64_t>> sizes(parts.size());
  parallel_for(parts.size(), thread_count(binary.config().threads),
               [&](size_t i) { sizes[i] = split_image(binary, *parts[i]->image, parts[i]->bytes.size); });
  SizeTally tally;
  for (size_t i = 0; i < parts.size(); ++i) {
    Sizes left = parts[i]->bytes;
    for (const auto& [name, size] : sizes[i]) {
      if (size == 0) continue;
      const auto stored = static_cast<uint64_t>(__int128{size} * left.stored / left.size);
      tally.add(std::string(name), {stored, size});
      left = {left.stored - stored, left.size - size};
    }
  }
  return tally.sorted();
}

std::vector<SizeCause> find_causes(const Binary& binary, const SizeReport& report) {
  const auto is_plain_in = [](Container container) {
    return [container](const Image& image) {
      return image.container == container && image.compression == Compression::None && image.is_readable();
    };
  };
  std::vector<SizeCause> causes;
  add_cause({"uncompressed", "images in fatbins that are stored uncompressed", "-Xfatbin=-compress-all",
             "compress them with"},
            binary, is_plain_in(Container::Fatbin), causes);
  add_cause({"uncompressed_bundles", "images in bundles that are stored uncompressed", "--offload-compress",
             "compress them with"},
            binary, is_plain_in(Container::Bundle), causes);
  add_cause(
      {"rdc_copies", "copies of code that stay after device linking", "-rdc=true", "build without"}, binary,
      [](const Image& image) { return image.is_linked; }, causes);
  const auto debug = std::ranges::find(report.outside_kernels, kDebugContent, &SizeRow::name);
  // Every cubin has a small .debug_frame, which no flag removes.
  const std::vector<const Image*> images = binary.images();
  if (debug != report.outside_kernels.end() && std::ranges::any_of(images, &Image::has_debug_info))
    causes.push_back({"debug_info", "debug information", "-G, -g or -lineinfo", "build without",
                      debug->bytes.stored, debug->count});
  std::ranges::stable_sort(causes, std::greater(), &SizeCause::stored);
  return causes;
}

}  // namespace kernspect
