// What following a kernel's values has shown, before any verdict is drawn from it.
#pragma once

#include <set>

#include "ptx/analysis/element_types.hpp"
#include "ptx/analysis/value.hpp"
#include "ptx/ir.hpp"

namespace kernspect::ptx {

// One operand of one instruction that treats a value as an address.
struct AddressUse {
  Value address = Value::unset();  // joined over all the ways to get there
  Role role = Role::Address;       // is Address if nothing is accessed, as by cvta and prefetch
  bool may_be_global = true;
  bool is_shared_or_local = false;
  uint32_t size = 0;  // of the access, if the instruction says
  AccessedElement element;
};

struct Evidence {
  Origins origins;
  std::map<std::pair<uint32_t, size_t>, AddressUse> uses;  // by the instruction's text offset and the operand

  // Each of these five sets holds the origins to which the thing beside it has happened.
  OriginSet escaped = 0;        // went where we cannot follow
  OriginSet escaped_whole = 0;  // escaped in a form that could still be a pointer
  OriginSet numbers = 0;        // were scaled, added to an address, or compared with an index
  OriginSet inspected = 0;      // had their low bits tested, as code that copes with any alignment does
  OriginSet compared = 0;       // went into a comparison of 64-bit values

  // The comparisons that depend on the arguments alone, by text offset, with the words that go into each.
  std::map<uint32_t, OriginSet> switches;

  // The origins that are operands of one kind of arithmetic. They are gathered only with `wants_operands`,
  // since only a check of declared types needs them.
  struct Operands {
    OriginSet whole = 0;    // were such an operand just as they were loaded
    OriginSet touched = 0;  // may have gone into one
  };
  bool wants_operands = false;
  Operands of_float_arithmetic;
  Operands of_double_arithmetic;
  Operands of_integer_arithmetic;

  std::set<uint32_t> x_bounds;  // parameters that the global x index is compared with
  bool has_other_bounds = false;

  void add(OriginSet& set, OriginSet more) { set = origins.unite(set, more); }

  void escape(const Value& value) {
    add(escaped, value.bases);
    if (!value.is_partial) add(escaped_whole, value.bases);
  }

  // Notes that the origins of `value` are numbers, and no pointers. That does not follow for a difference,
  // since the difference of two pointers is a number too.
  void count_as_number(const Value& value) {
    if (value.subtracted == 0 && !value.is_address) add(numbers, value.bases);
  }
};

}  // namespace kernspect::ptx
