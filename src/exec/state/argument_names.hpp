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

  // Returns true if the accesses of `origin` take their address from this word, and nothing if it is unknown
  // where they take it from.
  std::optional<bool> is_behind(const Launch& launch, uint32_t origin) const;
};

// Names the words that `matches` accepts, as in "`x` or `params.positions`", or gives "".
std::string name_words(const Launch& launch, const std::function<bool(const ArgumentWord&)>& matches);

// Names an allocation, as in "`x`", "`params.positions`", "the variable `table`" or "a block from malloc".
std::string name_allocation(const Launch& launch, const Extent& extent);

// Names the element at an address in or near `buffer`, as in "`params.positions[1024]`". The result is ""
// unless a field whose type is known points there. `origin` is that of the access.
std::string name_element(const Launch& launch, const Extent& buffer, uint64_t address, uint32_t origin);

}  // namespace kernspect::exec
