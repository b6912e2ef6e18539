// Makes the host's C library headers define their types for the device's width.
#define __WORDSIZE __riscv_xlen
#define __WORDSIZE32_SIZE_ULONG 0
#define __WORDSIZE32_PTRDIFF_LONG 0
#define __WORDSIZE_TIME64_COMPAT32 0
