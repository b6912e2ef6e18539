/* kernspect: tells each GPU kernel's exact signature, and launches it with every argument checked.
 *
 * Errors.    A function that can fail returns a ks_status, and then leaves its `out_` handles null.
 *            ks_last_error() has the message, and ks_last_diagnostic() has it as data.
 * Ownership. The caller releases each handle that it is given, in any order: a handle keeps alive
 *            what it needs. Releasing null does nothing. Text and bytes belong to the handle that
 *            gave them.
 * Structs.   Zero one, and set its `struct_size`; zero is always the default. Later versions only
 *            append fields, and never read or write beyond `struct_size`.
 * Threads.   Every function may be called from any thread, on the same handles at the same time,
 *            except that nothing may overlap a handle's own release.
 */
#ifndef KERNSPECT_H
#define KERNSPECT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KS_API __attribute__((visibility("default")))

/* For a number that is not known. */
#define KS_UNKNOWN (-1)
#define KS_UNKNOWN_SIZE SIZE_MAX

typedef enum ks_status {
  KS_OK,
  KS_FILE_NOT_FOUND,
  KS_FILE_UNREADABLE,
  KS_INVALID_FORMAT,
  KS_UNSUPPORTED_ARCHITECTURE,
  KS_UNSUPPORTED_PTX_VERSION,
  KS_PTX_SYNTAX,
  KS_JSON_SYNTAX,
  KS_KERNEL_NOT_FOUND,
  KS_PARAMETER_MISMATCH,
  KS_EXTRACTION_FAILED,
  KS_VALIDATION_FAILED,
  KS_OPTIMIZATION_FAILED,
  KS_LIMIT_EXCEEDED,
  KS_AMBIGUOUS_KERNEL,
  KS_INVALID_ARGUMENT,
  KS_WRITE_FAILED,
  KS_DEVICE_UNAVAILABLE,
  KS_UNSUPPORTED_INSTRUCTION,
  KS_KERNEL_FAULT,
  KS_TIMEOUT,
  KS_INTERRUPTED,
  KS_INTERNAL_ERROR = 1000
} ks_status;

typedef enum ks_type {
  KS_TYPE_UNKNOWN,
  KS_BOOL,
  KS_U8,
  KS_U16,
  KS_U32,
  KS_U64,
  KS_U128,
  KS_S8,
  KS_S16,
  KS_S32,
  KS_S64,
  KS_S128,
  KS_F16,
  KS_BF16,
  KS_F32,
  KS_F64,
  KS_E4M3,
  KS_E5M2,

  /* These are only for the elements of a buffer. Unlike KS_TYPE_UNKNOWN, which means untyped bytes, they
   * are refused where the kernel is known to take something else. */
  KS_COMPLEX_F32 = 100,
  KS_COMPLEX_F64,
  KS_RECORD,
  KS_OTHER_NUMBER,  /* of a format that has no name here */
  KS_UNNAMED_FLOAT8 /* 8-bit floats whose format the array does not record */
} ks_type;

typedef enum ks_direction { KS_DIRECTION_UNKNOWN, KS_IN, KS_OUT, KS_INOUT, KS_UNUSED } ks_direction;

typedef enum ks_arg_kind {
  KS_ARG_SCALAR,  /* `data` points to a value of `type`, which must be the parameter's own but for sign */
  KS_ARG_NUMBER,  /* the same, but it is converted to the parameter's type if it is in range */
  KS_ARG_BYTES,   /* `data` points to the `size` bytes of a by-value parameter */
  KS_ARG_BUFFER,  /* `buffer`, whose elements are of `type` */
  KS_ARG_POINTER, /* `data` is `size` bytes of the caller's, which the device can reach, with elements of
                     `type`. Null `data` is a null pointer, or with a `shape` and no `size` an empty array */
  KS_ARG_NULL,
  KS_ARG_TENSOR_MAP, /* `data` points to a ks_tensor_map */
  KS_ARG_STRUCT, /* `data` points to `size` ks_args, which are the members of a struct or an array; see ks_arg
                  */
  KS_ARG_HOST_ARRAY, /* as KS_ARG_POINTER, in the host's memory. An array or a vector takes a copy of it, and
                        a pointer borrows it, which only the CPU device allows */
  KS_ARG_ENUMERATOR  /* `data` is the text of an enumerator's name */
} ks_arg_kind;

