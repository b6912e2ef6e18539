#include "loader/config.hpp"

#include <fnmatch.h>

#include "base/file.hpp"

namespace kernspect {

bool Config::chooses_file(const std::string& path) const {
  const auto matches = [this](const std::string& text) {
    return text == file || ::fnmatch(file.c_str(), text.c_str(), 0) == 0;
  };
  return file.empty() || matches(path) || matches(file_name(path));
}

}  // namespace kernspect
