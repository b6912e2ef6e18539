// Declares records in C or C++, so that the host's compiler puts each member where the device's did.
//
// Those languages cannot state an offset. They follow from the order of members, so we work out where the
// compiler would put each, and add padding only where that is too early. Members that overlap go into an
// anonymous union, as one lane for each run that does not overlap itself:
//
//   id at 0, whole at 4, low at 4, high at 6   ->   int32_t id;
//                                                   union { float whole; struct { int16_t low, high; }; };
//
// If padding cannot do it, because a member would come too late, the record is packed. Either way the size
// and the offsets are asserted, so a compiler with other rules stops instead of passing wrong bytes.
#pragma once

#include "bind/writer.hpp"

namespace kernspect::binding {

class CTypes {
 public:
  // `scope` is that of the file, and `prefix` starts each name in it.
  CTypes(const Interface& interface, Language language, Scope& scope, const std::string& prefix);

  // Declares every enum and record. Their members avoid the names that the scope has by now.
  void declare_all(Code& code);

  // Returns a declaration such as "float gain[3]", or only the type if `name` is empty.
  std::string declaration(const Type& type, const std::string& name) const;
  std::string spell(const Type& type) const { return declaration(type, ""); }

 private:
  class RecordWriter;

  uint64_t alignment_of(const Type& type) const;
  void declare_enum(const Type& type, Code& code);

  const Interface& interface_;
  Language language_;
  Scope& scope_;
  TypeNames names_;
  std::map<const Type*, uint64_t> alignments_;  // of the records that have been declared
};

}  // namespace kernspect::binding
