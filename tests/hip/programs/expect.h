// For programs that also check refusals. The test reads the message of each from standard error.
#pragma once

#include "check.h"

// The call fails with `error`, which is also left as the last error.
#define REFUSED(error, ...) \
  check((__VA_ARGS__) == (error) && hipGetLastError() == (error), #__VA_ARGS__, __LINE__)
#define SUCCEEDS(...) check((__VA_ARGS__) == hipSuccess, #__VA_ARGS__, __LINE__)

using Ints = std::vector<int>;
