#include "exec/check/checker.hpp"

#include <cstring>
#include <random>

#include "base/text.hpp"
#include "exec/check/launch_checker.hpp"

namespace kernspect::exec {

Checker::Checker(const CheckOptions& options, CheckerOutput output)
    : options_(options),
      output_(std::move(output)),
      history_(output_.report, [this](Caveat caveat) { note(caveat); }) {}

void Checker::watch(Launch& launch, const std::function<void()>& run) {
  LaunchChecker observer(*this, launch);
  launch.observer = &observer;
  launch.seed = options_.seed;
  try {
    run();
  } catch (...) {
    note(Caveat::EndedEarly);
    observer.finish();
    throw;
  }
  observer.finish();
}

void Checker::make_undefined(const Allocation& allocation) const {
  if (options_.init) allocation.defined = allocate_zeroed(allocation.size);
  if (options_.seed) fill_with_noise(allocation.host, allocation.size, *options_.seed, allocation.size);
}

void Checker::add_heap_block(HeapBlock block) {
  const std::lock_guard lock(mutex_);
  if (heap_.size() >= next_sweep_) {
    std::erase_if(heap_, [](const HeapBlock& each) { return each.allocation.expired(); });
    next_sweep_ = 2 * heap_.size() + 64;
  }
  heap_.push_back(std::move(block));
}

void Checker::report_heap_leaks() {
  struct Leak {
    ThreadPlace first;
    uint64_t blocks = 0;
    uint64_t bytes = 0;
  };
  std::map<std::pair<std::string, std::string>, Leak> leaks;
  std::unique_lock lock(mutex_);
  for (const HeapBlock& block : std::exchange(heap_, {})) {
    const AllocationPtr allocation = block.allocation.lock();
    if (!allocation || !allocation->is_live) continue;
    Leak& leak = leaks[{block.call->kernel, key_of_line(*block.call)}];
    leak.bytes += allocation->size;
    if (leak.blocks++ != 0) continue;
    leak.first = *block.call;
    std::tie(leak.first.block, leak.first.thread, leak.first.has_thread) =
        std::tuple(block.block, block.thread, true);
  }
  lock.unlock();
  for (auto& [key, leak] : leaks) {
    leak.first.kernel.clear();
    output_.report(
        {{.kind = FindingKind::Leak,
          .kernel = key.first,
          .message = fmt::format("{} in {} from malloc {} never freed", count_of(leak.bytes, "byte"),
                                 count_of(leak.blocks, "block"), leak.bytes == 1 ? "is" : "are"),
          .places = {leak.first},
          .advice = "call free on every path, in this kernel or in a later one",
          .count = leak.blocks}});
  }
}

std::map<ProfiledLine, LineCounts> Checker::take_profile() {
  const std::lock_guard lock(mutex_);
  return std::exchange(profile_, {});
}

void fill_with_noise(uint8_t* bytes, uint64_t size, uint64_t seed, uint64_t salt) {
  std::minstd_rand random(
      static_cast<uint32_t>((seed * 0x9e3779b97f4a7c15 + salt * 0x632be59bd9b4e019) >> 32));
  for (uint64_t at = 0; at < size; at += sizeof(uint32_t)) {
    // The generator gives only 31 bits.
    const auto word = static_cast<uint32_t>(random() * 0x9e3779b1);
    std::memcpy(bytes + at, &word, std::min<uint64_t>(sizeof word, size - at));
  }
}

void mark_defined(const Allocation& allocation, uint64_t address, uint64_t size) {
  if (allocation.defined)
    std::memset(allocation.defined.get() + (address - allocation.start), UINT8_MAX, size);
}

void copy_definedness(const Allocation& to, uint64_t to_address, const Allocation* from,
                      uint64_t from_address, uint64_t size) {
  if (from == nullptr || !from->defined || !to.defined) return mark_defined(to, to_address, size);
  std::memmove(to.defined.get() + (to_address - to.start), from->defined.get() + (from_address - from->start),
               size);
}

}  // namespace kernspect::exec
