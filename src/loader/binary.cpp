#include "loader/binary.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "formats/decompress.hpp"
#include "formats/detect.hpp"
#include "loader/binary_memo.hpp"
#include "loader/ptx_source.hpp"

namespace kernspect {
namespace {

Error no_such_file(const Catalog& catalog, const std::string& pattern) {
  constexpr size_t kMostListed = 16;
  std::vector<std::string> names;
  for (const CatalogFile& file : std::span(catalog.files).first(std::min(catalog.files.size(), kMostListed)))
    names.push_back(printable(file.name));
  return {ErrorCode::InvalidArgument,
          {catalog.name},
          "no file with GPU code matches '{}'; among its {} are {}",
          printable(pattern),
          count_of(catalog.files.size(), "file"),
          join(names, ", ")};
}

}  // namespace

Binary::Binary(Catalog catalog, Config config, std::shared_ptr<StatisticsCounter> statistics, double open_ms)
    : catalog_(std::move(catalog)),
      location_(absolute_path(catalog_.name)),
      config_(std::move(config)),
      statistics_(statistics ? std::move(statistics) : std::make_shared<StatisticsCounter>()),
      memo_(std::make_shared<Memo>()) {
  statistics_->add({.files = {{catalog_.format, 1}}, .load_ms = open_ms});
  log(fmt::format("{}: {}, with {} in {}", name(), to_string(catalog_.format),
                  count_of(catalog_.images.size(), "image"), count_of(catalog_.fatbin_count, "group")));
  for (uint32_t file = 0; file < catalog_.files.size(); ++file) {
    if (is_chosen(file)) append(problems_, catalog_.files[file].problems);
  }
  load_packaged_sidecars();
}

Binary Binary::from_memory(const Blob& content, std::string name, Config config,
                           std::shared_ptr<StatisticsCounter> statistics) {
  const Stopwatch stopwatch;
  Catalog catalog = read_catalog(content, std::move(name));
  return {std::move(catalog), std::move(config), std::move(statistics), stopwatch.milliseconds()};
}

Binary Binary::from_snapshot(const Blob& content, const std::string& path, Config config,
                             std::shared_ptr<StatisticsCounter> statistics) {
  Binary binary = from_memory(content, path, std::move(config), std::move(statistics));
  binary.load_sidecars_from_disk();
  return binary;
}

Binary Binary::from_compiled(const Blob& content, const std::string& source, Config config,
                             std::shared_ptr<StatisticsCounter> statistics) {
  // Messages about the PTX give its lines, which are not those of the source.
  Binary binary = from_memory(content, source + "[ptx]", std::move(config), std::move(statistics));
  if (binary.config_.read_sidecar) binary.load_sidecars_of(0, {}, source);
  return binary;
}

Binary Binary::open(const std::string& path, Config config, std::shared_ptr<StatisticsCounter> statistics) {
  if (path == "-") return from_memory(read_file(path), "<stdin>", std::move(config), std::move(statistics));
  if (!is_folder(path)) {
    const Blob content = read_file(path, config.map_files);
    return from_snapshot(content, path, std::move(config), std::move(statistics));
  }
  const Stopwatch stopwatch;
  Catalog catalog = read_catalog_of_folder(path, config.map_files);
  return {std::move(catalog), std::move(config), std::move(statistics), stopwatch.milliseconds()};
}

void Binary::log(const std::string& line) const {
  if (config_.log) config_.log(line);
}

std::vector<const Image*> Binary::images() const {
  std::vector<bool> chosen(catalog_.files.size());
  for (uint32_t file = 0; file < chosen.size(); ++file) chosen[file] = is_chosen(file);
  if (std::ranges::count(chosen, true) == 0) throw no_such_file(catalog_, config_.file);
  std::vector<const Image*> selected;
  for (const Image& image : catalog_.images) {
    if (!chosen[image.file]) continue;
    const bool is_bare_ptx = image.is_whole_file && image.kind == ImageKind::Ptx;
    if (config_.arch && !is_bare_ptx && !(image.target && matches_filter(*image.target, *config_.arch)))
      continue;
    if ((config_.kind && image.kind != *config_.kind) || (config_.image && image.index != *config_.image))
      continue;
    selected.push_back(&image);
  }
  if (!selected.empty()) return selected;

  std::vector<std::string> wanted;
  if (config_.arch) wanted.push_back(to_string(*config_.arch));
  if (config_.kind) wanted.emplace_back(to_string(*config_.kind));
  if (config_.image) wanted.push_back(fmt::format("index {}", *config_.image));
  for (const Image& image : catalog_.images) {
    if (chosen[image.file]) selected.push_back(&image);
  }
  if (selected.empty()) throw Error(problems_.front());
  throw Error(ErrorCode::UnsupportedArchitecture, {name()}, "no image matches {}; among its {} are {}",
              join(wanted, " "), count_of(selected.size(), "image"), describe_all(selected));
}

Blob Binary::content_of(const Image& image) const {
  if (image.is_obfuscated) {
    throw Error(ErrorCode::ExtractionFailed, {image_name(image, name())},
                "this {} is obfuscated, and only NVIDIA's tools can read it", describe(image));
  }
  return read_image(image, name());
}

std::vector<const Image*> Binary::module_around(const Image& image, const ImageDemand& demand) const {
  if (!demand.links_ptx || !image.is_linked) return {&image};
  std::vector<const Image*> parts;
  for (uint32_t fatbin = 0; fatbin < catalog_.fatbin_count; ++fatbin) {
    const std::span<const Image> builds = images_of_fatbin(catalog_, fatbin);
    if (builds.empty() || !builds.front().is_linked || builds.front().file != image.file) continue;
    if (fatbin == image.fatbin) {
      parts.push_back(&image);
    } else if (!is_device_runtime(builds, name())) {
      if (const Image* source = choose_ptx_source(builds, demand.gpu, name()).image) parts.push_back(source);
    }
  }
  return parts;
}

std::shared_ptr<const OpenImage> Binary::open_for_loading(std::span<const Image* const> images,
                                                          const ImageDemand& demand) const {
  const Image& first = *images.front();
  if (images.size() == 1 && (first.kind == ImageKind::Ptx || !demand.links_ptx))
    return memo_->images.get(first, name());
  std::vector<ptx::Unit> units;
  for (const Image* image : images) std::ranges::move(ptx_of(*image, name()), std::back_inserter(units));
  const std::shared_ptr<const ptx::Module> module = ptx::link(units, name() + "[linked]");
  return std::make_shared<const OpenImage>(OpenImage{module->text, module});
}

}  // namespace kernspect
