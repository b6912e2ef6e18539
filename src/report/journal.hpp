// How `kernspect exec` hears from the program that it runs, and from all of that program's descendants.
//
// The journal is a file in memory that `exec` owns, and whose path is in the environment. Its first page is
// a header, which every process maps: the options go down through it, and counts come back. After that page,
// each process appends one line for each incident. So nothing is lost when a process crashes or is killed.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "model/checks.hpp"
#include "model/engine.hpp"

namespace kernspect {

inline constexpr const char* kJournalVariable = "KERNSPECT_JOURNAL";

bool is_under_exec();

struct ExecSettings {
  unsigned threads = 0;
  double timeout_seconds = 0;
  Engine engine = Engine::Auto;
  CheckOptions checks = {};
};

struct JournalHeader {
  ExecSettings settings;
  std::array<uint64_t, 2> standard_error{};  // the device and inode of that of `exec`

  std::atomic<uint32_t> architecture = 0;  // of the last process to use the GPU
  std::atomic<uint64_t> launches = 0;
  std::atomic<Caveats> caveats = 0;
  // How many checked launches and processes have begun, and not come to their end.
  std::atomic<uint64_t> unfinished = 0;

  // How far the latest launch has come. With several at once, these are only roughly of one.
  std::atomic<uint64_t> blocks = 0;  // 0 once it has ended
  std::atomic<uint64_t> block = 0;
  std::array<std::atomic<char>, 64> kernel{};
};

enum class EntryList : uint8_t { Findings, Errors, Warnings, Suppressed, Profile };
inline constexpr size_t kEntryLists = 5;

struct JournalEntry {
  EntryList list = EntryList::Findings;
  std::string key;  // equal for repeats of one incident
  std::string text;
  std::string json;
  bool was_shown = false;  // on the standard error of `exec`
};

struct CountedEntry {
  JournalEntry entry;
  uint64_t count = 0;
  uint64_t claimed = 0;  // how many of those the program has asked for, and so answers for itself
};

// All that a run has to report.
struct Execution {
  std::vector<CountedEntry> entries;  // in the order in which each was first met
  CheckOptions checks;
  Caveats caveats = 0;
  uint64_t launches = 0;
  uint32_t architecture = 0;

  bool has(EntryList list) const {
    return std::ranges::any_of(entries, [list](const CountedEntry& each) { return each.entry.list == list; });
  }

  // Whether there is a finding or an error that the program has not claimed.
  bool has_failed() const {
    return std::ranges::any_of(entries, [](const CountedEntry& each) {
      return each.entry.list <= EntryList::Errors && each.claimed < each.count;
    });
  }
};

// Safe to share between threads.
class Journal {
 public:
  static std::unique_ptr<Journal> create(const ExecSettings& settings);

  // Opens the journal that the environment names. Returns null if there is none, or if its owner has ended.
  static std::unique_ptr<Journal> inherit();

  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  const std::string& path() const { return path_; }
  JournalHeader& header() const { return *header_; }

  // Returns true if what this process writes to its standard error reaches that of `exec`.
  bool shares_standard_error() const;

  // Appends an entry that was met `count` times. A later repeat of it, or a claim, needs only its key.
  void append(const JournalEntry& entry, uint64_t count) const;
  void append_repeat(const std::string& key, uint64_t count) const;
  void append_claim(const std::string& key, uint64_t count) const;

  Execution read() const;

 private:
  Journal(std::string path, int descriptor, bool keeps_descriptor);

  std::string path_;
  Descriptor owned_;  // by which its creator keeps it in being
  JournalHeader* header_;
};

}  // namespace kernspect
