// A Program is a kernel and its callees, decoded into one list of operations. Each operation runs for many
// threads of a block at once, so each register is a row with a column for every thread:
//
//                           lane 0   lane 1   lane 2   ...
//   row 4, for %r1             0        1        2
//   row 5, for the 10         10       10       10
//   row 6, for %r2            10       11       12      after `add.s32 %r2, %r1, 10`
//
// That instruction becomes an operation whose `in` has rows 4 and 5, and whose `out` has row 6. Constants and
// special registers get rows too, so an operand is always a row.
//
// An operation is plain data. It has its instruction, with every type and modifier, and lists the rows that
// it reads and writes. Nothing is hidden in it, so the interpreter, the compiler and any analysis see the
// same. docs/executor.md defines the terms.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <span>

#include "exec/ir/form.hpp"
#include "exec/ir/mask.hpp"

namespace kernspect::exec {

// A predicate takes one bit for each lane. A Long takes two rows. Values narrower than a Word
// take a Word, with anything in the high bits.
enum class Width : uint8_t { Predicate, Word, Long };

// One register, as an operation names it.
struct Slot {
  uint32_t row = 0;
  Width width = Width::Word;
  bool is_negated = false;  // only a predicate can be
};

// Shared and local addresses are 32 bits wide, whatever register holds them.
constexpr bool has_short_addresses(ptx::Space space) {
  return space == ptx::Space::Shared || space == ptx::Space::ClusterShared || space == ptx::Space::Local;
}

// The pointers that an address may come from. lower/origins.hpp explains them.
struct Origin {
  // In order. Each is the address of a variable, or that of a word in the window of the parameters.
  std::vector<uint64_t> roots = {};

  // Whether something was added that may be the distance to another allocation.
  bool has_wide_offset = false;

  bool operator==(const Origin&) const = default;
};

// An operation that waits for other lanes of its warp.
struct Collective {
  std::optional<Slot> members = {};  // nothing if the whole warp must be at this very operation
  std::optional<Slot> value = {};    // that each lane shows to the others
};

inline constexpr uint32_t kBarriers = 16;

struct Barrier {
  enum class Reduction : uint8_t { None, Count, All, Any };

  Slot id;
  std::optional<Slot> threads;   // nothing for the whole block
  bool has_constant_id = false;  // which is a valid one
  bool only_arrives = false;
  Reduction reduction = Reduction::None;  // from in[0] to out[0]

  // Whether it is simply for the whole block.
  bool is_plain() const { return has_constant_id && !threads; }
};

// A register plus a constant.
struct Address {
  Slot base;
  int64_t offset = 0;
  ptx::Space space = ptx::Space::Generic;
  uint32_t origin = 0;  // into Program::origins
};

// Where the lanes that run an operation go afterwards.
enum class Transfer : uint8_t {
  Next,     // To the next operation.
  Jump,     // To its one target.
  Barrier,  // To the next operation, once the block has met there.
  Exit,     // Out of the kernel.
  Trap,     // Nowhere, since it ends the launch.
  Refusal,  // The same, for an instruction that we cannot run.
  Return,   // To the operation after their call.
  Gate,     // To the next operation, once something lets them pass. See Action::pass.
  Other,    // To a function or to one of several targets, or on after a change to the stack or the heap.
};

// The most registers that a `mov` packs or unpacks.
inline constexpr size_t kMostMovedParts = 8;

struct Op {
  // What it does. For a jump or a return that no instruction asks for, this only says where it is, if that.
  const Instruction* source = nullptr;
  Transfer transfer = Transfer::Next;
  bool polls = false;  // It reads something that another thread may change.

  // A load or store of several values, of which another block must see all or none. PTX promises that only
  // for a .b128, but a GPU does it for any 16 bytes, and CUB's scans hand a flag and a sum on in that way.
  bool is_indivisible = false;
  bool is_first_guess = false;  // See lower/first_guesses.hpp.
  // No instruction of the PTX asks for it, so a profile does not count it.
  bool is_extra = false;

  std::optional<Slot> guard = {};
  std::vector<Slot> out = {};
  std::vector<Slot> in = {};

  // Of a memory access, whose address has in[0] as its base.
  int64_t offset = 0;
  Space space = Space::Generic;
  uint32_t origin = 0;  // into Program::origins
  // An access that reaches the same shared memory in every block has a number among all such.
  std::optional<uint32_t> fixed_access = {};
  // For the families with long lists of operands, this says where each operand starts in `in`. A last entry
  // gives the end of the last operand.
  std::vector<uint16_t> operand_starts = {};
  std::optional<Address> from = {};  // of a copy
  // The access must stay within one of these entries of Program::arrays. The list is empty if in doubt.
  std::vector<uint32_t> arrays = {};

