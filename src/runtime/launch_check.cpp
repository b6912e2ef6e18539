#include "runtime/launch_check.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.hpp"
#include "model/layout.hpp"
#include "runtime/check_argument.hpp"

namespace kernspect {
namespace {

constexpr uint32_t kDefaultThreads = 256;

bool is_declared_count(const Parameter& parameter) {
  return is_optional(parameter) && parameter.shape_rule.empty();
}

class LaunchChecker : private RuleValues {
 public:
  LaunchChecker(const Kernel& kernel, const LaunchRequest& request, const DeviceLimits& limits,
                LaunchPlan& plan)
      : kernel_(kernel), request_(request), limits_(limits), plan_(plan) {}

  void check(std::span<const Argument> given) {
    plan_.needed.clear();
    plan_.warnings.clear();
    if (!kernel_.param_bytes && kernel_.kind == ImageKind::Riscv)
      throw Error(ErrorCode::ValidationFailed, {}, "where the parameters of '{}' lie is unknown",
                  kernel_.name);
    if (!kernel_.param_bytes) {
      throw Error(ErrorCode::UnsupportedArchitecture, {},
                  "where {} puts the over-aligned parameters of '{}' is unknown",
                  to_string(kernel_.layout_target), kernel_.name);
    }
    bind_arguments(kernel_, given, plan_.arguments);
    refuse_missing(given.size());
    for (const Parameter& parameter : kernel_.parameters) {
      if (!is_missing(parameter)) check_argument(kernel_, parameter, argument(parameter), plan_.warnings);
    }
    choose_block();
    fill_counts();
    fill_outputs();
    for (const Parameter& parameter : kernel_.parameters) check_size(parameter);
    choose_grid();
    choose_shared();
    fill_hidden();
  }

 private:
  Argument& argument(const Parameter& parameter) const { return plan_.arguments[parameter.index]; }
  bool is_missing(const Parameter& parameter) const {
    return argument(parameter).kind == ArgumentKind::Missing;
  }

  void refuse_missing(size_t given) const {
    std::vector<std::string> missing;
    for (const Parameter& parameter : kernel_.parameters) {
      if (is_missing(parameter) && !parameter.is_hidden && !is_optional(parameter))
        missing.push_back(label_of(parameter));
    }
    if (missing.empty()) return;
    const auto visible = std::ranges::count(kernel_.parameters, false, &Parameter::is_hidden);
    refuse(kernel_, fmt::format("'{}' takes {}, but {} given; missing {}", printable(kernel_.name),
                                count_of(visible, "argument"),
                                given == 1 ? "1 was" : fmt::format("{} were", given), join(missing, ", ")));
  }

  // The type that the kernel counts a buffer's elements in.
  std::optional<ScalarType> element_type(const Parameter& parameter) const {
    const bool is_declared = parameter.element_type && parameter.element_type.source() != Source::Inferred;
    return is_declared || !argument(parameter).type ? parameter.element_type.value()
                                                    : argument(parameter).type;
  }

  std::optional<uint64_t> element_count(const Parameter& parameter) const {
    const Argument& buffer = argument(parameter);
    const std::optional<ScalarType> type = element_type(parameter);
    if (buffer.kind != ArgumentKind::Buffer || buffer.size == Argument::kUnknownSize || !type)
      return std::nullopt;
    return buffer.size / size_of(*type);
  }

  const Parameter* first_input() const {
    const Parameter* fallback = nullptr;
    for (const Parameter& parameter : kernel_.parameters) {
      const auto is_needed = [&parameter](const NeededBuffer& needed) {
        return needed.parameter == parameter.index;
      };
      if (argument(parameter).kind != ArgumentKind::Buffer || std::ranges::any_of(plan_.needed, is_needed))
        continue;
      const Direction direction = parameter.direction.value().value_or(Direction::Unknown);
      const bool is_called_input = parameter.semantic && *parameter.semantic == "input_buffer";
      if (direction == Direction::In || direction == Direction::InOut || is_called_input) return &parameter;
      if (fallback == nullptr && direction == Direction::Unknown && parameter.shape_rule.empty())
        fallback = &parameter;
    }
    return fallback;
  }

