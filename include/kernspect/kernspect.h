/**
 * @file
 * The C API of kernspect, which tells each GPU kernel's exact signature, and launches it with every argument
 * checked.
 *
 * A program opens a binary and a device, loads a kernel from the one onto the other, and launches it. See
 * ks_binary_open(), ks_device_open(), ks_kernel_load() and ks_kernel_launch(). Four rules hold for every
 * function.
 *
 * **Errors.** A function that can fail returns a ks_status, and on failure sets the handle that it would have
 * given to null. ks_last_error() then has the message, and ks_last_diagnostic() has it as data. A null
 * pointer where one is required gives KS_INVALID_ARGUMENT, and running out of memory gives KS_LIMIT_EXCEEDED.
 *
 * **Ownership.** The caller releases each handle that it is given. It may do so in any order, since a handle
 * keeps alive what it needs. Releasing null does nothing. Text and bytes belong to the handle that gave them.
 *
 * **Structs.** Fill a struct with zeros, and set its `struct_size` to its `sizeof`, before you pass it in or
 * have it filled. Zero is the default of every field. Later versions only append fields, and never read or
 * write beyond `struct_size`.
 *
 * **Threads.** Every function may be called from any thread, and on the same handles at the same time, except
 * that nothing may overlap a handle's own release.
 */
#ifndef KERNSPECT_H
#define KERNSPECT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Marks the functions that the shared library exports. */
#define KS_API __attribute__((visibility("default")))

/** Stands for a signed number that is not known. */
#define KS_UNKNOWN (-1)

/** Stands for a size that is not known. */
#define KS_UNKNOWN_SIZE SIZE_MAX

/** The result of a call: KS_OK, or the kind of its failure. */
typedef enum ks_status {
  KS_OK,                       /**< The call succeeded. */
  KS_FILE_NOT_FOUND,           /**< There is no such file or folder. */
  KS_FILE_UNREADABLE,          /**< The file exists, but cannot be read. */
  KS_INVALID_FORMAT,           /**< The content is damaged, or of no known format. */
  KS_UNSUPPORTED_ARCHITECTURE, /**< No image suits the GPU or the device. */
  KS_UNSUPPORTED_PTX_VERSION,  /**< The PTX version is beyond a limit, or too old for its target. */
  KS_PTX_SYNTAX,               /**< The PTX cannot be parsed. */
  KS_JSON_SYNTAX,              /**< A JSON file, such as a sidecar, cannot be parsed. */
  KS_KERNEL_NOT_FOUND,         /**< No kernel has that name. */
  KS_PARAMETER_MISMATCH,       /**< An argument, a sidecar or a binding does not fit the kernel. */
  KS_EXTRACTION_FAILED,        /**< An image cannot be unpacked, or its kernels cannot be read. */
  KS_VALIDATION_FAILED,        /**< The input can be parsed, but breaks a rule. */
  KS_OPTIMIZATION_FAILED,      /**< The CPU device failed to compile the kernel. */
  KS_LIMIT_EXCEEDED,           /**< A limit on input, on the launch or on memory was passed. */
  KS_AMBIGUOUS_KERNEL,         /**< The name fits several kernels, or builds that differ. */
  KS_INVALID_ARGUMENT,         /**< The call itself is wrong, as with a null handle. */
  KS_WRITE_FAILED,             /**< A file cannot be written. */
  KS_DEVICE_UNAVAILABLE,       /**< There is no such device, or its driver has failed. */
  KS_UNSUPPORTED_INSTRUCTION,  /**< The kernel uses something that the CPU device cannot run. */
  KS_KERNEL_FAULT,             /**< The kernel failed as it ran, as by an access out of bounds. */
  KS_TIMEOUT,                  /**< The launch ran for longer than its `timeout_seconds`. */
  KS_INTERRUPTED,              /**< The launch was ended by its `should_stop`. */
  KS_INTERNAL_ERROR = 1000     /**< An unexpected failure, which is a bug in kernspect. */
} ks_status;

/**
 * The type of a scalar, or of a buffer's elements. U is unsigned, S is signed and F is floating point, and
 * the number counts bits.
 *
 * A buffer of KS_TYPE_UNKNOWN is untyped bytes, which suit any pointer. The types from KS_COMPLEX_F32 on are
 * only for the elements of a buffer, and are refused where the kernel is known to take something else.
 */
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
  KS_BF16, /**< bfloat16. */
  KS_F32,
  KS_F64,
  KS_E4M3, /**< An 8-bit float with 4 bits of exponent. */
  KS_E5M2, /**< An 8-bit float with 5 bits of exponent. */

  KS_COMPLEX_F32 = 100, /**< Complex numbers of two f32. */
  KS_COMPLEX_F64,       /**< Complex numbers of two f64. */
  KS_RECORD,            /**< Structs. */
  KS_OTHER_NUMBER,      /**< Numbers of a format that has no name here. */
  KS_UNNAMED_FLOAT8     /**< 8-bit floats whose format the array does not record. */
} ks_type;

/** Whether a kernel reads (KS_IN), writes (KS_OUT), does both or does neither through a pointer. */
typedef enum ks_direction { KS_DIRECTION_UNKNOWN, KS_IN, KS_OUT, KS_INOUT, KS_UNUSED } ks_direction;

/** What a ks_arg holds, and so which of its fields are read. */
typedef enum ks_arg_kind {
  /** `data` points to a value of `type`. That must be the parameter's own type, except for its sign. */
  KS_ARG_SCALAR,
  /** `data` points to a value of `type`, which is converted to the parameter's type if it is in range. */
  KS_ARG_NUMBER,
  /** `data` points to the `size` bytes of a parameter that is passed by value. */
  KS_ARG_BYTES,
  /** `buffer` is passed for a pointer. Its elements are of `type`. */
  KS_ARG_BUFFER,
  /**
   * `data` is `size` bytes of the caller's own memory, which the device can reach, with elements of `type`.
   * Null `data` is a null pointer, but with a `shape` and a `size` of 0 it is an empty array.
   */
  KS_ARG_POINTER,
  /** A null pointer. */
  KS_ARG_NULL,
  /** `data` points to a ks_tensor_map. */
  KS_ARG_TENSOR_MAP,
  /** `data` points to `size` more arguments, which are the members of a struct or an array. See ks_arg. */
  KS_ARG_STRUCT,
  /**
   * As KS_ARG_POINTER, but `data` is the host's memory. A parameter or field that is an array or a vector
   * takes a copy of it. A pointer borrows it, which only the CPU device allows.
   */
  KS_ARG_HOST_ARRAY,
  /** `data` is the name of an enumerator, as text that ends in a NUL. */
  KS_ARG_ENUMERATOR
} ks_arg_kind;

