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
// The magic may also occur within compressed data, so the next bundle is never searched for.
#include "formats/offload_bundle.hpp"

#include <md5.h>

#include <algorithm>
#include <cassert>
#include <cstring>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/amdgpu.hpp"
#include "formats/stream_decoder.hpp"

namespace kernspect {
namespace {

// Ids are short, and a bundle has one for each GPU.
constexpr uint64_t kLargestTable = uint64_t{1} << 16;

struct BundleEntry {
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string id;
};

// Those that are not empty. `bundle_size` may be more than `in` has, which need only hold the table.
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

// Bitcode and SPIR-V have ids of the same form, but are listed and never decoded.
Image* add_entry(std::string_view id, bool is_elf, const ByteReader& stored, const Origin& origin,
                 CatalogBuilder& out) {
  if (id.starts_with("host-")) return nullptr;
  const std::optional<Target> target = find_amd_target(id);
  Image& image = out.add_image(target && is_elf ? ImageKind::Amdgpu : ImageKind::Opaque, stored, origin);
  image.target = target;
  image.is_whole_file = false;
  return &image;
}

// Returns the bundle's size.
uint64_t read_plain(ByteReader in, const Origin& origin, CatalogBuilder& out) {
  const std::vector<BundleEntry> entries = read_table(in, in.size());
  uint64_t end = in.position();
  uint64_t in_images = 0;
  for (const BundleEntry& entry : entries) {
    const ByteReader content = in.slice(entry.offset, entry.size, "a bundle entry");
    // What claims to be a code object is read as one, so that damage is reported.
    const bool is_other = content.starts_with("BC\xc0\xde") || content.starts_with("\t.");
    if (add_entry(entry.id, !is_other, content, origin, out) != nullptr) in_images += entry.size;
    end = std::max(end, entry.offset + entry.size);
  }
  out.catalog().fatbin_header_bytes += end - std::min(end, in_images);
  return end;
}

struct CompressedHeader {
  Compression compression = Compression::Zstd;
  std::optional<uint64_t> total_size;
  uint64_t size = 0;
  uint64_t hash = 0;  // 0 if its writer gave none
};

CompressedHeader read_compressed_header(ByteReader& in, uint64_t unpacked_before) {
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
  if (header.size > value_of(Limit::UnpackedBytes) - unpacked_before) {
    throw Error(ErrorCode::LimitExceeded, in.place(0), "the bundle would decompress to {} bytes; {}",
                header.size, explain(Limit::UnpackedBytes));
  }
  return header;
}

// Each image is credited with a part of the stream in proportion to its size, so that sizes add up.
void add_compressed_entries(std::vector<BundleEntry> entries, Compression compression,
                            const ByteReader& stream, const Origin& origin, CatalogBuilder& out) {
  std::erase_if(entries, [](const BundleEntry& entry) { return entry.id.starts_with("host-"); });
  uint64_t total = 0;
  for (const BundleEntry& entry : entries) total += entry.size;
  uint64_t passed = 0;
  const auto position = [&] { return static_cast<uint64_t>(__int128{passed} * stream.size() / total); };
  for (const BundleEntry& entry : entries) {
    const uint64_t begin = position();
    passed += entry.size;
    Image& image =
        *add_entry(entry.id, true, stream.slice(begin, position() - begin, "a bundle"), origin, out);
    image.compression = compression;
    image.size = entry.size;
    image.offset = stream.base();
    image.shared_stream = SharedStream{image.stored.widen(stream.bytes()), entry.offset};
  }
}

// Hashes `start`, which has been decoded already, and the `rest` bytes that follow it.
uint64_t hash_of_stream(std::string_view start, StreamDecoder& decoder, uint64_t rest) {
  MD5_CTX context;
  MD5Init(&context);
  MD5Update(&context, as_bytes(start).data(), start.size());
  for (std::string piece; rest > 0; rest -= piece.size()) {
    piece.resize(std::min(rest, kLargestTable));
    decoder.read(piece);
    MD5Update(&context, as_bytes(piece).data(), piece.size());
  }
  std::array<uint8_t, MD5_DIGEST_LENGTH> digest{};
  MD5Final(digest.data(), &context);
  uint64_t hash = 0;
  std::memcpy(&hash, digest.data(), sizeof hash);
  return hash;
}

// Returns the bundle's size.
uint64_t read_compressed(ByteReader in, const Origin& origin, CatalogBuilder& out) {
  const CompressedHeader header = read_compressed_header(in, out.unpacked_bytes);
  out.unpacked_bytes += header.size;
  const uint64_t start = in.position();
  ByteReader stream = in.slice(start, header.total_size.value_or(in.size()) - start, "the compressed bundle");
  const std::unique_ptr<StreamDecoder> decoder = StreamDecoder::create(header.compression, stream);
  std::string table(std::min(header.size, kLargestTable), '\0');
  decoder->read(table);
  const uint64_t hash = hash_of_stream(table, *decoder, header.size - table.size());
  if (header.hash != 0 && hash != header.hash) {
    in.fail(start - sizeof hash,
            "the compressed bundle is damaged: its hash is {:#x}, but its content gives {:#x}", header.hash,
            hash);
  }
  if (!header.total_size) stream = stream.slice(0, decoder->finish(), "the compressed bundle");
  const std::string name = fmt::format("{}[bundle at {:#x}, decompressed]", in.place(0).file, in.base());
  ByteReader table_reader(as_bytes(table), name);
  add_compressed_entries(read_table(table_reader, header.size), header.compression, stream, origin, out);
  out.catalog().fatbin_header_bytes += start;
  return start + stream.size();
}

}  // namespace

void read_bundles(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const std::string_view text = as_text(in.bytes());
  try {
    for (size_t at = text.find_first_not_of('\0'); at != text.npos; at = text.find_first_not_of('\0', at)) {
      const ByteReader rest = in.tail(at, "a bundle");
      out.begin_fatbin();
      at += rest.starts_with(kCompressedBundleMagic) ? read_compressed(rest, origin, out)
                                                     : read_plain(rest, origin, out);
    }
  } catch (const Error& error) {
    out.add_error(error, origin);
  }
}

void read_bundle_section(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  add_entry(origin.section.substr(kBundleMagic.size()), in.starts_with(kElfMagic), in, origin, out);
}

Blob read_bundled_image(const Image& image, std::string_view file) {
  assert(image.shared_stream);
  const SharedStream& shared = *image.shared_stream;
  const std::unique_ptr<StreamDecoder> decoder =
      StreamDecoder::create(image.compression, ByteReader(shared.stream.bytes(), file, image.offset));
  decoder->skip(shared.offset);
  const std::shared_ptr<char[]> owner = std::make_unique_for_overwrite<char[]>(image.size);
  decoder->read({owner.get(), image.size});
  return {owner, as_bytes({owner.get(), image.size})};
}

}  // namespace kernspect
