// Products of matrices with vector instructions, which give the same bits as add_block.
//
// A vector holds one column of D for several rows. A first pass finds E for each of them, with the exponents
// of two k in the halves of each word. A second scales each product by 2^(kept_bits - E), converts it to an
// integer, which cuts it, and adds those. All of that is exact in f32 and s32 as long as E is moderate and
// the sum does not overflow. The few elements for which either fails are left to add_block.
#include <cmath>
#include <cstring>

#include "exec/interpret/matrix/arithmetic.hpp"
#include "exec/interpret/matrix/workspace.hpp"
#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

constexpr int kModerateExponent = 100;
// What stands for the exponent of zero, and of an infinity or a NaN. Any two of these fit 16 bits when added,
// and the second outweighs the first.
constexpr int16_t kOfZero = -4000;
constexpr int16_t kOfInfinity = 12000;

template <size_t kWords>
struct Vectors {
  // GCC ignores the attribute of an alias whose size is a template's argument, but not that of a typedef.
  // NOLINTBEGIN(modernize-use-using)
  typedef float Floats __attribute__((vector_size(4 * kWords), aligned(4), may_alias));
  typedef int32_t Ints __attribute__((vector_size(4 * kWords), aligned(4), may_alias));
  typedef uint32_t Words __attribute__((vector_size(4 * kWords), aligned(4), may_alias));
  typedef int16_t Shorts __attribute__((vector_size(4 * kWords), aligned(4), may_alias));
  // NOLINTEND(modernize-use-using)
};

// The upper half of a float has its exponent. So those of two k go through this together, in one word.
template <size_t kWords>
void pair_exponents(const float* values, size_t stride, size_t lines, size_t depth, int least,
                    uint32_t* pairs) {
  using Words = typename Vectors<kWords>::Words;
  using Shorts = typename Vectors<kWords>::Shorts;
  const Shorts floor = Shorts{} + static_cast<int16_t>(least);
  for (size_t k = 0; k < depth; k += 2, values += 2 * stride, pairs += lines) {
    for (size_t i = 0; i < lines; i += kWords) {
      const Words even = *reinterpret_cast<const Words*>(values + i);
      const Words odd = *reinterpret_cast<const Words*>(values + stride + i);
      const Shorts upper = reinterpret_cast<Shorts>(even >> 16 | (odd & 0xffff0000)) & 0x7fff;
      const auto lower = reinterpret_cast<Shorts>((even & 0xffff) | odd << 16);
      Shorts exponents = (upper >> 7) - 127;
      exponents = exponents > floor ? exponents : floor;
      exponents = upper >= 0x7f80 ? kOfInfinity : exponents;
      *reinterpret_cast<Shorts*>(pairs + i) = (upper | lower) == 0 ? kOfZero : exponents;
    }
  }
}

// Adds one block, of `runs` times kRun products, for one vector of rows in all columns.
template <size_t kWords, size_t kRun>
class BlockAdder {
 public:
  using Floats = typename Vectors<kWords>::Floats;
  using Ints = typename Vectors<kWords>::Ints;
  using Words = typename Vectors<kWords>::Words;
  using Shorts = typename Vectors<kWords>::Shorts;

  BlockAdder(const Arithmetic& rule, const Product& product, Workspace& room, size_t runs)
      : rule_(rule), product_(product), room_(room), runs_(runs) {}

  void add(uint32_t row, uint32_t first) const {
    Ints any_unusual = {};
    for (uint32_t column = 0; column < product_.n; column += kColumns)
      add_columns(row, column, first, any_unusual);
    int32_t any = 0;
    for (size_t i = 0; i < kWords; ++i) any |= any_unusual[i];
    for (uint32_t i = 0; any != 0 && i < product_.n * kWords; ++i) {
      if (room_.is_unusual[i] == 0) continue;
      const auto own_row = static_cast<uint32_t>(row + i % kWords);
      const auto column = static_cast<uint32_t>(i / kWords);
      product_.d[column * product_.d_stride + own_row] = add_block(rule_, product_, own_row, column, first);
    }
  }

 private:
  // Each column is one long chain of steps, so several go together, as many as the host has registers for.
  static constexpr size_t kColumns = kWords == 16 ? 8 : 4;
  // Eight products and an addend stay far below 2^31.
  static constexpr bool kMayOverflow = kRun > 8;
  struct Column {
    Shorts pairs;
    Ints largest;
    Floats scale;
    Words terms;
    Ints sum;
    Ints trouble;  // Only the signs of this count.
  };
  using Columns = std::array<Column, kColumns>;

