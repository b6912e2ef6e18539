#include "cli/launcher.hpp"

#include <atomic>
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/summary.hpp"

namespace kernspect::cli {
namespace {

std::vector<Value> parse_values(const std::vector<std::string>& texts) {
  std::vector<Value> values;
  std::ranges::transform(texts, std::back_inserter(values), parse_value);
  return values;
}

CheckedLaunch check(const KernelSlot& kernel, const std::vector<Value>& values, const LaunchRequest& request,
                    Diagnostics& warnings) {
  std::vector<Argument> arguments;
  for (const Value& value : values) {
    arguments.push_back(value.view());
    arguments.back().position = static_cast<uint32_t>(arguments.size() - 1);
  }
  return {kernel, arguments, request, MissingOutputs::Allocate, warnings};
}

}  // namespace

Launcher::Launcher(const Options& options, const KernelSlot& kernel, Diagnostics& warnings)
    : options_(options),
      values_(parse_values(options.run.arguments)),
      launch_(check(kernel, values_, options.run.request, warnings)) {
  for (const Diagnostic& warning : launch_.plan().warnings) print_diagnostic(warning);
  for (const std::string& text : options.run.saves) plan_save(text);
}

void Launcher::plan_save(const std::string& text) {
  const auto [key, path] = split_save(text);
  const Parameter* parameter = find_parameter(kernel(), key);
  if (parameter == nullptr || launch_.fresh_buffer(parameter->index) == nullptr) {
    throw Error(ErrorCode::InvalidArgument, {}, "--save {}: {}\n  {}", text,
                parameter == nullptr ? fmt::format("there is no parameter '{}'", key)
                                     : "that argument is not a buffer",
                signature_of(kernel()));
  }
  saves_[parameter->index].push_back(path);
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
  timing_ = time_launch(launch_, std::move(control), options_.run.repeat, take_report);
  if (execution_) launch_.kernel().device().take_report(true);
}

HostArray Launcher::read_back(const Parameter& parameter) const {
  const LaunchPlan& plan = launch_.plan();
  const Argument& argument = plan.arguments[parameter.index];
  const auto needed = std::ranges::find(plan.needed, parameter.index, &NeededBuffer::parameter);
  HostArray array = needed != plan.needed.end() ? HostArray{argument.type, needed->shape}
                                                : values_[argument.position].array;
  std::string bytes(argument.size, '\0');
  launch_.fresh_buffer(parameter.index)->read(0, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()});
  array.data = Blob::from_string(std::move(bytes));
  if (array.type || !array.descriptor.empty()) return array;
  // Raw bytes take the type that the kernel is declared to use.
  const Fact<ScalarType>& type = parameter.element_type;
  if (type && type.source() != Source::Inferred && array.data.size() % size_of(*type) == 0)
    array.type = *type;
  array.shape = {array.data.size() / size_of(array.type.value_or(ScalarType::U8))};
  return array;
}

Json Launcher::report_buffer(const Parameter& parameter) const {
  const Argument& argument = launch_.plan().arguments[parameter.index];
  const auto saves = saves_.find(parameter.index);
  const std::vector<std::string> paths = saves != saves_.end() ? saves->second : std::vector<std::string>();
  Json entry = {
      {"index", parameter.index}, {"name", name_of(parameter)}, {"size", argument.size}, {"saved", paths}};
  if (launch_.kernel().device().traits().runs_on_host) {
    const auto use = uses_.find(argument.address);
    entry["accessed"] = to_string(
        use == uses_.end() ? Direction::Unused : direction_of(use->second.was_read, use->second.was_written));
  }
  const bool is_written = may_write(parameter.direction.value().value_or(Direction::Unknown));
  if (paths.empty() && !is_written) return entry;

  const HostArray array = read_back(parameter);
  for (const std::string& path : paths) {
    write_file(path, {as_bytes(is_npy_name(path) ? npy_header(array) : ""), array.data.bytes()});
    if (!options_.json) print_line(printable(fmt::format("{}: saved to {}", name_of(parameter), path)));
  }
  if (!paths.empty()) return entry;
  const Summary summary = summarize(array);
  if (!options_.json)
    print_line(fmt::format("{} = {}", printable(name_of(parameter)),
                           to_string(summary, array.type ? array.shape : Shape{summary.count})));
  entry.update({{"type", text_or_null(array.type)},
                {"shape", array.shape},
                {"min", or_null(summary.min)},
                {"max", or_null(summary.max)},
                {"mean", or_null(summary.mean)},
                {"nans", summary.nans}});
  return entry;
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
                   {"buffers", Json::array()}});
  if (device.traits().runs_on_host) report_engine(document);
  if (!options_.json) {
    print_message(printable(
        fmt::format("ran {} on {}: grid {}, block {}, {:.3f} ms{}", kernel().name, device.name(),
                    to_string(shape.grid), to_string(shape.block), timing_.median_ms,
                    options_.run.repeat == 0 ? "" : fmt::format(" (median of {})", options_.run.repeat))));
  }
  for (const Parameter& parameter : kernel().parameters) {
    const bool is_shown = !parameter.is_hidden || saves_.contains(parameter.index);
    if (is_shown && launch_.fresh_buffer(parameter.index) != nullptr)
      document["buffers"].push_back(report_buffer(parameter));
  }
}

}  // namespace kernspect::cli
