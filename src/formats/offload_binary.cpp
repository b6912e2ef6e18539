// An offload binary is a header, entries, strings and images, and all its offsets count from its start:
//
//   header  magic, u32 version, u64 size, u64 offset of the entries, u64 their size (version 2: their count)
//   entry   u16 kind of image, u16 producer, u32 flags, u64 offset and u64 count of its strings,
//           u64 offset and u64 size of its image
//   string  u64 offset of a key, u64 offset of its value, and in version 2 u64 size of that value
//
// The keys "triple" and "arch" name the target. Clang writes one binary for each target, one after another,
// so they are builds of the same code until a target comes again.
#include "formats/offload_binary.hpp"

#include <set>

#include "formats/detect.hpp"
#include "formats/fatbin.hpp"
#include "formats/offload_bundle.hpp"

namespace kernspect {
namespace {

constexpr uint64_t kOffloadHeaderSize = 32;
constexpr uint64_t kOffloadEntrySize = 40;

struct OffloadEntry {
  ByteReader image;
  std::string_view triple = {};
  std::string_view arch = {};
};

OffloadEntry read_offload_entry(ByteReader& in, const ByteReader& binary, uint32_t version) {
  constexpr uint64_t kMostStrings = 64;
  constexpr size_t kLongest = 128;
  in.skip(8, "offload entry");
  ByteReader strings = binary.tail(in.u64("offload strings offset"), "the offload strings");
  const uint64_t count = in.u64("offload string count");
  const uint64_t offset = in.u64("offload image offset");
  OffloadEntry entry{binary.slice(offset, in.u64("offload image size"), "an offload image")};
  const auto next_text = [&](const char* field) {
    const std::string_view text = as_text(binary.tail(strings.u64(field), field).bytes()).substr(0, kLongest);
    return text.substr(0, text.find('\0'));
  };
  for (uint64_t i = 0; i < std::min(count, kMostStrings); ++i) {
    const std::string_view key = next_text("an offload key");
    std::string_view value = next_text("an offload value");
    if (version >= 2) value = value.substr(0, strings.u64("offload value size"));
    if (key == "triple") entry.triple = value;
    if (key == "arch") entry.arch = value;
  }
  return entry;
}

// OpenMP can also offload to the host itself.
bool offloads_to_host(std::string_view triple) {
  return triple.starts_with("x86_64") || triple.starts_with("aarch64") || triple.starts_with("powerpc64");
}

class RunReader {
 public:
  RunReader(const Origin& origin, CatalogBuilder& out) : origin_(origin), out_(out) { out.begin_fatbin(); }

  // Returns the binary's size.
  uint64_t read(ByteReader in) {
    in.skip(kOffloadBinaryMagic.size(), "offload magic");
    const uint32_t version = in.u32("offload version");
    if (version != 1 && version != 2)
      in.fail(4, "this offload binary has version {}; expected 1 or 2", version);
    const ByteReader binary =
        in.slice(0, std::max(in.u64("offload size"), kOffloadHeaderSize), "an offload binary");
    ByteReader entries = binary.tail(in.u64("offload entries offset"), "the offload entries");
    const uint64_t amount = in.u64("offload entry count");
    uint64_t in_images = 0;
    for (uint64_t count = version == 1 ? amount / kOffloadEntrySize : amount; count > 0; --count) {
      const OffloadEntry entry = read_offload_entry(entries, binary, version);
      if ((in_images += entry.image.size()) > binary.size())
        in.fail(0, "the offload binary's images overlap");
      if (entry.image.size() != 0 && !offloads_to_host(entry.triple)) add(entry);
    }
    return binary.size();
  }

 private:
  void add(const OffloadEntry& entry) {
    if (!seen_.insert(entry.arch).second) {
      seen_ = {entry.arch};
      out_.begin_fatbin();
    }
    if (entry.image.starts_with(kFatbinMagic)) return read_fatbins(entry.image, origin_, out_);
    const std::optional<Target> target =
        is_for_intel(entry.triple) ? Target{.name = "spirv"} : parse_target(entry.arch);
    add_offloaded_image(target, as_text(entry.image.bytes()), entry.image, origin_, out_);
  }

  const Origin& origin_;
  CatalogBuilder& out_;
  std::set<std::string_view> seen_;
};

}  // namespace

uint64_t read_offload_run(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const std::string_view text = as_text(in.bytes());
  RunReader reader(origin, out);
  uint64_t at = 0;
  while (text.substr(at).starts_with(kOffloadBinaryMagic)) {
    at += reader.read(in.tail(at, "an offload binary"));
    at = std::min(text.find_first_not_of('\0', at), text.size());
  }
  return at;
}

void read_offload_binaries(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const uint64_t start = std::min(as_text(in.bytes()).find_first_not_of('\0'), in.size());
  const uint64_t end = start + read_offload_run(in.tail(start, "offload binaries"), origin, out);
  if (end != in.size()) in.fail(end, "expected an offload binary, but its magic number is missing");
}

}  // namespace kernspect
