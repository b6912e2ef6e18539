/* One source file's kernels, with the device's runtime. A program has one image for each file, so the
   linker keeps the relocations, and the host applies them when it loads an image elsewhere. */
ENTRY(_start)
SECTIONS {
  . = 0x80000000;
  .text : { KEEP(*(.text.start)) *(.text .text.*) }
  hip_kernels : { KEEP(*(hip_kernels)) }
  __kernspect_code_end = .;

  /* A lanes build stays only if the linker is asked for its facts. */
  .rodata : { KEEP(*(.rodata .rodata.* .srodata .srodata.*)) *(.lanes.*) }

  /* qemu is 50 times slower if data shares a page with code. Variables are kept even if only the host
     uses them, and the last word is there so that the writable part is never empty. */
  .data : ALIGN(4096) {
    __kernspect_data = .;
    KEEP(*(.data .data.* .sdata .sdata.*))
    LONG(0)
  }
  .bss : { KEEP(*(.sbss .sbss.* .bss .bss.* COMMON)) }
  .tdata : { *(.tdata .tdata.* .tbss .tbss.*) }
  .kernspect 0 : { KEEP(*(.kernspect)) }
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr .comment) }
}
ASSERT(SIZEOF(.tdata) == 0, "the device has no thread-local storage")