  template <class Visit>
  static void for_each_column(Columns& columns, const Visit& visit) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kColumns; ++i) visit(columns[i], i);
  }

  Ints& cell_at(uint32_t row, size_t column) const {
    return *reinterpret_cast<Ints*>(product_.d + column * product_.d_stride + row);
  }

  void find_pairs(uint32_t row, uint32_t column, Columns& columns) const {
    const uint32_t* of_a = &room_.exponents_of_a[row];
    const uint32_t* of_b = &room_.exponents_of_b[column];
    for_each_column(columns,
                    [](Column& own, size_t) { own.pairs = Shorts{} + static_cast<int16_t>(2 * kOfZero); });
    for (size_t k = 0; k < (kMayOverflow ? runs_ : 1) * kRun;
         k += 2, of_a += product_.m, of_b += product_.n) {
      for_each_column(columns, [&](Column& own, size_t i) {
        const Shorts sums =
            *reinterpret_cast<const Shorts*>(of_a) + reinterpret_cast<Shorts>(Words{} + of_b[i]);
        own.pairs = sums > own.pairs ? sums : own.pairs;
      });
    }
  }

  void find_scale(const Ints& addend, Column& column) const {
    const Ints upper = reinterpret_cast<Ints>(column.pairs) >> 16;
    const Ints lower = reinterpret_cast<Ints>(reinterpret_cast<Words>(column.pairs) << 16) >> 16;
    Ints largest = upper > lower ? upper : lower;
    const Ints size = addend & 0x7fffffff;
    Ints own = (size >> 23) - 127;
    own = own > rule_.least_of_c ? own : rule_.least_of_c;
    own = size == 0 ? int{kOfZero} : own;
    largest = own > largest ? own : largest;
    largest = largest < kOfZero / 2 ? 0 : largest;
    column.largest = largest > rule_.least_exponent ? largest : rule_.least_exponent;
    column.scale =
        reinterpret_cast<Floats>(reinterpret_cast<Words>(127 + rule_.kept_bits - column.largest) << 23);
    column.sum = __builtin_convertvector(reinterpret_cast<Floats>(addend) * column.scale, Ints);
    column.trouble = Ints{};
  }

  // Sixteen products never overflow by themselves.
  void add_run(const float* a, const float* b, Columns& columns) const {
    for_each_column(columns, [](Column& own, size_t) { own.terms = Words{}; });
    for (size_t k = 0; k < kRun; ++k, a += product_.m, b += product_.b_stride) {
      for_each_column(columns, [&](Column& own, size_t i) {
        own.terms += reinterpret_cast<Words>(
            __builtin_convertvector(*reinterpret_cast<const Floats*>(a) * b[i] * own.scale, Ints));
      });
    }
    for_each_column(columns, [](Column& own, size_t) {
      const auto total = reinterpret_cast<Ints>(reinterpret_cast<Words>(own.sum) + own.terms);
      if (kMayOverflow) own.trouble |= (own.sum ^ total) & (reinterpret_cast<Ints>(own.terms) ^ total);
      own.sum = total;
    });
  }

  // An element that is unusual keeps its value.
  void add_columns(uint32_t row, uint32_t column, uint32_t first, Ints& any_unusual) const {
    Columns columns;
    find_pairs(row, column, columns);
    for_each_column(columns, [&](Column& own, size_t i) { find_scale(cell_at(row, column + i), own); });
    for (size_t k = first; k < first + (kMayOverflow ? runs_ : 1) * kRun; k += kRun)
      add_run(product_.a + k * product_.m + row, product_.b + k * product_.b_stride + column, columns);
    for_each_column(columns, [&](Column& own, size_t i) {
      Ints trouble = own.trouble | (kModerateExponent - own.largest) | (own.largest + kModerateExponent);
      Ints result;
      finish(own.sum, own.largest, result, trouble);
      Ints& cell = cell_at(row, column + i);
      cell = trouble < 0 ? cell : result;
      *reinterpret_cast<Ints*>(&room_.is_unusual[(column + i) * kWords]) = trouble >> 31;
      any_unusual |= trouble >> 31;
    });
  }

  // The conversion rounds to nearest, so it is taken back by one step where that went up.
  void finish(const Ints& sum, const Ints& largest, Ints& result, Ints& trouble) const {
    const auto size =
        reinterpret_cast<Ints>(sum < 0 ? -reinterpret_cast<Words>(sum) : reinterpret_cast<Words>(sum));
    if (kMayOverflow) trouble |= size | reinterpret_cast<Ints>(reinterpret_cast<Words>(size) + 128);
    const Floats nearest = __builtin_convertvector(size, Floats);
    const auto excess = reinterpret_cast<Ints>(
        reinterpret_cast<Words>(__builtin_convertvector(nearest, Ints)) - reinterpret_cast<Words>(size));
    Ints cut = reinterpret_cast<Ints>(nearest);
    cut = excess > 0 ? cut - 1 : cut;
    const auto unit =
        reinterpret_cast<Floats>(reinterpret_cast<Words>(127 - rule_.kept_bits + largest) << 23);
    if (rule_.has_half_result) {
      // The last bit remembers what was cut, and adding a large enough power of two then rounds once.
      const Floats value = reinterpret_cast<Floats>(excess != 0 ? cut | 1 : cut) * unit;
      const auto power = reinterpret_cast<Floats>(reinterpret_cast<Ints>(value) & 0x7f800000);
      const Floats shifter = (power > 0x1p-14F ? power : 0x1p-14F) * 0x1p13F;
      result = reinterpret_cast<Ints>(value + shifter - shifter);
      trouble |= reinterpret_cast<Ints>(65504.0F - reinterpret_cast<Floats>(result));
    } else {
      result =
          reinterpret_cast<Ints>(reinterpret_cast<Floats>(cut & (-1 << (24 - rule_.result_bits))) * unit);
    }
    result |= result != 0 ? sum & INT32_MIN : 0;
  }

  // Copies, which no store to D can change.
  const Arithmetic rule_;
  const Product product_;
  Workspace& room_;
  const size_t runs_;
};

