// Collects the findings of one launch. One mistake in the source is met by many threads, and the compiler may
// have made many instructions of it. So findings are kept by their rule and their source lines, and counted.
#pragma once

#include <set>

#include "exec/state/launch.hpp"
#include "model/checks.hpp"
#include "model/incident.hpp"

namespace kernspect::exec {

enum class Rule : uint8_t {
  Race,
  EqualStores,
  UnfencedFlag,
  ProxyFence,
  ExitedBlock,
  VolatileWarp,
  Undefined,
  AbsentLane,
  OutsideMask,
  SplitWarp,
  DifferentBarriers,
  MbarrierNotLive,
  MbarrierLive,
  MbarrierOverwritten,
  ArrayBounds,
};

class LaunchLog {
 public:
  explicit LaunchLog(const Launch& launch) : launch_(launch), lines_(launch.program.ops.size()) {}

  // Counts one more case of `rule` between the lines of two operations, which may be one. `make` gives its
  // Finding, without the kind or the kernel. It is called only for the first case, and for one of a higher
  // rank than all before it.
  template <class Make>
  void add(Rule rule, const Op& one, const Op& other, const Make& make, uint32_t rank = 0) {
    const uint32_t a = line_of(one);
    const uint32_t b = line_of(other);
    Entry& entry = entry_for({rule, std::min(a, b), std::max(a, b)});
    if (entry.count++ != 0 && rank <= entry.rank) return;
    entry.rank = rank;
    entry.finding = make();
  }

  void note(Caveat caveat) { caveats_ |= bit_of(caveat); }
  Caveats caveats() const { return caveats_; }

  // Describes one thread at one operation, with what it did there.
  ThreadPlace place(const Op& op, uint64_t block, uint32_t lane, std::string action = "") const;

  // Returns the findings in the order in which they were first met, without those that only follow from a
  // race.
  std::vector<Incident> take();

 private:
  using Key = std::tuple<Rule, uint32_t, uint32_t>;

  struct Entry {
    Key key;
    uint64_t count = 0;
    uint32_t rank = 0;
    Finding finding = {};
  };

  uint32_t line_of(const Op& op) {
    uint32_t& line = lines_[&op - launch_.program.ops.data()];
    return line != 0 ? line : line = number_line(op);
  }

  uint32_t number_line(const Op& op);
  Entry& entry_for(const Key& key);
  void merge_races_without_source();

  const Launch& launch_;
  std::vector<uint32_t> lines_;  // by operation, a number for its line, or 0 until that is needed
  std::map<std::string, uint32_t> line_numbers_;
  std::map<Key, size_t> positions_;
  std::vector<Entry> entries_;
  Caveats caveats_ = 0;
};

}  // namespace kernspect::exec
