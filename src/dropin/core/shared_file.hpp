// Memory that can be mapped twice, or by another process: a file that has no name and lives in memory.
#pragma once

#include "base/descriptor.hpp"
#include "dropin/core/refusal.hpp"

namespace kernspect::dropin {

class SharedFile {
 public:
  using Ptr = std::shared_ptr<const SharedFile>;

  // Takes over the descriptor, and refuses if it is none.
  explicit SharedFile(int descriptor);

  static Ptr create(uint64_t size);

  // Refuses if the process that made the handle has closed the file, or has ended.
  static Ptr open(const ShareableHandle& handle);

  int descriptor() const { return file_.get(); }
  uint64_t size() const { return size_; }

  // Returns a handle for other processes, which is valid for as long as this object lives. `size` is that of
  // what the file holds, which may be less than the file's own.
  ShareableHandle handle(uint64_t size) const;

 private:
  Descriptor file_;
  uint64_t size_ = 0;
  uint64_t inode_ = 0;
};

// Maps all of the file, which the result keeps open.
std::shared_ptr<uint8_t> map_shared(const SharedFile::Ptr& file);

}  // namespace kernspect::dropin
