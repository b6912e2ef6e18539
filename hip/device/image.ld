/* One source file's kernels, with the device's runtime. The image is position-independent, since a
   program has one for each file, and the host applies its relocations when it loads it elsewhere. */
ENTRY(_start)
SECTIONS {
  . = 0x80000000;
  .text : { KEEP(*(.text.start)) *(.text .text.*) }
  hip_kernels : { KEEP(*(hip_kernels)) }
  .rodata : { KEEP(*(.rodata .rodata.* .srodata .srodata.*)) }
  .dynsym : { *(.dynsym) }
  .dynstr : { *(.dynstr) }
  .hash : { *(.hash) }
  .rela.dyn : {
    __kernspect_relocations = .;
    *(.rela.dyn)
    __kernspect_relocations_end = .;
  }

  /* qemu is 50 times slower if data shares a page with code. Variables are kept even if only the host
     uses them. */
  .data : ALIGN(4096) {
    __kernspect_data = .;
    KEEP(*(.data .data.* .sdata .sdata.*))
  }
  .got : { *(.got .got.plt) }
  .dynamic : { *(.dynamic) }
  .bss : {
    KEEP(*(.sbss .sbss.* .bss .bss.* COMMON))
    . = ALIGN(256);
    __kernspect_dynamic_shared = .;
    . += 65536;
  }
  .tdata : { *(.tdata .tdata.* .tbss .tbss.*) }
  .kernspect 0 : { KEEP(*(.kernspect)) }
  /DISCARD/ : { *(.eh_frame .eh_frame_hdr .comment .interp) }
}
ASSERT(SIZEOF(.tdata) == 0, "the device has no thread-local storage")
