// atom and red. Lanes take their turns in order.
#include "exec/interpret/atomic.hpp"

#include <cstring>

#include "exec/interpret/float_type.hpp"
#include "exec/state/simd_level.hpp"

namespace kernspect::exec {
namespace {

// An f32 addition flushes subnormals in global memory, but not in shared memory.
Update take_float_update(Form& in, Type type) {
  const size_t operation = in.require_one({Modifier::Add, Modifier::Min, Modifier::Max});
  const bool may_flush = !in.take(Modifier::Noftz) && type == Type::F32;
  return [=, exact = FloatType::of(type), flushing = FloatType::of(type, may_flush)](
             uint64_t old, uint64_t b, uint64_t, bool is_shared) {
    const FloatType& each = is_shared ? exact : flushing;
    uint64_t result = 0;
    for (uint32_t i = 0; i < each.count; ++i) {
      const double left = each.decode(old, i);
      const double right = each.decode(b, i);
      result |= each.encode(operation == 0 ? with_first_nan(left + right, left, right)
                                           : extreme(left, right, operation == 2))
                << (i * each.bits);
    }
    return result;
  };
}

Update take_integer_update(Form& in, IntegerType type) {
  const auto of_values = [type](auto compute) -> Update {
    return [=](uint64_t old, uint64_t b, uint64_t c, bool) {
      return static_cast<uint64_t>(compute(type.value(old), type.value(b), c));
    };
  };
  using Wide = __int128;
  if (in.take(Modifier::Add)) return [](uint64_t old, uint64_t b, uint64_t, bool) { return old + b; };
  if (in.take(Modifier::And)) return of_values([](Wide old, Wide b, Wide) { return old & b; });
  if (in.take(Modifier::Or)) return of_values([](Wide old, Wide b, Wide) { return old | b; });
  if (in.take(Modifier::Xor)) return of_values([](Wide old, Wide b, Wide) { return old ^ b; });
  if (in.take(Modifier::Min)) return of_values([](Wide old, Wide b, Wide) { return std::min(old, b); });
  if (in.take(Modifier::Max)) return of_values([](Wide old, Wide b, Wide) { return std::max(old, b); });
  if (in.take(Modifier::Inc)) return of_values([](Wide old, Wide b, Wide) { return old >= b ? 0 : old + 1; });
  if (in.take(Modifier::Dec))
    return of_values([](Wide old, Wide b, Wide) { return old == 0 || old > b ? b : old - 1; });
  if (in.take(Modifier::Exch)) return of_values([](Wide, Wide b, Wide) { return b; });
  in.require_one({Modifier::Cas});
  return of_values([](Wide old, Wide b, Wide c) { return old == b ? c : old; });
}

// Updates the value at `host`, and returns the old one. One host thread runs the whole block, so shared
// memory needs no real atomics.
template <class T>
uint64_t apply(uint8_t* host, const Update& update, uint64_t b, uint64_t c, bool is_shared) {
  T old = 0;
  if (is_shared) {
    std::memcpy(&old, host, sizeof old);
    const auto value = static_cast<T>(update(old, b, c, true));
    std::memcpy(host, &value, sizeof value);
    return old;
  }
  const std::atomic_ref<T> word(*reinterpret_cast<T*>(host));
  old = word.load(std::memory_order_relaxed);
  while (!word.compare_exchange_weak(old, static_cast<T>(update(old, b, c, false)))) {
  }
  return old;
}

// A compare-and-swap of a word may cover bytes outside its allocation, as long as it leaves them as they are.
uint8_t* resolve_update(const Op& op, Block& block, uint64_t size, uint32_t lane) {
  const Site site = Site::of(op, Access::Modify);
  const uint64_t address = block.address_of(op, lane);
  if (size != sizeof(uint32_t) || !op.source->has(Modifier::Cas))
    return block.memory.resolve(site, address, size, lane);
  const PartialWord word = block.memory.resolve_word(site, address, lane);
  const uint64_t changed = block.registers.read(op.in[1], lane) ^ block.registers.read(op.in.back(), lane);
  if ((changed & word.outside) != 0) throw block.memory.explain(site, address, size, size, lane);
  return word.host;
}

// The sources are the address, the value of each element, and what a compare-and-swap writes.
template <class T>
void run_atomic(const Op& op, Block& block, const Update& update) {
  const size_t count = op.in.size() - 2;
  const Registers& registers = block.registers;
  const uint64_t first_address = block.address_of(op, block.active().first());
  NearbyAccesses nearby(block.memory, Site::of(op, Access::Modify));
  nearby.move_to(first_address);
  block.for_each_active([&](uint32_t lane) {
    const bool is_shared =
        has_short_addresses(op.space) || window_around(block.address_of(op, lane)) == kSharedWindow;
    const uint64_t size = sizeof(T) * count;
    uint8_t* host = nearby.try_resolve(block.address_of(op, lane), size, size);
    if (host == nullptr) host = resolve_update(op, block, size, lane);
    for (size_t i = 0; i < count; ++i) {
      const uint64_t old = apply<T>(host + i * sizeof(T), update, registers.read(op.in[1 + i], lane),
                                    registers.read(op.in.back(), lane), is_shared);
      if (i < op.out.size()) registers.write(op.out[i], lane, old);
    }
  });
  if (!op.out.empty()) block.note_poll(op, first_address);
}

// Counting in shared memory, as a histogram does, is by far the commonest atomic. This gives false, and has
// done nothing, unless every lane is aligned and within bounds.
bool try_counting(const Op& op, Block& block) {
  const Window shared = block.memory.shared();
  const auto* addresses = block.registers.row<uint32_t>(op.in[0]);
  const auto* amounts = block.registers.row<uint32_t>(op.in[1]);
  const auto offset = static_cast<uint32_t>(op.offset);
  uint32_t highest = 0;
  uint32_t low_bits = 0;
  block.for_each_active([&](uint32_t lane) {
    highest = std::max(highest, addresses[lane] + offset);
    low_bits |= addresses[lane] + offset;
  });
  if (low_bits % sizeof(uint32_t) != 0 || !shared.holds(highest, sizeof(uint32_t))) return false;
  const uint64_t first_address = block.address_of(op, block.active().first());
  uint32_t* results = op.out.empty() ? nullptr : block.registers.row<uint32_t>(op.out[0]);
  block.for_each_active([&](uint32_t lane) {
    auto& count = *reinterpret_cast<uint32_t*>(shared.host + (addresses[lane] + offset));
    const uint32_t old = std::exchange(count, count + amounts[lane]);
    if (results != nullptr) results[lane] = old;
  });
  if (results != nullptr) block.note_poll(op, first_address);
  return true;
}

bool is_counting(const Binder& in) {
  const auto is_word = [](Slot slot) { return slot.width == Width::Word; };
  const Type type = in.instruction.type();
  return (type == Type::U32 || type == Type::S32) && in.instruction.has(Modifier::Add) &&
         in.op.space == Space::Shared && std::ranges::all_of(in.op.in, is_word) &&
         std::ranges::all_of(in.op.out, is_word) && simd_level() != SimdLevel::None;
}

using Bits128 = unsigned __int128;

// Returns what was there.
#if defined(__x86_64__)
[[gnu::target("cx16")]]
#endif
Bits128 swap_if_equal(uint8_t* host, Bits128 expected, Bits128 value) {
  return __sync_val_compare_and_swap(reinterpret_cast<Bits128*>(host), expected, value);
}

// The sources are the address, the halves of the value, and those of what a compare-and-swap writes.
void run_wide_atomic(const Op& op, Block& block) {
  const uint64_t first_address = block.address_of(op, block.active().first());
  block.for_each_active([&](uint32_t lane) {
    const auto value = [&](size_t index) {
      return Bits128{block.registers.read(op.in[index + 1], lane)} << 64 |
             block.registers.read(op.in[index], lane);
    };
    uint8_t* host =
        block.memory.resolve(Site::of(op, Access::Modify), block.address_of(op, lane), sizeof(Bits128), lane);
    Bits128 expected = value(1);
    Bits128 old = swap_if_equal(host, expected, value(3));
    while (old != expected && op.source->has(Modifier::Exch)) {
      expected = old;
      old = swap_if_equal(host, expected, value(3));
    }
    for (size_t i = 0; i < op.out.size(); ++i)
      block.registers.write(op.out[i], lane, static_cast<uint64_t>(old >> 64 * i));
  });
  block.note_poll(op, first_address);
}

}  // namespace

Update take_update(Form& form, Type type) {
  return is_float(type) ? take_float_update(form, type) : take_integer_update(form, IntegerType::of(type));
}

void update_range(const Update& update, uint32_t size, std::span<uint8_t> range, const uint8_t* values,
                  bool is_shared) {
  for (size_t at = 0; at < range.size(); at += size) {
    uint64_t value = 0;
    std::memcpy(&value, values + at, size);
    if (size == 2) apply<uint16_t>(&range[at], update, value, 0, is_shared);
    if (size == 4) apply<uint32_t>(&range[at], update, value, 0, is_shared);
    if (size == 8) apply<uint64_t>(&range[at], update, value, 0, is_shared);
  }
}

void bind_atomic(Binder& in) {
  const uint32_t size = bytes_of(in.instruction.type());
  if (size < 2) throw Unsupported{"one of its types is not supported"};
  in.take(ptx::ModifierGroup::Order);
  if (size == sizeof(Bits128)) {
    in.require_one({Modifier::Exch, Modifier::Cas});
    in.action.run = run_wide_atomic;
    return;
  }
  in.action.run = [size, counts = is_counting(in), update = take_update(in, in.instruction.type())](
                      const Op& op, Block& block) {
    if (counts && try_counting(op, block)) return;
    if (size == 2) run_atomic<uint16_t>(op, block, update);
    if (size == 4) run_atomic<uint32_t>(op, block, update);
    if (size == 8) run_atomic<uint64_t>(op, block, update);
  };
}

}  // namespace kernspect::exec
