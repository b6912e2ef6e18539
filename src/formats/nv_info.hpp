// The attribute records in a cubin's .nv.info and .nv.compat sections.
#pragma once

#include "base/byte_reader.hpp"

namespace kernspect {

// A record is `u8 format, u8 id, u16 value`. In format 4 the value is the length of a payload.
struct NvRecord {
  uint8_t id;
  uint16_t value;
  ByteReader payload;
};

[[gnu::always_inline]] inline NvRecord read_nv_record(ByteReader& in) {
  constexpr uint8_t kByteFormat = 2;
  constexpr uint8_t kSizedFormat = 4;
  const uint8_t format = in.u8("attribute format");
  if (format == 0 || format > kSizedFormat) {
    in.fail(in.position() - 1, "attribute record has format {}; expected 1 to 4", format);
  }
  const uint8_t id = in.u8("attribute id");
  const uint16_t value = in.u16("attribute value") & (format == kByteFormat ? 0xff : 0xffff);
  const ByteReader payload = in.slice(in.position(), format == kSizedFormat ? value : 0, "attribute payload");
  in.skip(payload.size(), "attribute payload");
  return {.id = id, .value = value, .payload = payload};
}

}  // namespace kernspect
