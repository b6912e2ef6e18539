// One launch from the command line: the values that it is given, and the results that it shows, saves or
// compares.
#pragma once

#include "cli/common.hpp"
#include "cli/results.hpp"
#include "runtime/timing.hpp"

namespace kernspect::cli {

class Launcher {
 public:
  // Checks the launch, and everything else that could make its results useless afterwards. It prints its
  // warnings, and adds them to `warnings`.
  Launcher(const Options& options, const KernelSlot& kernel, Diagnostics& warnings);

  // Runs the launch, which stops if `interrupt` is set. Its warnings are printed, and added to `warnings`.
  void run(const std::atomic<bool>& interrupt, Diagnostics& warnings);

  // Saves or summarises the buffers, and adds the outcome to `document`.
  void report(Json& document) const;

  // Compares the results with what is expected, adds that to `document`, and gives an error for each
  // mismatch.
  Diagnostics compare(Json& document) const;

  // Returns what the checks have found, if any were asked for.
  const std::optional<Execution>& execution() const { return execution_; }

 private:
  // One --save or --expect.
  struct Request {
    std::string option;  // as it was typed, for messages
    std::string path;
    ResultName name;
    std::optional<HostArray> expected = {};
    size_t result = 0;
  };

  const Kernel& kernel() const { return launch_.kernel().kernel; }
  std::vector<VariableValue> read_settings(const KernelSlot& kernel, Diagnostics& warnings);
  std::vector<Request> read_requests(const KernelSlot& kernel) const;
  void report_engine(Json& document) const;
  Json report_result(size_t position) const;

  // These are made in this order, since no variable can be looked up once the launch holds its gate.
  const Options& options_;
  size_t earlier_warnings_;
  Values values_;
  std::vector<Argument> arguments_;
  std::vector<VariableValue> settings_;
  std::vector<Request> requests_;
  CheckedLaunch launch_;
  std::vector<Result> results_;

  std::map<uint64_t, BufferUse> uses_;
  std::string printed_;
  Timing timing_;
  std::optional<Execution> execution_;
};

}  // namespace kernspect::cli
