// Loads, stores, copies and fences. An asynchronous copy is complete as soon as it is issued.
#include "exec/interpret/memory.hpp"

#include <cstring>

namespace kernspect::exec {
namespace {

uint32_t element_size(const Op& op) {
  return std::min(bytes_of(op.source->type()), 8U);
}

// Loads an element with one access of the host, so that it never sees half of another thread's store.
uint64_t load_element(const uint8_t* host, uint32_t size) {
  uint64_t value = 0;
  switch (size) {
    case 8: std::memcpy(&value, host, 8); break;
    case 4: std::memcpy(&value, host, 4); break;
    case 2: std::memcpy(&value, host, 2); break;
    default: value = *host;
  }
  return value;
}

void store_element(uint8_t* host, uint32_t size, uint64_t value) {
  switch (size) {
    case 8: std::memcpy(host, &value, 8); break;
    case 4: std::memcpy(host, &value, 4); break;
    case 2: std::memcpy(host, &value, 2); break;
    default: *host = static_cast<uint8_t>(value);
  }
}

using LoadedBytes = std::array<uint8_t, 64>;

// One access to each side, which the compiler may not split. Requires: the size is at most 16.
void copy_indivisibly(uint8_t* to, const uint8_t* from, size_t size) {
  using Pair [[gnu::vector_size(16), gnu::may_alias, gnu::aligned(1)]] = uint64_t;
  if (size == sizeof(Pair)) {
    *reinterpret_cast<volatile Pair*>(to) = *reinterpret_cast<const volatile Pair*>(from);
  } else {
    store_element(to, static_cast<uint32_t>(size), load_element(from, static_cast<uint32_t>(size)));
  }
}

// Correct code reaches past the end of an object in two ways. nvcc widens a load, and says in a pragma which
// bytes it uses. And an ordered load or a first guess of a word may begin the update of a byte or a short
// within it.
const uint8_t* resolve_load(const Op& op, Block& block, uint32_t lane, uint32_t size, LoadedBytes& spare) {
  const Site site = Site::of(op, Access::Read);
  const uint64_t address = block.address_of(op, lane);
  if (const uint8_t* host = block.memory.try_resolve(site, address, size, size, lane)) return host;
  const uint64_t used = op.source->used_bytes & low_bits(size);
  if (used != 0 && address % size == 0 && size <= spare.size()) {
    const auto first = static_cast<uint32_t>(std::countr_zero(used));
    const uint64_t count = std::bit_width(used) - first;
    spare = {};
    std::memcpy(spare.data() + first, block.memory.resolve(site, address + first, count, 1, lane), count);
    return spare.data();
  }
  ptx::Modifiers modifiers = op.source->modifiers;
  if (size == sizeof(uint32_t) && (op.is_first_guess || modifiers.take(ptx::ModifierGroup::Order)))
    return block.memory.resolve_word(site, address, lane).host;
  return block.memory.resolve(site, address, size, lane);
}

void fence() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void load(const Op& op, Block& block) {
  block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) { load_lanes(op, block, warp, lanes); });
}

void store(const Op& op, Block& block) {
  block.for_each_active_warp([&](uint32_t warp, uint32_t lanes) { store_lanes(op, block, warp, lanes); });
}

void bind_load(Binder& in) {
  in.action.run = load;
  vectorize_memory(in);
  if (!in.take(ptx::ModifierGroup::Order)) return;
  in.action.run = [plain = std::move(in.action.run)](const Op& self, Block& block) {
    const uint64_t first_address = block.address_of(self, block.active().first());
    plain(self, block);
    std::atomic_thread_fence(std::memory_order_acquire);
    block.note_poll(self, first_address);
  };
}

void bind_store(Binder& in) {
  in.action.run = store;
  vectorize_memory(in);
  if (!in.take(ptx::ModifierGroup::Order)) return;
  in.action.run = [plain = std::move(in.action.run)](const Op& self, Block& block) {
    std::atomic_thread_fence(std::memory_order_release);
    plain(self, block);
  };
}

