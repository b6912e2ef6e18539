// Runs PTX on the executor alone, with no loader, launch check or device above it.
#pragma once

#include <gmock/gmock.h>

#include <cstring>

#include "exec/grid/grid.hpp"
#include "ptx/scan.hpp"

namespace kernspect::exec {

// The host's memory, on loan for one launch.
struct Loan {
  void* memory = nullptr;
  uint64_t size = 0;
  bool is_read_only = false;

  template <class T>
  static Loan of(std::span<T> values, bool is_read_only = false) {
    return {values.data(), values.size_bytes(), is_read_only};
  }
};

// Each test runs in both tiers, on one worker and on several.
class ExecTest : public testing::TestWithParam<std::tuple<Engine, unsigned>> {
 protected:
  // Runs a kernel with the 64-bit parameters a, b and c, which are in %a, %b and %c. %t is the thread's
  // index, and %i the block's. The loans are the first arguments, and `words` follow. The result is "ok" or
  // the fault.
  std::string run(const std::string& body, const std::vector<Loan>& loans,
                  const std::vector<uint64_t>& words = {}) {
    const ptx::Module module = ptx::scan_module(Blob::from_string(text_of(body)), "k.ptx");
    Kernel kernel{.name = "k"};
    for (uint32_t i = 0; i < kParameters; ++i)
      kernel.parameters.push_back(
          {.index = i, .size = 8, .offset = 8 * i, .name = {std::string(1, "abc"[i]), Source::Ptx}});
    std::vector<uint64_t> values;
    PackedArguments arguments;
    for (const Loan& loan : loans) {
      memory->borrow(loan.memory, loan.size, loan.is_read_only);
      arguments.buffers.push_back({static_cast<uint32_t>(8 * values.size()), loan.size, loan.is_read_only});
      values.push_back(reinterpret_cast<uintptr_t>(loan.memory));
    }
    values.insert(values.end(), words.begin(), words.end());
    values.resize(kParameters);
    arguments.bytes.resize(8 * kParameters);
    std::memcpy(arguments.bytes.data(), values.data(), arguments.bytes.size());

    std::string outcome = launch(module, kernel, arguments);
    for (const Loan& loan : loans)
      memory->end_loan(reinterpret_cast<uintptr_t>(loan.memory), loan.size, loan.is_read_only);
    return outcome;
  }

  std::shared_ptr<AddressSpace> memory = std::make_shared<AddressSpace>();
  std::string functions;  // that the kernel may call
  LaunchShape shape;
  uint64_t most_resident = 64;
  bool is_alone = true;
  std::vector<std::string> warnings;

 private:
  static constexpr uint32_t kParameters = 3;

  std::string text_of(const std::string& body) const {
    return fmt::format(R"(.version 8.0 .target sm_80 .address_size 64 {}
.entry k(.param .u64 a, .param .u64 b, .param .u64 c) {{
  .reg .b64 %a, %b, %c, %p, %q; .reg .b32 %t, %i, %r, %s, %u; .reg .pred %if;
  ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %c, [c]; mov.u32 %t, %tid.x; mov.u32 %i, %ctaid.x;
{}
}})",
                       functions, body);
  }

  std::string launch(const ptx::Module& module, const Kernel& kernel, const PackedArguments& arguments) {
    const auto [engine, threads] = GetParam();
    // No test should come near this. It only keeps one that fails from hanging.
    constexpr double kTimeoutSeconds = 120;
    const LaunchControl control{
        .threads = threads,
        .timeout_seconds = kTimeoutSeconds,
        .engine = engine,
        .warn = [this](const Diagnostic& warning) { warnings.push_back(warning.message); },
        .is_alone = is_alone};
    Variables variables(module, memory, nullptr);
    Executable executable(module, module.find("k")->index, kernel, variables, {});
    Launch launch{module,  module.name, executable.program(), kernel, shape, arguments,
                  control, *memory,     most_resident};
    try {
      run_grid(launch, executable);
    } catch (const KernelError& error) {
      const Finding& finding = error.finding();
      return fmt::format("{}: {}", finding.kind ? to_string(*finding.kind) : "stopped", finding.message);
    }
    return "ok";
  }
};

inline auto tiers_and_workers() {
  std::vector<Engine> engines = {Engine::Interpreter};
#ifdef KERNSPECT_HAS_JIT
  engines.push_back(Engine::Jit);
#endif
  return testing::Combine(testing::ValuesIn(engines), testing::Values(1U, 3U));
}

}  // namespace kernspect::exec
