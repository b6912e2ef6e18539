// Types that other languages have no words for. A binding must make each of them right, or bytes.
#include "kinds.cu"

struct Virtual {
  virtual __device__ int get() { return 1; }
};

struct Unusual {
  int& reference;
  void (*function)(int);
  float (*rows)[3];
  float** pointers;
  int rest[0];
};

struct Empty {};

struct Flags {
  [[no_unique_address]] Empty empty;
  enum { A, B } letter;
  bool flag : 1;
  bool three[3];
  unsigned __int128 wide : 100;
};

struct Extended {
  char before;
  long double value;
};

enum class Low : long long { Least = -9223372036854775807LL - 1 };

struct Huge {
  float cells[1 << 20];
  int count;
};

__device__ Huge huge;
__device__ float* pointer;
namespace {
__device__ int hidden;
}

__global__ void odd(Unusual, Virtual*, Empty, Flags flags, Extended, Low low, Huge*, int) {
  const bool is_wide = flags.wide >> 99 == 1 && low == Low::Least;
  hidden = flags.flag * 1000 + flags.three[1] * 100 + flags.letter * 10 + is_wide + huge.count;
}

template <class... Values>
__global__ void pack(Values... values) {}
template __global__ void pack<int, float>(int, float);
