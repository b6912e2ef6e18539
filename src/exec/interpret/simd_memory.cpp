// Loads and stores for whole warps. Neighbouring lanes mostly use neighbouring addresses or the same
// one, and then half a warp needs one check and one copy. Whatever looks wrong is left to the
// handler that goes lane by lane, which finds the lane and reports it.
#include <cstring>

#include "exec/interpret/memory.hpp"
#include "exec/interpret/simd.hpp"

namespace kernspect::exec {
namespace {

constexpr size_t kHalfWarp = kWarpSize / 2;

// Wider vectors would go through the stack on a CPU that lacks them, which is many times slower.
constexpr size_t kVectorBytes = 32;

template <class T>
struct Vector {
  using Type [[gnu::vector_size(kVectorBytes)]] = T;
};

// Folds it in halves, since going through its elements is several times slower.
template <class Any>
bool is_zero(const Any& vector) {
  using Half [[gnu::vector_size(kVectorBytes / 2)]] = uint64_t;
  const auto words = reinterpret_cast<Vector<uint64_t>::Type>(vector);
  const Half half = __builtin_shufflevector(words, words, 0, 1) | __builtin_shufflevector(words, words, 2, 3);
  return (half[0] | half[1]) == 0;
}

// T is the type in memory, and A that of the address register.
template <class T, class A, Access kAccess>
class WarpTransfer {
 public:
  WarpTransfer(const Op& op, Block& block)
      : op_(op),
        block_(block),
        active_(block.active()),
        addresses_(block.registers.row<const A>(op.in[0])),
        values_(kAccess == Access::Read ? std::span(op.out) : std::span(op.in).subspan(1)),
        first_row_(block.registers.row<Held<T>>(values_[0])),
        size_(static_cast<A>(sizeof(T) * values_.size())) {}

  void run() {
    const bool has_window = use_window(find_window());
    if (has_window && op_.fixed_access && values_.size() == 1 &&
        run_fixed(block_.fixed_accesses[*op_.fixed_access]))
      return;
    const Pattern pattern = has_window && values_.size() == 1 ? find_pattern(active_) : Pattern::Scattered;
    block_.for_each_active_warp([&](uint32_t warp, uint32_t lanes) {
      if (lanes == kWholeWarp && pattern != Pattern::Scattered &&
          copy_halves(size_t{warp} * kWarpSize, pattern))
        return;
      if (has_window && copy_scattered(size_t{warp} * kWarpSize, lanes)) return;
      if constexpr (kAccess == Access::Read) {
        load_lanes(op_, block_, warp, lanes);
      } else {
        store_lanes(op_, block_, warp, lanes);
      }
    });
  }

 private:
  void study(FixedAccess& fixed) const {
    fixed = {true, find_pattern(block_.all_lanes()), kWholeWarp};
    block_.all_lanes().for_each([&](uint32_t lane) {
      const A offset = addresses_[lane] + bias_;
      if (offset > last_ || offset % sizeof(T) != 0) fixed.safe_warps &= ~(1U << lane / kWarpSize);
    });
  }

  // Runs an access whose addresses never change. Returns false if some warp needs checking. The warps before
  // it are then done twice, which changes nothing.
  bool run_fixed(FixedAccess& fixed) const {
    if (!fixed.is_known) study(fixed);
    const Pattern pattern = fixed.pattern;
    bool are_safe = true;
    block_.for_each_active_warp([&, safe_warps = fixed.safe_warps](size_t warp, uint32_t lanes) {
      const size_t first = warp * kWarpSize;
      are_safe &= (safe_warps >> warp & 1) != 0;
      if (!are_safe) return;
      if (lanes == kWholeWarp && pattern != Pattern::Scattered) {
        for (const size_t half : {first, first + kHalfWarp})
          copy_half(first_row_ + half, host_ + (addresses_[half] + bias_), pattern);
      } else if (lanes == kWholeWarp >> kHalfWarp && pattern != Pattern::Scattered && is_whole(warp)) {
        copy_half(first_row_ + first, host_ + (addresses_[first] + bias_), pattern);
      } else {
        for_each_bit(lanes, [&](uint32_t i) {
          copy_one(first_row_[first + i], host_ + (addresses_[first + i] + bias_));
        });
      }
    });
    return are_safe;
  }

  bool is_whole(size_t warp) const { return block_.all_lanes().warps[warp] == kWholeWarp; }

  // Returns the window of the first active lane.
  Window find_window() const {
    if (op_.space == Space::Shared) return block_.memory.shared();
    return block_.memory.common_window(Site::of(op_, kAccess), block_.address_of(op_, active_.first()));
  }

  bool use_window(const Window& window) {
    // Alignment is tested on offsets, so borrowed memory that starts askew counts from its first aligned
    // byte.
    const uint64_t skipped = (0 - window.start) & (size_ - 1);
    if (window.size < skipped + size_) return false;
    host_ = window.host + skipped;
    bias_ = static_cast<A>(static_cast<uint64_t>(op_.offset) - window.start - skipped);
    last_ = static_cast<A>(window.size - skipped - size_);
    return true;
  }

