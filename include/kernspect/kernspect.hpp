// C++20 over kernspect.h: handles release themselves, failures throw, and arguments bring their types.
// The C header says what each call does, and its rules for threads hold here too.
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

struct Diagnostic {
  bool is_warning = false;
  ks_status status = KS_OK;
  std::string message;
  std::string file;  // empty if it concerns none
  uint32_t line = 0;
  uint32_t column = 0;
  int64_t offset = KS_UNKNOWN;
};

// The errors and warnings of this thread's last call that failed or that can warn, such as a load or a
// launch.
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

class Error : public std::runtime_error {
 public:
  explicit Error(ks_status status)
      : std::runtime_error(ks_last_error()), status_(status), diagnostics_(last_diagnostics()) {
    if (const char* json = ks_last_json()) json_ = json;
  }

  ks_status status() const { return status_; }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

  // As from ks_last_json, with the findings of a kernel that has faulted.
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

// Specialise it for a type of your own, such as a half.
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

struct Dim3 {
  uint32_t x = 0;  // 0 leaves it to the kernel or its sidecar
  uint32_t y = 0;
  uint32_t z = 0;

  Dim3() = default;

  // A count that does not fit becomes one that the launch refuses.
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  Dim3(X along_x, Y along_y = 0, Z along_z = 0)
      : x(narrow(along_x)), y(narrow(along_y)), z(narrow(along_z)) {}

 private:
  static uint32_t narrow(std::integral auto count) {
    return std::in_range<uint32_t>(count) ? static_cast<uint32_t>(count) : UINT32_MAX;
  }
};

// Each is as the option of the command line that has its name.
struct Checks {
  std::string check = "all";  // or a list such as "race,init", or empty for none
  std::optional<uint64_t> seed = {};
  bool profile = false;
  std::string suppress = {};
};

// What the checks of a device have found.
struct Findings {
  size_t count = 0;
  std::string text;  // as the command line prints it
  std::string json;  // the document `execution`
};

class Device : public detail::Handle<ks_device, ks_device_release> {
 public:
  explicit Device(const std::string& name = "auto")
      : Handle(detail::get<ks_device*>(ks_device_open, name.c_str())) {}

  // The CPU device, with checks on every launch. A launch that has findings still succeeds; see `findings`.
  explicit Device(const Checks& checks, const std::string& name = "cpu")
      : Handle(open_checked(checks, name)) {}

  std::string_view name() const { return ks_device_name(get()); }
  ks_device_info limits() const { return detail::get<ks_device_info>(ks_device_limits, get()); }

  // All since the last call. With `is_final`, the blocks that kernels have left on the heap are leaks.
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

class Event : public detail::Handle<ks_event, ks_event_release> {
 public:
  explicit Event(const Device& device) : Handle(detail::get<ks_event*>(ks_event_create, device.get())) {}

  bool is_done() const { return detail::get<int>(ks_event_is_done, get()) != 0; }
  void synchronize() const { detail::check(ks_event_synchronize(get())); }
  double milliseconds_since(const Event& start) const {
    return detail::get<double>(ks_event_elapsed, start.get(), get());
  }
};

class Stream : public detail::Handle<ks_stream, ks_stream_release> {
 public:
  explicit Stream(const Device& device) : Handle(detail::get<ks_stream*>(ks_stream_create, device.get())) {}
  Stream(const Device& device, void* cuda_stream)
      : Handle(detail::get<ks_stream*>(ks_stream_borrow, device.get(), cuda_stream)) {}

  void synchronize() const { detail::check(ks_stream_synchronize(get())); }
  void record(const Event& event) const { detail::check(ks_event_record(event.get(), get())); }
  void wait(const Event& event) const { detail::check(ks_stream_wait(get(), event.get())); }
};

template <class T>
class Buffer : public detail::Handle<ks_buffer, ks_buffer_release> {
 public:
  using Handle::Handle;
  Buffer(const Device& device, size_t count)
      : Handle(detail::get<ks_buffer*>(ks_buffer_create, device.get(), bytes_in(count))) {}
  Buffer(const Device& device, std::span<const T> values) : Buffer(device, values.size()) { write(values); }

  size_t size() const { return ks_buffer_size(get()) / sizeof(T); }
  uint64_t address() const { return ks_buffer_address(get()); }
  void write(std::span<const T> values) const {
    detail::check(ks_buffer_write(get(), 0, values.data(), values.size_bytes()));
  }

