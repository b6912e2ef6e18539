// Says what the PTX memory model makes of each access in a kernel's code: whether it is weak or strong, its
// scope, and whether it acquires or releases. Such an access is called a site. Sites are worked out once for
// a launch, and numbered, so that the record of an access needs only that number.
#pragma once

#include "exec/state/block_memory.hpp"

namespace kernspect::exec {

// The threads with which an access or a fence can synchronise. A cluster counts as the whole GPU.
enum class Scope : uint8_t { Block, Gpu, System };

Scope scope_of(const Instruction& instruction);

// The path by which an access reaches memory. See order/proxy_fences.hpp.
enum class Proxy : uint8_t { Generic, Async, TensorMap };

struct AccessSite {
  const Op* op = nullptr;
  Access access = Access::Read;
  uint32_t element_size = 0;

  // An atomic, or a volatile, relaxed, acquiring or releasing access. All others are weak.
  bool is_strong = false;
  Scope scope = Scope::Gpu;
  bool is_volatile = false;
  bool acquires = false;
  bool releases = false;

  // It is strong, and its thread gets to see the value. An atomic whose result is unused tells it nothing.
  bool observes = false;

  // It is an asynchronous copy that nobody has waited for yet, and so comes before nothing.
  bool is_pending = false;
  // Its addresses come with a BulkAccess once it has run, and not in batches before.
  bool is_bulk = false;
  // It is a bulk access that comes before only those who have waited for its channel.
  bool is_async = false;
  Proxy proxy = Proxy::Generic;

  bool writes() const { return access != Access::Read; }
};

// The four sites of a `cp.async`, counted from its first.
enum CopySite : uint8_t { kPendingTarget, kPendingSource, kSettledTarget, kSettledSource };

// The three sites of a bulk access, counted from its first.
enum BulkSite : uint8_t { kBulkRead, kBulkWrite, kBulkMap };

// Among which threads of a block something other than a barrier of the whole block may give order.
enum class InnerOrder : uint8_t { None, WithinWarps, Any };

class Sites {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // In Triton's code a read races only with another warp's write, as in code that calls `__syncwarp()`.
  Sites(const Program& program, bool is_from_triton);

  const AccessSite& operator[](uint32_t index) const { return all_[index]; }
  const std::vector<AccessSite>& all() const { return all_; }

  // Returns the first site of `op`, or kNone if it does not reach memory.
  uint32_t first_of(const Op& op) const { return first_[&op - ops_]; }

  InnerOrder inner_order() const { return inner_order_; }

  // Returns true if the code can acquire what another thread has released.
  bool can_acquire() const { return can_acquire_; }

  // Returns true if it can do so from a thread of another block.
  bool can_order_blocks() const { return can_order_blocks_; }

  bool has_counted_barriers() const { return has_counted_barriers_; }
  bool has_fences() const { return has_fences_; }
  // Whether a thread may see a strong write to shared memory by reading that very word.
  bool polls_shared() const { return polls_shared_; }
  // Whether a barrier of the block settles all that has happened to its shared memory. It does not if other
  // blocks or asynchronous operations reach that too.
  bool do_barriers_settle_shared() const { return do_barriers_settle_shared_; }

 private:
  void add(const Op& op, bool is_old);
  void add_bulk(const Op& op);
  void find_order(const Program& program);

  const Op* ops_;
  std::vector<AccessSite> all_;
  std::vector<uint32_t> first_;  // by operation
  InnerOrder inner_order_ = InnerOrder::None;
  bool can_acquire_ = false;
  bool can_order_blocks_ = false;
  bool has_counted_barriers_ = false;
  bool has_fences_ = false;
  bool polls_shared_ = false;
  bool do_barriers_settle_shared_ = true;
};

// Returns true for a fence that orders ordinary accesses, and false for one between proxies.
bool is_memory_fence(const Op& op);

// Returns true if all lanes of a warp load or store a matrix together at `op`.
inline bool moves_matrix(const Op& op) {
  return op.collective && op.source->info().family == Family::Matrix && op.source->opcode != Opcode::Mma &&
         op.source->opcode != Opcode::WmmaMma && op.source->opcode != Opcode::Movmatrix;
}

// Returns the opcode of `op`. Jumps, exits and refusals have none, since their `source` need not say what
// they do.
inline std::optional<Opcode> opcode_of(const Op& op) {
  const bool is_its_own = op.transfer == Transfer::Next || op.transfer == Transfer::Other ||
                          op.transfer == Transfer::Barrier || op.transfer == Transfer::Gate;
  return is_its_own ? std::optional(op.source->opcode) : std::nullopt;
}

}  // namespace kernspect::exec
