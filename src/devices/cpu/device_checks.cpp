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
    for (const auto& [entry, count, claimed] : take_report(true).entries) {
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
  // CUDA's interfaces, which alone bring a device runtime, report their faults themselves.
  const bool is_asked_for = logbook_->is_of_process() && error.code() == ErrorCode::Interrupted;
  if (launch.control.device_runtime == nullptr && !is_asked_for)
    logbook_->report({error.finding(), error.code()}, true);
  throw;
}

void DeviceChecks::note_copy(const exec::WorkPtr& work, const Side& to, const Side& from, uint64_t size) {
  if (to.allocation)
    exec::copy_definedness(*to.allocation, to.address, from.allocation.get(), from.address, size);
  exec::History* streams = history();
  if (streams == nullptr) return;
  const exec::WorkPtr own = work ? work : streams->begin(streams->host_clock());
  const char* call = to.allocation ? "ks_buffer_write" : "ks_buffer_read";
  if (to.allocation && from.allocation) call = "ks_buffer_copy";
  const auto place = [call] { return ThreadPlace{.has_thread = false, .host = call}; };
  exec::Footprint footprint;
  for (const auto& [side, use] : {std::pair(&from, exec::Use::Read), std::pair(&to, exec::Use::Write)}) {
    if (!side->allocation) continue;
    footprint.add(std::make_shared<const exec::Actor>(exec::Actor{own, use, "copy", place}), side->allocation,
                  side->address, size);
  }
  streams->record(own, std::move(footprint), false);
  if (!work) streams->host_has_seen(streams->end(own));
}

LaunchControl DeviceChecks::with_defaults(LaunchControl control) const {
  const ExecSettings& settings = logbook_->header().settings;
  if (control.threads == 0) control.threads = settings.threads;
  if (control.timeout_seconds == 0) control.timeout_seconds = settings.timeout_seconds;
  if (control.engine == Engine::Auto) control.engine = settings.engine;
  return control;
}

void DeviceChecks::flush(bool is_final) {
  if (!checker_) return;
  if (is_final) checker_->report_heap_leaks();
  logbook_->add_profile(checker_->take_profile());
}

Execution DeviceChecks::take_report(bool is_final) {
  if (settle_) settle_();
  flush(is_final);
  return logbook_->take();
}

}  // namespace kernspect::cpu