  std::vector<T> read() const {
    // For a variable that no longer fits, the size is 0 and the read says why.
    std::vector<T> values(size());
    detail::check(ks_buffer_read(get(), 0, values.data(), values.size() * sizeof(T)));
    return values;
  }

  Buffer view(size_t first, size_t count) const {
    return Buffer(detail::get<ks_buffer*>(ks_buffer_view, get(), bytes_in(first), bytes_in(count)));
  }

  // With no stream it waits.
  void copy_from(const Buffer& source, const Stream* stream = nullptr) const {
    detail::check(ks_buffer_copy(get(), source.get(), stream != nullptr ? stream->get() : nullptr));
  }

 private:
  static size_t bytes_in(size_t count) { return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T); }
};

// A Buffer or a std::span with a shape, for a sidecar's rules: `Shaped{matrix, {rows, columns}}`. With
// strides, which count elements, it is a view such as some columns of a wider matrix. It refers to its
// memory.
template <class Memory>
struct Shaped {
  const Memory& memory;
  std::vector<uint64_t> shape;
  std::vector<uint64_t> strides = {};
};

template <class Memory>
Shaped(const Memory&, std::vector<uint64_t>, std::vector<uint64_t> = {}) -> Shaped<Memory>;

// An array that a kernel takes as a CUtensorMap: `TensorMap(Shaped{a, {m, k}}, {64, 64}, 128)`. The arguments
// are those of ks_tensor_map. It refers to the array's memory.
class TensorMap {
 public:
  template <class Memory>
  TensorMap(const Shaped<Memory>& tensor, const std::array<uint32_t, 5>& box, uint32_t swizzle = 0,
            bool fills_with_nan = false, const char* element = nullptr);
  TensorMap(const TensorMap&) = delete;
  TensorMap& operator=(const TensorMap&) = delete;

  const ks_tensor_map* get() const { return &map_; }

 private:
  std::vector<uint64_t> shape_;
  std::vector<uint64_t> strides_;
  ks_arg tensor_;
  ks_tensor_map map_;
};

// An argument for the parameter of that name: `Named{"n", 1024}`. It refers to its value.
template <class T>
struct Named {
  const char* name;
  const T& value;
};

template <class T>
Named(const char*, const T&) -> Named<T>;

// The name of an enumerator, where the kernel's types are known: `Enumerator{"SemiImplicit"}`.
struct Enumerator {
  const char* name;
};

// Values in the host's memory, for an array or a vector to copy: `HostArray{std::span(weights)}`.
template <class T>
struct HostArray {
  std::span<T> values;
};

template <class T, size_t kExtent>
HostArray(std::span<T, kExtent>) -> HostArray<T>;

// A struct or an array by its members, which ks_arg describes:
//
//   Struct{Named{"data", buffer}, Named{"n", 1024}, Named{"wind", Struct{2, 0, 1, 0}}}
//   Struct{buffer, 1024}
//   Struct().at(0, buffer).at(8, 1024)
//
// A number is converted to its field's type, except that one by offset keeps its own. The struct keeps copies
// of its members, but only refers to buffers and other memory. `Struct{Struct{...}}` is a copy, so use `add`
// for a struct whose only member is another.
class Struct {
 public:
  Struct() = default;

  template <class... Members>
    requires(sizeof...(Members) > 1 || !(std::is_same_v<Members, Struct> && ...))
  explicit Struct(const Members&... members) {
    (add(members), ...);
  }

  template <class T>
  Struct& add(const T& value) {
    return set("", value);
  }

  template <class T>
  Struct& add(const Named<T>& named) {
    return set(named.name, named.value);
  }

  template <class T>
  Struct& at(size_t offset, const T& value) {
    return set("+" + std::to_string(offset), value);
  }

  // `path` is a field, or a path such as "bounds.low.x".
  template <class T>
  Struct& set(const std::string& path, const T& value);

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

// Stops a kernel on the CPU device, and takes its printf. Either may be left out.
struct Listener {
  std::stop_token stop = {};
  std::function<void(std::string_view)> print = {};  // is called from any thread, and must not throw
};

struct Launch {
  Dim3 grid = {};
  Dim3 block = {};
  uint32_t shared = 0;
  const Stream* stream = nullptr;
  Dim3 cluster = {};
  uint32_t threads = 0;
  double timeout_seconds = 0;
  ks_engine engine = KS_ENGINE_AUTO;

