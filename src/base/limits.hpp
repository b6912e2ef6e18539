// A few bytes of input can claim a terabyte of content or a million levels of nesting. These bounds say how
// much an input may make us allocate or recurse, so that such a file is refused quickly. Each is well above
// what NVIDIA's own libraries need: their cubins reach 134 MB, and their names 2,489 bytes.
// docs/untrusted-input.md lists them for users.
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

// Returns the current value of a limit. The first call reads KERNSPECT_LIMITS, and throws if that is bad.
uint64_t value_of(Limit limit);

// Changes limits from text such as "image-bytes=64M,ptx-nesting=16". Throws InvalidArgument for an unknown
// name or a bad value.
void set_limits(std::string_view text);

// Returns a clause to end a refusal with, which gives the limit's value and says how to change it.
std::string explain(Limit limit);

// The bounds that are fixed.
namespace limits {

// The bounds from here on are fixed.
//
// The path of a member, a section or a source file is cut off after this many bytes.
inline constexpr uint32_t kPathBytes = 1024;

// The largest variable that PTX may declare.
inline constexpr uint64_t kPtxVariableBytes = uint64_t{1} << 40;

// How many diagnostics are kept for one module or function.
inline constexpr uint32_t kPtxDiagnostics = 1000;

// A symbol that is longer than this stays mangled.
inline constexpr uint32_t kMangledNameBytes = 8192;

// A symbol that would expand to more than this stays mangled.
inline constexpr uint32_t kDemangledNameBytes = uint32_t{1} << 20;

// How deeply a source type may be nested.
inline constexpr uint32_t kTypeDepth = 64;

// How many fields the parameters of one image may have together.
inline constexpr uint64_t kTypeFields = uint64_t{1} << 20;

}  // namespace limits
}  // namespace kernspect