  std::optional<int64_t> integer(const Parameter& parameter) const override {
    const Argument& scalar = argument(parameter);
    const bool is_integer = scalar.kind == ArgumentKind::Scalar && scalar.type && !is_float(*scalar.type);
    if (!is_integer || scalar.integer > INT64_MAX || scalar.integer < INT64_MIN) return std::nullopt;
    return static_cast<int64_t>(scalar.integer);
  }

  std::optional<Shape> shape(const Parameter& parameter) const override {
    for (const NeededBuffer& needed : plan_.needed) {
      if (needed.parameter == parameter.index) return needed.shape;
    }
    const std::span<const uint64_t> extents = argument(parameter).shape;
    if (!extents.empty()) return Shape(extents.begin(), extents.end());
    const std::optional<uint64_t> count = element_count(parameter);
    return count ? std::optional(Shape{*count}) : std::nullopt;
  }

  std::optional<Shape> first_input_shape() const override {
    const Parameter* input = first_input();
    return input != nullptr ? shape(*input) : std::nullopt;
  }

  std::optional<Dim3> block() const override { return plan_.shape.block; }

  std::optional<Shape> evaluate(const std::string& rule, const Parameter* owner) const {
    try {
      return evaluate_rule(rule, kernel_, *this);
    } catch (const Error& error) {
      refuse(kernel_, fmt::format("for {}, {}", owner != nullptr ? label_of(*owner) : "the grid",
                                  error.diagnostic().message));
    }
  }

  void fill_counts() {
    for (const Parameter& parameter : kernel_.parameters) {
      if (!is_declared_count(parameter) || !is_missing(parameter)) continue;
      const Parameter* input = first_input();
      const std::optional<uint64_t> count = input != nullptr ? element_count(*input) : std::nullopt;
      if (!count)
        refuse(kernel_, fmt::format("{} is missing, and there is no input buffer of a known type to count",
                                    label_of(parameter)));
      argument(parameter) = Argument::of_integer(*count);
      const size_t warnings = plan_.warnings.size();
      check_argument(kernel_, parameter, argument(parameter), plan_.warnings);
      plan_.warnings.resize(warnings);  // a count is an integer, even where the code does not say so
    }
  }

  void need(const Parameter& parameter, Shape shape, std::optional<ScalarType> type) {
    uint64_t size = 0;
    if (__builtin_mul_overflow(kernspect::element_count(shape), type ? size_of(*type) : 1, &size))
      size = UINT64_MAX - 1;
    argument(parameter) = {.kind = ArgumentKind::Buffer, .type = type, .size = size};
    plan_.needed.push_back({parameter.index, size, std::move(shape)});
  }

  // One output's rule may name another, so this goes round until nothing more can be done.
  void fill_outputs() {
    const Parameter* stuck = nullptr;
    for (size_t before = SIZE_MAX; before != plan_.needed.size();) {
      before = plan_.needed.size();
      stuck = nullptr;
      for (const Parameter& parameter : kernel_.parameters) {
        if (!is_missing(parameter) || parameter.is_hidden) continue;
        if (!parameter.element_type)
          refuse(kernel_, fmt::format("{} is missing, and cannot be allocated without an element_type",
                                      label_of(parameter)));
        std::optional<Shape> shape = evaluate(parameter.shape_rule, &parameter);
        shape ? need(parameter, std::move(*shape), *parameter.element_type) : void(stuck = &parameter);
      }
    }
    if (stuck == nullptr) return;
    refuse(kernel_,
           fmt::format("{} is missing, and its rule \"{}\" needs a shape or a value that is not known",
                       label_of(*stuck), stuck->shape_rule));
  }

  const Parameter* declared_count() const {
    const auto found = std::ranges::find_if(kernel_.parameters, is_declared_count);
    return found == kernel_.parameters.end() ? nullptr : &*found;
  }

