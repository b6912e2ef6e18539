// Launches the kernels that kernels.py has exported into a folder, and compares them with sums in double.
#include <cmath>
#include <iostream>
#include <kernspect/kernspect.hpp>

namespace ks = kernspect;

namespace {

std::vector<float> wavy(size_t count, double pitch) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(std::sin(pitch * static_cast<double>(i)));
  return values;
}

// Normalises the first 100 of a matrix's 120 columns, and returns the worst error.
double try_layer_norm(const ks::Device& device, const ks::Kernel& layer_norm) {
  constexpr int kRows = 7;
  constexpr int kColumns = 100;
  constexpr int kStep = 120;
  const std::vector<float> values = wavy(size_t{kRows} * kStep, 0.37);
  const ks::Buffer<float> x(device, values);
  const ks::Buffer<float> out(device, size_t{kRows} * kColumns);
  layer_norm.launch({}, ks::Shaped{x, {kRows, kColumns}, {kStep, 1}}, out, kRows, kColumns, kStep);

  const std::vector<float> results = out.read();
  double worst = 0;
  for (size_t row = 0; row < kRows; ++row) {
    const std::span own = std::span(values).subspan(row * kStep, kColumns);
    double mean = 0;
    double variance = 0;
    for (const double value : own) mean += value / kColumns;
    for (const double value : own) variance += (value - mean) * (value - mean) / kColumns;
    for (size_t i = 0; i < kColumns; ++i)
      worst = std::max(std::abs(results[row * kColumns + i] - (own[i] - mean) / std::sqrt(variance + 1e-5)),
                       worst);
  }
  return worst;
}

double try_attention(const ks::Device& device, const ks::Kernel& attention) {
  constexpr size_t kLength = 64;
  constexpr size_t kDepth = 16;
  const std::array inputs = {wavy(kLength * kDepth, 0.11), wavy(kLength * kDepth, 0.7),
                             wavy(kLength * kDepth, 1.3)};
  const auto& [q, k, v] = inputs;
  const ks::Buffer<float> out(device, q.size());
  attention.launch({}, ks::Buffer<float>(device, q), ks::Buffer<float>(device, k),
                   ks::Buffer<float>(device, v), out, int{kLength});

  const std::vector<float> results = out.read();
  double worst = 0;
  for (size_t own = 0; own < q.size(); own += kDepth) {
    double total = 0;
    std::array<double, kDepth> sums{};
    for (size_t other = 0; other < k.size(); other += kDepth) {
      double score = 0;
      for (size_t i = 0; i < kDepth; ++i) score += double{q[own + i]} * k[other + i];
      total += std::exp(score);
      for (size_t i = 0; i < kDepth; ++i) sums[i] += std::exp(score) * v[other + i];
    }
    for (size_t i = 0; i < kDepth; ++i) worst = std::max(std::abs(results[own + i] - sums[i] / total), worst);
  }
  return worst;
}

}  // namespace

int main(int count, char** words) try {
  const ks::Device device("cpu");
  const ks::Binary folder(count > 1 ? words[1] : ".");
  for (const std::string variant : {"_0", "_1"}) {
    std::cout << "layer_norm" << variant << ' '
              << try_layer_norm(device, folder.load(device, "layer_norm" + variant)) << '\n';
    std::cout << "attention" << variant << ' '
              << try_attention(device, folder.load(device, "attention" + variant)) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
