#include "report/compat.hpp"

#include <set>

#include "base/text.hpp"
#include "cli/common.hpp"

namespace kernspect::cli {
namespace {

using Align = Table::Align;

constexpr std::array kSupports = {Support::Native, Support::Jit, Support::None, Support::Unknown};

std::vector<NamedGpu> choose_gpus(const Options& options) {
  std::vector<NamedGpu> gpus;
  for (const std::string& list : options.gpus) {
    for (const std::string_view name : split(list, ',')) gpus.push_back(parse_gpu(name));
  }
  if (options.gpus.empty()) gpus = known_gpus();
  for (NamedGpu& named : gpus) {
    if (named.gpu)
      named.gpu->max_ptx_version =
          options.driver.empty() ? options.config.max_ptx_version : parse_driver(options.driver);
  }
  return gpus;
}

// AMD's code is tied to its processor, so the matrix has those that the file is for.
void add_amd_gpus(const Binary& binary, std::vector<NamedGpu>& gpus) {
  std::set<std::string> names;
  bool has_others = false;
  for (const Image* image : binary.images()) {
    image->target && image->target->is_amd() ? void(names.insert(image->target->name))
                                             : void(has_others = true);
  }
  if (!has_others) gpus.clear();
  for (const std::string& name : names) gpus.push_back({name, std::nullopt});
}

Json describe_as_json(const Compatibility& result, bool with_names) {
  Json entry = {{"gpu", result.gpu.name}, {"compatible", result.kernel_count(Support::None) == 0}};
  for (const Support support : kSupports) {
    entry["fatbins"][std::string(to_string(support))] = result.fatbin_count(support);
    entry["kernels"][std::string(to_string(support))] = result.kernel_count(support);
  }
  entry["covered_elsewhere"] = result.covered_elsewhere;
  entry["caveat"] = result.caveat.empty() ? Json() : Json(result.caveat);
  entry["groups"] = Json::array();
  for (const CompatGroup& group : result.groups) {
    Json item = {{"support", to_string(group.support)},
                 {"reason", group.reason},
                 {"fix", group.fix.empty() ? Json() : Json(group.fix)},
                 {"fatbins", group.fatbins},
                 {"images", group.images},
                 {"kernel_count", group.kernels.size()}};
    if (with_names) item["kernels"] = Json::array();
    for (size_t i = 0; with_names && i < group.kernels.size(); ++i)
      item["kernels"].push_back(group.kernels[i]->name);
    entry["groups"].push_back(std::move(item));
  }
  return entry;
}

void print_group(const CompatGroup& group) {
  constexpr std::array<std::string_view, 4> kWords = {"native", "JIT", "no image", "unknown"};
  constexpr std::array kStyles = {Style::Green, Style::Yellow, Style::Red, Style::Yellow};
  const auto index = static_cast<size_t>(group.support);
  const std::string where = group.fatbins.empty() ? "" : " in " + count_of(group.fatbins.size(), "fatbin");
  print_line(fmt::format("  {}  {}{}: {}", styled(fmt::format("{:8}", kWords[index]), kStyles[index]),
                         count_of(group.kernels.size(), "kernel"), where, group.reason));
  if (!group.fix.empty() && !group.kernels.empty()) print_line("            fix: " + printable(group.fix));
  if (group.support != Support::None) return;
  constexpr size_t kMostNamed = 5;
  for (size_t i = 0; i < std::min(group.kernels.size(), kMostNamed); ++i)
    print_line("            - " + fit_to_terminal(printable(group.kernels[i]->display_name()), 14));
  if (group.kernels.size() > kMostNamed)
    print_line(
        fmt::format("            - and {} more, which --json lists", group.kernels.size() - kMostNamed));
}

void print_details(const Compatibility& result) {
  const size_t lacking = result.kernel_count(Support::None);
  const bool is_sure = result.fatbin_count(Support::Unknown) == 0;
  const std::string verdict =
      lacking == 0
          ? (is_sure ? "every kernel has an image" : "no kernel is known to lack an image")
          : fmt::format("{} {} no image", count_of(lacking, "kernel"), lacking == 1 ? "has" : "have");
  print_line(styled(fmt::format("{}: {}", printable(result.gpu.name), verdict), Style::Bold));
  for (const CompatGroup& group : result.groups) print_group(group);
  const size_t others = result.kernel_count(Support::Native) + result.kernel_count(Support::Jit) +
                        result.kernel_count(Support::Unknown);
  if (lacking > 0 && others > 0)
    print_line("  A library may keep kernels for other GPUs only, and never launch them here.");
  if (result.covered_elsewhere > 0)
    print_line(
        fmt::format("  {} of those with no image also run from another fatbin.", result.covered_elsewhere));
  if (!result.caveat.empty()) print_line("  Note: " + result.caveat + ".");
}

void print_matrix(const std::vector<Compatibility>& results) {
  Table table({{"GPU", Align::Left, Style::Cyan},
               {"NATIVE", Align::Right},
               {"JIT", Align::Right},
               {"NO IMAGE", Align::Right},
               {"UNKNOWN", Align::Right},
               {"FOR EXAMPLE"}});
  for (const Compatibility& result : results) {
    std::vector<std::string> cells = {result.gpu.name};
    for (const Support support : kSupports) cells.push_back(std::to_string(result.kernel_count(support)));
    cells.push_back(products_with(result.gpu.gpu.value_or(Gpu{}).number));
    table.add(std::move(cells));
  }
  table.print();
  print_line("These count kernels. --gpu gives the reasons and the fixes.");
}

}  // namespace

ExitCode compat_command(const Options& options) {
  std::vector<NamedGpu> gpus = choose_gpus(options);
  // Newer PTX is part of the answer here, and no error.
  Options reading = options;
  reading.config.max_ptx_version.reset();
  const Binary binary = open_binary(reading, options.file);
  if (options.gpus.empty()) add_amd_gpus(binary, gpus);
  const Inspection listing = binary.inspect({Depth::Listing, options.kernel});
  ExitCode code = report_diagnostics(listing);
  if (listing.images_read == 0)
    throw Error(ErrorCode::ExtractionFailed, {binary.name()},
                "no image could be read, so there is no answer");

  Json document = start_document("compatibility", listing.diagnostics);
  report_statistics(options, binary, document);
  std::vector<Compatibility> results;
  for (const NamedGpu& gpu : gpus) {
    results.push_back(check_compatibility(binary, listing, !options.kernel.empty(), gpu));
    if (!options.gpus.empty() && results.back().kernel_count(Support::None) > 0) code = kRefused;
  }
  if (options.json) {
    write_with_list(
        document, "gpus", results.size(),
        [&](size_t i) { return describe_as_json(results[i], !options.gpus.empty()); }, print);
  } else if (options.gpus.empty()) {
    print_matrix(results);
  } else {
    std::ranges::for_each(results, print_details);
  }
  return code;
}

}  // namespace kernspect::cli
