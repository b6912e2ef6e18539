#pragma once

#include <map>
#include <mutex>

#include "formats/catalog.hpp"

namespace kernspect {

struct Statistics {
  std::map<FileFormat, uint64_t> files;
  uint64_t kernels = 0;
  uint64_t valid_kernels = 0;  // those that were not validated count as neither
  uint64_t invalid_kernels = 0;
  double load_ms = 0;
  double validation_ms = 0;  // summed over threads

  uint64_t file_count() const;
  double mean_load_ms() const;        // per file
  double mean_validation_ms() const;  // per validated kernel
};

// Safe to share between threads.
class StatisticsCounter {
 public:
  void add(const Statistics& more);
  Statistics total() const;

 private:
  mutable std::mutex mutex_;
  Statistics total_;
};

}  // namespace kernspect
