// Loads and stores for whole warps. Neighbouring lanes mostly use neighbouring addresses or the same
// one, and then half a warp needs one check and one copy. Whatever looks wrong is left to the
// handler that goes lane by lane, which finds the lane and reports it.
#include <cstring>

#include "devices/cpu/instructions/memory.hpp"
#include "devices/cpu/instructions/simd.hpp"

namespace kernspect::cpu {
namespace {

constexpr size_t kHalfWarp = kWarpSize / 2;

enum class Pattern : uint8_t { Scattered, Consecutive, Uniform };

// T is the type in memory, and A that of the address register.
template <class T, class A, Access kAccess>
class WarpTransfer {
 public:
  WarpTransfer(const Op& op, Machine& machine)
      : op_(op),
        machine_(machine),
        active_(machine.active()),
        addresses_(machine.registers.row<const A>(op.in[0])),
        values_(kAccess == Access::Read ? std::span(op.out) : std::span(op.in).subspan(1)),
        size_(static_cast<A>(sizeof(T) * values_.size())) {}

  void run() {
    const bool has_window = find_window();
    const Pattern pattern = has_window && values_.size() == 1 ? find_pattern() : Pattern::Scattered;
    for (uint32_t warp = 0, warps = machine_.warps; warp < warps; ++warp) {
      const uint32_t lanes = active_.warps[warp];
      if (lanes == 0) continue;
      if (lanes == kWholeWarp && pattern != Pattern::Scattered &&
          copy_halves(size_t{warp} * kWarpSize, pattern))
        continue;
      if (has_window && copy_scattered(size_t{warp} * kWarpSize, lanes)) continue;
      kAccess == Access::Read ? load_lanes(op_, machine_, warp, lanes)
                              : store_lanes(op_, machine_, warp, lanes);
    }
  }

 private:
  // That of the first lane. Local memory has a different one for each.
  bool find_window() {
    const uint32_t lane = active_.first();
    const uint64_t address = machine_.address_of(op_, lane);
    if (!has_short_addresses(op_.space) && nearest_start(address) == kLocalWindow) return false;
    const Window window = machine_.memory.find(op_.space, address, kAccess, lane);
    if (window.size < size_ || (op_.space == Space::Param && window.start == 0)) return false;
    host_ = window.host;
    bias_ = static_cast<A>(static_cast<uint64_t>(op_.offset) - window.start);
    last_ = static_cast<A>(window.size - size_);
    return true;
  }

  // The pattern that every half of every whole warp has.
  Pattern find_pattern() const {
    std::array<A, kHalfWarp> moved = {};
    std::array<A, kHalfWarp> strayed = {};
    for (size_t half = 0, halves = size_t{machine_.warps} * 2; half < halves; ++half) {
      if (active_.warps[half / 2] != kWholeWarp) continue;
      const A* addresses = addresses_ + half * kHalfWarp;
      const A first = addresses[0];
#pragma GCC unroll 1
      for (uint32_t i = 0; i < kHalfWarp; ++i) {
        moved[i] |= addresses[i] - first;
        strayed[i] |= addresses[i] - first - static_cast<A>(i * sizeof(T));
      }
    }
    A any_moved = 0;
    A any_strayed = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < kHalfWarp; ++i) {
      any_moved |= moved[i];
      any_strayed |= strayed[i];
    }
    if (any_strayed == 0) return Pattern::Consecutive;
    return any_moved == 0 && kAccess == Access::Read ? Pattern::Uniform : Pattern::Scattered;
  }