typedef enum ks_reload_kind { KS_RELOADED_CODE, KS_RELOADED_METADATA, KS_RELOAD_FAILED } ks_reload_kind;

typedef struct ks_loader ks_loader;       /* a configuration, its statistics and a module cache */
typedef struct ks_binary ks_binary;       /* an opened file */
typedef struct ks_signature ks_signature; /* all that is known of one kernel in one image */
typedef struct ks_device ks_device;
typedef struct ks_buffer ks_buffer;
typedef struct ks_stream ks_stream;
typedef struct ks_event ks_event;   /* a point in a stream */
typedef struct ks_kernel ks_kernel; /* a kernel that is ready to launch on one device */
typedef struct ks_watcher ks_watcher;
typedef struct ks_report ks_report; /* the answer to a question about a release, or what checks have found */

KS_API const char* ks_version(void);

/* "parameter_mismatch". */
KS_API const char* ks_status_name(ks_status status);

/* "f32". */
KS_API const char* ks_type_name(ks_type type);

/* ---- Errors, warnings and findings. Each thread has its own. ---- */

/* Returns the message of the calling thread's last failure. The text is valid until its next failure. */
KS_API const char* ks_last_error(void);

/* Returns the warnings from the calling thread's last call that can warn, separated by newlines, or "" if
 * there were none. A warning is a likely mistake that did not stop the call, such as a buffer that is shorter
 * than a guessed count, or a misspelt key in a sidecar. The calls that can warn are those that check
 * arguments, and those that check a binary or find, list or load its kernels. The text is valid until the
 * next such call. */
KS_API const char* ks_last_warnings(void);

typedef struct ks_diagnostic {
  size_t struct_size;
  int is_warning;
  ks_status status;    /* what kind of problem it is, for a warning too */
  const char* message; /* without the place */
  const char* file;    /* null if it concerns none */
  uint32_t line;       /* counted from 1, as is the column; 0 if there is none */
  uint32_t column;
  int64_t offset; /* of a byte in a binary, or KS_UNKNOWN */
} ks_diagnostic;

/* These give the errors and warnings of the calling thread's last call that failed or that can warn. Within a
 * reload's callback they give those of the reload. The text is valid until the next such call. For a
 * `position` beyond the count, ks_last_diagnostic returns KS_INVALID_ARGUMENT and leaves the list as it is.
 */
KS_API size_t ks_last_diagnostic_count(void);
KS_API ks_status ks_last_diagnostic(size_t position, ks_diagnostic* out_diagnostic);

/* Returns the same as a JSON document with `errors`, `warnings` and `findings`, or null if memory has run
 * out. A finding is a kernel's fault, with its kind, block, thread and source line. The text is valid as
 * above. */
KS_API const char* ks_last_json(void);

/* ---- Loaders. Wherever one is taken, null means a shared one with the default configuration. ---- */

typedef struct ks_config {
  size_t struct_size;
  const char* arch;            /* "sm_80": filters images, or names the GPU that bare PTX is laid out for */
  const char* kind;            /* "ptx" or "cubin" */
  const char* max_ptx_version; /* "8.4" */
  uint64_t max_shared;         /* a kernel or a launch that needs more shared memory is refused */
  uint64_t cache_bytes;        /* of memory for the code that is kept; by default 256 MiB */
  uint32_t max_registers;
  uint32_t threads;
  int no_validate;
  int no_optimize;
  int no_sidecar;
  int write_missing_sidecar;
  int map_files; /* quicker for large files, but one that is then truncated raises SIGBUS */
  void (*log)(const char* line, void* user); /* may be called from any thread */
  void* log_user;
  int has_image; /* if set, only the image whose index follows is used */
  uint32_t image;
  const char* file; /* a glob: only the files of a wheel or a folder that match it are used */

  /* For a watcher of a `.cu` file: what follows each -I and each -D of nvcc. A list ends with a null pointer.
   */
  const char* const* include_folders;
  const char* const* definitions;
} ks_config;

