// The types of CUDA's documented interfaces, laid out as its headers have them. Where the runtime and the
// driver have one layout, there is one type here. tests/dropin/declarations.cpp compares each with the
// toolkit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kernspect::dropin {

// NOLINTNEXTLINE(performance-enum-size): it is returned to C as an int
enum class Status : int32_t {
#define STATUS(number, name, ...) name = (number),
#include "dropin/abi/statuses.def"
#undef STATUS
};

// The CUDA version that our driver reports.
inline constexpr int kDriverVersion = 13000;

using Handle = void*;

// A pointer of the runtime's or a CUdeviceptr, which are passed alike.
using Address = uint64_t;

// The handles of the default streams, and of those that only kernels can launch into.
inline constexpr uintptr_t kLegacyStream = 1;
inline constexpr uintptr_t kPerThreadStream = 2;
inline constexpr uintptr_t kTailStream = 3;

inline constexpr uint32_t kStreamNonBlocking = 1;
inline constexpr uint32_t kEventDisableTiming = 2;
inline constexpr uint32_t kEventInterprocess = 4;
inline constexpr uint32_t kEventIsExternal = 1;  // of a record or a wait during capture
inline constexpr uint32_t kRegisterReadOnly = 8;
inline constexpr uint32_t kArrayLayered = 1;
inline constexpr uint32_t kArrayCube = 4;
inline constexpr uint32_t kArrayGather = 8;
inline constexpr uint32_t kTextureReadsIntegers = 1;  // These four are the driver's.
inline constexpr uint32_t kTextureNormalized = 2;
inline constexpr uint32_t kTextureSrgb = 0x10;
inline constexpr uint32_t kTextureSeamless = 0x40;
inline constexpr int32_t kFileDescriptorHandle = 1;
inline constexpr int32_t kDeviceLocation = 1;
inline constexpr int32_t kHostLocation = 2;

// These are passed as ints, and a caller may pass any value.
// NOLINTBEGIN(performance-enum-size)
enum class CopyKind : int32_t { HostToHost, HostToDevice, DeviceToHost, DeviceToDevice, Default };
enum class MemoryType : int32_t { Unregistered, Host, Device, Managed };  // of the runtime
enum class DriverMemoryType : int32_t { Host = 1, Device, Array, Unified };
enum class ResourceType : int32_t { Array, MipmappedArray, Linear, Pitched };
enum class CaptureMode : int32_t { Global, ThreadLocal, Relaxed };
enum class CaptureStatus : int32_t { None, Active, Invalidated };
enum class ConditionalType : int32_t { If, While, Switch };

enum class NodeType : int32_t {
  Kernel,
  Memcpy,
  Memset,
  Host,
  Graph,
  Empty,
  WaitEvent,
  EventRecord,
  MemAlloc = 10,
  MemFree,
  Conditional = 13,
};

enum class FunctionAttribute : int32_t {
  MaxThreads,
  SharedBytes,
  ConstantBytes,
  LocalBytes,
  Registers,
  PtxVersion,
  BinaryVersion,
  CacheMode,
  MaxDynamicShared,
  Carveout,
  ClusterMustBeSet,
  ClusterWidth,
  ClusterHeight,
  ClusterDepth,
  NonPortableCluster,
  ClusterPolicy,
};

enum class LaunchAttributeId : int32_t {
  Cooperative = 2,
  ClusterDimension = 4,
  ProgrammaticEvent = 7,
  Priority = 8,
  CompletionEvent = 12,
  DeviceUpdatableNode = 13,
};

enum class PointerAttribute : int32_t {
  Context = 1,
  MemoryType,
  DevicePointer,
  HostPointer,
  SyncMemops = 6,
  BufferId,
  IsManaged,
  DeviceOrdinal,
  RangeStart = 11,
  RangeSize,
  Mapped,
};

enum class JitOption : int32_t { WallTime = 2, InfoLog, InfoLogSize, ErrorLog, ErrorLogSize };
enum class ContextLimit : int32_t {
  Stack,
  PrintfFifo,
  Heap,
  SyncDepth,
  PendingLaunches,
  L2Fetch,
  PersistingL2
};
enum class UpdateResult : int32_t { Success, Error, TopologyChanged, NodeTypeChanged, ParametersChanged = 5 };
// NOLINTEND(performance-enum-size)

using HostFunction = void (*)(void* data);
using StreamCallback = void (*)(Handle stream, Status status, void* data);
using SharedSizeFunction = size_t (*)(int threads);

struct Size3 {
  uint32_t x, y, z;
};

struct Extent3 {
  size_t x, y, z;
};

struct PitchedPointer {
  Address address;
  size_t pitch, width, height;
};

struct Location {
  int32_t type, id;
};

struct AccessDescription {
  Location location;
  int32_t flags;  // 1 to read, or 3 to read and write
};

struct ContextParameters {
  const void* affinities;
  int32_t affinity_count;
  const void* graphics;
};

struct ChannelFormat {
  int32_t x, y, z, w, kind;
};

struct DriverFormat {
  int32_t element;
  uint32_t channels;
};

struct ArrayDescription2D {
  size_t width, height;
  DriverFormat format;
};

struct ArrayDescription3D {
  Extent3 extent;
  DriverFormat format;
  uint32_t flags;
};