/**
 * What a reload did. It replaced the code, or only what the sidecars say, or it failed and changed nothing.
 */
typedef enum ks_reload_kind { KS_RELOADED_CODE, KS_RELOADED_METADATA, KS_RELOAD_FAILED } ks_reload_kind;

/** A configuration for opening files, with its statistics and its cache of code. See ks_loader_create(). */
typedef struct ks_loader ks_loader;

/** An opened file. See ks_binary_open(). */
typedef struct ks_binary ks_binary;

/** All that is known of one build of one kernel. It never changes. See ks_binary_find(). */
typedef struct ks_signature ks_signature;

/** A GPU, or the CPU device. See ks_device_open(). */
typedef struct ks_device ks_device;

/** Memory that the kernels of one device can use. See ks_buffer_create(). */
typedef struct ks_buffer ks_buffer;

/** A queue of launches and copies, which run in order while the caller goes on. See ks_stream_create(). */
typedef struct ks_stream ks_stream;

/** A point in a stream, which can be waited for and timed. See ks_event_create(). */
typedef struct ks_event ks_event;

/** A kernel that is ready to launch on one device. See ks_kernel_load(). */
typedef struct ks_kernel ks_kernel;

/** Reloads kernels when their files change. See ks_watcher_create(). */
typedef struct ks_watcher ks_watcher;

/** A JSON document that answers a question, or that lists what checks have found. See ks_report_json(). */
typedef struct ks_report ks_report;

/** Returns the library's version, as major.minor.patch. The text is never freed. */
KS_API const char* ks_version(void);

/** Returns the name that JSON has for a status, such as "parameter_mismatch". The text is never freed. */
KS_API const char* ks_status_name(ks_status status);

/** Returns the name of a type, such as "f32", or "unknown". The text is never freed. */
KS_API const char* ks_type_name(ks_type type);

/**
 * @defgroup errors Errors and warnings
 * Each thread keeps the errors, warnings and findings of its own last call.
 * @{
 */

/**
 * Returns the message of the calling thread's last failure, or "" if it has had none. A call that succeeds
 * does not clear it. The text is valid until the thread's next failure.
 */
KS_API const char* ks_last_error(void);

/**
 * Returns the warnings from the calling thread's last call that can warn. They are separated by newlines, and
 * the text is empty if there were none. It is valid until the thread's next such call.
 *
 * A warning is a likely mistake that did not stop the call, such as a buffer that is shorter than a guessed
 * count, or a misspelt key in a sidecar. Each function that can warn says so.
 */
KS_API const char* ks_last_warnings(void);

/** One error or warning, with its place. See ks_last_diagnostic(). */
typedef struct ks_diagnostic {
  size_t struct_size;
  int is_warning;      /**< 1 for a warning, and 0 for an error. */
  ks_status status;    /**< The kind of problem, which a warning has too. */
  const char* message; /**< What is wrong, without the place. */
  const char* file;    /**< The file that it concerns, or null. */
  uint32_t line;       /**< The line, counted from 1, or 0 if there is none. */
  uint32_t column;     /**< The column, counted from 1, or 0 if there is none. */
  int64_t offset;      /**< The offset of a byte in a binary, or KS_UNKNOWN. */
} ks_diagnostic;

/**
 * Returns the number of errors and warnings from the calling thread's last call that failed or that can warn.
 * Within a reload's callback, they are those of the reload.
 */
KS_API size_t ks_last_diagnostic_count(void);

/**
 * Gives one of the errors and warnings that ks_last_diagnostic_count() counts. Its text is valid until the
 * thread's next call that fails or that can warn.
 *
 * For a `position` beyond the last, this returns KS_INVALID_ARGUMENT and leaves the list as it is.
 */
KS_API ks_status ks_last_diagnostic(size_t position, ks_diagnostic* out_diagnostic);

/**
 * Returns the calling thread's last diagnostics as a JSON document, or null if memory has run out. The
 * document has the lists `errors`, `warnings` and `findings`. A finding is a kernel's fault, with its kind,
 * block, thread and source line.
 *
 * The text is valid until the thread's next call that fails or that can warn.
 */
KS_API const char* ks_last_json(void);

/** @} */

/**
 * @defgroup loaders Loaders
 * A loader holds the options for opening files, and a cache of the code that was loaded from them. Wherever
 * a function takes a loader, null means a shared one that has the default configuration.
 * @{
 */

/** How a loader opens files. See ks_loader_create(). */
typedef struct ks_config {
  size_t struct_size;
  /**
   * Uses only the images for this architecture, such as "sm_80". For a bare PTX file, it names the GPU that
   * parameters are laid out for.
   */
  const char* arch;
  /** Uses only the images of this kind, such as "ptx" or "cubin". */
  const char* kind;
  /** Refuses PTX that is newer than this version, such as "8.4". */
  const char* max_ptx_version;
  /** Refuses a kernel or a launch that needs more bytes of shared memory than this. */
  uint64_t max_shared;
  /** How much memory the cache of code may take. The default is 256 MiB. */
  uint64_t cache_bytes;
  /** Refuses a kernel that has more registers than this. CUDA's driver gets the same limit for PTX. */
  uint32_t max_registers;
  /** How many threads read a file's images. The default is one for each core. */
  uint32_t threads;
  /** If set, PTX is not validated, and kernels are not held to their limits as they are read. */
  int no_validate;
  /** If set, the device runs the code exactly as it is written. */
  int no_optimize;
  /** If set, the JSON files beside a binary are ignored. */
  int no_sidecar;
  /** If set, a sidecar is written beside a file that has none. */
  int write_missing_sidecar;
  /**
   * If set, files are mapped and not copied. That is quicker for a large file, but truncating one while it is
   * open then raises SIGBUS.
   */
  int map_files;

  /** Takes lines that say what is being read and chosen. It may be called from any thread. */
  void (*log)(const char* line, void* user);
  /** Is passed to `log`. */
  void* log_user;
  /** If set, only the image with the index `image` is used. */
  int has_image;
  /** An index as ks_image_info gives it. It is read only with `has_image`. */
  uint32_t image;
  /** Uses only the files of a wheel or a folder that match this glob. */
  const char* file;

  /** For a watcher of a `.cu` file, the folders that nvcc gets with -I. The list ends with a null pointer. */
  const char* const* include_folders;
  /** For a watcher of a `.cu` file, the macros that nvcc gets with -D. The list ends with a null pointer. */
  const char* const* definitions;
} ks_config;

