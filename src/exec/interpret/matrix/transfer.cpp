// The instructions that move matrices between memory and a warp's registers.
#include <cmath>
#include <cstring>

#include "exec/interpret/matrix/factor.hpp"
#include "exec/interpret/matrix/fragment.hpp"
#include "exec/interpret/matrix/tile.hpp"

namespace kernspect::exec {
namespace {

// wmma.load and wmma.store.
struct FragmentTransfer {
  Fragment fragment;
  Address address;
  std::optional<Slot> stride;
  bool is_row_major;
  bool stores;

  Site site() const { return {address.space, stores ? Access::Write : Access::Read, address.origin}; }

  // The ISA asks that each row start at a multiple of the fragment's size in a thread. But CUDA's guide
  // allows a stride of any multiple of 16 bytes, and real kernels pad their rows by that, so no more is asked
  // here.
  uint64_t alignment() const {
    constexpr uint64_t kEnough = 16;
    return std::min<uint64_t>(fragment.slots().size() * std::max(fragment.bits() / 8, 4U), kEnough);
  }

  void check_alignment(Block& block, uint64_t base, uint64_t step, uint32_t lane) const {
    // If the first two rows are aligned, then so are all.
    for (const uint64_t start : {base, base + step * fragment.bits() / 8})
      block.memory.resolve(site(), start, std::max(fragment.bits() / 8, 1U), alignment(), lane);
  }