typedef struct ks_stats {
  size_t struct_size;
  uint64_t files;
  uint64_t kernels;
  uint64_t valid_kernels;
  uint64_t invalid_kernels;
  double mean_load_ms;
  double mean_validation_ms;
  uint64_t cache_hits;
  uint64_t cache_misses;
  uint64_t cache_evictions;
  uint64_t cache_modules;
  uint64_t cache_bytes;
} ks_stats;

KS_API ks_status ks_loader_create(const ks_config* config, ks_loader** out_loader);
KS_API void ks_loader_release(ks_loader* loader);
KS_API ks_status ks_loader_stats(ks_loader* loader, ks_stats* out_stats);

/* How many files of a format, such as "ptx" or "shared_library", it has opened. */
KS_API ks_status ks_loader_file_count(ks_loader* loader, const char* format, uint64_t* out_count);

/* Forgets the cached code that came from exactly `path`, or all of it for null. Open binaries, their kernels
 * and their variables are not affected. */
KS_API ks_status ks_loader_invalidate(ks_loader* loader, const char* path);

/* ---- Binaries. Opening copies the file unless `map_files` is set, and unpacks a zip. An image is
 * decompressed and parsed only when a question needs it. ---- */

typedef struct ks_image_info {
  size_t struct_size;
  uint32_t index; /* among all of the file's images, whatever the filters */
  const char* kind;
  const char* target; /* null if unknown */
  const char* location;
  uint64_t size;
  uint64_t stored_size;
} ks_image_info;

KS_API ks_status ks_binary_open(ks_loader* loader, const char* path, ks_binary** out_binary);

/* Copies `data`. `name` is for messages, and may be null. */
KS_API ks_status ks_binary_open_memory(ks_loader* loader, const void* data, size_t size, const char* name,
                                       ks_binary** out_binary);

/* Opens a binary from memory as ks_binary_open_memory does, together with the text of its sidecar, which is
 * copied too. A wheel needs no such call, since its sidecars are within it. This fails with
 * KS_INVALID_ARGUMENT for a wheel, and with KS_JSON_SYNTAX if the sidecar is no JSON. */
KS_API ks_status ks_binary_open_memory_with_sidecar(ks_loader* loader, const void* data, size_t size,
                                                    const char* name, const char* sidecar,
                                                    size_t sidecar_size, ks_binary** out_binary);
KS_API void ks_binary_release(ks_binary* binary);

KS_API ks_status ks_binary_image_count(ks_binary* binary, size_t* out_count);
KS_API ks_status ks_binary_image_info(ks_binary* binary, size_t position, ks_image_info* out_info);

/* Decompressed, with a NUL after it. `index` is that of ks_image_info and ks_kernel_info. */
KS_API ks_status ks_binary_image_data(ks_binary* binary, uint32_t index, const void** out_data,
                                      size_t* out_size);

/* Every build of every kernel. These fail only if no image can be read; see ks_binary_check. */
KS_API ks_status ks_binary_kernel_count(ks_binary* binary, size_t* out_count);
KS_API ks_status ks_binary_kernel_at(ks_binary* binary, size_t position, ks_signature** out_signature);

/* Fails, with every error in the message, if any image, kernel or sidecar is bad. */
KS_API ks_status ks_binary_check(ks_binary* binary);

/* The build of `name` that a GPU such as "sm_86" would run. With a null `gpu`, its PTX if it has any, or
 * else its first build if all have one layout. `name` is a symbol, a C++ name, a base name or a glob, and
 * must match one kernel. */
KS_API ks_status ks_binary_find(ks_binary* binary, const char* name, const char* gpu,
                                ks_signature** out_signature);

/* The text of the PTX module that has the kernel. */
KS_API ks_status ks_binary_ptx(ks_binary* binary, const char* name, const char** out_text);

/* ---- Questions about a release. Each report is the JSON document of the command with that name. ---- */

/* `name` narrows the question to some kernels, `gpus` is a list such as "H100,sm_86", and `driver` is a CUDA
 * version such as "12.4". Each may be null, which means any. */
KS_API ks_status ks_binary_compat(ks_binary* binary, const char* name, const char* gpus, const char* driver,
                                  ks_report** out_report);
KS_API ks_status ks_binary_size(ks_binary* binary, ks_report** out_report);

/* Gives a JSON document whose `variables` are those of every image, as `kernspect inspect --json` has them.
 */
KS_API ks_status ks_binary_variables(ks_binary* binary, ks_report** out_report);

