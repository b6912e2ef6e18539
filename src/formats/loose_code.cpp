// A program can embed GPU code as an array or a string, and hand it to the driver itself. Nothing then says
// where the code is, so we search for what each format starts with. A few matching bytes prove little, since
// any tool that writes these formats has them among its constants. Each match must therefore be followed by
// a plausible header, and only from then on is a fault reported as damage.
#include "formats/loose_code.hpp"

#include <elf.h>

#include "formats/cubin_target.hpp"
#include "formats/detect.hpp"
#include "formats/fatbin.hpp"
#include "formats/loose_ptx.hpp"
#include "formats/offload_binary.hpp"
#include "formats/offload_bundle.hpp"
#include "ptx/characters.hpp"

namespace kernspect {
namespace {

// Returns the next place where one of the signatures may start, or the end of the data. It tests the second
// and third byte of all of them at once, for sixteen places at a time.
size_t next_candidate(std::string_view data, size_t at) {
  using ptx::Chunk;
  for (; at + Chunk::kSize + 2 <= data.size(); at += Chunk::kSize) {
    const uint32_t matches = Chunk(&data[at + 1]).any_of<'\xed', 'E', '_', 'C', '\xff', 'v'>() &
                             Chunk(&data[at + 2]).any_of<'\x55', 'L', 'C', 'O', '\x10', 'e'>();
    if (matches != 0) return at + static_cast<size_t>(std::countr_zero(matches));
  }
  return data.size();
}

bool is_gpu_elf(std::string_view data) {
  if (!data.starts_with(kElfMagic) || data.size() < sizeof(Elf64_Ehdr) || data[EI_DATA] != ELFDATA2LSB)
    return false;
  const uint16_t machine =
      ByteReader(as_bytes(data.substr(offsetof(Elf64_Ehdr, e_machine))), "").u16("ELF machine");
  return machine == kElfMachineCuda || machine == EM_AMDGPU;
}

bool is_offload_binary(std::string_view data) {
  constexpr size_t kHeaderSize = 32;
  if (!data.starts_with(kOffloadBinaryMagic) || data.size() < kHeaderSize) return false;
  ByteReader in(as_bytes(data.substr(kOffloadBinaryMagic.size())), "");
  in.u32("offload version");
  return in.u64("offload size") <= data.size() && in.u64("offload entries offset") == kHeaderSize;
}

uint64_t read_gpu_elf(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const ByteReader whole = in.slice(0, ElfFile(in).end(), "an ELF file");
  out.begin_fatbin();
  add_gpu_elf(ElfFile(whole), origin, out);
  return whole.size();
}

// Reads what starts at `at`, and returns where it ends, or `at` if there is nothing. What lies before
// `lowest` has been read already.
uint64_t read_at(const ByteReader& in, uint64_t lowest, uint64_t at, const Origin& origin,
                 CatalogBuilder& out) {
  const ByteReader rest = in.tail(at, "GPU code");
  const std::string_view data = as_text(rest.bytes());
  switch (data.front()) {
    case kFatbinMagic.front(): return is_plausible_fatbin(rest) ? read_one_fatbin(in, at, origin, out) : at;
    case kElfMagic.front(): return is_gpu_elf(data) ? at + read_gpu_elf(rest, origin, out) : at;
    case kOffloadBinaryMagic.front():
      return is_offload_binary(data) ? at + read_offload_run(rest, origin, out) : at;
    case kBundleMagic.front():
    case kCompressedBundleMagic.front():
      return is_plausible_bundle(data) ? at + read_one_bundle(rest, origin, out) : at;
    case '.': return read_loose_ptx(in, lowest, at, origin, out);
    default: return at;
  }
}

}  // namespace

void find_loose_code(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  // A failure may take as long as reading all the data, so data made of nothing else must not go on.
  constexpr uint32_t kMostFailures = 16;
  const std::string_view data = as_text(in.bytes());
  uint64_t read_to = 0;
  uint32_t failures = 0;
  for (size_t at = next_candidate(data, 0); at < data.size();
       at = next_candidate(data, std::max(at + 1, read_to))) {
    try {
      if (const uint64_t end = read_at(in, read_to, at, origin, out); end != at) read_to = end;
    } catch (const Error& error) {
      out.add_error(error, origin);
      if (++failures == kMostFailures)
        return out.add_unread(in.place(at), "the rest was not searched", origin);
    }
  }
}

}  // namespace kernspect
