// One run of an image, from its first byte on every core until every warp has ended.
#pragma once

#include <bit>
#include <random>

#include "memory.hpp"

namespace vortex_model {

// A split at which the lanes disagreed.
struct Split {
  uint32_t whole_mask;
  uint32_t other_mask;
  uint64_t resume;    // where the other side starts
  uint64_t join = 0;  // where the first side ended, once it has
};

struct Warp {
  uint32_t core = 0;
  uint32_t index = 0;  // within its core
  uint64_t pc = 0;
  uint32_t mask = 0;  // It is 0 before the warp starts, and after it ends.
  uint32_t fcsr = 0;
  bool is_waiting = false;  // at wspawn
  std::vector<Lane> lanes;
  std::vector<Split> splits;
  uint64_t instructions = 0;

  // A value for the whole warp comes from this lane.
  const Lane& leader() const { return lanes[std::bit_width(mask) - 1]; }

  template <class Action>
  void for_each_lane(Action action) {
    for (uint32_t rest = mask; rest != 0; rest &= rest - 1) action(lanes[std::countr_zero(rest)]);
  }
};

struct Core {
  uint64_t scratch = 0;
  std::vector<uint8_t> local_memory;
};

class Launch {
 public:
  Launch(const Machine& machine, Memory& memory, uint64_t entry, uint64_t arguments);

  // Throws a Fault that names the warp and the instruction, or says that the time has run out.
  void run(uint64_t milliseconds);

  // "lanes=4 instructions=9,7": the most lanes that ran together, and each warp's count of instructions.
  std::string usage() const;

 private:
  // launch.cpp
  void start(Warp& warp, uint64_t pc);
  Warp* next_warp();
  uint32_t length_of_turn();
  void step(Warp& warp);
  void execute(Warp& warp, Instruction instruction, uint64_t pc);
  void access_csr(Warp& warp, Instruction instruction);
  uint64_t read_csr(const Warp& warp, const Lane& lane, uint32_t number) const;
  uint32_t active_warps(uint32_t core) const;

  // control.cpp
  void branch(Warp& warp, Instruction instruction, uint64_t pc);
  uint64_t uniform(Warp& warp, uint32_t source, const char* what) const;
  void control_warp(Warp& warp, Instruction instruction, uint64_t pc);
  void spawn(Warp& warp, Instruction instruction, uint64_t pc);
  void join(Warp& warp, Instruction instruction, uint64_t pc) const;

  // access.cpp
  uint8_t* locate(const Warp& warp, uint64_t address, uint32_t size, int access);
  uint64_t read(const Warp& warp, uint64_t address, uint32_t size);
  void write(const Warp& warp, uint64_t address, uint32_t size, uint64_t value);
  void load(const Warp& warp, Instruction instruction, Lane& lane);
  void store(const Warp& warp, Instruction instruction, const Lane& lane);
  void atomic(const Warp& warp, Instruction instruction, Lane& lane);
  uint32_t access_size(Instruction instruction, bool is_float) const;
  void print(uint64_t address, char letter);

  const Machine machine_;
  Memory& memory_;
  std::mt19937_64 random_;
  std::vector<Core> cores_;
  std::vector<Warp> warps_;  // of all cores
  size_t turn_ = 0;
  int most_lanes_ = 0;
  std::map<const Lane*, uint64_t> reservations_;  // the address of each lane's last lr
  std::map<uint64_t, std::string> console_;       // the unfinished line at each address
};

}  // namespace vortex_model
