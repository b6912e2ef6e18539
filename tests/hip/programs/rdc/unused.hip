// A member of the archive that nothing needs. Linking it in would fail.
__device__ int defined_nowhere();
__global__ void never_launched(int* out) { *out = defined_nowhere(); }
