// Takes an address apart into an object, a sum of values and a constant, and says how it changes from lane to
// lane.
//
// `tile[threadIdx.x].y`, in an array of float2, is the object `tile`, the sum 8 * threadIdx.x and the
// constant 4. Each lane then has 8 bytes of its own, and accesses that stay within those cannot meet another
// lane's. That is concluded only if each term of the sum is a constant multiple of threadIdx.x, or is the
// same in every lane.
#pragma once

#include <llvm/IR/Dominators.h>

#include "hip/lower/ir.hpp"

namespace kernspect::hip {

// What each pass of a loop, which is known by its header, adds to a value. It is empty where that is not a
// constant.
using Drifts = std::map<const BasicBlock*, std::optional<int64_t>>;

struct Address {
  // An object is a variable, a parameter, or the pointer at an offset in a parameter that is a struct.
  using Object = std::pair<const Value*, int64_t>;
  static constexpr int64_t kItself = -1;

  std::vector<Object> objects;  // It may be in any object at all if this is empty.
  std::map<const Value*, int64_t> terms;
  int64_t offset = 0;
  uint64_t own_bytes = 0;   // Lanes are at least this far apart, or it is 0 if they may coincide.
  bool is_uniform = false;  // It is the same in every lane, and in every pass of a loop.
  Drifts drifts;            // Only those that could take a lane to where another has been.
};

// Whether only the thread itself can see what `pointer` points at, or else nobody can change it.
bool is_private_or_constant(const Value* pointer);

class AddressReader {
 public:
  AddressReader(Function& function, bool is_kernel);

  // A kernel that reads only threadIdx.x is taken to have one row of threads, until this is called. It
  // returns false if that was not assumed in the first place.
  bool allow_rows();

  Address take_apart(const Value* pointer);

 private:
  // How a value differs between the lanes that are in the same pass of every loop.
  struct Variation {
    bool is_known = true;
    int64_t slope = 0;                  // With threadIdx.x.
    bool is_multiple_of_block = false;  // That is, of blockDim.x.
    Drifts drifts = {};

    bool is_same_in_all_lanes() const { return is_known && slope == 0; }
  };

  void find_objects(const Value* pointer, Address& address) const;
  void add_terms(const Value* value, int64_t factor, Address& sum, int depth) const;
  Variation vary(const Value* value, int depth);
  Variation vary_sum(const Address& sum, int depth);
  Variation vary_term(const Value* value, int depth);
  Variation vary_phi(const PHINode& phi, int depth);
  Variation vary_instruction(const Instruction& instruction, int depth);

  const DataLayout& sizes_;
  DominatorTree dominators_;
  bool is_kernel_;
  bool may_have_rows_;  // If the block has several, lanes of one warp may have the same threadIdx.x.
  std::map<const Value*, Variation> variations_;
};

}  // namespace kernspect::hip