/* Each path is of a binary, a folder or a saved inspection. */
KS_API ks_status ks_diff(ks_loader* loader, const char* old_path, const char* new_path,
                         ks_report** out_report);

KS_API const char* ks_report_json(const ks_report* report);
KS_API void ks_report_release(ks_report* report);

/* ---- Signatures and arguments ---- */

typedef struct ks_kernel_info {
  size_t struct_size;
  const char* name;
  const char* demangled; /* null unless it is a C++ name */
  const char* signature; /* "saxpy(u32 n, f32 a, f32* x, f32* y)" */
  const char* kind;
  const char* target;
  uint32_t image;
  uint32_t parameter_count;
  int64_t param_bytes; /* these three may be KS_UNKNOWN */
  int64_t registers;
  int64_t shared_memory_static;
  uint32_t max_threads[3]; /* zeros if there is no limit */
  uint32_t req_threads[3];
} ks_kernel_info;

typedef struct ks_parameter_info {
  size_t struct_size;
  const char* name; /* null if unknown */
  int64_t offset;   /* may be KS_UNKNOWN */
  uint32_t size;
  int is_pointer; /* 1, 0 or KS_UNKNOWN */
  ks_type type;
  ks_type element_type;
  ks_direction direction;
  uint32_t alignment; /* that its buffer needs, or 0 */
  int is_hidden;
} ks_parameter_info;

/* These come in arrays, so the struct never grows.
 *
 * A member of a KS_ARG_STRUCT is of any kind but a tensor map, and is checked as an argument is. Its `name`
 * is null to go by position, a field or a path such as "bounds.low.x" or "gain[1]", or a byte offset such as
 * "+8". Only an offset works where the fields are unknown. Every field must be given, or one member of a
 * union, unless there are no members or one goes by offset: the rest is then zeros. Later members may replace
 * parts of one that is KS_ARG_BYTES, so your own copy of a struct can be followed by the buffers in it.
 *
 * In a struct, a pointer may also be a bare address, as a KS_U64 or within KS_ARG_BYTES. The launch is
 * refused if the kernel follows one that leads to freed memory or to the host's. A KS_S64 is an address that
 * is not checked. */
typedef struct ks_arg {
  const char* name; /* of its parameter, or null to go by position */
  ks_arg_kind kind;
  ks_type type; /* of elements, it may be unknown */
  const void* data;
  size_t size; /* of a pointer's memory, it may be KS_UNKNOWN_SIZE, except on the CPU device */
  ks_buffer* buffer;
  const uint64_t* shape; /* optional, for shape rules */
  uint32_t rank;
  int is_read_only;

  /* For a view that is not contiguous: the step along each axis of `shape`, in elements of `type`. `size`
   * then reaches to the end of the last element. The parameter needs a `stride_rule` in its sidecar. */
  const uint64_t* strides;
  uint64_t reserved;
} ks_arg;

/* An array that a kernel takes by value as a CUtensorMap. The device encodes the map for the launch. If a
 * sidecar gives the parameter's `tensor_map`, the array alone will do. ks_signature_pack has no device, and
 * so refuses it. */
typedef struct ks_tensor_map {
  size_t struct_size;
  const ks_arg*
      tensor;          /* a KS_ARG_BUFFER or KS_ARG_POINTER, with a `type` and a `shape` of up to five axes */
  uint32_t box[5];     /* the elements of one copy along each axis, in the order of `shape`, and then zeros */
  uint32_t swizzle;    /* 0, 32, 64 or 128 bytes */
  const char* element; /* as in a sidecar's `tensor_map`, such as "tf32", or null for the tensor's own type */
  int fills_with_nan;  /* in place of zeros, outside the tensor */
} ks_tensor_map;

/* The CPU device's tier. KS_ENGINE_AUTO interprets, and compiles what has run for long. All three give the
 * same bits wherever those do not depend on the order of a kernel's threads, as they do for a race or for a
 * sum of floats by atomics. */
typedef enum ks_engine { KS_ENGINE_AUTO, KS_ENGINE_INTERPRETER, KS_ENGINE_JIT } ks_engine;

