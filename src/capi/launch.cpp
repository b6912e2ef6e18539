#include "base/text.hpp"
#include "capi/handles.hpp"

using namespace kernspect;
using namespace kernspect::capi;

namespace {

// Kept by each thread, so that a check reuses the last one's storage.
struct Workspace {
  std::vector<Argument> arguments;
  LaunchPlan plan;
  std::vector<uint8_t> packed;
  std::string warnings;
};

thread_local Workspace workspace;

std::optional<ScalarType> from_c(ks_type type) {
  if (type < KS_TYPE_UNKNOWN || type > KS_F64)
    throw Error(ErrorCode::InvalidArgument, {}, "{} is no ks_type", static_cast<int>(type));
  return type == KS_TYPE_UNKNOWN ? std::nullopt : std::optional(static_cast<ScalarType>(type - 1));
}

void read_scalar(const ks_arg& arg, Argument& argument) {
  if (!argument.type) throw Error(ErrorCode::InvalidArgument, {}, "a scalar argument needs a `type`");
  const ScalarType type = *argument.type;
  argument.kind = ArgumentKind::Scalar;
  argument.integer = read_bits(&require(static_cast<const uint8_t*>(arg.data), "data"), type);
  if (arg.kind != KS_ARG_NUMBER) return;
  argument.kind = is_float(type) ? ArgumentKind::Real : ArgumentKind::Integer;
  if (is_float(type)) argument.real = decode_float(type, static_cast<uint64_t>(argument.integer));
}

void read_memory(const ks_arg& arg, const Device* device, Argument& argument) {
  argument.kind = ArgumentKind::Buffer;
  argument.is_read_only = arg.is_read_only != 0;
  if (arg.rank != 0) argument.shape = {&require(arg.shape, "shape"), arg.rank};
  if (arg.kind == KS_ARG_POINTER) {
    argument.address = reinterpret_cast<uintptr_t>(arg.data);
    argument.size = arg.size;
    if (arg.data == nullptr) argument.kind = ArgumentKind::Null;
    return;
  }
  const DeviceBuffer& memory = *require(arg.buffer, "buffer").memory;
  if (device != nullptr && &memory.device() != device)
    throw Error(ErrorCode::ParameterMismatch, {}, "a buffer belongs to another device than the kernel");
  argument.address = memory.address();
  argument.misalignment = arg.buffer->misalignment;
  argument.size = memory.size();
}

void read_argument(const ks_arg& arg, const Device* device, Argument& argument) {
  argument.name = arg.name != nullptr ? arg.name : "";
  argument.type = from_c(arg.type);
  switch (arg.kind) {
    case KS_ARG_SCALAR:
    case KS_ARG_NUMBER: return read_scalar(arg, argument);
    case KS_ARG_BUFFER:
    case KS_ARG_POINTER: return read_memory(arg, device, argument);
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
  return {read_dims(launch.grid), read_dims(launch.block),
          launch.shared != 0 ? std::optional(launch.shared) : std::nullopt, read_dims(launch.cluster)};
}

LaunchPlan& check(const Kernel& kernel, const Device* device, const LaunchRequest& request,
                  const ks_arg* args, size_t count) {
  Workspace& own = workspace;
  own.warnings.clear();
  own.arguments.assign(count, {});
  for (size_t i = 0; i < count; ++i) {
    read_argument((&require(args, "args"))[i], device, own.arguments[i]);
    own.arguments[i].position = static_cast<uint32_t>(i);
  }
  check_launch(kernel, own.arguments, request, device != nullptr ? device->limits() : DeviceLimits{},
               own.plan);
  if (!own.plan.warnings.empty()) own.warnings = join(own.plan.warnings, "\n");
  return own.plan;
}

[[noreturn]] void refuse_needed(const Kernel& kernel, const NeededBuffer& needed) {
  throw Error(ErrorCode::ParameterMismatch, {},
              "argument {} ({}) is missing; it needs a buffer of {}, for the shape {}", needed.parameter,
              name_of(kernel.parameters[needed.parameter]), count_of(needed.size, "byte"),
              to_string(needed.shape));
}

// Gives each buffer its address on the device, and keeps it alive for the launch.
void hold_buffers(LaunchPlan& plan, const ks_arg* args, Submission& submission) {
  const Kernel& kernel = submission.kernel->kernel;
  const std::shared_ptr<Device>& device = submission.kernel->device;
  for (const Parameter& parameter : kernel.parameters) {
    Argument& argument = plan.arguments[parameter.index];
    if (argument.kind != ArgumentKind::Buffer) continue;
    if (parameter.is_hidden) {
      submission.buffers.push_back(std::make_shared<DeviceBuffer>(device, argument.size));
      submission.has_scratch = true;
    } else if (const ks_arg& arg = args[argument.position]; arg.kind == KS_ARG_BUFFER) {
      submission.buffers.push_back(arg.buffer->memory);
    } else if (device->gpu()) {
      continue;
    } else if (arg.size == KS_UNKNOWN_SIZE) {
      throw Error(ErrorCode::ParameterMismatch, {},
                  "argument {} ({}) has no size, which the CPU device needs to check accesses",
                  parameter.index, name_of(parameter));
    } else {
      const uint64_t address = device->borrow(const_cast<void*>(arg.data), arg.size, argument.is_read_only);
      submission.buffers.push_back(std::make_shared<DeviceBuffer>(device, DeviceRange{address, arg.size}));
    }
    argument.address = submission.buffers.back()->address();
  }
}

Engine to_engine(uint32_t engine) {
  if (engine > KS_ENGINE_JIT) throw Error(ErrorCode::InvalidArgument, {}, "{} is not a ks_engine", engine);
  return static_cast<Engine>(engine);
}

}  // namespace

const char* ks_last_warnings() {
  return workspace.warnings.c_str();
}

ks_status ks_signature_pack(const ks_signature* signature, ks_launch* launch, const ks_arg* args,
                            size_t count, void* out_block, size_t capacity, size_t* out_size) {
  return guard([&] {
    const Kernel& kernel = *require(signature, "signature").kernel;
    ks_launch options = read_sized(launch);
    LaunchRequest request = to_request(options);
    if (launch == nullptr) request.grid = request.cluster = kernel.cluster_dims.value_or(Dim3{});
    const LaunchPlan& plan = check(kernel, nullptr, request, args, count);
    if (!plan.needed.empty()) refuse_needed(kernel, plan.needed.front());
    std::vector<uint8_t>& packed = workspace.packed;
    pack_arguments(kernel, plan, packed);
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
    write_sized(launch, options);
  });
}

ks_status ks_kernel_outputs(ks_kernel* kernel, const ks_launch* launch, const ks_arg* args, size_t count,
                            ks_output_info* out_outputs, size_t capacity, size_t* out_count) {
  return guard([&] {
    const std::shared_ptr<const LoadedKernel> loaded = require(kernel, "kernel").slot->current();
    const LaunchPlan& plan =
        check(loaded->kernel, loaded->device.get(), to_request(read_sized(launch)), args, count);
    size_t& found = require(out_count, "out_count") = 0;
    for (const NeededBuffer& needed : plan.needed) {
      if (loaded->kernel.parameters[needed.parameter].is_hidden || found++ >= capacity) continue;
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

ks_status ks_kernel_launch(ks_kernel* kernel, const ks_launch* launch, const ks_arg* args, size_t count) {
  return guard([&] {
    const ks_launch options = read_sized(launch);
    Submission submission{.kernel = require(kernel, "kernel").slot->current(),
                          .control = {.threads = options.threads,
                                      .timeout_seconds = options.timeout_seconds,
                                      .engine = to_engine(options.engine)}};
    const LoadedKernel& loaded = *submission.kernel;
    LaunchPlan& plan = check(loaded.kernel, loaded.device.get(), to_request(options), args, count);
    for (const NeededBuffer& needed : plan.needed) {
      if (!loaded.kernel.parameters[needed.parameter].is_hidden) refuse_needed(loaded.kernel, needed);
    }
    hold_buffers(plan, args, submission);
    submission.shape = plan.shape;
    pack_arguments(loaded.kernel, plan, submission.arguments);
    if (options.stream != nullptr) return options.stream->stream.submit(std::move(submission));
    submission.launch();
    loaded.device->synchronize(nullptr);
  });
}
