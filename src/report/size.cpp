#include "report/size.hpp"

#include <algorithm>
#include <set>

#include "report/size_causes.hpp"

namespace kernspect {
namespace {

std::string architecture_of(const Image& image) {
  return image.target ? to_string(*image.target) : "unknown";
}

void share_out(const Image& image, std::span<const Kernel> kernels, std::vector<SizePart>& parts) {
  Sizes rest{image.stored.size(), image.size};
  for (const Kernel& kernel : kernels) {
    const uint64_t size = std::min(kernel.image_bytes, rest.size);
    const auto stored =
        static_cast<uint64_t>(__int128{size} * image.stored.size() / std::max<uint64_t>(image.size, 1));
    parts.push_back({&image, &kernel, {stored, size}});
    rest = {rest.stored - stored, rest.size - size};
  }
  parts.push_back({&image, nullptr, rest});
}

void tally_images(const std::vector<const Image*>& images, const Catalog& catalog, SizeReport& report) {
  SizeTally architectures;
  SizeTally kinds;
  SizeTally files;
  for (const Image* image : images) {
    const Sizes bytes{image->stored.size(), image->size};
    report.images.add(bytes);
    report.overhead += image->overhead;
    architectures.add(architecture_of(*image), bytes, image->overhead);
    kinds.add(std::string(to_string(image->kind)), bytes, image->overhead);
    files.add(image->member.empty() ? catalog.name : image->member, bytes, image->overhead);
  }
  report.by_architecture = architectures.sorted();
  report.by_kind = kinds.sorted();
  report.by_file = files.sorted();
}

void tally_kernels(SizeReport& report) {
  SizeTally kernels;
  SizeTally templates;
  SizeTally duplicates;
  std::unordered_map<std::string_view, std::string> template_names;
  std::set<std::tuple<std::string_view, ImageKind, Target>> seen;
  for (const SizePart& part : report.parts) {
    if (part.kernel == nullptr) {
      kernels.add(std::string(kOutsideKernels), part.bytes);
      templates.add(std::string(kOutsideKernels), part.bytes);
      continue;
    }
    const Kernel& kernel = *part.kernel;
    std::string& group = template_names[kernel.name];
    if (group.empty()) group = template_of(kernel);
    kernels.add(kernel.display_name(), part.bytes);
    templates.add(group, part.bytes);
    if (!seen.emplace(kernel.name, kernel.kind, kernel.target).second)
      duplicates.add(kernel.display_name(), part.bytes);
  }
  report.by_kernel = kernels.sorted();
  report.by_template = templates.sorted();
  report.duplicates = duplicates.sorted();
}

}  // namespace

void SizeTally::add(const std::string& name, const Sizes& bytes, uint64_t overhead) {
  SizeRow& row = rows_[name];
  row.bytes.add(bytes);
  row.overhead += overhead;
  ++row.count;
}

std::vector<SizeRow> SizeTally::sorted() const {
  std::vector<SizeRow> rows;
  for (const auto& [name, row] : rows_) rows.push_back({name, row.bytes, row.count, row.overhead});
  std::ranges::stable_sort(rows, std::greater(),
                           [](const SizeRow& row) { return std::pair(row.bytes.stored, row.bytes.size); });
  return rows;
}

std::string template_of(const Kernel& kernel) {
  const std::optional<CppName> cpp = demangle(kernel.name);
  return cpp ? std::string(cpp->without_template_arguments()) : kernel.name;
}

SizeReport measure_sizes(const Binary& binary, const Inspection& listing) {
  const Catalog& catalog = binary.catalog();
  const std::vector<const Image*> images = binary.images();
  SizeReport report;
  for (uint32_t file = 0; file < catalog.files.size(); ++file) {
    if (!binary.is_chosen(file)) continue;
    report.total += catalog.files[file].content.size();
    report.overhead += catalog.files[file].header_bytes;
  }
  tally_images(images, catalog, report);
  if (report.images.stored + report.overhead > report.total)
    throw Error(ErrorCode::InvalidFormat, {catalog.name},
                "its images overlap, so their sizes cannot be added up");
  report.other = report.total - report.images.stored - report.overhead;
  for (const Image* image : images)
    share_out(*image, std::ranges::equal_range(listing.kernels, image->index, {}, &Kernel::image),
              report.parts);
  tally_kernels(report);
  report.outside_kernels = break_down_outside(binary, report);
  report.causes = find_causes(binary, report);
  if (catalog.format == FileFormat::Zip || catalog.format == FileFormat::Packed)
    report.download = catalog.size;
  for (SizeRow& row : report.by_architecture)
    row.download_savings =
        download_savings(binary, [&row](const Image& image) { return architecture_of(image) == row.name; });
  return report;
}

}  // namespace kernspect