/* A grid, block or cluster of all zeros comes from the kernel or its sidecar. A zero y or z is 1. */
typedef struct ks_launch {
  size_t struct_size;
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t cluster[3];
  uint32_t shared;        /* dynamic bytes */
  ks_stream* stream;      /* null to wait until the kernel has finished */
  uint32_t threads;       /* of the host, for the CPU device */
  double timeout_seconds; /* for the CPU device */
  uint32_t engine;        /* a ks_engine, for the CPU device */
  uint32_t reserved;

  /* The grid of a Triton kernel counts programs, which may each have several blocks, unless this is set.
   * ks_signature_pack sets it, since the grid that it leaves is the one for the driver. */
  int grid_counts_blocks;

  /* These are for the CPU device, and may be null. They are called from any thread, until the kernel ends.
   * `should_stop` is called often, and ends the launch with KS_INTERRUPTED by returning other than 0. `print`
   * takes the text of each printf, in place of standard output. */
  int (*should_stop)(void* user);
  void (*print)(const char* text, size_t size, void* user);
  void* user;

  /* Set this for a kernel that calls grid.sync(), unless its sidecar says so. All blocks are then resident at
   * once, and a grid that is too large for that gives KS_LIMIT_EXCEEDED. */
  int is_cooperative;

  /* For a kernel on the CPU device that loads addresses from a table. This is asked about an address that is
   * in no buffer. If the caller has an array there, it gives that array's bounds and returns other than 0,
   * and the kernel may then use the array. With this set, a KS_ARG_POINTER may have KS_UNKNOWN_SIZE. */
  int (*find_memory)(const void* address, void** out_start, size_t* out_size, void* user);
} ks_launch;

KS_API void ks_signature_release(ks_signature* signature);
KS_API ks_status ks_signature_info(const ks_signature* signature, ks_kernel_info* out_info);
KS_API ks_status ks_signature_parameter(const ks_signature* signature, size_t index,
                                        ks_parameter_info* out_info);

/* Everything, as one kernel of `kernspect inspect --json`. */
KS_API ks_status ks_signature_json(const ks_signature* signature, const char** out_json);

/* For a launcher of your own: checks the arguments, writes the block that CU_LAUNCH_PARAM_BUFFER_POINTER
 * takes, and completes `launch`, which may be null if the grid is not your concern. It allocates nothing
 * unless a rule, a warning or a KS_ARG_STRUCT is involved. */
KS_API ks_status ks_signature_pack(const ks_signature* signature, ks_launch* launch, const ks_arg* args,
                                   size_t count, void* out_block, size_t capacity, size_t* out_size);

/* ---- Devices, buffers and streams ---- */

/* "cpu", "cuda", "cuda:1", or "auto" or null for a GPU if there is one. "cpu:H100" or "cpu:sm_90" is the CPU
 * device with the limits, the parameter layout and the choice of image of that GPU. */
KS_API ks_status ks_device_open(const char* name, ks_device** out_device);
KS_API void ks_device_release(ks_device* device);

/* Each is as the option of the command line that has its name. */
typedef struct ks_checks {
  size_t struct_size;
  const char* check;    /* "all", or a list such as "race,init"; null for none */
  const char* suppress; /* the path of a file of rules, or null */
  int profile;
  int has_seed;
  uint64_t seed;
} ks_checks;

/* Opens the CPU device with checks on every launch. `name` is "cpu", "cpu:H100" or null. A launch that has
 * findings still succeeds, so ask ks_device_report for them. Those that nobody has asked for are printed on
 * standard error when the device closes. */
KS_API ks_status ks_device_open_checked(const char* name, const ks_checks* checks, ks_device** out_device);

/* Gives what such a device has found since the last call, as the JSON document `execution`. A launch on a
 * stream counts once it has ended. With `is_final`, the blocks that kernels have left on the heap are leaks.
 * `out_findings` may be null, and gets the length of the document's `findings`.
 *
 * Under `kernspect exec`, the device "auto" reports on the whole process, for a test runner. The call then
 * waits for all work that was given to CUDA, and lets CUDA go on after a fault. What it returns no longer
 * makes `exec` fail. */
KS_API ks_status ks_device_report(ks_device* device, int is_final, ks_report** out_report,
                                  size_t* out_findings);

/* Gives the same findings in words, as the command line prints them, or "" for any other kind of report. */
KS_API const char* ks_report_text(const ks_report* report);

