// The image's two entry points, the switch between fibers, and the switches between one lane and all.
// protocol.hpp and context.hpp have the layouts that the offsets below refer to.
#if __riscv_xlen == 64
#define SAVE sd
#define LOAD ld
#define LOAD_U32 lwu
#define SAVE_FLOAT fsd
#define LOAD_FLOAT fld
#else
#define SAVE sw
#define LOAD lw
#define LOAD_U32 lw
#define SAVE_FLOAT fsw
#define LOAD_FLOAT flw
#endif
#define WORD (__riscv_xlen / 8)

#define CSR_SCRATCH 0x340
#define CSR_LANE 0xCC0
#define CSR_WARP 0xCC1
#define CSR_CORE 0xCC2
#define CSR_ACTIVE_LANES 0xCC4
#define CSR_CORE_COUNT 0xFC2
#define CSR_LOCAL_MEMORY 0xFC3
#define CONSOLE 0x40
#define COUNTERS 0x80

#define LAUNCH_MAGIC 0xcb5e0002
#define LAUNCH_WORKER_COUNT 4
#define LAUNCH_WORKERS 8
#define LAUNCH_WORKER_BYTES 16
#define LAUNCH_LANE_MASK 24
#define LAUNCH_LOCAL_BYTES 28
#define WORKER_CONTEXT 64
#define LANE_STACK_BYTES 8256
#define CONTEXT_SEGMENT (5 * WORD)
#define CONTEXT_CALL_RECORDS (6 * WORD)

// The warp's active lanes become those in `mask`. With none, the warp ends.
.macro tmc mask
  .insn r 0x0B, 0, 0, x0, \mask, x0
.endm

// Warps 1 to `count` - 1 start at `address`, once all but warp 0 have ended.
.macro wspawn count, address
  .insn r 0x0B, 1, 0, x0, \count, \address
.endm

  .section .text.start, "ax"
  .globl _start
_start:
  j start_core
  // Offset 4 is a function, for qemu, that takes the LaunchBlock and is its only worker.
  addi sp, sp, -16
  SAVE ra, 0(sp)
  SAVE s0, 8(sp)
  mv s0, sp
  LOAD a1, LAUNCH_WORKERS(a0)
  LOAD t0, LAUNCH_WORKER_BYTES(a0)
  addi tp, a1, WORKER_CONTEXT
  add sp, a1, t0
  li a3, 0
  call __kernspect_run
  mv sp, s0
  LOAD ra, 0(sp)
  LOAD s0, 8(sp)
  addi sp, sp, 16
  ret

// Every core of Vortex starts here, with one lane of one warp. Workers are numbered across the cores first, so
// that a few of them do not crowd on one.
start_core:
  csrr a0, CSR_SCRATCH
  lw t0, 0(a0)
  li t1, LAUNCH_MAGIC - (1 << 32)
  bne t0, t1, refuse_runtime
  csrr t0, CSR_CORE
  csrr t1, CSR_CORE_COUNT
  lw t2, LAUNCH_WORKER_COUNT(a0)
  bgeu t0, t2, end_core
  sub t2, t2, t0
  add t2, t2, t1
  addi t2, t2, -1
  divu t2, t2, t1
  lla t3, start_warp
  wspawn t2, t3

// A lane cannot set another's registers, so each works out its own `sp` and `tp`.
start_warp:
  csrr a0, CSR_SCRATCH
  LOAD_U32 t0, LAUNCH_LANE_MASK(a0)
  tmc t0
  csrr a0, CSR_SCRATCH
  csrr t0, CSR_WARP
  csrr t1, CSR_CORE_COUNT
  csrr t2, CSR_CORE
  mul t1, t0, t1
  add t1, t1, t2
  LOAD a1, LAUNCH_WORKERS(a0)
  LOAD t2, LAUNCH_WORKER_BYTES(a0)
  mul t1, t1, t2
  add a1, a1, t1
  addi tp, a1, WORKER_CONTEXT
  csrr t1, CSR_LANE
  li t3, LANE_STACK_BYTES
  mul t1, t1, t3
  add sp, a1, t2
  sub sp, sp, t1
  li t1, 1
  tmc t1
  lw t1, LAUNCH_LOCAL_BYTES(a0)
  mul t1, t1, t0
  csrr a2, CSR_LOCAL_MEMORY
  add a2, a2, t1
  li a3, 1
  csrw fcsr, zero
  call __kernspect_run
  csrr t0, CSR_WARP
  bnez t0, end_warp
  li t0, 1
  wspawn t0, zero

