#include "runtime/launch_check.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/text.hpp"
#include "model/layout.hpp"
#include "runtime/check_argument.hpp"
#include "runtime/check_rules.hpp"
#include "runtime/check_shape.hpp"
#include "runtime/check_tensor_map.hpp"
#include "runtime/struct_value.hpp"

namespace kernspect {
namespace {

bool is_declared_count(const Parameter& parameter) {
  return parameter.supplies_count && parameter.shape_rule.empty();
}

bool is_guessed_count(const Parameter& parameter) {
  return parameter.semantic && parameter.semantic.source() == Source::Inferred &&
         *parameter.semantic == kElementCount;
}

void require_layout(const Kernel& kernel) {
  if (kernel.param_bytes) return;
  if (kernel.kind == ImageKind::Riscv)
    throw Error(ErrorCode::ValidationFailed, {}, "where the parameters of '{}' lie is unknown", kernel.name);
  throw Error(ErrorCode::UnsupportedArchitecture, {},
              "where {} puts the over-aligned parameters of '{}' is unknown", to_string(kernel.layout_target),
              kernel.name);
}

// Returns the argument that one parameter's bytes in a packed block stand for.
Argument unpack(const Parameter& parameter, Bytes packed) {
  const Bytes bytes = packed.subspan(parameter.offset.value_or(0), parameter.size);
  if (!parameter.is_pointer.is(true) || parameter.is_shared_offset)
    return {.kind = ArgumentKind::Raw, .bytes = bytes};
  uint64_t address = 0;
  std::memcpy(&address, bytes.data(), std::min(bytes.size(), sizeof address));
  return {.kind = address == 0 ? ArgumentKind::Null : ArgumentKind::Buffer, .address = address};
}

class LaunchChecker : private RuleValues {
 public:
  LaunchChecker(const Kernel& kernel, const LaunchRequest& request, const DeviceLimits& limits,
                LaunchPlan& plan)
      : kernel_(kernel), request_(request), limits_(limits), plan_(plan) {}

  void check(std::span<const Argument> given) {
    plan_.needed.clear();
    plan_.warnings.clear();
    plan_.structs.clear();
    plan_.pointers.clear();
    require_layout(kernel_);
    bind_arguments(kernel_, given, plan_.arguments);
    refuse_missing(given.size());
    for (const Parameter& parameter : kernel_.parameters) {
      if (needs_layout(parameter, argument(parameter))) {
        lay_out(parameter);
      } else if (!is_missing(parameter)) {
        check_argument(kernel_, parameter, argument(parameter), plan_.warnings);
      }
      check_view(kernel_, parameter, argument(parameter));
    }
    plan_.shape = {.block = choose_block(kernel_, request_, limits_),
                   .is_cooperative = kernel_.is_cooperative || request_.is_cooperative};
    fill_from_tensor_maps(kernel_, plan_);
    fill_counts();
    fill_strides(kernel_, *this, plan_);
    fill_outputs();
    fill_strides(kernel_, *this, plan_);
    refuse_missing_strides();
    check_conditions(kernel_, *this);
    for (const Parameter& parameter : kernel_.parameters) {
      check_size(parameter);
      check_strides(kernel_, parameter, argument(parameter), element_count(parameter), *this);
    }
    if (request_.grid) {
      set_grid(kernel_, *request_.grid, request_, limits_, plan_.shape);
    } else {
      plan_.shape.grid = kernel_.grid_rule.empty() ? grid_by_count() : grid_by_rule();
      if (!plan_.is_empty()) set_grid(kernel_, plan_.shape.grid, request_, limits_, plan_.shape);
    }
    plan_.shape.dynamic_shared = choose_shared(kernel_, request_, limits_, plan_.warnings);
    check_cooperative(kernel_, plan_.shape, limits_);
    if (kernel_.has_unknown_promises) doubt_unknown_promises();
    fill_hidden();
  }

 private:
  Argument& argument(const Parameter& parameter) const { return plan_.arguments[parameter.index]; }
  bool is_missing(const Parameter& parameter) const {
    return argument(parameter).kind == ArgumentKind::Missing;
  }

