/// @file
/// The C++20 API of kernspect, which is a header-only layer over kernspect.h.
///
///     const kernspect::Device device;
///     const kernspect::Kernel saxpy = kernspect::Binary("saxpy.ptx").load(device, "saxpy");
///     const kernspect::Buffer<float> x(device, std::vector<float>{1, 2, 3, 4});
///     const kernspect::Buffer<float> y(device, 4);
///     saxpy.launch({.grid = 1, .block = 32}, 4, 2.5F, x, y);
///
/// Each class owns one handle of the C API, which `get()` returns, and can be moved. An object keeps alive
/// what it needs, so they may be destroyed in any order. A call that fails throws kernspect::Error, with the
/// status that its C function would return. The C header's rules for threads hold here too.
#pragma once

#include <kernspect/kernspect.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace kernspect::inline v1 {

/// One error or warning, with its place.
struct Diagnostic {
  bool is_warning = false;      ///< False for an error.
  ks_status status = KS_OK;     ///< The kind of problem, which a warning has too.
  std::string message;          ///< What is wrong, without the place.
  std::string file;             ///< The file that it concerns, or empty.
  uint32_t line = 0;            ///< The line, counted from 1, or 0 if there is none.
  uint32_t column = 0;          ///< The column, counted from 1, or 0 if there is none.
  int64_t offset = KS_UNKNOWN;  ///< The offset of a byte in a binary, or KS_UNKNOWN.
};

/// Returns the errors and warnings of this thread's last call that failed or that can warn. Call it after a
/// load or a launch has succeeded, to see its warnings.
inline std::vector<Diagnostic> last_diagnostics() {
  std::vector<Diagnostic> all;
  ks_diagnostic each{};
  each.struct_size = sizeof each;
  while (ks_last_diagnostic(all.size(), &each) == KS_OK) {
    all.push_back({each.is_warning != 0, each.status, each.message, each.file != nullptr ? each.file : "",
                   each.line, each.column, each.offset});
  }
  return all;
}

/// The exception for every failure of the library. `what()` is its message.
class Error : public std::runtime_error {
 public:
  /// Takes a copy of what the calling thread's last failure has left.
  explicit Error(ks_status status)
      : std::runtime_error(ks_last_error()), status_(status), diagnostics_(last_diagnostics()) {
    if (const char* json = ks_last_json()) json_ = json;
  }

  /// Returns the kind of failure.
  ks_status status() const { return status_; }

  /// Returns each error and warning of the call that failed.
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

  /// Returns the diagnostics as JSON, with the findings of a kernel that has faulted. See ks_last_json().
  const std::string& json() const { return json_; }

 private:
  ks_status status_;
  std::vector<Diagnostic> diagnostics_;
  std::string json_;
};

namespace detail {

inline void check(ks_status status) {
  if (status != KS_OK) throw Error(status);
}

// Calls a function whose last parameter is its result.
template <class Result, class Function, class... Args>
Result get(Function function, Args... args) {
  Result result{};
  if constexpr (requires { result.struct_size; }) result.struct_size = sizeof result;
  check(function(args..., &result));
  return result;
}

inline const char* or_null(const std::string& text) {
  return text.empty() ? nullptr : text.c_str();
}

template <class T, void (*kRelease)(T*)>
class Handle {
 public:
  explicit Handle(T* owned = nullptr) : handle_(owned) {}
  T* get() const { return handle_.get(); }

 private:
  struct Release {
    void operator()(T* handle) const { kRelease(handle); }
  };

  std::unique_ptr<T, Release> handle_;
};

// A struct of the C API that keeps alive the handle which its text belongs to.
template <class Info>
struct Kept : Info {
  std::shared_ptr<const void> owner;
};

template <class T, void (*kRelease)(T*)>
class SharedHandle {
 public:
  SharedHandle() = default;
  explicit SharedHandle(T* owned) : handle_(owned, kRelease) {}
  T* get() const { return handle_.get(); }

 protected:
  template <class Info>
  Kept<Info> keep(const Info& info) const {
    return {info, handle_};
  }

 private:
  std::shared_ptr<T> handle_;
};

inline std::string text_of(ks_report* report) {
  return ks_report_json(Handle<ks_report, ks_report_release>(report).get());
}

template <class T>
constexpr ks_type builtin_type() {
  constexpr int kLog2Size = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4) + (sizeof(T) > 8);
  if (std::is_same_v<T, bool>) return KS_BOOL;
  if (std::is_same_v<T, float>) return KS_F32;
  if (std::is_same_v<T, double>) return KS_F64;
  return std::is_integral_v<T> ? static_cast<ks_type>((std::is_signed_v<T> ? KS_S8 : KS_U8) + kLog2Size)
                               : KS_TYPE_UNKNOWN;
}

}  // namespace detail

/// The ks_type of T, or KS_TYPE_UNKNOWN for a type that is passed as its bytes. Specialise it for a number
/// type of your own, such as a half.
template <class T>
inline constexpr ks_type kTypeOf = detail::builtin_type<T>();

