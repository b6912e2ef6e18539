// What a user can ask the CPU device to look for, and what it says about the limits of its answer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kernspect {

// This holds no pointers, since `exec` passes it to a program's descendants through shared memory.
struct CheckOptions {
  // Holds each access to the bounds of its own shared or local array. Every other check turns this one on
  // too.
  bool bounds = false;
  bool race = false;
  bool init = false;
  bool sync = false;
  bool leak = false;
  bool profile = false;
  std::optional<uint64_t> seed = {};

  // Returns true if launches must be watched at all.
  bool is_on() const { return bounds || profile || seed; }
};

// Turns on the checks of a list such as "race,init". Throws InvalidArgument for a name that is none.
void add_checks(CheckOptions& options, std::string_view list);

// Returns the names of the checks that are on, or with `are_on` false, of those that are off.
std::vector<std::string> names_of_checks(const CheckOptions& options, bool are_on);

// A reason why a run with no findings proves less than it might seem to. kGaps in checks.cpp puts each into
// words, except OneSchedule, which says that another order of threads might have found more.
enum class Caveat : uint8_t {
  OneSchedule,
  EndedEarly,
  ArrayInDoubt,
  ManyAccesses,
  TooLarge,
  ChildLaunches,
  OrderThroughMemory,
  HostTalksToKernels,
  HostThreads,
  HostSampled,
  HostUnseen,
  PythonPools,
};

// A set of caveats, with one bit for each.
using Caveats = uint32_t;

constexpr Caveats bit_of(Caveat caveat) {
  return Caveats{1} << static_cast<unsigned>(caveat);
}

// Returns a phrase for each thing that was not checked. OneSchedule has none.
std::vector<std::string> describe_gaps(Caveats caveats);

// What one line of one kernel did. An instruction counts once for each warp that runs it.
struct LineCounts {
  uint64_t instructions = 0;
  uint64_t thread_instructions = 0;
  uint64_t branches = 0;  // only those that have a condition
  uint64_t divergent_branches = 0;
  uint64_t global_requests = 0;
  uint64_t global_sectors = 0;
  uint64_t global_bytes = 0;  // the bytes that the threads asked for, whatever the sectors held
  uint64_t shared_requests = 0;
  uint64_t bank_conflicts = 0;

  void add(const LineCounts& other);
};

// Each member of LineCounts, with its name in JSON.
inline constexpr auto kLineCounts = std::to_array<std::pair<const char*, uint64_t LineCounts::*>>({
    {"instructions", &LineCounts::instructions},
    {"thread_instructions", &LineCounts::thread_instructions},
    {"branches", &LineCounts::branches},
    {"divergent_branches", &LineCounts::divergent_branches},
    {"global_requests", &LineCounts::global_requests},
    {"global_sectors", &LineCounts::global_sectors},
    {"global_bytes", &LineCounts::global_bytes},
    {"shared_requests", &LineCounts::shared_requests},
    {"bank_conflicts", &LineCounts::bank_conflicts},
});

inline constexpr uint64_t kSectorBytes = 32;

// The key of one row of a profile. Where the PTX has no source lines, `line` is 0, and each line of the PTX
// has a row.
struct ProfiledLine {
  std::string kernel;
  std::string file;
  uint32_t line = 0;
  uint32_t ptx_line = 0;

  auto operator<=>(const ProfiledLine&) const = default;
};

}  // namespace kernspect
