#include "dropin/api/errors.hpp"

#include "dropin/api/entry.hpp"
#include "dropin/core/refusal.hpp"
#include "dropin/core/statuses.hpp"

namespace kernspect::dropin::api {

Status peek_at_last_error() {
  return last_error();
}

Status get_last_error() {
  const Status status = peek_at_last_error();
  last_error() = Status::Success;
  return status;
}

const char* get_error_name(Status status) {
  return runtime_name_of(status);
}

const char* get_error_text(Status status) {
  return text_of(status);
}

void get_driver_error_name(Status status, const char** name) {
  given(name) = driver_name_of(status);
  require(*name != nullptr);
}

void get_driver_error_text(Status status, const char** text) {
  get_driver_error_name(status, text);
  *text = text_of(status);
}

}  // namespace kernspect::dropin::api
