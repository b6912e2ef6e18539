// A wheel is a zip, and what its users download is the deflated size. Uncompressed cubins deflate to about a
// quarter and compressed ones not at all, so no ratio serves, and we deflate the images ourselves.
//
// Deflate looks back 32 KiB. So dropping a run of bytes changes only the cost of that run and of what follows
// it closely, and the saving is the difference between deflating that stretch with the run and without it.
#include <zlib.h>

#include <algorithm>

#include "base/parallel.hpp"
#include "report/size_causes.hpp"

namespace kernspect {
namespace {

constexpr size_t kWindow = size_t{1} << 15;

struct Run {
  uint32_t file = 0;
  uint64_t start = 0;
  uint64_t end = 0;
};

uint64_t deflated_size(Bytes before, Bytes data) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  if (!before.empty()) deflateSetDictionary(&stream, before.data(), static_cast<uInt>(before.size()));
  stream.next_in = const_cast<Bytef*>(data.data());
  stream.avail_in = static_cast<uInt>(data.size());
  std::array<Bytef, kWindow> discarded;
  do {
    stream.next_out = discarded.data();
    stream.avail_out = discarded.size();
  } while (deflate(&stream, Z_FINISH) == Z_OK);
  deflateEnd(&stream);
  return stream.total_out;
}

uint64_t savings_of(const Run& run, const CatalogFile& file) {
  const uint64_t size = run.end - run.start;
  if (!file.zipped->is_deflated) return size;
  const Bytes all = file.content.bytes();
  const Bytes before = all.first(run.start).last(std::min<uint64_t>(run.start, kWindow));
  const uint64_t after = std::min<uint64_t>({all.size() - run.end, kWindow, 4 * size});
  const uint64_t with = deflated_size(before, all.subspan(run.start, size + after));
  return with - std::min(with, deflated_size(before, all.subspan(run.end, after)));
}

}  // namespace

std::optional<uint64_t> download_savings(const Binary& binary,
                                         const std::function<bool(const Image&)>& is_dropped) {
  // Neighbours are dropped as one run, but a run stays short enough for the threads to share the work.
  constexpr uint64_t kLongestJoined = uint64_t{4} << 20;
  const Catalog& catalog = binary.catalog();
  if (catalog.format != FileFormat::Zip) return std::nullopt;
  std::vector<Run> runs;
  for (const Image* image : binary.images()) {
    const CatalogFile& file = catalog.files[image->file];
    if (!is_dropped(*image)) continue;
    if (!file.zipped || image->stored.size() > UINT32_MAX / 2) return std::nullopt;
    const auto start = static_cast<uint64_t>(image->stored.bytes().data() - file.content.bytes().data());
    const Run run{image->file, start - std::min(start, image->overhead), start + image->stored.size()};
    constexpr uint64_t kPadding = 64;
    const bool follows = !runs.empty() && runs.back().file == run.file && runs.back().end <= run.end &&
                         run.start <= runs.back().end + kPadding &&
                         run.end - runs.back().start < kLongestJoined;
    if (follows) {
      runs.back().end = run.end;
    } else {
      runs.push_back(run);
    }
  }
  std::vector<uint64_t> savings(runs.size());
  parallel_for(runs.size(), thread_count(binary.config().threads),
               [&](size_t i) { savings[i] = savings_of(runs[i], catalog.files[runs[i].file]); });
  std::map<uint32_t, uint64_t> by_file;
  for (size_t i = 0; i < runs.size(); ++i) by_file[runs[i].file] += savings[i];
  uint64_t total = 0;
  for (const auto& [file, saved] : by_file) total += std::min(saved, catalog.files[file].zipped->size);
  return total;
}

}  // namespace kernspect
