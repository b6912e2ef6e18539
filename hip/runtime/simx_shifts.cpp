#include "hip/runtime/simx_shifts.hpp"

#include <array>
#include <cstring>

#include "hip/runtime/status.hpp"
#include "model/layout.hpp"

namespace kernspect::hip {
namespace {

constexpr uint32_t kShiftRightArithmetic = 0x40005013;
constexpr uint32_t kFirstDistance = 21;  // A distance of 32 to 63 is this, and then two halves of the rest.
using Detour = std::array<uint32_t, 4>;

uint32_t instruction_at(Bytes code, uint64_t offset) {
  uint32_t instruction = 0;
  std::memcpy(&instruction, &code[offset], sizeof instruction);
  return instruction;
}

std::vector<uint64_t> find_long_shifts(Bytes code) {
  constexpr uint32_t kFixedBits = 0xfe00707f, kDistance32 = 32 << 20;
  std::vector<uint64_t> offsets;
  for (uint64_t offset = 0; offset + 4 <= code.size(); offset += 4) {
    if ((instruction_at(code, offset) & kFixedBits) == (kShiftRightArithmetic | kDistance32))
      offsets.push_back(offset);
  }
  return offsets;
}

uint32_t encode_shift(uint32_t destination, uint32_t source, uint32_t distance) {
  return kShiftRightArithmetic | destination << 7 | source << 15 | distance << 20;
}

uint32_t encode_jump(uint64_t from, uint64_t to) {
  constexpr uint64_t kReach = 1 << 20;
  if (std::max(from, to) - std::min(from, to) >= kReach)
    fail(hipErrorInvalidImage, "on RV64, simx can run at most 1 MiB of code from one file; split the file");
  const auto distance = static_cast<uint32_t>(to - from);
  return 0x6f | (distance & 0xff000) | (distance >> 11 & 1) << 20 | (distance & 0x7fe) << 20 |
         (distance >> 20 & 1) << 31;
}

}  // namespace

uint64_t size_of_detours(Bytes code) {
  return align_up((find_long_shifts(code).size() + 1) * sizeof(Detour), 4096);
}

std::string with_detours(const std::string& image, uint64_t code_size) {
  const Bytes code(reinterpret_cast<const uint8_t*>(image.data()), code_size);
  const uint64_t entry = size_of_detours(code);
  std::string result = std::string(entry, '\0') + image;
  const auto put = [&](uint64_t offset, const auto& words) {
    std::memcpy(&result[offset], &words, sizeof words);
  };
  put(0, encode_jump(0, entry));
  uint64_t detour = sizeof(Detour);
  for (const uint64_t offset : find_long_shifts(code)) {
    const uint32_t shift = instruction_at(code, offset);
    const uint32_t destination = shift >> 7 & 31, source = shift >> 15 & 31;
    const uint32_t rest = (shift >> 20 & 63) - kFirstDistance;
    put(entry + offset, encode_jump(entry + offset, detour));
    put(detour, Detour{encode_shift(destination, source, kFirstDistance),
                       encode_shift(destination, destination, rest / 2),
                       encode_shift(destination, destination, rest - rest / 2),
                       encode_jump(detour + 12, entry + offset + 4)});
    detour += sizeof(Detour);
  }
  return result;
}

}  // namespace kernspect::hip
