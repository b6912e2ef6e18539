// Turns DWARF's types into field trees.
#pragma once

#include <unordered_map>

#include "formats/libdw.hpp"
#include "model/field.hpp"

namespace kernspect {

class DwarfTypes {
 public:
  explicit DwarfTypes(uint32_t pointer_size) : pointer_size_(pointer_size) {}

  // Learns a type's alignment from a `struct { char; T; }`.
  void add_probe(const Die& probe);

  // Old versions of Clang state the alignment that a record asked for, which may be less than it has.
  void distrust_stated_alignments() { trusts_stated_alignments_ = false; }

  // The type of a parameter. Throws if the debug information leaves its layout open.
  Field read_type_of(const Die& owner);

 private:
  Field read(const std::optional<Die>& written, uint32_t depth);
  Field read_bare(const Die& type, uint32_t depth);
  Field read_pointer(const Die& type) const;
  Field read_array(const Die& type, uint32_t depth);
  Field read_record(const Die& type, uint32_t depth);
  Field read_member(const Die& member, uint32_t depth);
  Alignment alignment_of(const Die& type, const Field& record, uint32_t most_asked) const;

  uint32_t pointer_size_;
  bool trusts_stated_alignments_ = true;
  std::unordered_map<const void*, uint32_t> probed_;
  uint64_t fields_read_ = 0;
};

}  // namespace kernspect