/** What a loader has done since it was created. See ks_loader_stats(). */
typedef struct ks_stats {
  size_t struct_size;
  uint64_t files;            /**< The files that were opened. */
  uint64_t kernels;          /**< The builds of kernels that were read. */
  uint64_t valid_kernels;    /**< Those that passed validation. */
  uint64_t invalid_kernels;  /**< Those that failed it. One that was not validated is in neither count. */
  double mean_load_ms;       /**< The mean time for each file. */
  double mean_validation_ms; /**< The mean time for each kernel that was validated. */
  uint64_t cache_hits;       /**< The requests for a kernel whose code was loaded already. */
  uint64_t cache_misses;     /**< The requests that had to load code. */
  uint64_t cache_evictions;  /**< The modules that were dropped to keep the cache within its bound. */
  uint64_t cache_modules;    /**< The modules that are in the cache now. */
  uint64_t cache_bytes;      /**< The memory that those take. */
} ks_stats;

/**
 * Creates a loader. `config` may be null for the defaults, and its text is copied. This fails with
 * KS_INVALID_ARGUMENT if `arch`, `kind` or `max_ptx_version` cannot be understood.
 */
KS_API ks_status ks_loader_create(const ks_config* config, ks_loader** out_loader);

/** Releases a loader. What was opened with it stays usable. */
KS_API void ks_loader_release(ks_loader* loader);

/** Gives a loader's statistics as they are now. */
KS_API ks_status ks_loader_stats(ks_loader* loader, ks_stats* out_stats);

/**
 * Gives how many files of one format the loader has opened. `format` is a name such as "ptx" or
 * "shared_library", and the count is 0 for a name that is not known.
 */
KS_API ks_status ks_loader_file_count(ks_loader* loader, const char* format, uint64_t* out_count);

/**
 * Drops the cached code that came from the file `path`, or all cached code if `path` is null. Open binaries,
 * their kernels and their variables are not affected.
 */
KS_API ks_status ks_loader_invalidate(ks_loader* loader, const char* path);

/** @} */

/**
 * @defgroup binaries Binaries
 * A binary is an opened file, folder or wheel. It holds *images*, each of which is the code of one module
 * for one target, such as PTX for sm_80. A kernel has one *build* in each image that defines it. An image is
 * decompressed and parsed only when a question needs it.
 * @{
 */

/** One image of a binary. Its text is valid for as long as the binary is. See ks_binary_image_info(). */
typedef struct ks_image_info {
  size_t struct_size;
  uint32_t index;       /**< Its number among all of the file's images, whatever the loader's filters. */
  const char* kind;     /**< "ptx", "cubin", "ltoir", "amdgpu" or "riscv". */
  const char* target;   /**< Its architecture, such as "sm_80", or null if that is unknown. */
  const char* location; /**< Where it lies within the file, in words. */
  uint64_t size;        /**< Its size in bytes, once it is decompressed. */
  uint64_t stored_size; /**< The bytes that it takes in the file. */
} ks_image_info;

/**
 * Opens a file or a folder, whose format is recognised by its content. The file is copied into memory unless
 * the loader has `map_files`, and a zip is unpacked.
 *
 * This fails with KS_FILE_NOT_FOUND, KS_FILE_UNREADABLE, KS_INVALID_FORMAT or KS_LIMIT_EXCEEDED if the file
 * as a whole cannot be read. One damaged image does not make it fail; ks_binary_check() finds those.
 */
KS_API ks_status ks_binary_open(ks_loader* loader, const char* path, ks_binary** out_binary);

/**
 * Opens a binary from `size` bytes of memory, as ks_binary_open() opens a file. `data` is copied. `name`
 * stands for the file in messages, and may be null.
 */
KS_API ks_status ks_binary_open_memory(ks_loader* loader, const void* data, size_t size, const char* name,
                                       ks_binary** out_binary);

/**
 * Opens a binary from memory, together with the text of its sidecar. Both are copied. `name` stands for the
 * file in messages, and may be null.
 *
 * This fails with KS_JSON_SYNTAX if the sidecar is not JSON. It fails with KS_INVALID_ARGUMENT for a wheel,
 * whose sidecars are within it.
 */
KS_API ks_status ks_binary_open_memory_with_sidecar(ks_loader* loader, const void* data, size_t size,
                                                    const char* name, const char* sidecar,
                                                    size_t sidecar_size, ks_binary** out_binary);

/**
 * Releases a binary, with the text and bytes that it has given out. Its signatures and kernels stay usable.
 */
KS_API void ks_binary_release(ks_binary* binary);

/** Gives the number of images that pass the loader's filters. */
KS_API ks_status ks_binary_image_count(ks_binary* binary, size_t* out_count);

/**
 * Describes one image. `position` must be below ks_binary_image_count(), or this fails with
 * KS_INVALID_ARGUMENT.
 */
KS_API ks_status ks_binary_image_info(ks_binary* binary, size_t position, ks_image_info* out_info);

/**
 * Gives the content of an image, decompressed and ready for a driver. A NUL follows it, which `out_size` does
 * not count. The bytes are valid for as long as the binary is.
 *
 * `index` is the `index` of a ks_image_info, or the `image` of a ks_kernel_info. This fails with
 * KS_INVALID_ARGUMENT if there is no such image, and with KS_EXTRACTION_FAILED if it cannot be decompressed.
 */
KS_API ks_status ks_binary_image_data(ks_binary* binary, uint32_t index, const void** out_data,
                                      size_t* out_size);

