// The image's two entry points, and the switch between threads.
#if __riscv_xlen == 64
#define SAVE sd
#define LOAD ld
#define SAVE_FLOAT fsd
#define LOAD_FLOAT fld
#else
#define SAVE sw
#define LOAD lw
#define SAVE_FLOAT fsw
#define LOAD_FLOAT flw
#endif

#define CSR_SCRATCH 0x340
#define CSR_CORE 0xCC2

  .section .text.start, "ax"
  .globl _start
_start:
  j from_vortex
  // Offset 4 is a function, for qemu, that takes the LaunchBlock.
  addi sp, sp, -16
  SAVE ra, 0(sp)
  SAVE s0, 8(sp)
  mv s0, sp
  LOAD sp, 0(a0)
  call __kernspect_run
  mv sp, s0
  LOAD ra, 0(sp)
  LOAD s0, 8(sp)
  addi sp, sp, 16
  ret

// Every core starts here. Shared memory and the indices are plain globals, so only one may work.
from_vortex:
  csrr t0, CSR_CORE
  bnez t0, 1f
  csrr a0, CSR_SCRATCH
  LOAD sp, 0(a0)
  csrw fcsr, zero
  call __kernspect_run
1:
  fence
  .insn r 0x0B, 0, 0, x0, x0, x0  // tmc 0 ends the thread

.macro each_saved_register integer, float
  \integer ra, 0(sp)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  \integer s\n, (8 + 8 * \n)(sp)
  \float fs\n, (104 + 8 * \n)(sp)
  .endr
.endm

  .text
// Both save the caller's registers on its stack, and its stack pointer at a0.
// __kernspect_switch goes on with the context a1, and __kernspect_begin calls a2 on the stack a1.
  .globl __kernspect_switch, __kernspect_begin
__kernspect_switch:
  addi sp, sp, -208
  each_saved_register SAVE, SAVE_FLOAT
  SAVE sp, 0(a0)
  mv sp, a1
  each_saved_register LOAD, LOAD_FLOAT
  addi sp, sp, 208
  ret

__kernspect_begin:
  addi sp, sp, -208
  each_saved_register SAVE, SAVE_FLOAT
  SAVE sp, 0(a0)
  mv sp, a1
  jr a2

// The compiler calls this in each of a kernel's functions, once that has made its frame.
  .globl __cyg_profile_func_enter_bare
__cyg_profile_func_enter_bare:
  LOAD t0, __kernspect_stack_limit
  bltu sp, t0, 1f
  ret
1:
  mv sp, t0
  tail __kernspect_overflow