  void lay_out(const Parameter& parameter) {
    plan_.structs.resize(kernel_.param_bytes.value_or(0));
    const auto bytes = std::span(plan_.structs).subspan(parameter.offset.value_or(0), parameter.size);
    lay_out_value(kernel_, parameter, spot_of(parameter), argument(parameter), bytes, plan_.pointers,
                  plan_.warnings);
    argument(parameter) = {.kind = ArgumentKind::Raw, .bytes = bytes};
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

  void refuse_missing_strides() const {
    for (const Parameter& parameter : kernel_.parameters) {
      if (parameter.is_from_array && is_missing(parameter))
        refuse(kernel_,
               fmt::format("{} is missing, and its array has no shape to take it from", label_of(parameter)));
    }
  }

  // Returns the type that the kernel counts a buffer's elements in.
  std::optional<ScalarType> element_type(const Parameter& parameter) const {
    const Fact<ScalarType>& own = parameter.element_type;
    const std::optional<ScalarType> given = argument(parameter).type;
    // Code that reads f32 may count complex numbers or records, or their parts, so the count is unknown.
    const bool is_untyped = (!given && !argument(parameter).other) || given == ScalarType::U8;
    return own && (own.source() != Source::Inferred || is_untyped) ? own.value() : given;
  }

  std::optional<uint64_t> element_count(const Parameter& parameter) const {
    const Argument& buffer = argument(parameter);
    const std::optional<ScalarType> type = element_type(parameter);
    if (buffer.kind == ArgumentKind::Buffer && buffer.size == 0) return 0;
    if (buffer.kind != ArgumentKind::Buffer || buffer.size == Argument::kUnknownSize || !type)
      return std::nullopt;
    if (buffer.strides.empty() || !buffer.type) return buffer.size / size_of(*type);
    return kernspect::element_count({buffer.shape.begin(), buffer.shape.end()}) * size_of(*buffer.type) /
           size_of(*type);
  }

  // Returns the buffer that counts and rules refer to by default. That is the first one that the kernel
  // reads, or else the first whose use is unknown.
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
    Argument scalar = argument(parameter);
    if (scalar.kind == ArgumentKind::Raw && parameter.type) {
      scalar = {.kind = ArgumentKind::Scalar,
                .type = *parameter.type,
                .integer = read_bits(scalar.bytes.data(), *parameter.type)};
    }
    const bool is_integer = scalar.kind == ArgumentKind::Scalar && scalar.type && !is_float(*scalar.type);
    if (!is_integer || scalar.integer > INT64_MAX || scalar.integer < INT64_MIN) return std::nullopt;
    return static_cast<int64_t>(scalar.integer);
  }

  std::optional<Shape> shape(const Parameter& parameter) const override {
    for (const NeededBuffer& needed : plan_.needed) {
      if (needed.parameter == parameter.index) return needed.shape;
    }
    const std::span<const uint64_t> extents = argument(parameter).shape;
    // The shape of bytes that stand for wider elements is not in those elements.
    const std::optional<ScalarType> given = argument(parameter).type;
    const bool is_reinterpreted =
        given && size_of(*given) != size_of(element_type(parameter).value_or(*given));
    if (!extents.empty() && !is_reinterpreted) return Shape(extents.begin(), extents.end());
    const std::optional<uint64_t> count = element_count(parameter);
    return count ? std::optional(Shape{*count}) : std::nullopt;
  }

  std::optional<Shape> first_input_shape() const override {
    const Parameter* input = first_input();
    return input != nullptr ? shape(*input) : std::nullopt;
  }

  std::optional<Dim3> block() const override { return plan_.shape.block; }

  std::optional<Shape> evaluate(const std::string& rule, const Parameter* owner) const {
    return evaluate_for(owner != nullptr ? label_of(*owner) : "the grid", rule, kernel_, *this);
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
      check_argument(kernel_, parameter, argument(parameter), plan_.warnings);
      if (!is_guessed_count(parameter)) continue;
      warn(plan_.warnings,
           fmt::format("{} is missing, and is taken to be {}, since it seems to count the elements of {}; "
                       "set \"needs_review\" to false in the sidecar if that is so",
                       label_of(parameter), *count, label_of(*input)));
    }
  }

