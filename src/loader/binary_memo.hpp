// What a Binary works out once, and then keeps for its later questions.
#pragma once

#include "loader/binary.hpp"
#include "loader/open_image.hpp"

namespace kernspect {

// A value that is made on first use. Safe to share between threads, and `make` may throw.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  std::mutex mutex_;
  std::optional<T> value_;
};

struct Binary::Memo {
  KeptImages images;
  Lazy<KernelIndex> index;
  Lazy<KernelIndex> unfiltered_index;
  Lazy<Diagnostics> unmatched_entries;  // of the sidecars
};

}  // namespace kernspect
