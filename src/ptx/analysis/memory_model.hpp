// Loads and stores, by what their address is based on: a kernel parameter's storage yields that
// parameter's origins, a frame variable is followed exactly, and all else is beyond our sight.
#pragma once

#include "ptx/analysis/evidence.hpp"
#include "ptx/analysis/frame_memory.hpp"

namespace kernspect::ptx {

class MemoryModel {
 public:
  MemoryModel(const Kernel& kernel, Evidence& evidence);

  // A value from memory or code that we cannot see, which may be an address if it is wide enough.
  Value foreign(uint32_t size) const {
    return size >= kernel_.pointer_size ? Value{.bases = foreign_} : Value{};
  }
  Value foreign_address() const { return {.bases = foreign_, .is_address = true}; }

  Value load(const FrameMemory& frame, const Value& address, uint32_t size);
  void store(FrameMemory& frame, const Value& address, uint32_t size, const Value& value, bool is_sure);

  // Gives `to` what `from` holds, as passing a parameter does.
  void copy(FrameMemory& frame, Origin from, Origin to);

  // For a value that leaves our sight.
  void escape(const Value& value, uint32_t size);

  // For storage that is accessed in a way that we do not follow.
  void escape_boxes(const Value& address);

  // Whatever an escaped variable ever held has escaped too.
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
