// A fatbin holds alternative builds of one translation unit. Its 16-byte header is
//
//   u32 magic, u16 version = 1, u16 header size = 16, u64 bytes of entries
//
// and there is no count: entries follow one another, each a header of varying size and a padded
// payload. Compression is chosen per entry. Only headers are read here.
//
// `nvcc --concat` compresses several images as one stream, in an entry of its own kind. That entry's options
// are {u32 count, u32 size} and then an ordinary header for each image, in which the field for the header's
// size holds the image's offset in the decompressed stream.
#include "formats/fatbin.hpp"

#include <algorithm>
#include <cstring>

#include "base/limits.hpp"
#include "formats/decompress.hpp"
#include "model/layout.hpp"

namespace kernspect {
namespace {

// The magic number, version and header size that every fatbin starts with.
constexpr std::string_view kSignature("\x50\xed\x55\xba\x01\x00\x10\x00", 8);
constexpr uint64_t kHeaderSize = 16;
constexpr uint64_t kSmallestEntryHeader = 48;
constexpr uint64_t kUsualEntryHeader = 64;

enum EntryKind : uint16_t { kPtx = 1, kElf = 2, kLtoIr = 8, kSeveral = 0x100 };

constexpr uint64_t kDebugFlag = 0x2;
constexpr uint64_t kOldCompressionFlag = 0x1000;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kObfuscatedFlag = 0x10000;
constexpr uint64_t kExactTargetFlag = 0x100000;
constexpr uint64_t kFamilyTargetFlag = 0x200000;

struct Entry {
  uint16_t kind = 0;
  uint32_t header_size = 0;
  uint64_t padded_size = 0;
  uint32_t compressed_size = 0;
  uint32_t options_offset = 0;
  PtxVersion version;
  uint32_t architecture = 0;
  uint32_t name_offset = 0;
  uint32_t name_size = 0;
  uint64_t flags = 0;
  uint64_t uncompressed_size = 0;
};

// Checks a fatbin's header, and returns the size of its entries.
uint64_t read_header(ByteReader in) {
  if (!in.starts_with(kFatbinMagic)) in.fail(0, "expected a fatbin, but its magic number is missing");
  in.u32("fatbin magic");
  const uint16_t version = in.u16("fatbin version");
  if (version != 1) in.fail(4, "fatbin version is {}; only 1 is known", version);
  const uint16_t header_size = in.u16("fatbin header size");
  if (header_size != kHeaderSize)
    in.fail(6, "fatbin header size is {}; expected {}", header_size, kHeaderSize);
  return in.u64("fatbin size");
}

Entry read_entry_fields(ByteReader in, bool is_inner) {
  Entry entry;
  entry.kind = in.u16("fatbin entry kind");
  in.u16("fatbin entry version");
  entry.header_size = in.u32("fatbin entry header size");
  if (entry.header_size < kSmallestEntryHeader && !is_inner) {
    in.fail(4, "fatbin entry header is {} bytes; expected at least {}", entry.header_size,
            kSmallestEntryHeader);
  }
  entry.padded_size = in.u64("fatbin entry size");
  entry.compressed_size = in.u32("fatbin entry compressed size");
  entry.options_offset = in.u32("fatbin entry options");
  entry.version.minor = in.u16("fatbin entry minor version");
  entry.version.major = in.u16("fatbin entry major version");
  entry.architecture = in.u32("fatbin entry architecture");
  entry.name_offset = in.u32("fatbin entry name offset");
  entry.name_size = in.u32("fatbin entry name size");
  entry.flags = in.u64("fatbin entry flags");
  if (entry.header_size >= kUsualEntryHeader || is_inner) {
    in.u64("fatbin entry key");
    entry.uncompressed_size = in.u64("fatbin entry uncompressed size");
  }
  return entry;
}

Entry read_entry_header(const ByteReader& in) {
  const Entry entry = read_entry_fields(in, false);
  in.slice(entry.header_size, entry.padded_size, "a fatbin entry");
  return entry;
}

ImageKind kind_of(const Entry& entry) {
  switch (entry.kind) {
    case kPtx: return ImageKind::Ptx;
    case kElf: return ImageKind::Cubin;
    case kLtoIr: return ImageKind::LtoIr;
    default: return ImageKind::Opaque;
  }
}

Target target_of(const Entry& entry) {
  if ((entry.flags & kExactTargetFlag) != 0) return {entry.architecture, TargetSuffix::Exact};
  if ((entry.flags & kFamilyTargetFlag) != 0) return {entry.architecture, TargetSuffix::Family};
  return {entry.architecture};
}

Compression compression_of(const Entry& entry) {
  if ((entry.flags & kZstdFlag) != 0) return Compression::Zstd;
  return (entry.flags & kLz4Flag) != 0 ? Compression::Lz4 : Compression::None;
}

// `in` starts at the entry's header.
Image& add_image(const ByteReader& in, const Entry& entry, const ByteReader& stored, const Origin& origin,
                 CatalogBuilder& out) {
  const std::string_view source = as_text(in.slice(entry.name_offset, entry.name_size, "source name").bytes())
                                      .substr(0, limits::kPathBytes);
  Image& image = out.add_image(kind_of(entry), stored, origin);
  image.container = Container::Fatbin;
  image.target = target_of(entry);
  if (image.kind == ImageKind::Ptx) image.ptx_version = entry.version;
  image.source_name = source.substr(0, source.find('\0'));
  image.has_debug_info = (entry.flags & kDebugFlag) != 0;
  image.is_obfuscated = (entry.flags & (kObfuscatedFlag | kOldCompressionFlag)) != 0;
  return image;
}

// Returns the size of an image's header within an entry of several, which does not record its own size. Each
// text in it ends in a NUL, and the whole is padded to 8 bytes.
uint64_t inner_header_size(const ByteReader& in, const Entry& entry) {
  uint64_t end = kUsualEntryHeader;
  if (entry.name_size != 0) end = std::max(end, uint64_t{entry.name_offset} + entry.name_size + 1);
  if (entry.options_offset != 0) {
    ByteReader record = in.tail(entry.options_offset, "a fatbin entry's options");
    const uint64_t offset = record.u32("options offset");
    const uint64_t size = record.u32("options size");
    end = std::max({end, uint64_t{entry.options_offset} + 8, offset + size + (entry.kind == kElf ? 0 : 1)});
  }
  return align_up(end, 8);
}

void add_several(const ByteReader& in, const Entry& outer, const ByteReader& stream, const Origin& origin,
                 CatalogBuilder& out) {
  // Reading an image decompresses all before it, so their number must stay small.
  constexpr uint32_t kMostImages = 1024;
  ByteReader table =
      in.slice(0, outer.header_size, "a fatbin entry").tail(outer.options_offset, "the list of images");
  const uint32_t count = table.u32("image count");
  table.u32("size of the list of images");
  if (count == 0 || count > kMostImages) table.fail(0, "a fatbin entry is said to hold {} images", count);
  const Compression compression = compression_of(outer);
  const uint64_t total = compression == Compression::None ? stream.size() : outer.uncompressed_size;
  uint64_t end = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const ByteReader header = table.tail(table.position(), "an image's header");
    const Entry entry = read_entry_fields(header, true);
    table.skip(inner_header_size(header, entry), "an image's header");
    const uint64_t start = entry.header_size;
    if (start < end || start > total || entry.padded_size > total - start || entry.padded_size == 0)
      header.fail(0, "an image of {} bytes at {} does not fit its stream of {}", entry.padded_size, start,
                  total);
    end = start + entry.padded_size;
    Image& image = add_image(header, entry, share_of_stream(stream, start, end, total), origin, out);
    if (i == 0) image.overhead = outer.header_size + outer.padded_size - stream.size();
    if (compression != Compression::None)
      place_in_stream(image, compression, stream, start, entry.padded_size);
  }
}

void add_entry(const ByteReader& in, const Entry& entry, const Origin& origin, CatalogBuilder& out) {
  const Compression compression = compression_of(entry);
  ByteReader payload = in.slice(entry.header_size, entry.padded_size, "a fatbin entry");
  // Decoders refuse the padding, so they get the exact size.
  if (compression != Compression::None) payload = payload.slice(0, entry.compressed_size, "compressed data");
  if (entry.kind == kSeveral) return add_several(in, entry, payload, origin, out);
  Image& image = add_image(in, entry, payload, origin, out);
  image.overhead = entry.header_size + entry.padded_size - payload.size();
  image.compression = compression;
  if (compression != Compression::None) image.size = entry.uncompressed_size;
}

// Adds the entries that are whole, even if the fatbin is cut short. `whole` is left at the end of the last
// good entry, also when this throws.
void read_fatbin(const ByteReader& in, const Origin& origin, CatalogBuilder& out, uint64_t& whole) {
  const uint64_t declared = read_header(in);
  const uint64_t present = std::min(declared, in.size() - kHeaderSize);
  ByteReader entries = in.slice(kHeaderSize, present, "fatbin entries");
  out.begin_fatbin();
  out.add_header_bytes(kHeaderSize, origin);
  for (whole = kHeaderSize; !entries.at_end(); whole = kHeaderSize + entries.position()) {
    const ByteReader rest = entries.tail(entries.position(), "a fatbin entry");
    const Entry entry = read_entry_header(rest);
    try {
      add_entry(rest, entry, origin, out);
    } catch (const Error& error) {
      out.add_error(error, origin);
    }
    entries.skip(entry.header_size + entry.padded_size, "a fatbin entry");
  }
  in.slice(kHeaderSize, declared, "the fatbin's content");
}

// Returns the offset of the next fatbin from `from` on, or the end of the data.
uint64_t next_signature(const ByteReader& in, uint64_t from) {
  const Bytes rest = in.bytes().subspan(from);
  if (rest.empty()) return in.size();
  const void* found = ::memmem(rest.data(), rest.size(), kSignature.data(), kSignature.size());
  return found == nullptr ? in.size()
                          : static_cast<uint64_t>(static_cast<const uint8_t*>(found) - in.bytes().data());
}

}  // namespace

bool is_plausible_fatbin(const ByteReader& in) {
  try {
    if (!in.starts_with(kSignature)) return false;
    const Entry first = read_entry_header(in.slice(kHeaderSize, read_header(in), "fatbin entries"));
    return kind_of(first) != ImageKind::Opaque || first.kind == kSeveral;
  } catch (const Error&) {
    return false;
  }
}

uint64_t read_one_fatbin(const ByteReader& in, uint64_t at, const Origin& origin, CatalogBuilder& out) {
  uint64_t whole = 0;
  try {
    read_fatbin(in.tail(at, "a fatbin"), origin, out, whole);
    return at + whole;
  } catch (const Error& error) {
    out.add_error(error, origin);
    return next_signature(in, at + std::max<uint64_t>(whole, 1));
  }
}

void read_fatbins(const ByteReader& in, const Origin& origin, CatalogBuilder& out) {
  const std::string_view data = as_text(in.bytes());
  // Linkers pad between fatbins with zeros.
  for (size_t at = data.find_first_not_of('\0'); at < data.size(); at = data.find_first_not_of('\0', at))
    at = read_one_fatbin(in, at, origin, out);
}

}  // namespace kernspect
