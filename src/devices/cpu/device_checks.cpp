#include "devices/cpu/device_checks.hpp"

namespace kernspect::cpu {

namespace {

// If the process dies while one exists, `exec` learns that something was left unchecked.
class Unfinished {
 public:
  explicit Unfinished(JournalHeader& header) : header_(header) { ++header.unfinished; }
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;
  ~Unfinished() { --header_.unfinished; }

 private:
  JournalHeader& header_;
};

}  // namespace

DeviceChecks::DeviceChecks(std::shared_ptr<Logbook> logbook) : logbook_(std::move(logbook)) {
  if (!options().is_on()) return;
  Logbook* book = logbook_.get();
  checker_.emplace(options(),
                   exec::CheckerOutput{[book](Incident incident) { book->report(std::move(incident)); },
                                       [book](Caveats caveats) { book->header().caveats |= caveats; }});
}

DeviceChecks::~DeviceChecks() {
  try {
    for (const auto& [entry, count] : take_report(true).entries) {
      if (!entry.was_shown) std::fputs(entry.text.c_str(), stderr);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kernspect: %s\n", error.what());
  }
}

void DeviceChecks::launch(exec::Launch& launch, const std::function<void()>& run) try {
  ++logbook_->header().launches;
  if (checker_) {
    const Unfinished unfinished(logbook_->header());
    checker_->watch(launch, run);
  } else {
    run();
  }
} catch (const KernelError& error) {
  // In a whole program, whoever launched reports the fault.
  if (!logbook_->is_of_process()) logbook_->report({error.finding(), error.code()}, true);
  throw;
}

void DeviceChecks::note_host_copy(const exec::AllocationPtr& allocation, uint64_t address, uint64_t size,
                                  bool writes) {
  if (writes) exec::mark_defined(*allocation, address, size);
  exec::History* streams = history();
  if (streams == nullptr) return;
  const exec::WorkPtr work = streams->begin(streams->host_clock());
  const auto place = [writes] {
    return ThreadPlace{.has_thread = false, .host = writes ? "ks_buffer_write" : "ks_buffer_read"};
  };
  exec::Footprint footprint;
  footprint.add(std::make_shared<const exec::Actor>(
                    exec::Actor{work, writes ? exec::Use::Write : exec::Use::Read, "copy", place}),
                allocation, address, size);
  streams->record(work, std::move(footprint), false);
  streams->host_has_seen(streams->end(work));
}

void DeviceChecks::flush(bool is_final) {
  if (!checker_) return;
  if (is_final) checker_->report_heap_leaks();
  logbook_->add_profile(checker_->take_profile());
}

Execution DeviceChecks::take_report(bool is_final) {
  if (logbook_->is_of_process())
    throw Error(ErrorCode::InvalidArgument, {},
                "this is the device of a whole program, whose findings go to `kernspect exec`");
  flush(is_final);
  return logbook_->take();
}

}  // namespace kernspect::cpu