/**
 * Gives the number of builds of all kernels, so a kernel that is in three images counts three times. The
 * first call reads every image. It fails only if there are errors and no image can be read; otherwise the
 * errors of bad images are left for ks_last_diagnostic(). This call can warn.
 */
KS_API ks_status ks_binary_kernel_count(ks_binary* binary, size_t* out_count);

/**
 * Gives the signature of one build, which the caller releases. `position` must be below
 * ks_binary_kernel_count(), or this fails with KS_INVALID_ARGUMENT.
 */
KS_API ks_status ks_binary_kernel_at(ks_binary* binary, size_t position, ks_signature** out_signature);

/**
 * Validates every image, kernel and sidecar. If any is bad, this fails with the status of the first error,
 * and the message lists them all. This call can warn.
 */
KS_API ks_status ks_binary_check(ks_binary* binary);

/**
 * Gives the signature of the kernel `name`, which the caller releases. `name` is a symbol, a C++ name, a base
 * name or a glob.
 *
 * The build is the one that `gpu`, such as "sm_86" or "H100", would run. With a null `gpu` it is the kernel's
 * PTX if it has any, and otherwise its first build, provided that all builds have one layout.
 *
 * This fails with KS_KERNEL_NOT_FOUND or KS_AMBIGUOUS_KERNEL unless that picks exactly one, and with
 * KS_UNSUPPORTED_ARCHITECTURE if `gpu` can run no build. This call can warn.
 */
KS_API ks_status ks_binary_find(ks_binary* binary, const char* name, const char* gpu,
                                ks_signature** out_signature);

/**
 * Gives the text of the whole PTX module that has the kernel `name`. The text is valid for as long as the
 * binary is. This fails as ks_binary_find() does, and also if the kernel has no PTX.
 */
KS_API ks_status ks_binary_ptx(ks_binary* binary, const char* name, const char** out_text);

/** @} */

/**
 * @defgroup reports Questions about a release
 * Each answer is a ks_report, which holds the JSON document of the command with the same name.
 * @{
 */

/**
 * Reports which GPUs can run the binary's kernels, as `kernspect compat` does. That some cannot is an answer,
 * and not a failure. The caller releases the report.
 *
 * `name` narrows the question to some kernels, `gpus` is a list such as "H100,sm_86", and `driver` is a CUDA
 * version such as "12.4". Each may be null, which leaves it open.
 */
KS_API ks_status ks_binary_compat(ks_binary* binary, const char* name, const char* gpus, const char* driver,
                                  ks_report** out_report);

/** Reports what takes the room in a binary, as `kernspect size` does. The caller releases the report. */
KS_API ks_status ks_binary_size(ks_binary* binary, ks_report** out_report);

/**
 * Lists the variables of every image, with no need for a device. The document's `variables` are as `kernspect
 * inspect --json` has them. The caller releases the report.
 */
KS_API ks_status ks_binary_variables(ks_binary* binary, ks_report** out_report);

/**
 * Reports how the kernels of two releases differ, as `kernspect diff` does. Each path is of a binary, a
 * folder or a saved inspection. A breaking change is an answer, and not a failure. The caller releases the
 * report.
 */
KS_API ks_status ks_diff(ks_loader* loader, const char* old_path, const char* new_path,
                         ks_report** out_report);

/** Returns a report's JSON document, or "" for null. The text is valid for as long as the report is. */
KS_API const char* ks_report_json(const ks_report* report);

/** Releases a report and its text. */
KS_API void ks_report_release(ks_report* report);

/** @} */

/**
 * @defgroup signatures Signatures and arguments
 * A signature says what a kernel takes. Each launch checks its arguments against that signature.
 * @{
 */

/**
 * The main facts of one build of a kernel. Its text is valid for as long as the signature is. See
 * ks_signature_info().
 */
typedef struct ks_kernel_info {
  size_t struct_size;
  const char* name;             /**< Its symbol. */
  const char* demangled;        /**< Its C++ name, or null if the symbol is not a mangled one. */
  const char* signature;        /**< One line, such as "saxpy(u32 n, f32 a, f32* x, f32* y)". */
  const char* kind;             /**< The kind of its image, such as "ptx" or "cubin". */
  const char* target;           /**< The architecture of its image, such as "sm_80". */
  uint32_t image;               /**< The index of its image, for ks_binary_image_data(). */
  uint32_t parameter_count;     /**< How many parameters it has. */
  int64_t param_bytes;          /**< The size of its packed arguments, or KS_UNKNOWN. */
  int64_t registers;            /**< The registers of each thread, or KS_UNKNOWN. */
  int64_t shared_memory_static; /**< The bytes of static shared memory in each block, or KS_UNKNOWN. */
  uint32_t max_threads[3];      /**< A block may have at most the product of these. Zeros mean no limit. */
  uint32_t req_threads[3];      /**< The only block that it may be launched with, or zeros. */
} ks_kernel_info;

/**
 * One parameter of a kernel. Its text is valid for as long as the signature is. See ks_signature_parameter().
 */
typedef struct ks_parameter_info {
  size_t struct_size;
  const char* name;       /**< Its name, or null if that is unknown. */
  int64_t offset;         /**< Where it lies in the packed arguments, or KS_UNKNOWN. */
  uint32_t size;          /**< Its size in bytes. */
  int is_pointer;         /**< 1, 0 or KS_UNKNOWN. */
  ks_type type;           /**< The type of a scalar, or KS_TYPE_UNKNOWN. */
  ks_type element_type;   /**< The type that a pointer points to, or KS_TYPE_UNKNOWN. */
  ks_direction direction; /**< What the kernel does with the memory behind a pointer. */
  uint32_t alignment;     /**< The alignment in bytes that a pointer's buffer needs, or 0. */
  int is_hidden;          /**< 1 if the launch supplies it, so that the caller passes no argument for it. */
} ks_parameter_info;

