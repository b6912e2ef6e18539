/* One source file's kernels, with the device's runtime. A program has one image for each file, so the
   linker keeps the relocations, and the host applies them when it loads an image elsewhere. */
ENTRY(_start)
SECTIONS {
  . = 0x80000000;
  .text : { KEEP(*(.text.start)) *(.text .text.*) }
  hip_kernels : { KEEP(*(hip_kernels)) }
  .rodata : { KEEP(*(.rodata .rodata.* .srodata .srodata.*)) }

  /* qemu is 50 times slower if data shares a page with code. Variables are kept even if only the host
     uses them. */
  .data : ALIGN(4096) {
    __kernspect_data = .;
    KEEP(*(.data .data.* .sdata .sdata.*))
  }
  .bss : {
    KEEP(*(.sbss .sbss.* .bss .bss.* COMMON))
    . = ALIGN(256);
    __kernspect_dynamic_shared = .;
    . += 65536;
  }
  .tdata : { *(.tdata .tdata.* .tbss .tbss.*) }
  .kernspect 0 : { KEEP(*(.kernspect)) }
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr .comment) }
}
ASSERT(SIZEOF(.tdata) == 0, "the device has no thread-local storage")
