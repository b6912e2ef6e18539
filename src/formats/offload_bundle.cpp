// A plain bundle is its magic, a u64 count, and for each entry {u64 offset, u64 size, u64 id size, id}.
// An id is like "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"; the host's entry is empty.
//
// A compressed bundle is "CCOB", a u16 version, a u16 method (0 for zlib, 1 for zstd), the sizes, a u64
// hash and one stream that holds a plain bundle. The sizes are, by version:
//
//   1: u32 uncompressed    2: u32 total, u32 uncompressed    3: u64 total, u64 uncompressed
//
// The hash is the first 8 bytes of the plain bundle's MD5. The streams have no checksum that covers all
// damage, and one wrong bit could change a target or a layout, so the hash is checked before anything is
// believed.
//
// The magic may also occur within compressed data, so within a section of bundles the next is never searched
// for.
#include "formats/offload_bundle.hpp"

#include <md5.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "formats/amdgpu.hpp"
#include "formats/decompress.hpp"
#include "formats/fatbin.hpp"
#include "formats/stream_decoder.hpp"
#include "ptx/scan.hpp"

namespace kernspect {
namespace {

// A bundle's table of entries must fit in this many bytes. It has one short id for each GPU.
constexpr uint64_t kLargestTable = uint64_t{1} << 16;

struct BundleEntry {
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string id;
  std::string start = {};  // of its content, in a compressed bundle
};

// Returns the entries that are not empty. `in` need only hold the table, so `bundle_size` may be more than it
// has.
std::vector<BundleEntry> read_table(ByteReader& in, uint64_t bundle_size) {
  if (!in.starts_with(kBundleMagic)) in.fail(0, "expected an offload bundle, but its magic is missing");
  in.skip(kBundleMagic.size(), "bundle magic");
  std::vector<BundleEntry> entries;
  uint64_t total = 0;
  for (uint64_t count = in.u64("bundle entry count"); count > 0; --count) {
    const uint64_t start = in.position();
    BundleEntry entry;
    entry.offset = in.u64("bundle entry offset");
    entry.size = in.u64("bundle entry size");
    entry.id = as_text(in.take(in.u64("bundle entry id size"), "bundle entry id"));
    if (entry.offset > bundle_size || entry.size > bundle_size - entry.offset) {
      in.fail(start, "the entry '{}' has {} bytes at {}, but the bundle has only {}", printable(entry.id),
              entry.size, entry.offset, bundle_size);
    }
    total += entry.size;
    if (total > bundle_size) in.fail(start, "the bundle's entries overlap");
    if (entry.size != 0) entries.push_back(std::move(entry));
  }
  return entries;
}

bool is_for_host(std::string_view id) {
  return id.starts_with("host-");
}

std::optional<Target> target_in(std::string_view id) {
  if (is_for_intel(id)) return Target{.name = "spirv"};
  const size_t nvidia = id.find("-sm_");
  return nvidia != id.npos ? parse_target(id.substr(nvidia + 1)) : find_amd_target(id);
}

// Returns the bundle's size.
uint64_t read_plain(ByteReader in, const Origin& origin, CatalogBuilder& out) {
  const std::vector<BundleEntry> entries = read_table(in, in.size());
  uint64_t end = in.position();
  uint64_t in_images = 0;
  for (const BundleEntry& entry : entries) {
    const ByteReader content = in.slice(entry.offset, entry.size, "a bundle entry");
    if (!is_for_host(entry.id)) {
      add_offloaded_image(target_in(entry.id), as_text(content.bytes()), content, origin, out);
      in_images += entry.size;
    }
    end = std::max(end, entry.offset + entry.size);
  }
  out.add_header_bytes(end - std::min(end, in_images), origin);
  return end;
}

struct CompressedHeader {
  Compression compression = Compression::Zstd;
  std::optional<uint64_t> total_size;
  uint64_t size = 0;
  uint64_t hash = 0;  // 0 if its writer gave none
};

CompressedHeader read_compressed_header(ByteReader& in) {
  in.skip(kCompressedBundleMagic.size(), "bundle magic");
  const uint16_t version = in.u16("compressed bundle version");
  const uint16_t method = in.u16("bundle compression method");
  if (version < 1 || version > 3)
    in.fail(4, "the compressed bundle has version {}; expected 1 to 3", version);
  if (method > 1) in.fail(6, "the bundle's compression method is {}; expected 0 (zlib) or 1 (zstd)", method);
  const auto read_size = [&](const char* field) { return version == 3 ? in.u64(field) : in.u32(field); };
  CompressedHeader header{method == 0 ? Compression::Zlib : Compression::Zstd};
  if (version >= 2) header.total_size = read_size("compressed bundle size");
  header.size = read_size("uncompressed bundle size");
  header.hash = in.u64("bundle hash");
  if (header.total_size && *header.total_size < in.position())
    in.fail(8, "the compressed bundle is said to be {} bytes, less than its header", *header.total_size);
  return header;
}

void add_compressed_entries(const std::vector<BundleEntry>& entries, Compression compression,
                            const ByteReader& stream, const Origin& origin, CatalogBuilder& out) {
  uint64_t total = 0;
  for (const BundleEntry& entry : entries) total += entry.size;
  uint64_t passed = 0;
  for (const BundleEntry& entry : entries) {
    const ByteReader share = share_of_stream(stream, passed, passed + entry.size, total);
    passed += entry.size;
    Image& image = add_offloaded_image(target_in(entry.id), entry.start, share, origin, out);
    place_in_stream(image, compression, stream, entry.offset, entry.size);
  }
}

// Keeps the first bytes of each entry, which tell its kind. `piece` is the part of the plain bundle at
// `position`.
void keep_starts(std::string_view piece, uint64_t position, std::vector<BundleEntry>& entries) {
  constexpr uint64_t kStartBytes = 1024;
  for (BundleEntry& entry : entries) {
    const uint64_t next = entry.offset + entry.start.size();
    const uint64_t wanted = std::min(entry.size, kStartBytes) - entry.start.size();
    if (next >= position && next - position < piece.size())
      entry.start += piece.substr(next - position, wanted);
  }
}

// Hashes `piece`, which has been decoded already, and what follows it up to `size` bytes.
uint64_t hash_of_stream(std::string piece, StreamDecoder& decoder, uint64_t size,
                        std::vector<BundleEntry>& entries) {
  MD5_CTX context;
  MD5Init(&context);
  for (uint64_t position = 0; !piece.empty(); decoder.read(piece)) {
    MD5Update(&context, as_bytes(piece).data(), piece.size());
    keep_starts(piece, position, entries);
    position += piece.size();
    piece.resize(std::min(size - position, kLargestTable));
  }
  std::array<uint8_t, MD5_DIGEST_LENGTH> digest{};
  MD5Final(digest.data(), &context);
  uint64_t hash = 0;
  std::memcpy(&hash, digest.data(), sizeof hash);
  return hash;
}

// Returns the bundle's size.
uint64_t read_compressed(ByteReader in, const Origin& origin, CatalogBuilder& out) {
  const CompressedHeader header = read_compressed_header(in);
  out.count_unpacked(header.size, in.place(0));
  const uint64_t start = in.position();
  ByteReader stream = in.slice(start, header.total_size.value_or(in.size()) - start, "the compressed bundle");
  const std::unique_ptr<StreamDecoder> decoder = StreamDecoder::create(header.compression, stream);
  std::string table(std::min(header.size, kLargestTable), '\0');
  decoder->read(table);
  const std::string name = fmt::format("{}[bundle at {:#x}, decompressed]", in.place(0).file, in.base());
  ByteReader table_reader(as_bytes(table), name);
  std::vector<BundleEntry> entries = read_table(table_reader, header.size);
  std::erase_if(entries, [](const BundleEntry& entry) { return is_for_host(entry.id); });
  const uint64_t hash = hash_of_stream(table, *decoder, header.size, entries);
  if (header.hash != 0 && hash != header.hash) {
    in.fail(start - sizeof hash,
            "the compressed bundle is damaged: its hash is {:#x}, but its content gives {:#x}", header.hash,
            hash);
  }
  if (!header.total_size) stream = stream.slice(0, decoder->finish(), "the compressed bundle");
  add_compressed_entries(entries, header.compression, stream, origin, out);
  out.add_header_bytes(start, origin);
  return start + stream.size();
}

}  // namespace

bool is_plausible_bundle(std::string_view data) {
  constexpr size_t kShortest = 64;
  if (data.size() < kShortest) return false;
  ByteReader in(as_bytes(data), "");
  if (data.starts_with(kBundleMagic)) {
    in.skip(kBundleMagic.size(), "bundle magic");
    const uint64_t count = in.u64("bundle entry count");
    in.skip(16, "bundle entry");
    const uint64_t id_size = in.u64("bundle entry id size");
    return count > 0 && count < kLargestTable && id_size > 0 && id_size < kLargestTable &&
           is_plain_ascii(data.substr(in.position(), id_size));
  }
  if (!data.starts_with(kCompressedBundleMagic)) return false;
  in.skip(kCompressedBundleMagic.size(), "bundle magic");
  const uint16_t version = in.u16("compressed bundle version");
  const uint16_t method = in.u16("bundle compression method");
  constexpr std::array<size_t, 4> kHeaderSizes = {0, 20, 24, 32};
  return version >= 1 && version < kHeaderSizes.size() && method <= 1 &&
         data.substr(kHeaderSizes[version]).starts_with(method == 0 ? "\x78" : "\x28\xb5\x2f\xfd");
}

uint64_t read_one_bundle(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  out.begin_fatbin();
  return in.starts_with(kCompressedBundleMagic) ? read_compressed(in, origin, out)
                                                : read_plain(in, origin, out);
}

void read_bundles(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const std::string_view text = as_text(in.bytes());
  try {
    for (size_t at = text.find_first_not_of('\0'); at != text.npos; at = text.find_first_not_of('\0', at))
      at += read_one_bundle(in.tail(at, "a bundle"), origin, out);
  } catch (const Error& error) {
    out.add_error(error, origin);
  }
}

void read_bundle_section(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const std::string_view id = std::string_view(origin.section).substr(kBundleMagic.size());
  if (!is_for_host(id)) add_offloaded_image(target_in(id), as_text(in.bytes()), in, origin, out);
}

bool is_for_intel(std::string_view triple) {
  return triple.find("spir") != triple.npos && triple.find("amd") == triple.npos;
}

Image& add_offloaded_image(const std::optional<Target>& target, std::string_view start,
                           const ByteReader& stored, const Origin& origin, CatalogBuilder& out) {
  const bool is_nvidia = target && target->is_nvidia();
  const std::optional<ptx::Header> header =
      is_nvidia ? ptx::peek_header(Blob(nullptr, as_bytes(start))) : std::nullopt;
  // What is not plainly something else is read as machine code, so that damage is reported.
  const bool is_other = !target || !(is_nvidia || target->is_amd()) || start.starts_with("BC\xc0\xde") ||
                        start.starts_with("\t.") || start.starts_with("; ModuleID") ||
                        start.starts_with(kFatbinMagic);
  ImageKind kind = is_nvidia ? ImageKind::Cubin : ImageKind::Amdgpu;
  if (header || is_other) kind = header ? ImageKind::Ptx : ImageKind::Opaque;
  Image& image = out.add_image(kind, stored, origin);
  image.container = Container::Bundle;
  image.target = header ? header->target : target;
  if (header) image.ptx_version = header->version;
  image.is_whole_file = false;
  return image;
}

}  // namespace kernspect
