// What `run` can show, save or compare after a launch: a buffer that it has made, or a variable.
#pragma once

#include "cli/values.hpp"
#include "runtime/launch.hpp"

namespace kernspect::cli {

struct Result {
  std::string name;                     // "y", "params.positions" or "world.gravity"
  HostArray form;                       // its type and shape, as far as they are known
  std::function<BufferPlace()> locate;  // A variable may move each time that the launch starts afresh.

  // The rest is set only for a buffer among the arguments.
  const Parameter* parameter = nullptr;
  std::optional<uint32_t> offset = {};  // of its pointer, if that is within a struct
  Direction direction = Direction::Unknown;

  HostArray read() const;
};

// Returns the buffers that the launch has allocated, in the order of their parameters.
std::vector<Result> buffers_of(const CheckedLaunch& launch, const Values& values);

// A name as --save and --expect take it, which is looked up in two steps. A variable must be found before the
// launch holds the gate of its module, and a buffer exists only once the launch has been checked.
class ResultName {
 public:
  // `key` is a parameter or a variable, and then perhaps a path or a byte offset: "y", "0.data" or "0.+8".
  ResultName(std::string key, const KernelSlot& kernel);

  // Returns the position of this name's result in `results`, and adds it there if need be.
  size_t find(const CheckedLaunch& launch, const Values& values, std::span<const VariableValue> settings,
              std::vector<Result>& results) const;

 private:
  size_t find_in_argument(const Kernel& kernel, const std::vector<Result>& results) const;
  Result find_in_variable(const VariablePart& variable, const Values& values,
                          std::span<const VariableValue> settings) const;

  std::string key_;  // without the offset
  std::optional<uint64_t> offset_;
  std::optional<VariablePart> variable_;
};

}  // namespace kernspect::cli