// Binds cp.async. Its optional operand is how many bytes to read, or a predicate that says to read none. The
// bytes that are not read become zeros.
void bind_copy(Binder& in) {
  const uint64_t size = in.operand(2).is_integer() ? in.operand(2).constant().bits : 0;
  if (size != 4 && size != 8 && size != 16) throw Unsupported{"its size must be 4, 8 or 16"};
  in.action.run = [size](const Op& op, Block& block) {
    const Slot limit = op.in[1];
    const Address from = op.from.value_or(Address{});
    NearbyAccesses targets(block.memory, Site::of(op, Access::Write));
    NearbyAccesses sources(block.memory, {from.space, Access::Read, from.origin});
    block.for_each_active([&](uint32_t lane) {
      uint64_t wanted = block.registers.read(limit, lane);
      if (limit.width == Width::Predicate) wanted = wanted != 0 ? 0 : size;
      if (wanted > size)
        throw Fault{FindingKind::BadAccess, lane,
                    fmt::format("cp.async reads {} bytes for a copy of {}", wanted, size)};
      uint8_t* target = targets.resolve(block.address_of(op, lane), size, size, lane);
      const uint64_t address = block.registers.read(from.base, lane) + static_cast<uint64_t>(from.offset);
      if (wanted == 16) {
        // With a constant size, this is one instruction.
        std::memmove(target, sources.resolve(address, 16, size, lane), 16);
        return;
      }
      if (wanted != 0) std::memmove(target, sources.resolve(address, wanted, size, lane), wanted);
      std::memset(target + wanted, 0, size - wanted);
    });
  };
}

}  // namespace

void load_lanes(const Op& op, Block& block, uint32_t warp, uint32_t lanes) {
  const uint32_t size = element_size(op);
  const Site site = Site::of(op, Access::Read);
  const bool extends_sign = is_signed(op.source->type());
  for_each_bit(lanes, [&](uint32_t bit) {
    const uint32_t lane = warp * kWarpSize + bit;
    LoadedBytes spare;
    const uint8_t* host =
        block.memory.try_local(site, block.address_of(op, lane), size * op.out.size(), lane);
    if (host == nullptr) host = resolve_load(op, block, lane, size * op.out.size(), spare);
    if (op.is_indivisible)
      copy_indivisibly(spare.data(), std::exchange(host, spare.data()), size * op.out.size());
    for (size_t i = 0; i < op.out.size(); ++i) {
      const uint64_t value = load_element(host + i * size, size);
      block.registers.write(op.out[i], lane,
                            extends_sign ? static_cast<uint64_t>(sign_extend(value, size * 8)) : value);
    }
  });
}

void store_lanes(const Op& op, Block& block, uint32_t warp, uint32_t lanes) {
  const uint32_t size = element_size(op);
  const Site site = Site::of(op, Access::Write);
  const std::span<const Slot> values = std::span(op.in).subspan(1);
  for_each_bit(lanes, [&](uint32_t bit) {
    const uint32_t lane = warp * kWarpSize + bit;
    const uint64_t address = block.address_of(op, lane);
    uint8_t* host = block.memory.try_local(site, address, size * values.size(), lane);
    if (host == nullptr) host = block.memory.resolve(site, address, size * values.size(), lane);
    LoadedBytes staged;
    uint8_t* to = op.is_indivisible ? staged.data() : host;
    for (size_t i = 0; i < values.size(); ++i)
      store_element(to + i * size, size, block.registers.read(values[i], lane));
    if (op.is_indivisible) copy_indivisibly(host, staged.data(), size * values.size());
  });
}

void bind_memory(Binder& in) {
  switch (in.instruction.opcode) {
    case Opcode::St: return bind_store(in);
    case Opcode::CpAsync: return bind_copy(in);
    case Opcode::Fence:
    case Opcode::Membar:
      // The strongest fence serves for every order, scope and proxy.
      in.take(ptx::ModifierGroup::Order);
      for (const Modifier proxy :
           {Modifier::Async, Modifier::AsyncGeneric, Modifier::Tensormap, Modifier::TensormapGeneric,
            Modifier::MbarrierInit, Modifier::SyncRestrictSharedCta, Modifier::SyncRestrictSharedCluster})
        in.take(proxy);
      in.take(Modifier::Sync);
      in.action.run = [](const Op&, Block& block) {
        fence();
        block.note_poll();
      };
      return;
    default: return bind_load(in);
  }
}

}  // namespace kernspect::exec
