#include "cli/launcher.hpp"

#include <atomic>
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/expect.hpp"
#include "cli/summary.hpp"

namespace kernspect::cli {
namespace {

std::vector<Argument> read_arguments(const RunOptions& run, const KernelSlot& kernel, Values& values) {
  const std::shared_ptr<const LoadedKernel> loaded = kernel.current();
  for (const Parameter& parameter : loaded->kernel.parameters)
    values.learn_enumerators(parameter.layout.get());
  std::vector<Argument> arguments;
  arguments.reserve(run.arguments.size());
  for (const std::string& text : run.arguments) arguments.push_back(values.read_named(text));
  return arguments;
}

// Whatever is wrong with the name in an option is bad usage.
template <class Work>
auto for_option(const std::string& option, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(ErrorCode::InvalidArgument, {}, "{}: {}", printable(option), error.diagnostic().message);
  }
}

void add_summary(const std::string& name, const HostArray& array, bool prints, Json& entry) {
  const Summary summary = summarize(array);
  if (prints)
    print_line(fmt::format("{} = {}", printable(name),
                           to_string(summary, array.type ? array.shape : Shape{summary.count})));
  entry.update({{"type", text_or_null(array.type)},
                {"shape", array.shape},
                {"min", or_null(summary.min)},
                {"max", or_null(summary.max)},
                {"mean", or_null(summary.mean)},
                {"nans", summary.nans}});
}

}  // namespace

Launcher::Launcher(const Options& options, const KernelSlot& kernel, Diagnostics& warnings)
    : options_(options),
      earlier_warnings_(warnings.size()),
      values_(options.report.checks.seed.value_or(0)),
      arguments_(read_arguments(options.run, kernel, values_)),
      settings_(read_settings(kernel, warnings)),
      requests_(read_requests(kernel)),
      launch_(kernel, arguments_, options.run.request, MissingOutputs::Allocate, warnings),
      results_(buffers_of(launch_, values_)) {
  for (const Diagnostic& warning : std::span(warnings).subspan(earlier_warnings_)) print_diagnostic(warning);
  for (Request& request : requests_) {
    request.result =
        for_option(request.option, [&] { return request.name.find(launch_, values_, settings_, results_); });
  }
}

std::vector<VariableValue> Launcher::read_settings(const KernelSlot& kernel, Diagnostics& warnings) {
  std::vector<VariableValue> settings;
  for (const std::string& text : options_.run.settings) {
    const Assignment setting = split_assignment(text, kSetForm);
    const VariablePart part =
        for_option("--set " + setting.name, [&] { return find_variable_part(kernel, setting.name); });
    values_.learn_enumerators(part.spot.field);
    settings.emplace_back(kernel, setting.name, values_.read(setting.value), warnings);
  }
  return settings;
}

std::vector<Launcher::Request> Launcher::read_requests(const KernelSlot& kernel) const {
  std::vector<Request> requests;
  const auto add = [&](const std::string& option, const Assignment& given) -> Request& {
    return requests.emplace_back(
        Request{option, given.value, for_option(option, [&] { return ResultName(given.name, kernel); })});
  };
  for (const std::string& text : options_.run.saves) add("--save " + text, split_assignment(text, kSaveForm));
  for (const std::string& text : options_.run.expectations) {
    Request& request = add("--expect " + text, split_assignment(text, kExpectForm));
    request.expected = read_array(request.path);
  }
  return requests;
}

void Launcher::run(const std::atomic<bool>& interrupt, Diagnostics& warnings) {
  LaunchControl control{
      .threads = options_.config.threads,
      .timeout_seconds = options_.run.timeout_seconds,
      .engine = options_.run.engine,
      .should_stop = [&interrupt] { return interrupt.load(); },
      .print = print_from_kernel,
      .warn = [&warnings](const Diagnostic& warning) { print_diagnostic(warnings.emplace_back(warning)); },
      .is_alone = true};
  // Recording the uses costs time, so it is done only where they are shown.
  if (options_.json) {
    control.print = [this](std::string_view text) { printed_ += text; };
    control.uses = &uses_;
  }
  // Only the first launch counts, so that repeats do not multiply what it found.
  const auto take_report = [this] {
    if (options_.report.is_wanted()) execution_ = launch_.kernel().device().take_report(true);
  };
  timing_ = time_launch(launch_, std::move(control), options_.run.repeat, settings_, take_report);
  if (execution_) launch_.kernel().device().take_report(true);
}