  void need(const Parameter& parameter, Shape shape, std::optional<ScalarType> type) {
    uint64_t size = 0;
    if (__builtin_mul_overflow(kernspect::element_count(shape), type ? size_of(*type) : 1, &size))
      size = UINT64_MAX - 1;
    argument(parameter) = {
        .kind = ArgumentKind::Buffer, .type = type, .storage = Storage::Fresh, .size = size};
    plan_.needed.push_back({parameter.index, size, std::move(shape)});
  }

  // Works out the shape of each output that was left out. One output's rule may name another, so this repeats
  // until nothing more can be done.
  void fill_outputs() {
    const Parameter* stuck = nullptr;
    for (size_t before = SIZE_MAX; before != plan_.needed.size();) {
      before = plan_.needed.size();
      stuck = nullptr;
      for (const Parameter& parameter : kernel_.parameters) {
        if (!is_missing(parameter) || parameter.is_hidden || parameter.is_from_array) continue;
        if (!parameter.element_type)
          refuse(kernel_, fmt::format("{} is missing, and cannot be allocated without an element_type",
                                      label_of(parameter)));
        std::optional<Shape> shape = evaluate(parameter.shape_rule, &parameter);
        if (shape) {
          need(parameter, std::move(*shape), *parameter.element_type);
        } else {
          stuck = &parameter;
        }
      }
    }
    if (stuck == nullptr) return;
    refuse(kernel_,
           fmt::format("{} is missing, and its rule \"{}\" needs a shape or a value that is not known",
                       label_of(*stuck), stuck->shape_rule));
  }

  const Parameter* find_count(bool (*is_count)(const Parameter&)) const {
    const auto found = std::ranges::find_if(kernel_.parameters, is_count);
    return found == kernel_.parameters.end() ? nullptr : &*found;
  }

  // Refuses a buffer that is shorter than its shape rule, or than the element count. That count applies to
  // the first input, and to the buffers that the code indexes by thread. If it is only guessed, this warns.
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
    const Parameter* count = find_count(is_declared_count);
    if (count == nullptr) count = find_count(is_guessed_count);
    if (count == nullptr) return;
    const bool is_guess = is_guessed_count(*count);
    if (!parameter.is_elementwise && (is_guess || &parameter != first_input())) return;
    const int64_t wanted = integer(*count).value_or(0);
    if (wanted <= 0 || *held >= static_cast<uint64_t>(wanted)) return;
    const std::string problem = fmt::format("{} has {}, but {} is {}", label_of(parameter),
                                            count_of(*held, "element"), name_of(*count), wanted);
    if (!is_guess) refuse(kernel_, problem);
    warn(plan_.warnings, problem + ", and seems to count them");
  }

