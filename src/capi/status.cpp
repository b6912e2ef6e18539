#include "capi/handles.hpp"

namespace kernspect::capi {
namespace {

static_assert(KS_INTERRUPTED == static_cast<int>(ErrorCode::Interrupted) + 1);
static_assert(KS_F64 == static_cast<int>(ScalarType::F64) + 1);

thread_local std::string last_message;
thread_local const char* last_error = "";

}  // namespace

ks_status to_status(ErrorCode code) {
  return static_cast<ks_status>(static_cast<int>(code) + 1);
}

ks_status record_failure() noexcept {
  ks_status status = KS_INTERNAL_ERROR;
  try {
    try {
      throw;
    } catch (const Error& error) {
      status = to_status(error.code());
      const Diagnostic& diagnostic = error.diagnostic();
      last_message = diagnostic.place.file.empty() ? diagnostic.message : error.what();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      last_message = error.what();
    }
    last_error = last_message.c_str();
  } catch (...) {
    last_error = "out of memory";
    status = KS_LIMIT_EXCEEDED;
  }
  return status;
}

}  // namespace kernspect::capi

const char* ks_version() {
  return KERNSPECT_VERSION;
}

// The names behind these views are literals, and so end in a NUL.
const char* ks_status_name(ks_status status) {
  if (status == KS_OK) return "ok";
  return status > KS_OK && status <= KS_INTERRUPTED
             ? to_string(static_cast<kernspect::ErrorCode>(status - 1)).data()
             : "internal_error";
}

const char* ks_type_name(ks_type type) {
  return type > KS_TYPE_UNKNOWN && type <= KS_F64
             ? to_string(static_cast<kernspect::ScalarType>(type - 1)).data()
             : "unknown";
}

const char* ks_last_error() {
  return kernspect::capi::last_error;
}
