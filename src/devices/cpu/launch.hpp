// What the workers of one launch share.
#pragma once

#include <chrono>

#include "devices/cpu/address_space.hpp"
#include "devices/cpu/program.hpp"
#include "runtime/device.hpp"

namespace kernspect::cpu {

// Thrown by an operation. The machine adds the kernel, the block and the line.
struct Fault {
  uint32_t lane = 0;
  std::string message;
  ErrorCode code = ErrorCode::KernelFault;
};

struct Launch {
  const ptx::Module& module;
  const Program& program;
  const Kernel& kernel;
  LaunchShape shape;
  std::vector<uint8_t> arguments;
  const LaunchControl& control;
  AddressSpace& memory;

  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::atomic<bool> is_stopping = false;
  std::mutex mutex = {};  // for printing, and for control.uses
};

// Runs every block. Throws the fault of the lowest block that had one.
void run_grid(Launch& launch);

}  // namespace kernspect::cpu
