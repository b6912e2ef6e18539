#include "loader/statistics.hpp"

namespace kernspect {
namespace {

double mean(double sum, uint64_t count) {
  return count == 0 ? 0 : sum / static_cast<double>(count);
}

}  // namespace

uint64_t Statistics::file_count() const {
  uint64_t count = 0;
  for (const auto& [format, each] : files) count += each;
  return count;
}

double Statistics::mean_load_ms() const {
  return mean(load_ms, file_count());
}

double Statistics::mean_validation_ms() const {
  return mean(validation_ms, valid_kernels + invalid_kernels);
}

void StatisticsCounter::add(const Statistics& more) {
  const std::lock_guard lock(mutex_);
  for (const auto& [format, count] : more.files) total_.files[format] += count;
  total_.kernels += more.kernels;
  total_.valid_kernels += more.valid_kernels;
  total_.invalid_kernels += more.invalid_kernels;
  total_.load_ms += more.load_ms;
  total_.validation_ms += more.validation_ms;
}

Statistics StatisticsCounter::total() const {
  const std::lock_guard lock(mutex_);
  return total_;
}

}  // namespace kernspect
