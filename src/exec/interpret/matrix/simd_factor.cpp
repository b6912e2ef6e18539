#include <cmath>
#include <cstring>

#include "exec/interpret/matrix/factor.hpp"
#include "exec/interpret/simd.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace kernspect::exec {
namespace {

// Converts an f16 without doing arithmetic on subnormal floats, which is slow.
float widen_half(uint32_t bits) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const uint32_t size = bits & 0x7fffU;
  const uint32_t normal = (size << 13) + kRebias + (size >= 0x7c00 ? kRebias : 0);
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(size)) * 0x1p-24F);
  return std::bit_cast<float>((size < 0x400 ? subnormal : normal) | (bits & 0x8000U) << 16);
}

using ValueTable = std::array<float, 256>;

ValueTable make_table(const FloatFormat& format, uint32_t shift) {
  ValueTable table;
  for (uint32_t bits = 0; bits < table.size(); ++bits)
    table[bits] = static_cast<float>(format.decode(bits >> shift));
  return table;
}

// In a byte of its own, an e2m1 has two spare bits on each side.
const ValueTable& table_of(const Packing& packing) {
  static const std::array kTables = {make_table(kE4M3, 0), make_table(kE5M2, 0), make_table(kE2M3, 0),
                                     make_table(kE3M2, 0), make_table(kE2M1, 2), make_table(kE2M1, 0)};
  switch (packing.type) {
    case Type::E4M3: return kTables[0];
    case Type::E5M2: return kTables[1];
    case Type::E2M3: return kTables[2];
    case Type::E3M2: return kTables[3];
    default: return kTables[packing.bits == 8 ? 4 : 5];
  }
}

// `widen` takes a word whose low bits are the element, with anything above them.
template <class Widen>
void unpack_words(const uint32_t* __restrict packed, size_t lines, size_t depth, uint32_t bits,
                  float* __restrict values, const Widen& widen) {
  for (size_t position = 0; position < depth * bits; position += bits, values += lines) {
    const uint32_t* words = packed + position / 32 * lines;
    const uint32_t shift = position % 32;
    for (size_t first = 0; first < lines; first += 8) {
      for (size_t i = first; i < first + 8; ++i) values[i] = widen(words[i] >> shift);
    }
  }
}

template <class Element, class Widen>
void unpack_as(const Packing& packing, const uint32_t* packed, size_t lines, size_t depth,
               float* __restrict values, const Widen& widen) {
  if (!packing.is_transposed) return unpack_words(packed, lines, depth, packing.bits, values, widen);
  using Loose [[gnu::may_alias]] = Element;
  const auto* elements = reinterpret_cast<const Loose*>(packed);
  for (size_t i = 0; i < lines * depth; ++i) values[i] = widen(elements[i]);
}

#if defined(__x86_64__)
// The host has an instruction for this, which GCC 12 does not find by itself.
[[gnu::target("avx2,f16c")]] void unpack_halves(const uint32_t* packed, size_t lines, size_t depth,
                                                bool is_transposed, float* values) {
  const auto* halves = reinterpret_cast<const __m128i*>(packed);
  if (is_transposed) {
    for (size_t i = 0; i < lines * depth; i += 8)
      _mm256_storeu_ps(values + i, _mm256_cvtph_ps(_mm_loadu_si128(halves++)));
    return;
  }
  const __m256i low_then_high =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  for (size_t k = 0; k < depth; k += 2, values += lines) {
    for (size_t line = 0; line < lines; line += 8, values += 8, halves += 2) {
      const __m256i words = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(halves));
      const __m256i parted = _mm256_permute4x64_epi64(_mm256_shuffle_epi8(words, low_then_high), 0xd8);
      _mm256_storeu_ps(values, _mm256_cvtph_ps(_mm256_castsi256_si128(parted)));
      _mm256_storeu_ps(values + lines, _mm256_cvtph_ps(_mm256_extracti128_si256(parted, 1)));
    }
  }
}
#endif

