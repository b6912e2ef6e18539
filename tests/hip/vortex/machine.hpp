// A functional model of Vortex 2.x, which the tests load as libvortex.so in place of the real simulator.
//
// A Vortex core has several warps, and a warp runs one instruction on all of its active lanes at once.
// Nothing in the hardware notices when lanes disagree about a branch: the program must narrow the mask
// itself, with split, join and pred. So a fault of our compiler can be silent on the hardware, and this model
// is made to be stricter. It fails a launch, with a message, for each of these:
//
//   - a branch or an indirect jump on which the active lanes disagree;
//   - a join that matches no split, or two sides of a split that reach different joins;
//   - an access outside every buffer, without permission, or unaligned;
//   - an instruction that the chosen machine lacks.
//
// Registers and fresh memory hold garbage. Time, caches and the floating-point flags are not modelled.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

namespace vortex_model {

inline constexpr uint32_t kMostLanes = 32;

// VORTEX_MODEL sets these by name, as in "width=64 cores=2 seed=7".
struct Machine {
  uint32_t width = 32;
  uint32_t cores = 1;
  uint32_t warps = 4;  // of each core
  uint32_t lanes = 4;  // of each warp
  uint32_t atomics = 1;
  uint32_t zicond = 1;
  uint32_t bad_shifts = 0;  // With 1, `srai` by 32 or more is a logical shift, as it is on simx.
  uint32_t seed = 0;        // With 0, warps take turns at every instruction. Any other seed draws the order.
  uint32_t report = 0;      // With 1, each launch says on stderr what it used.

  uint64_t local_memory_base() const { return width == 32 ? 0xffff0000 : 0x1ffff0000; }

  // The simulator reports 16 KiB, but its addresses wrap around after this many bytes.
  uint64_t usable_local_memory() const { return width == 32 ? 4096 : 2048; }

  // Both widths keep registers in 64 bits. On RV32 the upper half repeats the sign, as RV64 does for an int.
  uint64_t to_register(uint64_t value) const { return width == 32 ? uint64_t(int32_t(value)) : value; }
  uint64_t to_unsigned(uint64_t value) const { return width == 32 ? uint32_t(value) : value; }
};

// This is thrown to end a launch.
struct Fault {
  std::string cause;
};

inline std::string hex(uint64_t value) {
  char text[20];
  std::snprintf(text, sizeof text, "%#lx", value);
  return text;
}

// The fields of an instruction, with the names that the RISC-V specification gives them.
struct Instruction {
  uint32_t bits;

  uint32_t field(int low, int count) const { return bits >> low & ((1U << count) - 1); }
  uint32_t opcode() const { return field(0, 7); }
  uint32_t rd() const { return field(7, 5); }
  uint32_t funct3() const { return field(12, 3); }
  uint32_t rs1() const { return field(15, 5); }
  uint32_t rs2() const { return field(20, 5); }
  uint32_t rs3() const { return field(27, 5); }
  uint32_t funct7() const { return field(25, 7); }

  uint64_t sign_from(int bit) const { return bits >> 31 != 0 ? ~uint64_t{0} << bit : 0; }
  uint64_t i_immediate() const { return sign_from(11) | field(20, 11); }
  uint64_t s_immediate() const { return sign_from(11) | field(25, 6) << 5 | rd(); }
  uint64_t u_immediate() const { return sign_from(31) | field(12, 19) << 12; }
  uint64_t b_immediate() const {
    return sign_from(12) | field(7, 1) << 11 | field(25, 6) << 5 | field(8, 4) << 1;
  }
  uint64_t j_immediate() const {
    return sign_from(20) | field(12, 8) << 12 | field(20, 1) << 11 | field(21, 10) << 1;
  }

  [[noreturn]] void refuse() const { throw Fault{"this machine has no instruction " + hex(bits)}; }
};

// The registers of one lane.
struct Lane {
  uint64_t x[32];
  uint64_t f[32];
};

}  // namespace vortex_model