namespace detail {

// Complex numbers have a type as elements, though as a scalar one goes as its bytes.
template <class T>
constexpr ks_type element_type() {
  if constexpr (requires(T value) { value.real() + value.imag(); }) {
    using Part = std::remove_cvref_t<decltype(std::declval<T>().real())>;
    if (kTypeOf<T> == KS_TYPE_UNKNOWN && std::is_same_v<Part, float>) return KS_COMPLEX_F32;
    if (kTypeOf<T> == KS_TYPE_UNKNOWN && std::is_same_v<Part, double>) return KS_COMPLEX_F64;
  }
  return kTypeOf<T>;
}

}  // namespace detail

/// The extents of a grid, a block or a cluster. If all are 0, they come from the kernel or its sidecar.
/// Otherwise a y or z of 0 means 1.
struct Dim3 {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t z = 0;

  Dim3() = default;

  /// Takes integers of any type. A count that is negative or too large becomes one that the launch refuses.
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  Dim3(X along_x, Y along_y = 0, Z along_z = 0)
      : x(narrow(along_x)), y(narrow(along_y)), z(narrow(along_z)) {}

 private:
  static uint32_t narrow(std::integral auto count) {
    return std::in_range<uint32_t>(count) ? static_cast<uint32_t>(count) : UINT32_MAX;
  }
};

/// The checks that the CPU device makes on every launch. See Device.
struct Checks {
  std::string check = "all";          ///< Or a list such as "race,init", or empty for none.
  std::optional<uint64_t> seed = {};  ///< Picks another legal order of blocks and warps.
  bool profile = false;               ///< Counts instructions, divergence and memory traffic.
  std::string suppress = {};          ///< The path of a file that lists findings to ignore.
};

/// What the checks of a device have found. See Device::findings().
struct Findings {
  size_t count = 0;  ///< The number of findings.
  std::string text;  ///< The findings in words, as the command line prints them.
  std::string json;  ///< The JSON document `execution`.
};

/// A GPU, or the CPU device.
class Device : public detail::Handle<ks_device, ks_device_release> {
 public:
  /// Opens "cpu", "cpu:H100", "cuda", "cuda:1", or "auto" for a GPU if there is one. Throws if there is no
  /// such device. See ks_device_open().
  explicit Device(const std::string& name = "auto")
      : Handle(detail::get<ks_device*>(ks_device_open, name.c_str())) {}

  /// Opens the CPU device with checks on every launch. A launch that has findings throws only if it faults,
  /// so ask findings() for them. See ks_device_open_checked().
  explicit Device(const Checks& checks, const std::string& name = "cpu")
      : Handle(open_checked(checks, name)) {}

  /// Returns a name such as "cpu" or "cuda:0 (NVIDIA H100, sm_90)", which is valid for as long as this object
  /// is.
  std::string_view name() const { return ks_device_name(get()); }

  /// Returns the limits of the device, or of the GPU that it imitates.
  ks_device_info limits() const { return detail::get<ks_device_info>(ks_device_limits, get()); }

  /// Returns what the checks have found since the last call. With `is_final`, the blocks that kernels have
  /// left on the heap count as leaks. Throws if the device was opened without Checks.
  Findings findings(bool is_final = true) const {
    ks_report* made = nullptr;
    size_t count = 0;
    detail::check(ks_device_report(get(), is_final ? 1 : 0, &made, &count));
    const detail::Handle<ks_report, ks_report_release> report(made);
    return {count, ks_report_text(made), ks_report_json(made)};
  }

 private:
  static ks_device* open_checked(const Checks& checks, const std::string& name) {
    const ks_checks plain = {
        sizeof plain,           detail::or_null(checks.check), detail::or_null(checks.suppress),
        checks.profile ? 1 : 0, checks.seed ? 1 : 0,           checks.seed.value_or(0)};
    return detail::get<ks_device*>(ks_device_open_checked, name.c_str(), &plain);
  }
};

/// A point in a stream. It stands for the work that the stream had been given at the last Stream::record().
class Event : public detail::Handle<ks_event, ks_event_release> {
 public:
  /// Creates an event, which counts as done until it is recorded.
  explicit Event(const Device& device) : Handle(detail::get<ks_event*>(ks_event_create, device.get())) {}

  /// Returns whether its work has finished, without waiting. Throws if some of that work has failed.
  bool is_done() const { return detail::get<int>(ks_event_is_done, get()) != 0; }

  /// Waits for its work. Throws if some of that work has failed.
  void synchronize() const { detail::check(ks_event_synchronize(get())); }

  /// Waits for both events, and returns the time from `start` to this one. Throws unless both were recorded.
  double milliseconds_since(const Event& start) const {
    return detail::get<double>(ks_event_elapsed, start.get(), get());
  }
};

