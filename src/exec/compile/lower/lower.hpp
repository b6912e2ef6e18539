// Writes operations as vector code, with the very bits that the interpreter gives. As there, each
// family takes the modifiers that it implements, and one that is left over leaves the operation to the
// interpreter. Whether an operation can be lowered must not depend on the shapes of its operands.
#pragma once

#include <algorithm>
#include <span>

#include "exec/compile/row_access.hpp"
#include "exec/ir/form.hpp"

namespace kernspect::jit {

using exec::Unsupported;
using ptx::Modifier;
using ptx::Opcode;
using ptx::Space;
using ptx::Type;

// Where an access is on the host, after its check.
struct Checked {
  std::string pointer;  // for lane 0
  int64_t offset = 0;   // of the instruction that `pointer` is for
};

// What a lowering needs from the code around it.
class Operands {
 public:
  Operands(const Plan& planned, Code& text) : plan(planned), code(text) {}
  virtual ~Operands() = default;

  // Returns all that the slot holds, which is 1, 32 or 64 bits.
  virtual Value read(exec::Slot slot) = 0;
  virtual void write(exec::Slot slot, const Value& value) = 0;

  // Leaves the operation to the interpreter unless the i1 `condition` is true.
  virtual void require(const std::string& condition) = 0;

  // Leaves the operation to the interpreter if `condition` is true in any running lane. That is not tested
  // until settle(), so that several conditions can share one branch.
  virtual void avoid(const Value& condition) = 0;

  // Tests what avoid() has gathered. This must come before anything that cannot be undone.
  virtual void settle() = 0;

  // Says that the running lanes have polled. `place` is an i64 that is the same whenever they see the same.
  virtual void note_poll(const std::string& place) = 0;

  const Plan& plan;
  Code& code;
  std::map<const exec::Op*, Checked> checked;  // accesses that an earlier one's check covers
  std::map<const exec::Op*, Value> loaded;     // loads that an earlier one has done along with its own
};

// One operation that is being written.
class Step : public exec::Form {
 public:
  // `ops` starts with this operation, and goes on with those whose checks it may do along with its own.
  Step(Operands& around, std::span<const exec::Op> ops);

  // Returns the low `bits` of a source. By default, that is as many as the instruction's type has.
  Value source(size_t index, uint32_t bits);
  Value source(size_t index) { return source(index, bits_of(instruction.type())); }

  // Extends `value` to fill the register, and leaves the lanes whose guard is false as they were.
  void result(const Value& value, size_t index = 0, bool is_signed = false);

  // Returns the running lanes whose guard is true, of which there may be none.
  Lanes active();

  // Leaves the operation to the interpreter if `condition` is true in one of those.
  void avoid(const Value& condition) { writer.avoid(guard ? condition & *guard : condition); }

  Operands& writer;
  Code& code;
  const Layout& layout;
  const exec::Op& op;
  const std::span<const exec::Op> later;
  const std::optional<Value> guard;
};

// Returns false if `op` surely has no lowering. If it returns true, lower() may still refuse.
bool can_lower(const exec::Op& op);

// Writes the first of `ops`, or throws Unsupported. Requires: can_lower.
void lower(Operands& writer, std::span<const exec::Op> ops);

// These require that it can be lowered. The size is of one lane's access.
bool writes_memory(const exec::Op& op);
uint32_t access_size(const exec::Op& op);

void lower_integer(Step& step);
void lower_float(Step& step);
void lower_conversion(Step& step);
void lower_move(Step& step);
void lower_comparison(Step& step);
void lower_transfer(Step& step);
void lower_atomic(Step& step);
void lower_copy(Step& step);
void lower_warp(Step& step);

}  // namespace kernspect::jit