/**
 * One argument of a launch, or one member of a struct. Fill it with zeros, and set the fields that its `kind`
 * reads. Arguments come in arrays, so this struct has no `struct_size`, and never grows.
 *
 * A member of a KS_ARG_STRUCT may be of any kind but a tensor map, and is checked as an argument is. Its
 * `name` says where it goes:
 *
 * - Null goes by position.
 * - A field, or a path such as "bounds.low.x" or "gain[1]", goes by name.
 * - A byte offset such as "+8" works even where the struct's fields are unknown.
 *
 * Every field must be given, and one member of each union. But if there are no members, or one goes by
 * offset, the rest of the struct is zeros. Later members may replace parts of one that is KS_ARG_BYTES, so
 * you can pass your own copy of a struct and then the buffers in it.
 *
 * Within a struct, a pointer may also be a bare address, either as a KS_U64 or within KS_ARG_BYTES. The
 * launch is refused if the kernel follows one that leads to freed memory or to the host's. An address that is
 * given as a KS_S64 is not checked.
 */
typedef struct ks_arg {
  const char* name; /**< The name of its parameter, or null to go by position. */
  ks_arg_kind kind; /**< Which of the fields below hold the value. */
  ks_type type; /**< The type of a scalar, or of the elements of memory. Only the latter may be unknown. */
  const void* data; /**< The value or the memory, as `kind` says. */
  /**
   * The bytes at `data`, or the number of a struct's members. For a KS_ARG_POINTER it may be KS_UNKNOWN_SIZE,
   * except on the CPU device, which needs the size to check accesses.
   */
  size_t size;
  ks_buffer* buffer;     /**< The buffer of a KS_ARG_BUFFER. */
  const uint64_t* shape; /**< The extent of each axis, for a sidecar's rules. Memory with none is flat. */
  uint32_t rank;         /**< How many axes `shape` and `strides` have. */
  int is_read_only;      /**< If set, a kernel that is known to write to this memory is refused. */

  /**
   * For a view that is not contiguous, the step along each axis of `shape`, in elements of `type`. `size`
   * then reaches to the end of the last element. The parameter needs a `stride_rule` in its sidecar.
   */
  const uint64_t* strides;
  uint64_t reserved; /**< Leave it zero. */
} ks_arg;

/**
 * An array that a kernel takes by value as a CUtensorMap, which the device encodes at each launch. If a
 * sidecar gives the parameter's `tensor_map`, you may pass the array alone.
 *
 * ks_signature_pack() has no device to encode a map, and so refuses one.
 */
typedef struct ks_tensor_map {
  size_t struct_size;
  /** The array. It is a KS_ARG_BUFFER or a KS_ARG_POINTER, with a `type` and a `shape` of up to five axes. */
  const ks_arg* tensor;
  /** How many elements one copy moves along each axis, in the order of `shape`. Unused entries are zeros. */
  uint32_t box[5];
  /** The span of the swizzle in shared memory, which is 0, 32, 64 or 128 bytes. */
  uint32_t swizzle;
  /** The map's type of element as a sidecar names it, such as "tf32", or null for the array's own type. */
  const char* element;
  /** If set, a copy reads NaN outside the array, and otherwise zeros. */
  int fills_with_nan;
} ks_tensor_map;

/**
 * How the CPU device runs a kernel. KS_ENGINE_AUTO interprets it, and compiles it once it has run for long.
 *
 * All three give the same bits, unless the result depends on the order of the kernel's threads, as it does
 * with a race or with a sum of floats by atomics.
 */
typedef enum ks_engine { KS_ENGINE_AUTO, KS_ENGINE_INTERPRETER, KS_ENGINE_JIT } ks_engine;

/**
 * The shape and the options of a launch. See ks_kernel_launch().
 *
 * A grid, block or cluster of all zeros comes from the kernel or its sidecar. Otherwise a y or z of zero
 * means 1.
 */
typedef struct ks_launch {
  size_t struct_size;
  uint32_t grid[3];       /**< The number of blocks along x, y and z. */
  uint32_t block[3];      /**< The number of threads in a block, along x, y and z. */
  uint32_t cluster[3];    /**< The number of blocks in a cluster, along x, y and z. */
  uint32_t shared;        /**< The bytes of dynamic shared memory. With 0, the sidecar decides. */
  ks_stream* stream;      /**< The stream to launch on, or null to wait until the kernel has finished. */
  uint32_t threads;       /**< How many host threads the CPU device uses. The default is one for each core. */
  double timeout_seconds; /**< After this long, the CPU device ends the launch with KS_TIMEOUT. 0 is never. */
  uint32_t engine;        /**< A ks_engine, for the CPU device. */
  uint32_t reserved;      /**< Leave it zero. */

  /**
   * The grid of a Triton kernel counts programs, each of which may have several blocks. If this is set, it
   * counts blocks. ks_signature_pack() sets it, since the grid that it leaves is the one for the driver.
   */
  int grid_counts_blocks;

  /**
   * If it is not null, the CPU device calls this often, from any thread, until the kernel ends. A result
   * other than 0 ends the launch with KS_INTERRUPTED.
   */
  int (*should_stop)(void* user);

  /**
   * If it is not null, the CPU device gives this the text of each printf, in place of standard output. It is
   * called from any thread, until the kernel ends.
   */
  void (*print)(const char* text, size_t size, void* user);
  /** Is passed to `should_stop`, `print` and `find_memory`. */
  void* user;

  /**
   * Set this for a kernel that calls grid.sync(), unless its sidecar says so. All blocks are then resident at
   * once, and a grid that is too large for that gives KS_LIMIT_EXCEEDED.
   */
  int is_cooperative;

  /**
   * Lets a kernel on the CPU device use memory that is not among its arguments, as when it loads addresses
   * from a table. It is asked about each address that is in no buffer. If the caller has an array there, it
   * gives that array's bounds and returns a value other than 0.
   *
   * With this set, a KS_ARG_POINTER may have KS_UNKNOWN_SIZE.
   */
  int (*find_memory)(const void* address, void** out_start, size_t* out_size, void* user);
} ks_launch;

/** Releases a signature, with the text that it has given out. */
KS_API void ks_signature_release(ks_signature* signature);

/**
 * Gives the main facts of a signature. This fails with KS_EXTRACTION_FAILED if the kernel's parameters are
 * unknown, and ks_signature_json() then still has the rest.
 */
KS_API ks_status ks_signature_info(const ks_signature* signature, ks_kernel_info* out_info);

/** Describes the parameter `index`, counted from 0. This fails with KS_INVALID_ARGUMENT if there is none. */
KS_API ks_status ks_signature_parameter(const ks_signature* signature, size_t index,
                                        ks_parameter_info* out_info);

