// A catalog is the flat list of all the images in what the user opened, however deeply they are nested:
//
//   package.whl            a zip, which holds
//     libops.so            an ELF file, whose section .nv_fatbin holds
//       fatbin 0           sm_80 cubin, sm_90 cubin, sm_90 PTX
//
// Each container has a reader, which passes what it holds to read_any() in detect.hpp. The innermost one adds
// an image to the CatalogBuilder, and an Origin tells it which file, member and section it is in. Images that
// are builds of the same code share a `fatbin` number, even where the container is no fatbin of NVIDIA's.
#pragma once

#include <algorithm>
#include <map>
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
  Packed,  // a tar file, or anything that gzip, xz and their like have compressed
};

std::string_view to_string(FileFormat format);

// How a zip stores one of its files.
struct Zipped {
  uint64_t size = 0;
  bool is_deflated = false;
};

struct CatalogFile {
  std::string name;  // This is its path within a package, or else the catalog's own name.
  Blob content;
  bool is_in_package = false;
  std::optional<Zipped> zipped = {};
  std::string cuda_runtime = {};  // It is "libcudart.so.13" for a host file that is linked with that.
  uint64_t header_bytes = 0;      // of its fatbins and bundles
  Diagnostics problems = {};      // Each names a part of the file that could not be read.
};

struct Catalog {
  std::string name;
  FileFormat format = FileFormat::Ptx;
  uint64_t size = 0;  // of the file that was opened, or 0 for a folder
  std::vector<Image> images;
  uint32_t fatbin_count = 0;
  std::vector<CatalogFile> files;  // only those that have GPU code, or may have it where we could not read

  // The files of a package that may be sidecars of those above, by their paths.
  std::map<std::string, Blob> companions;

  bool is_package() const { return std::ranges::any_of(files, &CatalogFile::is_in_package); }
};

// Returns the alternative builds of one piece of code, which lie together in the catalog.
std::span<const Image> images_of_fatbin(const Catalog& catalog, uint32_t fatbin);

// A file that is being read. It enters the catalog with its first image or problem.
struct OpenFile {
  CatalogFile facts;
  std::optional<uint32_t> index = {};
};

// Where a reader is, for the images that it finds there.
struct Origin {
  OpenFile* file = nullptr;
  std::string member = {};  // of an archive that is this file
  std::string section = {};
  bool is_relocatable = false;
  uint32_t depth = 0;
};

// Returns the origin for what a container holds. Throws LimitExceeded if that is nested too deeply.
Origin one_level_down(Origin origin, const Place& container);

// Collects images while the readers walk a file.
class CatalogBuilder {
 public:
  explicit CatalogBuilder(std::string name) : catalog_{.name = std::move(name)} {}

  // Images added from now on are alternative builds of one piece of code.
  void begin_fatbin() { starts_fatbin_ = true; }

  // Adds an image, and returns it for the caller to complete. The reference is valid until the next call.
  Image& add_image(ImageKind kind, const ByteReader& payload, const Origin& origin);

  // Records a damaged part, so that the reader can go on and the part does not hide the others. It counts
  // towards the limit on images. Past a limit this throws, which ends the walk.
  void add_error(const Error& error, const Origin& origin);

  // Records GPU code that is sound, but that we cannot read.
  void add_unread(const Place& place, std::string message, const Origin& origin);

  void add_header_bytes(uint64_t bytes, const Origin& origin);

  // Counts bytes that a reader has to decompress. Throws LimitExceeded once they are too many.
  void count_unpacked(uint64_t bytes, const Place& place);

  Catalog& catalog() { return catalog_; }

  // Throws LimitExceeded if the images decompress to too much.
  Catalog finish();

 private:
  uint32_t enter(OpenFile& file);
  void add_problem(Diagnostic diagnostic, const Origin& origin);
  void require_room();

  Catalog catalog_;
  bool starts_fatbin_ = true;
  uint64_t entry_count_ = 0;
  uint64_t unpacked_bytes_ = 0;
};

}  // namespace kernspect
