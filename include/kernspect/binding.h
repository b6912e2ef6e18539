/**
 * @file
 * Support for the headers that `kernspect bind --lang c` writes. The rules of kernspect.h hold here too.
 */
#ifndef KERNSPECT_BINDING_H
#define KERNSPECT_BINDING_H

#include <kernspect/kernspect.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Compares a kernel with the signature that a binding carries, and gives a new handle to that kernel, which
 * the caller releases. `signature` and `variables` are texts that `kernspect bind` writes, and `variables`
 * may be null.
 *
 * If a parameter or a variable differs, this fails with KS_PARAMETER_MISMATCH, and the message names each
 * field that has changed. The new handle, and each variable that is taken from it, fail in the same way for
 * as long as a reload has left the binding stale.
 *
 * Fields that the kernel's build does not describe cannot be compared, and ks_last_warnings() then names
 * them. A reload that loses such descriptions counts as a change.
 */
KS_API ks_status ks_kernel_bind(ks_kernel* kernel, const char* signature, const char* variables,
                                ks_kernel** out_bound);

/**
 * Returns a buffer's address, for a pointer within a struct. Only kernels may follow that pointer. It does
 * not keep the buffer alive, so keep the buffer until they have finished.
 */
static inline void* ks_buffer_pointer(const ks_buffer* buffer) {
  return (void*)(uintptr_t)ks_buffer_address(buffer);
}

/** An unsigned integer of 128 bits. */
__extension__ typedef unsigned __int128 ks_u128;

/** A signed integer of 128 bits. */
__extension__ typedef __int128 ks_s128;

/** A half-precision float, as its bits. */
typedef struct ks_f16 {
  uint16_t bits;
} ks_f16;

/** A bfloat16, as its bits. */
typedef struct ks_bf16 {
  uint16_t bits;
} ks_bf16;

/** An 8-bit float with 4 bits of exponent, as its bits. */
typedef struct ks_e4m3 {
  uint8_t bits;
} ks_e4m3;

/** An 8-bit float with 5 bits of exponent, as its bits. */
typedef struct ks_e5m2 {
  uint8_t bits;
} ks_e5m2;

/**
 * Returns an argument for a scalar of `type`, or with KS_TYPE_UNKNOWN for the `size` bytes of a struct. It
 * points to `value`, which must last until the call that takes the argument has returned.
 */
static inline ks_arg ks_value_arg(ks_type type, const void* value, size_t size) {
  const ks_arg arg = {
      NULL, type == KS_TYPE_UNKNOWN ? KS_ARG_BYTES : KS_ARG_SCALAR, type, value, size, NULL, NULL, 0, 0, NULL,
      0};
  return arg;
}

/** Returns an argument for a buffer with elements of `type`, or for a null pointer if `buffer` is null. */
static inline ks_arg ks_buffer_arg(ks_type type, ks_buffer* buffer) {
  const ks_arg arg = {
      NULL, buffer != NULL ? KS_ARG_BUFFER : KS_ARG_NULL, type, NULL, 0, buffer, NULL, 0, 0, NULL, 0};
  return arg;
}

/**
 * Copies the variable `name`, which is one value of `size` bytes, to `out_value`. This fails as
 * ks_kernel_typed_variable() does.
 */
static inline ks_status ks_variable_read(ks_kernel* kernel, const char* name, void* out_value, size_t size) {
  ks_buffer* variable = NULL;
  ks_status status = ks_kernel_typed_variable(kernel, name, KS_TYPE_UNKNOWN, size, &variable);
  if (status == KS_OK) status = ks_buffer_read(variable, 0, out_value, size);
  ks_buffer_release(variable);
  return status;
}

/**
 * Copies `value` to the variable `name`, which is one value of `size` bytes. This fails as
 * ks_kernel_typed_variable() does.
 */
static inline ks_status ks_variable_write(ks_kernel* kernel, const char* name, const void* value,
                                          size_t size) {
  ks_buffer* variable = NULL;
  ks_status status = ks_kernel_typed_variable(kernel, name, KS_TYPE_UNKNOWN, size, &variable);
  if (status == KS_OK) status = ks_buffer_write(variable, 0, value, size);
  ks_buffer_release(variable);
  return status;
}

#ifdef __cplusplus
}
#define KS_STATIC_ASSERT(condition) static_assert(condition, #condition)
#else
#define KS_STATIC_ASSERT(condition) _Static_assert(condition, #condition)
#endif

/* These go around a binding, which may need anonymous members, packed structs and long strings. */
/* clang-format off */
#ifdef __clang__
#define KS_ALLOW_PACKING
#else
#define KS_ALLOW_PACKING \
  _Pragma("GCC diagnostic ignored \"-Wpacked-not-aligned\"") \
  _Pragma("GCC diagnostic ignored \"-Wpacked-bitfield-compat\"")
#endif
#define KS_BEGIN_BINDINGS \
  _Pragma("GCC diagnostic push") \
  _Pragma("GCC diagnostic ignored \"-Wpedantic\"") \
  _Pragma("GCC diagnostic ignored \"-Woverlength-strings\"") \
  KS_ALLOW_PACKING
#define KS_END_BINDINGS _Pragma("GCC diagnostic pop")
/* clang-format on */

#endif
