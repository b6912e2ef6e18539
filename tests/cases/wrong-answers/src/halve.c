// An OpenMP loop that Clang offloads.
void halve(float* x, int n) {
#pragma omp target teams distribute parallel for map(x[ : n])
  for (int i = 0; i < n; ++i) x[i] *= 0.5f;
}
