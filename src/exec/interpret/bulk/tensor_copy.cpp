// Tensor copies, which move a box of a tensor between global and shared memory as a tensor map describes it.
//
// A row goes in pieces of 16 bytes of shared memory, since those are what a swizzle moves. What lies outside
// the tensor is filled by a load and dropped by a store, and neither is a fault. But a store cannot drop a
// part of a piece, so where a row ends within one, a GPU also overwrites the bytes that follow the row.
#include <fmt/format.h>
#include <cstring>

#include "exec/interpret/atomic.hpp"
#include "exec/interpret/bulk/bulk.hpp"
#include "exec/interpret/bulk/tensor_box.hpp"
#include "exec/interpret/swizzle.hpp"

namespace kernspect::exec {
namespace {

constexpr uint32_t kPiece = 16;
constexpr uint64_t kBoxAlignment = 128;
using Piece = std::array<uint8_t, kPiece>;

enum class BoxMode : uint8_t { Tile, FourRows, Pixels };

// The part of one piece that lies within the tensor.
struct Inside {
  uint64_t address = 0;
  uint32_t size = 0;
};

Type type_of(TensorElement element) {
  using enum Type;
  constexpr std::array kTypes = {U8,  U16, U32,  S32, U64, S64,  F16,  F32,
                                 F32, F64, BF16, F32, F32, None, None, None};
  return kTypes.at(static_cast<size_t>(element));
}

// A load keeps subnormal numbers, even of the type that is named for flushing them.
void round_to_tf32(Piece& piece, uint32_t size) {
  constexpr uint32_t kDropped = 0x1fff;
  auto words = std::bit_cast<std::array<uint32_t, 4>>(piece);
  for (uint32_t& word : std::span(words).first(size / sizeof(uint32_t))) {
    const bool is_nan = (word & kF32.nan()) > kF32.infinity();
    word = (is_nan ? static_cast<uint32_t>(kF32.nan()) : word + kDropped / 2 + (word >> 13 & 1)) & ~kDropped;
  }
  piece = std::bit_cast<Piece>(words);
}

Piece pack_six_bits(const Piece& bytes) {
  unsigned __int128 all = 0;
  for (size_t i = 0; i < bytes.size(); ++i) all |= static_cast<unsigned __int128>(bytes[i] & 0x3f) << 6 * i;
  return std::bit_cast<Piece>(all);
}

// A GPU's parameters do not start at an aligned address, so only an aligned parameter's own start tells.
bool is_aligned_parameter(const Kernel& kernel, uint64_t offset) {
  return std::ranges::none_of(kernel.parameters, [offset](const Parameter& parameter) {
    const uint64_t within = offset - parameter.offset.value_or(0);
    return within < parameter.size && parameter.value_alignment.value() >= kTensorMapAlignment &&
           within % kTensorMapAlignment != 0;
  });
}

class TensorCopy {
 public:
  TensorCopy(const Op& op, Block& block, uint32_t lane, BoxMode mode)
      : op_(op), block_(block), lane_(lane), loads_(op.source->spaces[0] != Space::Global) {
    const size_t operand = loads_ ? 1 : 0;
    std::vector<int64_t> coordinates;
    for (size_t i = 1; i < op.operand(operand).size(); ++i)
      coordinates.push_back(static_cast<int32_t>(value_of(op, block, operand, lane, i)));
    read_map(value_of(op, block, operand, lane), mode == BoxMode::FourRows ? 2 : coordinates.size(), mode);
    row_bytes_ = map_.box[0] * bits_in_shared(map_.element) / 8;
    global_piece_ = kPiece * bits_in_global(map_.element) / bits_in_shared(map_.element);
    pitch_ = std::max(row_bytes_, bytes_of(map_.swizzle));
    check_corner(coordinates, mode);
    first_byte_ = coordinates[0] * bits_in_global(map_.element) / 8;
    find_rows(coordinates, mode);
  }

  void load() {
    const bool has_offsets = map_.is_im2col != 0;
    for (const Destination& to : destinations_of(op_, block_, lane_, 2, has_offsets ? 4 : 3)) {
      const SharedPlace box = reach_box(to.address, Access::Write);
      BulkAccess access = start_access(true);
      NearbyAccesses tensor(block_.memory, {Space::Global, Access::Read});
      for_each_piece(box, [&](const SharedPlace& place, const Inside& inside) {
        Piece piece = filling();
        if (inside.size == kPiece) {
          std::memcpy(piece.data(), tensor.resolve(inside.address, kPiece, 1, lane_), kPiece);
        } else if (inside.size != 0) {
          std::memcpy(piece.data(), tensor.resolve(inside.address, inside.size, 1, lane_), inside.size);
        }
        if (map_.element == TensorElement::TF32 || map_.element == TensorElement::TF32Flushed)
          round_to_tf32(piece, inside.size);
        flip(piece, place.offset);
        std::memcpy(place.host, piece.data(), kPiece);
        if (!block_.observer) return;
        access.reads.push_back(global_range(inside.address, inside.size));
        access.writes.push_back(range_at(place, kPiece));
      });
      complete(block_, access, *box.owner, to.barrier, rows_.size() * (row_bytes_ / kPiece) * global_piece_);
    }
  }