// What a texture or a surface reads. Linear memory has its size in bytes as its width.
template <class Format>
struct Resource {
  ResourceType type;
  Address source;  // or the handle of an array
  Format format;
  size_t width, height, pitch;
};

struct LevelSettings {
  uint32_t anisotropy;
  int32_t filter;
  float bias, lowest, highest;
};

struct TextureSettings {
  std::array<int32_t, 3> modes;
  int32_t filter, read_mode, is_srgb;
  std::array<float, 4> border;
  int32_t is_normalized;
  LevelSettings levels;
  int32_t is_trilinear, is_seamless;
};

struct DriverTextureSettings {
  std::array<int32_t, 3> modes;
  int32_t filter;
  uint32_t flags;
  LevelSettings levels;
  std::array<float, 4> border;
  std::array<int32_t, 12> reserved;
};

struct PointerAttributes {
  MemoryType type;
  int32_t device;
  Address device_pointer, host_pointer;
};

struct RuntimeCopy3D {
  Handle from_array;
  Extent3 from_position;
  PitchedPointer from;
  Handle to_array;
  Extent3 to_position;
  PitchedPointer to;
  Extent3 extent;
  CopyKind kind;
};

struct PeerCopy3D {
  struct Side {
    Handle array;
    Extent3 position;
    PitchedPointer base;
    int32_t device;
  };

  Side from, to;
  Extent3 extent;
};

struct CopyAttributes {
  int32_t source_order;
  Location source_hint, target_hint;
  uint32_t flags;
};

struct DriverCopy2D {
  struct Side {
    size_t x, y;
    DriverMemoryType type;
    Address host, device;
    Handle array;
    size_t pitch;
  };

  Side from, to;
  size_t width, height;
};

struct DriverCopy3D {
  struct Side {
    Extent3 position;
    size_t level;
    DriverMemoryType type;
    Address host, device;
    Handle array, reserved;
    size_t pitch, height;
  };

  Side from, to;
  Extent3 extent;
};

struct FunctionAttributes {
  std::array<size_t, 3> sizes;  // of shared, constant and local memory
  int32_t max_threads;
  std::array<int32_t, 12> others;  // from FunctionAttribute::Registers on
};

using AttributeValue = std::array<uint64_t, 8>;

struct LaunchAttribute {
  LaunchAttributeId id;
  AttributeValue value;
};

// The runtime's has a size_t for the shared memory, and the driver's an unsigned int.
template <class Size>
struct LaunchConfig {
  Size3 grid, block;
  Size shared;
  Handle stream;
  const LaunchAttribute* attributes;
  uint32_t attribute_count;
};

struct KernelNodeParameters {
  Handle function;
  Size3 grid, block;
  uint32_t shared;
  void** arguments;
  void** extra;
};

struct DriverKernelNodeParameters {
  KernelNodeParameters common;
  Handle kernel, context;
};

struct SetNodeParameters {
  Address to;
  size_t pitch;
  uint32_t value, element_size;
  size_t width, height;
};

struct HostNodeParameters {
  HostFunction function;
  void* data;
};

struct PoolProperties {
  int32_t allocation_type, handle_types;
  Location location;
  void* security;
  size_t max_size;
  std::array<uint8_t, 56> reserved;
};

struct AllocationNodeParameters {
  PoolProperties pool;
  const AccessDescription* accesses;
  size_t access_count, size;
  Address address;
};

struct ConditionalNodeParameters {
  uint64_t condition;
  ConditionalType type;
  uint32_t size;
  Handle* bodies;
};

struct NodeParameters {
  template <class Parameters>
  struct Copy {
    std::array<int32_t, 4> reserved;
    Parameters parameters;
  };

  struct Child {
    Handle graph;
    int32_t is_moved;
  };

  NodeType type;
  std::array<int32_t, 3> reserved;
  union {
    std::array<int64_t, 30> padding;
    KernelNodeParameters kernel;
    DriverKernelNodeParameters driver_kernel;
    Copy<RuntimeCopy3D> copy;
    Copy<DriverCopy3D> driver_copy;
    SetNodeParameters set;
    HostNodeParameters host;
    Child child;
    Handle event;
    AllocationNodeParameters allocation;
    Address freed;
    ConditionalNodeParameters conditional;
  };
};

using EdgeData = std::array<uint8_t, 8>;

struct UpdateInfo {
  UpdateResult result;
  Handle node, from_node;
};

struct InstantiateParameters {
  uint64_t flags;
  Handle upload_stream, error_node;
  int32_t result;
};

struct PhysicalProperties {
  int32_t type, handle_types;
  Location location;
  void* security;
  std::array<uint8_t, 8> flags;
};

// What CUDA's three kinds of handle for other processes hold is ours to choose.
struct ShareableHandle {
  uint64_t magic, process, descriptor, inode, size;
  std::array<uint64_t, 3> unused;
};

// What nvcc's host code registers. Version 2 is of a program that was linked with -rdc.
struct FatbinWrapper {
  static constexpr uint32_t kMagic = 0x466243b1;

  uint32_t magic;
  int32_t version;
  const void* fatbin;
  const void* const* before_linking;  // one fatbin for each file, and then null
};

}  // namespace kernspect::dropin
