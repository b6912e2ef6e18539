#include "exec/interpret/matrix/fragment.hpp"

#include "exec/interpret/float_type.hpp"

namespace kernspect::exec {
namespace {

constexpr uint32_t kTileLines = 8;
constexpr uint32_t kLanesPerLine = 4;

double decode_half(uint64_t bits) {
  static const std::vector<float> kValues = [] {
    std::vector<float> values(size_t{1} << 16);
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(kF16.decode(i));
    return values;
  }();
  return kValues[bits];
}

double decode(Type type, uint64_t bits) {
  constexpr uint32_t kTf32Bits = 0xffffe000;  // a tensor core ignores the rest
  switch (type) {
    case Type::F16: return decode_half(bits);
    case Type::BF16: return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case Type::TF32: return std::bit_cast<float>(static_cast<uint32_t>(bits) & kTf32Bits);
    default:
      return is_float(type) ? FloatType::of(type).decode(bits)
                            : static_cast<double>(static_cast<int64_t>(IntegerType::of(type).value(bits)));
  }
}

}  // namespace

std::vector<Slot> in_order_of_tiles(const Instruction& instruction, MatrixRole role, Type type,
                                    std::span<const Slot> slots) {
  std::vector<Slot> ordered(slots.begin(), slots.end());
  const bool has_wide_elements = bits_of(type) == 16 || type == Type::TF32;
  if (instruction.opcode == Opcode::Mma || role == MatrixRole::Accumulator || !has_wide_elements)
    return ordered;
  // Each product of 16 rows by 8 columns that wmma is made of has its registers side by side.
  const size_t group = role == MatrixRole::B && instruction.shape.n == 16 ? 1 : 2;
  const uint32_t lines = role == MatrixRole::B ? instruction.shape.n : instruction.shape.m;
  for (size_t first = 0; lines == 16 * group && first + 4 * group <= ordered.size(); first += 4 * group) {
    const std::span<Slot> middle = std::span(ordered).subspan(first + group, 2 * group);
    std::ranges::swap_ranges(middle.first(group), middle.last(group));
  }
  return ordered;
}

Fragment::Fragment(Type type, std::vector<Slot> slots) : type_(type), slots_(std::move(slots)) {
  if (bits() == 0 || bits() > 64) throw Unsupported{"one of its types is not supported"};
  if (is_float(type) && type != Type::TF32) FloatType::of(type);
}

Fragment::Fragment(const Instruction& instruction, MatrixRole role, Type type, std::span<const Slot> slots)
    : Fragment(type, in_order_of_tiles(instruction, role, type, slots)) {
  const ptx::MatrixShape shape = instruction.shape;
  const bool is_by_columns =
      role == MatrixRole::B || (role == MatrixRole::Accumulator && has_transposed_sums(shape));
  rows_ = role == MatrixRole::B ? shape.k : shape.m;
  columns_ = role == MatrixRole::A ? shape.k : shape.n;
  const uint32_t lines = is_by_columns ? columns_ : rows_;
  const uint32_t length = is_by_columns ? rows_ : columns_;
  const uint32_t run = role == MatrixRole::Accumulator ? 2 : per_slot();  // neighbours in one lane
  const auto count = static_cast<uint32_t>(slots_.size() * per_slot());
  const bool tiles_evenly =
      lines != 0 && length != 0 && lines % kTileLines == 0 && length % (kLanesPerLine * run) == 0;
  // wmma's f16 fragments hold each element more than once.
  if (!tiles_evenly || count * kWarpSize % (lines * length) != 0)
    throw Unsupported{"its operands do not fit its shape"};
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    for (uint32_t index = 0; index < count; ++index) {
      const uint32_t tile = index / run;
      const uint32_t line = lane / kLanesPerLine + kTileLines * (tile % (lines / kTileLines));
      const uint32_t along =
          (lane % kLanesPerLine * run + index % run + kLanesPerLine * run * (tile / (lines / kTileLines))) %
          length;
      elements_.push_back({lane, index / per_slot(), index % per_slot() * bits(),
                           is_by_columns ? along : line, is_by_columns ? line : along});
    }
  }
}

Fragment Fragment::of_quads(MatrixRole role, bool is_row_major, Type type, std::vector<Slot> slots) {
  Fragment fragment(type, std::move(slots));
  const uint32_t count = role == MatrixRole::Accumulator ? 8 : 4;
  if (fragment.slots_.size() * fragment.per_slot() != count)
    throw Unsupported{"its operands do not fit its shape"};
  fragment.rows_ = role == MatrixRole::B ? count : kWarpSize;
  fragment.columns_ = role == MatrixRole::B ? kWarpSize : count;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const uint32_t first_line = lane % 16 / 4 * 8 + lane / 16 * 4;
    for (uint32_t index = 0; index < count; ++index) {
      const bool holds_a_line = role == MatrixRole::Accumulator || is_row_major == (role == MatrixRole::A);
      uint32_t line = first_line + (holds_a_line ? lane % 4 : index);
      uint32_t along = holds_a_line ? index : lane % 4;
      if (type == Type::F32) {
        line = first_line + (lane & 1) + (index & 2);
        along = (index & 5) + (lane & 2);
      }
      const bool is_b = role == MatrixRole::B;
      fragment.elements_.push_back({lane, index / fragment.per_slot(),
                                    index % fragment.per_slot() * fragment.bits(), is_b ? along : line,
                                    is_b ? line : along});
    }
  }
  return fragment;
}

uint64_t Fragment::read_bits(const Registers& registers, uint32_t warp, const Element& element) const {
  return registers.read(slots_[element.slot], warp * kWarpSize + element.lane) >> element.shift &
         low_bits(bits());
}

void Fragment::write_bits(const Registers& registers, uint32_t warp, const Element& element,
                          uint64_t value) const {
  const uint32_t lane = warp * kWarpSize + element.lane;
  const uint64_t mask = low_bits(bits()) << element.shift;
  registers.write(slots_[element.slot], lane,
                  (registers.read(slots_[element.slot], lane) & ~mask) | (value << element.shift & mask));
}

std::vector<double> Fragment::read(const Registers& registers, uint32_t warp) const {
  std::vector<double> matrix(size_t{rows_} * columns_);
  for (const Element& element : elements_)
    matrix[element.row * columns_ + element.column] = decode(type_, read_bits(registers, warp, element));
  return matrix;
}

void Fragment::write(const Registers& registers, uint32_t warp, const std::vector<double>& matrix) const {
  const std::optional<FloatType> real = is_float(type_) ? std::optional(FloatType::of(type_)) : std::nullopt;
  for (const Element& element : elements_) {
    const double value = matrix[element.row * columns_ + element.column];
    write_bits(registers, warp, element,
               real ? real->encode(value) : static_cast<uint64_t>(static_cast<int64_t>(value)));
  }
}

}  // namespace kernspect::exec