  void run(Block& block, uint32_t warp) const {
    const Registers& registers = block.registers;
    const uint32_t first = warp * kWarpSize;
    const uint64_t base = registers.read(address.base, first) + static_cast<uint64_t>(address.offset);
    const uint32_t dense_step = is_row_major ? fragment.columns() : fragment.rows();
    const uint64_t step = stride ? registers.read(*stride, first) : dense_step;
    const uint32_t size = std::max(fragment.bits() / 8, 1U);
    check_alignment(block, base, step, first);
    for (const Fragment::Element& element : fragment.elements()) {
      const uint64_t index =
          is_row_major ? element.row * step + element.column : element.column * step + element.row;
      const uint64_t bit = index * fragment.bits();
      uint8_t* host = block.memory.resolve(site(), base + bit / 8, size, first + element.lane);
      if (stores) {
        const uint64_t value = fragment.read_bits(registers, warp, element);
        std::memcpy(host, &value, size);
      } else {
        uint64_t value = 0;
        std::memcpy(&value, host, size);
        fragment.write_bits(registers, warp, element, value >> bit % 8);
      }
    }
  }
};

// The registers that a matrix is loaded to or stored from.
std::vector<Slot> moved_slots(const Binder& in, bool stores) {
  if (!stores) return in.op.out;
  return {in.op.in.begin() + 1, in.op.in.begin() + 1 + std::ssize(in.operand(1).parts())};
}

void bind_fragment_transfer(Binder& in, MatrixRole role) {
  const Instruction& instruction = in.instruction;
  const bool stores = instruction.opcode == Opcode::WmmaStore;
  Fragment fragment(instruction, role, instruction.type(), moved_slots(in, stores));
  const bool is_row_major = in.require_one({Modifier::Row, Modifier::Col}) == 0;
  const std::optional<Slot> stride = in.operand_count() > 2 ? std::optional(in.op.in.back()) : std::nullopt;
  const auto transfer = std::make_shared<FragmentTransfer>(
      FragmentTransfer{std::move(fragment), in.op.address(), stride, is_row_major, stores});
  use_for_warp(in, [transfer](const Op&, Block& block, uint32_t warp) { transfer->run(block, warp); });
  vectorize_fragment_transfer(in, transfer->fragment, is_row_major, stride, transfer->alignment());
}

Tile read_tile(const Registers& registers, Slot slot, uint32_t warp) {
  return Tile::at(registers.row<uint32_t>(slot) + size_t{warp} * kWarpSize);
}

void write_tile(const Registers& registers, Slot slot, uint32_t warp, const Tile& tile) {
  tile.store(registers.row<uint32_t>(slot) + size_t{warp} * kWarpSize);
}

void check_tiles(const Binder& in, const std::vector<Slot>& slots, size_t count) {
  const auto is_word = [&in](Slot slot) {
    return slot.width == Width::Word || slot.row == in.program.sink.row;
  };
  const bool is_plain =
      in.instruction.shape == ptx::MatrixShape{8, 8, 0} && in.instruction.type() == Type::B16;
  if (!is_plain || slots.size() != count || !std::ranges::all_of(slots, is_word))
    throw Unsupported{"only .m8n8 tiles of .b16 are supported"};
}

// Checks the rows that the first `count` lanes of a warp point to, and returns where the host has them.
std::array<uint8_t*, kWarpSize> find_rows(Block& block, Address address, uint32_t warp, size_t count,
                                          Access access) {
  std::array<uint8_t*, kWarpSize> rows;
  const uint32_t first = warp * kWarpSize;
  for (uint32_t i = 0; i < count; ++i) {
    const uint64_t start =
        block.registers.read(address.base, first + i) + static_cast<uint64_t>(address.offset);
    rows[i] = block.memory.resolve({address.space, access, address.origin}, start, kRowBytes, first + i);
  }
  return rows;
}

// The forms for elements of 8 bits and fewer, which go byte by byte.
void bind_byte_transfer(Binder& in, bool stores, const std::vector<Slot>& slots) {
  const Type packed = in.instruction.types[1];
  const uint32_t bits = packed == Type::B6x16P32 ? 6 : (packed == Type::B4x16P64 ? 4 : 8);
  in.require_one({Modifier::X1, Modifier::X2, Modifier::X4});
  in.take(Modifier::Trans);
  use_for_warp(in, [=](const Op& op, Block& block, uint32_t warp) {
    const size_t count = slots.size() * 8;
    const auto hosts = find_rows(block, op.address(), warp, count, stores ? Access::Write : Access::Read);
    std::array<Chunk, kWarpSize> rows;
    for (size_t row = 0; row < count && !stores; ++row) {
      std::memcpy(rows[row].data(), hosts[row], kRowBytes);
      rows[row] = spread_to_bytes(rows[row], bits, 0);
    }
    for (uint32_t index = 0; index < slots.size(); ++index) {
      uint8_t* held = block.registers.row<uint8_t>(slots[index]) + size_t{warp} * sizeof(Tile);
      for (uint32_t byte = 0; byte < sizeof(Tile); ++byte) {
        const auto [row, offset] = place_of_tile_byte(op.source->shape, index, byte);
        if (stores) {
          hosts[row][offset] = held[byte];
        } else {
          held[byte] = rows[row][offset];
        }
      }
    }
  });
}

// ldmatrix and stmatrix. Lane 8t + r gives the address of row r of tile t.
void bind_tile_transfer(Binder& in) {
  const bool stores = in.instruction.opcode == Opcode::Stmatrix;
  const std::vector<Slot> slots = moved_slots(in, stores);
  if (in.instruction.type() != Type::B16) return bind_byte_transfer(in, stores, slots);
  check_tiles(in, slots, size_t{1} << in.require_one({Modifier::X1, Modifier::X2, Modifier::X4}));
  const Address address = in.op.address();
  use_for_warp(in, [=, transposes = in.take(Modifier::Trans)](const Op&, Block& block, uint32_t warp) {
    const std::array<uint8_t*, kWarpSize> rows =
        find_rows(block, address, warp, slots.size() * 8, stores ? Access::Write : Access::Read);
    for (size_t t = 0; t < slots.size(); ++t) {
      Tile tile{};
      if (stores) tile = read_tile(block.registers, slots[t], warp);
      for (size_t r = 0; r < 8 && !stores; ++r) tile.load_row(r, rows[t * 8 + r]);
      if (transposes) tile = transposed(tile);
      for (size_t r = 0; r < 8 && stores; ++r) tile.store_row(r, rows[t * 8 + r]);
      if (!stores) write_tile(block.registers, slots[t], warp, tile);
    }
  });
  vectorize_tile_load(in);
}

void bind_transpose(Binder& in) {
  const std::vector<Slot> slots = {in.op.out[0], in.op.in[0]};
  check_tiles(in, slots, 2);
  in.require_one({Modifier::Trans});
  use_for_warp(in, [slots](const Op&, Block& block, uint32_t warp) {
    write_tile(block.registers, slots[0], warp, transposed(read_tile(block.registers, slots[1], warp)));
  });
}

}  // namespace

void bind_matrix(Binder& in) {
  switch (in.instruction.opcode) {
    case Opcode::Mma:
    case Opcode::WmmaMma: return bind_mma(in);
    case Opcode::WmmaLoadA: return bind_fragment_transfer(in, MatrixRole::A);
    case Opcode::WmmaLoadB: return bind_fragment_transfer(in, MatrixRole::B);
    case Opcode::WmmaLoadC:
    case Opcode::WmmaStore: return bind_fragment_transfer(in, MatrixRole::Accumulator);
    case Opcode::Movmatrix: return bind_transpose(in);
    default: return bind_tile_transfer(in);
  }
}

}  // namespace kernspect::exec
