// Contexts, streams and events, as data. streams.hpp has the rules that order their work.
#pragma once

#include <thread>

#include "dropin/core/graph.hpp"
#include "dropin/core/scheduler.hpp"

namespace kernspect::dropin {

struct Context;
struct Stream;

using StreamPtr = std::shared_ptr<Stream>;

// Streams whose commands go into a graph, and do not run.
struct Capture {
  uint64_t id = 0;
  std::shared_ptr<Graph> graph;
  bool owns_graph = true;
  CaptureMode mode = CaptureMode::Global;
  std::thread::id thread;
  std::vector<StreamPtr> streams;  // the one that began it comes first
  bool is_invalid = false;
  bool has_ended = false;
};

struct Stream {
  Handle handle = nullptr;
  Context* context = nullptr;
  uint64_t id = 0;
  uint32_t flags = 0;
  int priority = 0;
  std::map<int, AttributeValue> attributes = {};
  TaskPtr last = {};

  std::shared_ptr<Capture> capture = {};
  std::vector<Node*> frontier = {};  // that the next captured node depends on
  std::vector<Handle> shown_frontier = {};
  std::vector<EdgeData> shown_edges = {};

  bool is_blocking() const { return (flags & kStreamNonBlocking) == 0; }
};

// An event that other processes can use counts its records in memory that they all map.
struct SharedEventState {
  std::atomic<uint64_t> recorded;
  std::atomic<uint64_t> reached;
};

struct Event {
  Handle handle = nullptr;
  Context* context = nullptr;
  uint32_t flags = 0;
  TaskPtr recorded = {};

  // Of a record during capture.
  std::shared_ptr<Capture> capture = {};
  std::vector<Node*> frontier = {};

  std::shared_ptr<SharedEventState> shared = {};
  ShareableHandle shareable = {};
};

// The last tasks of those streams that may have work left, by their ids.
class PendingWork {
 public:
  void note(const Stream& stream);
  void append_to(std::vector<TaskPtr>& tasks) const;
  void clear() { last_.clear(); }

 private:
  std::map<uint64_t, TaskPtr> last_;
  size_t next_sweep_ = 0;
};

// A context is never freed, since tasks and streams may outlive its handle.
struct Context {
  Handle handle = nullptr;
  uint64_t id = 0;
  uint32_t flags = 0;
  bool is_destroyed = false;
  int cache_config = 0;
  std::map<ContextLimit, size_t> limits = {};

  StreamPtr legacy = {};
  std::map<std::thread::id, StreamPtr> per_thread = {};
  PendingWork blocking = {};  // since the legacy stream's last task, which comes after all that was here
  PendingWork non_blocking = {};

  // A fault stops all work at once. The program learns of it when it next waits or asks, so that it takes the
  // same path in every run, and from then on every call fails.
  std::atomic<Status> fault = Status::Success;
  Status sticky = Status::Success;
};

}  // namespace kernspect::dropin
