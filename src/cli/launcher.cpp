#include "cli/launcher.hpp"

#include <algorithm>
#include <filesystem>

#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "cli/summary.hpp"

namespace kernspect::cli {

Launcher::Launcher(const Options& options, const LoadedKernel& loaded) : options_(options), loaded_(loaded) {
  for (const std::string& text : options.run.arguments) values_.push_back(parse_value(text));
  std::vector<Argument> arguments;
  for (const Value& value : values_) {
    arguments.push_back(value.view());
    arguments.back().position = static_cast<uint32_t>(arguments.size() - 1);
  }
  DeviceLimits limits = loaded.device->limits();
  limits.shared_memory = std::min(limits.shared_memory, options.config.max_shared.value_or(UINT64_MAX));
  check_launch(loaded.kernel, arguments, options.run.request, limits, plan_);
  for (const std::string& warning : plan_.warnings) print_warning(warning);
  allocate();
  for (const std::string& text : options.run.saves) plan_save(text);
}

void Launcher::allocate() {
  for (const Parameter& parameter : loaded_.kernel.parameters) {
    Argument& argument = plan_.arguments[parameter.index];
    if (argument.kind != ArgumentKind::Buffer) continue;
    const auto needed = std::ranges::find(plan_.needed, parameter.index, &NeededBuffer::parameter);
    HostArray initial = needed != plan_.needed.end() ? HostArray{argument.type, needed->shape}
                                                     : values_[argument.position].array;
    buffers_.push_back({&parameter, std::move(initial), DeviceBuffer(loaded_.device, argument.size)});
    argument.address = buffers_.back().memory.address();
  }
}

void Launcher::plan_save(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size())
    throw Error(ErrorCode::InvalidArgument, {}, "--save needs PARAM=FILE, but got '{}'", text);
  const std::string key = text.substr(0, equals);
  const std::filesystem::path path = text.substr(equals + 1);
  const Parameter* parameter = find_parameter(loaded_.kernel, key);
  const auto buffer = std::ranges::find(buffers_, parameter, &Buffer::parameter);
  if (buffer == buffers_.end()) {
    throw Error(ErrorCode::InvalidArgument, {}, "--save {}: {}\n  {}", text,
                parameter == nullptr ? fmt::format("there is no parameter '{}'", key)
                                     : "that argument is not a buffer",
                signature_of(loaded_.kernel));
  }
  std::error_code ignored;
  if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path(), ignored)) {
    throw Error(ErrorCode::WriteFailed, {path}, "cannot write it: its folder does not exist");
  }
  if (std::ranges::any_of(buffers_, [&path](const Buffer& each) {
        return std::ranges::count(each.save_paths, path.string()) > 0;
      })) {
    throw Error(ErrorCode::InvalidArgument, {path}, "--save names this file twice");
  }
  buffer->save_paths.push_back(path);
}

void Launcher::restore_buffers(bool is_first) {
  for (const Buffer& buffer : buffers_) {
    if (buffer.initial.data.size() != 0) {
      loaded_.device->write(buffer.memory.address(), buffer.initial.data.bytes());
    } else if (!is_first) {
      loaded_.device->write(buffer.memory.address(), std::vector<uint8_t>(buffer.memory.size()));
    }
  }
}

void Launcher::run(const std::atomic<bool>& interrupt) {
  std::vector<uint8_t> packed;
  pack_arguments(loaded_.kernel, plan_, packed);
  JitActivity jit;
  LaunchControl control{.threads = options_.config.threads,
                        .timeout_seconds = options_.run.timeout_seconds,
                        .engine = options_.run.engine,
                        .interrupt = &interrupt,
                        .jit = &jit};
  if (options_.json) control.print = [this](std::string_view text) { printed_ += text; };
  if (!options_.json && output_is_terminal()) control.print = print_untrusted;
  std::vector<double> times;
  for (uint64_t turn = 0; times.size() < std::max(options_.run.repeat, 1U); ++turn) {
    restore_buffers(turn == 0);
    // Recording costs time, so it is done only where it is shown, and never in a repeated launch.
    control.uses = turn == 0 && options_.json ? &uses_ : nullptr;
    if (turn == 1) control.print = [](std::string_view) {};
    const Stopwatch stopwatch;
    if (!plan_.is_empty()) loaded_.module->launch(loaded_.kernel, plan_.shape, packed, control);
    loaded_.device->synchronize(nullptr);
    times.push_back(stopwatch.milliseconds());
    jit_ += jit;
    // The warm-up lasts until the JIT has no more to compile.
    if (options_.run.repeat != 0 && (turn == 0 || jit.compiled + jit.from_cache != 0)) times.clear();
  }
  std::ranges::sort(times);
  time_ms_ = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
}