/// A queue of launches and copies, which run in order while the caller goes on. Destroying one waits for its
/// work, unless it is borrowed. ks_stream_release() says what then becomes of a failure.
class Stream : public detail::Handle<ks_stream, ks_stream_release> {
 public:
  /// Creates a stream.
  explicit Stream(const Device& device) : Handle(detail::get<ks_stream*>(ks_stream_create, device.get())) {}

  /// Borrows the caller's own CUstream, or the default stream for null. Throws on the CPU device.
  Stream(const Device& device, void* cuda_stream)
      : Handle(detail::get<ks_stream*>(ks_stream_borrow, device.get(), cuda_stream)) {}

  /// Waits for all of its work, and throws the first failure since the last wait.
  void synchronize() const { detail::check(ks_stream_synchronize(get())); }

  /// Makes `event` stand for all the work that this stream has been given so far.
  void record(const Event& event) const { detail::check(ks_event_record(event.get(), get())); }

  /// Makes later work wait for `event` as it is recorded now. The call itself does not wait.
  void wait(const Event& event) const { detail::check(ks_stream_wait(get(), event.get())); }
};

/// An array of T in a device's memory. A launch checks T against the type that the kernel takes, and a buffer
/// of std::byte suits any pointer. Synchronise any stream that uses a buffer before you read or write it.
template <class T>
class Buffer : public detail::Handle<ks_buffer, ks_buffer_release> {
 public:
  using Handle::Handle;

  /// Allocates `count` elements, filled with zeros. Throws if the device has no room.
  Buffer(const Device& device, size_t count)
      : Handle(detail::get<ks_buffer*>(ks_buffer_create, device.get(), bytes_in(count))) {}

  /// Allocates a copy of `values`.
  Buffer(const Device& device, std::span<const T> values) : Buffer(device, values.size()) { write(values); }

  /// Returns the number of elements.
  size_t size() const { return ks_buffer_size(get()) / sizeof(T); }

  /// Returns the address that kernels see, to be stored in a struct or another buffer. The address does not
  /// keep the buffer alive.
  uint64_t address() const { return ks_buffer_address(get()); }

  /// Copies `values` to the start of the buffer. Throws if they do not fit.
  void write(std::span<const T> values) const {
    detail::check(ks_buffer_write(get(), 0, values.data(), values.size_bytes()));
  }

  /// Returns a copy of all the elements.
  std::vector<T> read() const {
    // For a variable that no longer fits, the size is 0 and the read says why.
    std::vector<T> values(size());
    detail::check(ks_buffer_read(get(), 0, values.data(), values.size() * sizeof(T)));
    return values;
  }

  /// Returns `count` elements from `first` on, as a buffer that shares them and keeps the whole alive. Throws
  /// unless they are all within this one.
  Buffer view(size_t first, size_t count) const {
    return Buffer(detail::get<ks_buffer*>(ks_buffer_view, get(), bytes_in(first), bytes_in(count)));
  }

  /// Copies all of `source`, after the earlier work of `stream`. With no stream, it copies at once and waits.
  /// Throws if the two overlap, differ in size, or belong to different devices.
  void copy_from(const Buffer& source, const Stream* stream = nullptr) const {
    detail::check(ks_buffer_copy(get(), source.get(), stream != nullptr ? stream->get() : nullptr));
  }

 private:
  static size_t bytes_in(size_t count) { return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T); }
};

/// A Buffer or a std::span with a shape, for a sidecar's rules: `Shaped{matrix, {rows, columns}}`. With
/// strides it is a view, such as some columns of a wider matrix. It refers to its memory, which must outlive
/// it.
template <class Memory>
struct Shaped {
  const Memory& memory;         ///< The Buffer or the std::span.
  std::vector<uint64_t> shape;  ///< The extent of each axis.
  /// The step along each axis in elements, or empty if it is contiguous.
  std::vector<uint64_t> strides = {};
};

template <class Memory>
Shaped(const Memory&, std::vector<uint64_t>, std::vector<uint64_t> = {}) -> Shaped<Memory>;

/// An array that a kernel takes as a CUtensorMap: `TensorMap(Shaped{a, {m, k}}, {64, 64}, 128)`. The device
/// encodes the map at each launch. It refers to the array's memory, which must outlive it.
class TensorMap {
 public:
  /// Describes the map, by the fields of ks_tensor_map. The launch checks them.
  template <class Memory>
  TensorMap(const Shaped<Memory>& tensor, const std::array<uint32_t, 5>& box, uint32_t swizzle = 0,
            bool fills_with_nan = false, const char* element = nullptr);
  TensorMap(const TensorMap&) = delete;
  TensorMap& operator=(const TensorMap&) = delete;

  /// Returns the map as the C API takes it, which is valid for as long as this object is.
  const ks_tensor_map* get() const { return &map_; }

 private:
  std::vector<uint64_t> shape_;
  std::vector<uint64_t> strides_;
  ks_arg tensor_;
  ks_tensor_map map_;
};

