// Tensor maps as arguments, through the C++ interface and so through the C one.
#include <cmath>
#include <numeric>

#include "support.hpp"

namespace kernspect::test {
namespace {

TEST(TensorMaps, DescribeAStridedView) {
  const Device device("cpu");
  const Kernel box = Binary(KERNSPECT_ROOT "/tests/cases/tensor_map.ptx").load(device, "box");
  std::vector<float> memory(128);
  const std::span matrix = std::span(memory).first(64);
  const std::span out = std::span(memory).last(64);
  std::iota(matrix.begin(), matrix.end(), 0.0F);
  const TensorMap map(Shaped{matrix, {2, 4}, {32, 1}}, {8, 8}, 0, true);
  box.launch({1, 1}, out, map, 0, 0);
  EXPECT_EQ(out[3], 3);
  EXPECT_EQ(out[9], 33);
  EXPECT_TRUE(std::isnan(out[4]));
  EXPECT_TRUE(std::isnan(out[16]));
  EXPECT_THROW(box.launch({1, 1}, out, TensorMap(Shaped{matrix, {3, 4}, {32, 1}}, {8, 8}), 0, 0), Error);
}

}  // namespace
}  // namespace kernspect::test
