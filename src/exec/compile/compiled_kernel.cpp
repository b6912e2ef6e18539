#include "exec/compile/compiled_kernel.hpp"

#include "exec/compile/code_cache.hpp"

namespace kernspect::jit {
namespace {

// In the units of Op::work, each of which takes the interpreter a few nanoseconds.
constexpr uint64_t kWorkToLoadLlvm = 4'000'000;
constexpr uint64_t kWorkToPlanAnOp = 10'000;
constexpr uint64_t kWorkToCompileAnOp = 30'000;

// What LLVM holds for each object that it has loaded, besides the code. This was measured with LLVM 19.
constexpr uint64_t kBytesPerObject = 128 << 10;

std::string function_name(uint32_t number) {
  return fmt::format("segment{}", number);
}

// The source spells out all that the code depends on, so with the backend's description it makes the key.
std::string object_for(const std::string& source, Vectors vectors, exec::Launch& launch) {
  const CodeCache cache;
  const Digest key = combine(digest_of(backend().describe(vectors)), digest_of(source));
  std::optional<std::string> object = cache.find(key);
  ++(object ? launch.jit.from_cache : launch.jit.compiled);
  if (object) return std::move(*object);
  object = backend().compile(source, vectors);
  cache.store(key, *object);
  return std::move(*object);
}

}  // namespace

bool CompiledKernel::is_worth_planning() const {
  return work_ >= kWorkToLoadLlvm + kWorkToPlanAnOp * program_.ops.size();
}

bool CompiledKernel::is_worth_compiling(uint32_t part) const {
  return part_work_[part] >= kWorkToCompileAnOp * plan_.parts[part].ops;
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
    plan_ = jit::make_plan(program_, block_);
    code_ = std::vector<std::atomic<SegmentCode>>(plan_.segments.size());
    part_work_ = std::vector<std::atomic<uint64_t>>(plan_.parts.size());
    ready_plan_.store(&plan_, std::memory_order_release);
  });
}

void CompiledKernel::compile(uint32_t part, exec::Launch& launch) {
  attempt(launch, [&] {
    const Part& own = plan_.parts[part];
    if (code(own.first) == nullptr) build(own.first, own.end, true, launch);
  });
}

void CompiledKernel::stop_guessing(uint32_t segment, exec::Launch& launch) {
  attempt(launch, [&] {
    if (without_guesses_.insert(segment).second) build(segment, segment + 1, false, launch);
  });
}

void CompiledKernel::build(uint32_t first, uint32_t end, bool may_guess, exec::Launch& launch) {
  std::string source;
  for (uint32_t index = first; index < end; ++index) {
    const Segment& segment = plan_.segments[index];
    SegmentWriter writer(plan_.layout, segment.shapes, may_guess);
    writer.add(std::span(program_.ops).subspan(segment.first, segment.end - segment.first));
    source += writer.finish(function_name(index - first));
  }
  const std::string file = object_for(source, plan_.layout.vectors, launch);
  LoadedObject& object = *objects_.emplace_back(backend().load(file));
  if (footprint_ != nullptr) *footprint_ += kBytesPerObject + file.size();
  for (uint32_t index = first; index < end; ++index) {
    const auto function = reinterpret_cast<SegmentCode>(object.find(function_name(index - first)));
    code_[index].store(function, std::memory_order_release);
  }
  // LLVM has made most of its static variables by the time that it has loaded one object.
  static std::once_flag once;
  std::call_once(once, ExitDelay::precede_static_variables);
}

}  // namespace kernspect::jit
