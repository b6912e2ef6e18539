// Lets one program hold many small cases, since nvcc is slow to start. The argument names the one to run.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

inline std::map<std::string, void (*)()>& all_cases() {
  static std::map<std::string, void (*)()> cases;
  return cases;
}

#define CASE(name)                                                       \
  void name();                                                           \
  const bool is_listed_##name = all_cases().emplace(#name, name).second; \
  void name()

// One that has a test of its own, and is not run with the rest.
#define SPECIAL_CASE CASE

#define EQUAL(actual, expected)                                                                   \
  do {                                                                                            \
    const long long got = static_cast<long long>(actual);                                         \
    if (got == static_cast<long long>(expected)) break;                                           \
    std::fprintf(stderr, "line %d: %s is %lld, and not %s\n", __LINE__, #actual, got, #expected); \
    std::exit(3);                                                                                 \
  } while (false)

#define OK(call) EQUAL(call, 0)
#define TRUE(condition) EQUAL(!!(condition), 1)

inline cudaStream_t new_stream(unsigned flags = 0) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event(unsigned flags = 0) {
  cudaEvent_t event = nullptr;
  OK(cudaEventCreateWithFlags(&event, flags));
  return event;
}

int main(int, char** words) {
  all_cases().at(words[1])();
  std::puts("done");
}
