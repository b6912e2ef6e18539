// Turns the C API's arguments into the runtime's, for its one launch.
#include "runtime/launch.hpp"

#include "base/limits.hpp"
#include "capi/handles.hpp"

using namespace kernspect;
using namespace kernspect::capi;

namespace {

// Each thread keeps one of these, so that a launch reuses the storage of the one before it.
struct Workspace {
  std::vector<Argument> arguments;
  std::vector<std::vector<Argument>> members;  // of each struct among them
  LaunchPlan plan;
  std::vector<uint8_t> packed;
};

thread_local Workspace workspace;

void read_scalar(const ks_arg& arg, Argument& argument) {
  if (!argument.type) throw Error(ErrorCode::InvalidArgument, {}, "a scalar argument needs a `type`");
  const ScalarType type = *argument.type;
  argument.kind = ArgumentKind::Scalar;
  argument.integer = read_bits(&require(static_cast<const uint8_t*>(arg.data), "data"), type);
  if (arg.kind != KS_ARG_NUMBER) return;
  argument.kind = is_float(type) ? ArgumentKind::Real : ArgumentKind::Integer;
  if (is_float(type)) argument.real = decode_float(type, static_cast<uint64_t>(argument.integer));
}

void read_memory(const ks_arg& arg, Argument& argument) {
  argument.kind = ArgumentKind::Buffer;
  argument.other = other_element_of(arg.type);
  argument.is_read_only = arg.is_read_only != 0;
  if (arg.rank != 0) argument.shape = {&require(arg.shape, "shape"), arg.rank};
  if (arg.strides != nullptr) argument.strides = {arg.strides, arg.rank};
  if (arg.kind == KS_ARG_BUFFER) {
    argument.buffer = require(arg.buffer, "buffer").buffer.get();
    return;
  }
  argument.storage = Storage::Borrowed;
  argument.is_on_host = arg.kind == KS_ARG_HOST_ARRAY;
  argument.address = reinterpret_cast<uintptr_t>(arg.data);
  argument.size = arg.size;
  const bool is_empty_array = arg.rank != 0 && arg.size == 0;
  if (arg.data == nullptr && !is_empty_array) argument.kind = ArgumentKind::Null;
}

void read_tensor_map(const ks_arg& arg, Argument& argument) {
  const ks_tensor_map map = read_sized(&require(static_cast<const ks_tensor_map*>(arg.data), "data"));
  const ks_arg& tensor = require(map.tensor, "tensor");
  argument.type = scalar_type_of(tensor.type);
  if (tensor.kind == KS_ARG_BUFFER || tensor.kind == KS_ARG_POINTER) read_memory(tensor, argument);
  if (argument.kind != ArgumentKind::Buffer)
    throw Error(ErrorCode::InvalidArgument, {},
                "the tensor of a tensor map must be a buffer or a pointer, and not null");
  TensorBox& box = argument.tensor_map.emplace(
      TensorBox{std::to_array(map.box), map.swizzle, {}, map.fills_with_nan != 0});
  if (map.element == nullptr) return;
  box.element = parse_tensor_element(map.element);
  if (!box.element)
    throw Error(ErrorCode::InvalidArgument, {}, "a tensor map has no elements of the type '{}'", map.element);
}

void read_argument(const ks_arg& arg, Argument& argument, uint32_t depth);

void read_members(const ks_arg& arg, Argument& argument, uint32_t depth) {
  if (depth == limits::kTypeDepth)
    throw Error(ErrorCode::LimitExceeded, {}, "a struct argument may be nested at most {} deep", depth);
  if (arg.size > UINT32_MAX)
    throw Error(ErrorCode::InvalidArgument, {}, "the `size` of a struct counts its members, but is {}",
                arg.size);
  argument.kind = ArgumentKind::Struct;
  argument.first_member = workspace.members.emplace_back(arg.size).data();
  argument.member_count = arg.size;
  for (size_t i = 0; i < arg.size; ++i)
    read_argument((&require(static_cast<const ks_arg*>(arg.data), "data"))[i], argument.members()[i],
                  depth + 1);
}

void read_argument(const ks_arg& arg, Argument& argument, uint32_t depth) {
  argument.name = arg.name != nullptr ? arg.name : "";
  argument.type = scalar_type_of(arg.type);
  switch (arg.kind) {
    case KS_ARG_SCALAR:
    case KS_ARG_NUMBER: return read_scalar(arg, argument);
    case KS_ARG_BUFFER:
    case KS_ARG_HOST_ARRAY:
    case KS_ARG_POINTER: return read_memory(arg, argument);
    case KS_ARG_STRUCT: return read_members(arg, argument, depth);
    case KS_ARG_ENUMERATOR:
      argument.kind = ArgumentKind::Enumerator;
      argument.bytes = as_bytes(require_text(static_cast<const char*>(arg.data), "data"));
      return;
    case KS_ARG_TENSOR_MAP: return read_tensor_map(arg, argument);
    case KS_ARG_NULL: argument.kind = ArgumentKind::Null; return;
    case KS_ARG_BYTES:
      argument.kind = ArgumentKind::Raw;
      argument.bytes = {&require(static_cast<const uint8_t*>(arg.data), "data"), arg.size};
      return;
  }
  throw Error(ErrorCode::InvalidArgument, {}, "{} is no ks_arg_kind", static_cast<int>(arg.kind));
}

std::optional<Dim3> read_dims(std::span<const uint32_t, 3> axes) {
  if (axes[0] == 0 && axes[1] == 0 && axes[2] == 0) return std::nullopt;
  return Dim3{axes[0], std::max(axes[1], 1U), std::max(axes[2], 1U)};
}

LaunchRequest to_request(const ks_launch& launch) {
  return {read_dims(launch.grid),
          read_dims(launch.block),
          launch.shared != 0 ? std::optional(launch.shared) : std::nullopt,
          read_dims(launch.cluster),
          launch.grid_counts_blocks != 0,
          launch.is_cooperative != 0,
          launch.find_memory != nullptr};
}

// The result is valid until this thread's next call.
std::span<Argument> read_arguments(const ks_arg* args, size_t count) {
  workspace.arguments.assign(count, {});
  workspace.members.clear();
  for (size_t i = 0; i < count; ++i) read_argument((&require(args, "args"))[i], workspace.arguments[i], 0);
  return workspace.arguments;
}

// Marks each pointer of unknown size as a bare address, which the launch does not borrow. The CPU device asks
// `find_memory` for its bounds when the kernel uses it.
std::span<Argument> without_loans_of_unknown_size(std::span<Argument> arguments) {
  for (Argument& argument : arguments) {
    if (argument.size == Argument::kUnknownSize) argument.storage = Storage::OnDevice;
    without_loans_of_unknown_size(argument.members());
  }
  return arguments;
}

LaunchControl to_control(const ks_launch& launch) {
  if (launch.engine > KS_ENGINE_JIT)
    throw Error(ErrorCode::InvalidArgument, {}, "{} is not a ks_engine", launch.engine);
  LaunchControl control{launch.threads, launch.timeout_seconds, static_cast<Engine>(launch.engine)};
  if (launch.should_stop != nullptr)
    control.should_stop = [ask = launch.should_stop, user = launch.user] { return ask(user) != 0; };
  if (launch.print != nullptr)
    control.print = [print = launch.print, user = launch.user](std::string_view text) {
      print(text.data(), text.size(), user);
    };
  if (launch.find_memory != nullptr)
    control.find_memory = [find = launch.find_memory, user = launch.user](uint64_t address) {
      HostRange range;
      const bool is_found =
          find(reinterpret_cast<const void*>(address), &range.start, &range.size, user) != 0;
      return is_found ? std::optional(range) : std::nullopt;
    };
  return control;
}

}  // namespace

