#include "dropin/core/shared_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace kernspect::dropin {
namespace {

constexpr uint64_t kHandleMagic = 0x6b65726e'73706563;

}  // namespace

SharedFile::SharedFile(int descriptor) : file_(descriptor) {
  struct stat status{};
  require(descriptor >= 0 && ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode));
  size_ = static_cast<uint64_t>(status.st_size);
  inode_ = status.st_ino;
}

SharedFile::Ptr SharedFile::create(uint64_t size) {
  const Descriptor file(::memfd_create("kernspect-memory", MFD_CLOEXEC));
  require(file.get() >= 0 && ::ftruncate(file.get(), static_cast<off_t>(size)) == 0,
          Status::ErrorMemoryAllocation);
  return std::make_shared<const SharedFile>(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
}

SharedFile::Ptr SharedFile::open(const ShareableHandle& handle) {
  require(handle.magic == kHandleMagic);
  const std::string path = fmt::format("/proc/{}/fd/{}", handle.process, handle.descriptor);
  auto file = std::make_shared<const SharedFile>(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY));
  // The descriptor may have been used again for some other file.
  require(file->inode_ == handle.inode && handle.size <= file->size_);
  return file;
}

ShareableHandle SharedFile::handle(uint64_t size) const {
  return {kHandleMagic, static_cast<uint64_t>(::getpid()), static_cast<uint64_t>(file_.get()), inode_, size};
}

std::shared_ptr<uint8_t> map_shared(const SharedFile::Ptr& file) {
  void* bytes = ::mmap(nullptr, file->size(), PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor(), 0);
  require(bytes != MAP_FAILED, Status::ErrorMemoryAllocation);
  return {static_cast<uint8_t*>(bytes), [file](uint8_t* mapped) { ::munmap(mapped, file->size()); }};
}

}  // namespace kernspect::dropin
