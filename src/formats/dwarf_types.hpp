// Turns DWARF's types into field trees.
//
// nvcc's DWARF describes the C that its front end has lowered the C++ to, so this undoes that:
//
//   struct Head { int a; char b; Head(); };     struct __SO__4Head { int a; char b; };  with a size of 5
//   struct Body : Head { char c; };             struct Body { __SO__4Head __b_4Head; char c; };
//
// It also mangles the names of nested types and enumerators, and records no alignment and no enum's sign.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "formats/libdw.hpp"
#include "model/field.hpp"

namespace kernspect {

class DwarfTypes {
 public:
  // With `is_detailed`, trees also have the names of types, enumerators, and what pointers point to.
  explicit DwarfTypes(uint32_t pointer_size, bool is_detailed = false)
      : pointer_size_(pointer_size), is_detailed_(is_detailed) {}

  // Learns a type's alignment from a `struct { char; T; }`.
  void add_probe(const Die& probe);

  // Old versions of Clang state the alignment that a record asked for, which may be less than it has.
  void distrust_stated_alignments() { trusts_stated_alignments_ = false; }

  // Says whether the types that are read from now on are nvcc's.
  void set_from_nvcc(bool is_from_nvcc) { is_from_nvcc_ = is_from_nvcc; }

  // Returns the type of a parameter or a variable, or with `strips_reference`, of what that refers to. Throws
  // if the debug information leaves its layout open.
  Field read_type_of(const Die& owner, bool strips_reference = false);
  Field read_type(const Die& type) { return read(type, 0); }

 private:
  void count_fields(uint64_t count);
  Field read(const std::optional<Die>& written, uint32_t depth);
  Field read_bare(const Die& type, uint32_t depth);
  Field read_enum(const Die& type, uint32_t depth);
  Field read_pointer(const Die& type, uint32_t depth);
  std::optional<Field> read_target(const Die& pointer, const Die& target, uint32_t depth);
  Field read_array(const Die& type, uint32_t depth);
  Field read_record(const Die& type, uint32_t depth);
  Field read_member(const Die& member, uint32_t depth);
  Alignment alignment_of(const Die& type, const Field& record, uint32_t most_asked) const;

  uint32_t pointer_size_;
  bool is_detailed_;
  bool trusts_stated_alignments_ = true;
  bool is_from_nvcc_ = false;
  std::unordered_map<const void*, uint32_t> probed_;
  uint64_t fields_read_ = 0;

  // What pointers point to is counted apart, so that it is left out before any parameter is.
  uint64_t target_fields_read_ = 0;
  std::optional<uint64_t> target_limit_;  // of that count, while a target is being read
  std::unordered_set<const void*> unreadable_targets_;
};

// Returns a function's parameters, with each pack replaced by its members. Throws if it takes a variable
// number of arguments.
std::vector<Die> formal_parameters(const Die& function);

}  // namespace kernspect
