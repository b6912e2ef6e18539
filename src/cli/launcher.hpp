// One launch from the command line: the values that it is given, and the results that it shows or saves.
#pragma once

#include "cli/common.hpp"
#include "cli/values.hpp"
#include "runtime/timing.hpp"

namespace kernspect::cli {

class Launcher {
 public:
  // Checks the launch, and everything else that could make its results useless afterwards. It prints its
  // warnings, and adds them to `warnings`.
  Launcher(const Options& options, const KernelSlot& kernel, Diagnostics& warnings);

  // `interrupt` stops it. Its warnings are printed and added likewise.
  void run(const std::atomic<bool>& interrupt, Diagnostics& warnings);

  // Saves or summarises the buffers, and adds the outcome to `document`.
  void report(Json& document) const;

  // What the checks have found, if any were asked for.
  const std::optional<Execution>& execution() const { return execution_; }

 private:
  const Kernel& kernel() const { return launch_.kernel().kernel; }
  void plan_save(const std::string& text);
  HostArray read_back(const Parameter& parameter) const;
  void report_engine(Json& document) const;
  Json report_buffer(const Parameter& parameter) const;

  const Options& options_;
  std::vector<Value> values_;
  CheckedLaunch launch_;
  std::map<uint32_t, std::vector<std::string>> saves_;  // by parameter
  std::map<uint64_t, BufferUse> uses_;
  std::string printed_;
  Timing timing_;
  std::optional<Execution> execution_;
};

}  // namespace kernspect::cli
