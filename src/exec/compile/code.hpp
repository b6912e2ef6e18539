// Builds the text of one LLVM function. Values and blocks are plain strings, so nothing here needs LLVM's
// headers or libraries:
//
//   std::string sum = code.value("add i32 {}, {}", a, b);
//
// appends a line such as `%v7 = add i32 %v5, %v6`, and returns "%v7". The same text is what the code cache
// takes its key from.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <vector>

#include "exec/compile/backend.hpp"

namespace kernspect::jit {

inline constexpr const char* kTrue = "true";

// Every function defines these. `%at` is the number of the vector's first lane in its block, as an i64.
inline constexpr const char* kFrame = "%frame";
inline constexpr const char* kFirstLane = "%at";

// The type of one lane's value.
struct Element {
  uint32_t bits = 32;
  bool is_float = false;

  std::string name() const;
};

// Some of a vector's lanes, in each form that code needs them. LLVM removes the forms that are not used.
struct Lanes {
  std::string bits;    // an integer as wide as the vector, with a bit for each
  std::string vector;  // of i1
  std::string wide;    // the bits as an i64
  std::string lowest;  // an i64, which is 64 if there is no lane
};

// One way into a block, and a value that comes along it.
struct Arrival {
  std::string value;
  std::string block;
};

using Names = std::vector<std::string>;

enum class Odds : uint8_t { Even, Likely, Unlikely };

class Code {
 public:
  Code(uint32_t lanes, Vectors widest) : width(lanes), vectors(widest) {}

  // Adds an instruction, and returns the name of its result.
  template <class... Args>
  std::string value(fmt::format_string<Args...> format, Args&&... args) {
    std::string name = "%" + new_name();
    text_ += "  " + name + " =";
    add(format, fmt::make_format_args(args...));
    return name;
  }

  // Adds an instruction that has no result, or names its own.
  template <class... Args>
  void statement(fmt::format_string<Args...> format, Args&&... args) {
    add(format, fmt::make_format_args(args...));
  }

  // Returns an unused name for a value or a block, without the `%`.
  std::string new_name();

  // Returns a place that can be loaded and stored, and is zero whenever a vector starts. LLVM keeps it in
  // registers.
  std::string variable(const std::string& type);

  void start_block(const std::string& name);
  const std::string& block() const { return block_; }
  void jump(const std::string& target);
  void branch(const std::string& condition, const std::string& yes, const std::string& no,
              Odds odds = Odds::Even);
  std::string phi(const std::string& type, const std::vector<Arrival>& arrivals);

  // Writes `body` so that it runs only if the i1 `condition` is true.
  void when(const std::string& condition, const std::function<void()>& body, Odds odds = Odds::Even);

  // Writes both ways, and returns the values of the one that is taken. They are all of the one `type`, and
  // those that `no` leaves out are zero.
  Names choose(const std::string& condition, const std::string& type, const std::function<Names()>& yes,
               const std::function<Names()>& no);

  // Writes a loop over `lanes`, lowest first. A lane's number is an i64.
  void for_each_lane(const Lanes& lanes, const std::function<void(const std::string& lane)>& body);

  // Returns a type such as "<32 x float>".
  std::string vector_of(Element type) const;

  // Returns the integer type that has a bit for each lane, such as "i32".
  std::string mask_type() const { return fmt::format("i{}", width); }

  // Turns an integer of mask_type() into a vector of i1.
  std::string spread_bits(const std::string& bits);

  // Returns the lanes whose bits are set in an integer of mask_type().
  Lanes lanes_of(const std::string& bits);

  // Returns `pointer` plus a number of bytes, which is a constant or an i64.
  std::string advance(const std::string& pointer, const std::string& bytes);
  std::string advance(const std::string& pointer, uint64_t bytes);

  // Truncates a scalar integer, or extends it with zeros.
  std::string resize(const std::string& scalar, uint32_t from, uint32_t to);

  // Returns the `and` of two i1 values.
  std::string both(const std::string& a, const std::string& b);

  const std::string& text() const { return text_; }
  const std::string& declarations() const { return declarations_; }  // of the variables
  const std::string& clearings() const { return clearings_; }        // which set them to zero

  const uint32_t width;  // lanes in a vector
  const Vectors vectors;
  Lanes running;  // those that run the code that is being written, of which there is at least one

 private:
  void add(fmt::string_view format, fmt::format_args args);

  std::string text_;
  std::string declarations_;
  std::string clearings_;
  std::string block_;
  uint32_t names_ = 0;
};

}  // namespace kernspect::jit