template <size_t kWords, size_t kRun>
void add_blocks(const Arithmetic& rule, const Product& product, uint32_t block) {
  Workspace& room = workspace();
  const BlockAdder<kWords, kRun> adder(rule, product, room, kRun < 16 ? 1 : block / kRun);
  for (uint32_t first = 0; first < product.k; first += block) {
    pair_exponents<kWords>(product.a + size_t{first} * product.m, product.m, product.m, block,
                           rule.least_of_a, room.exponents_of_a.data());
    pair_exponents<std::min<size_t>(kWords, 8)>(product.b + first * product.b_stride, product.b_stride,
                                                product.n, block, rule.least_of_b,
                                                room.exponents_of_b.data());
    for (uint32_t row = 0; row < product.m; row += kWords) adder.add(row, first);
  }
}

void add_blocks_plainly(const Arithmetic& rule, const Product& product) {
  for (uint32_t first = 0; first < product.k; first += rule.block) {
    for (uint32_t column = 0; column < product.n; ++column) {
      for (uint32_t row = 0; row < product.m; ++row)
        product.d[column * product.d_stride + row] = add_block(rule, product, row, column, first);
    }
  }
}

void multiply_in_blocks(const Arithmetic& rule, const Product& product) {
  static const bool kIsPlain = simd_level() == SimdLevel::None;
  const uint32_t block = std::min(rule.block, product.k);
  if (kIsPlain) return add_blocks_plainly(rule, product);
  call_with_simd([&]<size_t kWords> {
    if (block == 4) return add_blocks<kWords, 4>(rule, product, block);
    if (block == 8) return add_blocks<kWords, 8>(rule, product, block);
    add_blocks<kWords, 16>(rule, product, block);
  });
}

// Requires: it is a product of `mma`, which has one tile of 16 by 8 and at most 64 along K.
void multiply_in_two_halves(Arithmetic rule, const Product& product) {
  constexpr size_t kRows = 16;
  constexpr size_t kColumns = 8;
  constexpr size_t kDeepest = 64;
  assert(product.m == kRows && product.n == kColumns && product.k <= kDeepest);
  std::array<float, kRows * kDeepest> a;
  std::array<uint8_t, kRows * kDeepest> is_absent;
  std::array<float, kColumns * kDeepest> b;
  // The halves take turns, with two of A's stored elements each.
  const size_t run = product.is_absent != nullptr ? 4 : 2;
  for (size_t k = 0; k < product.k; ++k) {
    const size_t to = k / run % 2 * (product.k / 2) + k / (2 * run) * run + k % run;
    std::copy_n(product.a + k * kRows, kRows, &a[to * kRows]);
    std::copy_n(product.b + k * product.b_stride, kColumns, &b[to * kColumns]);
    if (product.is_absent != nullptr)
      std::copy_n(product.is_absent + k * kRows, kRows, &is_absent[to * kRows]);
  }
  std::array<uint32_t, kRows * kColumns> sums = {};
  rule.block = product.k / 2;
  multiply_in_blocks(rule, {kRows, kColumns, product.k, a.data(), b.data(), kColumns, sums.data(), kRows,
                            product.is_absent != nullptr ? is_absent.data() : nullptr});
  for (size_t i = 0; i < sums.size(); ++i) {
    uint32_t& cell = product.d[i / kRows * product.d_stride + i % kRows];
    const auto sum = std::bit_cast<float>(sums[i]);
    const auto addend = std::bit_cast<float>(cell);
    cell =
        std::isnan(sum + addend) ? static_cast<uint32_t>(kF32.nan()) : std::bit_cast<uint32_t>(sum + addend);
    if (rule.has_half_result) cell = round_to_half(double{sum} + addend);
  }
}

