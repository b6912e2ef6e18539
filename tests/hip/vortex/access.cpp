// Loads, stores and atomics, on global memory, a core's local memory and the console.
#include "arithmetic.hpp"
#include "launch.hpp"

namespace vortex_model {
namespace {

constexpr uint64_t kConsole = 0x40;
constexpr uint64_t kCounters = 0x80;
constexpr uint64_t kCounterBytes = 256;  // of each core
constexpr uint64_t kGarbageWord = kGarbage * uint64_t{0x0101010101010101};

uint64_t extend_sign(uint64_t value, uint32_t size) {
  const uint32_t unused = 64 - 8 * size;
  return int64_t(value << unused) >> unused;
}

}  // namespace

uint8_t* Launch::locate(const Warp& warp, uint64_t address, uint32_t size, int access) {
  if ((address & (size - 1)) != 0) throw Fault{"an unaligned access at " + hex(address)};
  if (uint8_t* bytes = memory_.find(address, size, access)) return bytes;
  const uint64_t offset = address - machine_.local_memory_base();
  if (offset < machine_.usable_local_memory()) return &cores_[warp.core].local_memory[offset];
  throw Fault{std::string(access == kRead ? "a stray read at " : "a stray write at ") + hex(address)};
}

uint64_t Launch::read(const Warp& warp, uint64_t address, uint32_t size) {
  const uint8_t* bytes = locate(warp, address, size, kRead);
  uint64_t value = kGarbageWord;
  if (size == 4) {
    std::memcpy(&value, bytes, 4);  // Every instruction is fetched so, and a fixed size needs no call.
  } else {
    std::memcpy(&value, bytes, size);
  }
  return value ^ kGarbageWord;
}

void Launch::write(const Warp& warp, uint64_t address, uint32_t size, uint64_t value) {
  if (address >= kConsole && address < kCounters && size == 1) return print(address, char(value));
  if (address - (kCounters + warp.core * kCounterBytes) < kCounterBytes) return;
  value ^= kGarbageWord;
  std::memcpy(locate(warp, address, size, kWrite), &value, size);
  if (reservations_.empty()) return;
  std::erase_if(reservations_,
                [&](const auto& reservation) { return reservation.second / 8 == address / 8; });
}

uint32_t Launch::access_size(Instruction instruction, bool is_float) const {
  const uint32_t size = 1 << (instruction.funct3() & 3);
  const bool is_unsigned = instruction.funct3() >= 4;
  if (size * (is_unsigned ? 16 : 8) > machine_.width || (is_float && size < 4)) instruction.refuse();
  if (is_unsigned && instruction.opcode() != 0x03) instruction.refuse();
  return size;
}

void Launch::load(const Warp& warp, Instruction instruction, Lane& lane) {
  const bool is_float = instruction.opcode() == 0x07;
  const uint32_t size = access_size(instruction, is_float);
  const uint64_t value =
      read(warp, machine_.to_unsigned(lane.x[instruction.rs1()] + instruction.i_immediate()), size);
  if (is_float) {
    lane.f[instruction.rd()] = size == 4 ? value | kFloatBox : value;
  } else {
    lane.x[instruction.rd()] = instruction.funct3() >= 4 ? value : extend_sign(value, size);
  }
}

void Launch::store(const Warp& warp, Instruction instruction, const Lane& lane) {
  const bool is_float = instruction.opcode() == 0x27;
  write(warp, machine_.to_unsigned(lane.x[instruction.rs1()] + instruction.s_immediate()),
        access_size(instruction, is_float), (is_float ? lane.f : lane.x)[instruction.rs2()]);
}

void Launch::atomic(const Warp& warp, Instruction instruction, Lane& lane) {
  constexpr uint32_t kReserve = 2, kConditional = 3;
  const uint32_t size = access_size(instruction, false), operation = instruction.funct7() >> 2;
  if (machine_.atomics == 0 || size < 4) instruction.refuse();
  const uint64_t address = machine_.to_unsigned(lane.x[instruction.rs1()]);
  const uint64_t operand = extend_sign(lane.x[instruction.rs2()], size);
  uint64_t result = extend_sign(read(warp, address, size), size);
  if (operation == kReserve) {
    reservations_[&lane] = address;
  } else if (operation == kConditional) {
    if (address >= machine_.local_memory_base())
      throw Fault{"sc never succeeds in the simulator's local memory"};
    const auto reservation = reservations_.extract(&lane);
    result = reservation.empty() || reservation.mapped() != address;
    if (result == 0) write(warp, address, size, operand);
  } else {
    write(warp, address, size, atomic_result(instruction, result, operand));
  }
  lane.x[instruction.rd()] = result;
}

void Launch::print(uint64_t address, char letter) {
  std::string& line = console_[address];
  line += letter;
  if (letter != '\n') return;
  std::printf("#%lu: %s", address - kConsole, line.c_str());
  std::fflush(stdout);
  line.clear();
}

}  // namespace vortex_model
