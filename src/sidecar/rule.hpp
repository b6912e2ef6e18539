// Rules for shapes, strides and grids, and conditions: `same`, `[m, A.shape[1]]`, `ceil(n/1024)`, `n <=
// 1024`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/kernel.hpp"

namespace kernspect {

using Shape = std::vector<uint64_t>;

// "[64, 16]".
std::string to_string(const Shape& shape);

// Saturates.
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

// Nothing if the rule needs a value that is not known. Throws if the rule is malformed, names no
// parameter of `kernel`, or has no result that could be a size.
std::optional<Shape> evaluate_rule(std::string_view rule, const Kernel& kernel, const RuleValues& values);

// Throws as evaluate_rule does, for all that does not depend on values. Returns the rank, if that is fixed.
std::optional<size_t> check_rule(std::string_view rule, const Kernel& kernel);

// The parameter whose name is the whole of `rule`, or null.
const Parameter* parameter_that_is(std::string_view rule, const Kernel& kernel);

}  // namespace kernspect
