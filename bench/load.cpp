// Loads every kernel of a file on the CPU device, as a runtime does when it starts. scale.py measures it.
#include <cstdio>
#include <kernspect/kernspect.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: bench_load FILE");
  const kernspect::Device device("cpu");
  const kernspect::Binary binary(argv[1]);
  for (const kernspect::Signature& signature : binary.kernels()) binary.load(device, signature.name());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
