// Arguments of every kind arrive intact, and each launch reaches the right kernel.
#include <cstdint>

#include "check.h"

using Results = std::vector<int64_t>;

struct Mixed {
  char tag;
  long count;
  int* data;
  size_t size;
};

__global__ void by_value(char first, Mixed m, int64_t* out) {
  out[0] = first;
  out[1] = m.tag;
  out[2] = m.count;
  out[3] = m.data[1];
  out[4] = m.size;
}

struct __attribute__((packed)) Packed {
  char c;
  long n;
};
struct alignas(64) Wide {
  short s;
};
struct Empty {};
struct Derived : Empty, Mixed {
  long rows[2][2];
  unsigned low : 3, high : 9;
};
enum class Color : unsigned char { Red, Blue = 200 };

__global__ void shapes(bool flag, Packed p, Wide w, Empty, Derived d, Color color, _Float16 half, float4 v, double x,
                       int64_t* out) {
  const int64_t values[] = {flag,   p.n,        w.s,           d.count,  d.rows[1][0], d.high,
                            int(color), int(half * 4), int(v.w), int64_t(x),   int64_t(uintptr_t(&w) % 64)};
  for (int i = 0; i < 11; ++i) out[i] = values[i];
}

// It is copied bit by bit, and neither constructed nor destroyed on the device.
struct Owner {
  explicit Owner(long value) : value(value) {}
  Owner(const Owner& other) : value(other.value) {}
  ~Owner() {}
  long value;
};

__global__ void owned(Owner owner, int64_t* out) {
  owner.value += threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = owner.value;
}

template <class Function>
__global__ void apply(Function function) {
  function(threadIdx.x);
}

template <class T>
__global__ void store(T value, int64_t* out) {
  out[0] = value;
  out[1] = sizeof(T);
}

template <int Bytes>
__global__ void constant(int64_t* out) {
  *out = Bytes;
}

template <class... Types>
__global__ void sum(int64_t* out, Types... values) {
  *out = (int64_t(values) + ...);
}

template <class T>
void launch_through_host_template(T value, int64_t* out) {
  store<<<1, 1>>>(value, out);
}

namespace first {
__global__ void overloaded(size_t n, int64_t* out) { *out = n + 1; }
__global__ void overloaded(int64_t n, int64_t* out) { *out = n + 2; }
}  // namespace first

extern "C" __global__ void plain(int n, int64_t* out) { *out = n; }
__global__ void nothing() {}

// other_file.hip has a kernel and a variable of these names too.
static __device__ int secret = 1;
static __global__ void same_name(int64_t* out) { *out = 10 + secret; }
void launch_other_same_name(int64_t* out);
__global__ void defined_elsewhere(long n, int64_t* out);

void check_layouts(int64_t* out) {
  int* data = to_device<int>({5, 6});
  by_value<<<1, 1>>>(-3, {'x', -70000, data, 4000000000}, out);
  CHECK(to_host(out, 5) == Results{-3, 'x', -70000, 6, 4000000000});

  Derived derived{};
  derived.count = -8;
  derived.rows[1][0] = 77;
  derived.high = 300;
  shapes<<<1, 1>>>(true, {1, -5}, {9}, {}, derived, Color::Blue, 2.25, make_float4(1, 2, 3, 4), 1e12, out);
  CHECK(to_host(out, 11) == Results{1, -5, 9, -8, 77, 300, 200, 9, 4, 1000000000000, 0});

  owned<<<1, 3>>>(Owner(40), out);
  CHECK(to_host(out, 3) == Results{40, 41, 42});

  const char letter = 'a';
  long step = -1000;
  apply<<<1, 2>>>([=] __device__(int i) { out[i] = letter + step * i + data[i]; });
  CHECK(to_host(out, 2) == Results{'a' + 5, 'a' - 1000 + 6});
  apply<<<1, 2>>>([step, out](int i) { out[i] = step - i; });
  CHECK(to_host(out, 2) == Results{-1000, -1001});
}

void check_pairing(int64_t* out) {
  constexpr int64_t kWord = WIDTH / 8;
  store<size_t><<<1, 1>>>(7, out);
  CHECK(to_host(out, 2) == Results{7, kWord});
  store<unsigned><<<1, 1>>>(4000000000, out);
  CHECK(to_host(out, 2) == Results{4000000000, 4});
  launch_through_host_template(-(int64_t{1} << 40), out);
  CHECK(to_host(out, 2) == Results{-(int64_t{1} << 40), 8});
  hipLaunchKernelGGL(HIP_KERNEL_NAME(sum<char, size_t, double>), 1, 1, 0, 0, out, 1, 20, 300);
  CHECK(to_host(out, 1) == Results{321});
  constant<sizeof(long)><<<1, 1>>>(out);
  CHECK(to_host(out, 1) == Results{kWord});
  first::overloaded<<<1, 1>>>(size_t{10}, out);
  CHECK(to_host(out, 1) == Results{11});
  first::overloaded<<<1, 1>>>(int64_t{10}, out);
  CHECK(to_host(out, 1) == Results{12});

  int n = 99;
  void* arguments[] = {&n, &out};
  CHECK(hipLaunchKernel(plain, 1, 1, arguments) == hipSuccess && to_host(out, 1) == Results{99});
  hipLaunchKernelGGL(nothing, 1, 1, 0, 0);

  same_name<<<1, 1>>>(out);
  CHECK(to_host(out, 1) == Results{11});
  launch_other_same_name(out);
  CHECK(to_host(out, 1) == Results{22});
  defined_elsewhere<<<1, 1>>>(1, out);
  CHECK(to_host(out, 1) == Results{'y'});
}

int main() {
  int64_t* out = zeros<int64_t>(16);
  check_layouts(out);
  check_pairing(out);
  return finish();
}
