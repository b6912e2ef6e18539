#include "dropin/core/code.hpp"

#include <elf.h>

#include <cstring>
#include <mutex>

#include "base/text.hpp"
#include "exec/compile/code_cache.hpp"
#include "formats/detect.hpp"
#include "formats/fatbin.hpp"
#include "loader/ptx_source.hpp"

namespace kernspect::dropin {
namespace {

template <class T>
T read_at(const char* bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

size_t size_of_elf(const char* bytes) {
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  size_t end = std::max(header.e_shoff + size_t{header.e_shnum} * header.e_shentsize,
                        header.e_phoff + size_t{header.e_phnum} * header.e_phentsize);
  // Only a host's object has sections after its tables. A cubin's may claim sizes that take no room.
  for (size_t i = 0; i < header.e_shnum && header.e_machine != EM_CUDA; ++i) {
    const auto section = read_at<Elf64_Shdr>(bytes, header.e_shoff + i * header.e_shentsize);
    if (section.sh_type != SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  return end;
}

// PTX may be shorter than a magic number, so this reads no further than a NUL.
bool has_magic(const void* image, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(image), magic.data(), magic.size()) == 0;
}

class KeptPtx {
 public:
  static KeptPtx& instance() {
    static KeptPtx& kept = *new KeptPtx;
    return kept;
  }

  void store(const Blob& cubin, std::string_view text) {
    const Digest key = key_of(cubin);
    jit::CodeCache().store(key, text);
    const std::lock_guard lock(mutex_);
    texts_[key] = Blob::from_string(std::string(text));
  }

  std::optional<Blob> find(const Blob& cubin) {
    const Digest key = key_of(cubin);
    const std::lock_guard lock(mutex_);
    if (const auto found = texts_.find(key); found != texts_.end()) return found->second;
    std::optional<std::string> text = jit::CodeCache().find(key);
    return text ? std::optional(Blob::from_string(std::move(*text))) : std::nullopt;
  }

 private:
  // The key leaves out any padding that a copy of the cubin may have after it.
  static Digest key_of(const Blob& cubin) {
    const uint64_t end = ElfFile(ByteReader(cubin.bytes(), "a cubin")).end();
    return combine(digest_of("the PTX behind a cubin"), digest_of(cubin.text().substr(0, end)));
  }

  std::mutex mutex_;
  std::map<Digest, Blob> texts_;
};

uint32_t oldest_among(std::span<const Image> builds, ImageKind kind) {
  uint32_t oldest = 0;
  for (const Image& image : builds) {
    if (image.kind == kind && image.target && (oldest == 0 || image.target->number < oldest))
      oldest = newer_name_of(image.target->number);
  }
  return oldest;
}

[[noreturn]] void refuse_builds(std::span<const Image> builds, const std::string& name, const Gpu& gpu) {
  std::vector<const Image*> all;
  for (const Image& image : builds) all.push_back(&image);
  const uint32_t other = oldest_among(builds, ImageKind::Ptx);
  const std::string cure =
      other != 0 ? fmt::format("run it with --gpu sm_{}, or build it with -arch=sm_{}", other, gpu.number)
                 : fmt::format(
                       "build it with -arch=sm_{0}, or add -gencode arch=compute_{0},code=compute_{0}, "
                       "or add -lineinfo, which keeps the PTX in each cubin",
                       gpu.number);
  throw Refusal{
      Status::ErrorNoKernelImageForDevice,
      Incident{{.message = fmt::format("{} has no PTX for sm_{}, only {}, and the CPU runs only PTX; {}",
                                       printable(name), gpu.number, describe_all(all), cure)},
               ErrorCode::UnsupportedArchitecture}};
}

void add_builds(std::span<const Image> builds, const std::string& name, const Gpu& gpu, Units& units) {
  if (is_device_runtime(builds, name)) return;
  const Image* source = choose_ptx_source(builds, gpu, name).image;
  if (source == nullptr) refuse_builds(builds, name, gpu);
  std::ranges::move(ptx_of(*source, name), std::back_inserter(units));
}

// Returns the fatbins that may have PTX. That of a program which was linked with -rdc holds only machine
// code, so there the fatbins from before linking are used.
std::vector<const void*> fatbins_of(const FatbinWrapper& wrapper) {
  std::vector<const void*> fatbins;
  for (const void* const* next = wrapper.before_linking;
       wrapper.version == 2 && next != nullptr && *next != nullptr; ++next)
    fatbins.push_back(*next);
  if (fatbins.empty()) fatbins.push_back(wrapper.fatbin);
  return fatbins;
}

void add_file(const Blob& content, const std::string& name, const Gpu& gpu, Units& units) {
  const Catalog catalog = read_catalog(content, name);
  for (const CatalogFile& file : catalog.files) {
    if (const Diagnostic* error = first_error(file.problems)) throw Error(*error);
  }
  if (catalog.format == FileFormat::Cubin) {
    if (const std::optional<Blob> kept = KeptPtx::instance().find(content))
      return units.push_back({*kept, name});
  }
  // The driver reads the target of bare PTX only when it compiles it, and so do we.
  if (catalog.format == FileFormat::Ptx)
    return units.push_back({ptx_of(catalog.images.front(), name).front().text, name});
  for (uint32_t fatbin = 0; fatbin < catalog.fatbin_count; ++fatbin)
    add_builds(images_of_fatbin(catalog, fatbin), name, gpu, units);
}

}  // namespace

Blob view_of_image(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  size_t size = 0;
  if (has_magic(image, kFatbinMagic)) {
    size = read_at<uint16_t>(bytes, 6) + read_at<uint64_t>(bytes, 8);
  } else {
    size = has_magic(image, kElfMagic) ? size_of_elf(bytes) : std::strlen(bytes);
  }
  return {nullptr, as_bytes({bytes, size})};
}

Units ptx_in_file(const Blob& content, const std::string& name, const Gpu& gpu) {
  Units units;
  add_file(content, name, gpu, units);
  return units;
}

Units ptx_in_image(const void* image, const std::string& name, const Gpu& gpu) {
  const uint32_t magic = FatbinWrapper::kMagic;
  if (!has_magic(image, {reinterpret_cast<const char*>(&magic), sizeof magic}))
    return ptx_in_file(view_of_image(image), name, gpu);
  Units units;
  for (const void* fatbin : fatbins_of(*static_cast<const FatbinWrapper*>(image)))
    add_file(view_of_image(fatbin), name, gpu, units);
  return units;
}

uint32_t architecture_needed_by(const FatbinWrapper& wrapper) {
  uint32_t needed = 0;
  try {
    for (const void* fatbin : fatbins_of(wrapper)) {
      const Catalog catalog = read_catalog(view_of_image(fatbin), "");
      if (is_device_runtime(catalog.images, "")) continue;
      const uint32_t of_ptx = oldest_among(catalog.images, ImageKind::Ptx);
      needed = std::max(needed, of_ptx != 0 ? of_ptx : oldest_among(catalog.images, ImageKind::Cubin));
    }
  } catch (const Error&) {
    return 0;  // The user hears of a damaged fatbin when one of its kernels is needed.
  }
  return needed;
}

void keep_ptx(const Blob& cubin, std::string_view text) {
  KeptPtx::instance().store(cubin, text);
}

}  // namespace kernspect::dropin
