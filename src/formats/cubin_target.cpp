// The two cubin ABIs keep the target in different places:
//
//                 ABI 7 (OS/ABI 0x33)    ABI 8 (OS/ABI 0x41)
//   architecture  e_flags bits 0-7       e_flags bits 8-15
//   source PTX    e_flags bits 16-23     .note.nv.cuinfo, or in CUDA 12.9 .note.nv.cuver
//   `a` suffix    e_flags & 0x800        .nv.compat record 9, or in CUDA 12.9 e_flags & 8
//   `f` suffix    none                   only in the command line that .note.nv.tkinfo records
//   CUDA release  e_version, as 124      in the tool's version, in .note.nv.tkinfo
#include "formats/cubin_target.hpp"

#include "base/text.hpp"
#include "formats/nv_info.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

constexpr uint8_t kOsAbi7 = 0x33;
constexpr uint8_t kOsAbi8 = 0x41;

CubinTarget read_abi7_target(const ElfFile& elf) {
  constexpr uint32_t kOldestRelease = 70;  // earlier ones write ELF's own version, 1
  const uint32_t flags = elf.header().flags;
  const uint32_t release = elf.reader().slice(20, 4, "ELF version").u32("ELF version");
  const TargetSuffix suffix = (flags & 0x800) != 0 ? TargetSuffix::Exact : TargetSuffix::None;
  return {.target = {flags & 0xff, suffix},
          .source = Target{flags >> 16 & 0xff},
          .toolkit_major = release >= kOldestRelease ? std::optional(release / 10) : std::nullopt};
}

std::string_view tool_note(const ElfFile& elf) {
  const ElfSection* section = elf.find_section(".note.nv.tkinfo");
  return section != nullptr ? as_text(elf.content(*section).bytes()) : "";
}

// Returns the major release of CUDA that made a cubin. A linked one has a note from each tool, and the newest
// counts, since the driver must be that new.
std::optional<uint32_t> read_toolkit_major(std::string_view note) {
  constexpr std::string_view kMark = "tools, release ";
  std::optional<uint32_t> newest;
  for (size_t at = note.find(kMark); at != note.npos; at = note.find(kMark, at + 1)) {
    const std::string_view version = note.substr(at + kMark.size(), 4);
    if (const std::optional<uint64_t> major = parse_unsigned(version.substr(0, version.find('.'))))
      newest = std::max(newest.value_or(0), static_cast<uint32_t>(*major));
  }
  return newest;
}

std::optional<Target> read_source_note(const ElfFile& elf) {
  const ElfSection* section = elf.find_section(".note.nv.cuinfo");
  if (section == nullptr) section = elf.find_section(".note.nv.cuver");
  if (section == nullptr) return std::nullopt;
  ByteReader note = elf.content(*section);
  const uint32_t owner_size = note.u32("note owner size");
  note.skip(8 + align_up(owner_size, 4), "note header");
  note.u16("note version");
  return Target{note.u16("source PTX target")};
}

bool is_exact_target(const ElfFile& elf) {
  constexpr uint8_t kAcceleratorTarget = 0x09;
  if (const ElfSection* section = elf.find_section(".nv.compat")) {
    for (ByteReader in = elf.content(*section); !in.at_end();) {
      const NvRecord record = read_nv_record(in);
      if (record.id == kAcceleratorTarget) return record.value == 1;
    }
  }
  return (elf.header().flags & 8) != 0;
}

bool is_family_target(const ElfFile& elf, uint32_t number) {
  const std::string option = "-arch " + to_string(Target{number, TargetSuffix::Family});
  return tool_note(elf).find(option) != std::string_view::npos;
}

CubinTarget read_abi8_target(const ElfFile& elf) {
  Target target{elf.header().flags >> 8 & 0xff};
  if (is_family_target(elf, target.number)) {
    target.suffix = TargetSuffix::Family;
  } else if (is_exact_target(elf)) {
    target.suffix = TargetSuffix::Exact;
  }
  return {
      .target = target, .source = read_source_note(elf), .toolkit_major = read_toolkit_major(tool_note(elf))};
}

}  // namespace

CubinTarget read_cubin_target(const ElfFile& elf) {
  const ElfHeader& header = elf.header();
  if (header.machine != kElfMachineCuda) {
    elf.reader().fail(18, "ELF machine is {}; a cubin has {}", header.machine, kElfMachineCuda);
  }
  // Code that was compiled without the usual calling convention differs only in this version.
  const bool has_no_abi = header.abi_version == 2;
  if (header.os_abi == kOsAbi7 && (header.abi_version == 7 || has_no_abi)) return read_abi7_target(elf);
  if (header.os_abi == kOsAbi8 && (header.abi_version == 8 || has_no_abi)) return read_abi8_target(elf);
  elf.reader().fail(7, "cubin has OS/ABI {:#x} version {}; only versions 7 (0x33) and 8 (0x41) are known",
                    header.os_abi, header.abi_version);
}

}  // namespace kernspect
