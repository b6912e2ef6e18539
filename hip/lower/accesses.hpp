// Decides whether two accesses to memory, made by different lanes of a warp, may touch the same bytes.
//
// Whether two of a kernel's pointers lead to the same object is not known until its launch, so the caller
// says what to assume. For a volatile access they always may.
#pragma once

#include "hip/lower/addresses.hpp"

namespace kernspect::hip {

// What a function may do, itself or through its calls, to memory that other threads can see.
struct Effects {
  bool reads = false;
  bool writes = false;
  bool meets = false;  // It has a barrier, a shuffle, a vote or a fence.
  bool polls = false;  // It has a volatile or an atomic read.

  bool may_have_steps() const { return writes || meets || polls; }
};

class CallEffects {
 public:
  explicit CallEffects(Module& module);

  // These are none for a call of a library or of the runtime.
  Effects of(const CallBase& call) const;
  Effects of(const Function& function) const;

 private:
  std::map<const Function*, Effects> functions_;
  Effects through_pointers_;
};

struct Access {
  Instruction* instruction = nullptr;
  Address address = {};
  std::optional<uint64_t> size = {};
  bool writes = false;
};

class AccessReader {
 public:
  AccessReader(Function& function, bool is_kernel, const CallEffects& effects)
      : addresses_(function, is_kernel), effects_(effects) {}

  bool allow_rows() { return addresses_.allow_rows(); }

  // The accesses of an instruction that other lanes could see. A copy has two, and the read is first.
  std::vector<Access> read(Instruction& instruction);

 private:
  AddressReader addresses_;
  const CallEffects& effects_;
};

enum class Pointers : uint8_t { Apart, Equal, Shifted };

bool may_conflict(const Access& first, const Access& second, Pointers pointers);

// The same, where `last` is made in one pass of the loop with this header, and `next` in a later one.
bool may_conflict_between_passes(const Access& last, const Access& next, const BasicBlock* header,
                                 Pointers pointers);

}  // namespace kernspect::hip
