// The arguments of `run`, from their text.
#pragma once

#include "cli/npy.hpp"
#include "runtime/argument.hpp"

namespace kernspect::cli {

// An argument with the storage that it refers to.
struct Value {
  std::string name;
  Argument argument;
  HostArray array = {};  // of a Buffer, with no data if it is zeroed; or the data of Raw bytes

  // Valid while this value stays where it is.
  Argument view() const;
};

// `VALUE` or `NAME=VALUE`.
Value parse_value(const std::string& text);

struct Save {
  std::string parameter;
  std::string path;
};

// `PARAM=FILE`.
Save split_save(const std::string& text);

}  // namespace kernspect::cli
