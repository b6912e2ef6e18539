// After the magic string, each member is a 60-byte text header and its content, padded to an even
// size. The header has 16 bytes for the name. GNU ar ends a name with '/', and writes a longer one
// as "/N", an offset into the member called "//". BSD ar writes "#1/N", and puts the name in the
// first N bytes of the content.
#include "formats/archive.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

namespace kernspect {

ArchiveReader::ArchiveReader(const ByteReader& in) : in_(in) {
  in_.skip(kArchiveMagic.size(), "archive magic");
}

std::optional<ArchiveMember> ArchiveReader::next() {
  while (!in_.at_end()) {
    const uint64_t header_offset = in_.position();
    ArchiveMember member = read_member();
    if (member.name == "//") {
      long_names_ = as_text(member.content.bytes());
    } else if (member.name != "/" && member.name != "/SYM64/" && !member.name.starts_with("/<")) {
      resolve_name(member, header_offset);
      return member;
    }
  }
  return std::nullopt;
}

ArchiveMember ArchiveReader::read_member() {
  const uint64_t start = in_.position();
  const std::string_view header = as_text(in_.take(60, "an archive member's header"));
  const std::optional<uint64_t> size = parse_unsigned(trim(header.substr(48, 10)));
  if (!size || !header.ends_with("`\n")) in_.fail(start, "this is not an archive member's header");
  const ByteReader content = in_.slice(in_.position(), *size, "an archive member");
  in_.skip(*size, "an archive member");
  if (*size % 2 != 0 && !in_.at_end()) in_.skip(1, "padding");
  return {.name = std::string(trim(header.substr(0, 16))), .content = content};
}

void ArchiveReader::resolve_name(ArchiveMember& member, uint64_t header_offset) const {
  std::string_view name = member.name;
  if (name.starts_with("#1/")) {
    const std::optional<uint64_t> length = parse_unsigned(name.substr(3));
    if (!length) in_.fail(header_offset, "archive member has the malformed name '{}'", name);
    name = as_text(member.content.slice(0, *length, "an archive member's name").bytes());
    name = name.substr(0, std::min<size_t>(name.find('\0'), limits::kPathBytes));
    member.content = member.content.tail(*length, "an archive member");
  } else if (name.starts_with('/')) {
    const std::optional<uint64_t> offset = parse_unsigned(name.substr(1));
    if (!offset || *offset >= long_names_.size()) {
      in_.fail(header_offset, "archive member's name '{}' is not in the table of long names", name);
    }
    name = long_names_.substr(*offset, limits::kPathBytes);
    name = name.substr(0, name.find_first_of(std::string_view("\n\0", 2)));  // Windows ends it with a NUL.
  }
  if (name.ends_with('/')) name.remove_suffix(1);
  member.name = std::string(name);
}

}  // namespace kernspect