HostArray Launcher::read_back(const Buffer& buffer) const {
  std::string bytes(buffer.memory.size(), '\0');
  loaded_.device->read(buffer.memory.address(), {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()});
  HostArray array = buffer.initial;
  array.data = Blob::from_string(std::move(bytes));
  if (array.type || !array.descriptor.empty()) return array;
  // Raw bytes take the type that the kernel is declared to use.
  const Fact<ScalarType>& type = buffer.parameter->element_type;
  if (type && type.source() != Source::Inferred && array.data.size() % size_of(*type) == 0)
    array.type = *type;
  array.shape = {array.data.size() / size_of(array.type.value_or(ScalarType::U8))};
  return array;
}

Json Launcher::report_buffer(const Buffer& buffer) const {
  const Parameter& parameter = *buffer.parameter;
  Json entry = {{"index", parameter.index},
                {"name", name_of(parameter)},
                {"size", buffer.memory.size()},
                {"saved", buffer.save_paths}};
  if (!loaded_.device->gpu()) {
    const auto use = uses_.find(buffer.memory.address());
    entry["accessed"] = to_string(
        use == uses_.end() ? Direction::Unused : direction_of(use->second.was_read, use->second.was_written));
  }
  const bool is_written = may_write(parameter.direction.value().value_or(Direction::Unknown));
  if (buffer.save_paths.empty() && !is_written) return entry;

  const HostArray array = read_back(buffer);
  for (const std::string& path : buffer.save_paths) {
    write_file(path, {as_bytes(is_npy_name(path) ? npy_header(array) : ""), array.data.bytes()});
    if (!options_.json) print_line(printable(fmt::format("{}: saved to {}", name_of(parameter), path)));
  }
  if (!buffer.save_paths.empty()) return entry;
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
  document["engine"] = kEngineNames.name(jit_.runs != 0 ? Engine::Jit : Engine::Interpreter);
  document["jit"] = {{"compiled", jit_.compiled},
                     {"from_cache", jit_.from_cache},
                     {"time_ms", jit_.time_ms},
                     {"runs", jit_.runs},
                     {"handed_back", jit_.handed_back}};
}

void Launcher::report(Json& document) const {
  const LaunchShape& shape = plan_.shape;
  for (const std::string& warning : plan_.warnings) {
    document["warnings"].push_back(
        describe_as_json(Diagnostic{.code = ErrorCode::ParameterMismatch, .message = warning}));
  }
  document.update({{"kernel", loaded_.kernel.name},
                   {"image", loaded_.kernel.image},
                   {"device", loaded_.device->name()},
                   {"grid", shape.grid.axes()},
                   {"block", shape.block.axes()},
                   {"shared", shape.dynamic_shared},
                   {"repeat", options_.run.repeat},
                   {"time_ms", time_ms_},
                   {"printed", printed_},
                   {"buffers", Json::array()}});
  if (!loaded_.device->gpu()) report_engine(document);
  if (!options_.json) {
    print_message(printable(
        fmt::format("ran {} on {}: grid {}, block {}, {:.3f} ms{}", loaded_.kernel.name,
                    loaded_.device->name(), to_string(shape.grid), to_string(shape.block), time_ms_,
                    options_.run.repeat == 0 ? "" : fmt::format(" (median of {})", options_.run.repeat))));
  }
  for (const Buffer& buffer : buffers_) {
    if (!buffer.parameter->is_hidden || !buffer.save_paths.empty())
      document["buffers"].push_back(report_buffer(buffer));
  }
}

}  // namespace kernspect::cli