ks_status ks_signature_pack(const ks_signature* signature, ks_launch* launch, const ks_arg* args,
                            size_t count, void* out_block, size_t capacity, size_t* out_size) {
  return guard_with_warnings([&](Diagnostics& warnings) {
    const Kernel& kernel = *require(signature, "signature").kernel;
    ks_launch options = read_sized(launch);
    LaunchRequest request = to_request(options);
    if (launch == nullptr) request = request_of_any_shape(kernel);
    const LaunchPlan& plan = workspace.plan;
    std::vector<uint8_t>& packed = workspace.packed;
    pack_launch(kernel, read_arguments(args, count), request, workspace.plan, packed, warnings);
    require(out_size, "out_size") = packed.size();
    if (packed.size() > capacity)
      throw Error(ErrorCode::InvalidArgument, {}, "the arguments need {} bytes, but there is room for {}",
                  packed.size(), capacity);
    if (!packed.empty())
      std::memcpy(&require(static_cast<char*>(out_block), "out_block"), packed.data(), packed.size());
    if (launch == nullptr) return;
    std::ranges::copy(plan.shape.grid.axes(), options.grid);
    std::ranges::copy(plan.shape.block.axes(), options.block);
    std::ranges::copy(plan.shape.cluster.value_or(Dim3{0, 0, 0}).axes(), options.cluster);
    options.shared = static_cast<uint32_t>(plan.shape.dynamic_shared);
    options.grid_counts_blocks = 1;
    options.is_cooperative = plan.shape.is_cooperative ? 1 : 0;
    write_sized(launch, options);
  });
}