/**
 * Gives all that is known of the kernel, as one entry of the `kernels` in `kernspect inspect --json`. The
 * text is valid for as long as the signature is.
 */
KS_API ks_status ks_signature_json(const ks_signature* signature, const char** out_json);

/**
 * Checks arguments and lays them out, for a launcher of your own. `out_block` gets the bytes that
 * CU_LAUNCH_PARAM_BUFFER_POINTER takes, and `out_size` gets their number. `launch` is completed with the
 * grid, block, cluster and shared memory for the driver. It may be null if you want only the arguments.
 *
 * This refuses what ks_kernel_launch() does, and also a tensor map, or a launch that needs scratch memory. If
 * `capacity` is too small, it fails with KS_INVALID_ARGUMENT, and `out_size` still says what is needed. This
 * call can warn.
 *
 * Once a thread has packed a call as large, it allocates nothing unless a rule, a warning or a KS_ARG_STRUCT
 * is involved.
 */
KS_API ks_status ks_signature_pack(const ks_signature* signature, ks_launch* launch, const ks_arg* args,
                                   size_t count, void* out_block, size_t capacity, size_t* out_size);

/** @} */

/**
 * @defgroup devices Devices, buffers and streams
 * A kernel can only use the buffers, streams and events of the device that it was loaded on.
 * @{
 */

/**
 * Opens a device by its name:
 *
 * - "cpu" runs PTX on the host, and checks every access.
 * - "cpu:H100" or "cpu:sm_90" is the CPU device with the limits, the parameter layout and the choice of image
 *   of that GPU.
 * - "cuda" or "cuda:1" is a GPU, through NVIDIA's driver.
 * - "auto" or null is a GPU if there is one, and otherwise the CPU device.
 *
 * This fails with KS_DEVICE_UNAVAILABLE if there is no driver or no such GPU, and with KS_INVALID_ARGUMENT
 * for a name that it does not know.
 */
KS_API ks_status ks_device_open(const char* name, ks_device** out_device);

/**
 * Releases a device. Its kernels, buffers and streams stay usable, and it closes when the last of them goes.
 */
KS_API void ks_device_release(ks_device* device);

/** The checks that the CPU device makes on every launch. See ks_device_open_checked(). */
typedef struct ks_checks {
  size_t struct_size;
  const char* check;    /**< "all", or a list of "race", "init", "sync" and "leak" with commas, or null. */
  const char* suppress; /**< The path of a file that lists findings to ignore, or null. */
  int profile;          /**< If set, the report counts instructions, divergence and memory traffic. */
  int has_seed;         /**< If set, `seed` is used. */
  uint64_t seed; /**< Picks another legal order of blocks and warps. One seed always gives one order. */
} ks_checks;

/**
 * Opens the CPU device with checks on every launch. `name` is "cpu", null, or a GPU to imitate such as
 * "cpu:H100". This fails for any other device, for an unknown check, and if the file `suppress` is bad.
 *
 * A launch that has findings still succeeds unless it faults, so ask ks_device_report() for them. Findings
 * that nobody has asked for are printed on standard error when the device closes.
 */
KS_API ks_status ks_device_open_checked(const char* name, const ks_checks* checks, ks_device** out_device);

/**
 * Gives what a device's checks have found since the last call, as the JSON document `execution`. The caller
 * releases the report. `out_findings` may be null, and gets the number of findings. This fails with
 * KS_INVALID_ARGUMENT if the device was opened without checks.
 *
 * A launch on a stream counts once it has ended. With `is_final`, the blocks that kernels have left on the
 * heap count as leaks.
 *
 * Under `kernspect exec`, the device "auto" reports on the whole process, which suits a test runner. The call
 * then waits for all work that was given to CUDA, and lets CUDA go on after a fault. The findings that it
 * returns no longer make `exec` fail.
 */
KS_API ks_status ks_device_report(ks_device* device, int is_final, ks_report** out_report,
                                  size_t* out_findings);

/**
 * Returns the findings of ks_device_report() in words, as the command line prints them. It is "" for any
 * other kind of report. The text is valid for as long as the report is.
 */
KS_API const char* ks_report_text(const ks_report* report);

/**
 * Returns a device's name, such as "cpu" or "cuda:0 (NVIDIA H100, sm_90)". The text is valid for as long as
 * this handle is.
 */
KS_API const char* ks_device_name(const ks_device* device);

/** The limits of a device. See ks_device_limits(). */
typedef struct ks_device_info {
  size_t struct_size;
  uint32_t architecture;        /**< 86 for sm_86, or 0 for a CPU device that imitates no particular GPU. */
  uint32_t multiprocessors;     /**< How many streaming multiprocessors it has. */
  uint32_t threads_per_block;   /**< The most threads that a block may have. */
  uint32_t registers_per_block; /**< The most registers that a block's threads may have together. */
  uint64_t shared_memory_per_block; /**< The most bytes, static and dynamic together. */
} ks_device_info;

/** Gives the limits of the device, or of the GPU that it imitates. */
KS_API ks_status ks_device_limits(ks_device* device, ks_device_info* out_info);

/**
 * Gives the N of the device "cuda:N" that has the memory at this CUdeviceptr. This fails with
 * KS_DEVICE_UNAVAILABLE if there is no driver, or if it does not know the address.
 */
KS_API ks_status ks_cuda_device_of(const void* memory, int* out_ordinal);

/**
 * Allocates a buffer of `size` bytes, which is filled with zeros and aligned to 256 bytes. This fails with
 * KS_LIMIT_EXCEEDED if the device has no room.
 */
KS_API ks_status ks_buffer_create(ks_device* device, size_t size, ks_buffer** out_buffer);

/**
 * Makes a buffer of memory that the caller owns: host memory for the CPU device, or a CUdeviceptr for a GPU.
 * Nothing is copied, so the memory must outlive the buffer, its views and every launch that uses them.
 */
KS_API ks_status ks_buffer_borrow(ks_device* device, void* memory, size_t size, ks_buffer** out_buffer);

/**
 * Gives `size` bytes of `buffer`, from `offset` on, as a buffer that keeps the whole alive. On the CPU
 * device, a kernel that is passed the view must stay within it. This fails with KS_INVALID_ARGUMENT if those
 * bytes are not all within `buffer`.
 */
