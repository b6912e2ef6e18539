// Checks the addresses of one access against the window that is kept for it, and finds them on the host.
//
// Addresses on a line take one check of the lowest and the highest lane. Any others take a vector comparison.
// Loops that lanes leave one by one hide that their addresses are still neighbours, or all the same, so those
// two patterns are also looked for as the code runs.
#pragma once

#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {

// Each lane's bytes are at `host + (offset << shift)`, with a signed offset.
struct Scattered {
  std::string host;
  Value offsets;
  uint32_t shift = 0;

  // Returns a function that gives the host's pointer for a lane's number. There are two tables, so that one
  // loop can use two accesses.
  std::function<std::string(const std::string& lane)> stage(size_t table = 0) const;
};

// How to do an access for each way in which its addresses may lie. Each returns the values that it has
// loaded.
struct Patterns {
  std::function<Names(const std::string& host)> consecutive;  // from lane 0's place on
  std::function<Names(const std::string& host)> uniform;
  std::function<Names(const Scattered&)> scattered;
};

class AccessWriter {
 public:
  // Requires: where its code is written, there is at least one of `lanes`.
  AccessWriter(Step& step, const exec::Address& address, Lanes lanes);

  // Writes the access at the step's own address, for its active lanes.
  explicit AccessWriter(Step& step);

  // These return true if all lanes are known to reach the same bytes, or neighbouring ones.
  bool is_uniform() const;
  bool is_consecutive() const;

  // Returns the later accesses of the same kind at small offsets from the same base, as an unrolled loop has
  // them.
  std::vector<const exec::Op*> find_neighbours() const;

  // Makes it an access to `count` elements, from `offset` on.
  void widen(int64_t offset, uint32_t count);

  // Checks the addresses and writes the patterns that they may have. `type` is that of each result, if any.
  Names dispatch(const std::string& type, const Patterns& patterns);

  Scattered check_each();

  // Tells the scheduler that this access has polled. `seen` is an i64 that stands for what it has read.
  void note_poll(const std::string& seen);

  const Lanes& lanes() const { return lanes_; }

 private:
  // As in Elements.
  struct Window {
    std::string start;
    std::string count;
    std::string host;
  };

  bool has_even_steps() const;
  bool may_be_local() const;
  Window load_window(const std::string& further);
  std::string is_in_window(const Line& line, const std::string& offset, int64_t further,
                           const std::string& lowest, const std::string& highest);
  std::string check_line(const Line& line, int64_t least, int64_t most);
  std::string check_own_line();
  std::string prefetch_after(const std::string& host);
  Scattered check_local(const Value& offsets);
  Scattered check_indexed(const Indexed& indexed);
  Scattered check_in_window();
  Names dispatch_in_window(const std::string& type, const Patterns& patterns);
  Names if_on_line(uint64_t stride, const std::string& type,
                   const std::function<Names(const std::string&)>& yes, const std::function<Names()>& no);

  Step& step_;
  Code& code_;
  exec::Address address_;
  uint32_t size_;   // of an element, which it must be aligned to
  uint32_t shift_;  // its logarithm
  uint32_t count_ = 1;
  Value base_;
  Value stack_top_;  // read here, since what is read on one side of a branch is not there on the other
  Lanes lanes_;
};

// Writes `access` unless the step's guard leaves it no lane. Its results, of that `type`, are then zero.
Names unless_idle(Step& step, const Lanes& lanes, const std::string& type,
                  const std::function<Names()>& access);

}  // namespace kernspect::jit
