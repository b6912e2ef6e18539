// An opened file. Opening reads headers only, and each question decompresses what it needs.
#pragma once

#include <memory>

#include "base/digest.hpp"
#include "loader/image_reader.hpp"
#include "loader/selection.hpp"
#include "sidecar/refresh.hpp"

namespace kernspect {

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

  // Of everything that can change an answer: the name, the content, the sidecars and the configuration.
  const Digest& digest() const;

  const Catalog& catalog() const { return catalog_; }
  const std::string& name() const { return catalog_.name; }
  const Config& config() const { return config_; }
  Statistics statistics() const { return statistics_->total(); }

  // Those that pass the configuration's filters. Throws, saying what there is, if none do.
  std::vector<const Image*> images() const;

  // Throws if there is a pattern, and every image was read, and nothing matches it.
  Inspection inspect(const Query& query) const;

  // The one valid kernel that `pattern` names, built for `gpu`, or as PTX if there is none.
  ChosenKernel choose_kernel(const std::string& pattern, std::optional<Gpu> gpu) const;

  // Decompressed, and for PTX as clean text.
  Blob content_of(const Image& image) const;

  // Requires: the binary was opened from a path.
  RefreshResult refresh_sidecar() const;

 private:
  Binary(Catalog catalog, Config config, std::shared_ptr<StatisticsCounter> statistics, double open_ms);

  void load_sidecars();
  Inspection read_images(Query query) const;
  void apply_sidecars(const Query& query, Inspection& inspection) const;
  void check_total_shared(Inspection& inspection) const;
  ChosenKernel describe_build(const std::string& symbol, const Image& image, std::optional<Gpu> gpu) const;
  void log(const std::string& line) const;

  struct LazyDigest {
    std::once_flag once;
    Digest value;
  };

  Catalog catalog_;
  std::shared_ptr<LazyDigest> digest_ = std::make_shared<LazyDigest>();
  Config config_;
  std::shared_ptr<StatisticsCounter> statistics_;
  std::vector<Sidecar> sidecars_;
  Diagnostics sidecar_errors_;  // of a file that is no JSON
};

}  // namespace kernspect
