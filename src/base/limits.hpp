// Bounds on what an input may make us allocate or recurse into. Each is well above what NVIDIA's
// own libraries need: their cubins reach 134 MB, and their names 2,489 bytes.
#pragma once

#include <cstdint>

namespace kernspect::limits {

inline constexpr uint64_t kImageBytes = uint64_t{1} << 30;          // one decompressed image
inline constexpr uint64_t kStreamBytes = uint64_t{4} << 30;         // input from a pipe
inline constexpr uint64_t kUnzippedBytes = uint64_t{32} << 30;      // all GPU files of one zip
inline constexpr uint32_t kContainerDepth = 8;                      // archives within archives
inline constexpr uint32_t kPtxNesting = 256;                        // braces and parentheses
inline constexpr uint64_t kPtxRegisters = uint64_t{1} << 24;        // declared in one function
inline constexpr uint64_t kPtxVariableBytes = uint64_t{1} << 40;    // one variable
inline constexpr uint32_t kPtxDiagnostics = 1000;                   // per module or function
inline constexpr uint32_t kMangledNameBytes = 8192;                 // longer names stay mangled
inline constexpr uint32_t kDemangledNameBytes = uint32_t{1} << 20;  // likewise

}  // namespace kernspect::limits
