#include "dropin/core/failure.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "dropin/core/gpu.hpp"
#include "dropin/core/reporter.hpp"

namespace kernspect::dropin {
namespace {

Status status_of_fault(const KernelError& error) {
  const Finding& finding = error.finding();
  if (error.code() == ErrorCode::Timeout) return Status::ErrorLaunchTimeout;
  if (!finding.kind) return Status::ErrorNotSupported;
  switch (*finding.kind) {
    case FindingKind::OutOfBounds:
    case FindingKind::UseAfterFree:
    case FindingKind::BadAccess: return Status::ErrorIllegalAddress;
    case FindingKind::Leak: return Status::ErrorTensorMemoryLeak;
    case FindingKind::Misaligned: return Status::ErrorMisalignedAddress;
    default: return finding.detail.is_assertion ? Status::ErrorAssert : Status::ErrorLaunchFailure;
  }
}

Status status_of_error(ErrorCode code) {
  switch (code) {
    case ErrorCode::FileNotFound:
    case ErrorCode::FileUnreadable: return Status::ErrorFileNotFound;
    case ErrorCode::InvalidFormat:
    case ErrorCode::ExtractionFailed: return Status::ErrorInvalidKernelImage;
    case ErrorCode::UnsupportedArchitecture: return Status::ErrorNoKernelImageForDevice;
    case ErrorCode::UnsupportedPtxVersion: return Status::ErrorUnsupportedPtxVersion;
    case ErrorCode::PtxSyntax:
    case ErrorCode::ValidationFailed: return Status::ErrorInvalidPtx;
    case ErrorCode::LimitExceeded: return Status::ErrorMemoryAllocation;
    case ErrorCode::InvalidArgument: return Status::ErrorInvalidValue;
    case ErrorCode::UnsupportedInstruction: return Status::ErrorNotSupported;
    default: return Status::ErrorUnknown;
  }
}

bool is_mapped_by_host(Address address) {
  const auto page = static_cast<Address>(::sysconf(_SC_PAGESIZE));
  const bool is_of_device = address >= exec::kDeviceStart && address < exec::kDeviceEnd;
  unsigned char is_resident = 0;
  return !is_of_device && ::mincore(reinterpret_cast<void*>(address / page * page), 1, &is_resident) == 0;
}

// Returns text such as "k.ptx:3: ...", without the word "error", which the report adds.
std::string with_place(const Diagnostic& diagnostic) {
  const Place& place = diagnostic.place;
  if (place.file.empty()) return diagnostic.message;
  return fmt::format("{}{}: {}", place.file, place.line != 0 ? fmt::format(":{}", place.line) : "",
                     diagnostic.message);
}

// Returns true if the cause is bad input from the program, which it may be giving on purpose. What we cannot
// run, though a GPU could, is an error whatever the program makes of it.
bool is_programs_own(ErrorCode code) {
  return code == ErrorCode::FileNotFound || code == ErrorCode::FileUnreadable ||
         code == ErrorCode::InvalidFormat || code == ErrorCode::PtxSyntax ||
         code == ErrorCode::ValidationFailed || code == ErrorCode::LimitExceeded;
}

Refusal current_refusal(bool is_in_call) try { throw; } catch (const Refusal& refusal) {
  return refusal;
} catch (const KernelError& error) {
  // A launch is interrupted only because something else has failed.
  if (error.code() == ErrorCode::Interrupted) return {Status::ErrorLaunchFailure};
  return {status_of_fault(error), Incident{error.finding(), error.code()}};
} catch (const Error& error) {
  const Severity severity = is_in_call && is_programs_own(error.code()) ? Severity::Warning : Severity::Error;
  return {status_of_error(error.code()),
          Incident{{.message = with_place(error.diagnostic())}, error.code(), severity}};
} catch (const std::bad_alloc&) {
  return {Status::ErrorMemoryAllocation, Incident{{.message = "out of memory"}, ErrorCode::LimitExceeded}};
} catch (const std::exception& error) {
  return {Status::ErrorUnknown, Incident{{.message = fmt::format("internal error: {}", error.what())}}};
}

void complete_and_report(Incident incident) {
  const FaultDetail& detail = incident.finding.detail;
  if (detail.address != 0 && is_mapped_by_host(detail.address)) {
    incident.finding.message +=
        "; that is the host's own memory, which a kernel can use only once it is pinned or registered";
  }
  reporter().report(incident);
}

}  // namespace

Status report_failed_call() {
  Refusal refusal = current_refusal(true);
  if (refusal.incident) {
    refusal.incident->call = CallSite::here().describe(refusal.incident->finding.kernel);
    complete_and_report(std::move(*refusal.incident));
  }
  return refusal.status;
}

Status report_failed_command() {
  Refusal refusal = current_refusal(false);
  if (refusal.incident) complete_and_report(std::move(*refusal.incident));
  // A copy that finds its memory gone is refused as one in a call would be, but here that is a fault.
  return refusal.status == Status::ErrorInvalidValue ? Status::ErrorIllegalAddress : refusal.status;
}

}  // namespace kernspect::dropin
