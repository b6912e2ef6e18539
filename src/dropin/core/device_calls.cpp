#include "dropin/core/device_calls.hpp"

#include "base/text.hpp"
#include "dropin/core/attributes.hpp"
#include "dropin/core/launch.hpp"
#include "dropin/core/reporter.hpp"
#include "dropin/core/statuses.hpp"
#include "dropin/core/transfer.hpp"

namespace kernspect::dropin {

// Takes a call's arguments in order.
class DeviceCalls::Arguments {
 public:
  Arguments(std::span<const std::string> values, CallingThread& thread) : caller(thread), values_(values) {}

  template <class T = uint64_t>
  T next() {
    if (taken_ == values_.size() || values_[taken_].size() < sizeof(T))
      caller.fail(FindingKind::BadAccess,
                  "a call to CUDA's runtime has other arguments than its header declares");
    T value;
    std::memcpy(&value, values_[taken_++].data(), sizeof value);
    return value;
  }

  LaunchRequest next_shape() {
    return {to_dims(next<Size3>()), to_dims(next<Size3>()), next<uint32_t>(), {}, true};
  }

  template <class T>
  void store(Address address, const T& value) {
    require(address != 0);
    std::memcpy(caller.reach(address, sizeof value, true), &value, sizeof value);
  }

  CallingThread& caller;

