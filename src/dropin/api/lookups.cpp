#include "dropin/api/lookups.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "dropin/api/devices.hpp"
#include "dropin/api/entry.hpp"
#include "dropin/core/call_site.hpp"
#include "dropin/core/gpu.hpp"
#include "dropin/core/reporter.hpp"
#include "formats/elf.hpp"

namespace kernspect::dropin::api {
namespace {

constexpr uint64_t kWantsPerThread = 2;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [name](std::string_view prefix) { return name.starts_with(prefix); });
}

// Returns true if the file has fatbins. That tells the static runtime from a compiler that is linked in,
// which has none to register.
bool has_fatbins(const std::string& path) try {
  const Blob content = read_file(path, true);
  return ElfFile(ByteReader(content.bytes(), path)).find_section(".nvFatBinSegment") != nullptr;
} catch (const Error&) {
  return false;
}

std::optional<Incident> explain_private_tables(const std::string& path) {
  const std::string name = printable(file_name(path));
  // These ask too, and carry on when they are refused.
  if (starts_with_any(name, {"libnvrtc", "libnvJitLink", "libnvvm", "libnvfatbin"})) return std::nullopt;
  const bool is_closed =
      starts_with_any(name, {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver", "libcusparse",
                             "libcutensor", "libcudss", "libcufile", "libcupti", "libnccl", "libnpp",
                             "libnvjpeg", "libnvinfer", "libnvblas", "libnvshmem", "libnvcomp"});
  if (is_closed) {
    return warning(
        fmt::format("{} cannot run here, so its calls fail: NVIDIA's closed libraries use the driver's "
                    "private tables, which we do not imitate, and most of their kernels are machine code",
                    name),
        ErrorCode::DeviceUnavailable);
  }
  if (current_call().is_of_runtime()) {
    return warning(
        fmt::format("{} asks for NVIDIA's private tables, which we do not imitate; if it links cuBLAS or "
                    "another closed library statically, that library's calls fail",
                    name),
        ErrorCode::DeviceUnavailable);
  }
  Incident incident = warning(
      fmt::format(
          "{} asks for NVIDIA's private tables, as NVIDIA's own CUDA runtime does; we can stand in for a "
          "static runtime only on x86-64, for CUDA 12 or 13, and if it has not been stripped of its symbols, "
          "so link it with -cudart shared",
          name),
      ErrorCode::DeviceUnavailable);
  if (has_fatbins(path)) incident.severity = Severity::Error;
  return incident;
}

}  // namespace

// A function that we lack is found like any other, since clients look up hundreds that they never call.
void get_driver_function(const char* name, void** function, int version, uint64_t flags, int* outcome) {
  constexpr int kNotFound = 1;
  constexpr int kNeedsNewerVersion = 2;
  require(name != nullptr && flags <= kWantsPerThread);
  given(function) = find_driver_function(name, version, flags == kWantsPerThread);
  const bool exists = *function != nullptr || find_driver_function(name, INT32_MAX, false) != nullptr;
  store_if_wanted(outcome, *function != nullptr ? 0 : exists ? kNeedsNewerVersion : kNotFound);
}

void get_driver_function_or_fail(const char* name, void** function, int version, uint64_t flags) {
  get_driver_function(name, function, version, flags, nullptr);
  require(*function != nullptr, Status::ErrorSymbolNotFound);
}

void get_entry_point_by_version(const char* name, void** function, unsigned version, uint64_t flags,
                                int* outcome) {
  // The runtime has started the driver by the time that it hands out one of its functions.
  start_gpu();
  if (flags == 0 && current_call().is_per_thread) flags = kWantsPerThread;
  get_driver_function(name, function, static_cast<int>(version), flags, outcome);
}

void get_entry_point(const char* name, void** function, uint64_t flags, int* outcome) {
  int version = 0;
  get_runtime_version(&version);
  get_entry_point_by_version(name, function, static_cast<unsigned>(version), flags, outcome);
}

// Whoever asks for these is code of NVIDIA's that cannot run here, so this is where its user is told why.
void get_export_table(const void** table, const void*) {
  store_if_wanted(table, nullptr);
  if (const std::optional<Incident> incident =
          explain_private_tables(binary_at(current_call().return_address)))
    reporter().report(*incident);
  refuse(Status::ErrorNotSupported);
}

}  // namespace kernspect::dropin::api