/// An argument or a member that goes by its name: `Named{"n", 1024}`. It refers to its value, so write it
/// within the call that takes it.
template <class T>
struct Named {
  const char* name;
  const T& value;
};

template <class T>
Named(const char*, const T&) -> Named<T>;

/// An enumerator by its name: `Enumerator{"SemiImplicit"}`. The kernel's types must be known.
struct Enumerator {
  const char* name;
};

/// Values in the host's memory, for a parameter or field that is an array or a vector:
/// `HostArray{std::span(weights)}`. The launch copies them.
template <class T>
struct HostArray {
  std::span<T> values;
};

template <class T, size_t kExtent>
HostArray(std::span<T, kExtent>) -> HostArray<T>;

/// A struct or an array that is given by its members, so that the launch checks each of them. They go by
/// name, by position or by byte offset, under the rules of ks_arg:
///
///     Struct{Named{"data", buffer}, Named{"n", 1024}, Named{"wind", Struct{2, 0, 1, 0}}}
///     Struct{buffer, 1024}
///     Struct().at(0, buffer).at(8, 1024)
///
/// A number is converted to its field's type, except that one by offset keeps its own type. A Struct keeps
/// copies of its members, but only refers to buffers and other memory, which must outlive it.
/// `Struct{Struct{...}}` is a copy, so use add() for a struct whose only member is another.
class Struct {
 public:
  Struct() = default;

  /// Adds each of `members` in turn.
  template <class... Members>
    requires(sizeof...(Members) > 1 || !(std::is_same_v<Members, Struct> && ...))
  explicit Struct(const Members&... members) {
    (add(members), ...);
  }

  /// Adds a member that goes by position, and returns this struct.
  template <class T>
  Struct& add(const T& value) {
    return set("", value);
  }

  /// Adds a member that goes by name, and returns this struct.
  template <class T>
  Struct& add(const Named<T>& named) {
    return set(named.name, named.value);
  }

  /// Adds a member at a byte offset, and returns this struct. This works where the fields are unknown.
  template <class T>
  Struct& at(size_t offset, const T& value) {
    return set("+" + std::to_string(offset), value);
  }

  /// Adds a member for a field, or for a path such as "bounds.low.x", and returns this struct.
  template <class T>
  Struct& set(const std::string& path, const T& value);

  /// Returns the members as the C API takes them. They are valid until this struct changes or goes.
  std::span<const ks_arg> members() const { return members_; }

