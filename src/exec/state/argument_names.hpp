// Names memory as the user knows it: by the argument, the field or the variable that points to it.
#pragma once

#include "exec/state/launch.hpp"
#include "model/field_path.hpp"

namespace kernspect::exec {

// Eight bytes of the arguments, which may be an address.
struct ArgumentWord {
  const Parameter& parameter;
  uint32_t at = 0;  // within the parameter
  uint64_t value = 0;

  uint32_t offset() const { return parameter.offset.value_or(0) + at; }
  bool is_in_struct() const;

  // Whether it is known to be a pointer, and one that the code may follow.
  bool is_pointer() const;

  // Whether the accesses of `origin` take their address from it, or nothing if their source is unknown.
  std::optional<bool> is_behind(const Launch& launch, uint32_t origin) const;
};

// Names the words that `matches` accepts, as in "`x` or `params.positions`", or gives "".
std::string name_words(const Launch& launch, const std::function<bool(const ArgumentWord&)>& matches);

// "`x`" for an argument, "`params.positions`", "the variable `table`" or "a block from malloc".
std::string name_allocation(const Launch& launch, const Extent& extent);

// "`params.positions[1024]`" for an address in or near `buffer`, if a field whose type is known points there.
// Otherwise it gives "". `origin` is that of the access.
std::string name_element(const Launch& launch, const Extent& buffer, uint64_t address, uint32_t origin);

}  // namespace kernspect::exec