  // The pattern that every half of every whole warp has.
  Pattern find_pattern(const Mask& lanes) const {
    constexpr size_t kPerVector = kVectorBytes / sizeof(A);
    using Addresses = typename Vector<A>::Type;
    Addresses steps;
    for (size_t i = 0; i < kPerVector; ++i) steps[i] = static_cast<A>(i * sizeof(T));
    Addresses moved = {};
    Addresses strayed = {};
    bool has_whole_warp = false;
    for (size_t warp = 0, warps = block_.warps; warp < warps; ++warp) {
      if (lanes.warps[warp] != kWholeWarp) continue;
      has_whole_warp = true;
      const A* addresses = addresses_ + warp * kWarpSize;
      for (size_t lane = 0; lane < kWarpSize; lane += kPerVector) {
        Addresses distances;
        std::memcpy(&distances, addresses + lane, sizeof distances);
        distances -= addresses[lane / kHalfWarp * kHalfWarp];
        moved |= distances;
        strayed |= distances - (steps + static_cast<A>(lane % kHalfWarp * sizeof(T)));
      }
    }
    if (!has_whole_warp) return Pattern::Scattered;
    if (is_zero(strayed)) return Pattern::Consecutive;
    return kAccess == Access::Read && is_zero(moved) ? Pattern::Uniform : Pattern::Scattered;
  }

  bool copy_halves(size_t first, Pattern pattern) const {
    const A low = addresses_[first] + bias_;
    const A high = addresses_[first + kHalfWarp] + bias_;
    const A furthest = std::max(low, high);
    const A reach = pattern == Pattern::Consecutive ? (kHalfWarp - 1) * sizeof(T) : 0;
    if (furthest > last_ || reach > last_ - furthest || (low | high) % sizeof(T) != 0) return false;
    // The next block usually wants what follows this one's, and comes too soon for the hardware to notice.
    const size_t ahead = size_t{block_.warps} * kWarpSize * sizeof(T);
    if (sizeof(A) == 8 && last_ - furthest > ahead) {
      __builtin_prefetch(host_ + low + ahead);
      __builtin_prefetch(host_ + high + ahead);
    }
    copy_half(first_row_ + first, host_ + low, pattern);
    copy_half(first_row_ + first + kHalfWarp, host_ + high, pattern);
    return true;
  }

  static void copy_half(Held<T>* __restrict row, uint8_t* __restrict host, Pattern pattern) {
    std::array<T, kHalfWarp> values;
    if constexpr (kAccess == Access::Write) {
      for (size_t i = 0; i < kHalfWarp; ++i) values[i] = static_cast<T>(row[i]);
      std::memcpy(host, sizeof(T) == sizeof *row ? static_cast<void*>(row) : values.data(), sizeof values);
    } else if (pattern == Pattern::Uniform) {
      T value;
      std::memcpy(&value, host, sizeof value);
#pragma GCC unroll 1  // unrolled first, it would not be vectorised
      for (size_t i = 0; i < kHalfWarp; ++i) row[i] = to_held(value);
    } else if constexpr (sizeof(T) == sizeof *row) {
      std::memcpy(row, host, sizeof values);
    } else {
      std::memcpy(values.data(), host, sizeof values);
      for (size_t i = 0; i < kHalfWarp; ++i) row[i] = to_held(values[i]);
    }
  }

  static void copy_one(Held<T>& held, uint8_t* host) {
    auto value = static_cast<T>(held);
    if (kAccess == Access::Read) {
      std::memcpy(&value, host, sizeof value);
      held = to_held(value);
    } else {
      std::memcpy(host, &value, sizeof value);
    }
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
      Held<T>* row = block_.registers.template row<Held<T>>(values_[element]) + first;
      const auto copy = [row, &offsets, host = host_ + element * sizeof(T)](uint32_t i) {
        copy_one(row[i], host + offsets[i]);
      };
      if (lanes == kWholeWarp) {
        for (uint32_t i = 0; i < kWarpSize; ++i) copy(i);
      } else {
        for_each_bit(lanes, copy);
      }
    }
    return true;
  }

  const Op& op_;
  Block& block_;
  const Mask& active_;
  const A* addresses_;
  std::span<const Slot> values_;
  Held<T>* first_row_;
  A size_;  // of one lane's access
  uint8_t* host_ = nullptr;
  A bias_ = 0;  // turns an address register into an offset in the window
  A last_ = 0;  // the highest offset that is in bounds
};

template <class T, class A, Access kAccess>
[[gnu::flatten]] void transfer(const Op& op, Block& block) {
  WarpTransfer<T, A, kAccess>(op, block).run();
}

template <class T, Access kAccess>
void vectorize(Binder& in) {
  const Op& op = in.op;
  const std::span<const Slot> values =
      kAccess == Access::Read ? std::span(op.out) : std::span(op.in).subspan(1);
  if (!std::ranges::all_of(values, holds<T>) || op.space == Space::Local ||
      op.space == Space::ClusterShared || op.is_indivisible)
    return;
  if (op.in[0].width == Width::Long) use_simd<transfer<T, uint64_t, kAccess>>(in);
  if (op.in[0].width == Width::Word && op.space == Space::Shared)
    use_simd<transfer<T, uint32_t, kAccess>>(in);
}

template <class Unsigned>
void vectorize_size(Binder& in) {
  if (in.instruction.opcode == Opcode::St) return vectorize<Unsigned, Access::Write>(in);
  if constexpr (sizeof(Unsigned) < 4) {
    if (is_signed(in.instruction.type())) return vectorize<std::make_signed_t<Unsigned>, Access::Read>(in);
  }
  vectorize<Unsigned, Access::Read>(in);
}

}  // namespace

void vectorize_memory(Binder& in) {
  switch (bytes_of(in.instruction.type())) {
    case 1: return vectorize_size<uint8_t>(in);
    case 2: return vectorize_size<uint16_t>(in);
    case 4: return vectorize_size<uint32_t>(in);
    default: return vectorize_size<uint64_t>(in);
  }
}

}  // namespace kernspect::exec
