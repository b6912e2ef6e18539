// A small C++ face on libdw.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <vector>

#include "base/error.hpp"

namespace kernspect {

// A debugging information entry, such as a type, a member or a function. It is valid while its DebugInfo
// lives. An attribute that it lacks is taken from the entry that it is an instance of.
class Die {
 public:
  explicit Die(const Dwarf_Die& die) : die_(die) {}

  int tag() const;
  const void* identity() const { return die_.addr; }
  std::vector<Die> children() const;

  bool has(unsigned attribute) const;
  std::optional<uint64_t> number(unsigned attribute) const;
  std::optional<int64_t> signed_number(unsigned attribute) const;  // nothing unless its form has a sign
  std::optional<uint64_t> member_offset() const;
  std::optional<Die> reference(unsigned attribute) const;
  std::string_view text(unsigned attribute) const;  // empty if there is none

  // Returns where a function's code starts, or nothing if it has none.
  std::optional<uint64_t> address() const;

  // Returns where it was declared, if that is recorded.
  std::optional<Place> place() const;

 private:
  mutable Dwarf_Die die_;  // libdw caches in it
};

class DebugInfo {
 public:
  // Throws if libdw cannot read `elf`.
  DebugInfo(std::string elf, const Place& place);

  std::vector<Die> units() const;

 private:
  std::string bytes_;  // libelf may write to these
  std::shared_ptr<Elf> elf_;
  std::shared_ptr<Dwarf> dwarf_;
};

}  // namespace kernspect
