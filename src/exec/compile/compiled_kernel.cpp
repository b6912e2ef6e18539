#include "exec/compile/compiled_kernel.hpp"

#include "exec/compile/code_cache.hpp"
#include "exec/compile/region_function.hpp"

namespace kernspect::jit {
namespace {

// These costs are in the units of Action::work, each of which takes the interpreter a few nanoseconds.
constexpr uint64_t kWorkToLoadLlvm = 4'000'000;
constexpr uint64_t kWorkToPlanAnOp = 10'000;
constexpr uint64_t kWorkToCompileARegion = 500'000;
constexpr uint64_t kWorkToCompileAnOp = 30'000;

// What LLVM holds for each object that it has loaded, besides the code. This was measured with LLVM 19.
constexpr uint64_t kBytesPerObject = 128 << 10;

// After this many wrong guesses about one region, no more are made.
constexpr size_t kMostDoubts = 2;

// Marks the operations at which a region may start. Lanes come to the starts of blocks, and come back after a
// collective at which they had to wait.
std::vector<uint8_t> find_entries(const Plan& plan) {
  const std::vector<exec::Op>& ops = plan.program.ops;
  std::vector<uint8_t> may_enter(ops.size());
  for (uint32_t at = 0; at < ops.size(); ++at) {
    const bool is_reached = plan.flow.block_of(at).ops.first == at || ops[at - 1].collective;
    may_enter[at] =
        is_reached && is_within_regions(ops[at]) && !(ops[at].collective && ops[at].guard) ? 1 : 0;
  }
  return may_enter;
}

// Marks the barriers that a whole block passes with nothing to count or compute.
std::vector<uint8_t> find_plain_barriers(const exec::Program& program) {
  std::vector<uint8_t> are_plain;
  for (const exec::Op& op : program.ops)
    are_plain.push_back(op.barrier && op.barrier->is_plain() && !op.guard && op.out.empty() ? 1 : 0);
  return are_plain;
}

// Returns the object file for `source`, from the cache if it is there. The source spells out all that the
// code depends on, so together with the backend's description it makes the key.
std::string object_for(const std::string& source, Vectors vectors, exec::Launch& launch) {
  const CodeCache cache;
  const Digest key = combine(digest_of(backend().describe(vectors)), digest_of(source));
  std::optional<std::string> object = cache.find(key);
  if (object) {
    ++launch.jit.from_cache;
    return std::move(*object);
  }
  ++launch.jit.compiled;
  object = backend().compile(source, vectors);
  cache.store(key, *object);
  return std::move(*object);
}

}  // namespace

bool CompiledKernel::is_worth_planning() const {
  return work_ >= kWorkToLoadLlvm + kWorkToPlanAnOp * program_.ops.size();
}

uint64_t CompiledKernel::cost_of(const Region& region) {
  return kWorkToCompileARegion + kWorkToCompileAnOp * region.ops;
}

Entry& CompiledKernel::add_entry(uint32_t op) {
  const std::lock_guard lock(entries_mutex_);
  if (Entry* known = entries_[op]) return *known;
  Entry& entry = *owned_entries_.emplace_back(std::make_unique<Entry>());
  entry.region = find_region(*plan(), op);
  entries_[op].store(&entry, std::memory_order_release);
  return entry;
}

void CompiledKernel::attempt(exec::Launch& launch, const std::function<void()>& step) {
  const bool is_forced = launch.control.engine == Engine::Jit;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (is_forced) lock.lock();
  if (!is_forced && (has_failed_ || !lock.try_lock())) return;
  const ExitDelay delay;
  if (delay.is_too_late()) return;
  const exec::CompileTimer timer(launch);
  try {
    step();
  } catch (const Error&) {
    has_failed_ = true;
    if (is_forced) throw;
  } catch (const std::runtime_error& error) {
    has_failed_ = true;
    if (!is_forced) return;
    const Cure cure = Cure::setting("engine");
    throw Error(ErrorCode::OptimizationFailed, {launch.file},
                "the JIT failed; try the interpreter as the {}: {}", cure.text(), error.what())
        .with(cure);
  }
}

void CompiledKernel::make_plan(exec::Launch& launch) {
  attempt(launch, [this] {
    if (plan() != nullptr) return;
    backend();  // without which a plan is of no use
    plan_ = std::make_unique<Plan>(program_, block_);
    may_enter_ = find_entries(*plan_);
    is_plain_barrier_ = find_plain_barriers(program_);
    entries_ = std::vector<std::atomic<Entry*>>(program_.ops.size());
    ready_plan_.store(plan_.get(), std::memory_order_release);
  });
}

// Stops guessing the shape of `row` in this region. Returns false if that had been decided already.
bool CompiledKernel::doubt(Entry& entry, uint32_t row) {
  if (!entry.experience.doubted.insert(row).second) return false;
  if (entry.experience.doubted.size() > kMostDoubts) {
    const RowSet live = plan_->flow.live_before(entry.region.entry);
    entry.experience.doubted.insert(live.begin(), live.end());
  }
  return true;
}

void CompiledKernel::compile(Entry& entry, std::optional<Refusal> refusal, exec::Launch& launch) {
  attempt(launch, [&] {
    if (entry.code != nullptr) return;
    if (refusal && refusal->entry->region.starts_block(entry.region.entry)) {
      entry.experience.doubted = refusal->entry->experience.doubted;
      doubt(entry, refusal->row);
    }
    build(entry, launch);
  });
}

void CompiledKernel::stop_guessing(Entry& entry, uint32_t row, exec::Launch& launch) {
  attempt(launch, [&] {
    if (doubt(entry, row)) build(entry, launch);
  });
}

void CompiledKernel::stop_using_vectors(Entry& entry, exec::Launch& launch) {
  attempt(launch, [&] {
    if (!std::exchange(entry.experience.is_sparse, true)) build(entry, launch);
  });
}

void CompiledKernel::build(Entry& entry, exec::Launch& launch) {
  const std::string source = write_region(*plan_, entry.region, entry.experience);
  const std::string file = object_for(source, plan_->layout.vectors, launch);
  LoadedObject& object = *objects_.emplace_back(backend().load(file));
  if (footprint_ != nullptr) *footprint_ += kBytesPerObject + file.size();
  entry.code.store(reinterpret_cast<RegionCode>(object.find(kRegionFunction)), std::memory_order_release);
  // LLVM has made most of its static variables by the time that it has loaded one object.
  static std::once_flag once;
  std::call_once(once, ExitDelay::precede_static_variables);
}

}  // namespace kernspect::jit
