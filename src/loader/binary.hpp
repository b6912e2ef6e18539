// A Binary is an opened file, and the loader's one interface. Opening finds its images from their headers,
// and each question then decompresses and parses only what it needs. There are two kinds of question:
//
// - inspect() describes many kernels. It reads the images in parallel, and collects errors as diagnostics, so
//   that one bad image does not hide the others.
// - choose_kernel() and find_kernel() pick one build of one kernel, as for a launch, and throw if they
//   cannot.
//
// Either way, a kernel's facts are gathered in the same order: from its image, its mangled name, the analysis
// of its PTX, its debug information, the PTX beside a cubin, and last its sidecar.
//
// The members are defined in several files of this folder.
#pragma once

#include <memory>

#include "loader/image_reader.hpp"
#include "loader/selection.hpp"
#include "loader/statistics.hpp"
#include "sidecar/refresh.hpp"
#include "sidecar/sidecar_file.hpp"

namespace kernspect {

struct OpenImage;
class BorrowedTypes;

struct Inspection {
  std::vector<Kernel> kernels;
  std::vector<ModuleVariable> variables;  // if the query asks for them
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

  // `name` is for messages. A package has its sidecars within it, and any other binary gets one from
  // use_sidecar.
  static Binary from_memory(const Blob& content, std::string name, Config config,
                            std::shared_ptr<StatisticsCounter> statistics = nullptr);

  // `content` is what `path` held when the caller read it. Its sidecars are read now.
  static Binary from_snapshot(const Blob& content, const std::string& path, Config config,
                              std::shared_ptr<StatisticsCounter> statistics = nullptr);

  // Gives a binary from memory the text of its sidecar. Requires: nothing has been asked of it yet.
  void use_sidecar(const Blob& content);

  // Opens PTX that was compiled from `source`. The sidecar beside `source` applies.
  static Binary from_compiled(const Blob& content, const std::string& source, Config config,
                              std::shared_ptr<StatisticsCounter> statistics = nullptr);

  // Takes names and types from `typed`, which is another build of the same source that has debug information.
  // They are checked only against the code's sizes and pointers; check_accesses.hpp goes further.
  // Requires: nothing has been asked of this binary yet.
  void use_types(const Binary& typed);

  const Catalog& catalog() const { return catalog_; }
  const std::string& name() const { return catalog_.name; }
  const std::string& location() const { return location_; }  // the name as an absolute path
  const Config& config() const { return config_; }
  Statistics statistics() const { return statistics_->total(); }

  // Returns the images that pass the configuration's filters. If none do, it throws, and says what there is.
  std::vector<const Image*> images() const;

  // Returns true if the configuration's `file` pattern chooses that one of the catalog's files.
  bool is_chosen(uint32_t file) const { return config_.chooses_file(catalog_.files[file].name); }

  // Returns what could not be read of the chosen files, as far as their headers show.
  const Diagnostics& problems() const { return problems_; }

  // Describes every build of the kernels that `query` asks for. Problems go into the result's diagnostics.
  // But if every image could be read, and none has a kernel that matches the pattern, this throws.
  Inspection inspect(const Query& query) const;

  // Returns the one kernel that `pattern` names, in the build that such a device would run, and throws unless
  // that is valid. The first call lists the names, and each later one takes time only for its own kernel.
  ChosenKernel choose_kernel(const std::string& pattern, const ImageDemand& demand) const;

  // Does the same for a GPU of any maker. With no GPU, it returns the PTX, or else the first build if all
  // have one layout.
  ChosenKernel find_kernel(const std::string& pattern, const std::optional<NamedGpu>& gpu) const;

  // Returns an image's variables, with the types from its debug information or its sidecar.
  std::vector<ModuleVariable> variables_of(const Image& image) const;

  // Returns the image of that fatbin which such a device would run, or null.
  const Image* choose_image(uint32_t fatbin, const ImageDemand& demand) const;

  // Returns the images that such a device loads as one module when it needs `image`. That is `image` alone,
  // unless it is one file of a program that was built with -rdc.
  std::vector<const Image*> module_around(const Image& image, const ImageDemand& demand) const;

  // Returns the result of module_around() as one module, which is linked if need be. It may outlive the file
  // and this object.
  std::shared_ptr<const OpenImage> open_for_loading(std::span<const Image* const> images,
                                                    const ImageDemand& demand) const;

  // Returns an image's content, decompressed, and for PTX as clean text.
  Blob content_of(const Image& image) const;

  // Writes the binary's sidecar, or brings it up to date. With `typed`, the sidecar gets that build's types,
  // and this throws if the code contradicts them.
  // Requires: the binary was opened from a path.
  RefreshResult refresh_sidecar(const Binary* typed = nullptr) const;

 private:
  Binary(Catalog catalog, Config config, std::shared_ptr<StatisticsCounter> statistics, double open_ms);

  // What is worked out on first use. binary_memo.hpp defines it.
  struct Memo;

  struct FileSidecars {
    std::vector<SidecarFile> files;  // The one that wins is last.
    Diagnostics errors;              // of a file that is no JSON
  };

  void load_sidecars_from_disk();
  void load_packaged_sidecars();
  void load_sidecars_of(uint32_t file, const SidecarSource& source, const std::string& beside = "");
  bool has_sidecars(uint32_t file) const { return sidecars_.contains(file); }
  const SidecarFile* winning_sidecar(uint32_t file) const;
  Query query_for(const Image& image, Query query) const;
  std::vector<const Image*> readable_among(const std::vector<const Image*>& images) const;
  void read_in_parallel(const std::vector<const Image*>& images,
                        const std::function<size_t(size_t)>& read) const;
  KernelList list_images(const std::vector<const Image*>& images) const;
  const KernelIndex& index() const;
  const KernelIndex& unfiltered_index(uint32_t file) const;
  Inspection read_images(const Query& query) const;
  Inspection read_one_build(const Query& query) const;
  void apply_sidecars(const Query& query, Inspection& inspection) const;
  Diagnostics apply_sidecars_of(uint32_t file, const Query& query, std::span<Kernel> kernels,
                                bool is_whole) const;
  const std::string& digest_of_image(uint32_t image) const;
  bool describes(const SidecarFile& sidecar, uint32_t image) const;
  void add_variable_types(Inspection& inspection) const;
  void compare_with_host(Inspection& inspection) const;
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
  Diagnostics problems_;
  std::map<uint32_t, FileSidecars> sidecars_;  // for each file that has any
  std::shared_ptr<const BorrowedTypes> borrowed_types_;
  std::shared_ptr<Memo> memo_;
};

}  // namespace kernspect