  // As in ks_launch.
  int (*should_stop)(void* user) = nullptr;
  void (*print)(const char* text, size_t size, void* user) = nullptr;
  void* user = nullptr;
  bool is_cooperative = false;

  // Takes the place of `should_stop`, `print` and `user`. It must last until the kernel has ended.
  const Listener* listener = nullptr;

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

struct Parameter {
  std::string name;  // empty if it is unknown
  int64_t offset = KS_UNKNOWN;
  uint32_t size = 0;
  int is_pointer = KS_UNKNOWN;
  ks_type type = KS_TYPE_UNKNOWN;
  ks_type element_type = KS_TYPE_UNKNOWN;
  ks_direction direction = KS_DIRECTION_UNKNOWN;
  uint32_t alignment = 0;
  bool is_hidden = false;
};

class Signature : public detail::SharedHandle<ks_signature, ks_signature_release> {
 public:
  using SharedHandle::SharedHandle;

  std::string name() const { return info().name; }
  std::string kind() const { return info().kind; }
  std::string target() const { return info().target; }

  // "saxpy(u32 n, f32 a, f32* x, f32* y)".
  std::string text() const { return info().signature; }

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

  // The text within each result lasts as long as that result, or this signature.
  detail::Kept<ks_kernel_info> info() const {
    return keep(detail::get<ks_kernel_info>(ks_signature_info, get()));
  }
  detail::Kept<ks_parameter_info> parameter(size_t index) const {
    return keep(detail::get<ks_parameter_info>(ks_signature_parameter, get(), index));
  }

  std::string json() const { return detail::get<const char*>(ks_signature_json, get()); }

  // Returns the part of `block` that the arguments fill.
  template <class... Args>
  std::span<std::byte> pack(std::span<std::byte> block, const Args&... values) const {
    const std::array<ks_arg, sizeof...(Args)> args = {detail::to_arg(values)...};
    return block.first(detail::get<size_t>(ks_signature_pack, get(), nullptr, args.data(), args.size(),
                                           block.data(), block.size()));
  }
};

class Kernel : public detail::Handle<ks_kernel, ks_kernel_release> {
 public:
  using Handle::Handle;

  Signature signature() const { return Signature(detail::get<ks_signature*>(ks_kernel_signature, get())); }

  // Throws unless the variable is a T, or an array of them. Any variable is an array of std::byte.
  template <class T>
  Buffer<T> variable(const std::string& name) const {
    return Buffer<T>(
        detail::get<ks_buffer*>(ks_kernel_typed_variable, get(), name.c_str(), kTypeOf<T>, sizeof(T)));
  }

  // Takes what a parameter of the variable's type would, such as a Struct. A path may follow the name.
  template <class T>
  void set_variable(const std::string& name, const T& value) const {
    const Struct holder = Struct().add(value);
    detail::check(ks_kernel_set_variable(get(), name.c_str(), holder.members().data()));
  }

  // The JSON document of ks_kernel_variables. An empty name means all.
  std::string variables(const std::string& name = "") const {
    return detail::text_of(detail::get<ks_report*>(ks_kernel_variables, get(), detail::or_null(name)));
  }

  template <class... Args>
  void launch(const Launch& shape, const Args&... values) const {
    const std::array<ks_arg, sizeof...(Args)> args = {detail::to_arg(values)...};
    const ks_launch options = shape.to_c();
    detail::check(ks_kernel_launch(get(), &options, args.data(), args.size()));
  }
};

// A default-constructed one is the shared loader.
class Loader : public detail::Handle<ks_loader, ks_loader_release> {
 public:
  Loader() = default;
  explicit Loader(ks_config config) : Handle(create(config)) {}

  ks_stats stats() const { return detail::get<ks_stats>(ks_loader_stats, get()); }
  uint64_t file_count(const std::string& format) const {
    return detail::get<uint64_t>(ks_loader_file_count, get(), format.c_str());
  }
  void invalidate(const std::string& path = "") const {
    detail::check(ks_loader_invalidate(get(), detail::or_null(path)));
  }

