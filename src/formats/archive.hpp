// Static libraries, in the GNU and BSD forms of `ar`.
#pragma once

#include <optional>
#include <string>

#include "base/byte_reader.hpp"

namespace kernspect {

inline constexpr std::string_view kArchiveMagic = "!<arch>\n";

struct ArchiveMember {
  std::string name;
  ByteReader content;
};

class ArchiveReader {
 public:
  explicit ArchiveReader(const ByteReader& in);

  // Returns the next member, or nothing at the end. It passes over the archive's own tables.
  std::optional<ArchiveMember> next();

 private:
  ArchiveMember read_member();
  void resolve_name(ArchiveMember& member, uint64_t header_offset) const;

  ByteReader in_;
  std::string_view long_names_;
};

}  // namespace kernspect
