#include "capi/handles.hpp"
#include "devices/cuda/cuda_device.hpp"
#include "devices/open_device.hpp"
#include "report/execution_report.hpp"

using namespace kernspect;
using namespace kernspect::capi;

namespace {

const std::shared_ptr<Device>& device_of(ks_device* device) {
  return require(device, "device").hold->device();
}

const Buffer& buffer_to_copy(const ks_buffer* buffer, const void* data, size_t size) {
  if (size != 0) require(static_cast<const char*>(data), "data");
  return *require(buffer, "buffer").buffer;
}

// Returns an empty range for null, and for a variable that a reload has removed or broken.
DeviceRange range_of(const ks_buffer* buffer) {
  DeviceRange range;
  if (buffer != nullptr) guard([&] { range = buffer->buffer->locate().range; });
  return range;
}

}  // namespace

ks_status ks_device_open(const char* name, ks_device** out_device) {
  return create(out_device, [&] {
    return new ks_device{std::make_shared<DeviceHold>(open_device(name != nullptr ? name : "auto"))};
  });
}

ks_status ks_device_open_checked(const char* name, const ks_checks* checks, ks_device** out_device) {
  return create(out_device, [&] {
    const ks_checks given = read_sized(&require(checks, "checks"));
    CheckOptions options{.profile = given.profile != 0};
    if (given.check != nullptr) add_checks(options, given.check);
    if (given.has_seed != 0) options.seed = given.seed;
    Suppressions suppressions =
        given.suppress != nullptr ? Suppressions::read(given.suppress) : Suppressions();
    return new ks_device{std::make_shared<DeviceHold>(
        open_checked_device(name != nullptr ? name : "cpu", options, std::move(suppressions)))};
  });
}

ks_status ks_device_report(ks_device* device, int is_final, ks_report** out_report, size_t* out_findings) {
  return create(out_report, [&] {
    const Execution execution = device_of(device)->take_report(is_final != 0);
    const Json document = execution_document(execution);
    if (out_findings != nullptr) *out_findings = document["findings"].size();
    return new ks_report{format_json(document), execution_in_words(execution)};
  });
}

const char* ks_report_text(const ks_report* report) {
  return report != nullptr ? report->text.c_str() : "";
}

void ks_device_release(ks_device* device) {
  delete device;
}

const char* ks_device_name(const ks_device* device) {
  return device != nullptr ? device->name.c_str() : "";
}

ks_status ks_device_limits(ks_device* device, ks_device_info* out_info) {
  return guard([&] {
    const DeviceLimits limits = device_of(device)->limits();
    write_sized(out_info, {0, limits.architecture.value_or(0), limits.multiprocessors,
                           limits.threads_per_block, limits.registers_per_block, limits.shared_memory});
  });
}

ks_status ks_cuda_device_of(const void* memory, int* out_ordinal) {
  return guard([&] { require(out_ordinal, "out_ordinal") = cuda_device_of(memory); });
}

ks_status ks_buffer_create(ks_device* device, size_t size, ks_buffer** out_buffer) {
  return create(out_buffer, [&] { return new ks_buffer{allocate_buffer(device_of(device), size)}; });
}

ks_status ks_buffer_borrow(ks_device* device, void* memory, size_t size, ks_buffer** out_buffer) {
  return create(out_buffer, [&] {
    return new ks_buffer{
        borrow_buffer(device_of(device), &require(static_cast<char*>(memory), "memory"), size, false)};
  });
}

ks_status ks_buffer_view(ks_buffer* buffer, size_t offset, size_t size, ks_buffer** out_view) {
  return create(out_view,
                [&] { return new ks_buffer{view_buffer(require(buffer, "buffer").buffer, offset, size)}; });
}

void ks_buffer_release(ks_buffer* buffer) {
  delete buffer;
}

ks_status ks_buffer_write(ks_buffer* buffer, size_t offset, const void* data, size_t size) {
  return guard(
      [&] { buffer_to_copy(buffer, data, size).write(offset, {static_cast<const uint8_t*>(data), size}); });
}

ks_status ks_buffer_read(ks_buffer* buffer, size_t offset, void* out_data, size_t size) {
  return guard(
      [&] { buffer_to_copy(buffer, out_data, size).read(offset, {static_cast<uint8_t*>(out_data), size}); });
}

ks_status ks_buffer_copy(ks_buffer* to, ks_buffer* from, ks_stream* stream) {
  return guard([&] {
    Copy copy = check_copy(require(to, "to").buffer->locate(), require(from, "from").buffer->locate());
    if (stream != nullptr) return stream->stream.copy(std::move(copy));
    if (copy.to.range.size != 0)
      copy.to.device->copy(copy.to.range.address, copy.from.range.address, copy.to.range.size);
  });
}

size_t ks_buffer_size(const ks_buffer* buffer) {
  return range_of(buffer).size;
}

uint64_t ks_buffer_address(const ks_buffer* buffer) {
  return range_of(buffer).address;
}

ks_status ks_stream_create(ks_device* device, ks_stream** out_stream) {
  return create(out_stream, [&] { return new ks_stream{{device_of(device), std::nullopt}}; });
}

ks_status ks_stream_borrow(ks_device* device, void* cuda_stream, ks_stream** out_stream) {
  return create(out_stream, [&] { return new ks_stream{{device_of(device), std::optional(cuda_stream)}}; });
}

void ks_stream_release(ks_stream* stream) {
  delete stream;
}

ks_status ks_stream_synchronize(ks_stream* stream) {
  return guard([&] { require(stream, "stream").stream.synchronize(); });
}

ks_status ks_stream_wait(ks_stream* stream, ks_event* event) {
  return guard([&] { require(stream, "stream").stream.wait_for(require(event, "event").event); });
}

ks_status ks_event_create(ks_device* device, ks_event** out_event) {
  return create(out_event, [&] { return new ks_event{Event(device_of(device))}; });
}

void ks_event_release(ks_event* event) {
  delete event;
}

ks_status ks_event_record(ks_event* event, ks_stream* stream) {
  return guard([&] { require(stream, "stream").stream.record(require(event, "event").event); });
}

ks_status ks_event_is_done(ks_event* event, int* out_is_done) {
  return guard(
      [&] { require(out_is_done, "out_is_done") = require(event, "event").event.is_done() ? 1 : 0; });
}

ks_status ks_event_synchronize(ks_event* event) {
  return guard([&] { require(event, "event").event.synchronize(); });
}

ks_status ks_event_elapsed(ks_event* start, ks_event* end, double* out_milliseconds) {
  return guard([&] {
    require(out_milliseconds, "out_milliseconds") =
        require(end, "end").event.milliseconds_since(require(start, "start").event);
  });
}
