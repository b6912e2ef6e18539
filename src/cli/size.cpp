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

// The rows beyond `most` become one, so that the table still adds up.
void print_section(const Section& section, const SizeReport& report, size_t most) {
  std::vector<SizeRow> rows = *section.rows;
  const bool shows_savings = section.rows == &report.by_architecture;
  if (rows.empty()) return;
  if (rows.size() > most + 1 && !shows_savings) {
    SizeRow rest{fmt::format("({} more)", rows.size() - most)};
    for (const SizeRow& row : std::span(rows).subspan(most)) {
      rest.bytes.add(row.bytes);
      rest.count += row.count;
    }
    rows.resize(most);
    rows.push_back(std::move(rest));
  }
  Table table({{"STORED", Align::Right},
               {"SHARE", Align::Right},
               {"", Align::Left, Style::Cyan},
               {"UNCOMPRESSED", Align::Right},
               {section.counted, Align::Right},
               {"DROPPING IT SAVES", Align::Right},
               {section.title}});
  for (const SizeRow& row : rows) {
    const double share = 100.0 * static_cast<double>(row.bytes.stored) /
                         static_cast<double>(std::max<uint64_t>(report.images.stored, 1));
    table.add({human_size(row.bytes.stored), fmt::format("{:.1f}%", share),
               bar(row.bytes.stored, report.images.stored), human_size(row.bytes.size),
               std::to_string(row.count), shows_savings ? human_size(row.bytes.stored + row.overhead) : "",
               row.name});
  }
  print_line("");
  table.print();
}

}  // namespace

ExitCode size_command(const Options& options) {
  const Binary binary = open_binary(options, options.file);
  const Inspection listing = binary.inspect({Depth::Listing});
  const ExitCode code = report_diagnostics(listing);
  const SizeReport report = measure_sizes(binary, listing);
  if (!options.output.empty())
    write_file(options.output, {as_bytes(make_treemap_page(report, binary.catalog()))});

  const std::array<Section, 6> sections = {{{"ARCHITECTURE", "IMAGES", &report.by_architecture},
                                            {"KIND", "IMAGES", &report.by_kind},
                                            {"FILE", "IMAGES", &report.by_file},
                                            {"TEMPLATE", "BUILDS", &report.by_template},
                                            {"KERNEL", "BUILDS", &report.by_kernel},
                                            {"DUPLICATED KERNEL", "EXTRA COPIES", &report.duplicates}}};
  Json document = start_document("size", listing.diagnostics);
  report_statistics(options, binary.statistics(), document);
  if (options.json) {
    write_document(document, report, print);
    return code;
  }
  print_line(fmt::format("{}: {} = {} of GPU images + {} of their headers + {} of everything else",
                         styled(printable(binary.name()), Style::Bold), human_size(report.total),
                         human_size(report.images.stored), human_size(report.overhead),
                         human_size(report.other)));
  if (binary.catalog().format == FileFormat::Zip)
    print_line("These are the unzipped sizes of the files that have GPU code.");
  for (const Section& section : sections) print_section(section, report, options.top);
  return code;
}

}  // namespace kernspect::cli
