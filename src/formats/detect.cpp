// Tells formats apart, and walks the containers that can hold any of the others.
#include "formats/detect.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/amdgpu.hpp"
#include "formats/archive.hpp"
#include "formats/cubin_target.hpp"
#include "formats/fatbin.hpp"
#include "formats/host_file.hpp"
#include "formats/loose_code.hpp"
#include "formats/offload_binary.hpp"
#include "formats/offload_bundle.hpp"
#include "formats/package.hpp"
#include "formats/ptx_vm.hpp"
#include "formats/riscv_elf.hpp"
#include "formats/vxbin.hpp"
#include "ptx/scan.hpp"

namespace kernspect {
namespace {

constexpr std::string_view kBitcodeMagic = "BC\xc0\xde";
constexpr std::string_view kLtoIrMagic = "\xed\x43\x4e\x7f";
constexpr std::string_view kThinArchiveMagic = "!<thin>\n";
constexpr std::string_view kMachOMagic = "\xcf\xfa\xed\xfe";

Blob decoded_text(const ByteReader& in) {
  return peek_text(Blob(nullptr, in.bytes()));
}

void add_elf_image(ImageKind kind, const std::optional<Target>& target, const ElfFile& elf,
                   const Origin& origin, CatalogBuilder& out) {
  Image& image = out.add_image(kind, elf.reader(), origin);
  image.target = target;
  image.is_relocatable = elf.header().type == ET_REL;
  image.has_debug_info = elf.find_section(".debug_info") != nullptr;
}

// Returns true if an ELF file is a Vortex image. RISC-V may be a host's processor too, so within a container
// only a file that marks its kernels counts.
bool is_for_vortex(const ElfFile& elf, const Origin& origin) {
  if (elf.header().machine != EM_RISCV) return false;
  const bool is_host =
      elf.find_section(".nvFatBinSegment") != nullptr || elf.find_section(".hip_fatbin") != nullptr;
  return marks_its_kernels(elf) || (origin.depth == 0 && !is_host);
}

FileFormat read_elf(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const ElfFile elf(in);
  if (const std::optional<FileFormat> format = add_gpu_elf(elf, origin, out)) return *format;
  if (is_for_vortex(elf, origin)) {
    add_elf_image(ImageKind::Riscv, riscv_target(elf.header().is_64_bit ? 8 : 4), elf, origin, out);
    return FileFormat::RiscvElf;
  }
  const HostFile host = describe_host_elf(elf);
  read_host_file(in, host, origin, out);
  return host.format;
}

struct MemberImages {
  size_t first = 0;
  size_t count = 0;
  DeviceLinks links = {};
};

MemberImages read_member(const ArchiveMember& member, Origin origin, CatalogBuilder& out) {
  origin.member = origin.member.empty() ? member.name : origin.member + "/" + member.name;
  MemberImages result{.first = out.catalog().images.size()};
  try {
    out.begin_fatbin();
    if (read_any(member.content, origin, out) == FileFormat::Object &&
        member.content.starts_with(kElfMagic)) {
      result.links = read_device_links(ElfFile(member.content));
    }
  } catch (const Error& error) {
    out.add_error(error, origin);
  }
  result.count = out.catalog().images.size() - result.first;
  return result;
}

void read_archive(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const Origin inner = one_level_down(origin, in.place(0));
  std::vector<MemberImages> members;
  try {
    ArchiveReader archive(in);
    while (const std::optional<ArchiveMember> member = archive.next())
      members.push_back(read_member(*member, inner, out));
  } catch (const Error& error) {
    out.add_error(error, origin);
  }

  // A library may ship the device link of its -rdc members as one more member.
  std::set<std::string> linked;
  for (const MemberImages& member : members)
    linked.insert(member.links.provides.begin(), member.links.provides.end());
  for (const MemberImages& member : members) {
    const std::vector<std::string>& modules = member.links.waits_for;
    if (modules.empty() ||
        !std::ranges::all_of(modules, [&](const std::string& id) { return linked.contains(id); }))
      continue;
    mark_as_linked(std::span(out.catalog().images).subspan(member.first, member.count));
  }
}

void read_ptx_vm_part(const ByteReader& in, const PtxVmPart& part, const Origin& origin,
                      CatalogBuilder& out) {
  const ByteReader content = in.slice(part.offset, part.size, "an entry of the container");
  if (part.offset == 0 && part.size != 0)
    in.fail(0, "an entry of the container overlaps the container's header");
  if (part.must_be_ptx) {
    add_ptx(content, origin, out);
  } else if (!read_any(content, origin, out)) {
    Image& image = out.add_image(ImageKind::Opaque, content, origin);
    if (part.architecture != 0) image.target = Target{part.architecture};
  }
}

void read_ptx_vm(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const Origin inner = one_level_down(origin, in.place(0));
  uint64_t total = 0;
  for (const PtxVmPart& part : read_ptx_vm_parts(in)) {
    try {
      // Overlapping entries could make a small file describe countless nested images.
      in.slice(part.offset, part.size, "an entry of the container");
      total += part.size;
      if (total > in.size()) in.fail(part.offset, "the container's entries overlap");
      read_ptx_vm_part(in, part, inner, out);
    } catch (const Error& error) {
      out.add_error(error, origin);
    }
  }
}

std::optional<FileFormat> read_container(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  if (in.starts_with(kFatbinMagic)) {
    read_fatbins(in, origin, out);
    return FileFormat::Fatbin;
  }
  if (in.starts_with(kArchiveMagic)) {
    read_archive(in, origin, out);
    return FileFormat::Archive;
  }
  if (in.starts_with(kFatbMagic) || in.starts_with(kCubfMagic)) {
    read_ptx_vm(in, origin, out);
    return in.starts_with(kFatbMagic) ? FileFormat::PtxVmFatbin : FileFormat::PtxVmCubin;
  }
  if (in.starts_with(kBundleMagic) || in.starts_with(kCompressedBundleMagic)) {
    read_bundles(in, origin, out);
    return FileFormat::Bundle;
  }
  if (in.starts_with(kOffloadBinaryMagic)) {
    read_offload_binaries(in, origin, out);
    return FileFormat::Bundle;
  }
  const bool is_zip = in.starts_with(kZipMagic);
  if (!is_zip && !is_packed(as_text(in.bytes()))) return std::nullopt;
  const std::string name = in.place(0).file + (origin.member.empty() ? "" : "/" + origin.member);
  const ByteReader named(in.bytes(), name);
  const auto walk = is_zip ? walk_zip : walk_packed;
  try {
    read_package([&](const VisitMember& visit) { walk(named, out, visit); }, name, origin, out);
  } catch (const Error& error) {
    out.add_error(error, origin);
  }
  return is_zip ? FileFormat::Zip : FileFormat::Packed;
}

// Records a container's member that has GPU code in a form that we cannot read, so that it is not passed over
// in silence.
void name_unreadable(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const std::string_view content = as_text(in.bytes());
  const auto mentions = [content](std::string_view text) { return content.find(text) != content.npos; };
  if (in.starts_with(kLtoIrMagic)) {
    out.add_image(ImageKind::LtoIr, in, origin);
  } else if (in.starts_with(kThinArchiveMagic)) {
    out.add_unread(in.place(0), "this is a thin archive, whose members were not followed", origin);
  } else if (in.starts_with(kBitcodeMagic) && (mentions("nvptx") || mentions("amdgcn") ||
                                               mentions("RegisterFatBinary") || mentions("__tgt_"))) {
    out.add_unread(in.place(0), "this is LLVM bitcode with GPU code, which cannot be read", origin);
  }
}

// Returns a message for a file of no known format. It says what the file seems to be, since that usually
// shows the cure.
std::string explain_unknown(std::string_view content) {
  constexpr auto kKnown = std::to_array<std::pair<std::string_view, std::string_view>>({
      {kThinArchiveMagic, "this is a thin archive, which only names its members; open those instead"},
      {kBitcodeMagic, "this is LLVM bitcode; compile it to PTX first"},
      {kLtoIrMagic, "this is bare LTO-IR, which only NVIDIA's linker can read"},
      {"version https://git-lfs", "this is a Git LFS pointer; fetch the real file with `git lfs pull`"},
  });
  if (content.empty()) return "the file is empty";
  for (const auto& [magic, explanation] : kKnown) {
    if (content.starts_with(magic)) return std::string(explanation);
  }
  if (has_vxbin_header(as_bytes(content)))
    return "this starts like a vxbin, but is longer than its header's addresses allow";
  const std::string_view start = content.substr(0, 4096);
  if (start.find("__global__") != std::string_view::npos)
    return "this is CUDA or HIP source; compile it with nvcc or kernspect-hipcc first";
  if (start.find(".version") != start.npos && start.find('\n') == start.npos &&
      start.find('\r') != start.npos)
    return "this looks like PTX whose lines end with CR alone; save it with LF or CRLF";
  if (start.find(std::string_view(".\0v\0e\0r\0s\0i\0o\0n", 15)) != std::string_view::npos) {
    return "this looks like PTX in UTF-16 without a byte order mark; save it as UTF-8";
  }
  return fmt::format(
      "expected PTX, a cubin, a fatbin, a bundle, a vxbin, a host file or an archive, but the file starts "
      "with \"{}\"",
      printable(content.substr(0, 16)));
}

Catalog finish(CatalogBuilder& builder, FileFormat format) {
  Catalog catalog = builder.finish();
  catalog.format = format;
  if (!catalog.images.empty()) return catalog;
  if (!catalog.files.empty()) {
    Diagnostic problem = catalog.files.front().problems.front();
    problem.severity = Severity::Error;
    throw Error(problem);
  }
  std::string kind(format == FileFormat::Folder ? "directory" : to_string(format));
  std::ranges::replace(kind, '_', ' ');
  throw Error(ErrorCode::InvalidFormat, {catalog.name}, "no GPU code was found in this {}", kind);
}

}  // namespace

void add_ptx(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  Image& image = out.add_image(ImageKind::Ptx, in, origin);
  // A bad header is reported when the image is read, with its line and column.
  if (const std::optional<ptx::Header> header = ptx::peek_header(decoded_text(in))) {
    image.target = header->target;
    image.ptx_version = header->version;
    image.has_debug_info = header->is_debug;
  }
}

std::optional<FileFormat> add_gpu_elf(const ElfFile& elf, const Origin& origin, CatalogBuilder& out) {
  if (elf.header().machine == kElfMachineCuda) {
    add_elf_image(ImageKind::Cubin, read_cubin_target(elf).target, elf, origin, out);
    return FileFormat::Cubin;
  }
  if (elf.header().machine != EM_AMDGPU) return std::nullopt;
  add_elf_image(ImageKind::Amdgpu, read_amdgpu_target(elf), elf, origin, out);
  return FileFormat::Amdgpu;
}

std::optional<FileFormat> read_any(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  if (in.starts_with(kElfMagic)) return read_elf(in, origin, out);
  if (const std::optional<FileFormat> format = read_container(in, origin, out)) return format;
  // Among many files, any might happen to start with two plausible addresses.
  if (origin.depth == 0 ? looks_like_vxbin(in) : is_marked_vxbin(in)) {
    add_vxbin(in, origin, out);
    return FileFormat::Vxbin;
  }
  if (is_windows_file(as_text(in.bytes()))) {
    const HostFile host = describe_windows_file(in);
    read_host_file(in, host, origin, out);
    return host.format;
  }
  if (in.starts_with(kMachOMagic)) {
    find_loose_code(in, origin, out);
    return FileFormat::SharedLibrary;
  }
  if (ptx::looks_like_ptx(decoded_text(in).text())) {
    add_ptx(in, origin, out);
    return FileFormat::Ptx;
  }
  if (origin.depth > 0) name_unreadable(in, origin, out);
  return std::nullopt;
}

bool may_have_images(std::string_view start) {
  for (const std::string_view magic :
       {kElfMagic, kFatbinMagic, kArchiveMagic, kFatbMagic, kCubfMagic, kBundleMagic, kCompressedBundleMagic,
        kOffloadBinaryMagic, kZipMagic, kMachOMagic, kBitcodeMagic, kLtoIrMagic, kThinArchiveMagic}) {
    if (start.starts_with(magic)) return true;
  }
  return has_vxbin_header(as_bytes(start)) || is_windows_file(start) || is_packed(start) ||
         ptx::may_start_ptx(peek_text(Blob(nullptr, as_bytes(start))).text());
}

Catalog read_catalog(const Blob& content, std::string name) {
  OpenFile file{{.name = name, .content = content}};
  CatalogBuilder builder(std::move(name));
  builder.catalog().size = content.size();
  const std::optional<FileFormat> format =
      read_any(ByteReader(content.bytes(), file.facts.name), {&file}, builder);
  if (!format)
    throw Error(ErrorCode::InvalidFormat, {file.facts.name}, "{}", explain_unknown(content.text()));
  return finish(builder, *format);
}

Catalog read_catalog_of_folder(const std::string& path, bool may_map) {
  OpenFile folder{{.name = path}};
  CatalogBuilder builder(path);
  read_package([&](const VisitMember& visit) { walk_folder(path, may_map, visit); }, path, {&folder},
               builder);
  return finish(builder, FileFormat::Folder);
}

}  // namespace kernspect
