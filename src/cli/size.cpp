#include "report/size.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/common.hpp"
#include "report/documents.hpp"

namespace kernspect::cli {
namespace {

using Align = Table::Align;

std::string bar(uint64_t part, uint64_t whole) {
  constexpr uint64_t kEighths = 20 * 8;
  constexpr std::array<std::string_view, 8> kEnds = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  if (!output_is_terminal() || whole == 0) return "";
  const uint64_t length = std::max<uint64_t>(part * kEighths / whole, 1);
  std::string text;
  for (uint64_t i = 0; i < length / 8; ++i) text += "█";
  return text + std::string(kEnds[length % 8]);
}

struct Section {
  const char* title;
  const char* counted;
  const std::vector<SizeRow>* rows;
};

// Prints one table. The rows beyond `most` become one, so that it still adds up.
void print_section(const Section& section, const SizeReport& report, size_t most) {
  std::vector<SizeRow> rows = *section.rows;
  const bool shows_savings = section.rows == &report.by_architecture;
  if (rows.empty()) return;
  if (rows.size() > most + 1) {
    SizeRow rest{fmt::format("({} more)", rows.size() - most)};
    for (const SizeRow& row : std::span(rows).subspan(most)) {
      rest.bytes.add(row.bytes);
      rest.count += row.count;
      rest.overhead += row.overhead;
      if (row.download_savings)
        rest.download_savings = rest.download_savings.value_or(0) + *row.download_savings;
    }
    rows.resize(most);
    rows.push_back(std::move(rest));
  }
  Table table({{"STORED", Align::Right},
               {"SHARE", Align::Right},
               {"", Align::Left, Style::Cyan},
               {"UNCOMPRESSED", Align::Right},
               {section.counted, Align::Right},
               {report.download ? "SAVES UNPACKED" : "DROPPING IT SAVES", Align::Right},
               {"SAVES IN DOWNLOAD", Align::Right},
               {section.title}});
  for (const SizeRow& row : rows) {
    const double share = 100.0 * static_cast<double>(row.bytes.stored) /
                         static_cast<double>(std::max<uint64_t>(report.images.stored, 1));
    table.add({human_size(row.bytes.stored), fmt::format("{:.1f}%", share),
               bar(row.bytes.stored, report.images.stored), human_size(row.bytes.size),
               std::to_string(row.count), shows_savings ? human_size(row.bytes.stored + row.overhead) : "",
               row.download_savings ? human_size(*row.download_savings) : "", row.name});
  }
  print_line("");
  table.print();
}

void print_summary(const Binary& binary, const SizeReport& report) {
  const std::string name = styled(printable(binary.name()), Style::Bold);
  const std::string sum = fmt::format("{} = {} of GPU images + {} of their headers + {} of everything else",
                                      human_size(report.total), human_size(report.images.stored),
                                      human_size(report.overhead), human_size(report.other));
  if (report.download) {
    print_line(fmt::format("{}: {} to download", name, human_size(*report.download)));
    print_line("Its files with GPU code unpack to " + sum);
  } else {
    print_line(fmt::format("{}: {}", name, sum));
  }
  for (const SizeCause& cause : report.causes)
    print_line(fmt::format("  {:>9}  {}; {} {}", human_size(cause.stored), cause.description, cause.cure,
                           cause.flag));
}

}  // namespace

ExitCode size_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  const Inspection listing = binary.inspect({Depth::Listing});
  const ExitCode code = report_diagnostics(listing);
  const SizeReport report = measure_sizes(binary, listing);
  if (!options.output.empty())
    write_file(options.output, {as_bytes(make_treemap_page(report, binary.catalog()))});

  Json document = start_document("size", listing.diagnostics);
  report_statistics(options, binary.statistics(), document);
  if (options.json) {
    write_document(document, report, print);
    return code;
  }
  print_summary(binary, report);
  // A package's overview must fit one screen, so its tables are short, and some wait for --top or --all.
  const bool is_overview = binary.catalog().is_package() && !options.top && !options.shows_all;
  const size_t top = options.shows_all ? SIZE_MAX - 1 : options.top.value_or(is_overview ? 4 : 10);
  print_section({"ARCHITECTURE", "IMAGES", &report.by_architecture}, report, is_overview ? 14 : SIZE_MAX - 1);
  if (!is_overview) print_section({"KIND", "IMAGES", &report.by_kind}, report, top);
  if (!is_overview || report.by_file.size() > 1)
    print_section({"FILE", "IMAGES", &report.by_file}, report, top);
  print_section({"TEMPLATE", "BUILDS", &report.by_template}, report, top);
  if (!is_overview) print_section({"KERNEL", "BUILDS", &report.by_kernel}, report, top);
  print_section({"OUTSIDE KERNELS", "IMAGES", &report.outside_kernels}, report, top);
  if (!is_overview) print_section({"DUPLICATED KERNEL", "EXTRA COPIES", &report.duplicates}, report, top);
  return code;
}

}  // namespace kernspect::cli