/* "cpu", or "cuda:0 (NVIDIA H100, sm_90)". */
KS_API const char* ks_device_name(const ks_device* device);

typedef struct ks_device_info {
  size_t struct_size;
  uint32_t architecture; /* 86 for sm_86, or 0 for a CPU device that is no GPU in particular */
  uint32_t multiprocessors;
  uint32_t threads_per_block;
  uint32_t registers_per_block;
  uint64_t shared_memory_per_block;
} ks_device_info;

/* Gives the limits of the device, or of the GPU that it imitates. */
KS_API ks_status ks_device_limits(ks_device* device, ks_device_info* out_info);

/* Gives the N of the device "cuda:N" that has the memory at this CUdeviceptr. */
KS_API ks_status ks_cuda_device_of(const void* memory, int* out_ordinal);

/* Zeroed. */
KS_API ks_status ks_buffer_create(ks_device* device, size_t size, ks_buffer** out_buffer);

/* The caller's own memory, which the device can reach: host memory for the CPU, a CUdeviceptr for a GPU. */
KS_API ks_status ks_buffer_borrow(ks_device* device, void* memory, size_t size, ks_buffer** out_buffer);

/* Gives `size` bytes of `buffer`, from `offset` on, as a buffer that keeps the whole alive. On the CPU
 * device, a kernel that is passed the view must stay within it. */
KS_API ks_status ks_buffer_view(ks_buffer* buffer, size_t offset, size_t size, ks_buffer** out_view);
KS_API void ks_buffer_release(ks_buffer* buffer);

/* Synchronise any stream that uses the buffer first. */
KS_API ks_status ks_buffer_write(ks_buffer* buffer, size_t offset, const void* data, size_t size);
KS_API ks_status ks_buffer_read(ks_buffer* buffer, size_t offset, void* out_data, size_t size);

/* Copies all of `from` into `to`, after the earlier work of `stream`. With a null stream it waits. The two
 * must be of one device and one size, and must not overlap. Use views to copy a part. */
KS_API ks_status ks_buffer_copy(ks_buffer* to, ks_buffer* from, ks_stream* stream);

/* This and the next give 0 for a variable that a reload has removed. */
KS_API size_t ks_buffer_size(const ks_buffer* buffer);

/* As kernels see it, for a pointer within a struct or another buffer. */
KS_API uint64_t ks_buffer_address(const ks_buffer* buffer);

KS_API ks_status ks_stream_create(ks_device* device, ks_stream** out_stream);
KS_API ks_status ks_stream_borrow(ks_device* device, void* cuda_stream, ks_stream** out_stream);

/* Releasing a stream that was created here waits for its launches. If one of them failed, the device's next
 * wait returns that failure: ks_stream_synchronize, or a launch with no stream, which then does not run. With
 * no such wait, it is printed on standard error when the device closes or the program exits. */
KS_API void ks_stream_release(ks_stream* stream);

/* Waits, and reports the first launch that failed. */
KS_API ks_status ks_stream_synchronize(ks_stream* stream);

/* An event stands for all the work that a stream had been given when the event was last recorded. One that
 * has never been recorded counts as done. Asking about an event fails if some of that work has failed. */
KS_API ks_status ks_event_create(ks_device* device, ks_event** out_event);
KS_API void ks_event_release(ks_event* event);
KS_API ks_status ks_event_record(ks_event* event, ks_stream* stream);
KS_API ks_status ks_event_is_done(ks_event* event, int* out_is_done);
KS_API ks_status ks_event_synchronize(ks_event* event);

/* Waits for both events, which must have been recorded, and gives the time from one to the other. */
KS_API ks_status ks_event_elapsed(ks_event* start, ks_event* end, double* out_milliseconds);

/* Makes the stream's later work wait for the event as it is recorded now. The call itself does not wait. */
KS_API ks_status ks_stream_wait(ks_stream* stream, ks_event* event);

/* ---- Kernels ---- */

typedef struct ks_output_info {
  size_t struct_size;
  uint32_t parameter;
  ks_type type;
  uint32_t rank;
  uint64_t shape[8];
} ks_output_info;

/* Kernels from one ks_binary on one device share the variables of their module, for as long as the binary or
 * any of them lives. Opening a file again gives it new variables. Loading a kernel again allocates nothing.
 */
