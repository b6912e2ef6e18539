// How a tensor core adds products. It does not round as IEEE 754 does, and each generation differs.
//
// The rule is Khattak and Mikaitis's ("Accurate Models of NVIDIA Tensor Cores", ACM TACO). It adds one block
// of products along K to an addend, and the result is the addend of the next block:
//
//   1. Each product is exact. Its exponent is the sum of those of its factors, so 1.5 * 1.5 has exponent 0.
//   2. E is the largest exponent among the products and the addend. Terms that are zero take no part.
//   3. Each term is cut toward zero to a multiple of 2^(E - kept_bits), and all are added exactly.
//   4. An f32 result is cut toward zero to result_bits, and an f16 result is rounded to nearest even. If
//      that gives zero, it is +0.
//
// docs/tensor-cores.md says for which GPUs and types that was measured, and what stands in for the others.
#pragma once

#include "exec/ir/form.hpp"

namespace kernspect::exec {

struct Arithmetic {
  enum class Kind : uint8_t {
    Blocks,      // By the rule.
    TwoHalves,   // By the rule from zero, for each k of 0 or 1 modulo 4 and then the rest. C is added last.
    Scaled,      // In double precision, and then cut to f32.
    Integers,    // Exactly, and then wrapped or saturated.
    Mismatches,  // It counts the bits that differ.
  };

  Kind kind = Kind::Blocks;
  uint32_t block = 16;
  int kept_bits = 25;
  int result_bits = 24;
  int least_exponent = -133;  // that E can have
  // The exponents that subnormal numbers have in A, B and C.
  int least_of_a = -14;
  int least_of_b = -14;
  int least_of_c = -126;
  bool has_half_result = false;
  bool saturates = false;
};

struct ProductTypes {
  Type d = Type::F32;
  Type a = Type::F16;
  Type b = Type::F16;
  Type c = Type::F32;
};

Arithmetic choose_arithmetic(uint32_t architecture, const Instruction& instruction,
                             const ProductTypes& types);

// D += A * B on the host. Each matrix has a line for each k or n, so that neighbours in memory are along m or
// n.
struct Product {
  uint32_t m = 0;  // a multiple of 16
  uint32_t n = 0;
  uint32_t k = 0;
  const float* a = nullptr;  // [k][m]
  const float* b = nullptr;  // [k][b_stride]
  size_t b_stride = 0;
  uint32_t* d = nullptr;  // [n][d_stride], of s32 or f32, which also holds any f16 exactly
  size_t d_stride = 0;
  // Laid out as A is. Where a sparse A has no element, an infinity in B gives no NaN.
  const uint8_t* is_absent = nullptr;
  // Each of these applies to an equal share of K, and they are laid out as their matrices are.
  uint32_t scales = 0;
  const float* scales_of_a = nullptr;
  const float* scales_of_b = nullptr;
};

// Applies the rule just as it is written, to one element and the block from `first` on. Returns the bits of
// an f32.
uint32_t add_block(const Arithmetic& rule, const Product& product, uint32_t row, uint32_t column,
                   uint32_t first);

// Computes all of D. It is in simd_product.cpp.
void multiply(const Arithmetic& rule, const Product& product);

// Rounds to the nearest f16, and returns that as the bits of an f32.
uint32_t round_to_half(double value);

}  // namespace kernspect::exec
