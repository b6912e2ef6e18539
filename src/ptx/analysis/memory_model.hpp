// What loads and stores do to abstract values. That depends on what their address is based on:
//
// - A load from a kernel's parameter gives a value whose origin is that word of the parameter.
// - A variable in the thread's own frame is followed exactly; see frame_memory.hpp.
// - All other memory is beyond our sight. A load from it gives a foreign value, and what is stored there
//   escapes.
#pragma once

#include "ptx/analysis/evidence.hpp"
#include "ptx/analysis/frame_memory.hpp"

namespace kernspect::ptx {

class MemoryModel {
 public:
  MemoryModel(const Kernel& kernel, Evidence& evidence);

  // Returns a value from memory or code that we cannot see. It may be an address if it is wide enough.
  Value foreign(uint32_t size) const {
    return size >= kernel_.pointer_size ? Value{.bases = foreign_} : Value{};
  }
  Value foreign_address() const { return {.bases = foreign_, .is_address = true}; }

  Value load(const FrameMemory& frame, const Value& address, uint32_t size);
  void store(FrameMemory& frame, const Value& address, uint32_t size, const Value& value, bool is_sure);

  // Gives `to` what `from` holds, as passing a parameter does.
  void copy(FrameMemory& frame, Origin from, Origin to);

  // Notes that a value of `size` bytes has gone where we cannot follow it.
  void escape(const Value& value, uint32_t size);

  // Notes that the variables which `address` points into are accessed in a way that we do not follow.
  void escape_boxes(const Value& address);

  // Call this last. If a variable has escaped, it makes everything that the variable ever held escape too.
  void finish();

 private:
  Value load_parameter(uint32_t index, FrameMemory::Offset offset, uint32_t size);
  bool has_escaped(Origin box) const;

  const Kernel& kernel_;
  Evidence& evidence_;
  Origins& origins_;
  OriginSet foreign_;
  std::map<Origin, OriginSet> contents_;
};

}  // namespace kernspect::ptx
