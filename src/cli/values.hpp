// Turns the words on the command line of `run` into arguments. A word may be a number such as `2.5`, a file
// such as `x.npy`, a new buffer such as `f32[1024]`, or a struct in braces, and any of them may follow
// `NAME=`. docs/command-line.md lists every form.
#pragma once

#include <deque>
#include <set>

#include "cli/npy.hpp"
#include "model/field.hpp"
#include "runtime/argument.hpp"

namespace kernspect::cli {

struct Braced;

// Reads values, and owns all that they refer to.
class Values {
 public:
  // `seed` is for random buffers.
  explicit Values(uint64_t seed) : seed_(seed) {}
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;

  // From now on, the names of the enumerators within `type` are values. It may be null.
  void learn_enumerators(const Field* type);

  // Reads `VALUE` or `NAME=VALUE`.
  Argument read_named(const std::string& text);
  Argument read(const std::string& text);

  // Returns the type and the shape with which a buffer that was read here was given.
  const HostArray& array_of(const Argument& buffer) const { return arrays_[buffer.position]; }

 private:
  Argument read_word(const std::string& text, bool is_file);
  Argument read_member(const Braced& member);

  uint64_t seed_;
  uint32_t random_buffers_ = 0;
  std::set<std::string> enumerators_;
  std::deque<HostArray> arrays_;
  std::deque<std::string> names_;
  std::deque<std::vector<Argument>> members_;
};

// Reads the array in a .npy file, or the bytes of any other file.
HostArray read_array(const std::string& path);

// Returns every part of `NAME=VALUE` or `VALUE` that may be the name of a file.
std::vector<std::string> files_in_value(const std::string& text);

struct Assignment {
  std::string name;
  std::string value;
};

// Splits the value of an option such as --save at its `=`. `form` is the message if that fails, as in "--save
// needs PARAM=FILE".
Assignment split_assignment(const std::string& text, std::string_view form);

inline constexpr std::string_view kSaveForm = "--save needs PARAM=FILE";
inline constexpr std::string_view kExpectForm = "--expect needs PARAM=FILE";
inline constexpr std::string_view kSetForm = "--set needs VARIABLE=VALUE";

}  // namespace kernspect::cli
