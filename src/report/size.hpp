// Where a file's bytes go.
#pragma once

#include "loader/binary.hpp"

namespace kernspect {

struct Sizes {
  uint64_t stored = 0;
  uint64_t size = 0;  // after decompression

  void add(const Sizes& more) {
    stored += more.stored;
    size += more.size;
  }
};

struct SizeRow {
  std::string name;
  Sizes bytes = {};
  uint64_t count = 0;                             // of images, or of a kernel's builds
  uint64_t overhead = 0;                          // of its images' headers and padding
  std::optional<uint64_t> download_savings = {};  // for an architecture in a zip
};

class SizeTally {
 public:
  void add(const std::string& name, const Sizes& bytes, uint64_t overhead = 0);

  // Returns the rows, largest first.
  std::vector<SizeRow> sorted() const;

 private:
  std::map<std::string, SizeRow> rows_;
};

// Bytes that a compiler's flag would remove or shrink.
struct SizeCause {
  std::string_view name;
  std::string_view description;
  std::string_view flag;
  std::string_view cure;  // It reads on into the flag, as "build without" does.
  uint64_t stored = 0;
  uint64_t count = 0;  // of images
};

// One kernel in one image, or with no kernel the rest of that image. An image is compressed as a
// whole, so its stored bytes are shared out in proportion.
struct SizePart {
  const Image* image = nullptr;
  const Kernel* kernel = nullptr;
  Sizes bytes;
};

inline constexpr std::string_view kOutsideKernels = "(outside kernels)";

struct SizeReport {
  // total = images.stored + overhead + other.
  uint64_t total = 0;
  Sizes images;
  uint64_t overhead = 0;  // fatbin headers and padding
  uint64_t other = 0;     // host code, and images that the filters leave out

  std::optional<uint64_t> download;  // of the whole zip or packed file
  std::vector<SizeCause> causes;

  // Each of these adds up to `images`, largest first.
  std::vector<SizePart> parts;
  std::vector<SizeRow> by_architecture;
  std::vector<SizeRow> by_kind;
  std::vector<SizeRow> by_file;
  std::vector<SizeRow> by_kernel;
  std::vector<SizeRow> by_template;

  // These add up to the row kOutsideKernels.
  std::vector<SizeRow> outside_kernels;

  // Further copies of a kernel for one kind and architecture.
  std::vector<SizeRow> duplicates;
};

// Measures the binary. The result refers to both arguments, which must outlive it.
SizeReport measure_sizes(const Binary& binary, const Inspection& listing);

// Returns the name that a kernel's instantiations share.
std::string template_of(const Kernel& kernel);

// Returns one HTML page that needs no other file.
std::string make_treemap_page(const SizeReport& report, const Catalog& catalog);

}  // namespace kernspect
