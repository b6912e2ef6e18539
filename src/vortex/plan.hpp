// How to turn a value in the host's layout into the same value in the device's, and back.
#pragma once

#include "base/blob.hpp"
#include "model/field.hpp"

namespace kernspect {

// Generated stubs hold these values, so they never change. `Unknown` is for a value with no known host
// layout.
enum class MoveKind : uint8_t { Bytes, Signed, Unsigned, Pointer, Unknown };

struct Move {
  MoveKind kind = MoveKind::Bytes;
  uint32_t host_offset = 0;
  uint32_t host_size = 0;
  uint32_t device_offset = 0;
  uint32_t device_size = 0;
  std::string name = {};  // "view.rows[2]"
};

// `name` is the value's. Throws ValidationFailed, with no place, if it cannot cross.
std::vector<Move> plan_moves(const Field& host, const Field& device, const std::string& name);

// Buffers are copied as they are, so the two sides must agree on their elements. Returns a sentence for each
// pointer within the value whose elements differ. Requires: plan_moves accepts the two.
std::vector<std::string> find_differing_buffers(const Field& host, const Field& device,
                                                const std::string& name);

// How a variable crosses. An array has the moves of one element, so a plan is small however long that is.
struct VariablePlan {
  uint64_t count = 1;
  uint64_t host_stride = 0;
  uint64_t device_stride = 0;

  // If the variable cannot cross, this is one Unknown move, whose name is a sentence that says why.
  std::vector<Move> moves = {};

  uint64_t host_size() const { return count * host_stride; }
  uint64_t device_size() const { return count * device_stride; }
  bool can_cross() const { return moves.empty() || moves.front().kind != MoveKind::Unknown; }

  // Whether its bytes mean the same on both sides.
  bool is_plain() const;
};

VariablePlan plan_variable(const Field& host, const Field& device, const std::string& name);

// Whether copying the first bytes of the host's value, as Vortex's older runtime does, keeps its meaning.
bool is_prefix_copy(std::span<const Move> moves);

enum class Toward : uint8_t { Device, Host };

// Throws ParameterMismatch, naming the field, if a value does not fit.
// Requires: `from` and `to` are whole values.
void apply_move(const Move& move, Toward toward, const uint8_t* from, uint8_t* to);

}  // namespace kernspect