  // This saturates, so that a size which is too large for an axis is still refused.
  static uint32_t to_axis(uint64_t size) {
    return static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX));
  }

  Dim3 grid_by_rule() const {
    Shape axes;
    for (const std::string& rule : kernel_.grid_rule) {
      const std::optional<Shape> extents = evaluate(rule, nullptr);
      if (!extents) {
        const Cure cure = Cure::setting("grid");
        refuse(kernel_,
               fmt::format("the grid's rule \"{}\" needs a shape or a value that is not known; give {}", rule,
                           cure.text()),
               cure);
      }
      axes.insert(axes.end(), extents->begin(), extents->end());
    }
    if (axes.size() > 3)
      refuse(kernel_, fmt::format("the grid's rule gives {} axes, but a grid has at most 3", axes.size()));
    axes.resize(3, 1);
    return {to_axis(axes[0]), to_axis(axes[1]), to_axis(axes[2])};
  }

  Dim3 grid_by_count() const {
    const Parameter* count = find_count(is_declared_count);
    const std::optional<int64_t> elements = count != nullptr ? integer(*count) : std::nullopt;
    if (!elements) {
      const Cure cure = Cure::setting("grid");
      throw Error(ErrorCode::InvalidArgument, {},
                  "the grid is unknown: give {}, or a \"grid\" rule or an element_count in a sidecar",
                  cure.text())
          .with(cure);
    }
    if (*elements < 0)
      refuse(kernel_, fmt::format("{} counts elements, but is {}", label_of(*count), *elements));
    if (is_guessed_count(*count)) {
      const Cure cure = Cure::setting("grid");
      warn(plan_.warnings,
           fmt::format("the grid gives one thread to each of {}, which seems to count elements; give {}, or "
                       "set \"needs_review\" to false in the sidecar if that is so",
                       label_of(*count), cure.text()),
           cure);
    }
    const uint64_t threads = plan_.shape.block.volume() * blocks_per_grid_step(kernel_);
    return {to_axis((static_cast<uint64_t>(*elements) + threads - 1) / threads)};
  }

  // Triton compiles a kernel for the arguments of its first call, and assumes a multiple of 16 wherever it
  // has seen one. If we do not know what it assumed, any other value may break that promise.
  void doubt_unknown_promises() const {
    constexpr int64_t kPromised = 16;
    const auto may_break = [this](const Parameter& parameter) {
      const Argument& given = argument(parameter);
      if (given.kind == ArgumentKind::Buffer) return given.address % kPromised != 0;
      return parameter.size >= sizeof(int32_t) && integer(parameter).value_or(0) % kPromised != 0;
    };
    const auto found = std::ranges::find_if(kernel_.parameters, may_break);
    if (found == kernel_.parameters.end()) return;
    warn(plan_.warnings,
         fmt::format("Triton may have assumed that {} is a multiple of 16, which it is not; keep Triton's "
                     ".ttir file beside the PTX to have that checked",
                     label_of(*found)));
  }

  void fill_hidden() {
    for (const Parameter& parameter : kernel_.parameters) {
      if (!parameter.is_hidden) continue;
      argument(parameter) = {.kind = ArgumentKind::Null};
      if (parameter.scratch_bytes != 0)
        need(parameter, {grid_in_blocks(kernel_, plan_.shape).volume(), parameter.scratch_bytes},
             std::nullopt);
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

void check_packed_launch(const Kernel& kernel, Bytes packed, const LaunchRequest& request,
                         const DeviceLimits& limits, LaunchPlan& plan) {
  require_layout(kernel);
  // A C struct of the parameters ends in padding, up to the alignment of its members.
  uint32_t alignment = sizeof(uint64_t);
  for (const Parameter& parameter : kernel.parameters)
    alignment = std::max(alignment, parameter.value_alignment.value().value_or(1));
  if (packed.size() < *kernel.param_bytes || packed.size() > align_up(*kernel.param_bytes, alignment)) {
    refuse(kernel, fmt::format("the packed arguments have {}, but '{}' takes {}",
                               count_of(packed.size(), "byte"), printable(kernel.name), *kernel.param_bytes));
  }
  std::vector<Argument> arguments;
  for (const Parameter& parameter : kernel.parameters) {
    if (!parameter.is_hidden) arguments.push_back(unpack(parameter, packed));
  }
  check_launch(kernel, arguments, request, limits, plan);
  plan.needed.clear();
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.is_hidden) plan.arguments[parameter.index] = unpack(parameter, packed);
  }
}

void pack_arguments(const Kernel& kernel, const LaunchPlan& plan, std::vector<uint8_t>& packed) {
  static_assert(std::endian::native == std::endian::little,
                "GPUs are little-endian, and values are copied as they are");
  packed.assign(kernel.param_bytes.value_or(0), 0);
  for (const Parameter& parameter : kernel.parameters) {
    const Argument& argument = plan.arguments[parameter.index];
    uint8_t* place = packed.data() + parameter.offset.value_or(0);
    if (argument.kind == ArgumentKind::Scalar) std::memcpy(place, &argument.integer, parameter.size);
    if (argument.kind == ArgumentKind::Buffer && !argument.tensor_map)
      std::memcpy(place, &argument.address, parameter.size);
    if (argument.kind == ArgumentKind::Raw) std::ranges::copy(argument.bytes, place);
  }
  for (const InnerPointer& pointer : plan.pointers) {
    if (pointer.argument.kind != ArgumentKind::Buffer) continue;
    const uint32_t offset = kernel.parameters[pointer.parameter].offset.value_or(0) + pointer.offset;
    std::memcpy(&packed[offset], &pointer.argument.address, kernel.pointer_size);
  }
}

}  // namespace kernspect
