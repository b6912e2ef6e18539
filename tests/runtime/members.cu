// Kernels that write out what they read from each member of a struct, so that a test needs no offsets of its own.
#include <cstdint>

enum class Mode : std::uint8_t { Off, Slow = 5, Fast };

struct Head {
  int id;
  char tag;
};

struct Cell {
  short weight;
  double value;
};

struct Mixed : Head {
  Mode mode;
  bool flag;
  unsigned low : 3;
  int wide : 11;
  union {
    float real;
    int whole;
  };
  float3 wind;
  Cell cells[2];
  unsigned char grid[2][2];
  const float* inputs[2];
  double* out;
};

__device__ void show(const Mixed& m, double* out) {
  const double all[] = {double(m.id),       double(m.tag),         double(m.mode),       double(m.flag),
                        double(m.low),      double(m.wide),        m.real,               m.wind.x,
                        m.wind.z,           double(m.cells[1].weight), m.cells[1].value, double(m.grid[1][0])};
  for (int i = 0; i < 12; ++i) out[i] = all[i];
}

extern "C" __global__ void from_parameter(Mixed m) {
  show(m, m.out);
  m.out[12] = m.inputs[1][threadIdx.x];
}

namespace fx {
__constant__ Mixed settings;
}
__device__ int counter = 5;
__device__ float table[2][3];

extern "C" __global__ void from_variable(double* out) {
  show(fx::settings, out);
  out[12] = fx::settings.inputs[1][threadIdx.x];
  if (threadIdx.x == 0) table[1][2] += ++counter;
}

struct View {
  float4* data;
  unsigned n;
  float gain;
};

extern "C" __global__ void scale(View view) {
  if (threadIdx.x < view.n) view.data[threadIdx.x].x *= view.gain;
}

extern "C" __global__ void collide(View view) { view.data[1].x = threadIdx.x; }

struct Optional {
  float* out;
  const float* mask;
  const float* either;
  bool has_mask;
  int repeats;
};

extern "C" __global__ void optional(Optional o) {
  for (int i = threadIdx.x; i < o.repeats; i += blockDim.x) {
    float value = o.either[i];
    if (o.has_mask) value *= o.mask[i];
    o.out[i] = value;
  }
}

struct Wrapper {
  float* data;
};

struct Shadow : Head {
  float id;
};

extern "C" __global__ void wrapped(Wrapper w, Shadow s) { *w.data += s.id * s.Head::id; }

extern "C" __global__ void by_value(float3 wind, Mode mode, float* out) { *out = wind.y * float(mode); }
