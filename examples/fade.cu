// A kernel that takes a struct, and reads a __constant__ one.
struct Image {
  float* pixels;
  int count;
};

struct Look {
  float gain;
  bool inverts;
};

__constant__ Look look;

__global__ void fade(Image image) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < image.count) image.pixels[i] = look.gain * (look.inverts ? 1 - image.pixels[i] : image.pixels[i]);
}
