// Loads, stores, copies and fences. An asynchronous copy is complete as soon as it is issued.
#include "exec/interpret/memory.hpp"

#include <cstring>

namespace kernspect::exec {
namespace {

uint32_t element_size(const Op& op) {
  return std::min(bytes_of(op.source->type()), 8U);
}

// One host access for each element, so that another thread never sees half of one.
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

// A .b128 goes as two halves.
std::vector<Slot> with_halves(const Decoder& in, const Operand& operand, std::vector<Slot> slots) {
  if (bits_of(in.instruction.type()) % 8 != 0 || slots.size() != in.instruction.vector_size)
    throw Unsupported{"its operands do not fit its type"};
  if (in.instruction.type() != Type::B128) return slots;
  if (slots.size() != 1 || slots[0].width != Width::Long || !operand.parts()[0].is(OperandKind::Register))
    throw Unsupported{"a .b128 must be one register"};
  return {slots[0], high_half(slots[0])};
}

using LoadedBytes = std::array<uint8_t, 64>;

// Correct code reaches past the end of an object in two ways. nvcc widens a load, and says in a pragma which
// bytes it uses. And an ordered load of a word may begin the update of a byte or a short within it.
const uint8_t* resolve_load(const Op& op, Machine& machine, uint32_t lane, uint32_t size,
                            LoadedBytes& spare) {
  const Site site = Site::of(op, Access::Read);
  const uint64_t address = machine.address_of(op, lane);
  if (const uint8_t* host = machine.memory.try_resolve(site, address, size, size, lane)) return host;
  const uint64_t used = op.source->used_bytes & low_bits(size);
  if (used != 0 && address % size == 0 && size <= spare.size()) {
    const auto first = static_cast<uint32_t>(std::countr_zero(used));
    const uint64_t count = std::bit_width(used) - first;
    spare = {};
    std::memcpy(spare.data() + first, machine.memory.resolve(site, address + first, count, 1, lane), count);
    return spare.data();
  }
  ptx::Modifiers modifiers = op.source->modifiers;
  if (size == sizeof(uint32_t) && modifiers.take(ptx::ModifierGroup::Order))
    return machine.memory.resolve_word(site, address, lane).host;
  return machine.memory.resolve(site, address, size, lane);
}

void fence() {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void load(const Op& op, Machine& machine) {
  for (uint32_t warp = 0; warp < machine.active_warps(); ++warp)
    load_lanes(op, machine, warp, machine.active().warps[warp]);
}

void store(const Op& op, Machine& machine) {
  for (uint32_t warp = 0; warp < machine.active_warps(); ++warp)
    store_lanes(op, machine, warp, machine.active().warps[warp]);
}

void decode_load(Decoder& in) {
  Op& op = in.emit(load, in.address(in.operand(1), in.instruction.space()));
  op.out = with_halves(in, in.operand(0), in.destinations(in.operand(0)));
  vectorize_memory(op);
  if (!in.take(ptx::ModifierGroup::Order)) return;
  op.run = [plain = std::move(op.run)](const Op& self, Machine& machine) {
    const uint64_t first_address = machine.address_of(self, machine.active().first());
    plain(self, machine);
    std::atomic_thread_fence(std::memory_order_acquire);
    machine.note_poll(self, first_address);
  };
}

void decode_store(Decoder& in) {
  const auto is_sink = [](const Operand& part) { return part.is(OperandKind::Sink); };
  if (std::ranges::any_of(in.operand(1).parts(), is_sink)) throw Unsupported{"a store cannot skip elements"};
  const std::vector<Slot> values =
      with_halves(in, in.operand(1), in.sources(in.operand(1), in.instruction.type()));
  Op& op = in.emit(store, in.address(in.operand(0), in.instruction.space()));
  op.in.insert(op.in.end(), values.begin(), values.end());
  vectorize_memory(op);
  if (!in.take(ptx::ModifierGroup::Order)) return;
  op.run = [plain = std::move(op.run)](const Op& self, Machine& machine) {
    std::atomic_thread_fence(std::memory_order_release);
    plain(self, machine);
  };
}

// The optional operand is how many bytes to read, or a predicate that says to read none. The rest are zeros.
void decode_copy(Decoder& in) {
  const uint64_t size = in.operand(2).is_integer() ? in.operand(2).constant().bits : 0;
  if (size != 4 && size != 8 && size != 16) throw Unsupported{"its size must be 4, 8 or 16"};
  const bool has_limit = in.operand_count() > (in.instruction.has(Modifier::CacheHint) ? 4 : 3);
  const Slot limit = in.source(in.operand(has_limit ? 3 : 2), Type::B32);
  const Address from = in.address(in.operand(1), Space::Global);
  const auto run = [=](const Op& op, Machine& machine) {
    NearbyAccesses targets(machine.memory, Site::of(op, Access::Write));
    NearbyAccesses sources(machine.memory, {from.space, Access::Read, from.origin});
    machine.active().for_each([&](uint32_t lane) {
      uint64_t wanted = machine.registers.read(limit, lane);
      if (limit.width == Width::Predicate) wanted = wanted != 0 ? 0 : size;
      if (wanted > size)
        throw Fault{FindingKind::BadAccess, lane,
                    fmt::format("cp.async reads {} bytes for a copy of {}", wanted, size)};
      uint8_t* target = targets.resolve(machine.address_of(op, lane), size, size, lane);
      const uint64_t address = machine.registers.read(from.base, lane) + static_cast<uint64_t>(from.offset);
      // A constant size is one instruction.
      if (wanted == 16) return void(std::memmove(target, sources.resolve(address, 16, size, lane), 16));
      if (wanted != 0) std::memmove(target, sources.resolve(address, wanted, size, lane), wanted);
      std::memset(target + wanted, 0, size - wanted);
    });
  };
  in.emit(run, in.address(in.operand(0), in.instruction.space()));
}

}  // namespace

void load_lanes(const Op& op, Machine& machine, uint32_t warp, uint32_t lanes) {
  const uint32_t size = element_size(op);
  const Site site = Site::of(op, Access::Read);
  const bool extends_sign = is_signed(op.source->type());
  for_each_bit(lanes, [&](uint32_t bit) {
    const uint32_t lane = warp * kWarpSize + bit;
    LoadedBytes spare;
    const uint8_t* host =
        machine.memory.try_local(site, machine.address_of(op, lane), size * op.out.size(), lane);
    if (host == nullptr) host = resolve_load(op, machine, lane, size * op.out.size(), spare);
    for (size_t i = 0; i < op.out.size(); ++i) {
      const uint64_t value = load_element(host + i * size, size);
      machine.registers.write(op.out[i], lane,
                              extends_sign ? static_cast<uint64_t>(sign_extend(value, size * 8)) : value);
    }
  });
}

void store_lanes(const Op& op, Machine& machine, uint32_t warp, uint32_t lanes) {
  const uint32_t size = element_size(op);
  const Site site = Site::of(op, Access::Write);
  const std::span<const Slot> values = std::span(op.in).subspan(1);
  for_each_bit(lanes, [&](uint32_t bit) {
    const uint32_t lane = warp * kWarpSize + bit;
    const uint64_t address = machine.address_of(op, lane);
    uint8_t* host = machine.memory.try_local(site, address, size * values.size(), lane);
    if (host == nullptr) host = machine.memory.resolve(site, address, size * values.size(), lane);
    for (size_t i = 0; i < values.size(); ++i)
      store_element(host + i * size, size, machine.registers.read(values[i], lane));
  });
}

void decode_memory(Decoder& in) {
  switch (in.instruction.opcode) {
    case Opcode::St: return decode_store(in);
    case Opcode::CpAsync: return decode_copy(in);
    case Opcode::Fence:
    case Opcode::Membar:
      // The strongest fence serves for every order, scope and proxy.
      in.take(ptx::ModifierGroup::Order);
      for (const Modifier proxy :
           {Modifier::Async, Modifier::AsyncGeneric, Modifier::Tensormap, Modifier::TensormapGeneric,
            Modifier::MbarrierInit, Modifier::SyncRestrictSharedCta, Modifier::SyncRestrictSharedCluster})
        in.take(proxy);
      in.take(Modifier::Sync);
      in.emit([](const Op&, Machine& machine) {
        fence();
        machine.note_poll();
      });
      return;
    default: return decode_load(in);
  }
}

}  // namespace kernspect::exec
