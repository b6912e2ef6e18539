#include "dropin/api/context_calls.hpp"

#include "dropin/core/capture.hpp"
#include "dropin/core/contexts.hpp"
#include "model/layout.hpp"

namespace kernspect::dropin::api {
namespace {

Context& context_for(Handle handle) {
  Context& context = handle != nullptr ? *gpu().contexts.get(handle) : current_context();
  require(!context.is_destroyed, Status::ErrorContextIsDestroyed);
  return context;
}

void require_context_flags(unsigned flags) {
  constexpr unsigned kKnown = 0xff;
  constexpr unsigned kScheduling = 7;
  require((flags & ~kKnown) == 0 && std::popcount(flags & kScheduling) <= 1);
}

}  // namespace

void create_and_push_context(Handle* context, unsigned flags, int device) {
  require_device(device);
  require_context_flags(flags);
  Handle& result = given(context);
  context_stack().push_back(&create_context(gpu(), flags));
  result = context_stack().back()->handle;
}

void create_context_with_affinity(Handle* context, const void*, int affinities, unsigned flags, int device) {
  require(affinities == 0, Status::ErrorUnsupportedExecAffinity);
  create_and_push_context(context, flags, device);
}

void create_context_with_parameters(Handle* context, const ContextParameters* parameters, unsigned flags,
                                    int device) {
  const ContextParameters wanted = parameters != nullptr ? *parameters : ContextParameters{};
  if (wanted.graphics != nullptr) refuse_unsupported("a context that is shared with graphics");
  create_context_with_affinity(context, wanted.affinities, wanted.affinity_count, flags, device);
}

void destroy_context(Handle handle) {
  require(handle != nullptr);
  Context& context = context_for(handle);
  require(&context != gpu().primary, Status::ErrorDeviceUninitialized);
  context.is_destroyed = true;
  reset_context(context);
  if (!context_stack().empty() && context_stack().back() == &context) context_stack().pop_back();
}

void push_context(Handle handle) {
  require(handle != nullptr);
  context_stack().push_back(&context_for(handle));
}

void pop_context(Handle* handle) {
  gpu();
  require(!context_stack().empty(), Status::ErrorDeviceUninitialized);
  store_if_wanted(handle, context_stack().back()->handle);
  context_stack().pop_back();
}

void set_current_context(Handle handle) {
  gpu();
  Context* context = handle != nullptr ? &context_for(handle) : nullptr;
  if (!context_stack().empty()) context_stack().pop_back();
  if (context != nullptr) context_stack().push_back(context);
}

void get_current_context(Handle* handle) {
  gpu();
  given(handle) = context_stack().empty() ? nullptr : context_stack().back()->handle;
}

void get_device_of_context(int* device, Handle context) {
  context_for(context);
  given(device) = 0;
}

void get_device_of_current_context(int* device) {
  get_device_of_context(device, nullptr);
}

void get_context_id(Handle context, uint64_t* id) {
  given(id) = context_for(context).id;
}

void get_context_api_version(Handle context, unsigned* version) {
  constexpr unsigned kOfAllWith64BitPointers = 3020;
  context_for(context);
  given(version) = kOfAllWith64BitPointers;
}

void get_context_flags(unsigned* flags) {
  given(flags) = current_context().flags;
}

void get_device_flags(unsigned* flags) {
  constexpr unsigned kMapsHostMemory = 8;
  given(flags) = current_context().flags | kMapsHostMemory;
}

void set_context_flags(unsigned flags) {
  require_context_flags(flags);
  current_context().flags = flags;
}

void synchronize_context(Handle handle) {
  Context& context = handle != nullptr ? context_for(handle) : working_context();
  forbid_any_capture(context);
  wait_for_all_work(context);
}

void synchronize_device() {
  synchronize_context(nullptr);
}

void retain_primary_context(Handle* context, int device) {
  require_device(device);
  given(context) = gpu().primary->handle;
  ++gpu().primary_holds;
  gpu().is_primary_active = true;
}

void release_primary_context(int device) {
  require_device(device);
  require(gpu().primary_holds != 0, Status::ErrorDeviceUninitialized);
  if (--gpu().primary_holds == 0) reset_primary_context(device);
}

void reset_primary_context(int device) {
  require_device(device);
  reset_context(*gpu().primary);
  gpu().is_primary_active = false;
}

void reset_device() {
  reset_primary_context(0);
}

void get_primary_context_state(int device, unsigned* flags, int* is_active) {
  require_device(device);
  given(flags) = gpu().primary->flags;
  given(is_active) = gpu().is_primary_active ? 1 : 0;
}

void set_primary_context_flags(int device, unsigned flags) {
  require_device(device);
  require_context_flags(flags);
  gpu().primary->flags = flags;
}

void set_device(int device) {
  require_device(device);
  hold_primary_for_runtime();
  set_current_context(gpu().primary->handle);
}

void initialize_device(int device, unsigned device_flags, unsigned flags) {
  constexpr unsigned kFlagsAreValid = 1;
  require_device(device);
  if ((flags & kFlagsAreValid) != 0) set_primary_context_flags(device, device_flags);
  hold_primary_for_runtime();
}

void get_limit(size_t* value, ContextLimit limit) {
  const Context& context = working_context();
  require(context.limits.contains(limit), Status::ErrorUnsupportedLimit);
  given(value) = context.limits.at(limit);
}

void set_limit(ContextLimit limit, size_t value) {
  Context& context = working_context();
  require(context.limits.contains(limit), Status::ErrorUnsupportedLimit);
  if (limit == ContextLimit::Heap) {
    require(value <= gpu().memory.total(), Status::ErrorMemoryAllocation);
    gpu().memory.space().grow_heap(value);
  }
  if (limit == ContextLimit::Stack) {
    constexpr size_t kLargestStack = 512 << 10;
    require(value <= kLargestStack);
    value = align_up(value, 16);
  }
  context.limits[limit] = value;
}

void get_cache_config(int* config) {
  given(config) = working_context().cache_config;
}

void set_cache_config(int config) {
  require(config >= 0 && config <= 3);
  working_context().cache_config = config;
}

void get_bank_config(int* config) {
  constexpr int kFourByteBanks = 1;
  working_context();
  given(config) = kFourByteBanks;
}

// The banks of every GPU that we imitate have a fixed width, and there this does nothing either.
void set_bank_config(int config) {
  working_context();
  require(config >= 0 && config <= 2);
}

// These concern a cache or a profiler, and no program can tell whether they did anything.
void accept_hint() {
  working_context();
}

}  // namespace kernspect::dropin::api
