#include "targets.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/archive.hpp"
#include "formats/elf.hpp"
#include "formats/fatbin.hpp"
#include "formats/host_file.hpp"
#include "formats/offload_binary.hpp"
#include "formats/offload_bundle.hpp"
#include "formats/package.hpp"
#include "formats/ptx_vm.hpp"
#include "formats/vxbin.hpp"
#include "ptx/link.hpp"
#include "ptx/scan.hpp"

namespace kernspect::fuzz {
namespace {

bool is_anything(std::string_view) {
  return true;
}

template <const std::string_view&... Magics>
bool starts_with(std::string_view input) {
  return (input.starts_with(Magics) || ...);
}

bool is_ptx(std::string_view input) {
  return ptx::looks_like_ptx(peek_text(Blob(nullptr, as_bytes(input))).text());
}

bool is_vxbin(std::string_view input) {
  return has_vxbin_header(as_bytes(input));
}

// The input is cut into units at each `.version`. One alone is linked with a weak copy of itself.
void link_ptx(const Blob& input) {
  std::string text(decode_text(input, "input").text());
  std::vector<ptx::Unit> units;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    end = std::min(text.find(".version", text.find(".target", start)), text.size());
    units.push_back({Blob::from_string(text.substr(start, end - start)), "unit"});
  }
  if (units.size() == 1) {
    constexpr std::string_view kStrong = ".visible";
    for (size_t at = text.find(kStrong); at != std::string::npos; at = text.find(kStrong, at))
      text.replace(at, kStrong.size(), ".weak   ");
    units.insert(units.begin(), {Blob::from_string(text), "weak"});
  }
  if (!units.empty()) ptx::find_unresolved(*ptx::link(units, "linked"));
}

constexpr auto kTargets = std::to_array<FuzzTarget>({
    {"ptx", is_ptx, read_binary},
    {"run", is_ptx, run_ptx},
    {"link", is_ptx, link_ptx},
    {"fatbin", starts_with<kFatbinMagic>, read_binary},
    {"elf", starts_with<kElfMagic>, read_binary},
    {"archive", starts_with<kArchiveMagic, kFatbMagic, kCubfMagic, kZipMagic>, read_binary},
    {"windows", is_windows_file, read_binary},
    {"packed", is_packed, read_binary},
    {"bundle", starts_with<kBundleMagic, kCompressedBundleMagic, kOffloadBinaryMagic>, read_binary},
    {"vxbin", is_vxbin, read_binary},
    {"sidecar", is_anything, read_sidecar},
    {"ttir", is_anything, read_ttir},
    {"inspection", is_anything, read_saved_inspection},
    {"rule", is_anything, read_rule},
    {"npy", is_anything, read_npy},
});

}  // namespace

std::span<const FuzzTarget> all_targets() {
  return kTargets;
}

const FuzzTarget& find_target(std::string_view name) {
  const auto found = std::ranges::find(kTargets, name, &FuzzTarget::name);
  if (found != kTargets.end()) return *found;
  std::vector<std::string> names;
  for (const FuzzTarget& target : kTargets) names.emplace_back(target.name);
  fmt::print(stderr, "there is no target '{}'; there are {}\n", name, join(names, ", "));
  std::exit(2);
}

bool run_target(const FuzzTarget& target, Bytes input) {
  if (!target.accepts(as_text(input))) return false;
  try {
    target.run(Blob(nullptr, input));
  } catch (const Error& error) {
    require(!error.diagnostic().message.empty(), "an error says what is wrong");
  }
  return true;
}

void set_fuzzing_limits() {
  set_limits("image-bytes=4M,unpacked-bytes=16M,device-bytes=64M,ptx-instructions=100K");
}

void require(bool holds, const char* promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

}  // namespace kernspect::fuzz
