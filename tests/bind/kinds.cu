// Parameters and variables of every kind. Each macro is an edit that a binding must notice, or must not.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum class Mode : unsigned char {
#ifdef RENUMBERED
  Idle,
#endif
  Add,
  Subtract
};

struct Item {
#ifdef POINTEE_SWAPPED
  int weight, key;
#else
  int key, weight;
#endif
};

struct Node {
  Node* next;
  int value;
};

struct Head {
  int id;
};

struct Job : Head {
  int id;
  const Item* items[2];
  union {
    float* data;
    long long count;
  };
  int small : 3;
  Mode mode;
  float3 corners[2];
};

struct Settings {
#ifdef VARIABLE_SWAPPED
  int bias, gain;
#else
  int gain, bias;
#endif
  const int* table;
};

__constant__ Settings settings;
namespace fx {
__device__ short history[2][3];
}

__global__ void work(Job job, int* out
#ifdef EXTRA
                     ,
                     int extra
#endif
) {
  out[0] = job.Head::id * 10 + job.id;
  out[1] = job.items[1][0].key;
  out[2] = job.mode == Mode::Add ? job.small : -job.small;
  out[3] = settings.table != nullptr ? settings.gain * settings.table[1] + settings.bias : 0;
  fx::history[1][2] = 7;
#ifdef BODY
  job.data[0] = out[0]++;
#endif
}

__global__ void numbers(bool flag, Mode mode, __half half, __nv_bfloat16 brain, unsigned __int128 wide, Node node,
                        const Node* more, double* out) {
  out[0] = flag + static_cast<int>(mode) * 2;
  out[1] = static_cast<float>(half) + static_cast<float>(brain);
  out[2] = static_cast<unsigned long long>(wide >> 64);
  out[3] = node.value + (more != nullptr ? more->value : 0);
}

__global__ void fill(int* out) { *out = 1; }
__global__ void fill(float* out) { *out = 2; }

template <class T, int kValue>
__global__ void constant(T* out) {
  *out = kValue;
}
template __global__ void constant<int, 3>(int*);
