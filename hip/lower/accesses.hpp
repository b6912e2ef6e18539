// Decides whether two accesses to memory, made by different lanes of a warp, may touch the same bytes.
//
// An address is taken apart into an object, a sum of values and a constant. `tile[threadIdx.x].y`, in an
// array of float2, is the object `tile`, the sum 8 * threadIdx.x and the constant 4. Each lane then has 8
// bytes of its own, and accesses that stay within those cannot meet another lane's.
//
// Whether two of a kernel's pointers lead to the same object is not known until its launch, so the caller
// says what to assume. For a volatile access they always may.
#pragma once

#include "hip/lower/ir.hpp"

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

struct Address {
  // An object is a variable, a parameter, or the pointer that is stored at an offset in another object.
  using Object = std::pair<const Value*, int64_t>;

  std::vector<Object> objects;  // It may be in any object at all if this is empty.
  std::map<const Value*, int64_t> terms;
  int64_t offset = 0;
  uint64_t own_bytes = 0;   // Neighbouring lanes are this far apart, or it is 0 if they may coincide.
  bool is_uniform = false;  // It is the same in every lane.
};

struct Access {
  Instruction* instruction = nullptr;
  Address address = {};
  std::optional<uint64_t> size = {};
  bool writes = false;
};

// Whether only the thread itself can see what `pointer` points at, or else nobody can change it.
bool is_private_or_constant(const Value* pointer);

class AccessReader {
 public:
  AccessReader(Function& function, bool is_kernel, const CallEffects& effects);

  // The accesses of an instruction that other lanes could see. A copy has two, and the read is first.
  std::vector<Access> read(Instruction& instruction);

 private:
  // How a value changes from one lane to the next.
  struct Variation {
    int64_t slope = 0;     // With threadIdx.x.
    bool is_exact = true;  // Otherwise the slope has been multiplied by an unknown number.
    bool is_uniform = true;
    uint32_t axes = 0;  // A bit for each member of threadIdx that it depends on.
    int64_t drift = 0;  // What a loop adds to it in each pass, where that is a constant.
  };

  Address take_apart(Value* pointer);
  void find_objects(Value* pointer, Address& address) const;
  void add_terms(const Value* value, int64_t factor, Address& address, int depth) const;
  Variation vary(const Value* value, int depth);
  Variation vary_sum(const Address& sum, int depth);
  Variation vary_phi(const PHINode& phi, int depth);
  Variation vary_instruction(const Instruction& instruction, int depth);

  const DataLayout& sizes_;
  bool is_kernel_;
  const CallEffects& effects_;
  uint32_t axes_ = 0;  // Those that the function reads at all.
  std::map<const Value*, Variation> variations_;
};

enum class Pointers : uint8_t { Apart, Equal, Shifted };

bool may_conflict(const Access& first, const Access& second, Pointers pointers);

}  // namespace kernspect::hip
