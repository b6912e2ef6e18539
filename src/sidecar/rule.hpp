// A binary does not say how long a kernel's buffers must be, or how large its grid. A sidecar can, in rules
// that are worked out from the arguments of each launch. With n = 5000, and a buffer A of the shape [64, 16]
// as the first input:
//
//   same              [64, 16]     the shape of the first input
//   [n, A.shape[1]]   [5000, 16]
//   ceil(n / 1024)    [5]
//   n <= 1024         [0]          a condition is 1 if it holds, and otherwise 0
//
// A rule that needs a value which is not known has no result, and that is not an error. So a rule can be
// checked when its sidecar is read, by evaluating it with no values at all. docs/sidecars.md has the grammar.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/kernel.hpp"

namespace kernspect {

using Shape = std::vector<uint64_t>;

// Returns text such as "[64, 16]".
std::string to_string(const Shape& shape);

// Returns the product of the extents, or UINT64_MAX if that overflows.
uint64_t element_count(const Shape& shape);

// The arguments of one launch, as far as they are known.
class RuleValues {
 public:
  virtual ~RuleValues() = default;
  virtual std::optional<int64_t> integer(const Parameter& parameter) const = 0;
  virtual std::optional<Shape> shape(const Parameter& parameter) const = 0;
  virtual std::optional<Shape> first_input_shape() const = 0;
  virtual std::optional<Dim3> block() const = 0;
};

// Returns the shape that `rule` gives, or nothing if it needs a value that is not known. Throws if the rule
// is malformed, names something that is not a parameter of `kernel`, or has a result that cannot be a size.
std::optional<Shape> evaluate_rule(std::string_view rule, const Kernel& kernel, const RuleValues& values);

// Throws for each mistake in `rule` that shows without the values of a launch. Returns the rank of the rule's
// result, unless that depends on the shape of a buffer.
std::optional<size_t> check_rule(std::string_view rule, const Kernel& kernel);

// Returns the parameter whose name is the whole of `rule`, or null. A bare number is a size here, and not the
// index of a parameter.
const Parameter* parameter_that_is(std::string_view rule, const Kernel& kernel);

}  // namespace kernspect
