// Bounds on what an input may make us allocate or recurse into. Each is well above what NVIDIA's
// own libraries need: their cubins reach 134 MB, and their names 2,489 bytes.
// docs/untrusted-input.md lists them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kernspect {

// The bounds that a user may change. They hold for the whole process.
enum class Limit : uint8_t {
  ImageBytes,       // one decompressed image or bundle, or one PTX file
  UnpackedBytes,    // all that one file unzips or decompresses to
  StreamBytes,      // input from a pipe or a device
  SidecarBytes,     // one sidecar
  DeviceBytes,      // the memory that one CPU device owns
  ContainerDepth,   // archives within archives
  Images,           // in one file
  Kernels,          // in one file
  PtxNesting,       // braces and parentheses
  PtxRegisters,     // declared in one function
  PtxInstructions,  // in one function
};

// The first call reads the variable KERNSPECT_LIMITS, and throws as set_limits does.
uint64_t value_of(Limit limit);

// Takes "image-bytes=64M,ptx-nesting=16". Throws InvalidArgument for an unknown name or a bad value.
void set_limits(std::string_view text);

// "the limit image-bytes is 1073741824 (...)", with how to change it, to end a refusal with.
std::string explain(Limit limit);

// The bounds that are fixed.
namespace limits {

inline constexpr uint32_t kPathBytes = 1024;  // of a member, section or source; the rest is cut off
inline constexpr uint64_t kPtxVariableBytes = uint64_t{1} << 40;    // one variable
inline constexpr uint32_t kPtxDiagnostics = 1000;                   // per module or function
inline constexpr uint32_t kMangledNameBytes = 8192;                 // longer names stay mangled
inline constexpr uint32_t kDemangledNameBytes = uint32_t{1} << 20;  // likewise
inline constexpr uint32_t kTypeDepth = 64;                          // of a source type in debug information
inline constexpr uint64_t kTypeFields = uint64_t{1} << 20;          // of all parameters in one image

}  // namespace limits
}  // namespace kernspect
