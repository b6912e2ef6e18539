#include "model/finding.hpp"

#include <algorithm>

#include "base/enum_names.hpp"
#include "base/text.hpp"

namespace kernspect {
namespace {

Diagnostic in_words(Diagnostic where, const Finding& finding) {
  assert(!finding.places.empty());
  const ThreadPlace& place = finding.places.front();
  where.message = fmt::format("kernel '{}', block ({}), thread ({}): {}", printable(finding.kernel),
                              to_string(place.block), to_string(place.thread), finding.message);
  if (place.line == 0) return where;
  where.message += fmt::format(" (from {}:{}", printable(place.file), place.line);
  if (const SourceFrame own = own_frame_of(place); own.file != place.file)
    where.message += fmt::format(", inlined at {}:{}", printable(own.file), own.line);
  where.message += ")";
  return where;
}

constexpr EnumNames<FindingKind, 11> kFindingKinds = {{"out_of_bounds", "misaligned", "use_after_free",
                                                       "bad_access", "sync", "deadlock", "trap", "launch",
                                                       "race", "uninitialized", "leak"}};

}  // namespace

std::string_view to_string(FindingKind kind) {
  return kFindingKinds.name(kind);
}

std::optional<FindingKind> parse_finding_kind(std::string_view name) {
  return kFindingKinds.find(name);
}

std::string key_of_line(const ThreadPlace& place) {
  if (place.line == 0) return fmt::format("{}{}", place.host, place.ptx_line);
  std::string key = fmt::format("{}:{}", place.file, place.line);
  for (const SourceFrame& caller : place.callers) key += fmt::format("<{}:{}", caller.file, caller.line);
  return key;
}

bool is_in_header_of_others(const SourceFrame& frame) {
  constexpr auto kFolders =
      std::to_array<std::string_view>({"-linux/include/", "/bin/../include/", "/cuda/include/",
                                       "/usr/include/", "/include/cccl/", "/triton/language/"});
  return std::ranges::any_of(
      kFolders, [&frame](std::string_view folder) { return frame.file.find(folder) != std::string::npos; });
}

SourceFrame own_frame_of(const ThreadPlace& place) {
  SourceFrame frame{place.file, place.line};
  for (const SourceFrame& caller : place.callers) {
    if (is_in_header_of_others(frame)) frame = caller;
  }
  return frame;
}

KernelError::KernelError(Diagnostic where, Finding finding)
    : Error(in_words(std::move(where), finding)), finding_(std::move(finding)) {}

const Finding* finding_of(const Error& error) {
  const auto* from_kernel = dynamic_cast<const KernelError*>(&error);
  return from_kernel != nullptr ? &from_kernel->finding() : nullptr;
}

}  // namespace kernspect
