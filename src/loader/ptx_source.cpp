#include "loader/ptx_source.hpp"

#include <algorithm>

#include "formats/decompress.hpp"
#include "formats/elf.hpp"

namespace kernspect {

std::vector<ptx::Unit> ptx_in_cubin(const Blob& cubin, const std::string& name) {
  const ElfFile elf(ByteReader(cubin.bytes(), name));
  std::vector<ptx::Unit> units;
  uint64_t total = 0;
  for (const ElfSection& section : elf.sections()) {
    if (!section.name.starts_with(".nv_debug_ptx_txt")) continue;
    std::string text(as_text(elf.content(section).bytes()));
    if ((total += text.size()) > cubin.size()) elf.reader().fail(0, "this cubin's sections overlap");
    std::ranges::replace(text, '\0', '\n');
    units.push_back({Blob::from_string(std::move(text)), fmt::format("{}[{}]", name, section.name)});
  }
  return units;
}

std::vector<ptx::Unit> ptx_of(const Image& image, const std::string& file) {
  if (!image.is_readable()) return {};
  const Blob content = read_image(image, file);
  if (image.kind == ImageKind::Cubin) return ptx_in_cubin(content, image_name(image, file));
  if (image.kind != ImageKind::Ptx) return {};
  // PTX that is not compressed lies in its file, which may go first.
  const bool is_own = image.compression != Compression::None;
  return {{is_own ? content : Blob::from_string(std::string(content.text())), image_name(image, file)}};
}

const Image* choose_cubin_with_ptx(std::span<const Image* const> builds, const std::optional<Gpu>& gpu,
                                   const std::string& file) {
  const Image* best = nullptr;
  for (const Image* image : builds) {
    if (image->kind != ImageKind::Cubin || !image->target) continue;
    if (gpu && !runs_on(ImageKind::Cubin, *image->target, gpu->number)) continue;
    // With no GPU to be, the oldest is the one whose instructions the CPU device is surest to have.
    const bool is_better =
        best == nullptr || (gpu ? image->target > best->target : image->target < best->target);
    if (is_better && !ptx_of(*image, file).empty()) best = image;
  }
  return best;
}

Selection choose_ptx_source(std::span<const Image> builds, const std::optional<Gpu>& gpu,
                            const std::string& file) {
  std::vector<const Image*> all;
  std::vector<const Image*> texts;
  for (const Image& image : builds) {
    all.push_back(&image);
    if (image.kind == ImageKind::Ptx && image.is_readable()) texts.push_back(&image);
  }
  const Selection selection =
      gpu && !texts.empty() ? select_image(texts, *gpu, {}) : select_image_for_cpu(all, std::nullopt);
  const Image* cubin = selection.image == nullptr ? choose_cubin_with_ptx(all, gpu, file) : nullptr;
  return cubin != nullptr ? Selection{cubin} : selection;
}

// nvcc names a file's static variables after that file, so the library's own source shows in its symbols.
bool is_device_runtime(std::span<const Image> builds, const std::string& file) {
  // The library is built for every architecture, which spares most programs the search.
  constexpr size_t kFewestBuilds = 5;
  if (builds.size() < kFewestBuilds || !builds.front().is_readable()) return false;
  return read_image(builds.front(), file).text().find("_cuda_device_runtime_cu_") != std::string_view::npos;
}

}  // namespace kernspect
