// An opened file. Opening looks at headers only, and each question decompresses what it needs.
#pragma once

#include <memory>

#include "loader/image_reader.hpp"
#include "loader/selection.hpp"
#include "loader/statistics.hpp"
#include "sidecar/refresh.hpp"
#include "sidecar/sidecar_file.hpp"

namespace kernspect {

struct OpenImage;

struct Inspection {
  std::vector<Kernel> kernels;
  Diagnostics diagnostics;
  uint32_t images_read = 0;
  std::vector<uint32_t> failed_images;  // in order
  double validation_ms = 0;
};

// One kernel, with the image to run it from.
struct ChosenKernel {
  Kernel kernel;
  const Image* image = nullptr;  // lives as long as its Binary
  Diagnostics warnings = {};
};

// Const members are safe to call from many threads.
class Binary {
 public:
  static Binary open(const std::string& path, Config config,
                     std::shared_ptr<StatisticsCounter> statistics = nullptr);

  // `name` is for messages. No sidecar is looked for.
  static Binary from_memory(const Blob& content, std::string name, Config config,
                            std::shared_ptr<StatisticsCounter> statistics = nullptr);

  // `content` is what `path` held when the caller read it. Its sidecars are read now.
  static Binary from_snapshot(const Blob& content, const std::string& path, Config config,
                              std::shared_ptr<StatisticsCounter> statistics = nullptr);

  const Catalog& catalog() const { return catalog_; }
  const std::string& name() const { return catalog_.name; }
  const std::string& location() const { return location_; }  // the name as an absolute path
  const Config& config() const { return config_; }
  Statistics statistics() const { return statistics_->total(); }

  // Those that pass the configuration's filters. Throws, saying what there is, if none do.
  std::vector<const Image*> images() const;

  // Throws if there is a pattern, and every image was read, and nothing matches it.
  Inspection inspect(const Query& query) const;

  // The one valid kernel that `pattern` names, in the build that such a device would run. The first call
  // lists the names, and each later one takes time only for its own kernel.
  ChosenKernel choose_kernel(const std::string& pattern, const ImageDemand& demand) const;

  // The same for a GPU of any maker. With none, it is the PTX, or else the first build if all have one
  // layout.
  ChosenKernel find_kernel(const std::string& pattern, const std::optional<NamedGpu>& gpu) const;

  // The image of that fatbin which such a device would run, or null.
  const Image* choose_image(uint32_t fatbin, const ImageDemand& demand) const;

  // Ready to be loaded on a device. The result does not depend on the file or on this object.
  std::shared_ptr<const OpenImage> open_for_loading(const Image& image) const;

  // Decompressed, and for PTX as clean text.
  Blob content_of(const Image& image) const;

  // Requires: the binary was opened from a path.
  RefreshResult refresh_sidecar() const;

 private:
  Binary(Catalog catalog, Config config, std::shared_ptr<StatisticsCounter> statistics, double open_ms);

  // What is worked out on first use. binary_memo.hpp defines it.
  struct Memo;

  void load_sidecars();
  const SidecarFile* winning_sidecar() const { return sidecars_.empty() ? nullptr : &sidecars_.back(); }
  std::vector<const Image*> readable_among(const std::vector<const Image*>& images) const;
  void read_in_parallel(const std::vector<const Image*>& images,
                        const std::function<size_t(size_t)>& read) const;
  KernelList list_images(const std::vector<const Image*>& images) const;
  const KernelIndex& index() const;
  const KernelIndex& unfiltered_index() const;
  Inspection read_images(Query query) const;
  Inspection read_one_build(const Query& query) const;
  void apply_sidecars(const Query& query, Inspection& inspection) const;
  void check_total_shared(Inspection& inspection) const;
  Selection select_for(std::span<const Image* const> builds, const ImageDemand& demand) const;
  std::vector<const IndexedKernel*> builds_of(const std::string& pattern) const;
  ChosenKernel describe_build(const std::string& symbol, const Image& image) const;
  Inspection describe_all_builds(const std::string& pattern) const;
  void log(const std::string& line) const;

  Catalog catalog_;
  std::string location_;
  Config config_;
  std::shared_ptr<StatisticsCounter> statistics_;
  std::vector<SidecarFile> sidecars_;
  Diagnostics sidecar_errors_;  // of a file that is no JSON
  std::shared_ptr<Memo> memo_;
};

}  // namespace kernspect