 private:
  template <class T>
  const T& keep(T value) {
    const auto kept = std::make_shared<const T>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  std::vector<ks_arg> members_;
  std::vector<std::shared_ptr<const void>> kept_;  // all that the members point to, which copies share
};

namespace detail {

template <class T>
ks_arg to_arg(const T& value) {
  ks_arg arg{};
  if constexpr (std::is_null_pointer_v<T>) {
    arg.kind = KS_ARG_NULL;
  } else if constexpr (std::is_pointer_v<T>) {
    using Element = std::remove_pointer_t<T>;
    arg.kind = value == nullptr ? KS_ARG_NULL : KS_ARG_POINTER;
    if constexpr (!std::is_void_v<Element>) arg.type = element_type<std::remove_cv_t<Element>>();
    arg.data = value;
    arg.size = KS_UNKNOWN_SIZE;
    arg.is_read_only = std::is_const_v<Element>;
  } else {
    static_assert(std::is_trivially_copyable_v<T>,
                  "pass a scalar, a plain struct, a Buffer, or a std::span of device memory");
    arg.kind = kTypeOf<T> == KS_TYPE_UNKNOWN ? KS_ARG_BYTES : KS_ARG_SCALAR;
    arg.type = kTypeOf<T>;
    arg.data = &value;
    arg.size = sizeof value;
  }
  return arg;
}

template <class T, size_t kExtent>
ks_arg to_arg(const std::span<T, kExtent>& memory) {
  ks_arg arg = to_arg(memory.data());
  arg.size = memory.size_bytes();
  // An empty span is an empty array, though it may have no address.
  static constexpr uint64_t kNoElements = 0;
  if (memory.empty()) {
    arg.kind = KS_ARG_POINTER;
    arg.shape = &kNoElements;
    arg.rank = 1;
  }
  return arg;
}

template <class T>
ks_arg to_arg(const Buffer<T>& buffer) {
  ks_arg arg{};
  arg.kind = KS_ARG_BUFFER;
  arg.type = element_type<T>();
  arg.buffer = buffer.get();
  return arg;
}

template <class Memory>
ks_arg to_arg(const Shaped<Memory>& shaped) {
  if (!shaped.strides.empty() && shaped.strides.size() != shaped.shape.size())
    throw std::invalid_argument("a Shaped needs a stride for each axis, or none");
  ks_arg arg = to_arg(shaped.memory);
  arg.shape = shaped.shape.data();
  arg.rank = static_cast<uint32_t>(shaped.shape.size());
  arg.strides = shaped.strides.empty() ? nullptr : shaped.strides.data();
  return arg;
}

inline ks_arg to_arg(const TensorMap& map) {
  ks_arg arg{};
  arg.kind = KS_ARG_TENSOR_MAP;
  arg.data = map.get();
  return arg;
}

inline ks_arg to_arg(const Struct& value) {
  ks_arg arg{};
  arg.kind = KS_ARG_STRUCT;
  arg.data = value.members().data();
  arg.size = value.members().size();
  return arg;
}

inline ks_arg to_arg(const Enumerator& enumerator) {
  ks_arg arg{};
  arg.kind = KS_ARG_ENUMERATOR;
  arg.data = enumerator.name;
  return arg;
}

template <class T>
ks_arg to_arg(const HostArray<T>& array) {
  ks_arg arg = to_arg(array.values);
  arg.kind = KS_ARG_HOST_ARRAY;
  return arg;
}

template <class T>
ks_arg to_arg(const Named<T>& named) {
  ks_arg arg = to_arg(named.value);
  arg.name = named.name;
  return arg;
}

}  // namespace detail

template <class T>
Struct& Struct::set(const std::string& path, const T& value) {
  ks_arg arg{};
  if constexpr (std::is_enum_v<T>) {
    return set(path, static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_same_v<T, Struct>) {
    arg = detail::to_arg(keep(value));
  } else {
    arg = detail::to_arg(value);
  }
  if (arg.kind == KS_ARG_SCALAR || arg.kind == KS_ARG_BYTES)
    arg.data = keep(std::string(static_cast<const char*>(arg.data), arg.size)).data();
  if (arg.kind == KS_ARG_ENUMERATOR) arg.data = keep(std::string(static_cast<const char*>(arg.data))).c_str();
  if (arg.kind == KS_ARG_SCALAR && !path.starts_with('+')) arg.kind = KS_ARG_NUMBER;
  if (arg.shape != nullptr) arg.shape = keep(std::vector(arg.shape, arg.shape + arg.rank)).data();
  if (arg.strides != nullptr) arg.strides = keep(std::vector(arg.strides, arg.strides + arg.rank)).data();
  arg.name = path.empty() ? nullptr : keep(path).c_str();
  members_.push_back(arg);
  return *this;
}

template <class Memory>
TensorMap::TensorMap(const Shaped<Memory>& tensor, const std::array<uint32_t, 5>& box, uint32_t swizzle,
                     bool fills_with_nan, const char* element)
    : shape_(tensor.shape),
      strides_(tensor.strides),
      tensor_(detail::to_arg(tensor)),
      map_{sizeof map_, &tensor_, {box[0], box[1], box[2], box[3], box[4]},
           swizzle,     element,  fills_with_nan ? 1 : 0} {
  tensor_.shape = shape_.data();
  if (!strides_.empty()) tensor_.strides = strides_.data();
}

/// Stops a kernel on the CPU device, and takes the text of its printf. Either member may be left out.
struct Listener {
  /// A request to stop ends the launch with KS_INTERRUPTED.
  std::stop_token stop = {};

  /// Takes the text in place of standard output. It is called from any thread, and must not throw.
  std::function<void(std::string_view)> print = {};
};

/// The shape and the options of a launch: `{.grid = 4, .block = 256}`. What is left out comes from the kernel
/// or its sidecar. ks_launch describes each field in full.
struct Launch {
  Dim3 grid = {};                     ///< The number of blocks.
  Dim3 block = {};                    ///< The number of threads in a block.
  uint32_t shared = 0;                ///< The bytes of dynamic shared memory.
  const Stream* stream = nullptr;     ///< With none, the launch waits for the kernel.
  Dim3 cluster = {};                  ///< The number of blocks in a cluster.
  uint32_t threads = 0;               ///< The CPU device's host threads, or 0 for one on each core.
  double timeout_seconds = 0;         ///< When the CPU device gives up, or 0 for never.
  ks_engine engine = KS_ENGINE_AUTO;  ///< Whether the CPU device interprets or compiles.

  /// Ends a launch on the CPU device by returning a value other than 0.
  int (*should_stop)(void* user) = nullptr;

  /// Takes the text of each printf on the CPU device.
  void (*print)(const char* text, size_t size, void* user) = nullptr;
  /// Is passed to `should_stop` and `print`.
  void* user = nullptr;
  /// Makes all blocks resident at once, for a kernel that calls grid.sync().
  bool is_cooperative = false;

  /// Takes the place of `should_stop`, `print` and `user`. It must last until the kernel has ended.
  const Listener* listener = nullptr;

  /// Returns the launch as the C API takes it.
  ks_launch to_c() const {
    ks_launch plain = {sizeof(ks_launch),
                       {grid.x, grid.y, grid.z},
                       {block.x, block.y, block.z},
                       {cluster.x, cluster.y, cluster.z},
                       shared,
                       stream != nullptr ? stream->get() : nullptr,
                       threads,
                       timeout_seconds,
                       engine,
                       0,
                       0,
                       should_stop,
                       print,
                       user,
                       is_cooperative ? 1 : 0,
                       nullptr};
    if (listener == nullptr) return plain;
    plain.user = const_cast<Listener*>(listener);
    plain.should_stop = [](void* self) {
      return static_cast<Listener*>(self)->stop.stop_requested() ? 1 : 0;
    };
    plain.print = nullptr;
    if (listener->print)
      plain.print = [](const char* text, size_t size, void* self) {
        static_cast<Listener*>(self)->print({text, size});
      };
    return plain;
  }
};

/// One parameter of a kernel. It has the fields of ks_parameter_info, but owns its name.
struct Parameter {
  std::string name;  ///< Empty if it is unknown.
  int64_t offset = KS_UNKNOWN;
  uint32_t size = 0;
  int is_pointer = KS_UNKNOWN;
  ks_type type = KS_TYPE_UNKNOWN;
  ks_type element_type = KS_TYPE_UNKNOWN;
  ks_direction direction = KS_DIRECTION_UNKNOWN;
  uint32_t alignment = 0;
  bool is_hidden = false;
};

/// All that is known of one build of one kernel. It never changes, and can be copied. If the kernel's
/// parameters are unknown, only json() has an answer, and the other questions throw.
class Signature : public detail::SharedHandle<ks_signature, ks_signature_release> {
 public:
  using SharedHandle::SharedHandle;

  /// Returns the kernel's symbol.
  std::string name() const { return info().name; }

  /// Returns the kind of its image, such as "ptx" or "cubin".
  std::string kind() const { return info().kind; }

  /// Returns the architecture of its image, such as "sm_80".
  std::string target() const { return info().target; }

  /// Returns one line, such as "saxpy(u32 n, f32 a, f32* x, f32* y)".
  std::string text() const { return info().signature; }

  /// Returns its parameters, in order.
  std::vector<Parameter> parameters() const {
    std::vector<Parameter> all(info().parameter_count);
    for (size_t i = 0; i < all.size(); ++i) {
      const ks_parameter_info each = parameter(i);
      all[i] = {each.name != nullptr ? each.name : "",
                each.offset,
                each.size,
                each.is_pointer,
                each.type,
                each.element_type,
                each.direction,
                each.alignment,
                each.is_hidden != 0};
    }
    return all;
  }

  /// Returns its ks_kernel_info. The text in it is valid for as long as the result or this signature is.
  detail::Kept<ks_kernel_info> info() const {
    return keep(detail::get<ks_kernel_info>(ks_signature_info, get()));
  }

  /// Returns one ks_parameter_info, or throws if there is no such parameter. The text in it is valid for as
  /// long as the result or this signature is.
  detail::Kept<ks_parameter_info> parameter(size_t index) const {
    return keep(detail::get<ks_parameter_info>(ks_signature_parameter, get(), index));
  }

  /// Returns all that is known, as one entry of the `kernels` in `kernspect inspect --json`.
  std::string json() const { return detail::get<const char*>(ks_signature_json, get()); }

  /// Checks arguments as Kernel::launch() does, and lays them out in `block` for a launcher of your own.
  /// Returns the part of `block` that they fill. Throws if they do not fit the kernel or the block. See
  /// ks_signature_pack().
  template <class... Args>
  std::span<std::byte> pack(std::span<std::byte> block, const Args&... values) const {
    const std::array<ks_arg, sizeof...(Args)> args = {detail::to_arg(values)...};
    return block.first(detail::get<size_t>(ks_signature_pack, get(), nullptr, args.data(), args.size(),
                                           block.data(), block.size()));
  }
};

/// A kernel that is ready to launch on one device. It comes from Binary::load() or Watcher::kernel().
class Kernel : public detail::Handle<ks_kernel, ks_kernel_release> {
 public:
  using Handle::Handle;

  /// Returns the signature as it is now. A later reload does not change the result.
  Signature signature() const { return Signature(detail::get<ks_signature*>(ks_kernel_signature, get())); }

  /// Returns a `__device__` or `__constant__` variable of the kernel's module, by its symbol or its C++ name.
  /// The buffer follows each reload. Throws unless the variable is a T or an array of them; any variable
  /// counts as an array of std::byte.
  template <class T>
  Buffer<T> variable(const std::string& name) const {
    return Buffer<T>(
        detail::get<ks_buffer*>(ks_kernel_typed_variable, get(), name.c_str(), kTypeOf<T>, sizeof(T)));
  }

  /// Sets a variable from whatever a parameter of its type would take, such as a Struct. A path may follow
  /// the name, as in "world.gravity.y". Throws if the value does not fit. See ks_kernel_set_variable().
  template <class T>
  void set_variable(const std::string& name, const T& value) const {
    const Struct holder = Struct().add(value);
    detail::check(ks_kernel_set_variable(get(), name.c_str(), holder.members().data()));
  }

  /// Describes the variable `name`, or all of them if it is empty, as the JSON of ks_kernel_variables().
  std::string variables(const std::string& name = "") const {
    return detail::text_of(detail::get<ks_report*>(ks_kernel_variables, get(), detail::or_null(name)));
  }

  /// Checks every argument, and launches the kernel. It waits unless `shape` has a stream. Throws if the
  /// launch is refused, or if the kernel fails while the call waits. last_diagnostics() then has any
  /// warnings. See ks_kernel_launch().
  ///
  /// - A number goes as its exact type, so a `double` for a `float` is refused.
  /// - A Buffer, a std::span, a pointer, a Shaped or nullptr goes for a pointer. The CPU device refuses a
  ///   bare pointer, since it needs the size.
  /// - A plain struct goes as its bytes, and a Struct by its members.
  /// - A TensorMap, an Enumerator or a HostArray goes for what its name says.
  /// - A Named passes any of these by the name of its parameter.
  template <class... Args>
  void launch(const Launch& shape, const Args&... values) const {
    const std::array<ks_arg, sizeof...(Args)> args = {detail::to_arg(values)...};
    const ks_launch options = shape.to_c();
    detail::check(ks_kernel_launch(get(), &options, args.data(), args.size()));
  }
};

/// Options for opening files, with a cache of the code that was loaded from them.
class Loader : public detail::Handle<ks_loader, ks_loader_release> {
 public:
  /// Stands for the shared loader, which has the default configuration.
  Loader() = default;

  /// Creates a loader of its own, and sets `struct_size` for you. Throws if an option cannot be understood.
  explicit Loader(ks_config config) : Handle(create(config)) {}

  /// Returns its statistics as they are now.
  ks_stats stats() const { return detail::get<ks_stats>(ks_loader_stats, get()); }

  /// Returns how many files of a format, such as "ptx" or "shared_library", it has opened.
  uint64_t file_count(const std::string& format) const {
    return detail::get<uint64_t>(ks_loader_file_count, get(), format.c_str());
  }

  /// Drops the cached code that came from the file `path`, or all of it if `path` is empty. What is open
  /// stays as it is.
  void invalidate(const std::string& path = "") const {
    detail::check(ks_loader_invalidate(get(), detail::or_null(path)));
  }

 private:
  static ks_loader* create(ks_config& config) {
    config.struct_size = sizeof config;
    return detail::get<ks_loader*>(ks_loader_create, &config);
  }
};

/// An opened file, folder or wheel. Wherever a kernel is named, that is by its symbol, its C++ name, its base
/// name or a glob.
class Binary : public detail::Handle<ks_binary, ks_binary_release> {
 public:
  /// Opens a file or a folder. Throws if it cannot be read as a whole. See ks_binary_open().
  explicit Binary(const std::string& path, const Loader& loader = {})
      : Handle(detail::get<ks_binary*>(ks_binary_open, loader.get(), path.c_str())) {}

  /// Opens a copy of `data`. Throws if it cannot be read as a whole.
  explicit Binary(std::span<const std::byte> data, const Loader& loader = {})
      : Handle(detail::get<ks_binary*>(ks_binary_open_memory, loader.get(), data.data(), data.size(),
                                       nullptr)) {}
  /// Opens a copy of `data`, with the text of its sidecar. `name` stands for the file in messages.
  Binary(std::span<const std::byte> data, std::string_view sidecar, const Loader& loader = {},
         const std::string& name = "")
      : Handle(detail::get<ks_binary*>(ks_binary_open_memory_with_sidecar, loader.get(), data.data(),
                                       data.size(), detail::or_null(name), sidecar.data(), sidecar.size())) {}

  /// Validates every image, kernel and sidecar, and throws with all the errors if any is bad.
  void check() const { detail::check(ks_binary_check(get())); }

  /// Returns the images that pass the loader's filters. Their text is valid for as long as this binary is.
  std::vector<ks_image_info> images() const {
    std::vector<ks_image_info> all(detail::get<size_t>(ks_binary_image_count, get()));
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = detail::get<ks_image_info>(ks_binary_image_info, get(), i);
    return all;
  }

  /// Returns the decompressed content of the image with that ks_image_info::index. It is valid for as long as
  /// this binary is.
  std::span<const std::byte> image_data(uint32_t index) const {
    const void* data = nullptr;
    const auto size = detail::get<size_t>(ks_binary_image_data, get(), index, &data);
    return {static_cast<const std::byte*>(data), size};
  }

  /// Returns every build of every kernel. See ks_binary_kernel_count().
  std::vector<Signature> kernels() const {
    std::vector<Signature> all(detail::get<size_t>(ks_binary_kernel_count, get()));
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = Signature(detail::get<ks_signature*>(ks_binary_kernel_at, get(), i));
    return all;
  }

  /// Returns the build of a kernel that `gpu`, such as "sm_86", would run. With no `gpu`, it prefers the PTX.
  /// Throws unless exactly one kernel has that name. See ks_binary_find().
  Signature find(const std::string& name, const std::string& gpu = "") const {
    return Signature(detail::get<ks_signature*>(ks_binary_find, get(), name.c_str(), detail::or_null(gpu)));
  }

  /// Returns the text of the PTX module that has the kernel. Throws if there is none.
  std::string ptx(const std::string& name) const {
    return detail::get<const char*>(ks_binary_ptx, get(), name.c_str());
  }

  /// Returns which GPUs can run the kernels, as the JSON of `kernspect compat`. `gpus` is a list such as
  /// "H100,sm_86", `driver` is a CUDA version such as "12.4", and `name` picks some kernels. Each may be
  /// empty, which leaves it open.
  std::string compat(const std::string& gpus = "", const std::string& driver = "",
                     const std::string& name = "") const {
    return detail::text_of(detail::get<ks_report*>(ks_binary_compat, get(), detail::or_null(name),
                                                   detail::or_null(gpus), detail::or_null(driver)));
  }

  /// Returns what takes the room in the file, as the JSON of `kernspect size`.
  std::string size() const { return detail::text_of(detail::get<ks_report*>(ks_binary_size, get())); }

  /// Returns the variables of every image, as the JSON of ks_binary_variables().
  std::string variables() const {
    return detail::text_of(detail::get<ks_report*>(ks_binary_variables, get()));
  }

  /// Loads a kernel onto `device`. The kernel may outlive this binary. Throws unless exactly one kernel has
  /// that name and the device can run it. See ks_kernel_load().
  Kernel load(const Device& device, const std::string& name) const {
    return Kernel(detail::get<ks_kernel*>(ks_kernel_load, device.get(), get(), name.c_str()));
  }
};

/// Returns how the kernels of two releases differ, as the JSON of `kernspect diff`. Each path is of a binary,
/// a folder or a saved inspection. Throws if one cannot be read.
inline std::string diff(const std::string& old_path, const std::string& new_path, const Loader& loader = {}) {
  return detail::text_of(detail::get<ks_report*>(ks_diff, loader.get(), old_path.c_str(), new_path.c_str()));
}

/// When a Watcher reloads, and whom it tells.
struct WatchOptions {
  /// How long a changed file must hold still. 0 means the default, which is 50.
  uint32_t settle_ms = 0;
  /// How long a file must stay broken to be reported. 0 means the default, which is 500.
  uint32_t grace_ms = 0;

  /// If set, a thread of the watcher's polls, and calls this for each reload. It must not throw.
  std::function<void(const ks_reload&)> callback = {};
};

/// Reloads kernels when their files change. After a bad edit, the last good version stays. Its kernels may
/// outlive it, and then no longer change.
class Watcher {
 public:
  /// Is told of one reload. The ks_reload and its text are valid only during the call.
  using Callback = std::function<void(const ks_reload&)>;

  /// Watches a file or a folder. Throws if `path` does not exist. See ks_watcher_create().
  Watcher(const Device& device, const std::string& path, WatchOptions options = {}, const Loader& loader = {})
      : callback_(std::make_unique<Callback>(std::move(options.callback))) {
    const ks_watch_options plain{sizeof plain, options.settle_ms, options.grace_ms,
                                 *callback_ ? forward : nullptr, callback_.get()};
    handle_ =
        Handle(detail::get<ks_watcher*>(ks_watcher_create, loader.get(), device.get(), path.c_str(), &plain));
  }

  /// A watcher can be moved but not assigned, which would destroy the old callback while its thread still
  /// ran.
  Watcher(Watcher&&) noexcept = default;
  Watcher& operator=(Watcher&&) = delete;
  ~Watcher() = default;

  /// Loads a kernel of the watched file, which always launches its newest good version.
  Kernel kernel(const std::string& name) const { return kernel("", name); }

  /// Loads a kernel of one file in the watched folder, which always launches its newest good version.
  Kernel kernel(const std::string& file, const std::string& name) const {
    return Kernel(
        detail::get<ks_kernel*>(ks_watcher_kernel, handle_.get(), detail::or_null(file), name.c_str()));
  }

  /// Reloads each file that has changed and settled, and calls `callback` for it. A reload that fails is
  /// reported only to `callback`, which must not throw.
  void poll(Callback callback = {}) const {
    detail::check(ks_watcher_poll(handle_.get(), callback ? forward : nullptr, &callback));
  }

 private:
  using Handle = detail::Handle<ks_watcher, ks_watcher_release>;

  static void forward(const ks_reload* reload, void* callback) noexcept {
    (*static_cast<Callback*>(callback))(*reload);
  }

  std::unique_ptr<Callback> callback_;
  Handle handle_;  // last, so that its thread stops first
};

}  // namespace kernspect::inline v1