ks_status ks_kernel_outputs(ks_kernel* kernel, const ks_launch* launch, const ks_arg* args, size_t count,
                            ks_output_info* out_outputs, size_t capacity, size_t* out_count) {
  return guard_with_warnings([&](Diagnostics& warnings) {
    const std::shared_ptr<const LoadedKernel> loaded = slot_of(kernel).current();
    LaunchPlan& plan = workspace.plan;
    plan_launch(loaded->kernel, &loaded->device(), read_arguments(args, count),
                to_request(read_sized(launch)), plan, warnings);
    size_t& found = require(out_count, "out_count");
    found = 0;
    for (const NeededBuffer& needed : plan.needed) {
      if (loaded->kernel.parameters[needed.parameter].is_hidden) continue;
      ++found;
      if (found > capacity) continue;
      ks_output_info info{0, needed.parameter, to_c(plan.arguments[needed.parameter].type),
                          static_cast<uint32_t>(needed.shape.size())};
      if (needed.shape.size() > std::size(info.shape))
        throw Error(ErrorCode::LimitExceeded, {}, "an output may have at most {} axes",
                    std::size(info.shape));
      std::ranges::copy(needed.shape, info.shape);
      // The first entry's size is the stride of them all.
      const size_t stride = require(out_outputs, "out_outputs").struct_size;
      auto* entry =
          reinterpret_cast<ks_output_info*>(reinterpret_cast<char*>(out_outputs) + (found - 1) * stride);
      entry->struct_size = stride;
      write_sized(entry, info);
    }
  });
}

ks_status ks_kernel_set_variable(ks_kernel* kernel, const char* name, const ks_arg* value) {
  return guard_with_warnings([&](Diagnostics& warnings) {
    const Argument& argument = read_arguments(&require(value, "value"), 1).front();
    set_variable(slot_of(kernel), require_text(name, "name"), argument, warnings);
  });
}

ks_status ks_kernel_launch(ks_kernel* kernel, const ks_launch* launch, const ks_arg* args, size_t count) {
  return guard_with_warnings([&](Diagnostics& warnings) {
    const ks_launch options = read_sized(launch);
    LaunchControl control = to_control(options);
    std::span<Argument> arguments = read_arguments(args, count);
    if (options.find_memory != nullptr) arguments = without_loans_of_unknown_size(arguments);
    CheckedLaunch checked(slot_of(kernel), arguments, to_request(options), MissingOutputs::Refuse, warnings);
    if (options.stream != nullptr) {
      std::move(checked).submit(options.stream->stream, std::move(control));
    } else {
      control.warn = [&warnings](Diagnostic warning) { warnings.push_back(std::move(warning)); };
      checked.run(control);
    }
  });
}