  // The count applies to the first input, and to buffers that the code indexes by the thread.
  void check_size(const Parameter& parameter) const {
    const std::optional<uint64_t> held = element_count(parameter);
    if (!held) return;
    if (!parameter.shape_rule.empty()) {
      const std::optional<Shape> wanted = evaluate(parameter.shape_rule, &parameter);
      if (!wanted || *held >= kernspect::element_count(*wanted)) return;
      refuse(kernel_, fmt::format("{} has {}, but its rule \"{}\" needs {}, for the shape {}",
                                  label_of(parameter), count_of(*held, "element"), parameter.shape_rule,
                                  kernspect::element_count(*wanted), to_string(*wanted)));
    }
    const Parameter* count = declared_count();
    if (count == nullptr || !(parameter.is_elementwise || &parameter == first_input())) return;
    const int64_t wanted = integer(*count).value_or(0);
    if (wanted <= 0 || *held >= static_cast<uint64_t>(wanted)) return;
    refuse(kernel_, fmt::format("{} has {}, but {} is {}", label_of(parameter), count_of(*held, "element"),
                                name_of(*count), wanted));
  }

  template <class... Args>
  [[noreturn]] void exceed(fmt::format_string<Args...> format, Args&&... args) const {
    throw Error(ErrorCode::LimitExceeded, {}, format, std::forward<Args>(args)...);
  }

  void check_axes(std::string_view what, Dim3 dims, Dim3 most) const {
    for (size_t axis = 0; axis < 3; ++axis) {
      if (dims.axes()[axis] >= 1 && dims.axes()[axis] <= most.axes()[axis]) continue;
      exceed("the {} is {}, but its {} must be from 1 to {}", what, to_string(dims), "xyz"[axis],
             most.axes()[axis]);
    }
  }

  void choose_block() {
    const uint64_t most = kernel_.max_threads ? kernel_.max_threads->volume() : UINT32_MAX;
    const Dim3 fallback{static_cast<uint32_t>(std::min<uint64_t>(most, kDefaultThreads))};
    const Dim3 block = plan_.shape.block =
        request_.block.value_or(kernel_.req_threads.value_or(kernel_.block.value_or(fallback)));
    if (kernel_.req_threads && block != *kernel_.req_threads) {
      exceed("the block is {}, but '{}' requires exactly {}", to_string(block), kernel_.name,
             to_string(*kernel_.req_threads));
    }
    if (block.volume() > most)
      exceed("the block has {} threads, but '{}' allows at most {}", block.volume(), kernel_.name, most);
    if (block.volume() > limits_.threads_per_block) {
      exceed("the block has {} threads, but the device allows at most {}", block.volume(),
             limits_.threads_per_block);
    }
    check_axes("block", block, limits_.block);
    const uint64_t registers = align_up(kernel_.registers.value_or(0), 8) * align_up(block.volume(), 32);
    if (kernel_.target.is_nvidia() && registers > limits_.registers_per_block) {
      exceed("{} threads of '{}' need {} registers, but a block has {}", block.volume(), kernel_.name,
             registers, limits_.registers_per_block);
    }
  }

  // A size too large for an axis stays too large.
  static uint32_t to_axis(uint64_t size) {
    return static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX));
  }

  Dim3 grid_by_rule() const {
    Shape axes;
    for (const std::string& rule : kernel_.grid_rule) {
      const std::optional<Shape> extents = evaluate(rule, nullptr);
      if (!extents)
        refuse(kernel_,
               fmt::format("the grid's rule \"{}\" needs a shape or a value that is not known; give --grid",
                           rule));
      axes.insert(axes.end(), extents->begin(), extents->end());
    }
    if (axes.size() > 3)
      refuse(kernel_, fmt::format("the grid's rule gives {} axes, but a grid has at most 3", axes.size()));
    axes.resize(3, 1);
    return {to_axis(axes[0]), to_axis(axes[1]), to_axis(axes[2])};
  }

  Dim3 grid_by_count() const {
    const Parameter* count = declared_count();
    const std::optional<int64_t> elements = count != nullptr ? integer(*count) : std::nullopt;
    if (!elements) {
      throw Error(ErrorCode::InvalidArgument, {},
                  "the grid is unknown: give --grid, or a \"grid\" rule or an element_count in a sidecar");
    }
    if (*elements < 0)
      refuse(kernel_, fmt::format("{} counts elements, but is {}", label_of(*count), *elements));
    const uint64_t threads = plan_.shape.block.volume();
    return {to_axis((static_cast<uint64_t>(*elements) + threads - 1) / threads)};
  }

