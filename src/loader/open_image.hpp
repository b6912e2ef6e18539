// A program loads the kernels of a module one at a time, and each load has a question for the same image.
// Decompressing and scanning it for each would take quadratic time, so a binary keeps the images that it
// was last asked about.
#pragma once

#include <list>
#include <mutex>

#include "formats/source_types.hpp"
#include "model/kernel.hpp"
#include "ptx/module.hpp"

namespace kernspect {

// An image after the work that all of its kernels share, which is decompressing and scanning it.
struct OpenImage {
  Blob content;

  // These two are set only for PTX.
  std::shared_ptr<const ptx::Module> module = {};
  Diagnostics declaration_problems = {};

  // This is filled only for a cubin in KeptImages.
  std::map<std::string, Kernel> kernels = {};

  std::shared_ptr<const SourceTypes> types = {};  // null without debug information
};

// Throws if the image cannot be decompressed. The result may refer to the file's bytes.
OpenImage open_image(const Image& image, const std::string& file);

// Safe to share between threads.
class KeptImages {
 public:
  // Returns the opened image, which has its own copy of the bytes, and so may outlive the file.
  std::shared_ptr<const OpenImage> get(const Image& image, const std::string& file);

 private:
  std::mutex mutex_;
  std::list<std::pair<uint32_t, std::shared_ptr<const OpenImage>>> recent_;  // the latest first
  uint64_t bytes_ = 0;
};

}  // namespace kernspect
