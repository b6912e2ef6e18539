/// @file
/// Support for the headers that `kernspect bind --lang cpp` writes.
#pragma once

#include <kernspect/binding.h>

#include <kernspect/kernspect.hpp>

namespace kernspect::inline v1 {

template <>
inline constexpr ks_type kTypeOf<ks_f16> = KS_F16;
template <>
inline constexpr ks_type kTypeOf<ks_bf16> = KS_BF16;
template <>
inline constexpr ks_type kTypeOf<ks_e4m3> = KS_E4M3;
template <>
inline constexpr ks_type kTypeOf<ks_e5m2> = KS_E5M2;

/// Returns a buffer's address, for a pointer within a struct. Only kernels may follow that pointer. It does
/// not keep the buffer alive, so keep the buffer until they have finished.
template <class T>
T* pointer_to(const Buffer<T>& buffer) {
  return static_cast<T*>(ks_buffer_pointer(buffer.get()));
}

/// A temporary buffer would be freed before any kernel could use the pointer.
template <class T>
T* pointer_to(const Buffer<T>&& temporary) = delete;

/// A `__device__` or `__constant__` variable that is one T. It follows each reload.
template <class T>
class Variable {
 public:
  /// Wraps the result of Kernel::variable().
  Variable(Buffer<T> buffer) : buffer_(std::move(buffer)) {}

  /// Returns a copy of the value. Throws Error if a reload has removed the variable or changed its type.
  T read() const {
    T value;
    detail::check(ks_buffer_read(buffer_.get(), 0, &value, sizeof value));
    return value;
  }

  /// Sets the value. Throws Error if a reload has removed the variable or changed its type.
  void write(const T& value) const { buffer_.write({&value, 1}); }

 private:
  Buffer<T> buffer_;
};

/// A parameter of a binding that takes whatever Kernel::launch() does. It refers to its value, which must
/// outlive it.
class AnyArgument {
 public:
  template <class T>
    requires(!std::is_base_of_v<AnyArgument, T>)
  AnyArgument(const T& value) : arg_(detail::to_arg(value)) {}

  /// Returns the argument as the C API takes it.
  const ks_arg& get() const { return arg_; }

 private:
  ks_arg arg_;
};

namespace detail {

// Untyped bytes fit any pointer, and so does a type of the caller's whose kTypeOf is the right one.
template <class Given, class Wanted>
concept FitsElement =
    std::is_void_v<Wanted> || std::is_same_v<Given, Wanted> || std::is_same_v<Given, std::byte> ||
    (kTypeOf<Given> != KS_TYPE_UNKNOWN &&
     kTypeOf<Given> == kTypeOf<std::conditional_t<std::is_void_v<Wanted>, std::byte, Wanted>>);

}  // namespace detail

/// A parameter of a binding that points to elements of T. It takes a Buffer or a std::span of those, either
/// of them as a Shaped, or nullptr. Memory of std::byte is accepted for any T, and any other type does not
/// compile.
template <class T>
class Pointer : public AnyArgument {
 public:
  Pointer(std::nullptr_t null) : AnyArgument(null) {}

  template <detail::FitsElement<std::remove_const_t<T>> Element>
  Pointer(const Buffer<Element>& buffer) : AnyArgument(buffer) {}

  template <class Element, size_t kExtent>
    requires detail::FitsElement<std::remove_const_t<Element>, std::remove_const_t<T>>
  Pointer(const std::span<Element, kExtent>& memory) : AnyArgument(memory) {}

  template <class Memory>
    requires std::is_convertible_v<const Memory&, Pointer>
  Pointer(const Shaped<Memory>& shaped) : AnyArgument(shaped) {}
};

/// The base of each class that `kernspect bind` writes. It holds a kernel that has been compared with the
/// signature that the class was written for.
class Binding {
 public:
  /// Returns the kernel itself. Each use of it throws Error for as long as a reload has left the binding
  /// stale.
  const Kernel& kernel() const { return bound_; }

 protected:
  /// Throws Error, with each field that differs, unless `loaded` fits. See ks_kernel_bind().
  Binding(const Kernel& loaded, const char* signature, const char* variables = nullptr)
      : bound_(detail::get<ks_kernel*>(ks_kernel_bind, loaded.get(), signature, variables)) {}

  /// Launches the kernel, as Kernel::launch() does.
  template <class... Args>
  void submit(const Launch& shape, const Args&... values) const {
    const std::array<ks_arg, sizeof...(Args)> args = {AnyArgument(values).get()...};
    const ks_launch options = shape.to_c();
    detail::check(ks_kernel_launch(bound_.get(), &options, args.data(), args.size()));
  }

 private:
  Kernel bound_;
};

}  // namespace kernspect::inline v1
