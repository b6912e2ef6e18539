// Checks the addresses of one load, store or atomic update against the window that is kept for it.
#pragma once

#include "exec/compile/lower/lower.hpp"

namespace kernspect::jit {

class AccessWriter {
 public:
  // `size` is of one lane's access.
  AccessWriter(Step& step, uint32_t size);

  // How far apart the lanes' addresses are, if they are expected to step evenly.
  std::optional<uint64_t> stride() const;

  // Checks the lowest and highest lanes, and returns the host's pointer for lane 0. Requires: a stride.
  std::string check_line();

  // Checks every lane, and returns what gives the host's pointer for a lane's number.
  std::function<std::string(const std::string& lane)> check_each();

  // Checks every lane, and loads one value for each. Requires: it is not from local memory.
  Value gather();

  // Writes a loop over the lanes that take part, lowest first. A lane's number is an i64.
  void for_each_lane(const std::function<void(const std::string& lane)>& body);

  // Tells the scheduler that this access has polled, and what its first lane saw. Requires: it has its
  // result.
  void note_poll();

  // The lanes that take part, as the bits of an i64.
  const std::string& lanes() const { return lanes_; }

 private:
  struct Window {
    std::string start;
    std::string size;
    std::string host;
  };

  Window load_window();
  Value check_offsets(const Window& window);
  std::function<std::string(const std::string& lane)> check_local();
  std::vector<const exec::Op*> find_neighbours() const;
  std::string widen(const std::string& address);
  void require_inside(const std::string& condition, const std::function<std::string()>& first_address);

  Step& step_;
  Code& code_;
  uint32_t size_;
  uint32_t number_;
  Value base_;
  std::string lanes_;
  std::string lowest_;
  std::string is_idle_ = "false";  // whether the guard leaves no lane
};

}  // namespace kernspect::jit
