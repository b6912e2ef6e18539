#pragma once

// 24 bytes on the host, and 12 on RV32.
struct Span {
  float* data;
  long count;
  float factor;
};