// Vortex's runtime prints the cycles and instructions that each core leaves here.
end_core:
  csrr t0, CSR_CORE
  slli t0, t0, 8
  .irp counter, 0, 2
  csrr t1, 0xB00 + \counter
  SAVE t1, COUNTERS + 8 * \counter(t0)
#if __riscv_xlen == 32
  csrr t1, 0xB80 + \counter
  sw t1, COUNTERS + 8 * \counter + 4(t0)
#endif
  .endr
end_warp:
  fence
  tmc zero

refuse_runtime:
  csrr t0, CSR_CORE
  bnez t0, end_warp
  lla t0, refusal
1:
  lbu t1, 0(t0)
  beqz t1, end_warp
  sb t1, CONSOLE(zero)
  addi t0, t0, 1
  j 1b

  .section .rodata
refusal:
  .asciz "error: nothing was computed, because this image is from kernspect-hipcc and needs libkernspect-hip\n"

.macro each_saved_register integer, float
  \integer ra, 0(sp)
  \integer tp, 8(sp)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  \integer s\n, (16 + 8 * \n)(sp)
  \float fs\n, (112 + 8 * \n)(sp)
  .endr
.endm

  .text
  .globl __kernspect_switch
__kernspect_switch:
  addi sp, sp, -208
  each_saved_register SAVE, SAVE_FLOAT
  SAVE sp, 0(a0)
  mv sp, a1
  each_saved_register LOAD, LOAD_FLOAT
  addi sp, sp, 208
  ret

// Lane 0 calls this to run the context's segment on all lanes.
  .globl __kernspect_on_all_lanes
__kernspect_on_all_lanes:
  addi sp, sp, -16
  SAVE ra, 0(sp)
  csrr t0, CSR_SCRATCH
  LOAD_U32 t0, LAUNCH_LANE_MASK(t0)
  tmc t0
  LOAD t0, CONTEXT_SEGMENT(tp)
  jalr t0
  li t0, 1
  tmc t0
  LOAD ra, 0(sp)
  addi sp, sp, 16
  ret

.macro find_call_record into
  LOAD \into, CONTEXT_CALL_RECORDS(tp)
  csrr t3, CSR_LANE
  li t4, 4 * WORD
  mul t4, t3, t4
  add \into, \into, t4
.endm

// Calls the function in t1 on each active lane in turn, lowest first, because a function that did not go through
// our pass branches as it likes. The stack is left alone, since some arguments may be on it.
  .globl __kernspect_on_each_lane
__kernspect_on_each_lane:
  csrr t0, CSR_ACTIVE_LANES
  addi t2, t0, -1
  and t2, t2, t0
  bnez t2, 1f
  jr t1
1:
  find_call_record t5
  SAVE ra, 0(t5)
  SAVE t0, WORD(t5)
  xor t0, t0, t2
  tmc t0
2:
  jalr t1
  find_call_record t5
  LOAD ra, 0(t5)
  LOAD t0, WORD(t5)
  li t2, -2
  sll t2, t2, t3
  and t2, t2, t0
  beqz t2, 3f
  neg t4, t2
  and t2, t2, t4
  tmc t2
  j 2b
3:
  tmc t0
  ret

// The compiler calls this in each function of a one-lane build, once that has made its frame.
  .globl __cyg_profile_func_enter_bare
__cyg_profile_func_enter_bare:
  LOAD t0, 0(tp)
  bltu sp, t0, 1f
  ret
1:
  mv sp, t0
  tail __kernspect_overflow
