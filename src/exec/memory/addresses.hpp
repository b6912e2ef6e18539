// Kernels and the host share one space of addresses, so a pointer can be stored, compared, packed into 47
// bits and handed to the host.
//
// Memory that is borrowed from the host keeps the host's address. All else lies in one stretch that the host
// does not use, and has its bytes elsewhere. So host code that follows a device's pointer crashes, as it does
// with a GPU.
//
//   24 TiB   the windows through which generic addresses reach shared memory, local memory and parameters
//   25 TiB   functions
//   27 TiB   buffers, variables and blocks from malloc, with a gap after each
//   40 TiB   the end
//
// Linux puts programs and mappings above or below that stretch in each of its layouts, and so do the
// sanitizers. It is the same in every run, so that compiled code can be kept, and results repeat.
#pragma once

#include <cstdint>

namespace kernspect::exec {

inline constexpr uint64_t kTebibyte = uint64_t{1} << 40;
inline constexpr uint64_t kDeviceStart = 24 * kTebibyte;
inline constexpr uint64_t kDeviceEnd = 40 * kTebibyte;

// An address this near to a window, on either side, is taken to have strayed from it. A 32-bit index of
// 8-byte elements reaches no further.
inline constexpr uint64_t kWindowReach = uint64_t{1} << 35;

inline constexpr uint64_t kSharedWindow = kDeviceStart + 2 * kWindowReach;
inline constexpr uint64_t kLocalWindow = kDeviceStart + 4 * kWindowReach;
inline constexpr uint64_t kParameterWindow = kDeviceStart + 6 * kWindowReach;

inline constexpr uint64_t kFunctionStart = 25 * kTebibyte;
inline constexpr uint64_t kAllocationStart = 27 * kTebibyte;

// Returns the window that `address` is in or near, or 0 if it is near a null pointer. Any other result means
// nothing.
constexpr uint64_t window_around(uint64_t address) {
  return (address + kWindowReach) & ~(2 * kWindowReach - 1);
}

// The shared memory that a GPU sets aside for the system, which cooperative groups use. It lies far from the
// kernel's own, so that an overrun of that is still caught. It lies below bit 24, where code for clusters
// expects the rank of a block.
inline constexpr uint64_t kReservedSharedStart = uint64_t{1} << 23;
inline constexpr uint64_t kReservedSharedBytes = 1024;

// In a cluster, a shared address has the rank of its block from this bit on, as it does on a GPU. CUTLASS
// relies on that, and reaches the first block of a pair by clearing the bit. An access to the block's own
// shared memory takes the rank off first, so that it needs only the usual check.
inline constexpr uint32_t kRankShift = 24;

// Returns the rank that a shared address leads to, or has strayed from by a small negative offset.
constexpr uint32_t rank_in(uint64_t address) {
  return (static_cast<uint32_t>(address) + (1U << (kRankShift - 2))) >> kRankShift;
}

constexpr uint64_t start_of_rank(uint32_t rank) {
  return uint64_t{rank} << kRankShift;
}

// Returns the same place in the block of another rank. The address may be a shared or a generic one.
constexpr uint64_t in_rank(uint64_t address, uint32_t rank) {
  return address - start_of_rank(rank_in(address)) + start_of_rank(rank);
}

// Newer compilers take the address of a kernel's parameter in 32 bits, and it then counts from here.
inline constexpr uint64_t kShortParameters = 0x6000'0000;
inline constexpr uint64_t kShortParameterBytes = 1 << 16;

// What cvta.to makes of a pointer into another space, whose own low bits could pass for a good address.
inline constexpr uint64_t kNowhere = 0x7f00'0000;

}  // namespace kernspect::exec