Json Launcher::report_result(size_t position) const {
  const Result& result = results_[position];
  const DeviceRange range = result.locate().range;
  std::vector<std::string> paths;
  bool is_asked_for = false;
  for (const Request& request : requests_) {
    is_asked_for |= request.result == position;
    if (request.result == position && !request.expected) paths.push_back(request.path);
  }
  Json entry = {{"index", result.parameter != nullptr ? Json(result.parameter->index) : Json()},
                {"name", result.name},
                {"size", range.size},
                {"saved", paths}};
  if (result.offset) entry["offset"] = *result.offset;
  if (result.parameter != nullptr && launch_.kernel().device().traits().runs_on_host) {
    const auto use = uses_.find(range.address);
    entry["accessed"] = to_string(
        use == uses_.end() ? Direction::Unused : direction_of(use->second.was_read, use->second.was_written));
  }
  if (!is_asked_for && may_write(result.direction))
    add_summary(result.name, result.read(), !options_.json, entry);
  if (paths.empty()) return entry;

  const HostArray array = result.read();
  for (const std::string& path : paths) {
    write_file(path, {as_bytes(is_npy_name(path) ? npy_header(array) : ""), array.data.bytes()});
    if (!options_.json) print_line(printable(fmt::format("{}: saved to {}", result.name, path)));
  }
  return entry;
}

Diagnostics Launcher::compare(Json& document) const {
  const Tolerance tolerance{options_.run.relative_tolerance, options_.run.absolute_tolerance};
  Diagnostics mismatches;
  document["expected"] = Json::array();
  for (const Request& request : requests_) {
    if (!request.expected) continue;
    const Result& result = results_[request.result];
    const Comparison comparison = compare_arrays(result.read(), *request.expected, tolerance);
    document["expected"].push_back(describe_as_json(comparison, result.name, request.path));
    if (!comparison.matches()) {
      mismatches.push_back(
          {.code = ErrorCode::ValidationFailed, .message = to_string(comparison, result.name, request.path)});
    } else if (!options_.json) {
      print_line(printable(fmt::format("{}: matches {}", result.name, request.path)));
    }
  }
  return mismatches;
}

void Launcher::report_engine(Json& document) const {
  const JitActivity& jit = timing_.jit;
  document["engine"] = kEngineNames.name(jit.runs != 0 ? Engine::Jit : Engine::Interpreter);
  document["jit"] = {{"compiled", jit.compiled},
                     {"from_cache", jit.from_cache},
                     {"time_ms", jit.time_ms},
                     {"runs", jit.runs},
                     {"handed_back", jit.handed_back}};
}

void Launcher::report(Json& document) const {
  const LaunchShape& shape = launch_.plan().shape;
  const Device& device = launch_.kernel().device();
  document.update({{"kernel", kernel().name},
                   {"image", kernel().image},
                   {"device", device.name()},
                   {"grid", shape.grid.axes()},
                   {"block", shape.block.axes()},
                   {"shared", shape.dynamic_shared},
                   {"repeat", options_.run.repeat},
                   {"time_ms", timing_.median_ms},
                   {"printed", printed_},
                   {"findings", Json::array()},
                   {"buffers", Json::array()},
                   {"variables", Json::array()}});
  if (device.traits().runs_on_host) report_engine(document);
  if (!options_.json) {
    print_message(printable(
        fmt::format("ran {} on {}: grid {}, block {}, {:.3f} ms{}", kernel().name, device.name(),
                    to_string(shape.grid), to_string(shape.block), timing_.median_ms,
                    options_.run.repeat == 0 ? "" : fmt::format(" (median of {})", options_.run.repeat))));
  }
  for (size_t i = 0; i < results_.size(); ++i) {
    const Parameter* parameter = results_[i].parameter;
    const bool is_hidden = parameter != nullptr && parameter->is_hidden;
    if (is_hidden && std::ranges::count(requests_, i, &Request::result) == 0) continue;
    document[parameter != nullptr ? "buffers" : "variables"].push_back(report_result(i));
  }
}

}  // namespace kernspect::cli
