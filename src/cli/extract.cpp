#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cli/common.hpp"
#include "formats/elf.hpp"

namespace kernspect::cli {
namespace {

std::string_view extension_for(const Image& image) {
  if (image.kind == ImageKind::Amdgpu) return "hsaco";
  if (image.kind == ImageKind::Riscv) return image.stored.text().starts_with(kElfMagic) ? "elf" : "vxbin";
  return image.kind == ImageKind::Opaque ? "bin" : to_string(image.kind);
}

// Returns the path to which `image` is written. Only the target comes from inside the file, and it has no
// slashes or dots, so no image can be written outside the folder.
std::string path_for(const Options& options, const Image& image) {
  const std::string stem =
      options.file == "-" ? "stdin" : std::filesystem::path(options.file).stem().string();
  std::string target = image.target ? "." + to_string(*image.target) : "";
  std::ranges::replace(target, ':', '_');
  return std::filesystem::path(options.output) /
         fmt::format("{}.{}{}.{}", stem, image.index, target, extension_for(image));
}

std::vector<const Image*> choose_images(const Options& options, const Binary& binary,
                                        Diagnostics& diagnostics) {
  std::vector<const Image*> images = binary.images();
  diagnostics = binary.problems();
  if (!options.kernel.empty()) {
    const Inspection inspection = binary.inspect({Depth::Listing, options.kernel});
    diagnostics = inspection.diagnostics;
    std::set<uint32_t> wanted;
    for (const Kernel& kernel : inspection.kernels) wanted.insert(kernel.image);
    std::erase_if(images, [&wanted](const Image* image) { return !wanted.contains(image->index); });
  }
  if (const size_t skipped = std::erase_if(images, [](const Image* image) { return image->is_obfuscated; });
      skipped > 0) {
    diagnostics.push_back({.severity = images.empty() ? Severity::Error : Severity::Warning,
                           .code = ErrorCode::ExtractionFailed,
                           .place = {binary.name()},
                           .message = fmt::format("skipped {}, which only NVIDIA's tools can decode",
                                                  count_of(skipped, "obfuscated image"))});
  }
  return images;
}

}  // namespace

ExitCode extract_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  Inspection outcome;
  const std::vector<const Image*> images = choose_images(options, binary, outcome.diagnostics);
  if (!images.empty()) make_folder(options.output);

  std::vector<Diagnostics> failures(images.size());
  std::mutex mutex;
  uint64_t total = 0;
  uint64_t done = 0;
  for (const Image* image : images) total += image->size;
  parallel_for(images.size(), thread_count(options.config.threads), [&](size_t i) {
    try {
      write_file(path_for(options, *images[i]), {binary.content_of(*images[i]).bytes()});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::WriteFailed) throw;
      failures[i].push_back(error.diagnostic());
    }
    const std::lock_guard lock(mutex);
    show_progress(done += images[i]->size, total);
  });

  Json written = Json::array();
  for (size_t i = 0; i < images.size(); ++i) {
    append(outcome.diagnostics, failures[i]);
    if (!failures[i].empty()) continue;
    ++outcome.images_read;
    written.push_back(describe_as_json(*images[i]));
    written.back()["path"] = path_for(options, *images[i]);
    if (!options.json) print_line(printable(path_for(options, *images[i])));
  }
  Json document = start_document("extraction", outcome.diagnostics);
  document["images"] = std::move(written);
  report_statistics(options, binary.statistics(), document);
  if (options.json) print_json(document);
  return report_diagnostics(outcome);
}

}  // namespace kernspect::cli
