// Ties the origins of a program's accesses to the allocations of one launch.
//
// An origin names words of the parameters. Once their values are known, each is a buffer that was passed
// there, or else a number that may happen to point into some allocations, as a pointer within a struct does.
#pragma once

#include "exec/ir/program.hpp"
#include "exec/memory/address_space.hpp"
#include "model/launch_control.hpp"

namespace kernspect::exec {

// The part of an allocation that was passed as a view.
struct Part {
  uint64_t start = 0;
  const PassedBuffer* passed = nullptr;  // null for the whole allocation
};

// Where the accesses of one origin belong.
struct Reach {
  std::vector<AllocationPtr> allocations;  // none if they may go anywhere
  std::vector<Part> parts = {};            // one for each of those

  // Whether it is surely a bug to land in any other. If not, the host may have computed the distance to it.
  bool is_sure = true;
};

class Pointers {
 public:
  Pointers(const Program& program, const PackedArguments& arguments, const AddressSpace& memory);

  Reach reach_of(uint32_t origin) const;

 private:
  struct Pointer {
    std::vector<AllocationPtr> allocations = {};
    bool is_sure = false;  // It is a passed buffer, or the first byte of an allocation.
    bool is_null = false;
    Part part = {};
  };

  static Pointer follow(uint64_t root, const PackedArguments& arguments, const AddressSpace& memory);

  const Program& program_;
  std::vector<Pointer> pointers_;  // for each of the program's roots
};

}  // namespace kernspect::exec
