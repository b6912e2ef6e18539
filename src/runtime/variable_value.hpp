// Sets a __device__ or __constant__ variable, or one of its fields, from the same kind of value that a
// parameter takes, and with the same checks.
#pragma once

#include "model/field_path.hpp"
#include "runtime/argument_memory.hpp"
#include "runtime/loaded_kernel.hpp"

namespace kernspect {

// A variable or a part of one, in one version of its module.
struct VariablePart {
  std::shared_ptr<const LoadedModule> module;
  std::string symbol;
  Parameter whole;  // the variable, described as a parameter for the checks
  FieldSpot spot;

  BufferPlace locate() const;
};

// Finds what `name` means. It is a symbol or a C++ name, which a path may follow, as in "world.gravity.y" or
// "table[3]".
VariablePart find_variable_part(const KernelSlot& kernel, const std::string& name);

// A value that has passed the checks, with the memory of the buffers in it.
class VariableValue {
 public:
  // The bytes of a Fresh argument must outlive this object.
  VariableValue(const KernelSlot& kernel, const std::string& name, Argument value, Diagnostics& warnings);

  const VariablePart& part() const { return part_; }
  const std::vector<InnerPointer>& pointers() const { return pointers_; }
  const std::vector<HeldBuffer>& held() const { return held_; }

  // Returns true if the value's bytes hold `address` anywhere, as those of a value that was read back and
  // changed may.
  bool mentions(uint64_t address) const;

  // Writes the variable, and gives the Fresh buffers in it their first contents.
  void write() const;

 private:
  VariablePart part_;
  std::vector<uint8_t> bytes_;
  std::vector<InnerPointer> pointers_;
  std::vector<HeldBuffer> held_;
};

// Checks `value` and writes it. The module keeps the buffers in it alive until their fields are set to
// something else.
void set_variable(const KernelSlot& kernel, const std::string& name, const Argument& value,
                  Diagnostics& warnings);

}  // namespace kernspect
