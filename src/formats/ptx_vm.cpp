// All fields are little-endian u32.
//
//   FATB: magic, version, entry count, 5 reserved; then per entry
//         "CUBF" or "PTX ", offset, size, architecture, flags, 4 reserved
//   CUBF: magic, version, architecture, section count; then per section
//         type, offset, size
//
// The types of CUBF sections are not specified, so their content decides what they are.
#include "formats/ptx_vm.hpp"

namespace kernspect {
namespace {

std::vector<PtxVmPart> read_fatb(ByteReader in) {
  in.skip(8, "FATB header");
  const uint32_t count = in.u32("FATB entry count");
  in.skip(20, "FATB header");
  in.slice(in.position(), uint64_t{count} * 36, "the FATB entry table");
  std::vector<PtxVmPart> parts(count);
  for (PtxVmPart& part : parts) {
    part.must_be_ptx = as_text(in.take(4, "FATB entry kind")) == "PTX ";
    part.offset = in.u32("FATB entry offset");
    part.size = in.u32("FATB entry size");
    part.architecture = in.u32("FATB entry architecture");
    in.skip(20, "FATB entry");
  }
  return parts;
}

std::vector<PtxVmPart> read_cubf(ByteReader in) {
  in.skip(8, "CUBF header");
  const uint32_t architecture = in.u32("CUBF architecture");
  const uint32_t count = in.u32("CUBF section count");
  in.slice(in.position(), uint64_t{count} * 12, "the CUBF section table");
  std::vector<PtxVmPart> parts(count);
  for (PtxVmPart& part : parts) {
    in.u32("CUBF section type");
    part.offset = in.u32("CUBF section offset");
    part.size = in.u32("CUBF section size");
    part.architecture = architecture;
  }
  return parts;
}

}  // namespace

std::vector<PtxVmPart> read_ptx_vm_parts(const ByteReader& in) {
  return in.starts_with(kFatbMagic) ? read_fatb(in) : read_cubf(in);
}

}  // namespace kernspect
