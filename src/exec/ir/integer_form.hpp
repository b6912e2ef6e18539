// All that the meaning of an instruction on integers or bits depends on, but for its sources.
#pragma once

#include "exec/ir/form.hpp"

namespace kernspect::exec {

enum class ProductPart : uint8_t { Low, High, Whole };

// A field that does not matter to an instruction keeps its default, so equal meanings mostly have equal
// forms.
struct IntegerForm {
  Opcode opcode = Opcode::Add;
  IntegerType type = {};
  ProductPart part = ProductPart::Low;  // for dp2a, the half of its bytes
  IntegerType second_type = {};         // of a conversion's source, or a dot product's second one
  uint32_t packed_bits = 0;             // of each value, if a register has several
  bool saturates = false;
  bool rectifies = false;
  bool clamps = false;       // A count stops at 32, and otherwise wraps.
  bool goes_left = false;    // shf.l
  bool gives_shift = false;  // bfind.shiftamt
  bool takes_carry = false;  // as its last source
  bool gives_carry = false;  // as its second result
  uint8_t table = 0;         // of lop3
  uint8_t mode = 0;          // from 1 on, that of prmt, or how lop3 combines its predicate

  bool operator==(const IntegerForm&) const = default;
};

// Requires: the instruction is of the family Integer.
IntegerForm take_integer_form(Form& form);

}  // namespace kernspect::exec
