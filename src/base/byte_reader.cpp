#include "base/byte_reader.hpp"

namespace kernspect {

std::string_view ByteReader::string_at(uint64_t offset, const char* field) const {
  require(offset, 1, field);
  const std::string_view rest = as_text(bytes_.subspan(offset));
  const size_t end = rest.find('\0');
  if (end == std::string_view::npos) fail(offset, "{} has no terminating NUL", field);
  return rest.substr(0, end);
}

void ByteReader::fail_short(uint64_t offset, uint64_t count, const char* field) const {
  if (offset > size()) {
    fail(size(), "truncated or corrupt: {} should start {} bytes after the data ends here", field,
         offset - size());
  }
  fail(offset, "truncated or corrupt: {} needs {} bytes, but only {} are left", field, count,
       size() - offset);
}

}  // namespace kernspect
