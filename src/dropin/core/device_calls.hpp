// Answers the calls that the threads of one launch make to CUDA's runtime. cuda_device_runtime_api.h declares
// them, mostly with the prefix __cudaCDP2 in place of cuda.
#pragma once

#include <cstring>

#include "dropin/core/gpu.hpp"
#include "runtime/launch_check.hpp"

namespace kernspect::dropin {

class DeviceCalls : public DeviceRuntime {
 public:
  DeviceCalls(SimulatedGpu& gpu, const LaunchCommand& parent) : gpu_(gpu), parent_(parent) {}
  DeviceCalls(const DeviceCalls&) = delete;
  DeviceCalls& operator=(const DeviceCalls&) = delete;
  ~DeviceCalls() override;

  uint64_t call(std::string_view function, std::span<const std::string> arguments,
                CallingThread& caller) override;

  // Returns the launches, copies and sets that were asked for, in the order in which they are to run.
  std::vector<Command> take_commands();

 private:
  class Arguments;

  // A buffer that a thread is filling with the arguments of a launch.
  struct ParameterBuffer {
    exec::AllocationPtr bytes;
    FunctionPtr function = {};
    LaunchRequest request = {};
  };

  std::optional<uint64_t> answer(std::string_view name, Arguments& in);
  bool queue_work(std::string_view name, Arguments& in);
  bool answer_question(std::string_view name, Arguments& in);
  bool manage(std::string_view name, Arguments& in);
  FunctionPtr take_function(Arguments& in) const;
  Address make_buffer(uint64_t size, ParameterBuffer buffer);
  ParameterBuffer take_buffer(Address address);
  void launch(const ParameterBuffer& buffer, uint64_t stream);
  void queue(Command command, uint64_t stream);

  SimulatedGpu& gpu_;
  const LaunchCommand& parent_;

  std::mutex mutex_;
  std::map<Address, ParameterBuffer> buffers_;
  std::map<std::pair<uint64_t, uint32_t>, Status> last_errors_;
  std::vector<Command> commands_;
  std::vector<Command> tail_commands_;
  uint64_t last_handle_ = 1 << 8;
};

}  // namespace kernspect::dropin
