// An image is one module of GPU code for one target. A program's file holds many, because each source file is
// compiled for several GPUs:
//
//   libfoo.so
//     fatbin 0:  sm_80 cubin, sm_90 cubin, sm_90 PTX     three builds of one source file
//     fatbin 1:  sm_80 cubin, sm_90 cubin, sm_90 PTX     and of another
//
// An Image has only what its container's headers say, and a view of its stored bytes. So listing a file's
// images decompresses and parses none of them.
#pragma once

#include <optional>
#include <string>

#include "base/blob.hpp"
#include "model/target.hpp"

namespace kernspect {

enum class ImageKind : uint8_t { Ptx, Cubin, LtoIr, Amdgpu, Riscv, Opaque };
enum class Container : uint8_t { None, Fatbin, Bundle };
enum class Compression : uint8_t { None, Lz4, Zstd, Zlib };

std::string_view to_string(ImageKind kind);
std::string_view to_string(Compression compression);
std::optional<ImageKind> parse_image_kind(std::string_view text);

// A compressed stream that holds several images, and where one starts in what it decompresses to.
struct SharedStream {
  Blob stream;
  uint64_t offset = 0;
};

struct Image {
  uint32_t index = 0;
  uint32_t fatbin = 0;  // images with one value are alternative builds of the same code
  ImageKind kind = ImageKind::Opaque;
  std::optional<Target> target;
  std::optional<PtxVersion> ptx_version;

  Container container = Container::None;
  Blob stored;  // with a shared stream, this image's share of it, which cannot be decoded alone
  std::optional<SharedStream> shared_stream;
  Compression compression = Compression::None;
  uint64_t size = 0;      // after decompression
  uint64_t offset = 0;    // of `stored`, in the file
  uint64_t overhead = 0;  // its header and padding in a fatbin
  uint32_t file = 0;      // into Catalog::files

  std::string member;   // its path in a package or an archive
  std::string section;  // of a host file
  std::string source_name;

  uint8_t long_size = 0;  // of `long` on the system that its host file is for, or 0 if it has no host file
  bool is_whole_file = false;
  bool has_debug_info = false;
  bool is_obfuscated = false;
  bool is_relocatable = false;  // -rdc code before device linking
  bool is_linked = false;       // relocatable code whose linked form is in the same file
  bool is_superseded = false;   // a relocatable cubin that only a driver which links again would use

  // Returns true if we can find kernels in it.
  bool is_readable() const { return kind != ImageKind::LtoIr && kind != ImageKind::Opaque && !is_obfuscated; }
};

// Returns the archive member, the section and the offset in the file, as in "a.o:.nv_fatbin@0x4f0".
std::string location_of(const Image& image);

// Returns a phrase such as "sm_80 cubin".
std::string describe(const Image& image);

// Returns what messages call the image: the file's name if it is the whole file, or else "lib.so[image 3]".
std::string image_name(const Image& image, std::string_view file);

}  // namespace kernspect
