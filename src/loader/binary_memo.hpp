// What a Binary works out once, and then keeps for its later questions.
#pragma once

#include <deque>

#include "loader/binary.hpp"
#include "loader/open_image.hpp"

namespace kernspect {

// A value that is made on first use. Safe to share between threads, and `make` may throw.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

struct Binary::Memo {
  KeptImages images;
  Lazy<KernelIndex> index;

  Lazy<std::deque<Lazy<std::string>>> digests;  // by image

  struct OfFile {
    std::vector<uint32_t> images;
    Lazy<KernelIndex> unfiltered_index;
    Lazy<Diagnostics> unmatched_entries;  // of its sidecars
  };
  Lazy<std::deque<OfFile>> files;

  const OfFile& of_file(const Catalog& catalog, uint32_t file) {
    return files.get([&catalog] {
      std::deque<OfFile> all(catalog.files.size());
      for (const Image& image : catalog.images) all[image.file].images.push_back(image.index);
      return all;
    })[file];
  }
};

}  // namespace kernspect