  bool copy_halves(size_t first, Pattern pattern) const {
    const std::array<A, 2> starts = {addresses_[first] + bias_, addresses_[first + kHalfWarp] + bias_};
    const A furthest = std::max(starts[0], starts[1]);
    const A reach = pattern == Pattern::Consecutive ? (kHalfWarp - 1) * sizeof(T) : 0;
    if (furthest > last_ || reach > last_ - furthest || (starts[0] | starts[1]) % sizeof(T) != 0)
      return false;
    Held<T>* row = machine_.registers.template row<Held<T>>(values_[0]) + first;
    for (size_t half = 0; half < 2; ++half, row += kHalfWarp) {
      std::array<T, kHalfWarp> values;
      if constexpr (kAccess == Access::Write) {
        for (size_t i = 0; i < kHalfWarp; ++i) values[i] = static_cast<T>(row[i]);
        std::memcpy(host_ + starts[half], values.data(), sizeof values);
      } else if (pattern == Pattern::Consecutive) {
        std::memcpy(values.data(), host_ + starts[half], sizeof values);
        for (size_t i = 0; i < kHalfWarp; ++i) row[i] = to_held(values[i]);
      } else {
        std::fill_n(row, kHalfWarp, to_held(load(starts[half])));
      }
    }
    return true;
  }

  T load(size_t offset) const {
    T value;
    std::memcpy(&value, host_ + offset, sizeof value);
    return value;
  }

  bool copy_scattered(size_t first, uint32_t lanes) const {
    std::array<A, kWarpSize> offsets;
    A furthest = 0;
    A low_bits = 0;
    for (size_t i = 0; i < kWarpSize; ++i) {
      offsets[i] = select<A>(lanes, i, addresses_[first + i] + bias_, 0);
      furthest = std::max(furthest, offsets[i]);
      low_bits |= offsets[i];
    }
    if (furthest > last_ || (low_bits & (size_ - 1)) != 0) return false;
    for (size_t element = 0; element < values_.size(); ++element) {
      Held<T>* row = machine_.registers.template row<Held<T>>(values_[element]) + first;
      for_each_bit(lanes, [&](uint32_t i) {
        const size_t offset = offsets[i] + element * sizeof(T);
        if constexpr (kAccess == Access::Read) {
          row[i] = to_held(load(offset));
        } else {
          const auto value = static_cast<T>(row[i]);
          std::memcpy(host_ + offset, &value, sizeof value);
        }
      });
    }
    return true;
  }

  const Op& op_;
  Machine& machine_;
  const Mask& active_;
  const A* addresses_;
  std::span<const Slot> values_;
  A size_;  // of one lane's access
  uint8_t* host_ = nullptr;
  A bias_ = 0;  // turns an address register into an offset in the window
  A last_ = 0;  // the highest offset that is in bounds
};

template <class T, class A, Access kAccess>
void transfer(const Op& op, Machine& machine) {
  WarpTransfer<T, A, kAccess>(op, machine).run();
}

template <class T, Access kAccess>
void vectorize(Op& op) {
  const std::span<const Slot> values =
      kAccess == Access::Read ? std::span(op.out) : std::span(op.in).subspan(1);
  if (!std::ranges::all_of(values, holds<T>) || op.space == Space::Local) return;
  if (op.in[0].width == Width::Long) use_simd<transfer<T, uint64_t, kAccess>>(op);
  if (op.in[0].width == Width::Word && op.space == Space::Shared)
    use_simd<transfer<T, uint32_t, kAccess>>(op);
}

template <class Unsigned>
void vectorize_size(Op& op) {
  if (op.source->opcode == Opcode::St) return vectorize<Unsigned, Access::Write>(op);
  if constexpr (sizeof(Unsigned) < 4) {
    if (is_signed(op.source->type())) return vectorize<std::make_signed_t<Unsigned>, Access::Read>(op);
  }
  vectorize<Unsigned, Access::Read>(op);
}

}  // namespace

void vectorize_memory(Op& op) {
  switch (bytes_of(op.source->type())) {
    case 1: return vectorize_size<uint8_t>(op);
    case 2: return vectorize_size<uint16_t>(op);
    case 4: return vectorize_size<uint32_t>(op);
    default: return vectorize_size<uint64_t>(op);
  }
}

}  // namespace kernspect::cpu