 private:
  std::span<const std::string> values_;
  size_t taken_ = 0;
};

DeviceCalls::~DeviceCalls() {
  for (const auto& [address, buffer] : buffers_) gpu_.memory.space().unmap(*buffer.bytes);
}

std::vector<Command> DeviceCalls::take_commands() {
  std::ranges::move(tail_commands_, std::back_inserter(commands_));
  return std::move(commands_);
}

uint64_t DeviceCalls::call(std::string_view function, std::span<const std::string> arguments,
                           CallingThread& caller) {
  std::string_view name =
      function.substr(function.starts_with("__") ? std::strlen("__cudaCDP2") : std::strlen("cuda"));
  if (name.ends_with("_ptsz")) name.remove_suffix(std::strlen("_ptsz"));
  Arguments in(arguments, caller);
  const std::lock_guard lock(mutex_);
  try {
    if (const std::optional<uint64_t> result = answer(name, in)) return *result;
    if (queue_work(name, in) || answer_question(name, in) || manage(name, in)) return 0;
  } catch (const Refusal& refusal) {
    if (refusal.incident) reporter().report(*refusal.incident);
    last_errors_[caller.identity()] = refusal.status;
    return name.starts_with("GetParameterBuffer") ? 0 : static_cast<uint64_t>(refusal.status);
  }
  caller.fail(std::nullopt, fmt::format("calling {} from a kernel is not supported", printable(function)));
  return 0;
}

// Answers the functions that return a value of their own, and not a status for this call. Returns nothing for
// any other.
std::optional<uint64_t> DeviceCalls::answer(std::string_view name, Arguments& in) {
  if (name == "GetLastError" || name == "PeekAtLastError") {
    const auto found = last_errors_.find(in.caller.identity());
    if (found == last_errors_.end()) return 0;
    const auto status = static_cast<uint64_t>(found->second);
    if (name == "GetLastError") last_errors_.erase(found);
    return status;
  }
  if (name == "GetParameterBufferV2") {
    const FunctionPtr function = take_function(in);
    return make_buffer(function->kernel.param_bytes.value_or(0), {nullptr, function, in.next_shape()});
  }
  if (name == "GetParameterBuffer") {
    in.next();  // Every allocation is aligned more strictly than a parameter can be.
    return make_buffer(in.next(), {});
  }
  if (name == "GetErrorString" || name == "GetErrorName") {
    const auto status = in.next<Status>();
    const char* text = name == "GetErrorName" ? runtime_name_of(status) : text_of(status);
    if (gpu_.memory.space().find(reinterpret_cast<Address>(text)).empty())
      gpu_.memory.space().borrow(const_cast<char*>(text), std::strlen(text) + 1, true);
    return reinterpret_cast<Address>(text);
  }
  return std::nullopt;
}

FunctionPtr DeviceCalls::take_function(Arguments& in) const {
  FunctionPtr function = parent_.library->function_at(in.next());
  require(function != nullptr, Status::ErrorInvalidDeviceFunction);
  return function;
}

Address DeviceCalls::make_buffer(uint64_t size, ParameterBuffer buffer) {
  constexpr size_t kMostPending = size_t{1} << 20;
  require(size <= UINT16_MAX);
  require(buffers_.size() + commands_.size() + tail_commands_.size() < kMostPending,
          Status::ErrorLaunchPendingCountExceeded);
  buffer.bytes = gpu_.memory.space().allocate({.size = size});
  return buffers_.emplace(buffer.bytes->start, buffer).first->first;
}

DeviceCalls::ParameterBuffer DeviceCalls::take_buffer(Address address) {
  const auto found = buffers_.extract(address);
  require(!found.empty());
  gpu_.memory.space().unmap(*found.mapped().bytes);
  return found.mapped();
}

void DeviceCalls::queue(Command command, uint64_t stream) {
  if (stream == kTailStream) {
    tail_commands_.push_back(std::move(command));
  } else {
    commands_.push_back(std::move(command));
  }
}

void DeviceCalls::launch(const ParameterBuffer& buffer, uint64_t stream) {
  require(buffer.function != nullptr);
  const uint64_t size = std::min<uint64_t>(buffer.function->kernel.param_bytes.value_or(0),
                                           buffer.bytes ? buffer.bytes->size : 0);
  const uint8_t* bytes = buffer.bytes ? buffer.bytes->host : nullptr;
  std::vector<uint8_t> packed(bytes, bytes + size);
  const LaunchShape shape = check_launch_of(*buffer.function, packed, buffer.request, gpu_.limits,
                                            Status::ErrorInvalidConfiguration);
  queue(LaunchCommand{buffer.function, parent_.library, parent_.instance, shape, {std::move(packed)}},
        stream);
}

bool DeviceCalls::queue_work(std::string_view name, Arguments& in) {
  const auto queue_copy = [&](const CopyCommand& copy) {
    in.next<CopyKind>();
    queue(check_copy(gpu_.memory, copy, CopyKind::DeviceToDevice), in.next());
  };
  if (name == "LaunchDeviceV2") {
    const ParameterBuffer buffer = take_buffer(in.next());
    launch(buffer, in.next());
  } else if (name == "LaunchDevice") {
    const FunctionPtr function = take_function(in);
    const Address address = in.next();
    const ParameterBuffer buffer{address != 0 ? take_buffer(address).bytes : nullptr, function,
                                 in.next_shape()};
    launch(buffer, in.next());
  } else if (name == "MemcpyAsync") {
    queue_copy({{in.next()}, {in.next()}, {in.next(), 1, 1}});
  } else if (name == "Memcpy2DAsync") {
    queue_copy({{in.next(), in.next()}, {in.next(), in.next()}, {in.next(), in.next(), 1}});
  } else if (name == "MemsetAsync" || name == "Memset2DAsync") {
    const bool is_flat = name == "MemsetAsync";
    const Box to{in.next(), is_flat ? 0 : in.next()};
    const auto value = in.next<uint32_t>();
    const SetCommand set{to, {in.next(), is_flat ? 1 : in.next(), 1}, value};
    queue(check_set(gpu_.memory, set), in.next());
  } else {
    return false;
  }
  return true;
}

bool DeviceCalls::answer_question(std::string_view name, Arguments& in) {
  if (name == "GetDevice" || name == "GetDeviceCount") {
    in.store(in.next(), name == "GetDevice" ? 0 : 1);
  } else if (name == "DeviceGetAttribute") {
    const Address result = in.next();
    in.store(result, device_attribute(in.next<int>(), gpu_.limits));
  } else if (name == "FuncGetAttributes") {
    const Address result = in.next();
    in.store(result, attributes_of(*take_function(in), gpu_.limits));
  } else if (name.starts_with("OccupancyMaxActiveBlocksPerMultiprocessor")) {
    const Address result = in.next();
    const FunctionPtr function = take_function(in);
    const int threads = in.next<int>();
    in.store(result, blocks_per_multiprocessor(*function, threads, in.next(), gpu_.limits));
  } else {
    return false;
  }
  return true;
}

bool DeviceCalls::manage(std::string_view name, Arguments& in) {
  if (name == "Malloc") {
    const Address result = in.next();
    const Address block = gpu_.memory.space().allocate_on_heap(in.next());
    require(block != 0, Status::ErrorMemoryAllocation);
    in.store(result, block);
  } else if (name == "Free") {
    const Address block = in.next();
    if (block != 0 && !gpu_.memory.space().release(block, true))
      in.caller.fail(
          FindingKind::BadAccess,
          fmt::format("free of {:#x}, which has been freed already or was not allocated by a kernel", block));
  } else if (name == "StreamCreateWithFlags" || name == "EventCreateWithFlags") {
    in.store(in.next(), ++last_handle_);
  } else if (name == "GraphSetConditional") {
    const std::shared_ptr<Condition> condition = gpu_.conditions.find(in.next());
    if (!condition)
      in.caller.fail(FindingKind::BadAccess, "cudaGraphSetConditional was given no condition of any graph");
    condition->value = in.next<uint32_t>();
  } else {
    // All work runs in the order in which it was asked for, so these have nothing to add.
    return name == "StreamDestroy" || name == "EventDestroy" || name == "StreamWaitEvent" ||
           name.starts_with("EventRecord");
  }
  return true;
}

}  // namespace kernspect::dropin