  std::vector<uint32_t> targets = {};
  // If this is a conditional jump over operations that all lanes pass straight through, their number.
  uint32_t skips = 0;

  std::optional<Collective> collective = {};
  std::optional<Barrier> barrier = {};
  std::optional<ptx::Special> clock = {};  // that a move reads

  // For a call, its place in Program::calls, and for a refusal in Program::refusals. For a return, its
  // function.
  uint32_t detail = 0;

  Address address() const { return {in[0], offset, space, origin}; }
  std::span<const Slot> operand(size_t index) const {
    return std::span(in).subspan(operand_starts.at(index),
                                 operand_starts.at(index + 1) - operand_starts[index]);
  }

  bool ends_launch() const { return transfer == Transfer::Trap || transfer == Transfer::Refusal; }
};

// The types of a matrix product's result and three sources. wmma leaves out those of A and B when they are
// f16.
inline std::array<Type, 4> product_types(const Instruction& product) {
  const auto& types = product.types;
  if (product.type_count == 2) return {types[0], Type::F16, Type::F16, types[1]};
  return {types[0], types[1], types[2], types[3]};
}

// Calls `visit(slot)` for all that `op` reads, its guard included.
template <class Visit>
void for_each_source(const Op& op, const Visit& visit) {
  const auto visit_any = [&visit](const std::optional<Slot>& slot) {
    if (slot) visit(*slot);
  };
  visit_any(op.guard);
  for (const Slot slot : op.in) visit(slot);
  if (op.from) visit(op.from->base);
  if (op.collective) {
    visit_any(op.collective->members);
    visit_any(op.collective->value);
  }
  if (op.barrier) {
    visit(op.barrier->id);
    visit_any(op.barrier->threads);
  }
}

// Where an argument or a result is: in registers, each with an equal part of it, or else in the frame.
struct Location {
  std::vector<Slot> slots;
  uint64_t frame_offset = 0;
  uint64_t size = 0;
};

// One function of the program.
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
  std::string_view missing_callee = {};  // the name of one that the module only declares
  uint32_t resume = 0;
  std::vector<Location> arguments;
  std::vector<Location> results;
};

// A variable in shared or local memory.
struct Array {
  static constexpr uint64_t kToTheEnd = UINT32_MAX;  // the size of dynamic shared memory

  std::string name;  // empty if the PTX has none for it
  Space space = Space::Shared;
  uint64_t start = 0;
  uint64_t size = 0;
  bool is_in_frame = false;  // Its start counts from Program::frame.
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
  std::vector<std::string> refusals;          // each says what is not supported
  std::deque<Instruction> made_instructions;  // for the operations that compute an operand

  // Callees come before callers, and loops before what follows them. Running the lowest operation
  // that has lanes waiting therefore brings diverged lanes together again.
  std::vector<Op> ops;
  std::vector<Op> prologue;  // gives the same results in every block, so it runs once

  // Arithmetic on the block's index. The interpreter runs it before its first operation in each block.
  // Compiled code does it again where it needs a result, which is mostly one scalar instruction.
  std::vector<Op> index_ops;

  // Each access that may reach an allocation has an origin of its own. The first origin has no roots, and
  // serves all other accesses.
  std::vector<Origin> origins = {Origin{}};
  std::vector<uint64_t> roots;  // of all origins, in order
  // A caller who takes no warnings is told of a stray access once, on standard error.
  mutable std::once_flag stray_access_told;

  uint32_t fixed_accesses = 0;
  std::vector<Array> arrays;  // only of a program that was built to be checked
  uint32_t rows = 0;
  std::vector<std::pair<Slot, uint64_t>> constants;
  std::vector<SpecialSlot> specials;
  Slot frame;      // where the running function's variables start in the lane's local memory
  Slot stack_top;  // and where the used part of that ends
  Slot carry;
  Slot sink;  // for results that nobody wants

  uint64_t static_shared = 0;
  uint64_t local_size = 0;      // for each lane
  bool uses_variables = false;  // and so has addresses in it that belong to one module
  bool moves_stack = false;
  bool has_unbounded_stack = false;  // through recursion or alloca
  uint32_t architecture = 80;        // of the GPU whose tensor cores it imitates
  // Whether its clusters have several blocks. memory/addresses.hpp says what that does to shared addresses.
  bool has_clusters = false;
  bool has_mbarriers = false;
  bool predates_memory_model = false;  // Its target is older than sm_70.

  // Returns the distance from one lane's local memory to the next.
  uint64_t local_stride() const { return (local_size + 15) / 16 * 16; }
};

}  // namespace kernspect::exec
