#include "hip/runtime/module_file.hpp"

#include <elf.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "formats/riscv_elf.hpp"
#include "hip/runtime/readable.hpp"
#include "hip/runtime/status.hpp"
#include "sidecar/described_kernels.hpp"

namespace kernspect::hip {
namespace {

constexpr std::string_view kHowToBuild = "build it with kernspect-hipcc --device-only";

// Enough for the header of an ELF file, and for that of a vxbin with its metadata.
constexpr uint64_t kHeaderBytes = 64;

// Where a vxbin with metadata has its own size.
constexpr uint64_t kVxbinSizeOffset = 48;

[[noreturn]] void refuse_foreign(std::string_view what) {
  fail(hipErrorNoBinaryForGpu, "it is {}, and not a module for Vortex; {}", what, kHowToBuild);
}

// Says what the file is if its first bytes show that it is for another machine.
void refuse_foreign_start(const ByteReader& in) {
  if (in.starts_with("__CLANG_OFFLOAD_BUNDLE__") || in.starts_with("CCOB"))
    refuse_foreign("code for AMD's GPUs");
  if (in.starts_with("\x50\xed\x55\xba")) refuse_foreign("code for NVIDIA's GPUs");
  if (!in.starts_with(kElfMagic)) return;
  const uint16_t machine = read_elf_header(in).machine;
  if (machine == EM_AMDGPU) refuse_foreign("code for AMD's GPUs");
  if (machine == EM_CUDA) refuse_foreign("code for NVIDIA's GPUs");
  if (machine != EM_RISCV) refuse_foreign("a program or an object for a host");
}

std::string vxbin_of(const ElfFile& elf) {
  const ElfSection* section = elf.find_section(kMetadataSection);
  if (section == nullptr || elf.read_symbols().empty())
    fail(hipErrorInvalidImage, "kernspect-hipcc did not link it, or it has been stripped; {}", kHowToBuild);
  const Sidecar sidecar = parse_sidecar(Blob(nullptr, elf.content(*section).bytes()), "");
  return write_described_vxbin(elf, read_described_kernels(sidecar, Source::Compiler));
}

std::unique_ptr<DeviceImage> read_module(Bytes bytes) {
  const ByteReader in(bytes, "");
  refuse_foreign_start(in);
  if (in.starts_with(kElfMagic)) return std::make_unique<DeviceImage>(as_bytes(vxbin_of(ElfFile(in))));
  if (is_marked_vxbin(in)) return std::make_unique<DeviceImage>(bytes);
  if (has_vxbin_header(bytes))
    fail(hipErrorInvalidImage,
         "this vxbin does not describe its kernels; make it with `kernspect vxbin --metadata`");
  fail(hipErrorInvalidImage, "it is neither an ELF file nor a vxbin; {}", kHowToBuild);
}

Bytes readable_bytes(const void* start, uint64_t size) {
  if (!is_readable(start, size))
    fail(hipErrorInvalidImage, "it needs {}, but the host's memory at {} ends sooner", count_of(size, "byte"),
         start);
  return {static_cast<const uint8_t*>(start), size};
}

// The caller gives no size, so the header must. A linker puts the table of sections at the end of the file.
Bytes whole_module_at(const void* start) {
  const ByteReader in(readable_bytes(start, kHeaderBytes), "");
  refuse_foreign_start(in);
  if (in.starts_with(kElfMagic)) {
    const ElfHeader header = read_elf_header(in);
    return readable_bytes(start,
                          header.section_table + uint64_t{header.section_count} * header.section_entry_size);
  }
  if (!is_marked_vxbin(in)) return in.bytes();
  return readable_bytes(start, in.tail(kVxbinSizeOffset, "the vxbin").u64("vxbin size"));
}

// Puts the module's name in front of whatever goes wrong.
ModuleFile read_as(const std::string& name, const std::function<std::unique_ptr<DeviceImage>()>& read) {
  try {
    std::unique_ptr<DeviceImage> image = read();
    HostView view = read_host_view(image->vxbin);
    return {std::move(image), std::move(view)};
  } catch (const Failure& failure) {
    fail(failure.code, "{}: {}", name, failure.message);
  } catch (const Error& error) {
    const Diagnostic& problem = error.diagnostic();
    if (error.code() == ErrorCode::FileNotFound || error.code() == ErrorCode::FileUnreadable)
      fail(hipErrorFileNotFound, "{}: {}", name, problem.message);
    const std::string place =
        problem.place.offset ? fmt::format(" at byte {:#x}", *problem.place.offset) : "";
    fail(hipErrorInvalidImage, "{} is damaged{}: {}", name, place, problem.message);
  }
}

}  // namespace

// A path of "-" would otherwise mean standard input.
ModuleFile read_module_file(const std::string& path) {
  return read_as(fmt::format("'{}'", path),
                 [&] { return read_module(read_file(path == "-" ? "./-" : path).bytes()); });
}

ModuleFile read_module_in_memory(const void* start) {
  return read_as("the module", [start] { return read_module(whole_module_at(start)); });
}

}  // namespace kernspect::hip