// The sums of `term(a, b)` from `first` up to `end` along K, for 16 rows of one column.
template <class Sum, class Term>
std::array<Sum, 16> sum_terms(const Product& product, size_t row, size_t column, size_t first, size_t end,
                              const Term& term) {
  std::array<Sum, 16> sums = {};
  for (size_t k = first; k < end; ++k) {
    const float* a = product.a + k * product.m + row;
    const float b = product.b[k * product.b_stride + column];
    const bool spoils_gaps = product.is_absent != nullptr && !std::isfinite(b);
    if (spoils_gaps) {
      for (size_t i = 0; i < sums.size(); ++i)
        sums[i] += product.is_absent[k * product.m + row + i] != 0 ? 0 : term(a[i], b);
      continue;
    }
#pragma GCC unroll 1
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += term(a[i], b);
  }
  return sums;
}

// No such sum of products reaches 2^24, so floats hold it exactly.
template <class Term>
void multiply_integers(const Product& product, bool saturates, const Term& term) {
  for (size_t column = 0; column < product.n; ++column) {
    for (size_t row = 0; row < product.m; row += 16) {
      const std::array<float, 16> sums = sum_terms<float>(product, row, column, 0, product.k, term);
      uint32_t* cells = product.d + column * product.d_stride + row;
      for (size_t i = 0; i < sums.size(); ++i) {
        const auto sum = static_cast<int32_t>(sums[i]);
        const uint32_t wrapped = cells[i] + static_cast<uint32_t>(sum);
        const bool overflows = ((cells[i] ^ wrapped) & (static_cast<uint32_t>(sum) ^ wrapped)) >> 31 != 0;
        cells[i] = saturates && overflows ? static_cast<uint32_t>(sum < 0 ? INT32_MIN : INT32_MAX) : wrapped;
      }
    }
  }
}

uint32_t cut_double_to_single(double value) {
  const auto nearest = static_cast<float>(value);
  const bool went_up = std::abs(double{nearest}) > std::abs(value) && std::abs(value) < 0x1p128;
  return value != value ? 0x7fffffff : std::bit_cast<uint32_t>(nearest) - (went_up ? 1 : 0);
}

void multiply_scaled(const Product& product) {
  const size_t share = product.k / product.scales;
  const auto term = [](double a, double b) { return a * b; };
  for (size_t column = 0; column < product.n; ++column) {
    for (size_t row = 0; row < product.m; row += 16) {
      uint32_t* cells = product.d + column * product.d_stride + row;
      std::array<double, 16> totals;
      for (size_t i = 0; i < totals.size(); ++i) totals[i] = std::bit_cast<float>(cells[i]);
      for (size_t part = 0; part < product.scales; ++part) {
        const auto sums = sum_terms<double>(product, row, column, part * share, (part + 1) * share, term);
        const double of_b = product.scales_of_b[part * product.b_stride + column];
        for (size_t i = 0; i < sums.size(); ++i)
          totals[i] += sums[i] * product.scales_of_a[part * product.m + row + i] * of_b;
      }
      for (size_t i = 0; i < totals.size(); ++i) cells[i] = cut_double_to_single(totals[i]);
    }
  }
}

}  // namespace

void multiply(const Arithmetic& rule, const Product& product) {
  if (rule.kind == Arithmetic::Kind::Blocks) return multiply_in_blocks(rule, product);
  if (rule.kind == Arithmetic::Kind::TwoHalves) return multiply_in_two_halves(rule, product);
  if (rule.kind == Arithmetic::Kind::Mismatches)
    return multiply_integers(product, false, [](float a, float b) { return std::abs(a - b); });
  call_with_simd([&]<size_t> {
    if (rule.kind == Arithmetic::Kind::Scaled) return multiply_scaled(product);
    multiply_integers(product, rule.saturates, std::multiplies<float>());
  });
}

}  // namespace kernspect::exec
