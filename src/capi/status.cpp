// Each thread's last errors and warnings, and the names of the API's enums.
#include "capi/handles.hpp"
#include "report/inspection_json.hpp"

namespace kernspect::capi {
namespace {

static_assert(KS_INTERRUPTED == static_cast<int>(ErrorCode::Interrupted) + 1);
static_assert(KS_E5M2 == static_cast<int>(ScalarType::E5M2) + 1);
static_assert(KS_UNNAMED_FLOAT8 == KS_COMPLEX_F32 + static_cast<int>(OtherElement::Float8));

struct LastCall {
  std::string error;
  const char* error_text = "";  // points into `error`, or to a literal if memory has run out
  std::string warnings;
  Diagnostics diagnostics;
  std::optional<Finding> finding;
  std::string json;
};

thread_local LastCall last;

std::string in_words(const Diagnostic& diagnostic) {
  return diagnostic.place.file.empty() ? diagnostic.message : to_string(diagnostic);
}

ks_status record_error(const Error& error, Diagnostics diagnostics) {
  last.error = in_words(error.diagnostic());
  // A check lists its errors itself, and throws only their sum.
  if (first_error(diagnostics) == nullptr) diagnostics.push_back(error.diagnostic());
  last.diagnostics = std::move(diagnostics);
  if (const Finding* finding = finding_of(error)) last.finding = *finding;
  return to_status(error.code());
}

}  // namespace

ks_status to_status(ErrorCode code) {
  return static_cast<ks_status>(static_cast<int>(code) + 1);
}

std::optional<OtherElement> other_element_of(ks_type type) {
  if (type < KS_COMPLEX_F32 || type > KS_UNNAMED_FLOAT8) return std::nullopt;
  return static_cast<OtherElement>(type - KS_COMPLEX_F32);
}

std::optional<ScalarType> scalar_type_of(ks_type type) {
  if (type == KS_TYPE_UNKNOWN || other_element_of(type)) return std::nullopt;
  if (type < KS_TYPE_UNKNOWN || type > KS_E5M2)
    throw Error(ErrorCode::InvalidArgument, {}, "{} is no ks_type", static_cast<int>(type));
  return static_cast<ScalarType>(type - 1);
}

void record_diagnostics(const Diagnostics& diagnostics) {
  last.finding.reset();
  last.json.clear();
  last.warnings.clear();
  last.diagnostics = diagnostics;
  for (const Diagnostic& each : diagnostics) {
    if (each.severity == Severity::Warning)
      last.warnings += (last.warnings.empty() ? "" : "\n") + in_words(each);
  }
}

ks_status record_failure(Diagnostics diagnostics) noexcept {
  assert(std::current_exception() != nullptr);
  ks_status status = KS_INTERNAL_ERROR;
  last.finding.reset();
  last.json.clear();
  last.diagnostics.clear();
  try {
    try {
      throw;
    } catch (const Error& error) {
      status = record_error(error, std::move(diagnostics));
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      last.error = error.what();
    }
    last.error_text = last.error.c_str();
  } catch (...) {
    last.error_text = "out of memory";
    status = KS_LIMIT_EXCEEDED;
  }
  return status;
}

}  // namespace kernspect::capi

using namespace kernspect;
using namespace kernspect::capi;

const char* ks_version() {
  return KERNSPECT_VERSION;
}

// The names behind these views are literals, and so end in a NUL.
const char* ks_status_name(ks_status status) {
  if (status == KS_OK) return "ok";
  return status > KS_OK && status <= KS_INTERRUPTED ? to_string(static_cast<ErrorCode>(status - 1)).data()
                                                    : "internal_error";
}

const char* ks_type_name(ks_type type) {
  if (const std::optional<OtherElement> other = other_element_of(type)) return to_string(*other).data();
  return type > KS_TYPE_UNKNOWN && type <= KS_E5M2 ? to_string(static_cast<ScalarType>(type - 1)).data()
                                                   : "unknown";
}

const char* ks_last_error() {
  return last.error_text;
}

const char* ks_last_warnings() {
  return last.warnings.c_str();
}

size_t ks_last_diagnostic_count() {
  return last.diagnostics.size();
}

ks_status ks_last_diagnostic(size_t position, ks_diagnostic* out_diagnostic) {
  if (position >= last.diagnostics.size()) return KS_INVALID_ARGUMENT;
  return guard([&] {
    const Diagnostic& diagnostic = last.diagnostics[position];
    const Place& place = diagnostic.place;
    write_sized(out_diagnostic, {.is_warning = diagnostic.severity == Severity::Warning ? 1 : 0,
                                 .status = to_status(diagnostic.code),
                                 .message = diagnostic.message.c_str(),
                                 .file = place.file.empty() ? nullptr : place.file.c_str(),
                                 .line = place.line,
                                 .column = place.column,
                                 .offset = place.offset ? static_cast<int64_t>(*place.offset) : KS_UNKNOWN});
  });
}

const char* ks_last_json() {
  const ks_status status = guard([] {
    if (!last.json.empty()) return;
    Json document = start_document("diagnostics", last.diagnostics);
    document["findings"] = Json::array();
    if (last.finding) add_finding(*last.finding, document);
    last.json = dump(document);
  });
  return status == KS_OK ? last.json.c_str() : nullptr;
}
