#include "base/text.hpp"
#include "cli/common.hpp"

namespace kernspect::cli {
namespace {

using Align = Table::Align;

std::string notes_on(const Image& image) {
  std::vector<std::string> notes;
  if (image.compression != Compression::None) notes.emplace_back(to_string(image.compression));
  if (image.has_debug_info) notes.emplace_back("debug");
  if (image.is_obfuscated) notes.emplace_back("obfuscated");
  if (image.is_relocatable) notes.emplace_back(image.is_superseded ? "unlinked copy" : "relocatable");
  return join(notes, ", ");
}

ExitCode list_images(const Options& options, const Binary& binary) {
  const std::vector<const Image*> images = binary.images();
  const ExitCode code = report_diagnostics({.diagnostics = binary.problems(), .images_read = 1});
  Json document = start_document("inspection", binary.problems());
  report_statistics(options, binary.statistics(), document);
  if (options.json) {
    write_with_list(
        document, "images", images.size(), [&](size_t i) { return describe_as_json(*images[i]); }, print);
    return code;
  }
  Table table({{"IMAGE", Align::Right},
               {"KIND"},
               {"TARGET", Align::Left, Style::Cyan},
               {"SIZE", Align::Right},
               {"STORED", Align::Right},
               {"NOTES"},
               {"LOCATION"}});
  for (const Image* image : images) {
    table.add({std::to_string(image->index), std::string(to_string(image->kind)),
               image->target ? to_string(*image->target) : "-", human_size(image->size),
               human_size(image->stored.size()), notes_on(*image), location_of(*image)});
  }
  table.print();
  return code;
}

void print_kernels(const std::vector<Kernel>& kernels) {
  Table table({{"IMAGE", Align::Right},
               {"KIND"},
               {"TARGET", Align::Left, Style::Cyan},
               {"REGS", Align::Right},
               {"SHARED", Align::Right},
               {"PARAMS", Align::Right},
               {"BYTES", Align::Right},
               {"KERNEL", Align::Left, Style::Bold}});
  for (const Kernel& kernel : kernels) {
    table.add({std::to_string(kernel.image), std::string(to_string(kernel.kind)), to_string(kernel.target),
               or_dash(kernel.registers), or_dash(kernel.shared_memory_static),
               kernel.has_signature ? std::to_string(kernel.parameter_count) : "-",
               or_dash(kernel.param_bytes), kernel.display_name()});
  }
  table.print();
}

}  // namespace

ExitCode list_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  if (options.images) return list_images(options, binary);
  // Statistics count valid kernels, so they need the bodies.
  const Inspection inspection = binary.inspect({options.stats ? Depth::Validation : Depth::Listing});
  return report_kernels(options, binary, inspection, false, [&] { print_kernels(inspection.kernels); });
}

}  // namespace kernspect::cli