  void store() {
    const Update update = op_.source->opcode == Opcode::CpReduceTensor ? find_update() : Update();
    if (map_.element == TensorElement::Padded4) throw bad_map("its type of element cannot be stored");
    BulkAccess access = start_access(!update);
    NearbyAccesses tensor(block_.memory, {Space::Global, update ? Access::Modify : Access::Write});
    for_each_piece(reach_box(value_of(op_, block_, 1, lane_), Access::Read), [&](const SharedPlace& place,
                                                                                 const Inside& inside) {
      if (inside.size == 0) return;
      Piece piece;
      std::memcpy(piece.data(), place.host, kPiece);
      flip(piece, place.offset);
      if (map_.element == TensorElement::Padded6) piece = pack_six_bits(piece);
      uint8_t* target = tensor.resolve(inside.address, inside.size, 1, lane_);
      // Where the buffer itself ends with the row, what a GPU spoils is only its allocator's padding.
      const bool has_room = tensor.try_resolve(inside.address, global_piece_, 1) != nullptr;
      const uint32_t size = has_room ? global_piece_ : inside.size;
      if (update) {
        update_range(update, bytes_of(type_of(map_.element)), {target, size}, piece.data(), false);
      } else {
        std::memcpy(target, piece.data(), size);
      }
      if (!block_.observer) return;
      access.reads.push_back(range_at(place, inside.size));
      access.writes.push_back(global_range(inside.address, size));
    });
    if (block_.observer) block_.observer->access_in_bulk(access);
  }

 private:
  Fault bad_map(std::string_view flaw) const {
    return {FindingKind::BadAccess, lane_, fmt::format("the tensor map of this copy is not valid: {}", flaw)};
  }

  void read_map(uint64_t address, size_t rank, BoxMode mode) {
    if (window_around(address) == kSharedWindow || window_around(address) == kLocalWindow) {
      Fault fault = bad_map("it must be in global or constant memory, or among the kernel's parameters");
      fault.advice = "declare a parameter that holds a tensor map as const __grid_constant__";
      throw fault;
    }
    const bool is_parameter = window_around(address) == kParameterWindow;
    std::memcpy(&map_,
                block_.memory.resolve({Space::Generic, Access::Read}, address, sizeof map_,
                                      is_parameter ? 1 : kTensorMapAlignment, lane_),
                sizeof map_);
    if (is_parameter && !is_aligned_parameter(block_.launch.kernel, address - kParameterWindow))
      throw Fault{FindingKind::Misaligned, lane_,
                  "the tensor map of this copy does not lie at a multiple of 64 bytes"};
    if (!is_parameter) map_range_ = global_range(address, sizeof map_);
    if (const std::optional<std::string> flaw = find_flaw(map_)) throw bad_map(*flaw);
    if (map_.rank() != rank)
      throw bad_map(fmt::format("its rank is {}, but the copy's is {}", map_.rank(), rank));
    if ((map_.is_im2col != 0) != (mode == BoxMode::Pixels))
      throw bad_map("only one of the map and the copy is for im2col");
    if (mode == BoxMode::FourRows && map_.box[1] != 1)
      throw bad_map("to gather or scatter, its box must have one row");
    if (map_.interleave != 0) throw refusal_at_run(op_, lane_, "its tensor map is interleaved");
    if (map_.swizzle == SwizzleWidth::Bytes96) throw refusal_at_run(op_, lane_, "its swizzle spans 96 bytes");
  }

  // Throws for a box whose start is misaligned, or for the store of a tile that starts before the tensor. A
  // GPU calls either an illegal instruction.
  void check_corner(std::span<const int64_t> corner, BoxMode mode) const {
    const int64_t bit = corner[0] * bits_in_shared(map_.element);
    if (bit % (int64_t{8} * kPiece) != 0) {
      throw Fault{FindingKind::Misaligned, lane_,
                  fmt::format("the box of this tensor copy starts at element {} of its rows, but must start "
                              "at a multiple of 16 bytes",
                              corner[0])};
    }
    if (!loads_ && mode == BoxMode::Tile && std::ranges::min(corner) < 0) {
      throw Fault{
          FindingKind::OutOfBounds, lane_,
          fmt::format(
              "the box of this tensor store starts at ({}), but only a load may start before the tensor",
              fmt::join(corner, ", "))};
    }
  }