 private:
  static ks_loader* create(ks_config& config) {
    config.struct_size = sizeof config;
    return detail::get<ks_loader*>(ks_loader_create, &config);
  }
};

class Binary : public detail::Handle<ks_binary, ks_binary_release> {
 public:
  explicit Binary(const std::string& path, const Loader& loader = {})
      : Handle(detail::get<ks_binary*>(ks_binary_open, loader.get(), path.c_str())) {}
  explicit Binary(std::span<const std::byte> data, const Loader& loader = {})
      : Handle(detail::get<ks_binary*>(ks_binary_open_memory, loader.get(), data.data(), data.size(),
                                       nullptr)) {}
  // `name` is for messages.
  Binary(std::span<const std::byte> data, std::string_view sidecar, const Loader& loader = {},
         const std::string& name = "")
      : Handle(detail::get<ks_binary*>(ks_binary_open_memory_with_sidecar, loader.get(), data.data(),
                                       data.size(), detail::or_null(name), sidecar.data(), sidecar.size())) {}

  void check() const { detail::check(ks_binary_check(get())); }

  // The text within these lasts as long as this binary.
  std::vector<ks_image_info> images() const {
    std::vector<ks_image_info> all(detail::get<size_t>(ks_binary_image_count, get()));
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = detail::get<ks_image_info>(ks_binary_image_info, get(), i);
    return all;
  }

  std::span<const std::byte> image_data(uint32_t index) const {
    const void* data = nullptr;
    const auto size = detail::get<size_t>(ks_binary_image_data, get(), index, &data);
    return {static_cast<const std::byte*>(data), size};
  }

  std::vector<Signature> kernels() const {
    std::vector<Signature> all(detail::get<size_t>(ks_binary_kernel_count, get()));
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = Signature(detail::get<ks_signature*>(ks_binary_kernel_at, get(), i));
    return all;
  }

  Signature find(const std::string& name, const std::string& gpu = "") const {
    return Signature(detail::get<ks_signature*>(ks_binary_find, get(), name.c_str(), detail::or_null(gpu)));
  }

  std::string ptx(const std::string& name) const {
    return detail::get<const char*>(ks_binary_ptx, get(), name.c_str());
  }

  // The JSON documents of the commands with these names. An empty text means any.
  std::string compat(const std::string& gpus = "", const std::string& driver = "",
                     const std::string& name = "") const {
    return detail::text_of(detail::get<ks_report*>(ks_binary_compat, get(), detail::or_null(name),
                                                   detail::or_null(gpus), detail::or_null(driver)));
  }
  std::string size() const { return detail::text_of(detail::get<ks_report*>(ks_binary_size, get())); }

  // The JSON document of ks_binary_variables.
  std::string variables() const {
    return detail::text_of(detail::get<ks_report*>(ks_binary_variables, get()));
  }

  Kernel load(const Device& device, const std::string& name) const {
    return Kernel(detail::get<ks_kernel*>(ks_kernel_load, device.get(), get(), name.c_str()));
  }
};

// The JSON document of `kernspect diff`.
inline std::string diff(const std::string& old_path, const std::string& new_path, const Loader& loader = {}) {
  return detail::text_of(detail::get<ks_report*>(ks_diff, loader.get(), old_path.c_str(), new_path.c_str()));
}

struct WatchOptions {
  uint32_t settle_ms = 0;
  uint32_t grace_ms = 0;
  std::function<void(const ks_reload&)> callback =
      {};  // if set, a thread polls and calls it; it must not throw
};

class Watcher {
 public:
  using Callback = std::function<void(const ks_reload&)>;

  Watcher(const Device& device, const std::string& path, WatchOptions options = {}, const Loader& loader = {})
      : callback_(std::make_unique<Callback>(std::move(options.callback))) {
    const ks_watch_options plain{sizeof plain, options.settle_ms, options.grace_ms,
                                 *callback_ ? forward : nullptr, callback_.get()};
    handle_ =
        Handle(detail::get<ks_watcher*>(ks_watcher_create, loader.get(), device.get(), path.c_str(), &plain));
  }

  // Assigning would end the old callback while its thread still ran.
  Watcher(Watcher&&) noexcept = default;
  Watcher& operator=(Watcher&&) = delete;
  ~Watcher() = default;

  Kernel kernel(const std::string& name) const { return kernel("", name); }
  Kernel kernel(const std::string& file, const std::string& name) const {
    return Kernel(
        detail::get<ks_kernel*>(ks_watcher_kernel, handle_.get(), detail::or_null(file), name.c_str()));
  }

  // `callback` must not throw.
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