KS_API ks_status ks_buffer_view(ks_buffer* buffer, size_t offset, size_t size, ks_buffer** out_view);

/**
 * Releases a buffer. Its memory is freed once no view, launch or variable holds it, and on a GPU that waits
 * for the GPU's work. Borrowed memory stays the caller's.
 */
KS_API void ks_buffer_release(ks_buffer* buffer);

/**
 * Copies `size` bytes from the host into a buffer at `offset`, and waits until they have arrived. Synchronise
 * any stream that uses the buffer first. This fails with KS_INVALID_ARGUMENT if the bytes do not fit.
 */
KS_API ks_status ks_buffer_write(ks_buffer* buffer, size_t offset, const void* data, size_t size);

/**
 * Copies `size` bytes of a buffer, from `offset` on, to the host. Synchronise any stream that uses the buffer
 * first. This fails with KS_INVALID_ARGUMENT if the bytes are not all within the buffer.
 */
KS_API ks_status ks_buffer_read(ks_buffer* buffer, size_t offset, void* out_data, size_t size);

/**
 * Copies all of `from` into `to`, after the earlier work of `stream`. With a null stream, it copies at once
 * and waits. To copy a part, use ks_buffer_view().
 *
 * This fails with KS_INVALID_ARGUMENT if the two overlap, differ in size, or belong to different devices.
 */
KS_API ks_status ks_buffer_copy(ks_buffer* to, ks_buffer* from, ks_stream* stream);

/**
 * Returns a buffer's size in bytes. It is 0 for null, and for a variable that a reload has removed or broken.
 */
KS_API size_t ks_buffer_size(const ks_buffer* buffer);

/**
 * Returns a buffer's address as kernels see it, to be stored in a struct or in another buffer. It is 0 for
 * null, and for a variable that a reload has removed or broken. The address does not keep the buffer alive.
 */
KS_API uint64_t ks_buffer_address(const ks_buffer* buffer);

/** Creates a stream. Its launches and copies run in order, while the caller goes on. */
KS_API ks_status ks_stream_create(ks_device* device, ks_stream** out_stream);

/**
 * Makes a stream of the caller's own CUstream, or of the default stream if `cuda_stream` is null. Releasing
 * it neither waits for the CUstream nor destroys it. This fails with KS_INVALID_ARGUMENT on the CPU device.
 */
KS_API ks_status ks_stream_borrow(ks_device* device, void* cuda_stream, ks_stream** out_stream);

/**
 * Releases a stream, and waits for its work unless it is borrowed.
 *
 * If some of that work has failed, the device's next wait returns the failure. A wait is a call of
 * ks_stream_synchronize(), or a launch with no stream, which then does not run. With no such wait, the
 * failure is printed on standard error when the device closes or the program exits.
 */
KS_API void ks_stream_release(ks_stream* stream);

/**
 * Waits for all of a stream's work, and returns the first failure since the last wait, such as
 * KS_KERNEL_FAULT. The work that followed a failed launch has been skipped.
 */
KS_API ks_status ks_stream_synchronize(ks_stream* stream);

/**
 * Creates an event. An event stands for all the work that a stream had been given when the event was last
 * recorded. One that has never been recorded counts as done.
 */
KS_API ks_status ks_event_create(ks_device* device, ks_event** out_event);

/** Releases an event. Streams that were told to wait for it still do. */
KS_API void ks_event_release(ks_event* event);

/**
 * Makes an event stand for all the work that `stream` has been given so far. This fails with
 * KS_INVALID_ARGUMENT if the two belong to different devices.
 */
KS_API ks_status ks_event_record(ks_event* event, ks_stream* stream);

/**
 * Gives 1 if the event's work has finished, and otherwise 0, without waiting. If some of that work has
 * failed, this returns its failure.
 */
KS_API ks_status ks_event_is_done(ks_event* event, int* out_is_done);

/** Waits for the event's work. If some of that work has failed, this returns its failure. */
KS_API ks_status ks_event_synchronize(ks_event* event);

/**
 * Waits for both events, and gives the time from `start` to `end`. This fails with KS_INVALID_ARGUMENT if one
 * has not been recorded, or if they belong to different devices.
 */
KS_API ks_status ks_event_elapsed(ks_event* start, ks_event* end, double* out_milliseconds);

/**
 * Makes the stream's later work wait for the event as it is recorded now. The call itself does not wait. This
 * fails with KS_INVALID_ARGUMENT if the two belong to different devices.
 */
KS_API ks_status ks_stream_wait(ks_stream* stream, ks_event* event);

/** @} */

/**
 * @defgroup kernels Kernels
 * A kernel is loaded from a binary onto a device, and can then be launched any number of times.
 * @{
 */

/** An output buffer that a launch needs. See ks_kernel_outputs(). */
typedef struct ks_output_info {
  size_t struct_size;
  uint32_t parameter; /**< The index of its parameter. */
  ks_type type;       /**< The type of its elements. */
  uint32_t rank;      /**< How many entries of `shape` are used. */
  uint64_t shape[8];  /**< The extent of each axis, in elements. */
} ks_output_info;

/**
 * Loads the kernel `name` onto a device, from the image that suits that device best. `name` is a symbol, a
 * C++ name, a base name or a glob. The caller releases the kernel. Loading it again allocates nothing.
 *
 * Kernels from one ks_binary on one device share the variables of their module, for as long as the binary or
 * any of them lives. Opening the file again gives it new variables.
 *
 * This fails as ks_binary_find() does, and also if the code is invalid or the device cannot run it, as with
 * KS_UNSUPPORTED_INSTRUCTION. This call can warn.
 */
KS_API ks_status ks_kernel_load(ks_device* device, ks_binary* binary, const char* name,
                                ks_kernel** out_kernel);

/** Releases a kernel. Launches of it that are still on a stream go on. */
KS_API void ks_kernel_release(ks_kernel* kernel);

/**
 * Gives the kernel's signature as it is now, which the caller releases. A later reload does not change it.
 */
KS_API ks_status ks_kernel_signature(ks_kernel* kernel, ks_signature** out_signature);