  void find_rows(std::span<const int64_t> coordinates, BoxMode mode) {
    if (mode == BoxMode::FourRows) {
      rows_ = rows_of_four(map_, coordinates);
    } else if (mode == BoxMode::Pixels) {
      std::vector<int64_t> offsets;
      for (size_t i = 0; loads_ && i < op_.operand(3).size(); ++i)
        offsets.push_back(static_cast<uint16_t>(value_of(op_, block_, 3, lane_, i)));
      rows_ = rows_of_pixels(map_, coordinates, offsets);
    } else {
      // A box may be far larger than any shared memory, so that is checked before its rows are listed.
      uint64_t bytes = row_bytes_;
      for (uint32_t axis = 1; axis < map_.rank(); ++axis)
        bytes *= (map_.box[axis] + map_.steps[axis] - 1) / map_.steps[axis];
      if (bytes > block_.memory.own_shared().size)
        throw Fault{FindingKind::OutOfBounds, lane_,
                    fmt::format("the box of this tensor copy has {} bytes, but shared memory has only {}",
                                bytes, block_.memory.own_shared().size)};
      rows_ = rows_of_tile(map_, coordinates);
    }
  }

  SharedPlace reach_box(uint64_t address, Access access) const {
    return block_.reach_shared(address, (rows_.size() - 1) * pitch_ + row_bytes_, kBoxAlignment, access,
                               lane_);
  }

  BulkAccess start_access(bool is_copy) const {
    return {.op = &op_, .lane = lane_, .is_copy = is_copy, .tensor_map = map_range_};
  }

  // Returns what a load gives outside the tensor. The NaN is the one that `fma.oob` looks for, and is a NaN
  // in each type of float.
  Piece filling() const {
    std::array<uint16_t, kPiece / 2> halves;
    halves.fill(map_.fills_with_nan != 0 ? 0x7ff7 : 0);
    return std::bit_cast<Piece>(halves);
  }

  void flip(Piece& piece, uint32_t offset) const {
    if (map_.atom == SwizzleAtom::Bytes32Flipped && offset / 128 % 2 == 1)
      std::ranges::rotate(piece, piece.begin() + kPiece / 2);
  }

  template <class Visit>
  void for_each_piece(const SharedPlace& box, const Visit& visit) const {
    constexpr std::array<uint32_t, 4> kAtoms = {16, 32, 32, 64};
    const Swizzle swizzle{bytes_of(map_.swizzle), kAtoms.at(static_cast<size_t>(map_.atom))};
    const int64_t row_end = int64_t{map_.sizes[0]} * bits_in_global(map_.element) / 8;
    const Window shared = box.owner->memory.own_shared();
    uint32_t offset = box.offset;
    for (const std::optional<uint64_t>& row : rows_) {
      for (uint32_t i = 0; i < row_bytes_ / kPiece; ++i) {
        const uint32_t at = swizzle(offset + i * kPiece);
        if (!shared.holds(at, kPiece))
          throw box.owner->memory.explain({Space::Shared, Access::Write}, at, kPiece, 1, lane_);
        const int64_t start = first_byte_ + int64_t{i} * global_piece_;
        const int64_t size = std::min<int64_t>(global_piece_, row_end - start);
        visit(SharedPlace{box.owner, at, shared.host + at},
              row && start >= 0 && size > 0
                  ? Inside{*row + static_cast<uint64_t>(start), static_cast<uint32_t>(size)}
                  : Inside{});
      }
      offset += pitch_;
    }
  }

  // Returns the update of a reduction. It cannot be chosen when the instruction is bound, since only the map
  // has the type.
  Update find_update() const {
    Instruction typed = *op_.source;
    if (map_.element == TensorElement::F32 || map_.element == TensorElement::TF32)
      typed.modifiers.add(Modifier::Noftz);
    Form form(typed);
    try {
      if (bytes_of(type_of(map_.element)) >= 2) return take_update(form, type_of(map_.element));
    } catch (const Unsupported&) {
      // The fault below says so.
    }
    throw bad_map("its type of element does not have this reduction");
  }

  const Op& op_;
  Block& block_;
  const uint32_t lane_;
  const bool loads_;
  TensorMap map_;
  std::optional<Range> map_range_;
  BoxRows rows_;
  uint32_t row_bytes_ = 0;     // in shared memory
  uint32_t pitch_ = 0;         // A row that is narrower than its swizzle still takes all of that.
  uint32_t global_piece_ = 0;  // the bytes that one piece has in global memory
  int64_t first_byte_ = 0;     // of each row, counted from the tensor's edge
};

}  // namespace

void bind_tensor_copy(Binder& in) {
  using enum Modifier;
  in.take_one({Dim1d, Dim2d, Dim3d, Dim4d, Dim5d});
  in.take_one({CtaGroup1, CtaGroup2});
  in.take_one({Add, Min, Max, Inc, Dec, And, Or, Xor});
  in.take(Tile);
  if (in.take_one({Im2colW, Im2colW128})) throw Unsupported{"the modes .im2col::w are not supported"};
  BoxMode mode = in.take_one({TileGather4, TileScatter4}) ? BoxMode::FourRows : BoxMode::Tile;
  if (in.take_one({Im2col, Im2colNoOffs})) mode = BoxMode::Pixels;
  use_for_copies(in, [mode](const Op& op, Block& block, uint32_t lane) {
    TensorCopy copy(op, block, lane, mode);
    if (op.source->spaces[0] == Space::Global) return copy.store();
    copy.load();
  });
}

}  // namespace kernspect::exec