void unpack_any(const Packing& packing, const uint32_t* packed, size_t lines, size_t depth, float* values) {
  const auto as = [&]<class Element>(Element, const auto& widen) {
    unpack_as<Element>(packing, packed, lines, depth, values, widen);
  };
  const uint32_t above = 32 - packing.bits;
  if (packing.type == Type::F16) return as(uint16_t{}, [](uint32_t bits) { return widen_half(bits); });
  if (packing.type == Type::BF16)
    return as(uint16_t{}, [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  if (packing.type == Type::TF32)
    return as(uint32_t{}, [](uint32_t bits) { return std::bit_cast<float>(bits & 0xffffe000); });
  if (is_float(packing.type))
    return as(uint8_t{}, [table = table_of(packing).data()](uint32_t bits) { return table[bits & 0xff]; });
  const uint32_t kept = is_signed(packing.type) ? UINT32_MAX : UINT32_MAX >> above;
  as(uint8_t{}, [=](uint32_t bits) {
    const auto extended = static_cast<uint32_t>(static_cast<int32_t>(bits << above) >> above);
    return static_cast<float>(static_cast<int32_t>(extended & kept));
  });
}

using Quad [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = uint32_t;
using Octet [[gnu::vector_size(32)]] = uint32_t;
using LooseOctet [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = uint32_t;

// Transposes the two squares of 4 by 4 words that lie side by side.
void transpose_squares(std::array<Octet, 4>& lines) {
  const Octet low01 = __builtin_shufflevector(lines[0], lines[1], 0, 8, 1, 9, 4, 12, 5, 13);
  const Octet high01 = __builtin_shufflevector(lines[0], lines[1], 2, 10, 3, 11, 6, 14, 7, 15);
  const Octet low23 = __builtin_shufflevector(lines[2], lines[3], 0, 8, 1, 9, 4, 12, 5, 13);
  const Octet high23 = __builtin_shufflevector(lines[2], lines[3], 2, 10, 3, 11, 6, 14, 7, 15);
  lines[0] = __builtin_shufflevector(low01, low23, 0, 1, 8, 9, 4, 5, 12, 13);
  lines[1] = __builtin_shufflevector(low01, low23, 2, 3, 10, 11, 6, 7, 14, 15);
  lines[2] = __builtin_shufflevector(high01, high23, 0, 1, 8, 9, 4, 5, 12, 13);
  lines[3] = __builtin_shufflevector(high01, high23, 2, 3, 10, 11, 6, 7, 14, 15);
}

// Lane 4g + q of a register goes to `to[q * step + g]`.
void spread_tile(const uint32_t* lanes, uint32_t* to, size_t step) {
  const auto* quads = reinterpret_cast<const Quad*>(lanes);
  std::array<Octet, 4> lines;
  for (size_t g = 0; g < 4; ++g)
    lines[g] = __builtin_shufflevector(quads[g], quads[g + 4], 0, 1, 2, 3, 4, 5, 6, 7);
  transpose_squares(lines);
  for (size_t q = 0; q < 4; ++q) *reinterpret_cast<LooseOctet*>(to + q * step) = lines[q];
}

void collect_tile(const uint32_t* from, size_t step, uint32_t* lanes) {
  std::array<Octet, 4> lines;
  for (size_t q = 0; q < 4; ++q) lines[q] = *reinterpret_cast<const LooseOctet*>(from + q * step);
  transpose_squares(lines);
  auto* octets = reinterpret_cast<LooseOctet*>(lanes);
  for (size_t g = 0; g < 4; g += 2) {
    octets[g / 2] = __builtin_shufflevector(lines[g], lines[g + 1], 0, 1, 2, 3, 8, 9, 10, 11);
    octets[g / 2 + 2] = __builtin_shufflevector(lines[g], lines[g + 1], 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

// Calls `visit(lanes, line, group, part)` for the first `count` registers. A tile takes `parts` registers,
// its first line is `line`, and `group` counts the tiles before it along that line.
template <class Visit>
void for_each_register(const WarpMatrix& matrix, size_t count, size_t parts, const Visit& visit) {
  const Slot* slot = matrix.slots.data();
  for (size_t group = 0; slot != matrix.slots.data() + count; ++group) {
    for (size_t line = 0; line < matrix.lines; line += 8) {
      for (size_t part = 0; part < parts; ++part)
        visit(matrix.registers.row<uint32_t>(*slot++) + size_t{matrix.warp} * kWarpSize, line, group, part);
    }
  }
}

}  // namespace

Workspace& workspace() {
  // NOLINTNEXTLINE(modernize-make-unique): that would write zeros to all of it
  thread_local const std::unique_ptr<Workspace> kRoom(new Workspace);
  return *kRoom;
}

void unpack(const Packing& packing, const uint32_t* packed, uint32_t lines, uint32_t depth, float* values) {
  call_with_simd([&]<size_t kWords> {
#if defined(__x86_64__)
    if (kWords >= 8 && packing.type == Type::F16)
      return unpack_halves(packed, lines, depth, packing.is_transposed, values);
#endif
    unpack_any(packing, packed, lines, depth, values);
  });
  if (packing.is_negated) std::transform(values, values + size_t{lines} * depth, values, std::negate());
}

uint32_t narrow_to_half(uint32_t single) {
  const uint32_t size = single & 0x7fffffff;
  if (size > 0x7f800000) return static_cast<uint32_t>(kF16.nan());
  const auto value = std::bit_cast<float>(size);
  const uint32_t bits =
      value < 0x1p-14F ? static_cast<uint32_t>(value * 0x1p24F) : (size - ((127 - 15) << 23)) >> 13;
  return (single >> 16 & 0x8000) | std::min(bits, static_cast<uint32_t>(kF16.infinity()));
}

float value_of_scale(Type type, uint8_t bits) {
  if (type == Type::UE4M3) return table_of({Type::E4M3})[bits & 0x7f];
  return static_cast<float>(decode_e8m0(bits));
}

// Each 4 bits of metadata say which two of four units are stored. A unit has 16 bits, or 8 for narrower
// types.
void expand_sparse(const Packing& packing, Workspace& room, Product& product) {
  const uint32_t unit_bits = packing.bits >= 16 ? 16 : 8;
  std::fill_n(room.a.begin(), product.m * product.k, 0.0F);
  std::fill_n(room.is_absent.begin(), product.m * product.k, 1);
  for (uint32_t stored = 0; stored < product.k / 2; ++stored) {
    const uint32_t unit = stored * packing.bits / unit_bits;
    for (uint32_t row = 0; row < product.m; ++row) {
      const uint32_t place = unit / 2 * 4 + (room.metadata[row] >> 2 * unit & 3);
      const uint32_t k = (place * unit_bits + stored * packing.bits % unit_bits) / packing.bits;
      room.a[k * product.m + row] += room.sparse_a[stored * product.m + row];
      room.is_absent[k * product.m + row] = 0;
    }
  }
  product.is_absent = room.is_absent.data();
}

void gather_words(const WarpMatrix& matrix, uint32_t words_in_line, uint32_t* packed, size_t stride) {
  call_with_simd([&]<size_t> {
    for_each_register(matrix, matrix.lines * words_in_line / kWarpSize, 1,
                      [=](const uint32_t* lanes, size_t line, size_t group, size_t) {
                        spread_tile(lanes, packed + 4 * group * stride + line, stride);
                      });
  });
}

void read_sums(const WarpMatrix& matrix, Type type, uint32_t* sums, size_t stride) {
  if (type != Type::F16) {
    return call_with_simd([&]<size_t> {
      for_each_register(matrix, matrix.slots.size(), 2,
                        [=](const uint32_t* lanes, size_t line, size_t group, size_t part) {
                          spread_tile(lanes, sums + (8 * group + part) * stride + line, 2 * stride);
                        });
    });
  }
  for_each_register(matrix, matrix.slots.size(), 1,
                    [=](const uint32_t* lanes, size_t line, size_t group, size_t) {
                      for (size_t i = 0; i < size_t{2} * kWarpSize; ++i)
                        sums[(8 * group + i % 8) * stride + line + i / 8] =
                            std::bit_cast<uint32_t>(widen_half(lanes[i / 2] >> i % 2 * 16));
                    });
}

void write_sums(const WarpMatrix& matrix, Type type, const uint32_t* sums, size_t stride) {
  if (type != Type::F16) {
    return call_with_simd([&]<size_t> {
      for_each_register(matrix, matrix.slots.size(), 2,
                        [=](uint32_t* lanes, size_t line, size_t group, size_t part) {
                          collect_tile(sums + (8 * group + part) * stride + line, 2 * stride, lanes);
                        });
    });
  }
  for_each_register(matrix, matrix.slots.size(), 1, [=](uint32_t* lanes, size_t line, size_t group, size_t) {
    for (size_t lane = 0; lane < kWarpSize; ++lane) {
      const uint32_t* even = sums + (8 * group + lane % 4 * 2) * stride + line + lane / 4;
      lanes[lane] = narrow_to_half(even[0]) | narrow_to_half(even[stride]) << 16;
    }
  });
}

// The four lanes of a quad hold the metadata of rows g and g + 8. With wide elements a lane has 16 bits of
// each row, and with narrow ones it has 32 of one. The selector chooses among the lanes if fewer than four
// are needed.
void read_metadata(const Registers& registers, Slot slot, uint32_t warp, uint32_t selector, uint32_t bits,
                   uint32_t bytes, uint64_t* rows) {
  const uint32_t pieces = bytes / 16;
  for (uint32_t row = 0; row < 16; ++row) {
    const uint32_t quad = warp * kWarpSize + row % 8 * 4;
    rows[row] = 0;
    for (uint32_t piece = 0; piece < pieces; ++piece) {
      const uint32_t chosen = selector * pieces + piece;
      if (bits >= 16) {
        rows[row] |= (registers.read(slot, quad + chosen) >> row / 8 * 16 & 0xffff) << 16 * piece;
      } else {
        rows[row] |= (registers.read(slot, quad + 2 * chosen + row / 8) & UINT32_MAX) << 32 * piece;
      }
    }
  }
}

Chunk spread_to_bytes(const Chunk& packed, uint32_t bits, uint32_t shift) {
  unsigned __int128 all = 0;
  std::memcpy(&all, packed.data(), sizeof all);
  Chunk bytes;
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<uint8_t>((static_cast<uint64_t>(all >> i * bits) & low_bits(bits)) << shift);
  return bytes;
}

}  // namespace kernspect::exec
