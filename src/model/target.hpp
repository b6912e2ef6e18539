// GPU architectures and PTX versions. NVIDIA's targets come in three kinds, which differ in the GPUs that can
// run their PTX:
//
//   sm_100     sm_100 and every later architecture
//   sm_100f    sm_100 and the later members of its family, such as sm_103
//   sm_100a    sm_100 alone
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kernspect {

struct PtxVersion {
  uint32_t major = 0;
  uint32_t minor = 0;

  auto operator<=>(const PtxVersion&) const = default;
};

std::string to_string(PtxVersion version);
std::optional<PtxVersion> parse_ptx_version(std::string_view text);

// The suffixes "", "f" and "a", in order of how narrowly they tie code to one GPU.
enum class TargetSuffix : uint8_t { None, Family, Exact };

// `sm_90a` is {90, Exact}. Other makers' targets have only a name.
struct Target {
  uint32_t number = 0;
  TargetSuffix suffix = TargetSuffix::None;
  std::string name = {};  // "gfx90a:xnack-", "rv32"

  uint32_t major() const { return number / 10; }
  bool is_nvidia() const { return name.empty(); }
  bool is_amd() const { return name.starts_with("gfx"); }
  auto operator<=>(const Target&) const = default;
};

std::string to_string(const Target& target);

// Returns rv32 for pointers of 4 bytes, and rv64 for 8. Any other size gives "riscv", whose width is unknown.
Target riscv_target(uint32_t pointer_size);

// Accepts `sm_90a`, `compute_90`, `sm90`, `90` and `9.0`; AMD's target ids; `rv32` and `rv64`.
std::optional<Target> parse_target(std::string_view text);

// Returns true if the user's `filter` selects `target`. `sm_90` also selects `sm_90a`, but not the reverse.
bool matches_filter(const Target& target, const Target& filter);

// What we know of one architecture.
struct Architecture {
  uint32_t number;
  PtxVersion since;          // the first PTX version that can name it
  uint32_t family;           // GPUs with one value share `f` code; 0 before families existed
  bool is_tegra;             // NVIDIA does not promise that these run another GPU's cubins
  uint32_t most_shared_kib;  // the shared memory that one block can have, or 0 if we do not know
};

// Returns null for an architecture that we do not know, such as one that is newer than this code.
const Architecture* find_architecture(uint32_t number);

// sm_101 was renamed to sm_110. Any other number stays as it is.
constexpr uint32_t newer_name_of(uint32_t number) {
  return number == 101 ? 110 : number;
}

// Returns true if the two architectures are in one family, and so can share `f` code.
bool are_one_family(uint32_t a, uint32_t b);

// Returns the first PTX version that can name `target` with its suffix, or nothing if we know of no such
// target.
std::optional<PtxVersion> first_ptx_version(const Target& target);

std::span<const Architecture> known_architectures();

// Returns the newest PTX that the driver for CUDA `major.minor` compiles, if we know it.
std::optional<PtxVersion> newest_ptx_for_driver(uint32_t major, uint32_t minor);

// Returns the oldest CUDA driver that compiles `version`, such as "12.4", if we know it.
std::optional<std::string> oldest_driver_for(PtxVersion version);

}  // namespace kernspect
