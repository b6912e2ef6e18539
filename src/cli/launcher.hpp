// One launch from the command line: its buffers, its timing and its results.
#pragma once

#include <list>

#include "cli/common.hpp"
#include "cli/values.hpp"
#include "runtime/loaded_kernel.hpp"

namespace kernspect::cli {

class Launcher {
 public:
  // Checks the launch, and everything else that could make its results useless afterwards.
  Launcher(const Options& options, const LoadedKernel& loaded);

  // `interrupt` stops it.
  void run(const std::atomic<bool>& interrupt);

  // Saves or summarises the buffers, and adds the outcome to `document`.
  void report(Json& document) const;

 private:
  struct Buffer {
    const Parameter* parameter;
    HostArray initial;  // with no data if it starts as zeros
    DeviceBuffer memory;
    std::vector<std::string> save_paths = {};
  };

  void allocate();
  void plan_save(const std::string& text);
  void restore_buffers(bool is_first);
  HostArray read_back(const Buffer& buffer) const;
  void report_engine(Json& document) const;
  Json report_buffer(const Buffer& buffer) const;

  const Options& options_;
  const LoadedKernel& loaded_;
  std::vector<Value> values_;
  LaunchPlan plan_;
  std::list<Buffer> buffers_;
  std::map<uint64_t, BufferUse> uses_;
  std::string printed_;
  JitActivity jit_;
  double time_ms_ = 0;
};

}  // namespace kernspect::cli
