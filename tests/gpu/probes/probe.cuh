// A probe is a program that only asks, and prints each answer on a line of its own, after its name and a tab.
// It runs once on a real GPU, and the tests then hold what it prints under `kernspect exec` against that.
#pragma once

#include "../../modern/common.cuh"

inline void answer(const std::string& name, const std::string& text) {
  std::printf("%s\t%s\n", name.c_str(), text.c_str());
  std::fflush(stdout);
}

inline void answer(const std::string& name, long long number) {
  answer(name, std::to_string(number));
}

template <class Element>
void answer(const std::string& name, const std::vector<Element>& values) {
  std::string text = "bytes ";
  const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
  for (size_t i = 0; i < values.size() * sizeof(Element); ++i)
    text += {"0123456789abcdef"[bytes[i] / 16], "0123456789abcdef"[bytes[i] % 16]};
  answer(name, text);
}

// Prints the value of an expression, such as the status of a call, and forgets any error that it has left.
#define ASK(...) (answer(#__VA_ARGS__, static_cast<long long>((__VA_ARGS__))), cudaGetLastError())

// Well-mixed bits, which are the same on the host and on any device.
__host__ __device__ inline uint32_t noise(uint32_t index, uint32_t seed = 0) {
  uint64_t bits = (uint64_t{seed} << 32 | index) + 1;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
  return uint32_t(bits >> 32);
}
