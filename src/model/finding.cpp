#include "model/finding.hpp"

#include "base/enum_names.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

Diagnostic in_words(Diagnostic where, const Finding& finding) {
  assert(!finding.places.empty());
  const ThreadPlace& place = finding.places.front();
  where.message = fmt::format("kernel '{}', block ({}), thread ({}): {}", printable(finding.kernel),
                              to_string(place.block), to_string(place.thread), finding.message);
  if (place.line != 0) where.message += fmt::format(" (from {}:{})", printable(place.file), place.line);
  return where;
}

}  // namespace

std::string_view to_string(FindingKind kind) {
  constexpr EnumNames<FindingKind, 8> kNames = {
      {"out_of_bounds", "misaligned", "use_after_free", "bad_access", "sync", "deadlock", "trap", "launch"}};
  return kNames.name(kind);
}

KernelError::KernelError(Diagnostic where, Finding finding)
    : Error(in_words(std::move(where), finding)), finding_(std::move(finding)) {}

const Finding* finding_of(const Error& error) {
  const auto* from_kernel = dynamic_cast<const KernelError*>(&error);
  return from_kernel != nullptr ? &from_kernel->finding() : nullptr;
}

}  // namespace kernspect
