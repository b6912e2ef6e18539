// A kernel and its callees, decoded into one list of operations. Each operation runs for many
// threads of a block at once, and each register is a row with a column for every thread.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "exec/ir/mask.hpp"
#include "ptx/ir.hpp"

namespace kernspect::exec {

class Machine;
struct Op;

// A predicate takes one bit for each lane. A Long takes two rows. Values narrower than a Word
// take a Word, with anything in the high bits.
enum class Width : uint8_t { Predicate, Word, Long };

struct Slot {
  uint32_t row = 0;
  Width width = Width::Word;
  bool is_negated = false;  // only a predicate can be
};

// Shared and local addresses are 32 bits wide, whatever register holds them.
constexpr bool has_short_addresses(ptx::Space space) {
  return space == ptx::Space::Shared || space == ptx::Space::Local;
}

// The pointers that an address may come from. lower/origins.hpp explains them.
struct Origin {
  // In order. Each is the address of a variable, or that of a word in the window of the parameters.
  std::vector<uint64_t> roots = {};

  // Whether something was added that may be the distance to another allocation.
  bool has_wide_offset = false;

  bool operator==(const Origin&) const = default;
};

using Handler = std::function<void(const Op&, Machine&)>;

// An operation that waits for other lanes of its warp.
struct Collective {
  using Values = std::array<uint64_t, kWarpSize>;

  std::optional<Slot> members;  // nothing if the whole warp must be at this very operation
  std::optional<Slot> value;    // that each lane shows to the others

  // Writes the results of `lanes`. `present` also has those that meet them from other operations.
  std::function<void(const Op&, Machine&, uint32_t warp, uint32_t lanes, uint32_t present, const Values&)>
      finish;
};

struct Barrier {
  enum class Reduction : uint8_t { None, Count, All, Any };

  Slot id;
  std::optional<Slot> threads;  // nothing for the whole block
  bool has_constant_id = false;
  bool only_arrives = false;
  Reduction reduction = Reduction::None;  // from in[0] to out[0]
};

struct Op {
  Handler run;
  std::optional<Slot> guard;
  std::vector<Slot> out;
  std::vector<Slot> in;

  // Of a memory access, whose address is in[0].
  int64_t offset = 0;
  ptx::Space space = ptx::Space::Generic;
  uint32_t origin = 0;  // into Program::origins
  std::optional<uint32_t>
      fixed_access;  // its number, if its addresses in shared memory are the same in every block

  std::vector<uint32_t> targets;  // of a jump
  bool returns = false;
  uint32_t skips =
      0;  // for a conditional jump over operations that all lanes pass straight through, how many
  std::shared_ptr<const Collective> collective;
  std::shared_ptr<const Barrier> barrier;
  const ptx::Instruction* source = nullptr;

  // For a comparison whose handler tests the opposite, or with its sources swapped.
  bool inverts = false;
  bool swaps = false;

  // For the JIT.
  bool is_instruction = false;  // it does the work of `source`, rather than preparing an operand
  uint8_t work = 20;            // what interpreting it costs for each warp; 1 with vector instructions
  std::vector<Slot> last_uses;  // temporaries that nothing reads after it
};

// Where an argument or a result is: in registers, each with an equal part of it, or else in the frame.
struct Location {
  std::vector<Slot> slots;
  uint64_t frame_offset = 0;
  uint64_t size = 0;
};

struct Routine {
  std::string_view name;
  ptx::Body body;
  uint32_t entry = 0;
  uint64_t frame_size = 0;
  uint64_t frame_alignment = 1;
  std::vector<Location> parameters;
  std::vector<Location> returns;
  std::vector<Slot> saved;  // its registers, if a call from it may come back into it
};

struct CallSite {
  const Routine* caller = nullptr;
  uint32_t resume = 0;
  std::vector<Location> arguments;
  std::vector<Location> results;
};

struct SpecialSlot {
  Slot slot;
  ptx::Special special = ptx::Special::Tid;
  uint32_t axis = 0;
};

struct Program {
  std::map<uint32_t, Routine> routines;           // by function
  std::map<uint64_t, const Routine*> by_address;  // those that can be called
  const Routine* kernel = nullptr;
  std::vector<CallSite> calls;

  // Callees come before callers, and loops before what follows them. Running the lowest operation
  // that has lanes waiting therefore brings diverged lanes together again.
  std::vector<Op> ops;
  std::vector<Op> prologue;  // gives the same results in every block, so it runs once

  // Arithmetic on the block's index. The interpreter runs it before its first operation in each block.
  // Compiled code does it again where it needs a result, which is mostly one scalar instruction.
  std::vector<Op> index_ops;

  // Each access that may reach an allocation has one of its own. The first has no roots, and serves all
  // others.
  std::vector<Origin> origins = {Origin{}};
  std::vector<uint64_t> roots;               // of them all, in order
  mutable std::once_flag stray_access_told;  // on standard error, for callers who take no warnings

  uint32_t fixed_accesses = 0;
  uint32_t rows = 0;
  std::vector<std::pair<Slot, uint64_t>> constants;
  std::vector<SpecialSlot> specials;
  Slot frame;      // where the running function's variables start in the lane's local memory
  Slot stack_top;  // and where the used part of that ends
  Slot carry;

  uint64_t static_shared = 0;
  uint64_t local_size = 0;      // for each lane
  bool uses_variables = false;  // and so has addresses in it that belong to one module
  bool moves_stack = false;
  bool has_unbounded_stack = false;  // through recursion or alloca

  // From one lane's local memory to the next.
  uint64_t local_stride() const { return (local_size + 15) / 16 * 16; }
};

}  // namespace kernspect::exec