  void choose_grid() {
    Dim3& grid = plan_.shape.grid;
    if (request_.grid) {
      grid = *request_.grid;
    } else {
      grid = kernel_.grid_rule.empty() ? grid_by_count() : grid_by_rule();
      if (plan_.is_empty()) return;
    }
    check_axes("grid", grid, limits_.grid);
    choose_cluster();
  }

  void choose_cluster() {
    const Dim3 grid = plan_.shape.grid;
    plan_.shape.cluster = request_.cluster ? request_.cluster : kernel_.cluster_dims;
    if (!plan_.shape.cluster && kernel_.explicit_cluster)
      exceed("'{}' must be launched in clusters; give --cluster", kernel_.name);
    const Dim3 cluster = plan_.shape.cluster.value_or(Dim3{});
    if (kernel_.cluster_dims && cluster != *kernel_.cluster_dims) {
      exceed("the cluster is {}, but '{}' requires exactly {}", to_string(cluster), kernel_.name,
             to_string(*kernel_.cluster_dims));
    }
    if (cluster.volume() == 0 || cluster.volume() > kernel_.max_cluster_rank.value_or(UINT32_MAX)) {
      exceed("'{}' does not allow clusters of {} blocks", kernel_.name, cluster.volume());
    }
    for (size_t axis = 0; axis < 3; ++axis) {
      if (grid.axes()[axis] % cluster.axes()[axis] == 0) continue;
      exceed("the grid is {}, but must be a multiple of the cluster, {}", to_string(grid),
             to_string(cluster));
    }
  }

  void choose_shared() {
    const uint64_t declared = kernel_.shared_memory_dynamic.value_or(0);
    const uint64_t dynamic = plan_.shape.dynamic_shared = request_.dynamic_shared.value_or(declared);
    const uint64_t fixed = kernel_.shared_memory_static.value_or(0);
    if (dynamic > limits_.shared_memory || fixed + dynamic > limits_.shared_memory) {
      exceed("the launch needs {} bytes of static and {} of dynamic shared memory, but the limit is {}",
             fixed, dynamic, limits_.shared_memory);
    }
    if (dynamic < declared) {
      plan_.warnings.push_back(fmt::format(
          "the sidecar asks for {} bytes of dynamic shared memory, but {} are given", declared, dynamic));
    } else if (kernel_.uses_dynamic_shared == true && !request_.dynamic_shared &&
               !kernel_.shared_memory_dynamic) {
      plan_.warnings.emplace_back("the kernel uses dynamic shared memory, but is given none; see --shared");
    }
  }

  void fill_hidden() {
    for (const Parameter& parameter : kernel_.parameters) {
      if (!parameter.is_hidden) continue;
      argument(parameter) = {.kind = ArgumentKind::Null};
      if (parameter.scratch_bytes != 0)
        need(parameter, {plan_.shape.grid.volume(), parameter.scratch_bytes}, std::nullopt);
    }
  }

  const Kernel& kernel_;
  const LaunchRequest& request_;
  const DeviceLimits& limits_;
  LaunchPlan& plan_;
};

}  // namespace

void check_launch(const Kernel& kernel, std::span<const Argument> arguments, const LaunchRequest& request,
                  const DeviceLimits& limits, LaunchPlan& plan) {
  LaunchChecker(kernel, request, limits, plan).check(arguments);
}

void pack_arguments(const Kernel& kernel, const LaunchPlan& plan, std::vector<uint8_t>& packed) {
  static_assert(std::endian::native == std::endian::little,
                "GPUs are little-endian, and values are copied as they are");
  packed.assign(kernel.param_bytes.value_or(0), 0);
  for (const Parameter& parameter : kernel.parameters) {
    const Argument& argument = plan.arguments[parameter.index];
    uint8_t* place = packed.data() + parameter.offset.value_or(0);
    if (argument.kind == ArgumentKind::Scalar) std::memcpy(place, &argument.integer, parameter.size);
    if (argument.kind == ArgumentKind::Buffer) std::memcpy(place, &argument.address, parameter.size);
    if (argument.kind == ArgumentKind::Raw) std::ranges::copy(argument.bytes, place);
  }
}

}  // namespace kernspect
