// The images of one file, as the container readers find them.
#pragma once

#include <string>
#include <vector>

#include "base/byte_reader.hpp"
#include "model/image.hpp"

namespace kernspect {

enum class FileFormat : uint8_t {
  Ptx,
  Cubin,
  Fatbin,
  Object,
  SharedLibrary,
  Executable,
  Archive,
  PtxVmFatbin,
  PtxVmCubin,
  Zip,
  Folder,
  Amdgpu,
  Bundle,
  RiscvElf,
  Vxbin,
};

std::string_view to_string(FileFormat format);

struct CatalogFile {
  std::string name;
  uint64_t size = 0;
};

struct Catalog {
  std::string name;
  FileFormat format = FileFormat::Ptx;
  std::vector<Image> images;
  uint32_t fatbin_count = 0;
  uint64_t fatbin_header_bytes = 0;
  std::vector<CatalogFile> files;  // the file itself, or those of a zip or folder that have GPU code
  Diagnostics errors;              // parts of the file that could not be read
};

// The builds of one piece of code, which lie together.
std::span<const Image> images_of_fatbin(const Catalog& catalog, uint32_t fatbin);

// Throws LimitExceeded if it has too many images, or they decompress to too much.
void require_within_limits(const Catalog& catalog);

// Where in the file a reader is, for the images that it finds there.
struct Origin {
  std::string member = {};
  std::string section = {};
  bool is_relocatable = false;
  uint32_t depth = 0;
};

// Collects images while the readers walk a file.
class CatalogBuilder {
 public:
  CatalogBuilder(Blob file, std::string name);

  ByteReader reader() const { return {file_.bytes(), catalog_.name}; }

  // Images added from now on are alternative builds of one piece of code.
  void begin_fatbin() { starts_fatbin_ = true; }

  // The result is valid until the next call.
  Image& add_image(ImageKind kind, const ByteReader& payload, const Origin& origin);

  // One damaged part must not hide the others, so readers record the damage and go on. It counts as an
  // image, and past their limit this throws too, which ends the walk.
  void add_error(const Error& error, const Origin& origin);

  Catalog& catalog() { return catalog_; }

  uint64_t unpacked_bytes = 0;  // that the readers have had to decompress so far

 private:
  Blob file_;
  Catalog catalog_;
  bool starts_fatbin_ = true;
};

}  // namespace kernspect