KS_API ks_status ks_kernel_load(ks_device* device, ks_binary* binary, const char* name,
                                ks_kernel** out_kernel);
KS_API void ks_kernel_release(ks_kernel* kernel);

/* As it is now, since a watched kernel may change. */
KS_API ks_status ks_kernel_signature(ks_kernel* kernel, ks_signature** out_signature);

/* Gives a __device__ or __constant__ variable of the kernel's module. For a watched kernel the handle follows
 * each reload, and a variable that keeps its name, size and initialiser keeps its value. */
KS_API ks_status ks_kernel_variable(ks_kernel* kernel, const char* name, ks_buffer** out_buffer);

/* The same, for a variable that is one value of `element_size` bytes, or an array of such. `type` may be
 * unknown. This call, and each use of the handle, gives KS_PARAMETER_MISMATCH if the variable is otherwise.
 */
KS_API ks_status ks_kernel_typed_variable(ks_kernel* kernel, const char* name, ks_type type,
                                          size_t element_size, ks_buffer** out_buffer);

/* Sets a variable from any value that a parameter of its type would take, with the same checks. `name` is a
 * symbol or a C++ name, and a path may follow it to set one part, as in "world.gravity.y". The module keeps
 * each buffer within the value alive until that pointer is set to something else, and borrowed memory must
 * last as long. Synchronise any stream that uses the variable first. This call can warn. */
KS_API ks_status ks_kernel_set_variable(ks_kernel* kernel, const char* name, const ks_arg* value);

/* Gives a JSON document. Its `variables` are those of the kernel's module, as `kernspect inspect --json` has
 * them. `name` is null, or as for ks_kernel_set_variable: only that variable is then listed, and `part` has
 * the `offset`, the `size` and the `field` tree, or null, of what it names. `held` lists the `name`,
 * `address` and `size` of each buffer that the module keeps alive for its variables. */
KS_API ks_status ks_kernel_variables(ks_kernel* kernel, const char* name, ks_report** out_report);

/* The outputs that `args` leave out and that have a shape rule. Allocate each, and pass it by name.
 * `out_count` is how many there are, which may exceed `capacity`. */
KS_API ks_status ks_kernel_outputs(ks_kernel* kernel, const ks_launch* launch, const ks_arg* args,
                                   size_t count, ks_output_info* out_outputs, size_t capacity,
                                   size_t* out_count);

/* Checks every argument, and launches. With a stream, borrowed memory must last until it is synchronised. */
KS_API ks_status ks_kernel_launch(ks_kernel* kernel, const ks_launch* launch, const ks_arg* args,
                                  size_t count);

/* ---- Hot reload. After a bad edit, the last good kernel stays. ---- */

typedef struct ks_reload {
  size_t struct_size;
  ks_reload_kind kind;
  ks_status status;
  int is_breaking; /* a signature changed in a way that old calls do not fit */
  const char* path;
  const char* message; /* the error, or the differences */
} ks_reload;

/* `reload` lasts for the call. The callback must not release the watcher. */
typedef void (*ks_reload_callback)(const ks_reload* reload, void* user);

typedef struct ks_watch_options {
  size_t struct_size;
  uint32_t settle_ms;          /* how long a file must hold still; by default 50 */
  uint32_t grace_ms;           /* how long it must stay broken to be reported; by default 500 */
  ks_reload_callback callback; /* if set, a thread polls and calls it */
  void* user;
} ks_watch_options;

/* `path` is a file or a folder, and keeps its meaning if the program changes its folder. `options` may be
 * null. */
KS_API ks_status ks_watcher_create(ks_loader* loader, ks_device* device, const char* path,
                                   const ks_watch_options* options, ks_watcher** out_watcher);
KS_API void ks_watcher_release(ks_watcher* watcher);

/* A kernel that always launches its newest good version. `file` is within the folder, or null. */
KS_API ks_status ks_watcher_kernel(ks_watcher* watcher, const char* file, const char* name,
                                   ks_kernel** out_kernel);

/* Reloads what has changed, and calls `callback`, if it is given, for each file. */
KS_API ks_status ks_watcher_poll(ks_watcher* watcher, ks_reload_callback callback, void* user);

#ifdef __cplusplus
}
#endif

#endif
