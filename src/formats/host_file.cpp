// nvcc puts fatbins in .nv_fatbin, and -rdc code that awaits device linking in __nv_relfatbin. The latter
// survives into linked files, beside the linked code. Clang uses .hip_fatbin and .llvm.offloading. Libraries
// also keep GPU code among their ordinary data, where cuobjdump does not look, so all the rest is searched.
#include "formats/host_file.hpp"

#include <algorithm>

#include "formats/fatbin.hpp"
#include "formats/loose_code.hpp"
#include "formats/offload_binary.hpp"
#include "formats/offload_bundle.hpp"
#include "formats/vxbin.hpp"

namespace kernspect {
namespace {

bool is_named(const HostSection& section, std::string_view name, const HostFile& host) {
  constexpr size_t kShortName = 8;
  return section.name == name || (host.cuts_names && section.name == name.substr(0, kShortName));
}

void read_section(const ByteReader& in, const HostFile& host, const HostSection& section, Origin origin,
                  CatalogBuilder& out) {
  origin.section = section.name;
  origin.is_relocatable = is_named(section, "__nv_relfatbin", host);
  try {
    const ByteReader content = in.slice(section.offset, section.size, "a section");
    if (is_named(section, ".nv_fatbin", host) || origin.is_relocatable) {
      read_fatbins(content, origin, out);
    } else if (is_named(section, ".hip_fatbin", host)) {
      // kernspect-hipcc leaves only a name here, and the image in a section of its own.
      if (!content.starts_with(kUnitPrefix)) read_bundles(content, origin, out);
    } else if (is_named(section, ".llvm.offloading", host)) {
      read_offload_binaries(content, origin, out);
    } else if (section.name.starts_with(kBundleMagic)) {
      read_bundle_section(content, origin, out);
    } else if (section.name == kVxbinSection) {
      read_vxbin_section(content, origin, out);
    } else {
      find_loose_code(content, origin, out);
    }
  } catch (const Error& error) {
    out.add_error(error, origin);
  }
}

// Returns true if the file holds the output of device linking. The section .nvFatBinSegment has a wrapper of
// {u32 magic, u32 version, two pointers} for each fatbin, and version 2 marks that output.
bool has_device_linked_code(const ByteReader& in, const HostFile& host) {
  constexpr std::string_view kLinkedWrapper("\xb1\x43\x62\x46\x02\x00\x00\x00", 8);
  return std::ranges::any_of(host.sections, [&](const HostSection& section) {
    return is_named(section, ".nvFatBinSegment", host) &&
           as_text(in.slice(section.offset, section.size, "fatbin wrappers").bytes()).find(kLinkedWrapper) !=
               std::string_view::npos;
  });
}

}  // namespace

void read_host_file(const ByteReader& in, const HostFile& host, const Origin& origin, CatalogBuilder& out) {
  for (const std::string_view library : host.libraries) {
    if (library.starts_with("libcudart") || library.starts_with("cudart"))
      origin.file->facts.cuda_runtime = library;
  }
  const size_t first = out.catalog().images.size();
  uint64_t searched = 0;
  for (const HostSection& section : host.sections) {
    // Sections that overlapped could make a small file take without end.
    if (section.size <= in.size() && (searched += section.size) > 2 * in.size())
      in.fail(0, "this file's sections overlap");
    read_section(in, host, section, origin, out);
  }
  // A program may have data appended to it, and a fully stripped one has no sections at all.
  if (host.end < in.size()) find_loose_code(in.tail(host.end, "the end of the file"), origin, out);
  for (Image& image : std::span(out.catalog().images).subspan(first)) image.long_size = host.long_size;
  if (has_device_linked_code(in, host)) mark_as_linked(std::span(out.catalog().images).subspan(first));
}

void mark_as_linked(std::span<Image> images) {
  for (Image& image : images) {
    image.is_linked = image.is_relocatable;
    image.is_superseded = image.is_relocatable && image.kind == ImageKind::Cubin;
  }
}

}  // namespace kernspect