/**
 * Gives a `__device__` or `__constant__` variable of the kernel's module, as a buffer that the caller
 * releases. `name` is a symbol or a C++ name. This fails with KS_INVALID_ARGUMENT if there is no such
 * variable.
 *
 * For a watched kernel, the buffer follows each reload. A variable keeps its value through one if it keeps
 * its name, size, type and initialiser.
 */
KS_API ks_status ks_kernel_variable(ks_kernel* kernel, const char* name, ks_buffer** out_buffer);

/**
 * Gives a variable as ks_kernel_variable() does, and checks that it is one value of `element_size` bytes, or
 * an array of them. `type` is the type of that value, and may be unknown. If the variable is anything else,
 * this call fails with KS_PARAMETER_MISMATCH, and so does each use of the buffer after a reload that changes
 * it so.
 */
KS_API ks_status ks_kernel_typed_variable(ks_kernel* kernel, const char* name, ks_type type,
                                          size_t element_size, ks_buffer** out_buffer);

/**
 * Sets a variable from any value that a parameter of its type would take, with the same checks. `name` is a
 * symbol or a C++ name, and a path may follow it to set one part, as in "world.gravity.y". Synchronise any
 * stream that uses the variable first.
 *
 * The module keeps each buffer within the value alive until that pointer is set to something else, and
 * borrowed memory must last as long.
 *
 * This fails with KS_PARAMETER_MISMATCH if the value does not fit, and the variable then stays as it was.
 * This call can warn.
 */
KS_API ks_status ks_kernel_set_variable(ks_kernel* kernel, const char* name, const ks_arg* value);

/**
 * Describes the variables of the kernel's module, in a report that the caller releases. `name` is null for
 * all of them, or names one as for ks_kernel_set_variable(). The JSON document has these keys:
 *
 * - `variables` is as in `kernspect inspect --json`.
 * - `held` lists the `name`, `address` and `size` of each buffer that the module keeps alive for its
 *   variables.
 * - `part` is there only with a `name`. It has the `offset` and the `size` of what was named, and its `field`
 *   tree or null.
 */
KS_API ks_status ks_kernel_variables(ks_kernel* kernel, const char* name, ks_report** out_report);

/**
 * Lists the outputs that `args` leave out and whose shapes a sidecar's rules give. Nothing is launched.
 * Allocate a buffer for each, and pass it to ks_kernel_launch() by name.
 *
 * `out_outputs` has room for `capacity` entries, and the first must have its `struct_size` set. `out_count`
 * gets how many outputs there are, which may exceed `capacity`. The other arguments are checked as for a
 * launch. This call can warn.
 */
KS_API ks_status ks_kernel_outputs(ks_kernel* kernel, const ks_launch* launch, const ks_arg* args,
                                   size_t count, ks_output_info* out_outputs, size_t capacity,
                                   size_t* out_count);

/**
 * Checks every argument, and launches the kernel. `args` has `count` arguments, and `launch` may be null if
 * the kernel's sidecar gives its grid.
 *
 * A launch is refused, and nothing runs, with KS_PARAMETER_MISMATCH for an argument that does not fit, with
 * KS_LIMIT_EXCEEDED for a shape that the kernel or the device does not allow, and with KS_INVALID_ARGUMENT if
 * the grid is unknown. This call can warn.
 *
 * With no stream, the call waits, and returns the kernel's own failure, such as KS_KERNEL_FAULT. With a
 * stream, ks_stream_synchronize() returns that. The arguments are copied and their buffers are kept alive,
 * but borrowed memory must last until the stream is synchronised.
 */
KS_API ks_status ks_kernel_launch(ks_kernel* kernel, const ks_launch* launch, const ks_arg* args,
                                  size_t count);

/** @} */

/**
 * @defgroup reload Hot reload
 * A watcher replaces kernels when their file changes. After a bad edit, the last good version stays.
 * @{
 */

/** How the reload of one file went. See ks_reload_callback. */
typedef struct ks_reload {
  size_t struct_size;
  ks_reload_kind kind; /**< What was replaced, if anything. */
  ks_status status;    /**< Why it failed, or KS_OK. */
  int is_breaking;     /**< 1 if a signature changed so that old calls no longer fit. */
  const char* path;    /**< The file that changed. */
  const char* message; /**< The error, or the differences, in words. */
} ks_reload;

/**
 * Is told of each reload. `reload` and its text are valid only during the call. The callback must not release
 * the watcher.
 */
typedef void (*ks_reload_callback)(const ks_reload* reload, void* user);

/** When a watcher reloads, and whom it tells. See ks_watcher_create(). */
typedef struct ks_watch_options {
  size_t struct_size;
  uint32_t settle_ms;          /**< How long a changed file must hold still. The default is 50. */
  uint32_t grace_ms;           /**< How long it must stay broken to be reported. The default is 500. */
  ks_reload_callback callback; /**< If set, a thread of the watcher's polls, and calls it. */
  void* user;                  /**< Is passed to `callback`. */
} ks_watch_options;

/**
 * Watches a file, or the PTX, cubin and fatbin files of a folder, together with their sidecars. A `.cu` file
 * is compiled by nvcc, and its headers are watched too. `path` keeps its meaning if the program changes its
 * working folder. `options` may be null.
 *
 * Unless `options` has a callback, nothing is reloaded until you call ks_watcher_poll(). This fails with
 * KS_FILE_NOT_FOUND if `path` does not exist.
 */
KS_API ks_status ks_watcher_create(ks_loader* loader, ks_device* device, const char* path,
                                   const ks_watch_options* options, ks_watcher** out_watcher);

/**
 * Releases a watcher, and waits for its thread if it has one. Its kernels stay usable, but no longer change.
 */
KS_API void ks_watcher_release(ks_watcher* watcher);

/**
 * Loads a kernel that always launches its newest good version. The caller releases it. `file` names a file
 * within the watched folder, and must be null if a single file is watched. This fails as ks_binary_open() and
 * ks_kernel_load() do. This call can warn.
 */
KS_API ks_status ks_watcher_kernel(ks_watcher* watcher, const char* file, const char* name,
                                   ks_kernel** out_kernel);

/**
 * Reloads each file that has changed and settled, and calls `callback` for it unless that is null. A reload
 * that fails is reported only to the callback, and this call still succeeds.
 */
KS_API ks_status ks_watcher_poll(ks_watcher* watcher, ks_reload_callback callback, void* user);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
